# labels: alone
"""The first bottleneck is the true one, though other threads wait longer or use more CPU."""

import unittest

from support import MS, program
from support.wall import WallCase, verdict

MAKEFILE = """\
all: third a c
first: ; sleep 0.4
second: first ; sleep 0.4
third: second ; sleep 0.4
a: ; sleep 0.3
b: ; sleep 0.6
c: b ; sleep 0.3
"""


class Threads(WallCase):
    def judge(self, scenario, *expected, name="wall_verdicts", **options):
        profile = self.sample(program(name), scenario).profile
        line = self.assert_verdict(profile, *expected, **options)
        elapsed_ns = profile["runs"][0]["elapsed_ns"]
        self.assertGreater(sum(each["ns"] for each in profile["bottlenecks"]), 0.9 * elapsed_ns)
        off_path = [each["ns"] for each in profile["bottlenecks"] if "bystander" in each["stack"]]
        self.assertLess(sum(off_path), 0.1 * elapsed_ns)
        return line

    def test_a_pool_starved_by_its_producer(self):
        line = self.judge("starved", "sleep", "timer", "fetch_item")
        self.assertEqual(line["waiters"][0], "worker")
        self.assertNotIn("estimated", line)
        self.assertRegex(line["text"],
                         r"timer in sleep_us \(scenario.h:\d+\) < fetch_item.*producer")

    def test_a_saturated_pool(self):
        self.judge("saturated", "run", None, "crunch_item")
        # With few CPUs it queues for longer than it runs, and that line names the work too.
        self.assertIn("crunch_item", self.read_wall_profile()["bottlenecks"][0]["stack"])

    def test_a_lock_held_across_a_wait(self):
        line = self.judge("held_lock", "sleep", "timer", "flush_log")
        self.assertGreater(line["threads"], 1)

    def test_a_barrier_with_one_slow_thread(self):
        self.judge("barrier", "sleep", "timer", "slow_part")

    def test_a_semaphore(self):
        self.judge("semaphore", "sleep", "timer", "fetch_item")

    def test_threads_that_live_for_one_poll(self):
        self.judge("brief_threads", "sleep", "timer", "fetch_item")

    def test_an_eventfd_leads_to_the_thread_that_ran_then(self):
        line = self.judge("event_descriptor", "sleep", "timer", "fetch_item")
        self.assertEqual(line["estimated"], ["tid"])

    def test_a_client_and_its_server(self):
        line = self.judge("requests", "sleep", "timer", "look_up_answer")
        self.assertEqual(line["waiters"][0], "client")

    def test_a_static_program_has_its_waker_inferred_and_says_so(self):
        line = self.judge("semaphore", "sleep", "timer", "fetch_item", name="wall_static")
        self.assertEqual(line["estimated"], ["tid"])
        self.assertIn("inferred", line["text"])

    def test_a_static_program_has_its_lock_followed(self):
        self.judge("held_lock", "sleep", "timer", "flush_log", name="wall_static")

    def test_a_lost_trail_is_not_guessed_at(self):
        line = self.judge("abandoned", "sleep", "condition", "abandoned")
        self.assertEqual((line["object"], line["trail_lost"]), ("not_empty", True))


class Processes(WallCase):
    def command_of(self, profile):
        return profile["processes"][verdict(profile)["process"]]["command"]

    def test_a_pipeline_with_a_stage_that_sleeps(self):
        profile = self.sample("sh", "-c", "sleep 0.6 | cat | wc -c").profile
        self.assert_verdict(profile, "sleep", "timer", least_share=0.8)
        self.assertEqual(self.command_of(profile), "sleep 0.6")

    def test_a_pipeline_with_a_busy_stage(self):
        profile = self.sample("sh", "-c",
                              "head -c 3000000 /dev/urandom | xz -T1 | cat | wc -c").profile
        lines = [line for line in profile["bottlenecks"] if line["state"] != "ready"]
        of_xz = [line["ns"] for line in lines if line["state"] == "run" and
                 profile["processes"][line["process"]]["name"] == "xz"]
        self.assertEqual((verdict(profile)["state"], self.command_of(profile)), ("run", "xz -T1"))
        self.assertGreater(sum(of_xz), 0.8 * sum(line["ns"] for line in lines))

    def test_make_with_one_long_chain(self):
        (self.folder / "Makefile").write_text(MAKEFILE)
        profile = self.sample("make", "-s", "-j4").profile
        line = self.assert_verdict(profile, "sleep", "timer", least_share=0.8)
        self.assertEqual(self.command_of(profile), "sleep 0.4")
        self.assertEqual(line["threads"], 3)
        self.assertGreater(line["ns"], 1100 * MS)

    def test_a_busy_child_that_is_killed_at_the_end(self):
        profile = self.sample("sh", "-c", "yes >/dev/null & sleep 0.6; kill $!; wait").profile
        self.assert_verdict(profile, "sleep", "timer", least_share=0.7)

    def test_a_watchdog_that_is_killed_at_the_end(self):
        script = "sleep 0.6 & work=$!; yes >/dev/null & wait $work; kill $!; wait"
        self.assert_verdict(self.sample("sh", "-c", script).profile, "sleep", "timer")

    def test_a_file_lock_leads_to_its_holder(self):
        script = ("flock guard sh -c ': >held; exec sleep 0.7' & "
                  "until [ -e held ]; do sleep 0.01; done; exec flock guard true")
        profile = self.sample("sh", "-c", script).profile
        self.assert_verdict(profile, "sleep", "timer")
        self.assertEqual(self.command_of(profile), "sleep 0.7")

    def test_merged_recordings_have_one_list(self):
        for name, seconds in (("a", "0.3"), ("b", "0.4")):
            self.sojourn("run", "--save", f"{name}.sjr", "sleep", seconds)
        self.sojourn("report", "--save", "both.sjr", "a.sjr", "b.sjr")
        self.sojourn("report", "-o", "profile.json", "both.sjr")
        profile = self.read_wall_profile()
        line = self.assert_verdict(profile, "sleep", "timer", least_share=0.9)
        self.assertEqual(line["threads"], 2)
        self.assertGreater(line["ns"], 300 * MS)

    def test_the_summary_opens_with_it(self):
        summary = self.sojourn("run", "--no-save", "sh", "-c", "sleep 0.3 | cat").stderr
        self.assertRegex(summary,
                         r"\n\nWhat set the elapsed time\n +\d+ ms +\d+% waiting for a timer"
                         r".*\n +sleep 0.3")
        self.assertEqual(summary.index("\n\n"), summary.index("\n\nWhat set"))


if __name__ == "__main__":
    unittest.main()
