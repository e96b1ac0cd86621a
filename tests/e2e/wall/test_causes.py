# labels: alone
"""Each wait has its cause and object, and each function its true share of the wall time."""

import json
import os
import pathlib
import re
import signal
import unittest

from support import BUILD, MS, NOBODY, SOJOURN, program, threads, wait_until
from support.wall import WallCase, inside, total


class Causes(WallCase):
    def assert_mostly(self, profile, function, state, cause, pattern):
        waits = inside(profile, function, "sleep", "lock")
        right = [sample for sample in waits if (sample["state"], sample["cause"]) == (state, cause)
                 and re.fullmatch(pattern, sample["object"] or "")]
        self.assertGreater(total(right), 0.9 * total(waits), (function, waits))
        return right

    def test_every_way_to_wait(self):
        for flags in ((), ("--no-locks",)):
            for name in ("fifo", "service.sock"):
                (self.folder / name).unlink(missing_ok=True)
            result = self.sample(program("wall_causes"), "all", flags=flags)
            served, unvisited = result.stdout.split()
            folder = re.escape(str(self.folder))
            for function, state, cause, pattern in (
                ("on_timer", "sleep", "timer", ""),
                ("on_select", "sleep", "timer", ""),
                ("on_peer", "sleep", "network", f"127.0.0.1:{served}"),
                ("on_epoll", "sleep", "network", f"127.0.0.1:{served}"),
                ("on_accept", "sleep", "network", f"127.0.0.1:{unvisited}"),
                ("on_unix_peer", "sleep", "network", "service.sock|"),
                ("on_pipe", "sleep", "pipe", "sleep 0.5"),
                ("on_fifo", "sleep", "pipe", f"{folder}/fifo"),
                ("on_terminal", "sleep", "terminal", r"/dev/pts/\d+"),
                ("on_mixed_poll", "sleep", "poll", ".+"),
                ("on_child", "sleep", "child", "sleep 0.5"),
                ("on_join", "sleep", "join", "wall_causes"),
                ("on_condition", "sleep", "condition", "work_arrived"),
                ("on_semaphore", "sleep", "condition", "tickets"),
                ("on_barrier", "sleep", "barrier", "rendezvous"),
                ("on_futex", "sleep", "futex", "doorbell"),
                ("on_mutex", "lock", None, "table_lock"),
                ("on_flock", "sleep", "file-lock", f"{folder}/guard"),
                ("on_record_lock", "sleep", "file-lock", f"{folder}/guard"),
                ("on_signal", "sleep", "signal", ""),
                ("on_message", "sleep", "other", "msgrcv"),
            ):
                with self.subTest(function, flags=flags):
                    right = self.assert_mostly(result.profile, function, state, cause, pattern)
                    self.assertGreater(total(right), 200 * MS)

    def test_disk_and_page_faults(self):
        self.folder = self.temporary_folder("/var/tmp")
        if "tmpfs" in self.execute("stat", "-f", "-c", "%T", ".").stdout:
            self.skipTest("/var/tmp is not on a disk")
        profile = self.sample(program("wall_causes"), "disk", flags=["--sample-rate=2000"]).profile
        self.assert_mostly(profile, "on_sync", "sleep", "disk",
                           re.escape(f"{self.folder}/journal.dat"))
        self.assert_mostly(profile, "touch_pages", "sleep", "page-fault", "")

    def test_a_stopped_process(self):
        profile = self.sample(program("wall_causes"), "stopped").profile
        child = profile["processes"][1]
        self.assertGreater(child["causes"]["stopped"], 0.9 * child["time"]["sleep_ns"])

    def test_throttling_is_told_from_a_busy_machine(self):
        for mount, file, quota, weight in (
                ("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "10000", "cpu.shares"),
                ("/sys/fs/cgroup", "cpu.max", "10000 100000", "cpu.weight")):
            group = pathlib.Path(mount, f"sojourn-test-{os.getpid()}")
            try:
                group.mkdir()
                self.addCleanup(group.rmdir)
                (group / file).open("r+").close()
            except OSError:
                continue
            (group / file).write_text(quota)
            # Or on a busy machine it would never get as much as its quota.
            (group / weight).write_text("10000")
            profile = self.sample("sh", "-c", 'echo $$ >"$0/cgroup.procs"; exec "$@"', group,
                                  program("wall_shares"), "turns", 1.5, 0, 0, 1000).profile
            process = profile["processes"][-1]
            unit, figure = re.search(r"throttled_(\w+) (\d+)",
                                     (group / "cpu.stat").read_text()).groups()
            true_ns = int(figure) * (1000 if unit == "usec" else 1)
            self.assertAlmostEqual(process["causes"]["throttled"], true_ns, delta=0.25 * true_ns)
            self.assertIn("throttled", [line["cause"] for line in profile["bottlenecks"][:2]])
            return
        self.skipTest("no right to make a cgroup with a CPU quota")

    def test_regions_have_their_causes(self):
        profile = self.sample(program("wall_shares"), "regions").profile
        outer, inner = self.region(profile, "outer"), self.region(profile, "outer", "inner")
        self.assertAlmostEqual(inner["causes"]["pipe"], inner["time"]["sleep_ns"], delta=30 * MS)
        self.assertEqual(outer["causes"]["pipe"], inner["causes"]["pipe"])
        self.assertAlmostEqual(outer["causes"]["timer"], 100 * MS, delta=30 * MS)
        waits = inside(profile, "first_wait", "sleep")
        self.assertGreater(total(each for each in waits if each["region"] == ["outer"]),
                           0.8 * total(waits), waits)


class Shares(WallCase):
    def assert_true_shares(self, *steps, seconds=3, flags=()):
        result = self.sample(program("wall_shares"), "turns", seconds, *steps, flags=flags)
        time = threads(result.profile)[0]["time"]
        for line in result.stdout.splitlines():
            truth = json.loads(line)
            self.assertAlmostEqual(total(inside(result.profile, truth["name"], "run", "sleep")),
                                   truth["run"] + truth["sleep"], delta=0.03 * time["wall_ns"],
                                   msg=truth)
            # Where a thread stood in a run queue is an estimate, and is marked as one.
            self.assertAlmostEqual(total(inside(result.profile, truth["name"])), truth["wall"],
                                   delta=0.03 * time["wall_ns"] + 0.5 * time["ready_ns"], msg=truth)

    def test_long_waits(self):
        self.assert_true_shares(300_000, 100_000, 100_000)

    def test_waits_of_200_microseconds_between_spells_of_work(self):
        self.assert_true_shares(200, 0, 200, seconds=6)

    def test_two_kinds_of_short_wait(self):
        """Here the ledger is no help, and 3% is five standard errors only with this many polls."""
        self.assert_true_shares(200, 200, 0, flags=["--sample-rate=4000"])


class Circumstances(WallCase):
    def test_idle_threads_are_marked_and_stay_out_of_the_summary(self):
        result = self.sojourn("run", "--", program("wall_shares"), "idle_pool", 200, 600_000)
        self.assertIn("first_wait", result.stderr)
        self.assertNotRegex(result.stderr, r"a condition.* in rest\b|\nrest .*sleep")
        self.assertLessEqual(len(result.stderr.splitlines()), 24)
        self.sojourn("report", "-o", "profile.json")
        profile = self.read_wall_profile()
        self.assertEqual({sample["idle"] for sample in inside(profile, "rest", "sleep")}, {True})
        self.assertEqual({sample["idle"] for sample in inside(profile, "first_wait")}, {False})

    def test_workers_that_sleep_between_spells_of_work_are_not_idle(self):
        profile = self.sample(BUILD / "examples" / "server").profile
        self.assertEqual({sample["idle"] for sample in profile["wall_samples"]
                          if sample["cause"] == "timer"}, {False})
        self.assertEqual(sum(sample["critical_ns"] for sample in profile["wall_samples"]),
                         sum(line["ns"] for line in profile["bottlenecks"]))

    def test_no_sample_leaves_causes_null(self):
        profile = self.measure("sleep", "0.05", flags=["--no-sample"]).profile
        self.assertEqual((profile["wall_samples"], profile["bottlenecks"]), ([], []))
        self.assertIsNone(profile["processes"][0]["causes"])

    def test_a_rate_must_be_a_number_in_range(self):
        for rate in ("0", "fast", "10001"):
            self.assert_refused("run", "--sample-rate", rate, "true", says="--sample-rate",
                                status=125)

    def start_sleeper(self, *before):
        process = self.start(*before, program("wall_shares"), "idle_pool", 2, 60_000_000)
        return process, int(process.stdout.readline())

    def test_samples_survive_a_kill_of_the_program(self):
        process, pid = self.start_sleeper(*self.without_perf("--"))
        self.execute("sleep", "0.3")
        os.kill(pid, signal.SIGKILL)
        process.wait()
        self.assert_verdict(self.read_wall_profile(), "sleep", "timer", "first_wait")

    def test_samples_survive_a_kill_of_sojourn(self):
        process, pid = self.start_sleeper(SOJOURN, "run", "--")
        self.execute("sleep", "0.4")
        process.kill()
        process.wait()
        self.execute("sleep", "0.6")
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: "State:\tS" not in self.execute(
            "cat", f"/proc/{pid}/status", status=None).stdout, "the program has ended")
        self.sojourn("recover", "--save", "found.sjr")
        self.sojourn("report", "-o", "profile.json", "found.sjr")
        profile = self.read_wall_profile()
        self.assertGreater(total(inside(profile, "first_wait")), 300 * MS)
        self.assert_verdict(profile, "sleep", "timer", "first_wait")

    def test_attaching_keeps_waits_that_span_the_whole_of_it(self):
        _, pid = self.start_sleeper()
        self.execute(*self.without_perf("--pid", pid, "--duration", "0.4s"))
        profile = self.read_wall_profile()
        self.assertGreater(total(inside(profile, "first_wait", "sleep")), 300 * MS)
        self.assertGreater(total(inside(profile, "rest", "sleep")), 600 * MS)
        self.assert_verdict(profile, "sleep", "timer", "first_wait", least_share=0.8)

    def test_without_the_right_to_trace_it_gives_states_and_a_remedy(self):
        if os.geteuid() != 0:
            self.skipTest("only root can start processes of two users")
        _, pid = self.start_sleeper()
        self.shared_memory.chmod(0o777)
        result = self.sojourn("run", "--no-save", "--format=json", "-o-", "--pid", pid,
                              "--duration", "0.3s", user=NOBODY, cwd="/", status=None)
        self.assertEqual(result.returncode, 0, result.stderr)
        profile = self.read_profile(result.stdout)
        self.assertRegex(" ".join(profile["warnings"]), f"process {pid}.*CAP_SYS_PTRACE")
        self.assertGreater(total(inside(profile, "[not sampled]", "sleep")), 600 * MS)

    def test_processes_that_exec_and_end_while_they_are_read(self):
        loop = "for i in $(seq 150); do sh -c 'exec sleep 0.001' & sh -c 'exec true'; done; wait"
        profile = self.sample("sh", "-c", loop, flags=["--sample-rate=10000"]).profile
        self.assertGreater(profile["processes"][0]["causes"]["child"], 0)


if __name__ == "__main__":
    unittest.main()
