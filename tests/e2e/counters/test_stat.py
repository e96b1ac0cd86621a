"""`sojourn stat` on software events, beside perf stat."""

import json
import os
import re
import signal
import sys
import unittest

from support import NOBODY, SOJOURN, Case, sysfs, wait_until, working_tool
from support.perf_events import WITHOUT_PRIVILEGE, needs_cpus, needs_events, needs_paranoia

TOUCH = ("import mmap, sys, threading\n"
         "def touch():\n"
         "    sys.stdin.readline()\n"
         "    memory = mmap.mmap(-1, 5000 * mmap.PAGESIZE)\n"
         "    memory.madvise(mmap.MADV_NOHUGEPAGE)\n"
         "    memory[::mmap.PAGESIZE] = bytes(5000)\n"
         "thread = threading.Thread(target=touch)\n"
         "thread.start()\n"
         "print(thread.native_id, flush=True)\n")
WORKLOAD = (sys.executable, "-I", "-S", "-c", TOUCH)


def shape(text):
    """The layout: each figure as 0, and without metrics, for which perf needs a clock."""
    text = text.replace(" [software]", "")  # perf 6.12 names the PMU where CPUs are apart.
    lines = [line.split("#")[0].split("(")[0] for line in text.split("Warning")[0].splitlines()]
    return [re.sub(r"[\d.]+", "0", line).split() for line in lines if line.strip()]


def holds_events(process, count):
    def is_event(entry):
        try:
            return "perf_event" in os.readlink(entry.path)
        except FileNotFoundError:
            return False
    # It sleeps only once it has started them.
    with open(f"/proc/{process.pid}/stat") as status:
        return (sum(map(is_event, os.scandir(f"/proc/{process.pid}/fd"))) >= count
                and status.read().rpartition(")")[2].split()[0] == "S")


class Stat(Case):
    def profile(self, *arguments, **options):
        result = self.sojourn("stat", "--format", "json", *arguments, **options)
        return self.read_profile(result.stderr)

    def counters(self, *arguments, **options):
        return self.profile(*arguments, **options)["counters"]

    def refused(self, *arguments, says, **options):
        self.assert_refused("stat", *arguments, says=says, status=125, **options)


@needs_events
class Commands(Stat):
    def test_counts_agree_with_perf(self):
        arguments = ("stat", "-x,", "-e", "faults,{minor-faults,task-clock}:u", *WORKLOAD)
        ours, theirs = (
            [line.split(",") for line in self.execute(tool, *arguments).stderr.splitlines()]
            for tool in (SOJOURN, working_tool("perf")))
        for mine, reference in zip(ours[:2], theirs):
            self.assertGreater(int(mine[0]), 5000)
            self.assertAlmostEqual(int(mine[0]), int(reference[0]), delta=60)
        self.assertEqual([(len(row), row[1], row[2].split(":")[0], row[4]) for row in ours],
                         [(len(row), row[1], row[2].split(":")[0], row[4]) for row in theirs])

    def test_layouts_are_perfs(self):
        for flags in ((), ("-r", "2"), ("-x;",), ("-x;", "-r", "2"), ("-I", "9000"),
                      ("-x;", "-I", "9000")):
            # perf prints no interval at all for a command that ends before it begins to wait.
            command = ("sleep", "0.6") if "-I" in flags else ("true",)
            with self.subTest(flags):
                ours, theirs = (
                    shape(re.sub(r"[KMG]/sec", "/sec", self.execute(
                        tool, "stat", *flags, "-e", "task-clock,faults", *command).stderr))
                    for tool in (SOJOURN, working_tool("perf")))
                self.assertEqual(ours, theirs)

    def test_json_lines(self):
        result = self.sojourn("stat", "-j", "-e", 'faults/name=a"\\b/u,task-clock', "true")
        faults, clock = map(json.loads, result.stderr.splitlines())
        self.assertEqual(list(faults), ["counter-value", "unit", "event", "event-runtime",
                                        "pcnt-running", "metric-value", "metric-unit"])
        self.assertEqual((faults["event"], clock["unit"]), ('a"\\b', "msec"))
        self.assertAlmostEqual(float(clock["counter-value"]) * 1e6, clock["event-runtime"],
                               delta=clock["event-runtime"] / 2)

    def test_metrics_follow_from_the_counts(self):
        clock, faults, duration = self.counters("-e", "task-clock,faults,duration_time", "true")
        self.assertAlmostEqual(clock["metric"], clock["value"] / duration["value"], places=4)
        factor = {"/sec": 1, "K/sec": 1e3, "M/sec": 1e6}[faults["metric_unit"]]
        self.assertAlmostEqual(faults["metric"] * factor * clock["value"] / 1e9, faults["value"], 2)

    def test_default_events_are_counted_or_explained(self):
        profile = self.profile("true")
        self.assertGreater(profile["counters"][3]["value"], 0)
        for counter in profile["counters"]:
            if counter["value"] is None:
                self.assertIn(counter["event"], " ".join(profile["warnings"]))

    def test_children_are_counted_unless_told_not_to(self):
        command = ("-e", "faults", "sh", "-c", '"$@"; true', "sh", *WORKLOAD)
        self.assertGreater(self.counters(*command)[0]["value"], 5000)
        self.assertLess(self.counters("-i", *command)[0]["value"], 5000)

    def test_repeats(self):
        (counter,) = self.counters("-r", "3", "-e", "faults", "sh", "-c", "echo >>runs")
        self.assertEqual((self.folder / "runs").read_text(), "\n" * 3)
        self.assertGreaterEqual(counter["noise_percent"], 0)

    def test_a_failed_repeat_is_reported(self):
        script = "echo >>runs; [ $(wc -l <runs) != 2 ] || exit 42"
        result = self.sojourn("stat", "-r", "3", "-e", "faults", "sh", "-c", script, status=42)
        self.assertRegex(result.stderr, r"1 of 3 runs failed.*run 2 had the\s+exit\s+status\s+42")

    def test_repeating_forever_shows_each_run(self):
        script = "echo >>runs; [ $(wc -l <runs) -lt 3 ] || kill $$"
        self.sojourn("stat", "-r", "0", "-x,", "-o", "counts", "-e", "faults", "sh", "-c", script,
                     status=-signal.SIGTERM)
        self.assertRegex((self.folder / "counts").read_text(),
                         r"\A# started on .*\n\n(\d+,,faults[^%\n]*\n){3}(#.*\n)*\Z")

    def test_repeating_forever_ends_with_its_reader(self):
        stat = self.start(SOJOURN, "stat", "-r", "0", "-x,", "-e", "faults", "true")
        self.assertIn("faults", stat.stderr.readline())
        stat.stderr.close()
        self.assertEqual(stat.wait(timeout=60), 0)

    def test_a_signal_that_the_command_catches_ends_the_repeats(self):
        script = "trap 'exit 0' TERM; echo >>runs; kill $PPID; while :; do sleep 0.01; done"
        self.sojourn("stat", "-r", "3", "-e", "faults", "sh", "-c", script)
        self.assertEqual((self.folder / "runs").read_text(), "\n")

    def test_an_ignored_signal_does_not_end_the_repeats(self):
        self.execute("nohup", SOJOURN, "stat", "-r", "3", "-e", "faults", "sh", "-c",
                     "echo >>runs; kill -HUP $PPID")
        self.assertEqual((self.folder / "runs").read_text(), "\n" * 3)

    def test_intervals_add_up(self):
        counters = self.counters("-I", "1", "-e", "faults,duration_time", *WORKLOAD)
        self.assertIn(sum(each["value"] for each in counters[::2]), range(5000, 9000))
        self.assertEqual(sum(each["value"] for each in counters[1::2]),
                         counters[-1]["interval_end_ns"])

    def test_limits_end_the_command(self):
        self.assertEqual(len(self.counters("-I", "1", "--interval-count", "3", "-e", "faults",
                                           "sleep", "1000")), 3)
        self.sojourn("stat", "--timeout", "10", "sleep", "1000")

    def test_running_processes_and_threads(self):
        for flag in "-p", "-t":
            target = self.start(*WORKLOAD, stdin=-1)
            tid = int(target.stdout.readline())
            stat = self.start(SOJOURN, "stat", "-x,", "-e", "faults", flag,
                              target.pid if flag == "-p" else tid)
            wait_until(lambda: holds_events(stat, 2 if flag == "-p" else 1), "it counts")
            target.communicate("\n")
            self.assertIn(int(stat.communicate(timeout=60)[1].split(",")[0]), range(5000, 6000))

    def test_each_thread(self):
        target = self.start(*WORKLOAD, stdin=-1)
        tid = int(target.stdout.readline())
        stat = self.start(SOJOURN, "stat", "-x,", "-e", "faults", "--per-thread", "-p", target.pid)
        wait_until(lambda: holds_events(stat, 2), "it counts")
        target.communicate("\n")
        rows = (line.split(",") for line in stat.communicate(timeout=60)[1].splitlines())
        faults = {int(row[0].rpartition("-")[2]): int(row[1]) for row in rows}
        self.assertEqual({thread: count >= 5000 for thread, count in faults.items()},
                         {target.pid: False, tid: True})

    def test_a_delay_leaves_out_the_start(self):
        profile = self.profile("-D", "600000", "-e", "faults", *WORKLOAD)
        self.assertIsNone(profile["counters"][0]["value"])
        self.assertIn("nothing was counted", profile["warnings"][0])
        stat = self.start(SOJOURN, "stat", "-x,", "-I", "1", "-D", "1", "-e", "faults", *WORKLOAD,
                          stdin=-1)
        lines = [stat.stderr.readline()]
        stat.stdin.close()
        lines += stat.stderr.readlines()
        self.assertGreaterEqual(sum(int(line.split(",")[1]) for line in lines), 5000)

    def test_detail_and_modes_choose_events(self):
        self.assertEqual([len(self.counters(flag, "-e", "faults", "true"))
                          for flag in ("-d", "-dd", "-ddd", "-dddd")], [5, 11, 13, 13])
        switches, = self.counters("--all-user", "-e", "cs", "sleep", "0.01")
        self.assertEqual(switches["value"], 0)

    def test_a_crash_is_told(self):
        self.assertIn("ended by signal 9",
                      self.sojourn("stat", "sh", "-c", "kill -9 $$", status=-9).stderr)

    def test_statuses_and_files(self):
        result = self.sojourn("stat", "-x,", "-e", "faults", "-o", "a.json", "--save", "a.sjr",
                              "sh", "-c", "exit 3", status=3)
        self.assertEqual(result.stderr, "")
        self.sojourn("stat", "-x,", "-e", "faults", "-o", "a.json", "--append", "true")
        self.assertEqual(len(re.findall(r"(?m)^# started on .*\n\n\d+,,faults",
                                        (self.folder / "a.json").read_text())), 2)
        self.assertRegex(self.sojourn("report", "a.sjr").stdout, r"\d +faults")
        self.sojourn("stat", "./absent", status=127)
        self.refused("-o", "/dev/full", "true", says="cannot write")

    @needs_paranoia
    def test_without_privilege(self):
        def stat(*arguments, status=0):
            return self.execute(*WITHOUT_PRIVILEGE, SOJOURN, "stat", *arguments, "sleep", "0.01",
                                status=status).stderr
        text = stat()
        self.assertRegex(text, r"[1-9]\d* +page-faults:u")
        self.assertRegex(text, r"[1-9]\d* +context-switches")
        self.assertRegex(text, r"<not supported> +cpu-migrations")
        self.assertIn("perf_event_paranoid at 0 or less (it is 2)", stat("-a", status=125))
        self.assertIn("CAP_PERFMON", stat("-e", "faults:k", status=125))
        self.assertIn("CAP_PERFMON", stat("-e", "cgroup-switches", status=125))

    @needs_paranoia
    def test_debians_level_of_paranoia_takes_another_capability(self):
        if self.execute("unshare", "--mount", "true", status=None).returncode:
            self.skipTest("needs mount namespaces")
        (self.folder / "level").write_text("3\n")
        said = self.execute("unshare", "--mount", "sh", "-c",
                            'mount --bind level /proc/sys/kernel/perf_event_paranoid && "$@"', "-",
                            *WITHOUT_PRIVILEGE, SOJOURN, "stat", "-a", "true", status=125).stderr
        self.assertIn("needs CAP_SYS_ADMIN, or kernel.perf_event_paranoid at 0 or less", said)

    def test_a_capability_is_enough_to_read_tracefs(self):
        if os.geteuid() != 0:
            self.skipTest("only root can act as other users")
        variables = sysfs.write(self.folder / "sys", {"kernel/tracing/events/some/thing/id": "77"})
        (self.folder / "sys").chmod(0o700)
        self.assertIn("0x4d", self.execute(
            "setpriv", f"--reuid={NOBODY}", "--inh-caps=+dac_read_search",
            "--ambient-caps=+dac_read_search", SOJOURN, "list", "--encode", "some:thing",
            env=variables).stdout)

    @needs_paranoia
    def test_another_users_process(self):
        if os.geteuid() != 0:
            self.skipTest("only root can act as other users")
        other = self.start("sleep", "1000", user=NOBODY)
        self.assertIn(f"{other.pid} is another user's", self.execute(
            *WITHOUT_PRIVILEGE, SOJOURN, "stat", "-p", other.pid, status=125).stderr)


@needs_cpus
class Cpus(Stat):
    def cluster_pmu(self, name="l2cache_counters", **files):
        """The kernel's software PMU stands in for it, so that each event is a CPU's clock."""
        events = {"cycles": "event=0", "half": "event=0", "half.scale": "0.5", "half.unit": "MiB"}
        return sysfs.write(self.folder / "sys", sysfs.online("0-1023") | sysfs.pmu(
            name, 1, dict(event="config:0-9"), events, cpumask=0, **files))

    def test_each_cpu(self):
        counters = self.counters("-a", "-A", "-e", "cpu-clock", "true")
        self.assertEqual(len(counters), os.sysconf("SC_NPROCESSORS_ONLN"))
        self.assertEqual(counters[0]["cpu"], 0)
        for flags in (("-A",), ("-A", "-x,", "-I", "9000"), ("--per-core",), ("--per-die",),
                      ("--per-socket", "-x,")):
            command = ("sleep", "0.6") if "-I" in flags else ("true",)
            ours, theirs = (shape(self.execute(tool, "stat", "-C", "0", *flags, "-e", "cpu-clock",
                                               *command).stderr)
                            for tool in (SOJOURN, working_tool("perf")))
            self.assertEqual(ours, theirs)

    def test_every_line_has_the_same_columns(self):
        for flag in "-A", "--per-core":
            lines = self.sojourn("stat", "-a", flag, "-x,", "-e", "cs,duration_time,l2-misses",
                                 "true").stderr.splitlines()
            self.assertEqual(len({line.count(",") for line in lines}), 1, lines)

    def test_ctrl_c_reports(self):
        stat = self.start(SOJOURN, "stat", "-C", "0", "-e", "cpu-clock")
        wait_until(lambda: holds_events(stat, 1), "it counts")
        stat.send_signal(signal.SIGINT)
        self.assertIn("CPUs utilized", stat.communicate(timeout=60)[1])
        self.assertEqual(stat.returncode, 0)

    def test_a_cluster_is_counted_once_and_scaled(self):
        whole, half = self.counters("-C", "2-1023", "--per-cluster", "-e",
                                    "l2cache_counters/cycles/,half", "true", env=self.cluster_pmu())
        self.assertEqual((whole["cpu"], whole["cpu_count"]), (0, 1))
        self.assertEqual((half["amount"], half["unit"]), (half["raw"] / 2, "MiB"))

    def test_clusters_follow_the_topology(self):
        if os.sysconf("SC_NPROCESSORS_ONLN") < 2:
            self.skipTest("needs two CPUs")
        variables = self.cluster_pmu()
        sysfs.write(self.folder / "sys", {
            "bus/event_source/devices/l2cache_counters/cpumask": "0-1",
            "devices/system/cpu/cpu2/topology/cluster_cpus_list": "0,2",
            "devices/system/cpu/cpu3/topology/cluster_cpus_list": "1,3"})
        for cpus, owners in (("2", [0]), ("3", [1]), ("0,2,3", [0, 1])):
            counters = self.counters("-C", cpus, "-A", "-e", "half", "true", env=variables)
            self.assertEqual([counter["cpu"] for counter in counters], owners)

    def test_cores_and_sockets_follow_the_topology(self):
        if os.sysconf("SC_NPROCESSORS_ONLN") < 2:
            self.skipTest("needs two CPUs")
        variables = sysfs.write(self.folder / "sys", sysfs.online("0-1") | {
            f"devices/system/cpu/cpu{cpu}/topology/{name}": text for cpu in (0, 1)
            for name, text in dict(physical_package_id="3", core_siblings_list="0-1",
                                   core_id=f"{cpu + 4}", thread_siblings_list=f"{cpu}").items()})
        for flag, places in (("--per-core", [("S3-D0-C4", 1), ("S3-D0-C5", 1)]),
                             ("--per-die", [("S3-D0", 2)]), ("--per-socket", [("S3", 2)])):
            counters = self.counters("-a", flag, "-e", "cpu-clock", "true", env=variables)
            self.assertEqual([(each["place"], each["cpu_count"]) for each in counters], places)

    def test_the_descriptor_limit_is_raised_for_us_alone(self):
        result = self.execute("prlimit", "--nofile=64:", SOJOURN, "stat", "-C", "0", "-x,", "-r",
                              "2", "-e", ",".join(["cpu-clock"] * 1024), "sh", "-c", "ulimit -n")
        self.assertEqual((result.stdout, result.stderr.count("msec")), ("64\n64\n", 1024))

    def test_breakpoints_and_tracepoints(self):
        (counter,) = self.counters("-e", "mem:0x1000:w", "true")
        self.assertTrue(counter["value"] == 0 or counter["problem"])
        mounting = "mount -t tracefs none /mnt && test -e /mnt/events/sched"
        if (not os.access("/sys/kernel/tracing/events/sched", os.R_OK)
                and self.execute("unshare", "-m", "sh", "-c", mounting, status=None).returncode):
            self.skipTest("tracefs is out of reach")
        (counter,) = self.counters("-e", "sched:sched_process_fork", "sh", "-c", "(:); (:); :")
        self.assertEqual(counter["value"], 2)


class Mistakes(Stat):
    def test_each_gets_one_line(self):
        variables = sysfs.write(self.folder / "sys", sysfs.ARM | sysfs.online("0-2,4-7"))
        for arguments, says in (
                ((), "needs a command"), (("-e", "cycels", "true"), "'cycles'"),
                (("-C", "2-4", "true"), "CPU 3 is offline"), (("-C", "x", "true"), "list of CPUs"),
                (("-p", "2147483647"), "no process 2147483647"), (("-p", "1;2"), "not a list"),
                (("--per-thread", "true"), "needs -p"), (("-A", "--per-core", "-a"), "give one"),
                (("-A", "true"), "-A needs -a"), (("-a", "-p", "1"), "choose one"),
                (("--format", "pprof", "true"), "no place for counts"),
                (("-r", "2", "-a"), "needs a command"), (("-j", "-x,", "true"), "give one"),
                (("-r", "0", "--format", "json", "true"), "use -x or -j"),
                (("-r", "0", "--save", "counts.sjr", "true"), "use -x or -j"),
                (("-p", "1", "-e", "ddr_read"), "cannot tell tasks apart"),
                (("--tenure", "5,5", "true"), "LOW must be below MID"),
                (("--tenure", "0,5", "true"), "from 1 to 2147483647"),
                (("--tenure", "5", "true"), "LOW,MID"),
                (("--tenure", "5,6", "true"), "this machine lacks")):
            with self.subTest(arguments):
                self.refused(*arguments, says=says, env=variables)


if __name__ == "__main__":
    unittest.main()
