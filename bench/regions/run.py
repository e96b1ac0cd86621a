"""What a region costs in time and memory, and how fast `report` reads many."""

import subprocess
import tempfile

from harness import SOJOURN, Command, at_most, finish, medians, program, seconds, show

RUN: Command = [SOJOURN, "run", "--no-save", "-o", "/dev/null", "--"]


def figures(command: Command, folder: str) -> dict[str, float]:
    output = subprocess.run(command, check=True, cwd=folder, stdout=subprocess.PIPE,
                            text=True).stdout
    return {line.split()[0]: float(line.split()[1]) for line in output.splitlines()
            if len(line.split()) == 2}


def costs(folder: str) -> None:
    deny_perf: Command = [program("without_perf")]
    for mode, prefix in (("perf allowed", ()), ("perf denied", deny_perf)):
        ns = figures([*prefix, *RUN, program("region_cost")], folder)
        show(f"{mode}: two clock_gettime calls", ns["clock"], "ns")
        for name, what, limit in (("handle", "by handle", 0.65), ("name", "by name", 0.80),
                                  ("cycling", "cycling through 1,000 names", 1.3)):
            at_most(f"{mode}: {what}", ns[name] / ns["clock"], limit, "x", f"{ns[name]:.1f} ns")
        show(f"{mode}: 1,000 names in random order", ns["random"] / ns["clock"], "x",
             f"{ns['random']:.1f} ns")
        at_most(f"{mode}: two threads against one", ns["two_threads"] / ns["handle"], 1.05, "x")
        show(f"{mode}: added to a region of {ns['bare_work'] / 1000:.1f} us",
             ns["timed_work"] - ns["bare_work"], "ns",
             f"two clock_gettime calls add {ns['clocked_work'] - ns['bare_work']:.0f} ns")
    ns = figures([program("papi_region_cost")], folder)
    show("PAPI's high-level region, with a software-defined event", ns["papi"] / ns["clock"], "x",
         f"{ns['papi']:.0f} ns")


def memory(folder: str) -> None:
    few, many = (figures([*RUN, program("many_regions"), "20", calls], folder)["grown_kb"] / 2000
                 for calls in ("11", "5000"))
    at_most("memory of a region with calls from 40 ns to 20 us", few, 4, "KB")
    at_most("the same after 5,000 calls", many, 4, "KB")


def report(folder: str) -> None:
    for groups in ("1000", "10000"):
        seconds([SOJOURN, "run", "--save", f"{groups}.sjr", "--", program("many_regions"), groups,
                 "2"], folder)
    for form in ("text", "json", "csv"):
        command: Command = [SOJOURN, "report", "--format", form]
        small = medians({"": lambda: seconds([*command, "1000.sjr"], folder)}, 3)[""]
        large = seconds([*command, "10000.sjr"], folder)
        at_most(f"report of 100,000 regions as {form}", small, 0.5, "s")
        at_most(f"report of 1,000,000 regions as {form}", large, 5, "s", f"{large / small:.1f} x")


with tempfile.TemporaryDirectory() as scratch:
    costs(scratch)
    memory(scratch)
    report(scratch)
finish()
