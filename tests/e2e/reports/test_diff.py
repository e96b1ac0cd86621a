"""sojourn diff: what it says changed, why, and when the gate fails."""

import json
import unittest

from support import MS, Case, program
from support.recordings import AWKWARD_NAMES, Recording, awkward_recording, importer, time_of


def solver(name="solve", rank=None, started=0, **figures):
    recording = Recording(rank=rank, started_unix_ns=10**18 + started)
    recording.region(name, **figures)
    return recording


class Diff(Case):
    def side(self, name, runs):
        if isinstance(runs, Recording):
            return runs.save(self.folder / f"{name}.sjr")
        folder = self.temporary_folder(self.folder)
        for number, run in enumerate(runs):
            run.save(folder / f"{number}.sjr")
        return folder

    def diff(self, old, new, status, limit=10):
        arguments = ("diff", "--fail-over", limit, self.side("old", old), self.side("new", new))
        self.text = self.sojourn(*arguments, status=status).stdout
        self.json = json.loads(self.sojourn(*arguments, "--format", "json", status=status).stdout)
        self.assertEqual(self.json["failed"], status == 1)
        self.assertIn("FAILED" if status else "Passed", self.text)
        return {"/".join(region["path"]): region for region in self.json["regions"]}

    def repeated(self, old, new, status):
        return self.diff([solver(run=ms) for ms in old], [solver(run=ms) for ms in new], status)[
            "solve"
        ]

    def test_it_names_the_lock_that_made_a_region_slower(self):
        sides = []
        for waited in (150, 950):
            recording = solver(run=1750, lock=waited + 50)
            recording.lock("grid_lock", waited, region=0)
            recording.lock("log_lock", 50, region=0)
            recording.lock("log_lock", 9 * waited, region=0, event="adaptive-hold")
            sides.append(recording)
        solve = self.diff(*sides, status=1)["solve"]
        self.assertIn("solve +41%: lock wait on grid_lock rose by 800 ms\n", self.text)
        self.assertEqual(
            (solve["change_ns"], solve["verdict"], solve["fails"], solve["noise_ns"]),
            (800 * MS, "slower", True, None),
        )
        self.assertEqual(
            {lock["lock"]: lock["change_ns"] for lock in self.json["locks"]},
            {"grid_lock": 800 * MS, "log_lock": 0},
        )
        self.diff(*reversed(sides), status=0)
        self.assertIn("solve -29%: lock wait on grid_lock fell by 800 ms\n", self.text)

    def test_each_state_is_a_cause(self):
        for state, words in {
            "run": "CPU time",
            "spin": "lock wait",
            "gc": "garbage collection",
            "ready": "waiting for a CPU",
            "sleep": "time asleep",
        }.items():
            figures = {"run": 100}
            figures[state] = figures.get(state, 0) + 50
            solve = self.diff(solver(run=100), solver(**figures), 1)["solve"]
            self.assertEqual(solve["why"], f"{words} rose by 50.0 ms")

    def test_it_names_the_inner_region_a_second_cause_and_more_calls(self):
        old, new = solver(run=200), solver(run=300, sleep=40)
        old.region("solve", "pack", calls=10, run=100)
        new.region("solve", "pack", calls=20, run=200)
        found = self.diff(old, new, 1)
        self.assertEqual(
            found["solve"]["why"],
            "CPU time rose by 100 ms, mostly in pack; time asleep rose by 40.0 ms",
        )
        self.assertEqual(
            found["solve/pack"]["why"], "CPU time rose by 100 ms; calls went from 10 to 20"
        )

    def test_waits_for_a_cpu_that_other_programs_had_are_left_out(self):
        def side(run, ready, workers=0):
            recording = Recording(run + ready, cpus=2)
            recording.tables["threads"][0].update(time_of(run=run, ready=ready))
            recording.region("solve", run=run, ready=ready)
            for _ in range(workers):
                recording.thread("worker", run=run)
            return recording

        solve = self.diff(side(100, 0), side(100, 80), 0)["solve"]
        self.assertEqual((solve["verdict"], self.json["run"]["verdict"]), ("same", "same"))
        self.assertEqual((solve["new"]["time"]["wall_ns"], solve["new"]["compared_ns"]),
                         (180 * MS, 100 * MS))
        self.assertEqual(self.json["run"]["new"]["elapsed_ns"], 180 * MS)
        self.assertIn("0 ns of the old run and 80.0 ms of the new", self.json["warnings"][0])
        self.sojourn("diff", "--wall", "--fail-over", 10, "old.sjr", "new.sjr", status=1)
        solve = self.diff(side(100, 90), side(130, 20), 1)["solve"]
        self.assertEqual(solve["why"], "CPU time rose by 30.0 ms")
        self.diff(side(100, 0, 1), side(100, 80, 1), 0)
        crowded = self.diff(side(100, 0, 1), side(100, 80, 2), 1)["solve"]
        self.assertEqual(crowded["why"], "waiting for a CPU rose by 80.0 ms")

    def test_samples_name_the_function_behind_cpu_time(self):
        sides = [Recording(1000), Recording(1500)]
        for recording, ms in zip(sides, (100, 590)):
            recording.add("samples", caller="parse+0x8", count=1, cpu_ns=900 * MS)
            recording.add("samples", caller=f"hash+0x{ms} (a.c:3)", count=1, cpu_ns=ms * MS)
        self.diff(*sides, 1)
        self.assertEqual(self.json["run"]["why"],
                         "CPU time rose by 500 ms, mostly in the function hash")
        self.diff(Recording(1000), sides[1], 1)
        self.assertEqual(self.json["run"]["why"], "CPU time rose by 500 ms")

    def test_bottlenecks_are_compared_by_function_and_cause(self):
        self.diff(importer(40), importer(4040), 1)
        self.assertIn("+1.20 s: fdatasync of orders.wal in commit, 40 to 4,040 calls",
                      self.json["findings"])
        self.assertEqual(self.json["run"]["new"]["critical_path"], time_of(run=600, sleep=1212))
        sync, *others = self.json["bottlenecks"]
        self.assertEqual([sync[key] for key in ("function", "call", "cause", "object", "calls_of")],
                         ["commit", "fdatasync", "disk", "orders.wal", "commit"])
        self.assertEqual((sync["old"]["calls"], sync["new"]["total_ns"]), (40, 1212 * MS))
        self.assertEqual([(other["verdict"], other["new"]["calls"]) for other in others],
                         2 * [("same", None)])
        self.diff(Recording(612), importer(4040), 1)
        self.assertEqual(self.json["bottlenecks"], [])
        self.assertIn("no bottlenecks", self.text)

    def test_a_wait_for_a_cpu_is_not_its_own_reason(self):
        def side(ready):
            recording = Recording(500 + ready)
            recording.tables["threads"][0].update(time_of(run=500, ready=ready))
            recording.bottleneck("main solve", 500)
            recording.bottleneck("main solve", ready, "ready")
            return recording

        self.diff(side(10), side(410), 1)
        self.assertEqual(self.json["run"]["why"], "waiting for a CPU rose by 400 ms")

    def test_a_lock_that_was_hardly_waited_for_changes_by_a_time(self):
        sides = [solver(run=100), solver(run=100)]
        sides[0].lock("grid_lock", 0.5)
        sides[1].lock("grid_lock", 700.5)
        self.diff(*sides, 0)
        self.assertIn("waiting for grid_lock +700 ms: from 500 us", self.text)

    def test_the_limit_is_exact(self):
        for ms, limit, status in (
            (1100, 10, 0),
            (1101, 10, 1),
            (1101, "10%", 1),
            (1026, 2.5, 1),
            (1024, 2.5, 0),
            (1000, 0, 0),
            (1002, 0, 1),
            (1900, 100, 0),
        ):
            with self.subTest(ms=ms, limit=limit):
                self.diff(solver(run=1000), solver(run=ms), status, limit)
        self.sojourn("diff", "old.sjr", "new.sjr", status=0)

    def test_small_regions_never_fail_it(self):
        for old, new in (
            ({"run": 0.01}, {"run": 0.9}),
            ({"run": 0.05}, {"run": 0.05, "ready": 8}),
            ({"run": 20, "calls": 10**6}, {"run": 40, "calls": 10**6}),
        ):
            self.assertEqual(
                self.diff(solver(**old), solver(**new), 0)["solve"]["verdict"], "too small"
            )
        old, new = solver(run=5000), solver(run=5000)
        old.region("log", run=5)
        new.region("log", run=15)
        self.assertEqual(self.diff(old, new, 0)["log"]["verdict"], "slower")

    def test_regions_match_by_path_over_threads_and_programs(self):
        old, new = solver(run=100), Recording(name="renamed")
        old.region("gone", run=50)
        for name in ("a", "b"):
            new.thread(name, run=500)
            new.region("solve", run=50)
        new.region("solve", "gone", run=50)
        verdicts = {path: region["verdict"] for path, region in self.diff(old, new, 0).items()}
        self.assertEqual(verdicts, {"solve": "same", "solve/gone": "added", "gone": "removed"})

    def test_the_whole_run_is_judged(self):
        self.diff(Recording(1000), Recording(1050), 0)
        self.diff(Recording(1000), Recording(1500), 1)
        self.assertIn("the whole run +50%: CPU time rose by 500 ms", self.text)

    def test_a_thread_that_only_waits_for_the_others_is_no_cause(self):
        sides = [Recording(1000), Recording(1500)]
        sides[0].thread("joiner", sleep=1000)
        sides[1].thread("joiner", sleep=1501)
        self.diff(*sides, 1)
        self.assertEqual(self.json["run"]["why"], "CPU time rose by 500 ms")

    def test_repeats_tell_noise_from_change(self):
        self.assertEqual(self.repeated([80, 100, 120], [95, 115, 135], 0)["verdict"], "noise")
        steady = self.repeated([99, 100, 101], [114, 115, 116], 1)
        # Student's t for 4 degrees of freedom, times the standard error of the difference.
        self.assertAlmostEqual(steady["noise_ns"] / MS, 3.747 * (2 / 3) ** 0.5, places=3)
        self.repeated([99, 100, 101, 100], [130], 1)
        self.repeated([70, 100, 130, 100], [130], 0)

    def test_one_disturbed_run_neither_makes_nor_hides_a_change(self):
        self.repeated([99, 100, 100, 101, 102], [99, 100, 100, 101, 900], 0)
        self.repeated([99, 100, 100, 101, 900], [139, 140, 140, 141, 142], 1)

    def test_the_ranks_in_a_folder_are_one_run(self):
        def jobs(ms):
            return [
                solver(rank=rank, started=job, run=ms * (1 + rank))
                for rank in (0, 1)
                for job in (0, 1, 2)
            ]

        solve = self.diff(jobs(100), jobs(120), 1)["solve"]
        self.assertEqual((self.json["old"]["runs"], solve["old"]["time"]["wall_ns"]), (3, 300 * MS))
        self.diff(jobs(100)[:3], jobs(100), 1)
        self.assertIn("1 recording on the old side and 2 on the new", self.json["warnings"][0])
        self.assert_refused(
            "diff",
            self.side("old", jobs(100)[1:]),
            self.side("new", jobs(100)),
            says="different numbers of recordings",
        )

    def test_a_folder_may_hold_other_files(self):
        folder = self.side("old", [solver(run=100)])
        for name in ("notes.txt", "._0.sjr", "0.sjr.old"):
            (folder / name).write_text("not a recording")
        self.assertIn("1 run", self.sojourn("diff", folder, f"{folder}/").stdout)
        (folder / "1.sjr").write_text("not a recording")
        self.assert_refused("diff", folder, folder, says="1.sjr is not a Sojourn recording")

    def test_it_warns_of_runs_that_are_not_alike(self):
        self.diff(Recording(), Recording(500, exit_code=None, signal=11, host="other"), 0)
        self.assertIn("ended with signal 11", self.text)
        self.assertIn("different hosts", " ".join(self.json["warnings"]))

    def test_a_long_table_keeps_to_what_changed(self):
        old, new = solver(run=100), solver(run=200)
        for number in range(100):
            old.region(f"quiet{number}", run=10)
            new.region(f"quiet{number}", run=10)
        self.assertEqual(len(self.diff(old, new, 1)), 101)
        self.assertIn("(100 more regions; --all shows them)", self.text)
        self.assertIn("quiet99", self.sojourn("diff", "--all", "old.sjr", "new.sjr").stdout)

    def test_names_stay_text(self):
        found = self.diff(awkward_recording(10), awkward_recording(20), 1)
        self.assertEqual(
            set(found), {name.decode(errors="backslashreplace") for name in AWKWARD_NAMES}
        )
        self.assertNotRegex(self.text, "[\x00-\x09\x0b-\x1f\u2028\u202e\udc80-\udcff]")

    def test_mistakes_are_refused(self):
        good = solver(run=100).save(self.folder / "good.sjr")
        (self.folder / "empty").mkdir()
        self.assert_refused("diff", good, says="two recordings")
        self.assert_refused("diff", good, "missing.sjr", says="missing.sjr")
        self.assert_refused("diff", good, "empty", says="holds no recordings")
        self.assert_refused("diff", "--format", "csv", good, good, says="text, json or html")
        self.assert_refused("diff", "-o", good, good, good, says="would overwrite")
        self.assert_refused("diff", "-o", "/dev/full", good, good, says="No space")
        for limit in ("", "ten", "-5", "nan", "1e3", "2,5", "1.2.3"):
            self.assert_refused("diff", "--fail-over", limit, good, good, says="percentage")

    def test_a_real_regression_is_named_whatever_other_threads_do(self):
        for name, work in (("old", (5, 50)), ("new", (45, 350))):
            self.sojourn("run", "--save", f"{name}.sjr", "--", program("regressing"), *work)
        diff = json.loads(self.sojourn("diff", "--format", "json", "old.sjr", "new.sjr").stdout)
        lines = [line for line in diff["bottlenecks"] if line["state"] != "ready"]
        found = {line["function"]: line for line in reversed(lines)}
        commit = found["commit"]
        self.assertEqual((commit["call"], commit["cause"], commit["why"]),
                         ("usleep", "timer", "5 to 45 calls"), lines)
        self.assertIsNone(diff["run"]["new"]["critical_path"]["gc_ns"])
        slept_ns = diff["regions"][0]["new"]["time"]["sleep_ns"] * 40 / 45
        self.assertAlmostEqual(commit["change_ns"], slept_ns, delta=slept_ns * 0.4)
        self.assertIsNone(found["hash_rows"]["new"]["calls"])
        self.assertGreater(found["hash_rows"]["change_ns"], 100 * MS)
        self.assertFalse({"stand_by", "poll_busily"} & set(found), lines)

    def test_real_contention_is_explained(self):
        for name, ms in (("old", 1), ("new", 700)):
            self.sojourn("run", "--save", f"{name}.sjr", "--", program("timeline"), "contended", ms)
        text = self.sojourn("diff", "--fail-over", 10, "old.sjr", "new.sjr", status=1).stdout
        self.assertRegex(text, r"solve \+\d+%: lock wait on grid_lock rose by")


if __name__ == "__main__":
    unittest.main()
