"""The timeline's cost, the time until a large page is usable, and how exports scale."""

import functools
import pathlib
import runpy
import statistics
import subprocess
import tempfile
import time

import harness

TIMELINE = harness.program("timeline")
BROWSER = pathlib.Path(__file__).resolve().parents[2] / "tests/support/browser.py"
REGIONS = 10_000
EVENTS = 100_000

# Usable: drawn, and it has answered a search.
USE_PAGE = """
const [done] = arguments;
const input = document.querySelector('#regions input');
input.value = 'region 9999';
input.dispatchEvent(new Event('input'));
const next = requestAnimationFrame;
next(() => next(() => next(() => done([document.querySelector('#regions h3').textContent,
                                       document.querySelector('#timeline canvas').width > 300]))));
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
    return path


def page_time(recording: pathlib.Path) -> None:
    page = recording.with_suffix(".html")
    harness.seconds([harness.SOJOURN, "report", "-o", page, recording])
    times = []
    for _ in range(3):
        with runpy.run_path(str(BROWSER))["open_browser"]() as browser:
            started = time.perf_counter()
            browser.get(page.as_uri())
            answer = browser.execute_async_script(USE_PAGE)
            times.append(time.perf_counter() - started)
        if answer != ["group 9900/region 9999", True]:
            raise RuntimeError(f"the page did not work: {answer}")
    harness.at_most(
        "page of 10,000 regions and 100,000 events is usable after",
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
