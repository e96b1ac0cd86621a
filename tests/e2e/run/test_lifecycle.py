"""An exact account across fork, exec, the ends of threads and dlclose."""
import os
import sys
import unittest

from support import MS, SANITIZER, SOJOURN, Case, program, regions, threads

LIFECYCLE = program("lifecycle")


def calls(process):
    return {"/".join(region["path"]): (region["calls"], region["open"])
            for region in regions({"processes": [process]})}


class Lifecycle(Case):
    def test_a_child_takes_over_open_calls_only(self):
        for kind in ("plain", "raw"):
            parent, child = self.measure(LIFECYCLE, "forks", kind).profile["processes"]
            self.assertEqual(calls(parent),
                             {"before": (3, 0), "around": (1, 0), "around/work": (7, 0)})
            self.assertEqual(calls(child), {"around": (1, 0), "around/work": (11, 0)})
            self.assertEqual((child["parent"], child["exit_code"]), (parent["id"], 3))
            self.assertLess(child["threads"][0]["regions"][0]["time"]["run_ns"], 25 * MS)

    def test_a_child_reports_to_a_file_of_its_own(self):
        self.execute(LIFECYCLE, "forks", "plain", env={"SOJOURN_REPORT": "report"})
        parent, child = (path.read_text() for path in sorted(self.folder.glob("report*")))
        self.assertRegex(parent, r"(?m)^  work +7 ")
        self.assertRegex(child, r"(?m)^  work +11 ")

    def test_exec_splits_the_time_between_two_processes(self):
        result = self.measure(LIFECYCLE, "execs")
        first, second = result.profile["processes"]
        self.assertEqual(calls(first), {"first image": (2, 0), "unfinished": (0, 1)})
        self.assertEqual(calls(second), {"second image": (4, 0)})
        self.assertEqual((first["pid"], first["end"]), (second["pid"], "exec"))
        self.assertEqual(first["start_ns"] + first["elapsed_ns"], second["start_ns"])
        self.assertGreater(self.region(result.profile, "unfinished")["time"]["run_ns"], 39 * MS)
        self.assertGreater(second["time"]["run_ns"], 19 * MS)
        if not SANITIZER:
            self.assertAlmostEqual(first["time"]["run_ns"] + second["time"]["run_ns"],
                                   int(result.stdout), delta=10 * MS)

    def test_a_region_left_open_ends_with_its_thread(self):
        result = self.measure(LIFECYCLE, "thread_ends")
        abandoned = self.region(result.profile, "abandoned")
        self.assertEqual((abandoned["calls"], abandoned["open"]), (0, 1))
        self.assertEqual(self.region(result.profile, "abandoned", "destructor")["calls"], 1)
        main, quitter = threads(result.profile)
        self.assertEqual(quitter["name"], "quitter")
        self.assertGreater(abandoned["time"]["run_ns"], 4.9 * MS)
        self.assertLess(abandoned["time"]["wall_ns"], main["time"]["wall_ns"] - int(result.stdout))

    def test_c11_threads_are_seen(self):
        profile = self.measure(LIFECYCLE, "c11_thread").profile
        self.assertEqual([thread["name"] for thread in threads(profile)], ["lifecycle", "c11"])

    def test_unloading_loses_nothing(self):
        command = program("plugin_host"), program("libplugin.so")
        profile = self.measure(*command).profile
        self.assertEqual([(region["path"], region["calls"]) for region in regions(profile)],
                         [(["in plugin"], 2)] * 2)
        report = self.execute(*command, env={"SOJOURN_REPORT": "stderr"}).stderr
        self.assertRegex(report, r"(?m)^in plugin +2 +4 ")

    def test_brief_threads_take_bounded_memory(self):
        count = 5000 if SANITIZER else 100_000
        result = self.measure(LIFECYCLE, "brief_threads", count)
        self.assertEqual(sum(region["calls"] for region in regions(result.profile)), count)
        self.assertEqual(sum(thread["count"] for thread in threads(result.profile)), count + 1)
        self.assertLess(len(threads(result.profile)), 4300)
        if not SANITIZER:
            self.assertLess(int(result.stdout), 40_000)

    def test_a_series_of_brief_threads_stops_paying_for_perf_pages(self):
        profile = self.measure(LIFECYCLE, "brief_threads", 2000).profile
        checks = [thread["switch_check"] for thread in threads(profile)[1:]]
        # They come 20 at a time, so the 64th can end before some of its batch have begun.
        self.assertEqual(set(checks[:60]), {checks[0]})
        self.assertIn("gap", checks)

    def test_children_that_waited_for_a_cpu_at_birth_keep_their_cpu_time(self):
        script = ("import os, resource\n"
                  "for _ in range(100): os.fork() or os._exit(0)\n"
                  "for _ in range(100): os.wait()\n"
                  "print(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))")
        one_cpu = min(os.sched_getaffinity(0))
        result = self.measure(sys.executable, "-c", script,
                              preexec_fn=lambda: os.sched_setaffinity(0, {one_cpu}))
        children = result.profile["processes"][1:]
        truth_ns = float(result.stdout) * 1e9
        self.assertEqual(len(children), 100)
        self.assertAlmostEqual(sum(child["time"]["run_ns"] for child in children), truth_ns,
                               delta=0.05 * truth_ns)

    def test_a_sojourn_inside_the_run_is_explained(self):
        if SANITIZER:
            self.skipTest("a sanitized command cannot take the plain libraries")
        for command in ("true",), ("sleep", "0.1"):
            profile = self.measure(SOJOURN, "run", "--no-save", *command).profile
            self.assertEqual(profile["drops"], [])
            self.assertIn("another sojourn ran inside this one", str(profile["warnings"]))
            self.assertLessEqual({process["name"] for process in profile["processes"]},
                                 {"sojourn", command[0]})

    def test_every_child_of_a_shell_is_counted_with_its_status(self):
        script = ("for i in $(seq 200); do /bin/true; done; (exit 4);"
                  "sh -c 'kill -9 $$'; /bin/false; :")
        for shell in ("dash", "bash"):
            processes = self.measure(shell, "-c", script).profile["processes"]
            ends = [(each["exit_code"], each["signal"]) for each in processes
                    if each["end"] != "exec"]
            self.assertEqual(sum(each["name"] == "true" for each in processes), 200)
            self.assertEqual([end for end in ends if end != (0, None)],
                             [(4, None), (None, 9), (1, None)])


unittest.main()
