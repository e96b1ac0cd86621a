"""What the benchmarks share. Rivals are timed in turns, so that noise strikes them alike."""

import math
import os
import pathlib
import statistics
import subprocess
import sys
import time
from typing import Any, Callable, Mapping, NamedTuple, NoReturn, Sequence, Union

BUILD = pathlib.Path(__file__).resolve().parents[1] / "build"
SOJOURN = BUILD / "bin" / "sojourn"
Command = Sequence[Union[str, pathlib.Path]]

missed: list[str] = []


def program(name: str) -> pathlib.Path:
    return BUILD / "bench" / "bin" / name


def seconds(command: Command, folder: Union[str, pathlib.Path, None] = None) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL,
                   stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


class Usage(NamedTuple):
    """CPU seconds of a process with its children, and without them."""

    whole: float
    own: float


def cpu_seconds(pid: int) -> float:
    """Of all its threads, living or not. The clock is the one that clock_getcpuclockid gives."""
    return time.clock_gettime(~pid << 3 | 2)


def reap(process: subprocess.Popen[Any]) -> Usage:
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    own = cpu_seconds(process.pid)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(usage.ru_utime + usage.ru_stime, own)


def in_turns(rivals: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Each rival's figure from every round. The order flips from round to round."""
    figures: dict[str, list[float]] = {name: [] for name in rivals}
    for number in range(rounds):
        for name in sorted(rivals, reverse=number % 2 == 1):
            figures[name].append(rivals[name]())
    return figures


def medians(rivals: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    return {name: statistics.median(values) for name, values in in_turns(rivals, rounds).items()}


def mean_and_margin(figures: Sequence[float]) -> tuple[float, float]:
    """The mean of three or more independent figures, and half of its 95% interval."""
    # Student's t, by its Cornish-Fisher series.
    t = sum(term / (len(figures) - 1) ** power
            for power, term in enumerate((1.96, 2.372, 2.823, 2.556, 1.59, 0.733)))
    return statistics.mean(figures), t * statistics.stdev(figures) / math.sqrt(len(figures))


def show(what: str, figure: float, unit: str, detail: str = "") -> None:
    print(f"     {what:58} {figure:9.3f} {unit:3} {detail}".rstrip(), flush=True)


def at_most(what: str, figure: float, limit: float, unit: str, detail: str = "") -> None:
    judge(what, figure, unit, figure <= limit, f"(at most {limit:.4g}) {detail}")


def at_least(what: str, figure: float, limit: float, unit: str, detail: str = "") -> None:
    judge(what, figure, unit, figure >= limit, f"(at least {limit:.4g}) {detail}")


def judge(what: str, figure: float, unit: str, met: bool, detail: str) -> None:
    if not met:
        missed.append(what)
    print(f"{'ok' if met else 'MISS':4} {what:58} {figure:9.3f} {unit:3} {detail}".rstrip(),
          flush=True)


def finish() -> NoReturn:
    sys.exit(1 if missed else 0)
