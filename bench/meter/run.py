"""The meter's cost beside sysstat's and atop's, and how true its rotated entries are."""

import contextlib
import json
import os
import pathlib
import sqlite3
import subprocess
import tempfile
import time
from typing import Iterator, Sequence

import harness

UNPACK = harness.BUILD.parent / "scripts" / "unpack-package"
SAMPLES_PER_DAY = 8640
STEADY = {
    "irq-timer": "duration interrupt timer",
    "page-faults": "event counter page-faults",
    "kernel": "duration mode kernel",
}
Process = subprocess.Popen[str]


def unpacked(package: str, path: str) -> str:
    return subprocess.check_output([UNPACK, package], text=True).strip() + path


@contextlib.contextmanager
def running(command: harness.Command, folder: pathlib.Path) -> Iterator[Process]:
    with subprocess.Popen(command, env={**os.environ, "SOJOURN_METER_DIR": str(folder)}, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def meter(folder: pathlib.Path, *words: str) -> Iterator[Process]:
    with running([harness.SOJOURN, "meter", "serve", *words], folder) as process:
        line = process.stderr.readline() if process.stderr else ""
        if "ready" not in line:
            raise SystemExit(line)
        yield process


def cpu_ns(process: Process) -> int:
    tasks = pathlib.Path(f"/proc/{process.pid}/task")
    return sum(int(path.read_text().split()[0]) for path in tasks.glob("*/schedstat"))


def resident_mb(process: Process) -> float:
    pages = int(pathlib.Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def percent_of_core(processes: Sequence[Process], seconds: float) -> list[float]:
    before = [cpu_ns(process) for process in processes]
    time.sleep(seconds)
    return [(cpu_ns(process) - ns) / seconds / 1e7 for process, ns in zip(processes, before)]


def fastest_rotation(root: pathlib.Path) -> None:
    with meter(root / "fast", "--listen", ":0", "ticks:1", "cpu0-1") as daemon:
        time.sleep(0.5)
        first_mb = resident_mb(daemon)
        harness.at_most("meter at TICKS:1 on two CPUs, of one core",
                        percent_of_core([daemon], 10)[0], 0.5, "%")
        harness.at_most("meter, resident", resident_mb(daemon), 20, "MB",
                        f"{first_mb:.2f} at the start")


def beside_rivals(root: pathlib.Path) -> None:
    sadc = [unpacked("sysstat", "/usr/lib/sysstat/sadc"), "-S", "XALL", "1", "60", str(root / "sa")]
    # An empty ATOPACCT keeps atop from switching on the machine's process accounting.
    atop = ["env", "ATOPACCT=", unpacked("atop", "/usr/bin/atop"), "-w", str(root / "atop"), "1"]
    with meter(root / "slow", "ticks:60", "cpu0-1") as daemon, running(sadc, root) as sysstat, \
            running(atop, root) as recorder:
        time.sleep(1.5)
        ours, of_sadc, of_atop = percent_of_core([daemon, sysstat, recorder], 10)
        harness.show("sadc -S XALL each second, of one core", of_sadc, "%",
                     f"{resident_mb(sysstat):.1f} MB")
        harness.show("atop -w each second, of one core", of_atop, "%",
                     f"{resident_mb(recorder):.1f} MB")
        harness.at_most("meter at TICKS:60 on two CPUs, of one core", ours, of_sadc, "%")


def levels(folder: pathlib.Path) -> dict[str, float]:
    text = subprocess.check_output([harness.SOJOURN, "meter", "show", "--format", "json"],
                                   env={"SOJOURN_METER_DIR": str(folder)})
    return {entry["name"]: entry["value"] / entry["elapsed_ns"]
            for entry in json.loads(text)["meter"][1]["entries"]}


def accuracy(root: pathlib.Path) -> None:
    """A table of sixteen, beside a daemon for each steady entry that watches nothing else."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(running(["taskset", "-c", "1", harness.program("faulting")], root))
        for name, condition in STEADY.items():
            table = root / f"{name}.table"
            table.write_text(f"{name} {condition}\n")
            stack.enter_context(meter(root / name, "--table", str(table), "ticks:30", "cpu1"))
        # As in the default table, irq-timer follows other entries that BPF times.
        others = {f"other{number}": "duration mode kernel" if number < 9 else "duration softirq hi"
                  for number in range(16 - len(STEADY))}
        table = root / "rotated.table"
        table.write_text("".join(f"{name} {rest}\n" for name, rest in (STEADY | others).items()))
        stack.enter_context(meter(root / "rotated", "--table", str(table), "cpu1"))
        time.sleep(18)
        rotated = levels(root / "rotated")
        for name in STEADY:
            error = abs(rotated[name] / levels(root / name)[name] - 1)
            harness.at_most(f"{name}: rotated, off from always counted", error * 100, 5, "%")


def day_of_history(path: pathlib.Path) -> None:
    """Repeats the daemon's largest real sample for a day, as yet unthinned."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        end_ms, figures = database.execute(
            "SELECT end_ms, figures FROM samples ORDER BY length(figures) DESC").fetchone()
        with database:
            database.execute("DELETE FROM samples")
            ends = range(end_ms, end_ms + SAMPLES_PER_DAY * 10_000, 10_000)
            database.executemany("INSERT INTO samples VALUES (0, ?1, 1, ?1 - 10000, 1, ?2)",
                                 ((end, figures) for end in ends))
    harness.at_most("history for one CPU and day", path.stat().st_size / 1e6, 3, "MB")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="sojourn-bench-") as name:
        root = pathlib.Path(name)
        fastest_rotation(root)
        beside_rivals(root)
        accuracy(root)
        day_of_history(root / "rotated" / "history.db")
    harness.finish()


main()
