# labels: plain
"""Go programs that `sojourn gc` starts, and what becomes of their stderr."""

import os
import re
import signal
import subprocess
import sys
import unittest

from support import SOJOURN
from support.gc_logs import GO, GcCase, total


def own_lines(count):
    return "".join(f"gc {i} @ is mine, \0\udcff in two writes\n" for i in range(count))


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

    def test_other_settings_stay(self):
        result = self.trace("printenv", "GODEBUG", env={"GODEBUG": "http2debug=0"})
        self.assertEqual(result.stdout, "http2debug=0,gctrace=1\n")
        self.trace("printenv", "GODEBUG", flags=["--no-go"], status=1)

    def test_a_child_with_another_stderr_is_left_alone(self):
        script = '"$0" 40 2 2> errors; printenv GODEBUG 2> /dev/null'
        result = self.trace("sh", "-c", script, GO, env={"GODEBUG": "http2debug=0"})
        self.assertEqual((self.folder / "errors").read_text(errors="surrogateescape"), own_lines(2))
        self.assertEqual(result.stdout.splitlines()[1], "http2debug=0")
        script = "import subprocess, sys; print(subprocess.run(sys.argv[1:], stderr=-1).stderr)"
        result = self.trace(sys.executable, "-c", script, GO, 40, 0)
        self.assertEqual(result.stdout.splitlines()[1], "b''")

    def test_text_that_only_begins_like_a_line_is_kept(self):
        script = "for word in 'gc ' 12 ' apples' + 7; do printf %s \"$word\" >&2; done"
        self.assertEqual(self.trace("sh", "-c", script).stderr, "gc 12 apples+7")

    def test_streams_that_share_a_file_keep_their_order(self):
        script = "for i in $(seq 500); do echo out $i; echo error $i >&2; done"
        self.assertEqual(self.trace("sh", "-c", script, stderr=subprocess.STDOUT).stdout,
                         self.execute("sh", "-c", script, stderr=subprocess.STDOUT).stdout)

    def test_stderr_outlives_sojourn(self):
        script = 'echo ready; read word; "$0" 40 5'
        process = self.start(SOJOURN, "gc", "--", "sh", "-c", script, GO, stdin=subprocess.PIPE)
        process.stdout.readline()
        os.kill(process.pid, signal.SIGKILL)
        output, errors = process.communicate("go\n")
        self.assertEqual(errors, own_lines(5))
        self.sojourn("recover", "--save", "gc.sjr")
        profile = self.read_profile(self.sojourn("report", "--format", "json", "gc.sjr").stdout)
        self.assertEqual(len(profile["collections"]), int(output.split()[1]))
        self.sojourn("recover", "--discard")

    def test_a_daemon_keeps_its_stderr(self):
        script = 'exec 3<&0; (read word <&3; "$0" 40 5) &'
        process = self.start(SOJOURN, "gc", "-o", "gc.txt", "--", "sh", "-c", script, GO,
                             stdin=subprocess.PIPE)
        self.assertEqual(process.wait(), 0)
        self.assertEqual(process.communicate("go\n")[1], own_lines(5))


if __name__ == "__main__":
    unittest.main()
