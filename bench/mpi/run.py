"""What timing adds to an MPI call."""

import os
import subprocess

import harness

PROGRAM = str(harness.program("mpi_call_cost"))
MEASURED = [str(harness.SOJOURN), "run", "--no-save", "-o", os.devnull, "--", PROGRAM]

if os.path.exists(PROGRAM):
    ns = harness.medians({"plain": lambda: float(subprocess.check_output([PROGRAM])),
                          "measured": lambda: float(subprocess.check_output(MEASURED))}, 5)
    harness.at_most("added to an MPI call", ns["measured"] - ns["plain"], 100, "ns",
                    f"{ns['plain']:.0f} ns without")
harness.finish()
