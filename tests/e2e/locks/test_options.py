"""Hold times, errors, traces, histograms and stacks, as they are recorded."""

import unittest

from support import MS, Case, program
from support.locks import rows


class Options(Case):
    def lockstat(self, flags, *command):
        result = self.sojourn("lockstat", "--user", *flags.split(), "-o", "out.json", "--",
                              *command)
        self.figures = [int(word) for word in result.stdout.split() if word.isdigit()]
        return self.read_profile((self.folder / "out.json").read_text())

    def test_hold_times(self):
        profile = self.lockstat("-H", program("lock_storm"), "hold", 20)
        inside_ns, outside_ns, monitor_ns = self.figures
        [recursive] = rows(profile, lock="recursive")
        self.assertEqual((recursive["event"], recursive["count"]), ("adaptive-hold", 20))
        self.assertTrue(inside_ns <= recursive["total_ns"] <= outside_ns, recursive)
        self.assertRegex(recursive["caller"], r"^hold\+")
        [table] = rows(profile, lock="table")
        self.assertEqual((table["event"], table["access"], table["count"]), ("rw-hold", "read", 20))
        [monitor] = rows(profile, lock="monitor")
        self.assertEqual(monitor["count"], 2)
        self.assertLess(monitor["total_ns"], monitor_ns - 100 * MS)

    def test_brief_holds_keep_their_sites_and_their_time(self):
        profile = self.lockstat("-H -s 3", program("lock_storm"), "brief", 20000)
        inside_ns, outside_ns = self.figures
        long, short = sorted(rows(profile, lock="hot"), key=lambda row: row["count"])
        self.assertEqual((long["count"], short["count"]), (20000, 40000))
        self.assertTrue(0.99 * inside_ns <= long["total_ns"] <= outside_ns, (long, self.figures))

    def test_errors(self):
        profile = self.lockstat("-E", program("lock_storm"), "errors", 3)
        found = {(row["event"], row["lock"], row["count"], row["caller"].split("+")[0],
                  row["holder"].split("+")[0]) for row in profile["locks"]}
        self.assertEqual(found, {("error-relock", "checked", 3, "make_errors", "make_errors"),
                                 ("error-unlock", "hot", 1, "unlock_anothers", "make_errors")})

    def test_traces_agree_with_totals_up_to_their_limit(self):
        profile = self.lockstat("-H -T", program("lock_storm"), "hold", 40)
        traces = profile["lock_traces"]
        self.assertEqual(len(traces), 82)
        self.assertEqual(sum(trace["duration_ns"] for trace in traces),
                         sum(row["total_ns"] for row in profile["locks"]))
        self.assertEqual(traces, sorted(traces, key=lambda trace: trace["start_ns"]))
        profile = self.lockstat("-H -T -n 10", program("lock_storm"), "hold", 40)
        self.assertEqual((len(profile["lock_traces"]), profile["drops"][0]["count"]), (10, 72))

    def test_histograms_count_every_event(self):
        text = self.sojourn("lockstat", "--user", "-H", "-h", "-l", "recursive", "--",
                            program("lock_storm"), "hold", 20).stdout
        bars = [line.split("|") for line in text.splitlines() if "|" in line]
        self.assertEqual(sum(int(bar.strip(" @").split()[0]) for _, bar in bars), 20, text)

    def test_stack_depth(self):
        for depth in (1, 2, 3):
            [row] = self.lockstat(f"-s {depth}", program("lock_contention"))["locks"]
            self.assertEqual(len(row["stack"]), depth)

    def test_formats_that_draw_stacks_get_them_unasked(self):
        text = self.sojourn("lockstat", "--user", "--format", "folded",
                            program("lock_contention")).stdout
        self.assertIn(";waiter;wait_for_it;", text)

    def test_short_events_are_left_out(self):
        profile = self.lockstat("-H -d 1000000", program("lock_storm"), "hold", 5)
        self.assertEqual(rows(profile, lock="recursive")[0]["count"], 5)
        for row in profile["locks"]:
            self.assertGreaterEqual(row["total_ns"], row["count"] * MS)


if __name__ == "__main__":
    unittest.main()
