"""The CPU that tracing kernel locks costs, against `perf lock record`. Needs root."""

import json
import os
import pathlib
import resource
import statistics
import subprocess
import sys
import tempfile
from functools import partial

import harness

ROUNDS = 3
WORKLOADS = {"mutex": 250_000, "spinlock": 1_000_000, "rwsem": 3_000}


def cpu_seconds(command: harness.Command, folder: str, workload_cpu: list[float]) -> float:
    """Of the tool and the workload together. The workload's own is added to the list."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, check=True, cwd=folder, stdout=subprocess.PIPE,
                            stderr=subprocess.DEVNULL).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    workload_cpu.append(json.loads(output)["cpu_ns"] / 1e9)
    pathlib.Path(folder, "perf.data").unlink(missing_ok=True)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(kind: str, rounds: int, folder: str) -> None:
    workload = [str(harness.program("kernel_contender")), kind, str(rounds)]
    tools: dict[str, list[str]] = {
        "bare": [],
        "sojourn": [str(harness.SOJOURN), "lockstat", "--kernel", "-o", "report.txt", "--"],
        "perf": ["perf", "lock", "record", "-o", "perf.data", "--"]}
    inside: dict[str, list[float]] = {name: [] for name in tools}
    cpu = harness.medians({name: partial(cpu_seconds, tool + workload, folder, inside[name])
                           for name, tool in tools.items()}, ROUNDS)
    harness.at_most(f"{kind}: all CPU under lockstat / under perf lock record",
                    cpu["sojourn"] / cpu["perf"], 1, "x",
                    ", ".join(f"{name} {seconds:.2f} s" for name, seconds in cpu.items()))
    own = {name: statistics.median(figures) for name, figures in inside.items()}
    harness.show(f"{kind}: the workload's own CPU under lockstat / bare",
                 own["sojourn"] / own["bare"],
                 "x", f"under perf {own['perf'] / own['bare']:.3f}")


def main() -> None:
    if os.geteuid() != 0:
        print("Skipped: tracing kernel locks needs root.")
        sys.exit(0)
    with tempfile.TemporaryDirectory() as folder:
        for kind, rounds in WORKLOADS.items():
            compare(kind, rounds, folder)
    harness.finish()


main()
