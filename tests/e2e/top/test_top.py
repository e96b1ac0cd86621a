"""`sojourn top`, in a real terminal and in batches."""
import re
import subprocess
import sys
import unittest

from support import SOJOURN, Case, program, wait_until
from support.rights import needs_tracing
from support.terminal import Terminal

LIFECYCLE = program("lifecycle")
TABLE = "first event counter duration_time\n+second event counter duration_time\n"


class Top(Case):
    def launch(self, *command):
        sojourn = self.start(SOJOURN, "run", "--no-save", *command, stdin=subprocess.PIPE)
        pid = int(sojourn.stdout.readline())
        self.addCleanup(lambda: sojourn.poll() is None and (sojourn.terminate(), sojourn.wait()))
        return sojourn, pid

    def serve_meter(self, **variables):
        (self.folder / "table").write_text(TABLE)
        daemon = self.start(SOJOURN, "meter", "serve", "--table", "table", "all",
                            env=variables)
        self.assertIn("ready", daemon.stderr.readline())


class Batches(Top):
    def test_useful_with_nothing_running(self):
        frame = self.sojourn("top").stdout
        self.assertIn("No meter is running", frame)
        self.assertIn("No program of yours", frame)

    def test_a_hung_program_shows_where_it_is_stuck(self):
        sojourn, pid = self.launch(LIFECYCLE, "hangs")
        self.launch(LIFECYCLE, "echoes_signals")
        wait_until(lambda: "Open:" in self.sojourn("top").stdout, "the call counts as stuck")
        for wanted in (pid, sojourn.pid):
            frame = self.sojourn("top", "-p", wanted, "-i", "-d", "0.3").stdout
            self.assertRegex(frame, rf"\({pid}\) has been in outer/stuck for .* s, now asleep")
            self.assertNotIn("echoes_signals", frame)
        self.assertIn("echoes_signals", self.sojourn("top").stdout)

    def test_intervals_add_up_to_no_more_than_the_total(self):
        self.launch(LIFECYCLE, "steps")

        def calls(*flags):
            frames = self.sojourn("top", "--batch", "-d", "0.1", *flags).stdout
            counts = re.findall(r"(?m)^step +(\S+)", frames)
            return [int(count.replace(",", "")) for count in counts]
        before, = calls("-n", "1")
        intervals = calls("-n", "3", "-i")
        after, = calls("-n", "1")
        self.assertEqual(len(intervals), 3)
        self.assertTrue(0 < sum(intervals) <= after - before, (before, intervals, after))

    def test_any_process_can_be_watched_from_outside(self):
        sleeper = self.start("sh", "-c", "echo; read line", stdin=subprocess.PIPE)
        sleeper.stdout.readline()
        frame = self.sojourn("top", "-p", sleeper.pid, "-i", "-d", "0.2").stdout
        self.assertRegex(frame, r"(?m)^sh +.*s +0% +\d+% +\d+%")
        self.assertIn("Only a program that `sojourn run` started", frame)

    @needs_tracing
    def test_each_thread_shows_its_function_and_what_it_waits_for(self):
        script = ("import sys, threading, time\n"
                  "threading.Thread(target=time.sleep, args=(1000,), daemon=True).start()\n"
                  "print(flush=True); sys.stdin.read()")
        python = self.start(sys.executable, "-c", script, stdin=subprocess.PIPE)
        python.stdout.readline()

        def waits():
            frame = self.sojourn("top", "-p", python.pid).stdout
            return (re.search(rf"(?m)^  python3 \({python.pid}\): waiting .*pipe.* in \S", frame)
                    and re.search(r"(?m)^  python3 \(\d+\): waiting for a timer in \S", frame))
        wait_until(waits, "both threads are shown waiting")

    def test_a_title_that_a_process_set_has_no_empty_words_after_it(self):
        titled = self.start("perl", "-e", '$0 = "worker"; $| = 1; print "\\n"; <STDIN>',
                            stdin=subprocess.PIPE)
        titled.stdout.readline()
        self.assertRegex(self.sojourn("top", "-p", titled.pid).stdout, r"(?m)^pid .*: worker$")

    def test_bad_input(self):
        self.assert_refused("top", "-p", "2147483647", says="there is no process")
        self.assert_refused("top", "-d", "soon", says="--delay takes seconds")


class Screen(Top):
    def test_keys_and_resizing(self):
        self.serve_meter()
        self.launch(LIFECYCLE, "hangs")
        terminal = Terminal(self)
        terminal.type(SOJOURN, "top", "-d", "0.1")
        terminal.wait_for("now asleep")
        terminal.wait_for_match(r"(?m)^cpu +meter +trend -> +first +second")
        terminal.wait_for_match(r"(?m)^ +0 +on +[▁-█ ]*[▁-█] .*/s")
        terminal.wait_for_match(r"\A(.*\n){23}q quit")
        terminal.press("i")
        terminal.wait_for("Programs: last interval")
        terminal.press("Right")
        terminal.wait_for_match(r"trend -> +second")
        terminal.wait_for("(entries 2-2 of 2)")
        terminal.tmux("resize-window", "-x", 60, "-y", 12)
        terminal.wait_for_match(r"\A(.*\n){11}q quit")
        terminal.press("End")
        terminal.wait_for("asleep in outer/stuck")
        terminal.press("q")
        terminal.wait_for("READY>")

    def test_256_cpus_scroll(self):
        cpus = self.folder / "sys" / "devices" / "system" / "cpu"
        cpus.mkdir(parents=True)
        for name in ("online", "present", "possible"):
            (cpus / name).write_text("0-255\n")
        self.serve_meter(SOJOURN_SYSFS=self.folder / "sys")
        terminal = Terminal(self)
        terminal.type(SOJOURN, "top")
        terminal.wait_for("of 256)")
        terminal.wait_for("No program of yours")
        terminal.press("Tab", "End")
        terminal.wait_for("-256 of 256)")
        terminal.wait_for_match(r"(?m)^cpu +meter(.*\n)+255 +on")


unittest.main()
