"""The public API, through real programs."""
# labels: threaded
import resource
import unittest

from support import Case, program, regions

TIMERS = program("timers")


def calls_by_path(profile):
    totals = {}
    for region in regions(profile):
        path = "/".join(region["path"])
        totals[path] = totals.get(path, 0) + region["calls"]
    return totals


def drops(profile):
    return {drop["what"]: drop["count"] for drop in profile["drops"]}


class Regions(Case):
    def test_names_handles_and_scopes_agree_on_either_clock(self):
        for clock in ("", "monotonic"):
            profile = self.measure(TIMERS, "forms", env={"SOJOURN_CLOCK": clock}).profile
            self.assertEqual(calls_by_path(profile), {
                "same": 10, "outer": 5, "outer/first": 2, "outer/first/late": 1,
                "outer/second": 3, "outer/second/late": 2, "reused 0": 3, "reused 1": 3})
            self.assertEqual(profile["drops"], [])
            for region in regions(profile):
                figures = [region[key + "_ns"] for key in ("min", "p50", "p90", "p99", "max")]
                self.assertEqual(figures, sorted(figures))
                self.assertLessEqual(region["self_ns"], region["time"]["wall_ns"])
                self.assertIsNone(region["time"]["gc_ns"])

    def test_names_are_kept_whole(self):
        names = ["x" * 1023 + "a", "x" * 1023 + "b", "温" * 341, "a/b", " ", "\"'\\\n\t\x1b[31m"]
        profile = self.measure(TIMERS, "named", *names, b"bad \xff").profile
        self.assertEqual([region["path"] for region in regions(profile)],
                         [[name] for name in names + ["bad \\xff"]])

    def test_mistakes_are_counted_and_harm_no_other_timer(self):
        profile = self.measure(TIMERS, "mistakes").profile
        self.assertEqual(calls_by_path(profile), {"good": 2})
        self.assertEqual(drops(profile), {"stops without a start": 3,
                                          "timer calls with a bad name or handle": 16})
        self.assertIn("'never' was stopped without a start", profile["warnings"])

    def test_calls_past_the_depth_limit_are_counted(self):
        profile = self.measure(TIMERS, "too_deep").profile
        self.assertEqual(len(regions(profile)), 1025)
        self.assertEqual(self.region(profile, "after")["calls"], 1)
        self.assertEqual(sum(region["open"] for region in regions(profile)), 0)
        kept = sum(region["calls"] for region in regions(profile))
        self.assertEqual(kept + sum(drops(profile).values()), 3001)

    def test_query_and_reset_reach_every_thread(self):
        profile = self.measure(TIMERS, "concurrent").profile
        self.assertEqual(calls_by_path(profile), {"shared": 28, "kept": 2})

    def test_segment_grows_without_descriptors(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        profile = self.measure(TIMERS, "without_descriptors", preexec_fn=limit).profile
        self.assertEqual(len(regions(profile)), 5000)
        self.assertEqual(profile["drops"], [])

    def test_printing_needs_no_sojourn_run(self):
        lines = self.execute(TIMERS, "printing").stdout.splitlines()
        streamed = [line for line in lines if not line.startswith(">")]
        self.assertRegex("\n".join(streamed), r"(?m)^solve +3 ")
        self.assertRegex("\n".join(streamed), r"(?m)^still open +0 +1 ")
        self.assertRegex("\n".join(lines), r"(?m)^> solve +3 ")

    def test_a_linked_program_prints_only_when_asked(self):
        self.assertEqual(self.execute(TIMERS, "forms").stderr, "")
        asked = self.execute(TIMERS, "forms", env={"SOJOURN_REPORT": "stderr"})
        self.assertRegex(asked.stderr, r"(?m)^same +10 ")
        self.execute(TIMERS, "forms", env={"SOJOURN_REPORT": "report.txt"})
        self.assertRegex((self.folder / "report.txt").read_text(), r"(?m)^same +10 ")

    def test_a_report_that_cannot_be_written_goes_to_stderr(self):
        result = self.execute(TIMERS, "forms", env={"SOJOURN_REPORT": "/nonexistent/report"})
        self.assertIn("cannot write SOJOURN_REPORT to /nonexistent/report", result.stderr)
        self.assertRegex(result.stderr, r"(?m)^same +10 ")

    def test_disabled_library_does_nothing(self):
        variables = {"SOJOURN_DISABLE": 1, "SOJOURN_REPORT": "stderr"}
        result = self.measure(TIMERS, "printing", env=variables)
        self.assertEqual((result.stdout, result.stderr), ("", ""))
        self.assertEqual(regions(result.profile), [])


unittest.main()
