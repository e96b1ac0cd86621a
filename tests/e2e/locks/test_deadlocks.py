"""A program that is stuck is reported with who waits for what, however it is ended."""

import os
import signal
import unittest

from support import MS, SOJOURN, Case, program, wait_until


def function(site):
    return site.split("+")[0]


class Deadlocks(Case):
    def stick(self, way):
        self.run_process = self.start(SOJOURN, "run", "--", program("lock_deadlock"), way)
        return int(self.run_process.stdout.readline())

    def saved(self):
        return self.read_profile(self.sojourn("report", "--format", "json", "sojourn.sjr").stdout)

    def check_cycle(self, profile):
        waits = {function(wait["caller"]): wait for wait in profile["lock_waits"]}
        self.assertEqual(
            {name: (wait["lock"], function(wait["holder"]), wait["deadlocked"])
             for name, wait in waits.items()},
            {"transfer": ("ledger", "audit", True), "audit": ("accounts", "transfer", True),
             "queue_up": ("accounts", "transfer", False)})
        self.assertEqual(waits["transfer"]["holder_tid"], waits["audit"]["tid"])
        self.assertEqual(waits["audit"]["holder_tid"], waits["transfer"]["tid"])
        self.assertIn("2 threads wait for each other", " ".join(profile["warnings"]))
        self.assertGreater(self.region(profile, "transfer")["time"]["lock_ns"], 50 * MS)

    def test_a_cycle_when_interrupted_or_killed(self):
        for number in (signal.SIGINT, signal.SIGKILL):
            with self.subTest(number):
                os.kill(self.stick("cycle"), number)
                text = self.run_process.communicate()[1]
                self.assertEqual(self.run_process.returncode, -number)
                self.assertRegex(text, r"\nDeadlock\n  thread \d+ waited .* for \w+ in \w+ "
                                       r"\(deadlock\.c:\d+\), held by thread \d+")
                self.check_cycle(self.saved())

    def test_a_cycle_survives_the_death_of_sojourn(self):
        pid = self.stick("cycle")
        self.run_process.kill()
        self.run_process.wait()
        self.addCleanup(self.end_program, pid)
        wait_until(lambda: "Saved" in self.sojourn("recover").stdout, "it can be recovered")
        self.check_cycle(self.saved())

    def end_program(self, pid):
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: self.sojourn("recover", "--discard") and
                   not os.listdir(self.shared_memory), "its folder is gone")

    def only_wait(self, way):
        os.kill(self.stick(way), signal.SIGTERM)
        self.text = self.run_process.communicate()[1]
        [wait] = self.saved()["lock_waits"]
        return wait

    def test_a_thread_that_waits_for_itself(self):
        wait = self.only_wait("self")
        self.assertEqual((wait["holder_tid"], wait["deadlocked"]), (wait["tid"], True))

    def test_a_holder_that_has_ended(self):
        wait = self.only_wait("ended")
        self.assertEqual((function(wait["holder"]), wait["deadlocked"]),
                         ("forget_to_unlock", False))
        self.assertIn("Still waiting at the end", self.text)


if __name__ == "__main__":
    unittest.main()
