"""Counters per region, against page faults that the program makes on purpose."""

import unittest

from support import SOJOURN, Case, program, regions, sysfs
from support.perf_events import WITHOUT_PRIVILEGE, needs_events, needs_paranoia

COUNTED = program("counted")
OWN_FAULTS = 60


@needs_events
class Regions(Case):
    def assert_faults(self, region, pages):
        self.assertIn(region["counters"]["page-faults"], range(pages, pages + OWN_FAULTS))

    def count(self, scene, events="page-faults,task-clock"):
        return self.measure(COUNTED, scene, flags=("-e", events)).profile

    def test_counts_are_inclusive(self):
        profile = self.count("nested", "{page-faults,task-clock},cs")
        self.assert_faults(self.region(profile, "outer"), 1000)
        self.assert_faults(self.region(profile, "outer", "inner"), 600)
        nap = self.region(profile, "outer", "nap")
        self.assertGreaterEqual(nap["counters"]["cs"], 1)
        self.assertIn(nap["counters"]["task-clock"], range(1, nap["time"]["wall_ns"]))

    def test_short_calls_add_up_to_what_the_kernel_counts(self):
        self.execute(COUNTED, "brief")

    def test_each_thread_has_its_own(self):
        first, second = sorted(regions(self.count("threads")),
                               key=lambda region: region["counters"]["page-faults"])
        self.assert_faults(first, 300)
        self.assert_faults(second, 600)

    def test_a_child_counts_for_itself(self):
        profile = self.count("forking")
        self.assert_faults(self.region(profile, "child"), 300)
        self.assert_faults(self.region(profile, "parent"), 200)

    def test_the_program_may_close_our_descriptor(self):
        profile = self.count("closing")
        self.assertIsNone(self.region(profile, "across")["counters"]["task-clock"])
        self.assertGreater(self.region(profile, "after")["counters"]["task-clock"], 0)
        self.assert_faults(self.region(profile, "after"), 300)
        self.assertIn("counter readings", profile["drops"][0]["what"])

    def test_another_threads_events_are_not_taken_for_ours(self):
        profile = self.count("swapping")
        self.assertIsNone(self.region(profile, "across")["counters"]["task-clock"])
        self.assertGreater(self.region(profile, "other")["counters"]["task-clock"], 0)

    def test_the_library_calls(self):
        self.execute(COUNTED, "api")
        self.execute(COUNTED, "per-timer")

    def test_the_variable_survives_a_mistake(self):
        report = self.execute(COUNTED, "nested", env={
            "SOJOURN_EVENTS": " page-fualts, page-faults,\r\n", "SOJOURN_REPORT": "stderr"}).stderr
        self.assertRegex(report, r"inner +n/a +6\d\d\n")
        self.assertIn("did you mean 'page-faults'", report)

    def test_a_missing_event_is_null_with_its_reason(self):
        variables = sysfs.write(self.folder / "sys", sysfs.online("0"))
        profile = self.measure(COUNTED, "nested", flags=("-e", "l2-misses", "-e", "page-faults"),
                               env=variables).profile
        self.assertIsNone(self.region(profile, "outer")["counters"]["l2-misses"])
        self.assert_faults(self.region(profile, "outer"), 1000)
        self.assertRegex(" ".join(profile["warnings"]), "l2-misses: .* no hardware PMU")

    def test_counts_are_saved(self):
        self.sojourn("run", "-e", "page-faults", "--", COUNTED, "nested")
        self.assertRegex(self.sojourn("report", "sojourn.sjr").stdout, r"inner +6\d\d\n")

    def test_run_refuses_before_it_starts(self):
        variables = sysfs.write(self.folder / "sys", sysfs.ARM)
        for event, says in (("cycels", "'cycles'"), ("l2cache_counters/cycles/", "tasks apart"),
                            (",".join(["cs"] * 33), "at most 32")):
            self.assert_refused("run", "-e", event, "touch", "ran", says=says, status=125,
                                env=variables)
        self.assertFalse((self.folder / "ran").exists())

    @needs_paranoia
    def test_without_privilege(self):
        profile = self.read_profile(self.execute(
            *WITHOUT_PRIVILEGE, SOJOURN, "run", "--no-save", "--format", "json", "-o", "-", "-e",
            "page-faults,cs,migrations", COUNTED, "nested").stdout)
        self.assert_faults(self.region(profile, "outer"), 1000)
        nap = self.region(profile, "outer", "nap")["counters"]
        self.assertGreaterEqual(nap["cs"], 1)
        self.assertIsNone(nap["migrations"])
        self.assertIn("user mode only", " ".join(profile["warnings"]))


if __name__ == "__main__":
    unittest.main()
