"""The library takes neither a descriptor's number nor stack that the program counts on."""
# labels: plain
import unittest

from support import MS, Case, program, threads


class Descriptors(Case):
    def test_under_sojourn(self):
        profile = self.measure(program("numbers")).profile
        self.assertNotIn(None, [thread["time"]["ready_ns"] for thread in threads(profile)])

    def test_with_the_library_alone(self):
        self.execute(program("numbers"))

    def test_states_stay_true_where_a_helper_thread_reads_them(self):
        figures = self.execute(program("alone")).stdout.split()
        _, nap_sleep_ns, ready_ns, sleep_ns = map(int, figures)
        self.assertGreater(nap_sleep_ns, 80 * MS)
        self.assertLess(sleep_ns, ready_ns / 10)


class Stacks(Case):
    def test_locks_on_a_coroutines_stack(self):
        profile = self.measure(program("small_stacks"), "locks").profile
        self.assertEqual(sum(lock["count"] for lock in profile["locks"]
                             if lock["lock"] == "mutex"), 2)

    def test_a_coroutines_stack_inside_the_threads_own(self):
        profile = self.measure(program("small_stacks"), "carves").profile
        self.assertEqual(sum(lock["count"] for lock in profile["locks"]
                             if lock["lock"] == "mutex"), 1)

    def test_exec_wait_and_exit_on_a_full_stack(self):
        profile = self.measure(program("small_stacks"), "ends", status=7).profile
        self.assertEqual([(each["name"], each["exit_code"]) for each in profile["processes"]],
                         [("small_stacks", 7), ("sh", 7)])


unittest.main()
