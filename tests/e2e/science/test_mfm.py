"""The MFM timers from C."""
# labels: threaded

import re
import time
import unittest

from support import program, regions
from support.science import (ALL, CYCLES, ELAPSED, INSTR, STUB, USRSYS, WALL, ScienceCase, calls,
                             table)


def figures(result, word):
    return [float(figure) for figure in re.findall(rf"^{word} (\S+)", result.stdout, re.M)]


class Timers(ScienceCase):
    def test_nested_timers_are_indented_in_order_of_first_use(self):
        result = self.script("start:z pair:m:3 start:b pair:m stop:b pair:m stop:z pair:a "
                             f"print:{ALL}")
        self.assertEqual(calls(result.stdout), [("z", "0", 1), ("  m", "0", 4), ("  b", "0", 1),
                                                ("    m", "0", 1), ("a", "0", 1)])
        self.assertEqual(result.stderr, "")

    def test_one_timer_is_summed_over_its_paths_and_listed_by_thread(self):
        result = self.script("[ pair:other ] [ pair:m:4 ] pair:m start:a pair:m stop:a print:m")
        self.assertEqual(calls(result.stdout), [("m", "sum", 6), ("m", "0", 2), ("m", "2", 4)])

    def test_each_thread_has_its_own_timer(self):
        result = self.script("start:a [ pair:a ] stop:a print:a")
        self.assertEqual(calls(result.stdout), [("a", "sum", 2), ("a", "0", 1), ("a", "1", 1)])
        self.assertEqual(result.stderr, "")

    def test_times_lie_between_the_stamps_around_and_inside_them(self):
        before = time.monotonic()
        result = self.script("stamp start:a stamp sleep:20 stamp stop:a pair:a stamp print:a")
        outer_start, start, end, outer_end = figures(result, "stamp")
        self.assertTrue(before < outer_start < outer_end < time.monotonic())
        row, = table(result.stdout)
        total, average, least, most = (float(row[name + " (s)"])
                                       for name in ("total", "average", "minimum", "maximum"))
        self.assertTrue((end - start) * 0.999 <= total <= (outer_end - outer_start) * 1.001)
        self.assertAlmostEqual(average * 2, total, delta=2e-6)
        self.assertAlmostEqual(least + most, total, delta=2e-6)
        self.assertLess(least, most)

    def test_timers_may_overlap(self):
        result = self.script(f"start:a start:b stop:a stop:b print:{ALL}")
        self.assertEqual((calls(result.stdout), result.stderr),
                         ([("a", "0", 1), ("  b", "0", 1)], ""))

    def test_reset(self):
        script = "pair:a:2 pair:b:3 [ pair:a ] reset:{} pair:a print:" + ALL
        self.assertEqual(calls(self.script(script.format("a")).stdout),
                         [("a", "0", 1), ("b", "0", 3)])
        self.assertEqual(calls(self.script(script.format(ALL)).stdout),
                         [("a", "0", 1), ("b", "sum", 0)])

    def test_an_open_timer_is_shown_as_such(self):
        row, = table(self.script("start:a print:a").stdout)
        self.assertEqual((row["calls"], row["open"], row["average (s)"]), ("0", "1", "-"))

    def test_they_are_regions_of_sojourn_run(self):
        profile = self.measure(program("mfm_script"), f"init:b:{USRSYS}:1", "start:a", "pair:b  :3",
                               "stop:a").profile
        self.assertEqual([(each["path"], each["calls"], sorted(each["counters"]))
                          for each in regions(profile)],
                         [(["a"], 1, []), (["a", "b"], 3, ["system_time", "user_time"])])

    def test_disabled_library_does_nothing(self):
        result = self.script(f"print:{ALL} print:b stop:a start:a start:a print:a",
                             env={"SOJOURN_DISABLE": 1})
        self.assertEqual((result.stdout, result.stderr), ("", ""))


class Options(ScienceCase):
    def measured(self, script):
        result = self.script(f"{script} print:{ALL}")
        self.assertEqual(result.stderr, "")
        return {row["timer"]: "".join(title[0] for title in ("total (s)", "user (s)")
                                      if row.get(title, "-") != "-")
                for row in table(result.stdout)}

    def test_defaults_hold_for_timers_created_afterwards(self):
        self.assertEqual(self.measured(f"pair:a init:{ALL}:{USRSYS}:1:0 pair:a pair:b "
                                       f"init:{ALL}:{WALL}:0 pair:c"),
                         {"a": "t", "b": "tu", "c": "u"})

    def test_own_options_win_in_either_order_and_in_every_thread(self):
        self.assertEqual(self.measured(f"init:a:{USRSYS}:0 init:{ALL}:{USRSYS}:1:{WALL}:0 "
                                       f"init:b:{WALL}:1 [ pair:a pair:b ]"), {"a": "", "b": "tu"})

    def test_a_second_init_changes_only_what_it_names(self):
        self.assertEqual(self.measured(f"pair:a init:a:{USRSYS}:1 init:a:{USRSYS}:1 init:a "
                                       f"init:a:{WALL}:0 pair:a"), {"a": "u"})

    def test_stubbed_timers_do_nothing(self):
        result = self.script(f"init:{ALL}:{STUB}:1 start:a start:a stop:b start: reset:c print:a "
                             f"print:{ALL}")
        self.assertEqual((result.stdout, result.stderr), ("", ""))
        self.assertEqual(self.measured(f"init:{ALL}:{STUB}:1 init:b:{STUB}:0 pair:a pair:b"),
                         {"b": "t"})
        self.assertEqual(self.measured(f"init:a:{STUB}:1 start:a start:a pair:b"), {"b": "t"})

    def test_stubbing_comes_and_goes(self):
        result = self.script(f"pair:a init:{ALL}:{STUB}:1 pair:a pair:b init:{ALL}:{STUB}:0 pair:b "
                             f"start:c init:c:{STUB}:1 stop:c pair:c print:{ALL}")
        self.assertEqual(calls(result.stdout), [("a", "0", 2), ("b", "0", 1), ("c", "0", 1)])

    def test_user_and_system_time_are_the_threads_own(self):
        result = self.script(f"init:a:{USRSYS}:1 cpu start:a burn:60 [ burn:150 ] stop:a "
                             "cpu print:a")
        before, after = figures(result, "cpu")
        row, = table(result.stdout)
        spent = float(row["user (s)"]) + float(row["system (s)"])
        self.assertTrue(0.045 <= spent <= after - before + 0.015, (spent, after - before))

    def test_elapsed_cycles_go_on_during_sleep(self):
        result = self.script(f"init:{ALL}:{ELAPSED}:1 start:a sleep:30 stop:a start:b burn:30 "
                             f"stop:b print:{ALL}")
        asleep, busy = (int(row["elapsed cycles"]) / float(row["total (s)"])
                        for row in table(result.stdout))
        self.assertGreater(asleep, 1e6)
        self.assertAlmostEqual(asleep / busy, 1, delta=0.5)

    def test_a_counter_has_a_value_or_one_reason(self):
        result = self.script(f"init:{ALL}:{CYCLES}:1:{INSTR}:1 start:a burn:5 stop:a pair:b "
                             f"print:{ALL} print:a")
        row = table(result.stdout)[0]
        reasons = re.findall(r"^Not measured: (.*?): \w.*", result.stdout, re.M)
        for title in ("cycles", "instr"):
            self.assertEqual(", ".join(reasons).split(", ").count(title), row[title] == "n/a")
            self.assertTrue(row[title] == "n/a" or int(row[title]) > 0)


class Mistakes(ScienceCase):
    def test_a_million_repeats_get_one_line_and_the_timer_works_on(self):
        result = self.script("start:dyn start:inner start:dyn:1000000 stop:inner stop:dyn "
                             f"stop:dyn:1000 pair:dyn print:{ALL}")
        self.assert_messages(result, "MFM_TimerStart('dyn'): the timer is already started",
                             "MFM_TimerStop('dyn'): the timer was not started")
        self.assertEqual(calls(result.stdout), [("dyn", "0", 2), ("  inner", "0", 1)])
        self.assertIn("1,000,998 more bad calls", result.stdout)

    def test_different_mistakes_do_not_flood_either(self):
        result = self.script([f"stop:t{number}" for number in range(500)])
        self.assertEqual(len(result.stderr.splitlines()), 51)

    def test_each_gets_one_message(self):
        for word, says in [("init:a:77:1", "unknown option 77"),
                           (f"init:a:{WALL}:2", "MFM_WALL must be 0 or 1, not 2"),
                           (f"init:a:{WALL}", "MFM_WALL has no value"),
                           (f"init::{WALL}:1", "name is empty"), ("start:  ", "name is empty"),
                           ("stop:", "name is empty"), ("print:", "name is empty"),
                           ("start:" + "x" * 1025, "longer than 1024 bytes"),
                           ("print:nothing", "('nothing'): there is no such timer"),
                           ("reset:nothing", "('nothing'): there is no such timer"),
                           ("stop:a\x1b[2J\nb", "not started"),
                           (f"start:{ALL}", "not the name of one timer")]:
            with self.subTest(word[:30]):
                result = self.script([word, word, "pair:a", "print:a"])
                self.assert_messages(result, says)
                self.assertNotIn("\x1b", result.stderr)
                self.assertNotEqual(table(result.stdout)[0]["total (s)"], "-")

    def test_a_bad_pair_leaves_the_others(self):
        self.assertIn("user (s)", self.script(f"init:a:77:1:{USRSYS}:1 pair:a print:a").stdout)

    def test_null_pointers(self):
        self.assertEqual(self.script("nulls").stdout.split(), ["-22"] * 6)

    def test_nothing_to_print_or_reset_is_no_mistake(self):
        result = self.script(f"reset:{ALL} print:{ALL} init:a print:a")
        self.assertEqual(result.stderr, "")
        self.assertIn("No timers have been started.", result.stdout)
        self.assertEqual(calls(result.stdout), [("a", "sum", 0)])


class Logs(ScienceCase):
    def test_streams_and_callbacks(self):
        for log in ("handle:2", "stream"):
            result = self.script(f"pair:a log:{log} print:a")
            self.assertEqual((result.stdout, calls(result.stderr)), ("", [("a", "0", 1)]))
        self.assertRegex(self.script("pair:a log:callback print:a").stdout,
                         r"\A> timer .*\n> a .*\n\Z")

    def test_a_file_for_each_rank_is_appended_to(self):
        self.script("pair:a log:t.%r.log print:a log:t.%r.log print:a", env={"PMI_RANK": 7})
        self.assertEqual((self.folder / "t.7.log").read_text().count("Timers of rank 7\ntimer"), 2)

    def test_the_table_is_not_lost_with_a_bad_log(self):
        for log, says in [("no/such.log", "No such file"), ("/dev/full", "No space"),
                          ("handle:99", "99 is not a log handle"), ("", "path is empty")]:
            with self.subTest(log):
                self.assert_messages(self.script(f"pair:a log:{log} print:a"), says, "timer", "a")

    def test_a_log_is_not_added_to_a_program_or_a_database(self):
        for content in b"\x7fELF", b"SQLite format 3\0".ljust(100):
            (self.folder / "precious").write_bytes(content)
            self.assert_messages(self.script("pair:a log:precious print:a"), "would overwrite",
                                 "timer", "a")
            self.assertEqual((self.folder / "precious").read_bytes(), content)


class Cpp(ScienceCase):
    def test_guards_end_their_regions_however_they_are_left(self):
        profile = self.measure(program("scope_guard")).profile
        self.assertEqual([(each["path"], each["calls"], each["open"]) for each in regions(profile)],
                         [(["outer"], 3, 0)] + [(["outer", name], 3, 0) for name in
                                                ("thrown", "handler", "moved", "after")])
        self.assertEqual(profile["drops"], [])


if __name__ == "__main__":
    unittest.main()
