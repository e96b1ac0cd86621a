"""Wall-clock sampling: what `sojourn` itself uses, how the analysis grows, and the verdict put to
the test by removing what it names."""

import json
import pathlib
import statistics
import subprocess
import tempfile
import time
from typing import Any

from harness import SOJOURN, Command, at_most, cpu_seconds, finish, program, seconds, show

SETTLING_SECONDS = 2
WINDOW_SECONDS = 8


def own_cost(what: str, limit: float, *arguments: str) -> None:
    with tempfile.NamedTemporaryFile(suffix=".json") as report:
        with subprocess.Popen([SOJOURN, "run", "--no-save", "-o", report.name, "--",
                               program("wall_shares"), *arguments],
                              stdout=subprocess.DEVNULL) as process:
            time.sleep(SETTLING_SECONDS)
            before = cpu_seconds(process.pid)
            time.sleep(WINDOW_SECONDS)
            used = cpu_seconds(process.pid) - before
        rate = json.loads(pathlib.Path(report.name).read_text())["runs"][0]["sample_hz"]
    at_most(f"sojourn's share of a CPU: {what}", 100 * used / WINDOW_SECONDS, limit, "%",
            f"{rate} polls a second")


def replay(*arguments: str) -> float:
    return float(subprocess.check_output([program("wall_replay"), *arguments]))


def first_bottleneck(command: Command, folder: str) -> Any:
    seconds([SOJOURN, "run", "--no-save", "-o", "profile.json", "--", *command], folder)
    return json.loads(pathlib.Path(folder, "profile.json").read_text())["bottlenecks"][0]


def experiment(what: str, command: Command, mended: Command) -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        line = first_bottleneck(command, folder)
        before, after = (statistics.median(seconds(each, folder) for _ in range(3))
                         for each in (command, mended))
    show(f"{what}: time saved, over time named", (before - after) * 1e9 / line["ns"], "x",
         f"{before:.2f} s to {after:.2f} s; named {line['ns'] / 1e9:.2f} s: {line['text'][:70]}")


def inserts(synchronous: str) -> Command:
    statements = "INSERT INTO t VALUES (1);" * 1000
    return ["sqlite3", "test.db", "PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS t (n);"
            f"PRAGMA synchronous = {synchronous}; {statements}"]


length = SETTLING_SECONDS + WINDOW_SECONDS + 1
own_cost("a busy thread", 2, "turns", str(length), "0", "0", "1000")
own_cost("waits of 200 us", 2, "turns", str(length), "200", "200", "200")
own_cost("1,000 idle threads", 5, "idle_pool", "1000", str(length * 1_000_000))

small, large = (min(replay("analyse", spans) for _ in range(3))
                for spans in ("1000000", "10000000"))
at_most("analysis of a million intervals", small, 1, "s")
at_most("ten million, over one million", large / small, 11, "x")
at_most("an hour of 200 busy threads, replayed", replay("record", "360000"), 200, "MB")

for scenario in ("starved", "saturated", "held_lock", "barrier", "requests"):
    experiment(scenario, [program("wall_verdicts"), scenario],
               [program("wall_verdicts"), scenario, "mended"])
experiment("sqlite3's syncs", inserts("FULL"), inserts("OFF"))
pipeline = "seq 1500000 | {} | wc -c"
experiment("xz in a pipeline", ["sh", "-c", pipeline.format("xz -T1")],
           ["sh", "-c", pipeline.format("cat")])
finish()
