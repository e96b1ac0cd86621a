"""The agent changes no result, and its memory is bounded."""
# labels: plain

import unittest

from support import Case, program
from support.locks import PROGRAMS, rows


class Semantics(Case):
    def test_results_and_errno_are_those_of_bare_glibc(self):
        bare = self.execute(program("lock_semantics")).stdout
        self.assertIn("shared->count = 80000,", bare)
        commands = (["run", "--no-save"], ["lockstat", "--user", "-A", "-E", "-h", "-s", "64"])
        for command in commands:
            for env in ({}, {"LD_PRELOAD": "libjemalloc.so.2", "MALLOC_CONF": "narenas:1"}):
                with self.subTest(command=command, env=env):
                    result = self.sojourn(*command, "-o", "report.txt", "--",
                                          program("lock_semantics"), env=env)
                    self.assertEqual((result.stdout, result.stderr), (bare, ""))
                    self.assertNotIn("Still waiting", (self.folder / "report.txt").read_text())

    def test_a_million_locks_fit_in_the_bound_and_the_rest_are_counted(self):
        command = (program("lock_storm"), "many", 1_000_000)
        bare_kb = int(self.execute(*command).stdout.split()[0])
        result = self.measure(*command)
        self.assertLess(int(result.stdout.split()[0]) - bare_kb, 40 * 1024)
        self.assertEqual(sum(row["count"] for row in result.profile["locks"]), 1_000_000)
        others = sum(row["count"] for row in rows(result.profile, lock="(other locks)"))
        [drop] = result.profile["drops"]
        self.assertEqual((drop["count"], others), (1_000_000 - 65536,) * 2)
        self.assertIn("-n", drop["remedy"])

    def test_five_thousand_threads_drop_no_waits(self):
        profile = self.measure(program("lock_storm"), "crowd", 5000).profile
        waits = [row for row in profile["locks"] if row["event"].startswith("adaptive")]
        self.assertEqual(sum(row["count"] for row in waits), 5000 * 20)
        self.assertEqual(len({row["address"] for row in waits}), 20)
        self.assertEqual(profile["drops"], [])

    def test_a_static_program_has_only_estimates_for_locks(self):
        (self.folder / "main.c").write_text("void stage(void); int main(void) { stage(); }")
        self.execute("gcc", "-static", "main.c", PROGRAMS / "plugin.c", "-o", "static")
        profile = self.measure("./static", flags=["--no-sample"]).profile
        self.assertEqual(profile["locks"], [])
        self.assertIsNone(profile["processes"][0]["time"]["lock_ns"])

        [process] = self.measure("./static").profile["processes"]
        self.assertGreater(process["time"]["lock_ns"], 0)
        self.assertIn("lock_ns", process["estimated"])


if __name__ == "__main__":
    unittest.main()
