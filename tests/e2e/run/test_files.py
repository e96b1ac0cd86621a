"""No result is lost, doubled or shown to others on its way into a file."""

import fcntl
import json
import os
import pathlib
import resource
import shutil
import signal
import sqlite3
import unittest

from support import NOBODY, SOJOURN, Case, program, wait_until

WAIT_FOR_GO = "touch ready-$0; until [ -e go ]; do sleep 0.02; done"


class FilesCase(Case):
    def record(self, name, *command):
        self.sojourn("run", "--save", name, "--", *(command or ["true"]))
        return self.folder / name

    def commands_in(self, *names):
        report = json.loads(self.sojourn("report", "--format", "json", *names).stdout)
        return [run["command"] for run in report["runs"]]

    def names(self):
        return sorted(os.listdir(self.folder))

    def mode(self, name):
        return (self.folder / name).stat().st_mode & 0o777


class Privacy(FilesCase):
    def test_new_files_are_private(self):
        self.sojourn("run", "-o", "page.html", "true", umask=0o022)
        self.sojourn("report", "--save", "copy.sjr", "-o", "report.json", umask=0o022)
        self.sojourn("gc", "-o", "trace.txt", "true", umask=0o022)
        self.assertEqual({name: self.mode(name) for name in self.names()}, dict.fromkeys(
            ["page.html", "sojourn.sjr", "copy.sjr", "report.json", "trace.txt"], 0o600))

    def test_a_file_keeps_its_mode_and_a_link_stays_a_link(self):
        (self.folder / "link.txt").symlink_to("real.txt")
        for mode in (None, 0o664, 0o640):
            for name in ("real.txt", "sojourn.sjr") if mode else ():
                (self.folder / name).chmod(mode)
            self.sojourn("run", "-o", "link.txt", "true", umask=0o077)
            self.assertEqual({self.mode("real.txt"), self.mode("sojourn.sjr")}, {mode or 0o600})
        self.assertTrue((self.folder / "link.txt").is_symlink())

    @unittest.skipIf(os.geteuid(), "needs root")
    def test_a_file_keeps_its_owner(self):
        os.chown(self.record("a.sjr"), NOBODY, NOBODY)
        self.assertEqual(self.record("a.sjr").stat().st_uid, NOBODY)

    @unittest.skipIf(os.geteuid(), "needs root")
    def test_a_mounted_file_is_written_in_place(self):
        if self.execute("unshare", "--mount", "true", status=None).returncode:
            self.skipTest("needs mount namespaces")
        for name in ("outside.sjr", "inside.sjr"):
            (self.folder / name).touch()
        self.execute("unshare", "--mount", "sh", "-c",
                     'mount --bind outside.sjr inside.sjr && "$0" run --save inside.sjr true',
                     SOJOURN)
        self.assertEqual(self.commands_in("outside.sjr"), ["true"])


class Refusals(FilesCase):
    def assert_kept(self, name, *arguments, says, status=2, **options):
        before = (self.folder / name).read_bytes()
        self.assert_refused(*arguments, says=says, status=status, **options)
        self.assertEqual((self.folder / name).read_bytes(), before)

    def test_inputs_are_kept(self):
        self.record("a.sjr")
        self.assert_kept("a.sjr", "report", "a.sjr", "--depth", "1", "--save", "./a.sjr",
                         says="an input")
        self.assert_kept("a.sjr", "lockstat", "--read", "a.sjr", "--save", "a.sjr", says="an input")
        (self.folder / "data.csv").write_text("1,2\n")
        for word in ("data.csv", "--from=data.csv"):
            self.assert_kept("data.csv", "run", "-o", "data.csv", "echo", word, says="an input",
                             status=125)
        with open(self.folder / "data.csv") as data:
            self.assert_kept("data.csv", "gc", "-o", "data.csv", "--read", "-", stdin=data,
                             says="standard input")

    def test_recordings_databases_and_programs_are_kept(self):
        self.record("result")
        self.assert_kept("result", "run", "-o", "result", "true", says="the recording", status=125)
        database = sqlite3.connect(self.folder / "other.sjr")
        database.execute("CREATE TABLE kept (x)")
        database.close()
        self.assert_kept("other.sjr", "report", "result", "--save", "other.sjr", says="database")
        shutil.copy(shutil.which("true"), self.folder / "server")
        self.assert_kept("server", "run", "-o", "server", "true", says="a program", status=125)
        (self.folder / "job.py").write_text("print(1)\n")
        self.assert_kept("job.py", "run", "--save", "job.py", "true", says="no recording",
                         status=125)

    def test_the_librarys_own_report_spares_a_recording_and_a_log(self):
        before = self.record("a.sjr").read_bytes()
        said = self.execute(program("timers"), "forms", env={"SOJOURN_REPORT": "a.sjr"}).stderr
        self.assertRegex(said, r"(?sm)would overwrite the recording.*^same +10 ")
        self.assertEqual((self.folder / "a.sjr").read_bytes(), before)
        (self.folder / "log").write_text("earlier\n")
        with open(self.folder / "log", "a") as log:
            self.execute(program("timers"), "forms", env={"SOJOURN_REPORT": "/dev/stdout"},
                         stdout=log)
        self.assertRegex((self.folder / "log").read_text(), r"(?sm)\Aearlier.*^same +10 ")

    def test_the_name_says_the_format(self):
        self.record("a.sjr")
        self.assert_refused("report", "a.sjr", "-o", "b.sjr", says="use --save b.sjr")
        self.assert_refused("report", "a.sjr", "--save", "b.html", says="use -o b.html")
        self.assert_refused("report", "a.sjr", "-o", "b.json.gz", says="cannot write a .gz file")
        self.assert_refused("report", "a.sjr", "-o", "b", "--save", "./b", says="cannot both")
        self.assert_refused("run", "-o", "/dev/fd/3", "true", says="Bad file", status=125)
        self.assertEqual(self.names(), ["a.sjr"])

    def test_stat_goes_by_the_name_too(self):
        stat = ("stat", "-e", "duration_time")
        self.sojourn(*stat, "-o", "x.html", "true")
        self.assertRegex((self.folder / "x.html").read_text()[:20].lower(), "^<!doctype html")
        self.sojourn(*stat, "-x,", "-o", "x.csv", "true")
        self.assertRegex((self.folder / "x.csv").read_text(), r"\n\d+,ns,duration_time,")


class Failures(FilesCase):
    def test_every_command_tells_of_a_full_disk(self):
        self.record("a.sjr")
        for status, *arguments in ((125, "lockstat", "--user", "true"), (2, "report", "a.sjr"),
                                   (2, "lockstat", "--read", "a.sjr"), (2, "list", "software"),
                                   (125, "gc", "-o", "-", "true"), (2, "diff", "a.sjr", "a.sjr"),
                                   (2, "run", "--help"), (2, "--version")):
            with self.subTest(arguments), open("/dev/full", "w") as full:
                self.assert_refused(*arguments, stdout=full, status=status, says="No space left")
        self.assertEqual(self.sojourn("recover").stdout.count("Saved"), 2)

    def test_a_failed_write_leaves_the_old_file(self):
        self.record("a.sjr")
        old = self.record("b.sjr").read_bytes()
        (self.folder / "page.html").write_text("old")
        for option in (("-o", "page.html"), ("--save", "b.sjr")):
            self.assert_refused("report", "a.sjr", *option, says="cannot write", preexec_fn=lambda:
                                resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
        self.assertEqual((self.folder / "page.html").read_text(), "old")
        self.assertEqual((self.folder / "b.sjr").read_bytes(), old)
        self.assertEqual(self.names(), ["a.sjr", "b.sjr", "page.html"])

    def test_a_folder_that_is_made_again(self):
        (self.folder / "out").mkdir()
        self.sojourn("run", "-o", "out/a.txt", "--save", "out/a.sjr", "sh", "-c",
                     "rm -r out && mkdir out")
        self.assertEqual(sorted(os.listdir(self.folder / "out")), ["a.sjr", "a.txt"])
        self.sojourn("run", "-o", "b.txt", "sh", "-c", "cd .. && rm -r out && mkdir out",
                     cwd=self.folder / "out")
        self.assertEqual(sorted(os.listdir(self.folder / "out")), ["b.txt", "sojourn.sjr"])

    def test_what_was_printed_before_the_file_was_deleted_is_kept(self):
        (self.folder / "out").mkdir()
        self.sojourn("stat", "-e", "duration_time", "-I", "10", "-o", "out/a.txt", "sh", "-c",
                     "until [ -s out/a.txt ]; do sleep 0.02; done; rm -r out; mkdir out")
        self.assertRegex((self.folder / "out/a.txt").read_text(), r"(?s)^# started.*duration_time")

    def test_a_log_that_the_program_writes_too_keeps_both(self):
        self.execute("sh", "-c", '"$0" run --no-save -o log echo its own >>log', SOJOURN)
        self.assertRegex((self.folder / "log").read_text(), r"(?s)^its own\n.*elapsed")

    def test_a_fifo_is_waited_for_until_a_reader_or_a_signal_comes(self):
        os.mkfifo(self.folder / "fifo")
        process = self.start(SOJOURN, "run", "--no-save", "-o", "fifo", "true")
        self.assertIn("elapsed", (self.folder / "fifo").read_text())
        self.assertEqual(process.wait(60), 0)

        process = self.start(SOJOURN, "run", "--no-save", "-o", "fifo", "touch", "ran")
        wchan = pathlib.Path(f"/proc/{process.pid}/wchan")
        wait_until(lambda: "poll" in wchan.read_text(), "it waits")
        process.send_signal(signal.SIGTERM)
        self.assertNotEqual(process.wait(60), 0)
        self.assertEqual(self.names(), ["fifo"])

    def test_a_signal_ends_the_wait_for_a_reader_that_does_not_read(self):
        process = self.start(SOJOURN, "run", "--format", "html", "-o", "-", "true")
        wchan = pathlib.Path(f"/proc/{process.pid}/wchan")
        wait_until(lambda: "pipe_write" in wchan.read_text(), "the pipe is full")
        process.send_signal(signal.SIGTERM)
        self.assertNotEqual(process.wait(60), 0)
        self.assertEqual(self.commands_in("sojourn.sjr"), ["true"])

    def test_the_programs_status_outranks_a_reader_that_has_left(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.sojourn("run", "sh", "-c", "exit 3", stderr=writer, status=3)
        self.sojourn("lockstat", "--user", "sh", "-c", "exit 3", stdout=writer, status=3)
        self.sojourn("stat", "-e", "duration_time", "sh", "-c", "exit 3", stderr=writer, status=3)


class Overlaps(FilesCase):
    def overlap(self, *options):
        runs = [self.start(SOJOURN, "run", *options, "sh", "-c", WAIT_FOR_GO, job) for job in "abc"]
        wait_until(lambda: len(list(self.folder.glob("ready-*"))) == 3, "all have begun")
        (self.folder / "go").touch()
        said = [run.communicate(timeout=60)[1] for run in runs]
        self.assertEqual([run.returncode for run in runs], [0, 0, 0], said)
        return said

    def test_each_run_finds_its_recording_where_it_said(self):
        self.sojourn("run", "true")
        for job, said in zip("abc", self.overlap()):
            name = said.split("Saved to ")[1].split()[0].rstrip(".")
            self.assertEqual([command[-1] for command in self.commands_in(name)], [job])
        self.assertEqual(self.commands_in("sojourn.sjr.old"), ["true"])

    def test_names_that_were_given_get_numbers(self):
        self.overlap("--save", "x.sjr", "-o", "x.json")
        self.assertEqual(len(set(self.commands_in("x.sjr", "x-2.sjr", "x-3.sjr"))), 3)
        self.assertEqual(len({json.loads((self.folder / name).read_text())["runs"][0]["command"]
                              for name in ("x.json", "x-2.json", "x-3.json")}), 3)

    def test_a_file_that_another_run_still_writes_is_left_to_it(self):
        with open(self.folder / "x.txt", "w") as busy:
            fcntl.flock(busy, fcntl.LOCK_EX)
            said = self.sojourn("run", "--no-save", "-o", "x.txt", "true").stderr
        self.assertIn("this report is x-2.txt", said)
        self.assertEqual(self.names(), ["x-2.txt", "x.txt"])


class Repeats(FilesCase):
    def test_a_run_counts_once(self):
        shutil.copy(self.record("a.sjr"), self.folder / "copy.sjr")
        self.record("b.sjr", "echo")
        self.assertEqual(self.commands_in("a.sjr", "./a.sjr", "b.sjr", "copy.sjr"),
                         ["true", "echo"])
        self.sojourn("report", "a.sjr", "b.sjr", "--save", "both.sjr")
        self.assertEqual(self.commands_in("both.sjr", "b.sjr"), ["true", "echo"])
        self.assert_refused("report", "a.sjr", "both.sjr", says="both.sjr holds the run of an")

    def test_a_copy_is_no_repeat_for_diff(self):
        (self.folder / "runs").mkdir()
        shutil.copy(self.record("runs/a.sjr"), self.folder / "runs/copy.sjr")
        diff = json.loads(self.sojourn("diff", "--format", "json", "runs", "runs/a.sjr").stdout)
        self.assertEqual(diff["old"]["runs"], 1)

    def test_lockstat_reads_several(self):
        self.record("a.sjr")
        self.record("b.sjr")
        report = self.sojourn("lockstat", "--read", "a.sjr", "--read", "b.sjr", "--format", "json")
        self.assertEqual(len(json.loads(report.stdout)["runs"]), 2)

    def test_two_values_for_one_option_are_refused(self):
        self.record("a.sjr")
        self.assert_refused("report", "a.sjr", "-o", "x", "--output", "y",
                            says="--output is given twice, as 'x' and as 'y'")
        self.assert_refused("report", "a.sjr", "--depth", "1", "--depth=2", says="given twice")
        self.sojourn("report", "a.sjr", "--depth", "1", "--depth", "1")

    def test_lists_add_up(self):
        pids = [self.start("sleep", "600").pid for _ in range(2)]
        said = self.sojourn("stat", "-e", "duration_time", "-p", pids[0], "-p", pids[1], "true")
        self.assertIn(f"{pids[0]},{pids[1]}", said.stderr)


if __name__ == "__main__":
    unittest.main()
