"""What tracing costs a program that only allocates, and what a Python region costs."""

import functools
import os
import subprocess
import sys
import tempfile

import harness

ROUNDS = 7

# Each keeps one binary tree of depth 16 and throws many of depth 12 away.
PROGRAMS: dict[str, harness.Command] = {
    "Boehm": [harness.program("boehm_trees")],
    "CPython": ["/usr/bin/python3", "-B", "-c", """if True:
        def grow(depth): return [grow(depth - 1), grow(depth - 1)] if depth else []
        kept = grow(16)
        for _ in range(500): grow(12)"""],
    "Node": ["node", "-e", """
        const grow = depth => depth ? [grow(depth - 1), grow(depth - 1)] : [];
        const kept = grow(16);
        for (let i = 0; i < 6000; i++) grow(12);
        process.exitCode = kept.length - 2;"""],
    "Ruby": ["ruby", "-e", """
        def grow(depth) depth > 0 ? [grow(depth - 1), grow(depth - 1)] : [] end
        kept = grow(16)
        700.times { grow(12) }"""],
    "SWI-Prolog": ["swipl", "-t", "halt", "-g", """
        assertz((grow(0, leaf) :- !)),
        assertz((grow(D, node(L, R)) :- E is D - 1, grow(E, L), grow(E, R))),
        assertz((churn(0) :- !)),
        assertz((churn(N) :- grow(12, _), M is N - 1, churn(M))),
        grow(16, Kept), churn(500), Kept = node(_, _)"""],
}

REGION_TIMING = """if True:
    import contextlib, sojourn, timeit
    @contextlib.contextmanager
    def empty():
        yield
    @sojourn.region("call")
    def function():
        pass
    blocks = "with sojourn.region('block'): pass", "function()", "with empty(): pass"
    rounds = [[timeit.timeit(block, globals=globals(), number=20000) for block in blocks]
              for _ in range(10)]
    print(*(min(times) / 20000 * 1e9 for times in zip(*rounds)))"""


def time_tracing(name: str, command: harness.Command, folder: str) -> None:
    prefixes: dict[str, harness.Command] = {
        "alone": [], "gc": [harness.SOJOURN, "gc", "--"], "run": [harness.SOJOURN, "run", "--"]}
    times = harness.in_turns({rival: functools.partial(harness.seconds, [*prefix, *command], folder)
                              for rival, prefix in prefixes.items()}, ROUNDS)
    alone = min(times["alone"])
    costs = {rival: (min(seconds) / alone - 1) * 100 for rival, seconds in times.items()}
    harness.at_most(f"{name} under sojourn gc", costs["gc"], 3, "%", f"of {alone:.2f} s")
    harness.show(f"{name} under sojourn run, saving the recording", costs["run"], "%")


def time_regions(folder: str) -> None:
    python = ["/usr/bin/python3", "-B", "-c", REGION_TIMING]
    prefixes: dict[str, harness.Command] = {
        "measured": [harness.SOJOURN, "run", "--no-save", "--"], "unmeasured": []}
    variables = {**os.environ, "PYTHONPATH": str(harness.BUILD / "lib" / "sojourn" / "python")}
    for name, prefix in prefixes.items():
        output = subprocess.run([*prefix, *python], cwd=folder, env=variables, check=True,
                                capture_output=True, text=True).stdout
        block, call, manager = map(float, output.split())
        harness.at_most(f"Python region, {name}", block, manager, "ns", "an empty contextmanager")
        harness.show(f"Python decorated call, {name}", call, "ns")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, command in PROGRAMS.items():
            if name in (sys.argv[1:] or PROGRAMS):
                time_tracing(name, command, folder)
        time_regions(folder)
    harness.finish()


main()
