"""However the program or sojourn ends, the measurements are not lost."""
import os
import random
import resource
import signal
import struct
import subprocess
import time
import unittest

from support import MS, SANITIZER, SOJOURN, Case, program, regions, wait_until

LIFECYCLE = program("lifecycle")
KILLS = int(os.environ.get("SOJOURN_TEST_KILLS", 6 if SANITIZER else 40))


def is_dead(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


class Endings(Case):
    def launch(self, *command):
        sojourn = self.start(SOJOURN, "run", "--", *command, stdin=subprocess.PIPE)
        return sojourn, int(sojourn.stdout.readline())

    def saved(self, name="sojourn.sjr"):
        return self.read_profile(self.sojourn("report", "--format", "json", name).stdout)

    def assert_stuck(self, profile):
        self.assertEqual(self.region(profile, "done")["calls"], 10)
        stuck = self.region(profile, "outer", "stuck")
        self.assertEqual((stuck["calls"], stuck["open"], stuck["max_ns"]), (0, 1, None))
        self.assertGreater(self.region(profile, "outer")["time"]["run_ns"], 19 * MS)
        return stuck

    def test_signals_leave_a_full_report(self):
        for number, target in ((signal.SIGINT, "group"), (signal.SIGTERM, "sojourn"),
                               (signal.SIGHUP, "group"), (signal.SIGKILL, "program")):
            sojourn, pid = self.launch(LIFECYCLE, "hangs")
            time.sleep(0.2)
            os.kill({"group": -sojourn.pid, "sojourn": sojourn.pid, "program": pid}[target], number)
            self.assertEqual(sojourn.wait(), -number)
            summary = sojourn.stderr.read()
            self.assertIn(f"killed by {number.name}", summary)
            self.assertRegex(summary, r"(?m)^  stuck +0 +1 ")
            profile = self.saved()
            self.assertEqual(profile["processes"][0]["signal"], number)
            spent = self.assert_stuck(profile)["time"]
            self.assertGreater(spent["sleep_ns"] + spent["ready_ns"], 180 * MS)

    def test_crash_of_a_child(self):
        profile = self.measure("sh", "-c", '"$0" crashes; exit 5', LIFECYCLE, status=5).profile
        self.assert_stuck(profile)
        self.assertEqual(profile["processes"][-1]["signal"], signal.SIGSEGV)

    def test_a_signal_reaches_the_program_once(self):
        for target in (1, -1):
            sojourn, _ = self.launch(LIFECYCLE, "echoes_signals")
            os.kill(target * sojourn.pid, signal.SIGRTMIN)
            os.kill(sojourn.pid, signal.SIGRTMIN + 1)
            self.assertEqual(sojourn.wait(), 0)
            self.assertEqual(sojourn.stdout.read(), chr(signal.SIGRTMIN) + chr(signal.SIGRTMIN + 1))

    def test_recover_after_sojourn_is_killed(self):
        sojourn, pid = self.launch(LIFECYCLE, "hangs")
        self.assertEqual(self.sojourn("recover").stdout, "Nothing to recover.\n")
        sojourn.kill()
        sojourn.wait()
        self.assertIn("still running", self.sojourn("recover").stdout)
        self.assert_stuck(self.saved())
        sojourn.stdin.close()
        wait_until(lambda: is_dead(pid), "the program ends")
        self.assertIn("sojourn-2.sjr", self.sojourn("recover").stdout)
        profile = self.saved("sojourn-2.sjr")
        self.assert_stuck(profile)
        self.assertEqual(profile["processes"][0]["exit_code"], 0)

    def test_no_finished_call_is_lost_at_any_moment(self):
        generator = random.Random(1)
        for round in range(KILLS):
            sojourn, pid = self.launch(LIFECYCLE, "counts", f"finished{round}")
            time.sleep(generator.uniform(0, 0.01))
            os.kill(pid if round % 2 else -sojourn.pid, signal.SIGKILL)
            sojourn.communicate()
            wait_until(lambda: is_dead(pid), "the program ends")
            self.sojourn("recover")
            finished, = struct.unpack("q", (self.folder / f"finished{round}").read_bytes())
            counted = sum(region["calls"] for region in regions(self.saved()))
            self.assertIn(counted - finished, (0, 1))
            (self.folder / "sojourn.sjr").unlink()

    def test_a_recording_that_does_not_fit_can_be_recovered(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (32768, 32768))
        (self.folder / "kept.sjr").write_text("precious")
        result = self.sojourn("run", "--save", "kept.sjr", LIFECYCLE, "hangs", status=125,
                              preexec_fn=limit)
        self.assertRegex(result.stderr, r"(?m)^  stuck ")
        self.assertIn("kept.sjr: File too large; `sojourn recover", result.stderr)
        self.assertEqual(os.listdir(self.folder), ["kept.sjr"])
        self.assertEqual((self.folder / "kept.sjr").read_text(), "precious")
        self.assert_refused("recover", "--save", "/nonexistent/x", says="nothing is lost")
        self.sojourn("recover", "--save", "found.sjr")
        self.assert_stuck(self.saved("found.sjr"))

    def test_a_default_that_cannot_be_written_only_warns(self):
        (self.folder / "sojourn.sjr").mkdir()
        result = self.sojourn("run", "sh", "-c", "exit 3", status=3)
        self.assertIn("sojourn.sjr: it is a directory", result.stderr)
        self.assertEqual(self.sojourn("recover", "--discard").stdout, "Discarded 1 run.\n")

    def test_a_process_left_running_is_reported_and_left_alone(self):
        os.mkfifo(self.folder / "ready")
        os.mkfifo(self.folder / "go")
        script = '"$0" hangs <>go >ready 2>&1 & read pid <ready; echo $pid'
        result = self.measure("sh", "-c", script, LIFECYCLE)
        pid = int(result.stdout)
        self.assertFalse(is_dead(pid))
        (self.folder / "go").write_text("\n")
        self.assert_stuck(result.profile)
        self.assertEqual(result.profile["processes"][-1]["end"], "running")
        self.assertIn("1 process was still running", result.profile["warnings"][0])
        wait_until(lambda: is_dead(pid), "the program ends")

    def test_timers_in_signal_handlers_corrupt_nothing(self):
        result = self.measure(program("timers"), "in_handlers")
        loops, handled, refused = map(int, result.stdout.split())
        self.assertEqual(self.region(result.profile, "loop")["calls"], loops)
        self.assertEqual(sum(region["calls"] for region in regions(result.profile)
                             if region["path"][-1] == "handler"), handled)
        self.assertEqual([drop["count"] for drop in result.profile["drops"]], [refused])


unittest.main()
