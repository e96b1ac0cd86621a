"""What sampling running threads takes from them, by a timer and by perf."""

import functools
import subprocess

from harness import SOJOURN, Command, at_most, finish, medians, program, show

ROUNDS = 15
RUN: Command = [SOJOURN, "run", "--no-save"]
WITHOUT_TIMERS: Command = ["prlimit", "--sigpending=3"]


def figure(command: Command) -> float:
    return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def compare(launcher: Command, *arguments: str) -> tuple[float, float]:
    """The figure without sampling, and what sampling adds to it."""
    workload = ["--", program("sampled"), *arguments]
    figures = medians({
        "off": functools.partial(figure, [*launcher, *RUN, "--no-sample", *workload]),
        "on": functools.partial(figure, [*launcher, *RUN, *workload]),
    }, ROUNDS)
    return figures["off"], figures["on"] - figures["off"]


def main() -> None:
    launchers: dict[str, Command] = {"by timer": [], "by perf": WITHOUT_TIMERS}
    for source, launcher in launchers.items():
        for kib in ("4", "1000"):
            _, added = compare(launcher, "busy", kib)
            at_most(f"taken from a busy thread, {kib} KiB deep, {source}", added / 1e7, 1, "%")
        plain, added = compare(launcher, "threads")
        show(f"added to a thread's life, {source}", added / 1000, "us", f"of {plain / 1000:.1f}")

    signals: Command = [program("sampled"), "signals"]
    figures = medians({"bare": functools.partial(figure, signals),
                       "on": functools.partial(figure, [*RUN, "--", *signals])}, ROUNDS)
    at_most("added to signalling a condition", figures["on"] - figures["bare"], 5, "ns",
            f"of {figures['bare']:.1f}")
    finish()


main()
