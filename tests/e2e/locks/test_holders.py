"""A holder's stack is that of an acquisition at the call site that `holder` names."""
# labels: plain

import json
import re
import unittest

from support import Case, program
from support.locks import PROGRAMS, line_of


def functions(stack):
    return [re.match(r"[\w.]+", site)[0] for site in stack]


class Holders(Case):
    def build(self, *flags):
        self.execute("gcc", "-g", *flags, PROGRAMS / "holders.c", "-o", "holders")

    def holder_stack(self, *arguments):
        [row] = self.measure("./holders", *arguments).profile["locks"]
        self.assertEqual(row["holder_stack"][0], row["holder"])
        self.assertEqual(row["estimated"], ["holder_stack"])
        return row["holder_stack"]

    def test_it_leads_to_the_caller_that_was_waited_for(self):
        for flags in (["-O2"], ["-O0"]):
            self.build(*flags)
            for way in ("balanced", "tail_call", "spinning", "nested", "monitor"):
                for once in ([], ["once"]):
                    with self.subTest(way, flags=flags, once=once):
                        self.assertEqual(functions(self.holder_stack(way, *once))[:3],
                                         [way, "guilty", "main"])

    def test_a_function_that_returns_with_the_lock_has_the_stack_of_the_hold_waited_for(self):
        self.build("-O2")
        for once in ([], ["once"]):
            self.assertEqual(functions(self.holder_stack("unbalanced", *once))[:4],
                             ["begin", "unbalanced", "guilty", "main"])

    def test_the_stack_of_a_release_is_not_passed_off_as_that_of_the_acquisition(self):
        self.build("-O2")
        stack = self.holder_stack("toggled")
        self.assertEqual(functions(stack)[:3], ["toggle", "relay", "toggled"])
        self.assertIn(f"(holders.c:{line_of('holders.c', 'holds', 'toggled')})", stack[2])

    def test_lockstat_shows_it_to_the_depth_that_was_asked_for(self):
        self.build("-O2")
        for flags in ([], ["-A"]):
            self.sojourn("lockstat", "--user", *flags, "-s", 2, "--save", "saved.sjr", "./holders",
                         "balanced")
            text = self.sojourn("lockstat", "--read", "saved.sjr", "-s", 9).stdout
            self.assertRegex(text, r"Holder's stack \(sampled\)\n.* balanced\+.*\n.* guilty\+.*\n-")
        self.assertNotIn("Holder's", self.sojourn("lockstat", "--read", "saved.sjr").stdout)

    def test_a_wait_is_divided_among_its_holders(self):
        for scenario in (["queued"], ["queued", "rwlock"], ["retaken"]):
            with self.subTest(scenario):
                result = self.measure(program("lock_handovers"), *scenario)
                truth = json.loads(result.stdout)
                rows = [row for row in result.profile["locks"] if "victim" in row["caller"]]
                self.assertEqual(sum(row["count"] for row in rows), 1)
                for holder, true_ns in truth.items():
                    blamed = sum(row["total_ns"] for row in rows
                                 if functions([row["holder"]]) == [holder])
                    share = blamed / sum(row["total_ns"] for row in rows)
                    self.assertAlmostEqual(share, true_ns / sum(truth.values()), delta=0.1)


if __name__ == "__main__":
    unittest.main()
