"""Collections that a runtime reports with sj_gc_*, on their way to a report."""
# labels: threaded

import os
import signal
import unittest

from support import BUILD, SOJOURN, Case, program, threads, wait_until

REPORTER = program("gc_reporter")


class Library(Case):
    def test_figures_reach_the_report(self):
        result = self.measure(REPORTER, "many", 3)
        collections = result.profile["collections"]
        self.assertEqual([(each["runtime"], each["cause"], each["algorithm"], each["pauses"],
                           each["used_bytes"], each["total_bytes"], each["used_before_bytes"])
                          for each in collections],
                         [("toy", "auto", "C", 1, used, used + 1024, None) for used in range(3)])
        self.assertEqual(sum(each["pause_ns"] for each in collections), int(result.stdout))
        self.assertEqual(result.stderr, "")

    def test_past_the_limit_records_are_dropped_but_time_is_not(self):
        result = self.measure(REPORTER, "many", 500, env={"SOJOURN_GC_LIMIT": 20})
        self.assertEqual(len(result.profile["collections"]), 20)
        [drop] = result.profile["drops"]
        self.assertEqual(drop["count"], 480)
        self.assertIn("SOJOURN_GC_LIMIT", drop["remedy"])
        self.assertAlmostEqual(threads(result.profile)[0]["time"]["gc_ns"] / int(result.stdout), 1,
                               delta=0.05)

    def test_a_bad_limit_is_refused(self):
        self.assert_refused("run", "true", env={"SOJOURN_GC_LIMIT": "lots"}, status=125,
                            says="SOJOURN_GC_LIMIT")

    def test_causes_keep_their_wording_up_to_a_limit(self):
        profile = self.measure(REPORTER, "numbered_causes").profile
        self.assertEqual(len(profile["collections"]), 1030)
        self.assertEqual(profile["collections"][7]["cause"], "misc")
        self.assertEqual(profile["collections"][7]["runtime_cause"], 'step "7"')
        self.assertEqual([drop["count"] for drop in profile["drops"]], [6])

    def test_no_gc(self):
        profile = self.measure(REPORTER, "many", 3, flags=["--no-gc"]).profile
        self.assertEqual(profile["collections"], [])
        self.assertIsNone(threads(profile)[0]["time"]["gc_ns"])

    def test_a_child_forked_in_a_pause_has_only_its_own(self):
        profile = self.measure(REPORTER, "forks").profile
        self.assertEqual([(each["process"], each["cause"]) for each in profile["collections"]],
                         [(0, "auto")] * 3 + [(1, "user")])

    def test_heaps_in_two_threads(self):
        collections = self.measure(REPORTER, "two_heaps").profile["collections"]
        for name in "first", "second":
            self.assertEqual([each["used_bytes"] for each in collections
                              if each["runtime"] == name], list(range(2000)))

    def test_a_stop_outranks_a_lock_wait(self):
        result = self.measure(REPORTER, "stops_world")
        time = self.region(result.profile, "mutator")["time"]
        self.assertGreater(time["gc_ns"], int(result.stdout) * 0.9)
        self.assertLessEqual(time["gc_ns"], result.profile["collections"][0]["pause_ns"])

    def test_collections_survive_the_death_of_everything(self):
        process = self.start(SOJOURN, "run", "--", REPORTER, "hang")
        pid = int(process.stdout.readline())
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

        def is_gone():
            try:
                return not os.listdir(f"/proc/{pid}/fd")
            except OSError:
                return True
        wait_until(is_gone, "the program has died")
        self.sojourn("recover", "--save", "saved.sjr")
        profile = self.read_profile(self.sojourn("report", "--format", "json", "saved.sjr").stdout)
        self.assertEqual([(each["cause"], each["used_bytes"]) for each in profile["collections"]],
                         [("user", 7), ("auto", None)])

    def test_lines_come_while_the_program_runs(self):
        process = self.start(SOJOURN, "gc", "--", REPORTER, "hang")
        self.assertRegex(process.stderr.readline(), r"^;;; GC-user\(C\) .* used 7 B")
        os.kill(int(process.stdout.readline()), signal.SIGKILL)
        self.assertRegex(process.communicate()[1], r"\A;;; GC-auto\(N\)")

    def test_the_example(self):
        example = BUILD / "examples" / "collector"
        alone = self.execute(example, "1")
        self.assertIn("sum 20750850000;", alone.stdout)
        self.assertRegex(alone.stderr, r"\A(;;; GC-auto\(C\) TIME: .*\n){4};;; GC-user\(C\).*\n\Z")
        self.assertEqual(self.execute(example, "1", env={"SOJOURN_DISABLE": 1}).stderr, "")
        profile = self.measure(example).profile
        self.assertEqual([each["region"] for each in profile["collections"]],
                         [["churn"]] * 4 + [None])
        self.assertEqual(self.region(profile, "keep")["time"]["gc_ns"], 0)


if __name__ == "__main__":
    unittest.main()
