"""What `sojourn stat` costs against perf stat, and a region with counters against PAPI's."""

import json
import os
import pathlib
import subprocess
import tempfile

from harness import SOJOURN, at_most, finish, medians, program, seconds, show


def start_up() -> None:
    times = medians({"sojourn": lambda: seconds([SOJOURN, "stat", "true"]),
                     "perf": lambda: seconds(["perf", "stat", "true"])}, 101)
    at_most("`sojourn stat true` against `perf stat true`", times["sojourn"] / times["perf"], 0.5,
            "x", f"{times['sojourn'] * 1e3:.2f} ms, {times['perf'] * 1e3:.2f} ms")


def region(ours: str, theirs: str, what: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.run(
            [program("counted_region_cost"), ours.split(",")[0]], check=True, cwd=folder, text=True,
            env={**os.environ, "SOJOURN_EVENTS": ours, "PAPI_EVENTS": theirs},
            stdout=subprocess.PIPE).stdout
        report = "".join(path.read_text() for path in pathlib.Path(folder).rglob("*.json"))
    if not all(event in report for event in theirs.split(",")):
        raise SystemExit(f"PAPI did not count {theirs}")
    ns = {line.split()[0]: float(line.split()[1]) for line in output.splitlines()}
    at_most(f"a region against PAPI's: {what}", ns["sojourn"] / ns["papi"], 0.5, "x",
            f"{ns['sojourn']:.0f} ns, {ns['papi']:.0f} ns")
    if "group" in what:
        show("two bare reads of a group against PAPI's region", ns["reads"] / ns["papi"], "x",
             f"{ns['reads']:.0f} ns")


def has_hardware_events() -> bool:
    listed = subprocess.run([SOJOURN, "list", "--format", "json", "hw"], check=True,
                            stdout=subprocess.PIPE).stdout
    return all(event["opens"] for event in json.loads(listed)
               if event["event"] in ("cycles", "instructions"))


start_up()
region("task-clock:u,faults:u", "perf::TASK-CLOCK,perf::PAGE-FAULTS", "software events")
# No page tells this one, so it takes the way of hardware events where direct reads are off.
region("cgroup-switches:u", "perf::CGROUP-SWITCHES", "by a group read")
if has_hardware_events():
    region("cycles:u,instructions:u", "perf::CYCLES,perf::INSTRUCTIONS", "hardware events")
finish()
