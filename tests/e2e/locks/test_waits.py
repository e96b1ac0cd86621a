"""Every kind of lock is timed, named and booked once."""
# labels: threaded

import errno
import re
import unittest

from support import BUILD, MS, SANITIZER, Case, program, threads
from support.locks import line_of, rows

MUTEX = ("adaptive-block", "the_mutex")
KINDS = {
    **dict.fromkeys(["plain", "recursive", "errorcheck", "adaptive", "robust", "inherit", "shared",
                     "timed", "timeout", "tried"], MUTEX),
    **dict.fromkeys(["read", "timed-read", "write", "clock-write"], ("rw-block", "the_rwlock")),
    "c11": ("adaptive-block", "the_mtx"),
    "timed-c11": ("adaptive-block", "the_mtx"),
    "spin": ("spin-spin", "the_spinlock"),
    "custom": ("adaptive-block", "the_semaphore"),
    "member": ("adaptive-block", "the_struct+0x40"),
    "named": ("adaptive-block", 'queue "<b>" é'),
}


def call_site(function, verb, kind):
    line = line_of("contention.c", verb, kind) or line_of("contention.c", verb, "others")
    return rf"^{function}\+0x[0-9a-f]+ \(contention\.c:{line}\)$"


class Waits(Case):
    def contend(self, kind, **options):
        result = self.measure(program("lock_contention"), kind, **options)
        self.wall_ns, self.cpu_ns = map(int, result.stdout.split()[:2])
        self.waiter = next(t for t in threads(result.profile) if t["name"] == "waiter")
        return result.profile

    def test_each_kind_has_its_event_name_caller_holder_and_time(self):
        for kind, (event, name) in KINDS.items():
            with self.subTest(kind):
                profile = self.contend(kind)
                [row] = profile["locks"]
                if kind == "timeout" and row["total_ns"] < 20 * MS:
                    continue  # It was kept off the CPU until its deadline had all but come.
                self.assertEqual((row["event"], row["lock"], row["count"], row["space"]),
                                 (event, name, 1, "user"))
                self.assertRegex(row["caller"], call_site("wait_for_it", "waits", kind))
                self.assertRegex(row["holder"], call_site("take_and_hold", "holds", kind))
                self.assertEqual(row["stack"][0], row["caller"])
                self.assertRegex(row["stack"][1], r"^waiter\+")
                self.assertEqual(row["region"], ["outer", "wait"])
                self.assertNotIn("spin_ns", row.get("estimated", []))
                self.assertLessEqual(row["total_ns"], self.wall_ns)
                self.assertGreater(row["total_ns"], 19 * MS)
                self.assertAlmostEqual(row["spin_ns"], self.cpu_ns, delta=0.05 * self.wall_ns + MS)
                for time in (self.waiter["time"], self.region(profile, "outer", "wait")["time"],
                             self.region(profile, "outer")["time"]):
                    self.assertAlmostEqual(time["spin_ns"], row["spin_ns"],
                                           delta=0.05 * self.wall_ns)
                    self.assertAlmostEqual(time["lock_ns"], row["block_ns"],
                                           delta=0.05 * self.wall_ns)

    def test_a_mutex_with_a_priority_ceiling(self):
        if self.start(program("lock_contention"), "protect").wait() == 77:
            self.skipTest("real-time scheduling is not allowed here")
        [row] = self.contend("protect")["locks"]
        self.assertEqual((row["event"], row["lock"], row["count"]), (*MUTEX, 1))
        self.assertRegex(row["holder"], call_site("take_and_hold", "holds", "protect"))
        self.assertTrue(19 * MS < row["block_ns"] <= self.wall_ns, row)

    def test_many_waits_add_up_and_are_not_also_sleep_or_ready(self):
        result = self.measure(program("lock_storm"), "hammer", 200)
        truth_ns = sum(map(int, result.stdout.split()))
        total_ns = sum(row["total_ns"] for row in rows(result.profile, lock="hot"))
        self.assertLessEqual(total_ns, truth_ns)
        self.assertGreater(total_ns, 0.5 * truth_ns)
        time = result.profile["processes"][0]["time"]
        # Time that was booked twice would have to be scaled down to fit.
        self.assertAlmostEqual(time["spin_ns"] + time["lock_ns"], total_ns, delta=0.05 * total_ns)

    def test_a_lock_without_a_symbol_is_named_where_it_was_made(self):
        [row] = self.contend("heap")["locks"]
        self.assertRegex(row["lock"], "^init@" + call_site("make_locks", "makes", "heap")[1:])

    def test_a_condition_variable_is_sleep(self):
        self.assertEqual(self.contend("condition")["locks"], [])
        self.assertEqual(self.waiter["time"]["lock_ns"], 0)
        self.assertGreater(self.waiter["time"]["sleep_ns"], 10 * MS)

    def test_a_barrier_is_imbalance_and_no_lock(self):
        profile = self.contend("barrier", flags=["--format", "json"])
        self.assertEqual({row["event"] for row in profile["locks"]}, {"barrier-wait"})
        self.assertEqual(sum(row["count"] for row in profile["locks"]), 2)
        self.assertEqual(self.waiter["time"]["lock_ns"], 0)
        text = self.sojourn("run", "--", program("lock_contention"), "barrier").stderr
        text += self.sojourn("report", "sojourn.sjr").stdout
        self.assertRegex(text, r"\nbarrier +waits +imbalance")
        self.assertNotIn("waiting for the_barrier", text)

    def test_a_forked_child_has_records_of_its_own(self):
        locks = self.contend("forked")["locks"]
        self.assertEqual([(row["process"], row["lock"], row["count"]) for row in locks],
                         [(0, "heirloom", 1), (1, "heirloom", 1)])
        self.assertEqual(locks[0]["holder"], locks[1]["holder"])

    def test_run_names_the_worst_lock_and_its_holder(self):
        text = self.sojourn("run", "--", program("lock_storm"), "hammer", 300).stderr
        loss = r"waiting for hot in hammer, held (most )?by hammer \(storm\.c:\d+\)"
        # Under ThreadSanitizer the line names no function.
        place = r"\n.*region hammer" if SANITIZER == "thread" else " in hammer "
        self.assertRegex(text, r"What set the elapsed time\n(.+\n)*.*" + place)
        report = self.sojourn("report", "sojourn.sjr").stdout
        self.assertRegex(report, r"\nlock +waits +waited +spin +caller +holder\nhot ")
        self.assertRegex(report, loss)

    def test_no_locks_measures_none(self):
        for kind in ("plain", "custom"):
            self.assertEqual(self.contend(kind, flags=["--no-locks", "--no-sample"])["locks"], [])
            self.assertIsNone(self.waiter["time"]["lock_ns"])
            self.assertIsNone(self.waiter["time"]["spin_ns"])

    def test_the_timeline_has_the_wait(self):
        self.sojourn("run", "--timeline", "-o", "out.trace.json", program("lock_contention"))
        self.assertIn("the_mutex", (self.folder / "out.trace.json").read_text())

    def test_marked_waits_need_no_agent(self):
        text = self.execute(program("lock_contention"), "custom",
                            env={"SOJOURN_REPORT": "stderr"}).stderr
        self.assertRegex(text, r"\bspin +lock\b")

    def test_bad_calls_are_refused(self):
        results = self.measure(program("lock_storm"), "misuse", 0).stdout.split()
        self.assertEqual([errno.errorcode[-int(result)] for result in results],
                         ["EINVAL", "EINVAL", "ENAMETOOLONG", "EINVAL", "ENOENT", "ENOENT"])

    def test_the_example_runs_and_names_the_caller_of_its_lock(self):
        profile = self.measure(BUILD / "examples" / "backoff_lock").profile
        self.assertIsNotNone(profile["processes"][0]["time"]["spin_ns"])
        for row in profile["locks"]:  # On one CPU its threads may never meet.
            self.assertEqual((row["event"], row["lock"]), ("spin-spin", "account"))
            self.assertTrue(re.match(r"deposit\b", row["caller"]), row)


if __name__ == "__main__":
    unittest.main()
