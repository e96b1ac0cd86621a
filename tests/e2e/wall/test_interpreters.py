"""Python's and Ruby's own functions and waits. TEST_PYTHON and TEST_RUBY choose other versions."""
# labels: plain alone
import json
import os
import pathlib
import subprocess
import unittest

from support import MS, program
from support.rights import needs_tracing
from support.wall import WallCase, inside, total, verdict

PROGRAMS = pathlib.Path(__file__).resolve().parents[2] / "programs" / "interpreters"


class Interpreter:
    def work(self, name):
        return self.sample(self.interpreter, self.script, name)

    def assert_own_function(self, profile, state, function):
        line = verdict(profile)
        self.assertEqual(line["state"], state, line)
        self.assertIn(f" in {function} ({self.script.name}:", line["text"])
        return line

    def test_time_is_split_as_the_program_measured_it(self):
        result = self.work("splits_time")
        truth = json.loads(result.stdout)
        for function, state in ("parses", "run"), ("größe_中", "run"), ("naps", "sleep"):
            self.assertAlmostEqual(total(inside(result.profile, function, state)),
                                   truth[function], delta=0.03 * sum(truth.values()), msg=function)

        number, = [number for number, text in enumerate(self.script.read_text().splitlines(), 1)
                   if "The line of the nap" in text]
        nap, = [line for line in result.profile["bottlenecks"] if line["cause"] == "timer"]
        self.assertIn(f"in naps ({self.script.name}:{number}) < timed", nap["text"])

    def test_the_global_lock_leads_to_its_holder(self):
        profile = self.work("shares_the_gil").profile
        locked = inside(profile, "answers", "lock")
        waits = [each for each in locked if each["cause"] == "gil"]
        self.assertGreater(total(waits), 0.9 * total(locked), locked)
        self.assertGreater(total(waits), 0.6 * total(inside(profile, "answers", "lock", "sleep")))
        hog, = {each["tid"] for each in inside(profile, "hogs")}
        self.assertGreater(sum(line["ns"] for line in profile["bottlenecks"] if line["tid"] == hog),
                           0.6 * total(waits), profile["bottlenecks"])

    def test_a_lock_leads_to_its_holder(self):
        result = self.work("shares_a_lock")
        self.assertAlmostEqual(total(inside(result.profile, "wants", "lock")),
                               json.loads(result.stdout)["wants"], delta=80 * MS)
        self.assertIn("holds", self.assert_own_function(result.profile, "sleep", "naps")["stack"])

    def test_threads_that_wait_for_jobs_are_idle(self):
        profile = self.work("uses_a_pool").profile
        self.assert_own_function(profile, "sleep", "naps")
        waits = [each for each in profile["wall_samples"]
                 if each["state"] in ("sleep", "lock") and "naps" not in each["stack"]
                 and each["tid"] != profile["processes"][0]["pid"]]
        self.assertGreater(total(each for each in waits if each["idle"]), 600 * MS)
        self.assertLess(total(each for each in waits if not each["idle"]), 0.3 * total(waits))

    def test_the_verdict_passes_over_a_join_and_the_standard_library(self):
        self.assert_own_function(self.work("joins").profile, "run", "encodes")

    def test_a_forked_child_with_all_our_rights(self):
        profile = self.measure(self.interpreter, self.script, "forks").profile
        self.assertAlmostEqual(total(inside(profile, "parses", "run")), 300 * MS, delta=75 * MS)

    def test_after_an_exec_of_the_same_interpreter(self):
        self.assertGreater(total(inside(self.work("restarts").profile, "parses", "run")), 200 * MS)

    @needs_tracing
    def test_attached_with_perf_denied(self):
        server = self.start(self.interpreter, self.script, "serves", stdout=subprocess.PIPE)
        server.stdout.readline()
        self.execute(*self.without_perf("--pid", server.pid, "--duration", "800ms"))
        profile = self.read_wall_profile()
        for function, state in ("parses", "run"), ("naps", "sleep"):
            self.assertGreater(total(inside(profile, function, state)),
                               0.7 * profile["processes"][0]["threads"][0]["time"][state + "_ns"])
        self.assertNotIn("no stacks", str(profile["warnings"]))


class Python(Interpreter, WallCase):
    interpreter = os.environ.get("TEST_PYTHON", "/usr/bin/python3")
    script = PROGRAMS / "work.py"

    def test_native_frames_are_those_of_the_same_instant(self):
        profile = self.work("alternates").profile
        stacks = [each["stack"] for each in inside(profile, "alternates", "run")]
        summing = [stack for stack in stacks if any("crc32" in name for name in stack)]
        comparing = [stack for stack in stacks if "compares" in stack]
        self.assertTrue(summing and comparing)
        for stack in summing:
            self.assertEqual(stack[-3:], ["sums", "alternates", "<module>"])
        between = [stack[stack.index("compares"):stack.index("sorts")] for stack in comparing]
        self.assertTrue(any("qsort" in name for names in between for name in names), between)

    def test_freed_code_does_not_lend_its_name(self):
        profile = self.work("compiles").profile
        self.assertTrue(inside(profile, "parses") and inside(profile, "größe_中"))
        for sample in inside(profile, "burn"):
            callee, caller = sample["stack"][sample["stack"].index("burn") + 1:][:2]
            self.assertTrue(caller == "[unknown]" or caller.startswith("calls_" + callee), sample)


class Ruby(Interpreter, WallCase):
    interpreter = os.environ.get("TEST_RUBY", "ruby")
    script = PROGRAMS / "work.rb"


class UnknownVersions(WallCase):
    def test_they_get_native_frames_and_one_line(self):
        for name, says in ("unknown_python", "Python functions"), ("unknown_ruby", "Ruby methods"):
            profile = self.sample(program(name)).profile
            self.assertGreater(total(inside(profile, "interprets")), 50 * MS)
            warning, = [each for each in profile["warnings"] if says in each]
            self.assertIn("not a release of", warning)


if __name__ == "__main__":
    unittest.main()
