"""Python and Ruby under `sojourn run` with perf denied, beside py-spy and rbspy if on the PATH."""

import collections
import functools
import json
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile

from harness import BUILD, SOJOURN, Command, at_most, finish, in_turns, judge, show

ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 9
HERE = pathlib.Path(__file__).resolve().parent
FUNCTIONS = re.compile(r"\b(splits|sorts|builds)\b")
RUN: Command = [BUILD / "tests" / "programs" / "without_perf", SOJOURN, "run", "--no-save",
                "-o", "profile.json"]
PY_SPY: Command = ["py-spy", "record", "--format", "raw", "--output", "peer.txt"]
RBSPY: Command = ["rbspy", "record", "--silent", "--format", "collapsed", "--file", "peer.txt",
                  "--raw-file", "peer.gz"]


def work_seconds(command: Command, folder: pathlib.Path) -> float:
    # py-spy's status is sometimes 1, when it finds that its child has already been reaped.
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    return float(output.split("took ")[1].split()[0])


def ranking(stacks: list[tuple[str, int]]) -> list[str]:
    totals: collections.Counter[str] = collections.Counter()
    for stack, weight in stacks:
        for function in set(FUNCTIONS.findall(stack)):
            totals[function] += weight
    return [function for function, _ in totals.most_common()]


def compare(language: str, workload: Command, peer: Command, folder: pathlib.Path) -> None:
    commands: dict[str, Command] = {"bare": workload,
                                    "sampled": [*RUN, "--no-gc", "--", *workload],
                                    "traced": [*RUN, "--", *workload]}
    if shutil.which(peer[0]):
        commands["peer"] = [*peer, "--", *workload]
    figures = in_turns({name: functools.partial(work_seconds, command, folder)
                        for name, command in commands.items()}, ROUNDS)
    cost = {name: statistics.median(100 * (each / bare - 1)
                                    for each, bare in zip(values, figures["bare"]))
            for name, values in figures.items()}

    at_most(f"{language}: slowdown, with GC tracing", cost["traced"], 3, "%")
    if "peer" not in cost:
        show(f"{language}: slowdown", cost["sampled"], "%", f"({peer[0]} is not installed)")
        return
    at_most(f"{language}: slowdown, against {peer[0]}'s", cost["sampled"], cost["peer"], "%")

    samples = json.loads((folder / "profile.json").read_text())["wall_samples"]
    ours = ranking([(" ".join(each["stack"]), each["wall_ns"]) for each in samples])
    lines = [line.rpartition(" ") for line in (folder / "peer.txt").read_text().splitlines()]
    theirs = ranking([(stack, int(count)) for stack, _, count in lines])
    judge(f"{language}: top functions in {peer[0]}'s order",
          sum(a == b for a, b in zip(ours, theirs)), "", len(ours) == 3 and ours == theirs,
          f"({', '.join(ours)})")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare("Python", ["/usr/bin/python3", HERE / "work.py"], PY_SPY, pathlib.Path(folder))
        compare("Ruby", ["ruby", HERE / "work.rb"], RBSPY, pathlib.Path(folder))
    finish()


main()
