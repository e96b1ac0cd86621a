"""A cached walk against the copy that it needs, and the wait for a large program's report."""

import json
import pathlib
import statistics
import subprocess
import tempfile
import time

import harness

UNITS = 100
USED_UNITS = 20
UNIT = """
#include <map>
#include <regex>
extern "C" long work(int rounds) {
    std::map<std::string, long> counts;
    for (int i = 0; i < rounds; i++)
        counts[std::regex_replace(std::to_string(i), std::regex("[0-4]+(5|6)?"), "x")]++;
    return counts.size();
}
"""


def build_large_program(folder: pathlib.Path) -> pathlib.Path:
    """Many copies of one unit that is heavy with templates. It prints when it ends."""
    (folder / "unit.cc").write_text(UNIT)
    subprocess.run(["g++", "-O2", "-g", "-fno-gnu-unique", "-c", "unit.cc"], check=True, cwd=folder)
    subprocess.run(["objcopy", "-R", ".group", "-G", "work", "unit.o"], check=True, cwd=folder)
    for i in range(UNITS):
        subprocess.run(["objcopy", f"--redefine-sym=work=work{i}", "unit.o", f"unit{i}.o"],
                       check=True, cwd=folder)

    calls = "".join(f"long work{i}(int); work{i}(3000);" for i in range(USED_UNITS))
    (folder / "main.c").write_text(f"""#include <stdio.h>
        #include <time.h>
        int main(void) {{ {calls} struct timespec now; clock_gettime(CLOCK_MONOTONIC, &now);
            printf("%ld.%09ld", now.tv_sec, now.tv_nsec); }}""")
    objects = [f"unit{i}.o" for i in range(UNITS)]
    subprocess.run(["gcc", "main.c", *objects, "-lstdc++", "-o", "large"], check=True, cwd=folder)
    return folder / "large"


lines = subprocess.run([harness.program("walk_cost")], check=True, capture_output=True, text=True)
rounds = [[float(word) for word in line.split()] for line in lines.stdout.splitlines()]
walk_ns, copy_ns = (statistics.median(column) for column in zip(*rounds))
harness.at_most("Walk and intern 20 frames, against copying them", walk_ns / copy_ns, 4, "x",
                f"{walk_ns:.0f} ns against {copy_ns:.0f} ns")

with tempfile.TemporaryDirectory() as name:
    large = build_large_program(pathlib.Path(name))
    report = large.with_suffix(".json")
    ended = subprocess.run([harness.SOJOURN, "run", "--no-save", "-o", report, "--", large],
                           check=True, capture_output=True, text=True).stdout
    delay = time.monotonic() - float(ended)
    stacks = len(json.loads(report.read_text())["wall_samples"])
    harness.at_most("From the end of a large C++ program to its report", delay, 0.5, "s",
                    f"{large.stat().st_size >> 20} MiB, {stacks} stacks")
harness.finish()
