"""run --timeline, and the imbalance per step that is found in it."""
# labels: threaded

import collections
import itertools
import json
import os
import re
import unittest

from support import MS, SOJOURN, Case, program, regions, threads
from support.recordings import Recording

TIMELINE = program("timeline")


def end_of(event):
    return event["start_ns"] + event["duration_ns"]


class Timeline(Case):
    def record(self, *arguments, flags=("--timeline",), **options):
        result = self.measure(TIMELINE, *arguments, flags=flags, **options)
        self.profile = result.profile
        self.events = result.profile["events"]
        self.drops = {drop["what"]: drop for drop in result.profile["drops"]}
        return result

    def calls(self, name):
        return [
            event
            for event in self.events
            if event["kind"] == "call" and event["region"][-1] == name
        ]

    def test_there_is_none_unless_asked_for(self):
        self.record("ticks", 1, 10, flags=())
        self.assertEqual(self.events, [])

    def test_edges_lie_between_the_programs_own_readings(self):
        for clock in ("", "monotonic"):
            lines = self.record("clocked", env={"SOJOURN_CLOCK": clock}).stdout.splitlines()
            calls = self.calls("inner")
            self.assertEqual([call["call"] for call in calls], [1, 2, 3, 4, 5])
            earliest, latest = [], []
            for line, call, step in zip(lines, calls, self.calls("step"), strict=True):
                readings = list(map(int, line.split()))
                earliest += [readings[0] - call["start_ns"], readings[2] - end_of(call)]
                latest += [readings[1] - call["start_ns"], readings[3] - end_of(call)]
                self.assertLessEqual(step["start_ns"], call["start_ns"])
                self.assertLessEqual(end_of(call), end_of(step))
            # One offset between the two clocks must fit all ten edges.
            self.assertLess(max(earliest), min(latest) + 20_000)

    def test_events_add_up_to_their_regions(self):
        self.record("ticks", 3, 5000)
        self.assertEqual(self.drops, {})
        for thread in threads(self.profile):
            for region in thread["regions"]:
                lengths = [
                    event["duration_ns"]
                    for event in self.calls(region["path"][-1])
                    if event["thread"] == thread["id"]
                ]
                self.assertEqual(len(lengths), region["calls"])
                self.assertAlmostEqual(sum(lengths), region["time"]["wall_ns"], delta=len(lengths))
        self.assertEqual(len(self.events), 3 * 5001)

    def test_a_full_ring_keeps_the_latest_and_counts_the_rest(self):
        for kept in (1, 127, 128, 1000):
            self.record("ticks", 2, 2500, flags=("--timeline-events", kept))
            numbers = [call["call"] for call in self.calls("tick")]
            self.assertEqual(numbers, 2 * list(range(2502 - kept, 2501)))
            self.assertEqual(len(self.calls("loop")), 2)
            drop = self.drops["early timeline events"]
            self.assertEqual(drop["count"], 2 * (2501 - kept))
            self.assertIn("--timeline-events", drop["remedy"])
            self.assertEqual(sum(region["calls"] for region in regions(self.profile)), 2 * 2501)

    def test_many_threads_share_a_bound_and_each_keeps_some(self):
        self.record("ticks", 30, 2000, flags=("--timeline-events", 1000))
        kept = collections.Counter(event["thread"] for event in self.events)
        self.assertEqual(len(kept), 30)
        self.assertLessEqual(len(self.events), 9 * 1000 + 30 * 127)
        self.assertEqual(len(self.events) + self.drops["early timeline events"]["count"], 30 * 2001)

    def test_it_leaves_shared_memory_for_the_regions(self):
        isolate = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
        if self.execute(*isolate, "true", status=None).returncode:
            self.skipTest("mounting needs root or user namespaces")
        script = 'mount -t tmpfs -o size=2m none "$SOJOURN_TMPDIR"; "$@"'
        self.execute(
            *isolate,
            "sh",
            "-ec",
            script,
            "sh",
            SOJOURN,
            "run",
            "--timeline",
            "--",
            TIMELINE,
            "ticks",
            1,
            200_000,
        )
        drops = self.sojourn("report", "--format", "csv", "--table", "drops").stdout.splitlines()
        self.assertEqual([line.split('"')[1] for line in drops[1:]], ["early timeline events"])

    def test_a_killed_program_leaves_its_events_and_open_calls(self):
        self.record("killed", status=-9)
        self.assertEqual([call.get("open") for call in self.calls("done")], [None] * 3)
        self.assertEqual([call["open"] for call in self.calls("abandoned")], [True])
        (unfinished,) = self.calls("unfinished")
        self.assertTrue(unfinished["open"])
        self.assertGreaterEqual(end_of(unfinished), end_of(self.calls("done")[-1]))

    def test_a_forked_child_has_a_ring_of_its_own_on_the_same_clock(self):
        self.record("forking")
        self.assertEqual(
            [len(self.calls(name)) for name in ("before", "parent", "child")], [200, 2, 2]
        )
        self.assertNotEqual(self.calls("child")[0]["thread"], self.calls("parent")[0]["thread"])
        self.assertGreater(self.calls("child")[0]["start_ns"], end_of(self.calls("before")[-1]))

    def test_a_lock_wait_lies_in_its_region_and_names_its_lock(self):
        self.record("contended", 20)
        (solve,) = self.calls("solve")
        (wait,) = [event for event in self.events if event["kind"] == "lock" and event["region"]]
        self.assertEqual((wait["thread"], wait["region"]), (solve["thread"], ["solve"]))
        self.assertEqual(self.profile["locks"][wait["lock_id"]]["lock"], "grid_lock")
        self.assertGreaterEqual(wait["duration_ns"], 20 * MS)
        self.assertGreater(wait["start_ns"], solve["start_ns"] - 20_000)
        self.assertLess(end_of(wait), end_of(solve))

    def test_a_pause_lies_in_its_region(self):
        script = "import gc, sojourn\nwith sojourn.region('tidy'): gc.collect()"
        profile = self.measure("/usr/bin/python3", "-c", script, flags=["--timeline"]).profile
        tidy, pause = [event for event in profile["events"] if event["region"] == ["tidy"]][:2]
        self.assertEqual((tidy["kind"], pause["kind"]), ("call", "gc"))
        self.assertLess(end_of(pause), end_of(tidy) + 20_000)
        self.assertEqual(profile["collections"][pause["collection_id"]]["region"], ["tidy"])

    def test_an_empty_one_says_so(self):
        profile = self.measure("true", flags=["--timeline"]).profile
        self.assertIn("the timeline is empty", " ".join(profile["warnings"]))

    def test_it_survives_saving_and_filters(self):
        self.sojourn("run", "--timeline", "-o", "live.json", "--", TIMELINE, "ticks", 1, 3)
        saved = json.loads(self.sojourn("report", "--format", "json").stdout)
        self.assertEqual(
            saved["events"], json.loads((self.folder / "live.json").read_text())["events"]
        )
        cut = json.loads(self.sojourn("report", "--format", "json", "--depth", 1).stdout)
        self.assertEqual([event["region"] for event in cut["events"]], [["loop"]])

    def test_a_bad_size_is_refused(self):
        self.assert_refused("run", "--timeline-events", 0, "true", says="from 1 to", status=125)


class Steps(Case):
    def job(self, work, first=(1, 1, 1), pieces=1):
        """work[step][rank] is milliseconds of compute, after which the ranks wait for the slowest.
        The timelines begin at the steps in `first`, and the hosts' clocks are hours apart."""
        paths = []
        for rank in range(len(work[0])):
            elapsed = sum(map(max, work))
            mine = sum(step[rank] for step in work)
            recording = Recording(elapsed, rank, started_unix_ns=10**18 + rank * 10**13)
            step = recording.region("step", calls=len(work), run=mine, sleep=elapsed - mine)
            compute = recording.region("step", "compute", calls=len(work) * pieces, run=mine)
            barrier = recording.region("step", "barrier", calls=len(work), sleep=elapsed - mine)
            for number, times in itertools.islice(enumerate(work, 1), first[rank] - 1, None):
                start = at = sum(map(max, work[: number - 1]))
                recording.event(step, start, max(times), call=number)
                for piece in range(pieces):
                    # Each rank does nearly all of its work in a piece of its own.
                    length = times[rank] - (pieces - 1) if piece == rank % pieces else 1
                    recording.event(compute, at, length, call=(number - 1) * pieces + piece + 1)
                    at += length
                recording.event(barrier, at, max(times) - times[rank], call=number)
            paths.append(recording.save(self.folder / f"{rank}.sjr"))
        return self.study(paths)

    def study(self, paths):
        self.text = self.sojourn("report", *paths).stdout
        profile = json.loads(self.sojourn("report", "--format", "json", *paths).stdout)
        return {row["region"][-1]: row for row in profile["step_imbalance"]}

    ROTATING = 2 * [[40, 10, 10], [10, 40, 10], [10, 10, 40]]

    def test_a_slow_rank_that_changes_is_found_though_totals_are_even(self):
        rows = self.job(self.ROTATING)
        self.assertEqual(
            rows["compute"],
            {
                "region": ["step", "compute"],
                "step": ["step", "compute"],
                "ranks": 3,
                "steps": 6,
                "mean_ns": 120 * MS,
                "max_ns": 240 * MS,
                "lost_ns": 120 * MS,
                "hidden_ns": 120 * MS,
                "slowest_ranks": 3,
                "worst_step": 1,
                "worst_rank": 0,
                "waiting": False,
            },
        )
        self.assertEqual(rows["step"]["lost_ns"], 0)
        self.assertTrue(rows["barrier"]["waiting"])
        self.assertIn("360 ms to imbalance per step in step/compute, 120 ms each", self.text)
        self.assertEqual(self.text.count("to imbalance"), 1)

    def test_a_rank_that_is_always_slow_hides_nothing(self):
        row = self.job(6 * [[10, 10, 40]])["compute"]
        self.assertEqual((row["lost_ns"], row["hidden_ns"], row["worst_rank"]), (120 * MS, 0, 2))
        self.assertNotIn("imbalance per step", self.text)

    def test_a_region_that_only_waits_is_not_among_the_losses(self):
        self.job(3 * [[10, 10, 40], [10, 10, 70]])
        self.assertEqual(re.findall(r"to imbalance over 3 ranks in (\S+),", self.text),
                         ["step/compute"])

    def test_without_a_timeline_a_wait_is_said_to_mirror_its_cause(self):
        paths = []
        for rank, ms in enumerate((100, 900, 200)):
            recording = Recording(rank=rank)
            recording.region("compute", run=ms)
            recording.region("exchange", run=1000 - ms)
            paths.append(recording.save(self.folder / f"{rank}.sjr"))
        self.study(paths)
        listed = re.findall(r"to imbalance .* in (\w+), (?:.* (\w+) mirrors it)?", self.text)
        self.assertEqual(listed, [("compute", "exchange")])

    def test_imbalance_is_ranked_by_what_all_ranks_lose(self):
        paths = []
        for rank in range(20):
            recording = Recording(rank=rank)
            recording.region("compute", run=100 if rank else 500)
            recording.region("read", sleep=50)
            paths.append(recording.save(self.folder / f"{rank}.sjr"))
        self.study(paths)
        self.assertRegex(self.text, r"losses\n +7.60 s to imbalance .* in compute, 380 ms each")

    def test_steps_stay_aligned_when_rings_dropped_different_amounts(self):
        row = self.job([[10 * step] * 3 for step in range(1, 7)], first=(1, 3, 2))["compute"]
        self.assertEqual((row["steps"], row["lost_ns"]), (4, 0))

    def test_calls_between_which_ranks_do_not_meet_are_summed_in_their_step(self):
        row = self.job(6 * [[30, 30, 30]], pieces=3)["compute"]
        self.assertEqual((row["step"], row["steps"], row["lost_ns"]), (["step"], 6, 0))

    def test_calls_of_unequal_number_are_no_steps(self):
        paths = []
        for rank, calls in enumerate((3, 9)):
            recording = Recording(rank=rank)
            region = recording.region("task", calls=calls, run=90)
            for call in range(calls):
                recording.event(region, call * 90 / calls, 90 / calls, call=call + 1)
            paths.append(recording.save(self.folder / f"{rank}.sjr"))
        self.assertEqual(self.study(paths), {})

    def test_real_recordings_give_what_their_events_say(self):
        lengths = []
        for rank in (0, 1):
            self.sojourn(
                "run",
                "--timeline",
                "-o",
                "own.json",
                "--",
                TIMELINE,
                "taking_turns",
                rank,
                env={"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 2},
            )
            events = json.loads((self.folder / "own.json").read_text())["events"]
            lengths.append([event["duration_ns"] for event in events])
        row = self.study(["sojourn.0.sjr", "sojourn.1.sjr"])["compute"]
        self.assertEqual((row["steps"], row["max_ns"]), (6, sum(map(max, *lengths))))
        self.assertEqual(row["hidden_ns"], row["max_ns"] - max(map(sum, lengths)))


if __name__ == "__main__":
    unittest.main()
