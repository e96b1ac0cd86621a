"""Recordings, and the ways to print them."""
import csv
import gzip
import io
import json
import sqlite3
import unittest

from support import SOJOURN, SOURCE, Case, program, regions, threads
from support.recordings import Recording

TIMERS = program("timers")


def paths(profile):
    return ["/".join(region["path"]) for region in regions(profile)]


class Reports(Case):
    def setUp(self):
        super().setUp()
        self.sojourn("run", "-o", "live.json", TIMERS, "forms")
        self.recording = self.folder / "sojourn.sjr"

    def report(self, *arguments):
        return self.read_profile(self.sojourn("report", "--format", "json", *arguments).stdout)

    def edit(self, statement):
        database = sqlite3.connect(self.recording)
        database.executescript(statement)
        database.close()

    def test_a_recording_holds_all_that_the_run_reported(self):
        live = json.loads((self.folder / "live.json").read_text())
        saved = self.report()
        for thread in threads(live) + threads(saved):
            thread["regions"].sort(key=lambda region: region["path"])
        self.assertEqual(saved, live)
        for key in ("locks", "collections", "counters", "meter", "drops", "warnings"):
            self.assertEqual(saved[key], [])

    def test_filters(self):
        self.assertEqual(paths(self.report("--depth", "1")),
                         ["same", "outer", "reused 0", "reused 1"])
        self.assertEqual(paths(self.report("--region", "reused*")), ["reused 0", "reused 1"])
        self.assertEqual(paths(self.report("--region", "outer/first")),
                         ["outer", "outer/first", "outer/first/late"])
        self.sojourn("run", TIMERS, "concurrent")
        tid = threads(self.report())[2]["tid"]
        self.assertEqual([each["tid"] for each in threads(self.report("--thread", tid))], [tid])
        self.assertEqual(len(threads(self.report("--thread", "tim*"))), 5)
        self.assertEqual(self.sojourn("report", "--per-thread").stdout.count("  shared "), 5)

    def test_depth_hides_no_lock_or_collection(self):
        recording = Recording()
        recording.region("outer", lock=5, gc=5)
        inner = recording.region("outer", "inner", lock=5, gc=5)
        recording.lock("grid_lock", 5, inner)
        recording.add("collections", process=0, runtime="python", cause="auto", region=inner)
        shallow = self.report("--depth", "1", recording.save(self.folder / "deep.sjr"))
        self.assertEqual([each["region"] for each in shallow["locks"] + shallow["collections"]],
                         [["outer"], ["outer"]])

    def test_a_wait_spread_over_regions_is_not_laid_on_one(self):
        recording = Recording()
        for name, ms in (("a", 200), ("b", 300)):
            recording.lock("grid_lock", ms, recording.region(name, lock=ms), holder=f"hold_{name}")
        self.assertIn("500 ms waiting for grid_lock, 60% of it in b, held most by hold_b",
                      self.sojourn("report", recording.save(self.folder / "spread.sjr")).stdout)

    def test_sorting_keeps_the_tree(self):
        self.assertEqual(paths(self.report("--sort", "calls", "--depth", "2")),
                         ["same", "outer", "outer/second", "outer/first", "reused 0", "reused 1"])
        text = self.sojourn("report", "--sort", "name", "--depth", "1").stdout
        self.assertRegex(text, r"\nouter .*\nreused 0 .*\nreused 1 .*\nsame ")

    def test_several_recordings_are_merged(self):
        self.sojourn("run", TIMERS, "forms")
        merged = self.report("sojourn.sjr", "sojourn.sjr.old")
        later, earlier = merged["processes"]
        self.assertEqual((later["id"], earlier["id"], earlier["start_ns"]), (0, 1, 0))
        self.assertGreater(later["start_ns"], 0)
        text = self.sojourn("report", "sojourn.sjr", "sojourn.sjr.old").stdout
        self.assertRegex(text, r"(?m)^same +2 +20 ")

    def test_csv_is_safe_in_a_spreadsheet(self):
        names = ["=1+1", "a,\"b\"\nc", "\x1b[2J", "温度"]
        self.sojourn("run", TIMERS, "named", *names)
        self.sojourn("report", "-o", "out.csv")
        rows = list(csv.DictReader(io.StringIO((self.folder / "out.csv").read_text())))
        self.assertEqual([row["path"] for row in rows],
                         ["", "'=1+1", names[1], "\\x1b[2J", "温度"])
        self.assertEqual([row["calls"] for row in rows], [""] + ["1"] * 4)
        self.assertEqual({row["gc_ns"] for row in rows}, {""})
        table = self.sojourn("report", "--format", "csv", "--table", "processes").stdout
        self.assertEqual([row["name"] for row in csv.DictReader(io.StringIO(table))], ["timers"])

    def test_users_can_query_a_recording(self):
        query = ("SELECT name, sum(value ->> 1) FROM regions, json_each(histogram) "
                 "WHERE name = 'same'")
        self.assertEqual(self.execute("sqlite3", "sojourn.sjr", query).stdout, "same|10\n")

    def test_columns_and_tables_that_are_missing_read_as_null(self):
        self.edit("ALTER TABLE regions DROP COLUMN p90_ns; DROP TABLE locks; VACUUM")
        self.assertIsNone(self.region(self.report(), "same")["p90_ns"])

    def test_every_stored_format_opens(self):
        samples = list((SOURCE / "tests" / "store" / "formats").glob("*.sjr"))
        self.assertTrue(samples)
        for sample in samples:
            self.assertEqual(self.region(self.report(sample), "outer", "second")["calls"], 3)
            self.sojourn("report", "--save", "copy.sjr", sample)
            stored = sqlite3.connect(f"file:{sample}?immutable=1", uri=True)
            copy = sqlite3.connect(self.folder / "copy.sjr")
            version, = stored.execute("PRAGMA user_version").fetchone()
            for table, in stored.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                rows = stored.execute(f"SELECT * FROM {table} ORDER BY id")
                columns = ", ".join(
                    f"(SELECT text FROM stack_texts WHERE id = {table}.{name})"
                    if version == 1 and name in ("stack", "holder_stack") else f"[{name}]"
                    for name, *_ in rows.description)
                copied = copy.execute(f"SELECT {columns} FROM {table} ORDER BY id")
                self.assertEqual(copied.fetchall(), rows.fetchall(), (sample.name, table))

    def test_files_that_are_no_recording(self):
        whole = self.recording.read_bytes()
        sqlite3.connect(self.folder / "other").execute("CREATE TABLE t (x)").connection.close()
        for contents, says in ((b"", "is empty"), (b"hello\n" * 99, "not a Sojourn recording"),
                               (whole[:50], "truncated"), (whole[:-1], "truncated"),
                               (gzip.compress(whole), "gunzip"),
                               ((self.folder / "other").read_bytes(), "an SQLite database, but"),
                               (whole[:4096] + bytes(len(whole) - 4096), "is damaged")):
            (self.folder / "bad").write_bytes(contents)
            self.assert_refused("report", "sojourn.sjr", "bad", says=says)
        self.assert_refused("report", "absent", says="No such file")
        self.assert_refused("report", "/dev/null", says="not a recording")

    def test_impossible_contents(self):
        whole = self.recording.read_bytes()
        for statement, says in (("PRAGMA user_version = 99", "newer version"),
                                ("UPDATE regions SET parent = id", "impossible parent"),
                                ("UPDATE regions SET thread = 9", "impossible thread"),
                                ("UPDATE regions SET name = NULL", "impossible name"),
                                ("DELETE FROM regions WHERE id = 1", "row 1 of regions"),
                                ("DROP TABLE threads", "is damaged")):
            self.recording.write_bytes(whole)
            self.edit(statement)
            self.assert_refused("report", says=says)

    def test_bad_options_lose_nothing(self):
        whole = self.recording.read_bytes()
        for flags, says in ((["-o", "sojourn.sjr"], "would overwrite an input"),
                            (["--sort", "size"], "cannot sort by 'size'"),
                            (["--depth", "0"], "whole number from 1"),
                            (["--region", "nothing"], "no region's name or path matches"),
                            (["--thread", "1"], "no thread's name or tid matches"),
                            (["--format", "csv", "--table", "x"], "no table 'x'"),
                            (["-o", "/dev/full"], "No space left")):
            self.assert_refused("report", *flags, says=says)
        self.assertEqual(self.recording.read_bytes(), whole)

    def test_doctor_tells_what_works(self):
        def verdicts(*prefix, **options):
            output = self.execute(*prefix, SOJOURN, "doctor", "--format", "json", **options).stdout
            return {check["name"]: check["verdict"] for check in json.loads(output)}
        found = verdicts()
        for name in ("shared memory", "waiting stacks", "Python", "Ruby", "Node", "Java"):
            self.assertEqual(found[name], "ok", name)

        # A program of that name that is no Python, and no other runtime.
        (self.folder / "python3").symlink_to("/bin/true")
        few = {"PATH": self.folder}
        found = verdicts(env=few)
        self.assertEqual((found["Python"], found["Java"]), ("limited", "off"))

        hampered = verdicts(program("without_perf"), env={"SOJOURN_TMPDIR": "/nonexistent", **few})
        self.assertEqual((hampered["running stacks"], hampered["attaching"]), ("ok", "limited"))
        self.assertEqual((hampered["shared memory"], hampered["context switches"]),
                         ("off", "limited"))
        self.assertRegex(self.sojourn("doctor", env=few).stdout, r"(?m)^ok +preloaded library")


unittest.main()
