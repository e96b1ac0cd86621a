"""What this machine lets the tests count. The kernel is asked, not the program under test."""

import ctypes
import os
import platform
import struct
import unittest

SOFTWARE = 1
USER_MODE_ONLY = 0b1100000


def can_open(pid, cpu, flags=0):
    attributes = struct.pack("IIQQQQQ", SOFTWARE, 64, 0, 0, 0, 0, flags).ljust(64, b"\0")
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    descriptor = ctypes.CDLL(None).syscall(number, attributes, pid, cpu, -1, 0)
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def is_confined():
    with open("/proc/self/status") as file:
        return "\nSeccomp:\t0" not in file.read()


def paranoia():
    with open("/proc/sys/kernel/perf_event_paranoid") as file:
        return int(file.read())


needs_events = unittest.skipUnless(can_open(0, -1, USER_MODE_ONLY), "perf events are denied")
needs_cpus = unittest.skipUnless(can_open(-1, 0), "counting whole CPUs is denied")
needs_paranoia = unittest.skipUnless(os.geteuid() == 0 and paranoia() == 2,
                                     "needs root, and perf_event_paranoid at 2")
WITHOUT_TIMERS = ("prlimit", "--sigpending=3")
WITHOUT_PRIVILEGE = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")
