"""The program's descriptors, signals and status are as without Sojourn."""
import os
import signal
import subprocess
import unittest

from support import SOJOURN, Case, program


class Transparency(Case):
    def assert_same(self, *command, **options):
        bare = self.execute(*command, status=None, **options)
        measured = self.measure(*command, status=bare.returncode, **options)
        self.assertEqual((measured.stdout, measured.stderr), (bare.stdout, bare.stderr))
        return measured

    def test_streams_and_status(self):
        result = self.assert_same("sh", "-c", "cat; echo oops >&2; exit 42", input="a\0b\udcff\n")
        self.assertEqual(result.stdout, "a\0b\udcff\n")

    def test_no_descriptor_is_added_or_lost(self):
        with open("/dev/null") as extra:
            self.assert_same("ls", "/proc/self/fd", pass_fds=[extra.fileno()])
        self.assert_same("ls", "/proc/self/fd", preexec_fn=lambda: os.close(0))

    def test_signal_mask_and_dispositions_are_passed_on(self):
        def unusual():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        for prepare in (None, unusual):
            self.assert_same("grep", "^Sig[BI]", "/proc/self/status", preexec_fn=prepare)

    def test_only_a_signal_that_libc_keeps_for_itself_is_caught(self):
        command = "sed", "-n", "s/^SigCgt://p", "/proc/self/status"
        added = int(self.measure(*command).stdout, 16) ^ int(self.execute(*command).stdout, 16)
        self.assertIn(added, (0, 1 << 32))

    def test_a_reader_sees_the_program_close_its_output(self):
        sojourn = self.start(SOJOURN, "run", "sh", "-c", "echo early; exec >&-; read line",
                             stdin=subprocess.PIPE)
        self.assertEqual(sojourn.stdout.read(), "early\n")
        self.assertIsNone(sojourn.poll())
        sojourn.stdin.close()
        self.assertEqual(sojourn.wait(), 1)

    def test_a_closed_stderr_costs_neither_status_nor_recording(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.sojourn("run", "sh", "-c", "exit 6", status=6, stderr=writer)
        os.close(writer)
        self.assertIn("exit 6", self.sojourn("report").stdout)

    def test_the_users_own_preload_stays_first(self):
        result = self.measure("sh", "-c", "echo $LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"})
        self.assertRegex(result.stdout, r"^libm.so.6:/")

    def test_options_after_the_command_are_its_own(self):
        self.assertEqual(self.sojourn("run", "echo", "--save", "-o").stdout, "--save -o\n")

    def test_without_shared_memory_the_program_still_runs(self):
        result = self.measure(program("timers"), "forms", env={"SOJOURN_TMPDIR": "/nonexistent"})
        self.assertIn("regions were not measured", result.profile["warnings"][0])
        self.assertGreater(result.profile["processes"][0]["time"]["run_ns"], 0)


class BadInput(Case):
    def test_commands_that_cannot_run(self):
        (self.folder / "data").write_text("")
        self.assert_refused("run", status=125, says="needs a command")
        self.assert_refused("run", "no-such-thing", status=127, says="command not found")
        self.assert_refused("run", "./data", status=126, says="./data: Permission denied")
        self.assertEqual(os.listdir(self.folder), ["data"])

    def test_mistakes_show_before_the_program_starts(self):
        for flags, says in (
                (["--save", "/nonexistent/x.sjr"], "/nonexistent/x.sjr: No such file"),
                (["--save", "."], "is a directory"),
                (["--save", "/dev/null"], "not a regular file"),
                (["--save", ""], "No such file"),
                (["-o", "/nonexistent/x"], "cannot write the report"),
                (["--save", "x", "-o", "x"], "cannot both go to"),
                (["--format", "xml"], "no format 'xml'"),
                (["--sav", "x"], "did you mean --save?"),
                (["--no-save=1"], "takes no value"),
                (["--no-save", "--save", "x"], "contradict")):
            self.assert_refused("run", *flags, "touch", "ran", status=125, says=says)
        self.assertEqual(os.listdir(self.folder), [])

    def test_a_failed_start_keeps_earlier_files(self):
        self.sojourn("run", "-o", "report.txt", "true")
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        self.sojourn("run", "-o", "report.txt", "no-such-thing", status=127)
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)

    def test_unknown_command(self):
        self.assert_refused("reprot", says="did you mean `sojourn report`?")


class Saving(Case):
    def test_the_previous_recording_is_kept(self):
        self.sojourn("run", "echo", "first")
        self.sojourn("run", "echo", "second")
        self.assertIn("echo first", self.sojourn("report", "sojourn.sjr.old").stdout)
        self.assertIn("echo second", self.sojourn("report").stdout)

    def test_pid_and_rank_in_names(self):
        pid = self.sojourn("run", "--save", "a.%p.%%", "sh", "-c", "echo $$").stdout.strip()
        self.sojourn("run", "true", env={"PMI_RANK": 3, "PMI_SIZE": 4})
        self.assertEqual(sorted(os.listdir(self.folder)), [f"a.{pid}.%", "sojourn.3.sjr"])


unittest.main()
