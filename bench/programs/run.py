"""What `sojourn run`, with its defaults, adds to whole programs."""

import functools
import pathlib
import random
import statistics
import tempfile

from harness import SOJOURN, Command, at_most, finish, in_turns, seconds

CHILDREN = 300
LOOP = f"i=0; while [ $i -lt {CHILDREN} ]; do /bin/true; i=$((i + 1)); done"


def compare(command: Command, folder: str, rounds: int) -> tuple[float, float]:
    """The bare time, and the median of what each round's measured run took longer."""
    times = in_turns({
        "bare": functools.partial(seconds, command, folder),
        "measured": functools.partial(seconds, [SOJOURN, "run", "--", *command], folder),
    }, rounds)
    extras = [measured - bare for bare, measured in zip(times["bare"], times["measured"])]
    return statistics.median(times["bare"]), statistics.median(extras)


def write_numbers(path: pathlib.Path, count: int) -> None:
    generator = random.Random(1)
    path.write_text("".join(f"{generator.getrandbits(40)}\n" for _ in range(count)))


def main(folder: str) -> None:
    _, fixed = compare(["true"], folder, 21)
    at_most("added to a program that does nothing", fixed * 1000, 5, "ms")
    for shell in ("dash", "bash"):
        bare, extra = compare([shell, "-c", LOOP], folder, 21)
        at_most(f"each child of a {shell} loop, against a bare one", (extra - fixed) / bare, 0.35,
                "x", f"{(extra - fixed) / CHILDREN * 1e9:,.0f} ns added to "
                f"{bare / CHILDREN * 1e9:,.0f}")
    write_numbers(pathlib.Path(folder, "few"), 1_500_000)
    write_numbers(pathlib.Path(folder, "many"), 2_200_000)
    programs: dict[str, Command] = {
        "xz -T2": ["xz", "-T2", "-0", "--block-size=1MiB", "-c", "few"],
        "sort --parallel=2": ["sort", "--parallel=2", "-S", "1G", "many"],
        "a Python loop": ["/usr/bin/python3", "-c", "n = 0\nfor i in range(25_000_000): n += i"],
    }
    for name, command in programs.items():
        bare, extra = compare(command, folder, 11)
        at_most(f"added to {name}", extra * 1000, bare * 20 + 30, "ms", f"bare {bare:.2f} s")


with tempfile.TemporaryDirectory() as scratch:
    main(scratch)
finish()
