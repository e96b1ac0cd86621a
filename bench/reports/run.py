"""The timeline's cost, the time until a large page is usable, and how exports scale."""

import contextlib
import functools
import pathlib
import random
import runpy
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time

import harness

TIMELINE = harness.program("timeline")
TESTS = pathlib.Path(__file__).resolve().parents[2] / "tests"
REGIONS = 10_000
EVENTS = 100_000
STACKS = 50_000
FUNCTIONS = 5_000

# Usable: drawn, and it has answered a search.
USE_PAGE = """
const [done] = arguments;
const input = document.querySelector('#regions input');
input.value = 'region 9999';
input.dispatchEvent(new Event('input'));
const next = requestAnimationFrame;
next(() => next(() => next(() => done([
    document.querySelector('#regions h3').textContent,
    document.querySelector('#timeline canvas').width > 300,
    document.querySelector('#flame-graph canvas').height > 300]))));
"""


def iteration_ns(mode: str, *flags: str) -> float:
    command: harness.Command = [
        harness.SOJOURN,
        "run",
        "--no-save",
        "-o",
        "/dev/null",
        *flags,
        "--",
        TIMELINE,
        mode,
    ]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def timeline_cost() -> None:
    ns = harness.medians(
        {
            "off": lambda: iteration_ns("pairs"),
            "on": lambda: iteration_ns("pairs", "--timeline"),
            "clock": lambda: iteration_ns("clock"),
        },
        11,
    )
    harness.at_most(
        "timeline's addition to a pair / two clock_gettime",
        (ns["on"] - ns["off"]) / ns["clock"],
        0.25,
        "x",
        f"{ns['off']:.1f} ns off, {ns['on']:.1f} on, {ns['clock']:.1f} clock",
    )


def add_stacks(path: pathlib.Path, count: int) -> None:
    """A short run has few samples. These stacks branch from each other, and are about 20 deep."""
    chance = random.Random(1)
    with contextlib.closing(sqlite3.connect(path)) as database, database:

        def add(table: str, **row: object) -> int:
            query = (f"INSERT INTO {table} (id, {', '.join(row)}) SELECT coalesce(max(id) + 1, 0)"
                     f"{', ?' * len(row)} FROM {table}")
            return database.execute(query, list(row.values())).lastrowid or 0

        frames = [add("frames", function=f"server::Component{n}::handle", module="/opt/app",
                      file=f"/src/part{n % 300}.cc", line=n + 1, kind="native")
                  for n in range(FUNCTIONS)]
        paths: list[list[int]] = [[]]
        for number in range(count):
            ids = chance.choice(paths)
            ids = ids[:min(len(ids) - chance.randrange(4), 36)] if ids else []
            for _ in range(max(chance.randint(1, 4), 10 - len(ids))):
                caller = ids[-1] if ids else None
                ids.append(add("stacks", frame=chance.choice(frames), caller=caller))
            paths.append(ids)
            waits = number % 3 == 0
            add("wall_samples", process=0, thread=0, stack=ids[-1], region=number % REGIONS,
                state="sleep" if waits else "run", cause="disk" if waits else None, idle=0, count=1,
                wall_ns=chance.randint(1, 20) * 10**6, critical_ns=10**6)


def record(folder: pathlib.Path, scale: int) -> pathlib.Path:
    path = folder / f"{scale}.sjr"
    harness.seconds(
        [
            harness.SOJOURN,
            "run",
            "--timeline-events",
            str(scale * EVENTS),
            "--save",
            path,
            "--",
            TIMELINE,
            str(scale * REGIONS),
            str(scale * EVENTS),
        ]
    )
    add_stacks(path, scale * STACKS)
    return path


def page_time(recording: pathlib.Path) -> None:
    page = recording.with_suffix(".html")
    harness.seconds([harness.SOJOURN, "report", "-o", page, recording])
    sys.path.append(str(TESTS))
    open_browser = runpy.run_module("support.browser")["open_browser"]
    times = []
    for _ in range(3):
        with open_browser() as browser:
            started = time.perf_counter()
            browser.get(page.as_uri())
            answer = browser.execute_async_script(USE_PAGE)
            times.append(time.perf_counter() - started)
        if answer != ["group 9900/region 9999", True, True]:
            raise RuntimeError(f"the page did not work: {answer}")
    harness.at_most(
        "page of 10,000 regions, 50,000 stacks and 100,000 events is usable after",
        statistics.median(times),
        2,
        "s",
        f"{page.stat().st_size / 1e6:.1f} MB",
    )


def export_scaling(small: pathlib.Path, large: pathlib.Path) -> None:
    for name in ("html", "trace", "pprof", "folded"):
        seconds = harness.medians(
            {
                size: functools.partial(
                    harness.seconds, [harness.SOJOURN, "report", "--format", name, path]
                )
                for size, path in (("small", small), ("large", large))
            },
            5,
        )
        # Linear, with room for the larger one's cache misses.
        harness.at_most(
            f"{name}: time for ten times the data",
            seconds["large"] / seconds["small"],
            13,
            "x",
            f"{seconds['small']:.2f} s, {seconds['large']:.2f} s",
        )


timeline_cost()
with tempfile.TemporaryDirectory() as scratch:
    recordings = [record(pathlib.Path(scratch), scale) for scale in (1, 10)]
    page_time(recordings[0])
    export_scaling(*recordings)
harness.finish()
