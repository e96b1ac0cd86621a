"""trace, pprof and folded; and run --sample, which gives them functions."""

import csv
import json
import os
import pty
import re
import unittest

from support import BUILD, MS, SANITIZER, SOJOURN, program
from support.exports import ExportCase
from support.perf_events import needs_events
from support.recordings import AWKWARD_NAMES, Recording, awkward_recording

TIMELINE = program("timeline")


def solver():
    recording = Recording(100)
    recording.region("step", calls=2, run=50, lock=20, sleep=10)
    solve = recording.region("step", "solve", calls=4, run=30, lock=20)
    recording.lock("grid_lock", 20, solve, stack="update+0x10 (grid.c:7)\nmain+0x4", spin_ns=5 * MS)
    recording.lock("grid_lock", 70, solve, event="adaptive-hold")
    return recording


class Exports(ExportCase):
    def test_folded_stacks_hold_each_regions_own_time_by_state(self):
        self.assertEqual(
            self.folded(self.export(solver(), "a.folded")),
            {
                "app": 50 * MS,
                "app;step": 20 * MS,
                "app;step;[sleep]": 10 * MS,
                "app;step;solve": 30 * MS,
                "app;step;solve;[lock]": 20 * MS,
            },
        )
        self.assertEqual(
            self.folded(self.export(solver(), "a.folded", "--table", "locks")),
            {
                "app;step;solve;main;update;grid_lock;[spin]": 5 * MS,
                "app;step;solve;main;update;grid_lock;[lock]": 15 * MS,
            },
        )
        self.assertEqual(
            self.folded(self.export(solver(), "a.folded", "--depth", 1))["app;step"], 50 * MS
        )
        self.assert_refused("report", "--format", "folded", "--table", "runs", says="has no stacks")

    def test_a_teams_time_leaves_its_leaders_wall_time_as_it_is(self):
        recording = Recording(100)
        recording.region("step", run=40, sleep=60)
        recording.region("step", "solve", run=40)
        recording.thread("worker", run=90)
        recording.region("step", calls=0)
        recording.region("step", "solve", run=90)
        stacks = self.folded(self.export(recording, "a.folded"))
        self.assertEqual({stack: ns for stack, ns in stacks.items() if "step" in stack}, {
            "app;step;[sleep]": 60 * MS, "app;step;solve": 40 * MS,
            "app;thread worker;team of step;solve": 90 * MS})

    def test_go_reads_the_states_and_the_lock_waits(self):
        path = self.export(solver(), "a.pb.gz")
        self.assertEqual(
            self.top(path, "run"), {"app": (50, 100), "step": (20, 50), "solve": (30, 30)}
        )
        self.assertEqual(self.top(path, "lock")["solve"], (20, 20))
        self.assertEqual(self.top(path, "sleep")["step"], (10, 10))
        self.assertRegex(
            self.pprof(path, "-traces", "-sample_index=delay"),
            r"20ms +grid_lock\s+update\s+main\s+solve\s+step\s+app\n",
        )

    def test_go_finds_the_source_lines_of_samples(self):
        recording = Recording()
        for line, ms in ((2, 30), (3, 10)):
            recording.add("samples", process=0, tid=100, count=1, cpu_ns=ms * MS,
                          stack=f"dot+0x{line} (a.c:{line})\nmain+0x4 (a.c:4)")
        (self.folder / "a.c").write_text("dot() {\nmultiply;\nadd; }\nmain() { dot(); }\n")
        path = self.export(recording, "a.pb.gz")
        self.assertEqual(self.top(path, "cpu")["dot"], (40, 40))
        self.assertRegex(self.pprof(path, "-list", "dot"),
                         r"30ms +30ms +2:multiply;\s+10ms +10ms +3:add;")

    def test_pprof_has_no_type_for_what_was_not_measured(self):
        self.sojourn("run", "--no-locks", "--no-gc", "-o", "a.pprof", "--", TIMELINE, "clocked")
        types = re.findall(r"(\w+)/(?:nanoseconds|count)", self.pprof("a.pprof", "-raw"))
        self.assertEqual(
            [name for name in types if name != "ready"],
            ["wall", "run", "sleep", "calls", "sampled_wall"],
        )

    def test_csv_of_a_recording_without_threads_is_of_what_it_has(self):
        recording = Recording()
        recording.tables["threads"].clear()
        recording.add("collections", runtime="jvm", pause_ns=7)
        (row,) = csv.DictReader(self.export(recording, "a.csv").read_text().splitlines())
        self.assertEqual((row["runtime"], row["pause_ns"]), ("jvm", "7"))

    def test_pprof_stays_off_a_terminal(self):
        solver().save(self.folder / "sojourn.sjr")
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        self.assert_refused(
            "report", "--format", "pprof", stdout=ends[1], says="not for a terminal"
        )

    def test_a_trace_has_the_events_in_microseconds(self):
        recording = solver()
        recording.event(0, 1, 40, call=1)
        recording.event(1, 2.000001, 30, call=1)
        recording.event(1, 3, 20, kind="lock", lock_id=0)
        recording.event(0, 50, 10, kind="gc")
        recording.event(0, 55, 20, open=1)
        found = self.slices(self.export(recording, "a.trace.json"))
        self.assertEqual(
            [(e["name"], e["cat"], e["ts"], e["dur"], e["tid"] == 100) for e in found],
            [
                ("step", "region", 1000, 40000, True),
                ("solve", "region", 2000.001, 30000, True),
                ("grid_lock", "lock", 3000, 20000, True),
                ("gc", "gc", 50000, 10000, False),
                ("step", "region", 55000, 20000, True),
            ],
        )

    def test_overlapping_timers_get_a_second_track(self):
        self.sojourn("run", "-o", "a.trace.json", "--", TIMELINE, "overlapping")
        slices = self.slices(self.folder / "a.trace.json")
        found = [event for event in slices if event["cat"] == "region"]
        self.assertEqual([event["name"] for event in found], 3 * ["a", "b"])
        self.assertEqual(len({event["tid"] for event in found}), 2)

    def test_ranks_with_one_pid_stay_apart(self):
        for rank in (0, 1):
            recording = Recording(rank=rank)
            recording.event(recording.region("step", run=10), rank, 10)
            recording.save(self.folder / f"{rank}.sjr")
        self.sojourn("report", "0.sjr", "1.sjr", "-o", "a.trace.json")
        self.assertEqual(
            len({event["pid"] for event in self.slices(self.folder / "a.trace.json")}), 2
        )

    def test_a_trace_of_a_build_has_each_process_with_its_command(self):
        self.sojourn("run", "-o", "a.trace.json", "--", "sh", "-c", "sleep 0.01; :")
        lives = {life["name"]: life["args"] for life in self.slices(self.folder / "a.trace.json")}
        self.assertEqual(lives["sleep"]["command"], "sleep 0.01")
        self.assertGreater(lives["sleep"]["time"]["wall_ns"], 10 * MS)
        self.assertNotIn("timeline is empty", self.sojourn("report").stdout)

    def test_a_trace_says_what_it_lacks(self):
        self.assertIn("--timeline", self.slices(self.export(solver(), "a.trace.json"))[0]["name"])
        self.sojourn(
            "run", "--timeline-events", 5, "-o", "a.trace.json", "--", TIMELINE, "ticks", 1, 9
        )
        drops = json.loads((self.folder / "a.trace.json").read_text())["otherData"]["drops"]
        self.assertEqual([drop["count"] for drop in drops], [5])

    def test_names_stay_text(self):
        recording = awkward_recording()
        names = {event["name"] for event in self.slices(self.export(recording, "a.trace.json"))}
        self.assertEqual(names, {name.decode(errors="backslashreplace") for name in AWKWARD_NAMES})
        stacks = self.folded(self.export(recording, "a.folded", "--table", "regions"))
        locked = [stack.split(";") for stack in stacks if stack.endswith(";[lock]")]
        self.assertEqual([len(frames) for frames in locked], [3] * len(AWKWARD_NAMES))
        self.assertIn("two\\x0alines 7", [frames[1] for frames in locked])
        top = self.top(self.export(recording, "a.pb.gz"), "lock")
        self.assertEqual(sum(flat == 10 for flat, _ in top.values()), len(AWKWARD_NAMES))
        for text in ("".join(stacks), "".join(top), self.sojourn("report").stdout):
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\u2028\u202e\udc80-\udcff]")

    @needs_events
    def test_sampling_finds_each_threads_hot_function(self):
        summary = self.sojourn("run", "--sample", "--", TIMELINE, "hot").stderr
        self.assertRegex(summary, r"\ngrind +timeline: main ")
        self.assertRegex(summary, r"\npolish +timeline: polisher .* polisher")
        self.assertRegex(
            self.sojourn("report").stdout,
            r"stacks of timeline: polisher\n +\d+% +polish\n +polisher\n",
        )
        self.assertNotIn("grind", self.sojourn("report", "--thread", "polisher").stdout)
        self.sojourn("report", "-o", "a.folded")
        self.assertRegex(
            (self.folder / "a.folded").read_text(),
            r"timeline;thread polisher;.*polisher;polish \d+\n",
        )
        self.sojourn("report", "-o", "a.pb.gz")
        self.assertLessEqual({"grind", "polish"}, set(self.top("a.pb.gz", "cpu")))

    @needs_events
    def test_code_without_symbols_is_named_by_its_file_and_start(self):
        if SANITIZER:
            self.skipTest("a copy of a sanitized program would be given the plain agents")
        self.execute("strip", "-o", "bare", TIMELINE)
        self.sojourn("run", "--sample", "-o", "a.folded", "--", "./bare", "hot",
                     env={"LD_LIBRARY_PATH": BUILD / "lib"})
        stacks = self.folded(self.folder / "a.folded")
        self.assertRegex(max(stacks, key=stacks.get), r"(;\[bare\+0x[0-9a-f]+\]){2}$")

    def test_without_perf_the_run_goes_on_unsampled(self):
        result = self.execute(
            program("without_perf"), SOJOURN, "run", "--sample", "--", TIMELINE, "ticks", 1, 1
        )
        self.assertIn("CPUs were not sampled", result.stderr)
        self.assertIn("tick", result.stderr)


if __name__ == "__main__":
    unittest.main()
