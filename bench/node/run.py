"""Node under `sojourn run`, beside `node --cpu-prof`: the cost, and the top functions."""

import collections
import json
import pathlib
import re
import tempfile

from harness import SOJOURN, at_least, at_most, finish, medians, seconds, show

WORK = pathlib.Path(__file__).with_name("work.js")
FUNCTIONS = set(re.findall(r"^function (\w+)", WORK.read_text(), re.M))
ROUNDS = 7
TOP = 3

Shares = dict[str, float]


def normalized(times: dict[str, int]) -> Shares:
    return {name: time / sum(times.values()) for name, time in times.items()}


def ours(path: pathlib.Path) -> Shares:
    times: collections.Counter[str] = collections.Counter()
    for sample in json.loads(path.read_text())["wall_samples"]:
        name = next((name for name in sample["stack"] if name in FUNCTIONS), None)
        # The peer gives collections to no function.
        if name and sample["state"] == "run":
            times[name] += sample["wall_ns"]
    return normalized(times)


def theirs(path: pathlib.Path) -> Shares:
    times: collections.Counter[str] = collections.Counter()
    for node in json.loads(path.read_text())["nodes"]:
        if node["callFrame"]["functionName"] in FUNCTIONS:
            times[node["callFrame"]["functionName"]] += node["hitCount"]
    return normalized(times)


def top(shares: Shares) -> list[str]:
    return sorted(shares, key=lambda name: -shares[name])[:TOP]


with tempfile.TemporaryDirectory() as folder:
    work = [str(WORK), "200"]
    taken = medians({
        "plain": lambda: seconds(["node", *work], folder),
        "sojourn": lambda: seconds([SOJOURN, "run", "--no-save", "-o", "ours.json", "--", "node",
                                    *work], folder),
        "peer": lambda: seconds(["node", "--cpu-prof", "--cpu-prof-name=theirs.json", *work],
                                folder),
    }, ROUNDS)
    own, peer = ours(pathlib.Path(folder, "ours.json")), theirs(pathlib.Path(folder, "theirs.json"))

show("node --cpu-prof, over plain", taken["peer"] / taken["plain"], "x")
at_most("sojourn run with GC tracing, over plain", taken["sojourn"] / taken["plain"], 1.03, "x")
at_most("sojourn run, over node --cpu-prof", taken["sojourn"] / taken["peer"], 1, "x")
at_least(f"top {TOP} functions in common", len(set(top(own)) & set(top(peer))), TOP, "",
         ", ".join(f"{name} {own.get(name, 0):.0%} to {peer[name]:.0%}" for name in top(peer)))
finish()
