"""What measuring user-space locks costs, and how true its figures are."""

import json
import pathlib
import re
import resource
import statistics
import subprocess
import tempfile
from functools import partial

import harness

LOCKS = harness.program("locks")
RUN: harness.Command = [harness.SOJOURN, "run", "--no-save", "--"]
ROUNDS = 5
CHILDREN = 100
REAL_PROGRAMS = {
    "sysbench threads": ("sysbench threads --threads=4 --thread-locks=2 --time=1 run",
                         r"total number of events: +(\d+)"),
    "cache_bench": ("cache_bench --threads=4 --num_shard_bits=0 --ops_per_thread=150000 "
                    "--cache_size=20000000", r"parallel ops/sec = (\d+)"),
}


def output(command: harness.Command) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def pair(command: harness.Command) -> tuple[float, float]:
    first, second = output(command).split()[:2]
    return float(first), float(second)


def spread(values: list[float]) -> str:
    return f"{min(values):.3g} to {max(values):.3g}"


def uncontended() -> None:
    """The ratios depend on the CPU. These limits are for an AMD EPYC of family 26."""
    hold_times: harness.Command = [harness.SOJOURN, "lockstat", "--user", "-H", "--"]
    for what, prefix, form, limit in (
            ("uncontended lock and unlock, against glibc", RUN, "pairs", 1.45),
            ("the same through a wrapper", RUN, "wrapped", 1.95),
            ("the same with hold times", hold_times, "pairs", 10.9)):
        runs = [pair([*prefix, LOCKS, form]) for _ in range(ROUNDS)]
        bare, measured = min(run[0] for run in runs), min(run[1] for run in runs)
        harness.at_most(what, measured / bare, limit, "x",
                        f"{measured - bare:.1f} ns added to {bare:.1f}")


def cpu_seconds(command: harness.Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def child() -> None:
    loop = ["sh", "-c", f"for i in $(seq {CHILDREN}); do /bin/true; done"]
    runs = harness.medians({"on": partial(cpu_seconds, [*RUN, *loop]),
                            "off": partial(cpu_seconds, [*RUN[:-1], "--no-locks", *loop])},
                           4 * ROUNDS)
    harness.show("CPU for each child of a shell loop, over --no-locks",
                 (runs["on"] - runs["off"]) / CHILDREN * 1000, "ms")


def hot_lock() -> None:
    runs = [pair([*RUN, LOCKS, "hot"]) for _ in range(ROUNDS)]
    kept = [bare / measured for bare, measured in runs]
    harness.at_least("throughput kept on a hot mutex", statistics.median(kept), 0.97, "x",
                     spread(kept))


def accuracy(kind: str, held_ns: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        report = pathlib.Path(folder, "report.json")
        spin_ns, block_ns = pair([*RUN[:-1], "-o", report, LOCKS, kind, str(held_ns)])
        time = json.loads(report.read_text())["processes"][0]["time"]
    errors = [100 * (found - truth) / (spin_ns + block_ns)
              for found, truth in ((time["spin_ns"], spin_ns), (time["lock_ns"], block_ns))]
    harness.at_most(f"error in a {kind}'s waits, {held_ns // 1000} µs held",
                    max(abs(error) for error in errors), 5, "%",
                    f"spin {errors[0]:+.1f}, block {errors[1]:+.1f}")


def throughput(command: harness.Command, pattern: str) -> float:
    return float(re.findall(pattern, output(command))[0])


def real_program(name: str, command: str, pattern: str) -> None:
    figures = harness.in_turns({"bare": partial(throughput, command.split(), pattern),
                                "run": partial(throughput, [*RUN, *command.split()], pattern)},
                               ROUNDS)
    usual = statistics.median(figures["bare"])
    bare, measured = ([value / usual for value in figures[side]] for side in ("bare", "run"))
    harness.show(f"throughput kept by {name}", statistics.median(measured), "x",
                 f"{spread(measured)}; bare runs {spread(bare)}")


def main() -> None:
    uncontended()
    child()
    hot_lock()
    for kind in ("mutex", "spinlock"):
        for held_ns in (5_000, 30_000, 1_000_000):
            accuracy(kind, held_ns)
    for name, (command, pattern) in REAL_PROGRAMS.items():
        real_program(name, command, pattern)
    harness.finish()


if __name__ == "__main__":
    main()
