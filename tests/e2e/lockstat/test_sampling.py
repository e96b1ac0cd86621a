"""-I, against a workload that burns known amounts of CPU in known functions."""

import pathlib
import re
import unittest

from support import MS, SOJOURN, program, wait_until
from support.lockstat import LockstatCase
from support.perf_events import needs_cpus, needs_events

WORK = program("sampled_work")


def under(profile, function):
    return [sample for sample in profile["samples"]
            if any(re.match(function + r"\b", frame) for frame in sample["stack"])]


def cpu_ns(samples):
    return sum(sample["cpu_ns"] for sample in samples)


@needs_events
class Sampling(LockstatCase):
    def assert_work_found(self, profile):
        """Within wide bounds: the host can steal time, and a starved reader loses records."""
        lost = sum(drop["count"] for drop in profile["drops"]) * 2 * MS
        lost += 400 * MS * any("may be lost" in warning for warning in profile["warnings"])
        for function, true_ns in ("major", 300 * MS), ("minor", 100 * MS):
            self.assertGreater(cpu_ns(under(profile, function)) + lost, 0.7 * true_ns, function)
            self.assertLess(cpu_ns(under(profile, function)), 2 * true_ns, function)

    def test_stacks_without_frame_pointers_in_threads_and_children(self):
        profile = self.lockstat("-I", "-i", "499", "-s", "40", WORK, "100").profile
        self.assert_work_found(profile)
        self.assertEqual(profile["lock_watches"], [])
        hottest = max(under(profile, "minor"), key=lambda sample: sample["count"])
        self.assertRegex("|".join(hottest["stack"]),
                         r"^burn\S* \(sampled_work\.c:\d+\)\|minor.*\|main")
        self.assertEqual((hottest["space"], hottest["caller"]), ("user", hottest["stack"][0]))
        self.assertEqual(hottest["estimated"], ["cpu_ns"])
        self.assertEqual(profile["processes"][hottest["process"]]["pid"], hottest["tid"])
        self.assertNotEqual(hottest["process"], under(profile, "major")[0]["process"])

    def test_a_running_process(self):
        workload = self.start_waiting(WORK, "100", "wait")
        tool = self.attach(workload.pid, "-I", "-i", "499", "-s", "40")
        workload.communicate()
        self.assertEqual(tool.wait(), 0)
        self.assert_work_found(self.report())

    def test_the_child_that_a_running_process_had(self):
        server = self.start_waiting(program("busy"), "serves")
        profile = self.lockstat("-I", "-i", "499", "-s", "9", "--pid", server.pid, "sleep",
                                "0.5").profile
        self.assertGreater(len(under(profile, "computes")), 0)

    def test_samples_outlive_sojourn(self):
        tool = self.start(SOJOURN, "run", "--sample", "--", "sh", "-c",
                          f"{WORK} 100; sleep 0.5; : >worked; cat; : >ended", stdin=-1)
        wait_until((self.folder / "worked").exists, "the work is done")
        tool.kill()
        tool.communicate()
        wait_until((self.folder / "ended").exists, "the program has ended")
        wait_until(lambda: self.sojourn("recover", "--save", "kept.sjr", status=None).returncode
                   == 0 and not list(self.shared_memory.iterdir()), "it is recovered")
        report = self.sojourn("report", "--format", "json", *self.folder.glob("kept*.sjr"))
        self.assertGreater(cpu_ns(under(self.read_profile(report.stdout), "major")), 100 * MS)

    def test_the_usual_rate_in_lockstats_layout(self):
        text = self.sojourn("lockstat", "-IkW", WORK, "50").stdout
        self.assertRegex(text,
                         r"(?m)^Profiling interrupt: \d+ events in \S+ seconds \(\d+ events/sec")
        self.assertRegex(text, r"Hottest CPU +Caller\n-+\n[ \d%]+ 1.00 10309278 cpu\[\d+\] +burn\n")

    @needs_cpus
    def test_the_whole_system_names_no_user_code(self):
        self.lockstat("-I", "--kernel", "-i", "499", WORK, "20")
        samples = self.report()["samples"]
        self.assertEqual({each["caller"] for each in samples if each["space"] == "user"},
                         {"(usermode)"})
        self.assertEqual({(each["process"], each["tid"]) for each in samples}, {(None, None)})

    def test_a_full_table_reports_its_drops(self):
        profile = self.lockstat("-I", "-i", "999", "-n", "1", WORK, "20").profile
        self.assertEqual(len(profile["samples"]), 1)
        self.assertIn("CPU samples in new places", [drop["what"] for drop in profile["drops"]])

    def test_without_privilege(self):
        paranoid = int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text())
        result = self.without_privilege("lockstat", "-I", "-i", "499", "-s", "40", "-o",
                                        "locks.json",
                                        "./program", "100", program=WORK, status=None)
        if paranoid > 2 and result.returncode:
            self.assertIn("perf_event_paranoid=2", result.stderr)
            return
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assert_work_found(self.report())
        if paranoid == 2:
            self.assertEqual({sample["space"] for sample in self.report()["samples"]}, {"user"})
            self.assertIn("leave out kernel mode", " ".join(self.report()["warnings"]))


unittest.main()
