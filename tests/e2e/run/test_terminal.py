"""The summary and job control in a real terminal."""
import unicodedata
import unittest

from support import BUILD, SOJOURN, Case, program, wait_until
from support.recordings import Recording
from support.terminal import Terminal

SERVER = BUILD / "examples" / "server"


def columns(text):
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in text)


class Summary(Case):
    def test_bars_colours_and_bottlenecks(self):
        terminal = Terminal(self, ours=[SERVER])
        screen = terminal.run(SOJOURN, "run", SERVER)
        self.assertRegex(screen, r"(?m)^  worker +3 .*■{8}")
        self.assertRegex(screen, r"What set the elapsed time\n.*s +\d+% ")
        self.assertIn("\x1b[38;5;", terminal.screen("-e"))

    def test_no_colour_and_no_unicode(self):
        terminal = Terminal(self, NO_COLOR=1, LC_ALL="C")
        self.assertRegex(terminal.run(SOJOURN, "run", "sleep", "0.1"), r"(?m)^sleep .*\.\.")
        self.assertNotIn("\x1b[", terminal.screen("-e"))
        self.assertNotRegex(self.sojourn("run", "sleep", "0.1").stderr, r"[\x1b■█]")

    def test_a_parallel_build_fits_one_screen(self):
        for number in range(12):
            (self.folder / f"unit{number}.c").write_text(f"int unit{number};\n")
        tools = "ls; cat /dev/null; sort /dev/null; wc /dev/null; date; id; uname; od /dev/null"
        (self.folder / "Makefile").write_text(
            "all: $(patsubst %.c,%.o,$(wildcard *.c))\n"
            f"\t({tools}; du; df; tr a b </dev/null; head /dev/null; seq 1; nproc) >/dev/null\n")
        screen = Terminal(self).run(SOJOURN, "run", "make", "-s", "-j4")
        self.assertTrue(screen.startswith("sojourn: make -s -j4\n"), screen)
        self.assertRegex(screen, r"(?m)^cc1 ")
        self.assertRegex(screen, r"\(\d+ more kinds\)")
        self.assertRegex(self.sojourn("report", "--summary").stdout, r"(?m)^cc1 +12 ")

    def test_on_a_full_screen_the_table_of_locks_gives_way_to_the_regions(self):
        def summary(region_count):
            recording = Recording()
            for number in range(region_count):
                region = recording.region(f"step{number}", run=40, sleep=30, lock=50)
            for number in range(5):
                recording.lock(f"lock{number}", 50 - number, region)
            recording.save(self.folder / f"{region_count}.sjr")
            return self.sojourn("report", "--summary", f"{region_count}.sjr").stdout

        self.assertRegex(summary(2), r"(?m)^lock0 ")
        full = summary(8)
        self.assertLess(len(full.splitlines()), 24)
        self.assertEqual(full.count("\nstep"), 8, full)
        self.assertIn("(Also in `sojourn report`: locks)", full)
        self.assertIn("waiting for lock0", full)

    def test_many_odd_names_fit_a_narrow_screen_in_straight_columns(self):
        names = ["温度" * 30, "\x1b[2Jclear", "long " * 99] + [f"step {n}" for n in range(50)]
        self.sojourn("run", program("timers"), "named", *names)
        for width in (60, 80):
            terminal = Terminal(self, width=width, height=150)
            summary = terminal.run(SOJOURN, "report", "--summary")
            self.assertLessEqual(len(summary.rstrip().splitlines()), 24)
            self.assertRegex(summary, r"\(\d+ more in `sojourn report`\)")
            table, = (block.splitlines() for block in terminal.run(SOJOURN, "report").split("\n\n")
                      if block.startswith("region "))
            self.assertEqual(len(table), 1 + len(names))
            self.assertEqual(len({columns(line) for line in table}), 1, table)
            self.assertIn("\\x1b[2J", table[2])

    def test_the_program_owns_the_terminal_and_job_control_works(self):
        terminal = Terminal(self, height=60)
        script = 'test -t 0 -a -t 1 && echo $((6 * 7)) && while read x; do echo "got $x"; done'
        terminal.type(SOJOURN, "run", "sh", "-c", script)
        terminal.wait_for("42\n")
        terminal.press("one", "Enter")
        terminal.wait_for("got one")
        terminal.press("C-z")
        terminal.wait_for("Stopped")
        terminal.wait_for("\nREADY>")
        terminal.press("fg >/dev/null", "Enter")
        wait_until(lambda: "sojourn" in terminal.tmux("display", "-p", "#{pane_current_command}"),
                   "the job is in the foreground")
        terminal.press("two", "Enter")
        terminal.wait_for("got two")
        terminal.press("C-c")
        terminal.wait_for("killed by SIGINT")
        terminal.press("echo status $?", "Enter")
        terminal.wait_for("status 130")


unittest.main()
