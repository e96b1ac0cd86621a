"""How the CPU time and the memory of `sojourn run` itself grow with ten times the work."""

import pathlib
import re
import subprocess
import sys
import tempfile
import time

from harness import SOJOURN, at_most, finish, program, reap

COUNTS = {"threads_at_once": 500, "threads_in_turn": 5000, "processes_at_once": 200,
          "processes_in_turn": 1000, "stacks": 1000, "duration": 3000}


def measure(scenario: str, count: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes. wait4's peak would be the program's, if that is larger."""
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen([SOJOURN, "run", "--", program("scaled"), scenario, str(count)],
                                   cwd=folder, stderr=subprocess.DEVNULL)
        status = pathlib.Path(f"/proc/{process.pid}/status")
        while found := re.search(r"VmHWM:\s*(\d+)", status.read_text()):
            peak = int(found[1]) * 1024 / 1e6
            time.sleep(0.005)
        return reap(process).own, peak


for name in sys.argv[1:] or COUNTS:
    sizes = COUNTS[name], 10 * COUNTS[name]
    times, peaks = zip(*(measure(name, size) for size in sizes))
    for what, (small, large), unit in (("CPU time", times, "s"), ("peak memory", peaks, "MB")):
        at_most(f"{name}, {sizes[1]:,} over {sizes[0]:,}: {what}", large / small, 11, "x",
                f"{small:.3g} to {large:.3g} {unit}")
finish()
