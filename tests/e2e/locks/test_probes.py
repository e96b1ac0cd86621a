"""The USDT probes, as bpftrace sees them."""
# labels: plain

import os
import re
import shutil
import signal
import unittest

from support import BUILD, SOJOURN, Case, program

LIBRARY = (BUILD / "lib" / "libsojourn.so").resolve()
PROBES = ("adaptive__spin", "adaptive__block", "spin__spin", "rw__block", "rw__spin")


class Probes(Case):
    def test_they_are_in_the_library(self):
        notes = self.execute("readelf", "--notes", LIBRARY).stdout
        self.assertEqual(sorted(re.findall(r"Provider: lockstat\s+Name: (\w+)", notes)),
                         sorted(PROBES))

    def test_they_give_the_lock_and_nanoseconds(self):
        if self.execute("bpftrace", "-e", "BEGIN { exit() }", status=None).returncode:
            self.skipTest("bpftrace needs root and BPF")
        # A private copy, so that the probes are in no other test's programs.
        shutil.copytree(BUILD / "lib", self.folder / "lib", symlinks=True)
        (self.folder / "bin").mkdir()
        sojourn = shutil.copy(SOJOURN, self.folder / "bin")
        copy = self.folder / "lib" / LIBRARY.name
        script = "".join(f"usdt:{copy}:lockstat:{name} {{ @{name}[arg0, arg1] = 1 }}"
                         for name in PROBES) + 'interval:ms:50 { printf("tick\\n") }'
        tracer = self.start("bpftrace", "-q", "-B", "line", "-e", script)
        expected = set()
        for _ in range(2):  # By the second tick, every probe is attached.
            self.assertEqual(tracer.stdout.readline(), "tick\n")
        for kind in (["contention", "plain"], ["contention", "spin"], ["contention", "read"],
                     ["storm", "many", 200]):
            self.execute(sojourn, "lockstat", "--user", "-T", "-o", "out.json", "--",
                         program("lock_" + kind[0]), *kind[1:])
            traces = self.read_profile((self.folder / "out.json").read_text())["lock_traces"]
            expected |= {(trace["event"].replace("-", "__"), str(int(trace["address"], 16)),
                          str(trace["duration_ns"])) for trace in traces}
        os.kill(tracer.pid, signal.SIGINT)
        self.assertEqual(set(re.findall(r"@(\w+)\[(\d+), (\d+)\]", tracer.stdout.read())), expected)
        self.assertEqual({event for event, _, _ in expected}, set(PROBES[:4]))


if __name__ == "__main__":
    unittest.main()
