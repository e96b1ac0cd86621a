"""Asks the machine, not Sojourn, what it allows, so that no failure of Sojourn's is a skip."""

import ctypes
import os
import pathlib
import platform
import re
import struct
import subprocess
import sys
import unittest

from support import leave_out

BPF_PROG_LOAD = 5
RAW_TRACEPOINT = 17
RETURN_ZERO = struct.pack("QQ", 0xb7, 0x95)


def has_bpf(first_release):
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if release < first_release or not pathlib.Path("/sys/kernel/btf/vmlinux").exists():
        return False
    code, licence = map(ctypes.create_string_buffer, (RETURN_ZERO, b"GPL"))
    attributes = struct.pack("IIQQ", RAW_TRACEPOINT, 2, *map(ctypes.addressof, (code, licence)))
    number = {"x86_64": 321, "aarch64": 280}[platform.machine()]
    descriptor = ctypes.CDLL(None).syscall(number, BPF_PROG_LOAD, attributes, len(attributes))
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def excuse_bpf(refusal, first_release=(5, 8)):
    """For when Sojourn has refused. Skips if the build or the machine is why, and else fails."""
    if "built without" in refusal:
        leave_out(refusal)
    assert not has_bpf(first_release), refusal
    raise unittest.SkipTest(refusal)


def may_trace_siblings():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as sibling:
        opening = [sys.executable, "-c", f"open('/proc/{sibling.pid}/mem')"]
        return subprocess.run(opening, capture_output=True).returncode == 0


def needs_tracing(test):
    return unittest.skipUnless(may_trace_siblings(), "tracing another process is denied")(test)
