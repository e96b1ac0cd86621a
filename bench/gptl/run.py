"""A GPTL start and stop, against two calls of clock_gettime in the same process."""

import subprocess

import harness

KINDS = {"c": ("GPTL pair from C", 0.8),
         "fortran": ("GPTL pair as Fortran calls it", 0.8),
         "prefixed": ("GPTL pair under a prefix", 0.8),
         "numbered": ("GPTL pair, 1,000 names in turn", None)}

command = [str(harness.SOJOURN), "run", "--no-save", "-o", "/dev/null", "--",
           str(harness.program("gptl_pairs"))]
for line in subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines():
    kind, pair_ns, clocks_ns, ratio = line.split()
    what, limit = KINDS[kind]
    detail = f"{float(pair_ns):.1f} ns against {float(clocks_ns):.1f} ns"
    if limit:
        harness.at_most(what, float(ratio), limit, "x", detail)
    else:
        harness.show(what, float(ratio), "x", detail)
harness.finish()
