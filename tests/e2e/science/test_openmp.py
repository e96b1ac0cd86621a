"""Workers' regions hang below the region that started their parallel section."""

import collections
import pathlib
import unittest

from support import SANITIZER, program, regions, threads
from support.science import ScienceCase, table

PASSIVE = {"OMP_WAIT_POLICY": "passive", "OMP_MAX_ACTIVE_LEVELS": 2, "OMP_SCHEDULE": "dynamic"}


def calls_by_path(profile):
    found = collections.defaultdict(list)
    for region in regions(profile):
        if region["calls"] or region["open"]:
            found["/".join(region["path"])].append(region["calls"])
    return dict(found)


class Teams(ScienceCase):
    PROGRAM = "teams"

    def scene(self, name):
        return self.measure(self.built(self.PROGRAM), name, env=PASSIVE).profile

    def test_every_construct_passes_on_its_parent(self):
        expected = {"work": [1, 1, 1]}
        for name in ("static", "dynamic", "monotonic dynamic", "guided", "monotonic guided",
                     "runtime", "monotonic runtime", "nonmonotonic runtime", "sections", "tasks"):
            expected.update({name: [1], name + "/work": [1, 1, 1]})
        self.assertEqual(calls_by_path(self.scene("constructs")), expected)

    def test_nested_teams(self):
        self.assertEqual(calls_by_path(self.scene("nested")),
                         {"outer": [1], "outer/middle": [1, 1], "outer/middle/inner": [1] * 4})

    def test_a_worker_cannot_stop_or_reopen_its_parent(self):
        profile = self.scene("awkward")
        self.assertEqual(calls_by_path(profile),
                         {"a": [1], "a/b": [1], "c": [1], "a/b/b": [2], "a/b/a": [1],
                          "a/b/a/b": [1], "a/b/across": [1]})
        self.assertEqual([drop["count"] for drop in profile["drops"]], [1])

    def test_a_parent_gets_none_of_the_workers_time(self):
        _, *workers = (thread for thread in threads(self.scene("uneven")) if thread["regions"])
        self.assertEqual(len(workers), 2)
        for worker in workers:
            shared, work = worker["regions"]
            self.assertEqual((shared["calls"], work["calls"]), (1, 2))
            self.assertLessEqual(shared["self_ns"], shared["time"]["wall_ns"] - 900_000)

    def test_imbalance_over_threads_is_reported(self):
        self.sojourn("run", "--", self.built(self.PROGRAM), "lopsided", env=PASSIVE)
        profile = self.read_profile(self.sojourn("report", "--format", "json").stdout)
        times = sorted((region["time"]["wall_ns"], thread["tid"]) for thread in threads(profile)
                       for region in thread["regions"] if region["path"] == ["step", "work"])
        mean = sum(ns for ns, _ in times) // 3
        self.assertEqual(profile["imbalance"], [{
            "region": ["step", "work"], "over": "threads", "rank": None, "count": 3, "calls": 3,
            "min_ns": times[0][0], "mean_ns": mean, "max_ns": times[2][0], "min_at": times[0][1],
            "max_at": times[2][1], "lost_ns": times[2][0] - mean, "in_step": True}])
        text = self.sojourn("report").stdout
        self.assertEqual(table(text, "over threads")[0]["tid2"], str(times[2][1]))
        if self.PROGRAM == "teams":  # Only libgomp's barriers are timed.
            self.assertIn("at omp end parallel in step; in step/work the slowest of 3 took",
                          " ".join(text.split()))
            self.assertNotIn("to imbalance over", text)
        self.sojourn("run", "--no-locks", self.built(self.PROGRAM), "lopsided", env=PASSIVE)
        self.assertIn("to imbalance over 3 threads in step/work", self.sojourn("report").stdout)


if not SANITIZER:  # Clang's program cannot take a library with GCC's sanitizers.
    class LlvmTeams(Teams):
        PROGRAM = "teams_llvm"


class Plugins(ScienceCase):
    def load(self, *plugins):
        result = self.measure(program("team_loader"), *plugins,
                              env={**PASSIVE, "LD_LIBRARY_PATH": self.folder})
        self.assertEqual(result.stdout.split(), ["3"] * len(plugins))
        found = calls_by_path(result.profile)
        self.assertEqual({path: sum(counts) for path, counts in found.items()},
                         {"plugin": len(plugins), "plugin/work": 3 * len(plugins)})

    def plugin_with_own_libgomp(self):
        """As Python's wheels have them: a copy of the library under another name."""
        original = self.execute("gcc", "-print-file-name=libgomp.so.1").stdout.strip()
        for source, name in ((original, "libgomp.so.9"), (program("libteam_plugin.so"), "own.so")):
            content = pathlib.Path(source).read_bytes()
            (self.folder / name).write_bytes(content.replace(b"libgomp.so.1\0", b"libgomp.so.9\0"))
        return self.folder / "own.so"

    def test_libgomp_that_arrives_by_a_local_dlopen(self):
        self.load(program("libteam_plugin.so"))

    def test_each_plugin_keeps_the_copy_that_it_was_bound_to(self):
        usual, own = program("libteam_plugin.so"), self.plugin_with_own_libgomp()
        self.load(usual, own)
        self.load(own, f"+{usual}")
        self.load(f"+{usual}", own)


if __name__ == "__main__":
    unittest.main()
