"""What tracing costs a program that only allocates, and what a Python region costs."""

import os
import statistics
import subprocess
import tempfile

import harness

ROUNDS = 9
SINGLE_ROUNDS = 3

# Each keeps one binary tree of depth 16 and throws many of depth 12 away.
PROGRAMS: dict[str, harness.Command] = {
    "Boehm": [harness.program("boehm_trees")],
    "CPython": ["/usr/bin/python3", "-B", "-c", """if True:
        def grow(depth): return [grow(depth - 1), grow(depth - 1)] if depth else []
        kept = grow(16)
        for _ in range(300): grow(12)"""],
    "Node": ["node", "-e", """
        const grow = depth => depth ? [grow(depth - 1), grow(depth - 1)] : [];
        const kept = grow(16);
        for (let i = 0; i < 9000; i++) grow(12);
        process.exitCode = kept.length - 2;"""],
    "Ruby": ["ruby", "-e", """
        def grow(depth) depth > 0 ? [grow(depth - 1), grow(depth - 1)] : [] end
        kept = grow(16)
        1800.times { grow(12) }"""],
    "SWI-Prolog": ["swipl", "-t", "halt", "-g", """
        assertz((grow(0, leaf) :- !)),
        assertz((grow(D, node(L, R)) :- E is D - 1, grow(E, L), grow(E, R))),
        assertz((churn(0) :- !)),
        assertz((churn(N) :- grow(12, _), M is N - 1, churn(M))),
        grow(16, Kept), churn(2000), Kept = node(_, _)"""],
    # These two are in gc_logs, with depths of 17 and 14.
    "JVM": ["java", "-XX:+UseG1GC", "-Xms128m", "-Xmx128m", "-cp", harness.program(""), "Trees",
            "10000"],
    "Go": [harness.program("trees-go"), "700"],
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


def run_together(commands: list[harness.Command], folder: str) -> list[harness.Usage]:
    """From run to run these programs vary by 10%, unless they share one CPU at the same time."""
    one_cpu = {max(os.sched_getaffinity(0))}
    processes = [subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL,
                                  preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
                 for command in commands]
    return [harness.reap(process) for process in processes]


def extra_percent(alone: harness.Command, traced: harness.Command, folder: str,
                  traced_first: bool) -> float:
    """What the program and Sojourn's helpers spend beyond the program alone."""
    step = -1 if traced_first else 1
    plain, under = run_together([alone, traced][::step], folder)[::step]
    return 100 * ((under.whole - under.own) / plain.whole - 1)


def time_tracing(name: str, word: str, folder: str) -> None:
    traced: harness.Command = [harness.SOJOURN, word, "--", *PROGRAMS[name]]
    low, inside, high = statistics.quantiles(
        extra_percent(PROGRAMS[name], traced, folder, number % 2 == 1) for number in range(ROUNDS))
    # What sojourn itself spends follows elapsed time, which a rival would double.
    singles = [run_together([traced], folder)[0] for _ in range(SINGLE_ROUNDS)]
    outside = statistics.median(100 * each.own / (each.whole - each.own) for each in singles)
    harness.at_most(f"{name} under sojourn {word}", inside + outside, 3, "%",
                    f"of {singles[0].whole:.2f} s: {inside:.1f} in the program (quartiles "
                    f"{low:.1f} to {high:.1f}), {outside:.1f} in sojourn")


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
        for name in PROGRAMS:
            time_tracing(name, "gc", folder)
        # It collects by far the most often, so its recording is the dearest to save.
        time_tracing("CPython", "run", folder)
        time_regions(folder)
    harness.finish()


if __name__ == "__main__":
    main()
