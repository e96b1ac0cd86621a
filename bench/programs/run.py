"""What `sojourn run`, with its defaults, adds to a command and to each of its children."""

import functools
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


def main(folder: str) -> None:
    _, fixed = compare(["true"], folder, 21)
    at_most("added to a program that does nothing", fixed * 1000, 5, "ms")
    for shell in ("dash", "bash"):
        bare, extra = compare([shell, "-c", LOOP], folder, 21)
        at_most(f"each child of a {shell} loop, against a bare one", (extra - fixed) / bare, 0.35,
                "x", f"{(extra - fixed) / CHILDREN * 1e9:,.0f} ns added to "
                f"{bare / CHILDREN * 1e9:,.0f}")


with tempfile.TemporaryDirectory() as scratch:
    main(scratch)
finish()
