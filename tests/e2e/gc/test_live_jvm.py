# labels: plain
"""JVMs that `sojourn gc` starts."""

import os
import pathlib
import signal
import subprocess
import sys
import threading
import unittest

from support import SOJOURN, wait_until
from support.gc_logs import (COLLECTORS, PROGRAMS, GcCase, counted_collections, counters, java,
                             logged_pauses_ns, total)


class LiveJvm(GcCase):
    def test_each_collector_agrees_with_its_own_counters_and_log(self):
        for collector in COLLECTORS:
            with self.subTest(collector):
                own_log = self.folder / f"{collector}.log"
                result = self.trace(*java(collector, f"-Xlog:gc*:file={own_log}"), 200)
                self.assertEqual(result.stderr, "done\n")
                self.assertRegex(result.stdout, r"\A([^=\n]+=\d+;)+\n\Z")
                self.assertEqual(result.profile["drops"], [])
                # The counters were read after System.gc(), and a timer may start more cycles.
                counted = [each for each in result.collections if each["kind"] != "Concurrent Mark"]
                until = max(i for i, each in enumerate(counted) if each["cause"] == "user") + 1
                self.assertGreater(until, 2)
                self.assertLessEqual(until, counted_collections(result.stdout))
                self.assertLessEqual(counted_collections(result.stdout), len(counted))
                if collector in ("Serial", "Parallel", "G1"):
                    self.assertEqual(len(counted), counted_collections(result.stdout))
                    self.assertIsNotNone(counted[0]["cpu_ns"])
                if collector == "Z":
                    counts = counters(result.stdout)
                    self.assertLessEqual(total(counted[:until], "pauses"),
                                         sum(counts[name] for name in counts if "Pauses" in name))
                pauses = logged_pauses_ns(own_log.read_text())
                self.assertEqual(total(result.collections, "pauses"), len(pauses))
                self.assertEqual(total(result.collections, "pause_ns"), sum(pauses))
                (process,) = result.profile["processes"]
                for each in counted[:until]:
                    self.assertEqual((each["runtime"], each["process"]), ("jvm", process["id"]))
                    self.assertLess(0, each["start_ns"])
                    self.assertLessEqual(each["end_ns"], process["elapsed_ns"])
                asked = counted[until - 1]
                self.assertEqual(asked["used_bytes"] + asked["free_bytes"], asked["total_bytes"])

    def test_the_users_options_keep_working(self):
        command = (*java("Serial", "-Xlog:disable", "-Xlog:gc:stdout:none"), 20)
        variables = {"JAVA_TOOL_OPTIONS": "-Dgreeting=hello"}
        result = self.trace(*command, env=variables)
        self.assertEqual(result.stderr, "Picked up JAVA_TOOL_OPTIONS: -Dgreeting=hello\nhello\n")
        self.assertEqual(result.stdout.count("Pause"), len(result.collections))
        self.assertEqual(len(result.collections),
                         counted_collections(result.stdout.split("ms\n")[-1]))

    def test_children_are_told_apart(self):
        script = '"$@" 20 > first & "$@" 100 > second; wait'
        result = self.sojourn("gc", "--save", "gc.sjr", "--", "sh", "-c", script, "sh",
                              *java("Serial"))
        profile = self.read_profile(self.sojourn("report", "--format", "json", "gc.sjr").stdout)
        pids = [profile["processes"][each["process"]]["pid"] for each in profile["collections"]]
        expected = [counted_collections((self.folder / name).read_text())
                    for name in ("first", "second")]
        self.assertEqual(sorted(pids.count(pid) for pid in set(pids)), expected)
        for pid in set(pids):
            self.assertEqual(result.stderr.count(f", PID: {pid}\n"), pids.count(pid))
        self.assertIn(f"{len(pids)} collections in 2 heaps", result.stderr)

    def test_a_jvm_inside_another_program(self):
        result = self.trace(PROGRAMS / "embedded_jvm")
        self.assertEqual([each["cause"] for each in result.collections], ["user"] * 3)

    def test_an_old_jvm_is_left_alone(self):
        script = ("import ctypes, sys; jvm = ctypes.CDLL(sys.argv[1]);"
                  "print(jvm.JNI_CreateJavaVM(0, 0, (ctypes.c_int * 8)(0x10008, 0)))")
        result = self.trace(sys.executable, "-c", script, PROGRAMS / "other_jvm" / "libjvm.so")
        self.assertEqual(result.stdout, "0\n")
        self.assertIn("was left alone", "".join(result.profile["warnings"]))

    def test_programs_without_a_jvm_find_none(self):
        script = "import ctypes; print(hasattr(ctypes.CDLL(None), 'JNI_CreateJavaVM'))"
        self.assertEqual(self.trace(sys.executable, "-c", script).stdout, "False\n")

    def serve(self, *wrapper, collector="Serial"):
        process = self.start(SOJOURN, "gc", "--no-go", "--", *wrapper, *java(collector), "serve",
                             stdin=subprocess.PIPE)
        # A line that never comes must fail the test, not hang it.
        watchdog = threading.Timer(60, os.killpg, (process.pid, signal.SIGKILL))
        watchdog.start()
        self.addCleanup(watchdog.cancel)
        return process, int(process.stdout.readline())

    @staticmethod
    def collect(process):
        process.stdin.write("0\n")
        process.stdin.flush()
        return process.stdout.readline()

    def test_a_line_comes_as_its_collection_ends(self):
        for collector in ("G1", "Z", "Shenandoah"):
            process, _ = self.serve(collector=collector)
            self.collect(process)
            while "GC-user" not in (line := process.stderr.readline()):
                self.assertTrue(line.startswith(";;; GC-"), line)
            self.assertIn("Live memory:", process.communicate()[1])

    def test_killing_sojourn_harms_nothing_and_loses_nothing(self):
        process, pid = self.serve()
        os.kill(process.pid, signal.SIGKILL)
        process.wait()
        expected = counted_collections(self.collect(process))
        self.assertEqual(process.communicate(), ("", ""))
        wait_until(lambda: not os.path.exists(f"/proc/{pid}/fd/0"), "the JVM has ended")
        self.sojourn("recover", "--save", "gc.sjr")
        profile = self.read_profile(self.sojourn("report", "--format", "json", "gc.sjr").stdout)
        self.assertEqual(len(profile["collections"]), expected)
        self.sojourn("recover", "--discard")

    def test_a_jvm_that_outlives_the_run_stops_logging(self):
        os.mkfifo(self.folder / "leave")
        script = 'exec 3<&0; "$@" <&3 & exec cat leave > /dev/null'
        process, pid = self.serve("sh", "-c", script, "sh")

        def logs():
            return [each for each in pathlib.Path(f"/proc/{pid}/fd").iterdir()
                    if str(self.shared_memory) in os.path.realpath(each)]

        self.assertEqual(len(logs()), 1)
        (self.folder / "leave").write_text("")
        self.assertEqual(process.wait(), 0)
        self.assertEqual(counted_collections(self.collect(process)), 1)
        self.assertEqual(logs(), [])
        self.assertEqual(process.communicate()[0], "")

    def test_a_log_without_room_is_not_the_jvms_concern(self):
        result = self.trace("prlimit", "--fsize=65536", *java("Serial", "-XX:-UsePerfData"),
                            "serve", input="0\n" * 150, flags=["--no-go"])
        self.assertEqual(result.stderr, "")
        self.assertRegex(result.stdout, r"\A\d+\n(([^=\n]+=\d+;)+\n){150}\Z")
        self.assertIn(len(result.collections), range(10, 150))
        self.assertIn("its log had no room", "".join(result.profile["warnings"]))

    def test_an_attached_trace_ends_before_its_log_runs_out_of_room(self):
        jvm = self.start("prlimit", f"--fsize={(1 << 20) + 100}", *java("Serial"), "serve",
                         stdin=subprocess.PIPE)
        pid = int(jvm.stdout.readline())
        self.addCleanup(pathlib.Path(f"/tmp/.java_pid{pid}").unlink, missing_ok=True)
        tracer = self.start(SOJOURN, "gc", "--pid", pid)
        self.assertIn("Attached", tracer.stderr.readline())
        self.collect(jvm)
        wait_until(lambda: not any("sojourn-gc-" in os.path.realpath(each)
                                   for each in pathlib.Path(f"/proc/{pid}/fd").iterdir()),
                   "the log is closed")
        self.assertEqual(jvm.communicate(), ("", ""))
        self.assertIn("The trace ended early", tracer.communicate()[1])


if __name__ == "__main__":
    unittest.main()
