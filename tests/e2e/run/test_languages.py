# labels: plain
"""Stacks of compiled languages other than C reach their root, under the names of the source."""

import shutil
import subprocess
import time
import unittest

from support import SOJOURN, SOURCE, Case

PROGRAMS = SOURCE / "tests" / "programs" / "stacks"


class Languages(Case):
    def waiting_stack(self):
        """Where ./waits spent longest reading its input."""
        process = self.start(SOJOURN, "run", "--no-save", "-o", "profile.json", "--", "./waits",
                             stdin=subprocess.PIPE)
        self.assertEqual(process.stdout.readline(), "ready\n")
        time.sleep(0.5)
        process.communicate("", timeout=240)

        profile = self.read_profile((self.folder / "profile.json").read_text())
        reading = [sample for sample in profile["wall_samples"] if sample["cause"] == "pipe"]
        return max(reading, key=lambda sample: sample["wall_ns"])["stack"]

    def test_go_stripped_or_not(self):
        shutil.copy(PROGRAMS / "waits.go", self.folder)
        for flags in [], ["-ldflags=-s -w"]:
            with self.subTest(flags=flags):
                self.execute("go", "build", *flags, "-o", "waits", "waits.go",
                             env={"GOCACHE": self.folder / "cache"})
                self.assertEqual(self.waiting_stack()[-6:],
                                 ["syscall.Read", "main.(*reader).fill", "main.inlined",
                                  "main.main", "runtime.main", "runtime.goexit"])

    def test_go_that_waits_in_c(self):
        self.execute("go", "build", "-o", "waits", PROGRAMS / "waits_in_c.go",
                     env={"GOCACHE": self.folder / "cache"})
        stack = self.waiting_stack()
        self.assertIn("read", stack[:4])
        self.assertEqual(stack[-6:], ["runtime.asmcgocall", "runtime.cgocall", "main._Cfunc_fill",
                                      "main.main", "runtime.main", "runtime.goexit"])

    def test_rust_under_both_manglings(self):
        for flag in "force-frame-pointers=yes", "symbol-mangling-version=v0":
            with self.subTest(flag=flag):
                self.execute("rustc", "-O", "-C", flag, PROGRAMS / "waits.rs")
                stack = self.waiting_stack()
                method = stack.index("<waits::Input as waits::Source>::fill")
                self.assertEqual((stack[method + 1], stack[-1]), ("waits::main", "_start"))


if __name__ == "__main__":
    unittest.main()
