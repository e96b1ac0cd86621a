"""A Java program alone, under Sojourn with its GC tracing, and under Java Flight Recorder."""

import collections
import json
import pathlib
import subprocess
import sys
import tempfile
from typing import Callable, Iterable

from harness import SOJOURN, Command, at_least, at_most, finish, medians, program, show

ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 7
CHORES: Command = ["-cp", program(""), "Chores", "1500"]
METHODS = ("Chores.sort", "Chores.count", "Chores.scramble")
PLAIN: Command = ["java", *CHORES]
OURS: Command = [SOJOURN, "run", "--no-save", "-o", "profile.json", "--", *PLAIN]
JFR: Command = ["java", "-XX:StartFlightRecording=filename=chores.jfr,settings=profile", *CHORES]


def timer(command: Command, folder: str) -> Callable[[], float]:
    """By the program's own clock, which leaves out the recorder's slow start."""
    return lambda: int(subprocess.check_output(command, cwd=folder).split()[-1]) / 1e9


def shares(stacks: Iterable[tuple[list[str], int]]) -> dict[str, float]:
    totals: collections.Counter[str] = collections.Counter()
    for stack, weight in stacks:
        totals.update({method: weight for method in METHODS if method in stack})
    return {method: 100 * weight / totals.total() for method, weight in totals.most_common()}


def our_shares(folder: str) -> dict[str, float]:
    samples = json.loads(pathlib.Path(folder, "profile.json").read_text())["wall_samples"]
    return shares((each["stack"], each["wall_ns"]) for each in samples if each["state"] == "run")


def recorder_shares(folder: str) -> dict[str, float]:
    printed = subprocess.check_output(["jfr", "print", "--json", "--stack-depth", "64", "--events",
                                       "jdk.ExecutionSample", "chores.jfr"], cwd=folder)
    return shares(([f"{frame['method']['type']['name']}.{frame['method']['name']}"
                    for frame in event["values"]["stackTrace"]["frames"]], 1)
                  for event in json.loads(printed)["recording"]["events"])


with tempfile.TemporaryDirectory() as scratch:
    times = medians({"plain": timer(PLAIN, scratch), "sojourn": timer(OURS, scratch),
                     "jfr": timer(JFR, scratch)}, ROUNDS)
    ours, theirs = our_shares(scratch), recorder_shares(scratch)

cost = {name: 100 * (seconds / times["plain"] - 1) for name, seconds in times.items()}
show("the program alone", times["plain"], "s")
show("slowdown under JFR", cost["jfr"], "%")
at_most("slowdown under sojourn, with GC tracing", cost["sojourn"], 3, "%")
at_most("  less that under JFR", cost["sojourn"] - cost["jfr"], 0, "%")
for name, share in ours.items():
    show(f"share of {name}", share, "%", f"JFR: {theirs.get(name, 0):.1f} %")
at_least("methods in the same place as in JFR's ranking",
         sum(a == b for a, b in zip(ours, theirs)), len(METHODS), "")
finish()
