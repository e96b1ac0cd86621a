"""lockstat's options and layout, on a recording whose every figure is known."""

import contextlib
import csv
import json
import os
import sqlite3
import unittest

from support import Case

PUT = "put+0x10 (map.c:7)"
GET = "get+0x20 (map.c:30)"
LOCKS = [
    dict(lock="table", address="0x1000", caller=PUT, holder=GET, count=600, total_ns=60_000,
         stack=f"{PUT}\nserve+0x4\nmain+0x8", histogram="[[96,400],[384,200]]"),
    dict(lock="table+0x40", address="0x1040", caller="put+0x50 (map.c:9)", count=300,
         total_ns=900_000, stack="put+0x50 (map.c:9)\nput+0x60\nmain+0x8"),
    dict(lock="queue", address="0x2000", caller=GET, count=100, total_ns=40_000,
         stack=f"{GET}\nmain+0x8"),
    dict(event="rw-block", access="read", lock="tree\x1b[2J\t", caller=GET, count=4, readers=10,
         total_ns=4000),
    dict(event="error-relock", lock="queue", caller=GET, count=1),
    dict(event="from-a-later-release", lock="queue", caller=GET, count=1),
    dict(space="kernel", event="spin-spin", lock="dentry[0xffff10]", caller="dput+0x1", count=5,
         total_ns=100_000_000),
    dict(space="kernel", event="rw-spin", caller="munmap+0x2", total_ns=150_000_000,
         estimated="total_ns"),
]


class Layout(Case):
    def setUp(self):
        super().setUp()
        self.sojourn("run", "--save", "known.sjr", "true")
        self.change("UPDATE runs SET elapsed_ns = 2000000000", "DELETE FROM lock_watches")
        for lock in LOCKS:
            self.insert("locks",
                        **{"process": 0, "space": "user", "event": "adaptive-spin", **lock})
        self.insert("lock_watches", run=0, space="user", scope="command")
        self.insert("lock_watches", run=0, space="kernel", scope="system", spin_ns=100_000_000,
                    untraced_spin_ns=150_000_000, untraced_samples=75, system_cpu_ns=10**9)

    def change(self, *statements, values=()):
        with contextlib.closing(sqlite3.connect(self.folder / "known.sjr")) as database, database:
            for statement in statements:
                database.execute(statement, values)

    def insert(self, table, **row):
        self.change(f"INSERT INTO {table} (id, {', '.join(row)}) "
                    f"SELECT count(*){', ?' * len(row)} FROM {table}", values=list(row.values()))

    def text(self, *flags, **options):
        return self.sojourn("lockstat", "--read", "known.sjr", *flags, **options).stdout

    def rows(self, *flags):
        """The titles and rows of the first section, with single blanks."""
        lines = self.text("-e", "adaptive-spin", "--user", *flags).splitlines()[5:]
        return [" ".join(line.split()) for line in lines if line.strip("-")
                and "held by" not in line]

    def test_what_was_not_watched_is_not_reported_as_having_had_no_events(self):
        self.change("UPDATE lock_watches SET events = 'adaptive-spin'",
                    "DELETE FROM lock_watches WHERE space = 'kernel'")
        for flag, says in (("-H", "without adaptive-hold, spin-hold, rw-hold"),
                           ("-I", "without samples"), ("--kernel", "no kernel locks were watched")):
            self.assert_refused("lockstat", "--read", "known.sjr", flag, says=says)
        self.assertIn("was recorded without rw-hold", self.text("-e", "adaptive-spin,rw-hold"))

    def test_default(self):
        self.assertEqual(self.text().splitlines()[:13], [
            "",
            "== User locks ==",
            "",
            "Adaptive mutex spin: 1000 events in 2.000 seconds (500 events/sec)",
            "",
            "Count indv cuml rcnt     nsec Lock       Caller",
            "-" * 72,
            "  600  60%  60% 1.00      100 table      put+0x10 (map.c:7)",
            "                                held by get+0x20 (map.c:30)",
            "  300  30%  90% 1.00     3000 table+0x40 put+0x50 (map.c:9)",
            "  100  10% 100% 1.00      400 queue      get+0x20 (map.c:30)",
            "-" * 72,
            ""])

    def test_other_sections(self):
        text = self.text()
        self.assertIn("R/W reader block: 4 events in 2.000 seconds (2 events/sec)", text)
        self.assertRegex(text, r"4 100% 100% 2\.50 +1000 tree\\")
        self.assertRegex(text, r"again by its holder: 1 events.*\n\nCount indv cuml rcnt Lock ")
        self.assertIn("== Kernel locks, whole system ==", text)
        self.assertIn("an estimate: R/W lock spin, ~150 ms", text)
        self.assertIn("Lock spinning was ~25.0% of 1.00 s of system CPU time", text)
        self.assertNotRegex(text, "[\x1b\t]")

    def test_reports(self):
        titles = "Count indv cuml rcnt nsec"
        cases = {
            ("-PD", "1"): [f"{titles} Lock Caller",
                           "300 90% 90% 1.00 3000 table+0x40 put+0x50 (map.c:9)"],
            ("-bRD1",): ["ops/s indv cuml rcnt Lock Caller", f"300 60% 60% 1.00 table {PUT}"],
            ("-ckD1",): [f"{titles} Lock Caller", "900 90% 90% 1.00 1066 table put"],
            ("-cwD1",): [f"{titles} Lock Hottest Caller", f"900 90% 90% 1.00 1066 table {PUT}"],
            ("-kWPD1",): [f"{titles} Hottest Lock Caller", "900 96% 96% 1.00 1066 table+0x40 put"],
            ("-gkW",): ["Count genr cuml rcnt nsec Hottest Lock Caller",
                        "1000 100% ---- 1.00 1000 table main", "900 90% ---- 1.00 1066 table put",
                        "600 60% ---- 1.00 100 table serve", "100 10% ---- 1.00 400 queue get"],
        }
        for flags, expected in cases.items():
            self.assertEqual(self.rows(*flags), expected, flags)

    def test_histogram_and_stack(self):
        self.assertIn("\n".join([
            "      nsec ------ Time Distribution ------ count     Stack",
            "        64 |@@@@@@@@@@@@@@@@@@@@           400       put+0x10 (map.c:7)",
            "       128 |                               0         serve+0x4",
            "       256 |@@@@@@@@@@                     200",
            "-----"]), self.text("-s", "2"))
        self.assertNotIn("Stack", self.text("-h"))
        self.assertIn("Time Distribution", self.text("-h"))

    def test_filters(self):
        cases = {
            ("-l", "table"): [600, 300], ("-l", "table,64"): [600], ("-l", "table+0x40"): [300],
            ("-l", "0x1040"): [300], ("-l", "0x1000,0x1001"): [600, 300, 100],
            ("-l", "q*", "-l", "dentry"): [100, 5], ("-f", "put,0x20"): [600],
            ("-f", "serve"): [600], ("-f", "get", "-l", "table"): [],
        }
        for flags, counts in cases.items():
            profile = json.loads(self.text("-e", "0-2", "--format", "json", *flags))
            self.assertEqual([lock["count"] for lock in profile["locks"]], counts, flags)
        self.assertIn("none matches -l", self.text("-l", "tabel"))

    def test_csv_is_of_locks(self):
        rows = list(csv.DictReader(self.text("--format", "csv", "-l", "table").splitlines()))
        self.assertEqual([row["count"] for row in rows], ["600", "300"])

    def test_parsable(self):
        self.insert("drops", what="things", count=1)
        result = self.sojourn("lockstat", "--read", "known.sjr", "-p", "-s", "2")
        lines = [line.split("\t") for line in result.stdout.splitlines()]
        self.assertEqual(lines[0],
                         ["adaptive-spin", "user", "n/a", "600", "1.00", "100", "60000", "table",
                          PUT, GET, "64:400,128:0,256:200", PUT, "serve+0x4"])
        self.assertEqual([len(line) for line in lines], [13, 13, 13, 11, 11, 11, 11])
        self.assertIn("Dropped: things", result.stderr)

    def test_traces_come_in_order_of_time(self):
        self.assert_refused("lockstat", "--read", "known.sjr", "-T", says="without -T")
        for start_ns, duration_ns in (2000, 70), (1000, 30):
            self.insert("lock_traces", tid=42, space="user", event="adaptive-spin", lock="queue",
                        caller="get", start_ns=start_ns, duration_ns=duration_ns)
        self.assertEqual(self.rows("-T")[1:], ["1 50% 50% 1.00 30 queue get 42 0.000001",
                                               "1 50% 100% 1.00 70 queue get 42 0.000002"])

    def test_a_process_that_was_not_entered_is_not_said_to_have_no_events(self):
        self.change("DELETE FROM locks")
        self.assertIn("No events in 2.000 seconds", self.text("--user"))
        self.change("UPDATE processes SET entered = 0")
        self.assertRegex(self.text("--user"),
                         r"\A\n== User locks ==\n\nn/a: true \(pid \d+\)[^\n]+\n\Z")


class Usage(Case):
    def test_mistakes_get_one_line_and_run_nothing(self):
        cases = {
            ("-e", "adaptive"): "no event 'adaptive'", ("-e", "3-99"): "no event '3-99'",
            ("-e", ""): "no event ''", ("-b", "-h"): "-b shows counts only",
            ("-s", "65"): "1 to 64",
            ("-i", "50"): "add -I", ("-gT",): "choose one", ("--user", "--kernel"): "give neither",
            ("-H", "--kernel"): "no tracepoints for holds", ("-l", "a,b"): "not a size",
            ("-l", "0xzz"): "not an address", ("-f", ""): "empty", ("-l", "x" * 600): "at most",
            ("--user", "--pid", os.getpid()): "already running",
            ("--read", "x"): "measures nothing",
            ("--pid", 2**31 - 1): "no process", ("--user", "-o", "no/folder"): "no/folder",
        }
        for flags, says in cases.items():
            self.assert_refused("lockstat", *flags, "touch", "ran", says=says, status=125)
        self.assert_refused("lockstat", says="needs a command", status=125)
        self.assertFalse((self.folder / "ran").exists())

    def test_events_are_listed_with_their_numbers(self):
        self.assertRegex(self.sojourn("lockstat", "-e", "list").stdout, r" 1  adaptive-block +-C ")

    def test_a_static_program_is_not_applicable(self):
        (self.folder / "still.c").write_text("int main(void) { return 0; }")
        self.execute("gcc", "-static", "still.c", "-o", "still")
        text = self.sojourn("lockstat", "--user", "./still").stdout
        self.assertRegex(text, r"== User locks ==\n\nn/a: still \(pid \d+\) could not be entered")
        self.assertNotIn("No events", text)

    def test_the_programs_status_and_output_pass_through(self):
        result = self.sojourn("lockstat", "--user", "sh", "-c", "echo hello; exit 3", status=3)
        self.assertTrue(result.stdout.startswith("hello\n\n== User locks ==\n"), result.stdout)


unittest.main()
