"""What the benchmarks share. Rivals are timed in turns, so that noise strikes them alike."""

import pathlib
import statistics
import subprocess
import sys
import time
from typing import Callable, Mapping, NoReturn, Sequence, Union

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


def in_turns(rivals: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Each rival's figure from every round. The order flips from round to round."""
    figures: dict[str, list[float]] = {name: [] for name in rivals}
    for number in range(rounds):
        for name in sorted(rivals, reverse=number % 2 == 1):
            figures[name].append(rivals[name]())
    return figures


def medians(rivals: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    return {name: statistics.median(values) for name, values in in_turns(rivals, rounds).items()}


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
