# labels: plain
"""Go programs that `sojourn gc` starts, and what becomes of their stderr."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
import unittest

from support import BUILD, NOBODY, SOJOURN, SOURCE
from support.gc_logs import GO, PROGRAMS, GcCase, total

PARENT = PROGRAMS / "parent-go"


def own_lines(count):
    return "".join(f"gc {i} @ is mine, \0\udcff in two writes\n" for i in range(count))


def warnings(profile):
    return "\n".join(warning for warning in profile["warnings"] if "Go program" in warning)


def counts_by_pid(profile):
    pids = [profile["processes"][each["process"]]["pid"] for each in profile["collections"]]
    return {pid: pids.count(pid) for pid in pids}


class LiveGo(GcCase):
    def test_the_count_is_the_runtimes_and_stderr_is_the_programs(self):
        result = self.trace(GO, 400, 20000)
        pid, count, forced, pause_ns, allocated = map(int, result.stdout.split())
        self.assertEqual(result.stderr, own_lines(20000))
        self.assertGreater(count, 10)
        self.assertEqual(len(result.collections), count)
        self.assertEqual(total(result.collections, "pauses"), 2 * count)
        self.assertEqual(sum(each["cause"] == "user" for each in result.collections), forced)
        # The trace cuts each time to two digits, and leaves out attempts to stop that were undone.
        self.assertIn(total(result.collections, "pause_ns"), range(1, pause_ns + 1))
        self.assertAlmostEqual(total(result.collections, "allocated_bytes"), allocated,
                               delta=count << 20)
        (process,) = result.profile["processes"]
        self.assertEqual(process["pid"], pid)
        self.assertEqual({each["process"] for each in result.collections}, {process["id"]})

    def test_programs_in_turn(self):
        result = self.trace("sh", "-c", '"$0" 40 3; echo between >&2; "$0" 80 2', GO)
        self.assertEqual(result.stderr, own_lines(3) + "between\n" + own_lines(2))
        owners = [each["process"] for each in result.collections]
        self.assertEqual([owners.count(owner) for owner in dict.fromkeys(owners)],
                         [int(line.split()[1]) for line in result.stdout.splitlines()])

    def test_an_exit_during_the_first_line_leaves_nothing_on_stderr(self):
        self.save('package main\nimport "runtime"\nfunc main() { runtime.GC() }\n', "brief.go")
        self.execute("go", "build", "brief.go", env={"GOCACHE": BUILD / "go-cache"})
        for _ in range(30):
            self.assertEqual(self.trace("./brief").stderr, "")

    def test_programs_at_once(self):
        result = self.trace("sh", "-c", '"$0" 200 0 & "$0" 200 0 & "$0" 200 0; wait', GO)
        self.assertEqual(result.stderr, "")
        self.assertEqual(len(result.collections),
                         sum(int(line.split()[1]) for line in result.stdout.splitlines()))

    def test_a_trace_that_the_user_asked_for_stays(self):
        result = self.trace(GO, 40, 0, env={"GODEBUG": "madvdontneed=1,gctrace=1"})
        count = int(result.stdout.split()[1])
        self.assertEqual(len(re.findall(r"^gc \d+ @.* P.*\n", result.stderr, re.MULTILINE)), count)
        self.assertEqual(len(result.collections), count)

    def test_a_trace_that_a_script_asked_for_stays(self):
        result = self.trace("sh", "-c", '"$0" 40 0; GODEBUG=gctrace=1 "$0" 40 0; "$0" 40 0', GO)
        first, asked, last = (int(line.split()[1]) for line in result.stdout.splitlines())
        self.assertEqual(re.findall(r"^gc (\d+) @.* P.*\n", result.stderr, re.MULTILINE),
                         [str(number + 1) for number in range(asked)])
        self.assertEqual(result.stderr.count("\n"), asked)
        self.assertEqual(len(result.collections), first + asked + last)

    def test_godebug_is_as_it_was(self):
        self.trace("printenv", "GODEBUG", status=1)
        result = self.trace("sh", "-c", '"$0" 40 0 > /dev/null; "$1" share printenv GODEBUG', GO,
                            PARENT, env={"GODEBUG": "madvdontneed=1"})
        self.assertEqual((result.stdout, result.stderr), ("madvdontneed=1\n", ""))
        self.assertGreater(len(result.collections), 1)

    def assert_traced_whole(self, *command):
        result = self.trace(*command)
        count = int(result.stdout.split()[1])
        self.assertEqual((result.stderr, warnings(result.profile)), ("", ""))
        self.assertEqual([each["pauses"] for each in result.collections
                          if each["runtime"] == "go"], [2] * count)

    def test_a_spawned_child_is_traced_from_its_start(self):
        script = """if True:
            import os, sys, threading
            def spawn(): os.waitpid(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
            threading.Thread(target=spawn).start()"""
        self.assert_traced_whole(sys.executable, "-c", script, GO, 40, 0)

    def test_a_stripped_position_independent_program(self):
        self.execute("go", "build", "-buildmode=pie", "-ldflags=-s -w", "-o", "churn",
                     SOURCE / "tests/programs/gc_logs/churn.go",
                     env={"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": 0})
        self.assert_traced_whole("./churn", 40, 0)

    def test_a_start_that_fails_goes_on_as_usual(self):
        os.chmod(shutil.copy(GO, self.folder / "churn"), 0o644)
        script = """if True:
            import os
            for start in os.execve, os.posix_spawn:
                try: start("churn", ["churn"], os.environ)
                except PermissionError: print("denied")"""
        result = self.trace(sys.executable, "-c", script)
        self.assertEqual((result.stdout, result.stderr), ("denied\n" * 2, ""))
        self.assert_refused("gc", "./churn", status=126, says="Permission denied")

    def test_a_child_with_another_stderr_prints_no_trace(self):
        script = """if True:
            import os, sys
            actions = [(os.POSIX_SPAWN_DUP2, 1, 2)]
            os.waitpid(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ,
                                      file_actions=actions), 0)"""
        for parent in ["sh", "-c", '"$@" 2>&1', "sh"], [sys.executable, "-c", script]:
            result = self.trace(*parent, GO, 40, 2)
            self.assertRegex(result.stdout.removeprefix(own_lines(2)), r"\A[\d ]+\n\Z")
        self.assertEqual(self.trace("sh", "-c", '"$0" 40 2 2> /dev/stderr', GO).stderr,
                         own_lines(2))

    def test_what_a_go_parent_captures_is_the_childs_own(self):
        result = self.trace(PARENT, "capture", GO, 40, 2)
        self.assertRegex(result.stdout.removeprefix(own_lines(2)), r"\A[\d ]+\n\Z")
        self.assertIn("was polled", warnings(result.profile))

    def test_a_program_that_replaces_its_stderr_gets_no_trace_there(self):
        create = 'file, _ := os.Create("log")'
        for way in f"{create}; syscall.Dup3(int(file.Fd()), 2, 0)", f"syscall.Close(2); {create}":
            self.save('package main\nimport ("os"; "runtime"; "syscall")\n'
                      f'func main() {{ {way}; runtime.GC(); runtime.GC(); println(file != nil) }}',
                      "moves.go")
            self.execute("go", "build", "moves.go", env={"GOCACHE": BUILD / "go-cache"})
            self.trace("./moves")
            self.assertEqual((self.folder / "log").read_text(), "true\n")

    def test_a_program_that_moves_its_stderr_by_a_raw_call(self):
        self.save('package main\nimport ("runtime"; "syscall")\nfunc main() { '
                  'syscall.RawSyscall(syscall.SYS_DUP3, 1, 2, 0); runtime.GC(); runtime.GC(); '
                  'println("mine") }', "raw.go")
        self.execute("go", "build", "raw.go", env={"GOCACHE": BUILD / "go-cache"})
        self.assertEqual(self.trace("./raw").stdout, "mine\n")

    def test_a_program_that_is_stopped_in_mid_line(self):
        # No Go program can be stopped just there, so this one announces itself and prints as one.
        script = r"""if True:
            import os, re, signal, struct, time
            os.write(2, struct.pack("16sqqq", b"\0\377sojourn-go\377", time.monotonic_ns(),
                                    os.getpid(), 2))
            os.write(2, b"gc ")
            print(os.getpid(), flush=True)
            os.kill(os.getpid(), signal.SIGSTOP)
            rest = "1 @0.001s 3%: 1+1+1 ms clock, 1+1/1/1+1 ms cpu, 4->5->2 MB, 5 MB goal, 2 P"
            for piece in re.split(r"([\d.]+)", rest)[1:] + ["\n"]:
                os.write(2, piece.encode())"""
        process, pid = self.converse(sys.executable, "-c", script)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        time.sleep(1.5)  # The relay's patience is a second.
        os.kill(pid, signal.SIGCONT)
        os.kill(process.pid, signal.SIGCONT)
        self.assertEqual(process.communicate()[1], "")

    def converse(self, *command):
        """Starts a program that prints its pid and waits for a line."""
        process = self.start(SOJOURN, "gc", "-o", "gc.json", "--", *command, stdin=subprocess.PIPE)
        return process, int(process.stdout.readline())

    def test_a_polled_program_agrees_with_its_own_statistics(self):
        # The parent is Go, and stderr is not the relay's.
        process = self.start(SOJOURN, "gc", "--save", "gc.sjr", "--", PARENT, "share", "sh", "-c",
                             'exec "$0" serve 2> errors', PARENT, stdin=subprocess.PIPE,
                             env={"GOGC": "off"})
        pid = int(process.stdout.readline())
        for _ in range(3):
            process.stdin.write("\n")
            process.stdin.flush()
            count, pause_ns, used = map(int, process.stdout.readline().split())
            self.assertRegex(process.stderr.readline(), f"^;;; GC-user.*PID: {pid}$")
        process.communicate()
        profile = self.read_profile(self.sojourn("report", "--format", "json", "gc.sjr").stdout)
        found = profile["collections"]
        self.assertEqual(counts_by_pid(profile), {pid: count})
        self.assertEqual(total(found, "pause_ns"), pause_ns)
        self.assertEqual(found[-1]["pauses"], 2)
        self.assertAlmostEqual(found[-1]["used_bytes"], used, delta=1 << 20)
        self.assertAlmostEqual(found[-1]["allocated_bytes"], 10 << 20, delta=1 << 20)
        self.assertEqual((self.folder / "errors").read_text(), "")

    def test_the_version_does_not_matter(self):
        content = bytearray(GO.read_bytes())
        at = content.index(b"go1.", content.index(b"\xff Go buildinf:"))
        content[at:at + 6] = b"go1.99"
        os.chmod(self.folder / self.save(content, "future"), 0o755)
        self.assert_traced_whole("./future", 40, 0)

    def test_another_user_is_served_and_setuid_still_works(self):
        if os.geteuid() != 0:
            self.skipTest("it takes root to be another user")
        for part in "bin", "lib":
            shutil.copytree(BUILD / part, self.folder / part, symlinks=True)
        shutil.copy(GO, self.folder / "churn")
        os.chmod(shutil.copy(PARENT, self.folder / "setuid"), 0o4755)
        for folder in self.folder, self.shared_memory:
            os.chown(folder, NOBODY, NOBODY)
        result = self.execute("bin/sojourn", "gc", "--", "sh", "-c",
                              "./churn 40 0; ./setuid share /usr/bin/id -u", user=NOBODY)
        counters, user = result.stdout.splitlines()
        self.assertEqual(result.stderr.count(";;; GC-"), int(counters.split()[1]))
        self.assertEqual(int(user), NOBODY if os.statvfs(self.folder).f_flag & os.ST_NOSUID else 0)

    def test_text_that_only_begins_like_a_line_is_kept(self):
        script = "for word in 'gc ' 12 ' apples' + 7; do printf %s \"$word\" >&2; done"
        self.assertEqual(self.trace("sh", "-c", script).stderr, "gc 12 apples+7")

    def test_streams_that_share_a_file_keep_their_order(self):
        script = "for i in $(seq 500); do echo out $i; echo error $i >&2; done"
        self.assertEqual(self.trace("sh", "-c", script, stderr=subprocess.STDOUT).stdout,
                         self.execute("sh", "-c", script, stderr=subprocess.STDOUT).stdout)

    def test_stderr_outlives_sojourn(self):
        process, _ = self.converse("sh", "-c", '"$0" 40 5 wait; "$0" 40 2', GO)
        os.kill(process.pid, signal.SIGKILL)
        output, errors = process.communicate("\n")
        self.assertEqual(errors, own_lines(5) + own_lines(2))
        self.sojourn("recover", "--save", "gc.sjr")
        profile = self.read_profile(self.sojourn("report", "--format", "json", "gc.sjr").stdout)
        self.assertEqual(len(profile["collections"]),
                         sum(int(line.split()[1]) for line in output.splitlines()))
        self.sojourn("recover", "--discard")

    def test_a_daemon_keeps_its_stderr(self):
        script = 'exec 3<&0; (read word <&3; "$0" 40 5) &'
        process = self.start(SOJOURN, "gc", "-o", "gc.txt", "--", "sh", "-c", script, GO,
                             stdin=subprocess.PIPE)
        self.assertEqual(process.wait(), 0)
        self.assertEqual(process.communicate("go\n")[1], own_lines(5))


if __name__ == "__main__":
    unittest.main()
