"""History as a user meets it. tests/store has its thinning and its cap."""
# labels: plain

import contextlib
import pathlib
import shutil
import sqlite3
import unittest

from support import SOJOURN, wait_until
from support.meter import CPUS, MeterCase, as_user, entries

SAMPLE = pathlib.Path(__file__).with_name("history-1.db")
EVER = ("--since", "1970-01-02")
CPU = CPUS[0]


class History(MeterCase):
    def query(self, text):
        with contextlib.closing(sqlite3.connect(self.history)) as database:
            return database.execute(text).fetchall()

    def saved_ns(self):
        cpus = self.show(*EVER)
        return entries(cpus[CPU])["user"]["span_ns"] if cpus else 0

    def test_history_adds_up_to_the_totals_and_outlives_clear(self):
        daemon = self.serve(f"cpu{CPU}")
        self.wait_for_turns("kernel")
        self.sojourn("meter", "noall")
        first = self.entry("kernel")
        self.sojourn("meter", "clear", f"cpu{CPU}")
        self.wait_for_turns("kernel")
        self.sojourn("meter", "noall")
        second = self.entry("kernel")
        self.stop(daemon)
        saved = self.entry("kernel", flags=("--since", "10m"))
        for key in ("value", "elapsed_ns", "span_ns"):
            self.assertEqual(saved[key], first[key] + second[key])
        self.assertIn("nothing in that window", self.sojourn("meter", "show", "--until=1h").stdout)

    def test_after_a_kill_history_is_whole_and_the_same_cpus_come_on(self):
        command = self.public_copy()
        daemon = self.serve("--history-interval", "1", "all")
        saved = wait_until(self.saved_ns, "history is written")
        self.sojourn("meter", "noall", "ticks:7", f"cpu{CPU}")
        daemon.kill()
        daemon.wait()
        self.assertIn("kernel", self.execute(command, "meter", "show", *EVER, **as_user()).stdout)
        self.assertGreaterEqual(self.saved_ns(), saved)
        self.assertEqual(self.query("PRAGMA integrity_check"), [("ok",)])
        self.assert_refused("meter", "status", says="no daemon is running")
        self.serve()
        self.assertEqual(self.settings(), {CPU: 7})

    def test_a_full_disk_loses_nothing(self):
        self.meter_folder.mkdir()
        holder = self.start(*self.in_own_mounts(),
                            "mount -t tmpfs -o size=1m small meter; echo mounted; exec sleep 600")
        self.assertEqual(holder.stdout.readline(), "mounted\n")
        inside = ("nsenter", "-t", holder.pid, "-m", "--root", "--wd", SOJOURN)
        small = pathlib.Path(f"/proc/{holder.pid}/root{self.meter_folder}")

        def span_ns(*flags):
            text = self.execute(*inside, "meter", "show", "--format=json", *flags).stdout
            return sum(entry["span_ns"] for cpu in self.read_profile(text)["meter"]
                       for entry in cpu["entries"])

        def fill():
            self.execute("dd", "if=/dev/zero", f"of={small}/filler", status=1)

        daemon = self.serve("--history-interval", "1", f"cpu{CPU}", command=inside)
        saved = wait_until(lambda: span_ns(*EVER), "history is written")
        fill()
        self.assertIn("disk is full", daemon.stderr.readline())
        result = self.execute(*inside, "meter", "noall", "status")
        self.assertIn("History: failing", result.stdout)
        self.assertGreaterEqual(span_ns(*EVER), saved)
        total = span_ns()
        (small / "filler").unlink()
        self.stop(daemon)
        fill()
        self.assertEqual(span_ns(*EVER), total)

    def test_other_files_are_refused_and_left_alone(self):
        self.meter_folder.mkdir()
        self.assert_refused("meter", "show", *EVER, says="No such file")
        shutil.copy(SAMPLE, self.history)
        self.query("PRAGMA user_version = 2")
        newer = self.history.read_bytes()
        for content, says in ((newer, "has format 2"), (b"notes\n" * 100, "not a history"),
                              (SAMPLE.read_bytes()[:5000], "damaged")):
            self.history.write_bytes(content)
            self.assert_refused("meter", "show", *EVER, says=says)
            self.assert_refused("meter", "serve", says=says)
            self.assertEqual(self.history.read_bytes(), content)


class StoredSample(MeterCase):
    """A file of format 1, with all three tiers, which every later release must open."""

    def setUp(self):
        super().setUp()
        self.meter_folder.mkdir()
        shutil.copy(SAMPLE, self.history)

    def test_its_totals(self):
        cpus = self.show(*EVER)
        self.assertEqual(list(cpus), [0, 1])
        self.assertEqual(entries(cpus[1])["faults"]["value"], 2 * 1_620_000)
        self.assertEqual(entries(cpus[0])["reads"], dict(
            name="reads", mode="event", value=3_240_000, elapsed_ns=1620 * 10**9,
            span_ns=3240 * 10**9, shared=True, scale=0.5, unit="MiB", steps=[]))

    def test_a_window_by_the_local_clock(self):
        window = ("meter", "show", "--since", "2026-01-21 01:01", "--until", "2026-01-21 01:03")
        text = self.sojourn(*window, env={"TZ": "CET-1"}).stdout
        self.assertIn("from 2026-01-21 01:01:00 to 2026-01-21 01:03:00", text)
        self.assertRegex(text, r"reads \* +1.00k MiB/s +120,000 .* 50%")
        rows = self.sojourn(*window, "--step=1m", "--format=csv", "--cpu=1",
                            env={"TZ": "CET-1"}).stdout.splitlines()
        self.assertEqual(rows[0], "cpu,name,mode,started_unix_ns,start_ns,end_ns,value,elapsed_ns")
        self.assertEqual(rows[2:], ['1,"faults","event",1768953720000000000,60000000000,'
                                    '120000000000,60000,30000000000'])

    def test_steps_as_text(self):
        text = self.sojourn("meter", "show", "--since", "2026-01-21 00:01Z", "--until",
                            "2026-01-21 00:03Z", "--step=1m", "--cpu=1", env={"TZ": "UTC"}).stdout
        self.assertRegex(text, r"from +faults\n00:01:00 +2.00k/s\n00:02:00 +2.00k/s\n")

    def test_a_window_can_be_saved_and_reported(self):
        self.sojourn("meter", "show", *EVER, "--save", "window.sjr", "-o", "window.html")
        self.assertIn("faults", (self.folder / "window.html").read_text())
        self.assertRegex(self.sojourn("report", "window.sjr").stdout, r"faults +2.00k/s")

    def test_another_user_can_read_a_lone_copy(self):
        result = self.execute(self.public_copy(), "meter", "show", *EVER, **as_user())
        self.assertIn("faults", result.stdout)

    def test_the_daemon_adds_to_it(self):
        daemon = self.serve(f"cpu{CPU}")
        self.wait_for_turns("kernel")
        self.stop(daemon)
        cpus = self.show(*EVER)
        self.assertEqual(entries(cpus[1])["faults"]["value"], 2 * 1_620_000)
        self.assertIn("kernel", entries(cpus[CPU]))

    def test_bad_windows(self):
        for flags, says in ((["--since", "10"], "takes a time such as"),
                            (["--since", "1m", "--until", "2m"], "is not before"),
                            (["--since", "1m", "--step", "0s"], "length of time"),
                            (["--step", "1m"], "add --since"),
                            ([*EVER, "--cpu", "a"], "takes a list"),
                            ([*EVER, "-o", self.history], "would overwrite"),
                            ([*EVER, "--format", "folded"], "no place for the meter"),
                            (["10m"], "only options")):
            self.assert_refused("meter", "show", *flags, says=says)


if __name__ == "__main__":
    unittest.main()
