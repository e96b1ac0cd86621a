"""What `sojourn run` takes from real programs' throughput, and its cost beside other profilers."""

import argparse
import contextlib
import os
import pathlib
import random
import re
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
import traceback
from typing import Iterator

from harness import (Command, at_least, at_most, cpu_seconds, finish, mean_and_margin, missed, reap,
                     show)
from peers.tools import BARE, GPERFTOOLS, OURS, PERF, SAMPLY, STRACE, Tool
from peers.workloads import AS_NOBODY, WORKLOADS, SQLite, Workload
from support import servers  # type: ignore

WARMING_SECONDS = 0.3
TOOLS = [OURS, PERF, GPERFTOOLS, STRACE]


class Run:
    """One start of a workload under a tool."""

    def __init__(self, workload: Workload, tool: Tool, rights: Command = ()) -> None:
        self.workload, self.tool, self.port = workload, tool, servers.free_port()
        self.folder = pathlib.Path(tempfile.mkdtemp(dir=workload.folder))
        self.folder.chmod(0o777)
        self.seconds = self.own_cpu_in_turns = 0.0

        record = tool.record.replace("OUT", str(self.folder)).split()
        before = [*workload.user, *record] if tool.preloaded else [*record, *workload.user]
        with open(workload.folder / "log", "a") as log:
            self.process = workload.case.start(*rights, *before, *workload.command(self.port),
                                               stdin=subprocess.PIPE, stderr=log)
        workload.wait_until_ready(self.port)

    def ask(self, request: str) -> float:
        started = time.perf_counter()
        self.workload.ask(self.process, self.port, request)
        return time.perf_counter() - started

    def signal_tool(self, number: int) -> None:
        if self.tool.has_process:
            os.kill(self.process.pid, number)

    def take_turn(self) -> None:
        """Between its turns a tool is stopped, or it would slow its rivals too."""
        before = cpu_seconds(self.process.pid)
        self.signal_tool(signal.SIGCONT)
        self.seconds += self.ask(self.workload.turn)
        self.signal_tool(signal.SIGSTOP)
        self.own_cpu_in_turns += cpu_seconds(self.process.pid) - before

    def end(self) -> None:
        self.signal_tool(signal.SIGCONT)
        self.workload.end(self.process, self.port)
        self.cpu, own_cpu = reap(self.process)
        self.own_cpu = own_cpu if self.tool.has_process else 0
        self.bytes = sum(file.stat().st_size for file in self.folder.iterdir())

    def report(self) -> None:
        if self.tool.report:
            cpu = reap(self.workload.case.start(*self.tool.report(self.folder),
                                                stdout=subprocess.DEVNULL,
                                                stderr=subprocess.DEVNULL)).whole
            self.cpu += cpu
            self.own_cpu += cpu


def session(workload: Workload, tools: list[Tool], seconds: float) -> dict[Tool, Run]:
    """Runs of all the tools take turns in random order, until the bare one has worked so long."""
    runs = {tool: Run(workload, tool) for tool in random.sample([BARE, *tools], len(tools) + 1)}
    for length in (WARMING_SECONDS, seconds):
        for run in runs.values():
            run.seconds = run.own_cpu_in_turns = 0
        while runs[BARE].seconds < length:
            for run in random.sample(list(runs.values()), len(runs)):
                run.take_turn()

    for run in runs.values():
        run.end()
        run.report()
        shutil.rmtree(run.folder)
    return runs


def throughput(name: str, workload: Workload, count: int, seconds: float) -> None:
    sessions = [session(workload, [OURS], seconds) for _ in range(count)]
    lost, margin = mean_and_margin([100 * (1 - runs[BARE].seconds / runs[OURS].seconds)
                                    for runs in sessions])
    own = statistics.mean(runs[OURS].own_cpu_in_turns / runs[OURS].seconds for runs in sessions)
    at_most(f"{name}: throughput lost", lost, 2, "%",
            f"{lost - margin:.1f} to {lost + margin:.1f}; sojourn used {own:.1%} of a CPU")


def costs(name: str, workload: Workload, count: int, seconds: float) -> None:
    sessions = [session(workload, TOOLS, seconds) for _ in range(count)]
    show(f"{name}: CPU time of a bare run",
         statistics.mean(runs[BARE].cpu for runs in sessions), "s")

    added = {}
    for tool in TOOLS:
        slowdown, margin = mean_and_margin([100 * (runs[tool].seconds / runs[BARE].seconds - 1)
                                            for runs in sessions])
        own = statistics.mean(runs[tool].own_cpu for runs in sessions)
        size = statistics.mean(runs[tool].bytes for runs in sessions)
        added[tool] = statistics.mean(runs[tool].cpu - runs[BARE].cpu for runs in sessions)
        show(f"{name}: slowdown under {tool.name}", slowdown, "%",
             f"+-{margin:.1f}; own CPU {own:.2f} s, all CPU added {added[tool]:.2f} s, "
             f"output {size / 1e3:,.0f} kB")
    at_most(f"{name}: CPU added by sojourn, over perf's", added[OURS] / added[PERF], 0.5, "x")


def once(workload: Workload, tool: Tool, request: str, rights: Command = ()) -> Run:
    run = Run(workload, tool, rights)
    run.seconds = run.ask(request)
    run.end()
    return run


def verdicts(name: str, workload: Workload) -> None:
    slow, mended = (once(workload, BARE, each).seconds for each in (workload.slow, workload.mended))
    at_least(f"{name}: time saved without the bottleneck", 100 * (1 - mended / slow), 50, "%",
             f"{slow:.2f} s to {mended:.2f} s")

    for tool in TOOLS:
        if not tool.read:
            continue
        run = once(workload, tool, workload.slow)
        entries = tool.read(run.folder)
        shutil.rmtree(run.folder)
        named = sum(weight for names, weight in entries if re.search(workload.truth, names))
        share = 100 * named / (sum(weight for _, weight in entries) or 1)
        if tool == OURS:
            at_least(f"{name}: its share in {tool.name}'s bottlenecks", share, 50, "%")
        else:
            show(f"{name}: its share in {tool.name}'s profile", share, "%",
                 "named" if share >= 50 else "not named")


def works(workload: Workload, tool: Tool, rights: Command = ()) -> bool:
    with contextlib.suppress(EOFError, BrokenPipeError, subprocess.CalledProcessError):
        run = once(workload, tool, workload.turn, rights)
        return bool(tool.read(run.folder) if tool.read else run.bytes)
    return False


def least_rights(workload: Workload) -> None:
    paranoid = pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip()
    levels: dict[str, Command] = {"any user, with perf denied": [*AS_NOBODY, "./without_perf"],
                                  f"any user, at perf_event_paranoid {paranoid}": AS_NOBODY,
                                  "root": []}
    for tool in [*TOOLS, SAMPLY] if shutil.which("samply") else TOOLS:
        level = next((level for level, rights in levels.items() if works(workload, tool, rights)),
                     f"no user, not even root, at perf_event_paranoid {paranoid}")
        print(f"     {tool.name} gives a profile to {level}", flush=True)


@contextlib.contextmanager
def cleaned_up(workload: Workload) -> Iterator[Workload]:
    """A failure counts as a miss, and the other programs are still measured."""
    try:
        yield workload
    except Exception:
        missed.append(type(workload).__name__)
        traceback.print_exc()
        subprocess.run(["tail", workload.folder / "log"])
    finally:
        workload.case.doCleanups()


def main() -> None:
    parts = ["throughput", "costs", "verdicts"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sessions", type=int, default=12,
                        help="for throughput, 3 or more; costs take a quarter as many, or 3")
    parser.add_argument("--seconds", type=float, default=2,
                        help="of bare work in a session; costs take half as many")
    options = parser.parse_args()
    if os.geteuid() != 0:
        print("Only throughput is measured: comparing with the peers needs root.")
        options.parts = ["throughput"]

    if "costs" in options.parts:
        servers.unpacked("google-perftools")  # A failure must not pass for a lack of rights.
        with cleaned_up(SQLite()) as workload:
            workload.prepare()
            least_rights(workload)
            if shutil.which("samply") and works(workload, SAMPLY):
                TOOLS.append(SAMPLY)
            else:
                print("     samply is left out: it is not on PATH, or does not work here")

    for name in options.programs:
        with cleaned_up(WORKLOADS[name]()) as workload:
            workload.prepare()
            if "throughput" in options.parts:
                throughput(name, workload, max(options.sessions, 3), options.seconds)
            if "costs" in options.parts:
                costs(name, workload, max(options.sessions // 4, 3), options.seconds / 2)
            if "verdicts" in options.parts:
                verdicts(name, workload)
    finish()


main()
