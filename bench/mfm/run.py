"""A Fortran start and stop, against two calls of clock_gettime in the same process."""

import statistics
import subprocess

import harness


def measure(kind: str) -> tuple[float, str]:
    command = [str(harness.SOJOURN), "run", "--no-save", "-o", "/dev/null", "--",
               str(harness.program("mfm_pairs")), kind]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    rounds = [[float(word) for word in line.split()] for line in lines]
    pair_ns, clocks_ns = (statistics.median(column) for column in zip(*rounds))
    ratio = statistics.median(pair / clocks for pair, clocks in rounds)
    return ratio, f"{pair_ns:.1f} ns against {clocks_ns:.1f} ns"


for kind, what, limit in [("literal", "MFM pair, literal name", 1.0),
                          ("padded", "MFM pair, name padded to 64", 1.0),
                          ("numbered", "MFM pair, 1,000 padded names in turn", None),
                          ("stubbed", "MFM pair, all timers stubbed", 0.1),
                          ("one-stubbed", "MFM pair, only this timer stubbed", None),
                          ("handle", "Fortran sj_enter and sj_leave", None)]:
    figure, detail = measure(kind)
    if limit:
        harness.at_most(what, figure, limit, "x", detail)
    else:
        harness.show(what, figure, "x", detail)
harness.finish()
