# labels: plain alone
"""Go: the verdict is the goroutine that has a thread, and threads without one are idle."""

import pathlib
import subprocess
import tempfile
import unittest

from support import SOURCE
from support.perf_events import USER_MODE_ONLY, can_open
from support.wall import WallCase, inside, total, verdict

PROGRAM = SOURCE / "tests" / "programs" / "languages" / "goroutines.go"


class Go(WallCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.program = pathlib.Path(folder.name, "goroutines")
        subprocess.run(["env", f"GOCACHE={folder.name}", "go", "build", "-ldflags=-s -w", "-o",
                        cls.program, PROGRAM], check=True)

    def test_goroutine_in_a_system_call(self):
        profile = self.sample(self.program, "block").profile
        line = self.assert_verdict(profile, "sleep", "timer", "main.block", least_share=0.8)
        self.assertIn(" in main.block (goroutines.go:23)", line["text"])
        parked = [each for function in ("runtime.stopm", "runtime.sysmon")
                  for each in inside(profile, function, "sleep")]
        self.assertGreater(total(parked), 0.5e9)
        self.assertLess(total(each for each in parked if not each["idle"]), 0.2 * total(parked))

    def test_parked_goroutines_are_said_to_be_missing(self):
        profile = self.sample(self.program, "park").profile
        line = self.assert_verdict(profile, "sleep", "timer", "runtime.netpoll", least_share=0.8)
        self.assertIn(" in runtime.netpoll", line["text"])
        self.assertFalse(inside(profile, "main.park", "sleep"))
        self.assertIn("parked goroutines are not shown", " ".join(profile["warnings"]))

    def test_running_goroutine(self):
        self.sojourn("run", "--no-save", "-o", "profile.json", "--", self.program, "crunch")
        profile = self.read_wall_profile()
        self.assertEqual(verdict(profile)["state"], "run")
        if not can_open(0, -1, USER_MODE_ONLY):
            self.skipTest("running stacks of Go need perf")
        self.assertIn("running in main.crunch (goroutines.go:", verdict(profile)["text"])


if __name__ == "__main__":
    unittest.main()
