"""The profilers: how each records and reports, and what its output says."""

import json
import pathlib
import re
import subprocess
from typing import Callable, NamedTuple, Optional

from harness import SOJOURN, Command
from support import servers  # type: ignore

# A profile's entries: all the names that one has, and its weight.
Entries = list[tuple[str, float]]
# No variable tells a tool of a symbol server.
ENVIRONMENT = {"PATH": "/usr/bin:/bin"}


class Tool(NamedTuple):
    """OUT in `record` stands for a folder of the run's own, which the functions are given."""

    name: str
    record: str
    read: Optional[Callable[[pathlib.Path], Entries]] = None
    report: Optional[Callable[[pathlib.Path], Command]] = None
    preloaded: bool = False  # So it must run as the program's user.
    has_process: bool = True


def output(command: Command) -> str:
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, check=True, text=True,
                          errors="replace").stdout


def read_sojourn(folder: pathlib.Path) -> Entries:
    profile = json.loads(output([SOJOURN, "report", "--format", "json", folder / "profile"]))
    programs = {each["id"]: each["command"][:1] for each in profile["processes"]}
    return [(f"{programs.get(line['process'])} {line['stack']}", line["ns"])
            for line in profile["bottlenecks"]]


def report_perf(folder: pathlib.Path) -> Command:
    return ["perf", "report", "--stdio", "--no-inline", "-i", folder / "profile"]


def read_perf(folder: pathlib.Path) -> Entries:
    script = output(["perf", "script", "--no-inline", "--force", "-F", "comm,ip,sym,dso", "-i",
                     folder / "profile"])
    return [(sample, 1) for sample in script.split("\n\n") if sample.strip()]


def report_gperftools(folder: pathlib.Path) -> Command:
    """Each process leaves a profile, and pprof takes one program: the one with most stacks."""
    profile = max(folder.iterdir(), key=lambda file: file.read_bytes().find(b" r--p "))
    program = re.findall(r" r-xp .* (/.*)", profile.read_text(errors="replace"))[0]
    return [servers.unpacked("google-perftools") / "usr/bin/google-pprof", "--collapsed", program,
            profile]


def read_gperftools(folder: pathlib.Path) -> Entries:
    command = report_gperftools(folder)
    lines = [line.rpartition(" ") for line in output(command).splitlines()]
    return [(f"{command[-2]} {stack}", int(count)) for stack, _, count in lines]


def read_strace(folder: pathlib.Path) -> Entries:
    rows = [line.split() for line in (folder / "profile").read_text().splitlines()[2:-2]]
    return [(row[-1], float(row[1])) for row in rows]


BARE = Tool("bare", "", has_process=False)
OURS = Tool("sojourn", "bin/sojourn run --save OUT/profile --", read_sojourn, preloaded=True)
PERF = Tool("perf",
            "perf record -e cpu-clock --no-buildid-cache --call-graph dwarf -o OUT/profile --",
            read_perf, report_perf)
GPERFTOOLS = Tool("gperftools", "env LD_PRELOAD=libprofiler.so.0 CPUPROFILE=OUT/profile",
                  read_gperftools, report_gperftools, preloaded=True, has_process=False)
# Its file has addresses, which only its viewer names.
SAMPLY = Tool("samply", "samply record --save-only -o OUT/profile.json.gz --")
STRACE = Tool("strace", "strace -fc -o OUT/profile --", read_strace)
