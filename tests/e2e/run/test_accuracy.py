"""The breakdown against what the workload measures of itself in the same run."""
# labels: plain
import json
import os
import shutil
import unittest

from support import BUILD, MS, NOBODY, SOURCE, Case, program, threads
from support.perf_events import USER_MODE_ONLY, can_open, is_confined

TOLERANCE = 0.02


def truths(output):
    lines = [json.loads(line) for line in output.splitlines()]
    return {(line["name"], line["bound"]): line for line in lines}


class Regions(Case):
    prefix = ()
    switch_check = "perf" if can_open(0, -1, USER_MODE_ONLY) and not is_confined() else "gap"
    variables = {}

    def check(self, *scenario):
        result = self.measure(*self.prefix, program("accuracy"), *scenario, env=self.variables)
        self.assertEqual({thread["switch_check"] for thread in threads(result.profile)} - {None},
                         {self.switch_check})
        return self.compare(result.profile, result.stdout)

    def compare(self, profile, output):
        truth = truths(output)
        self.assertTrue(truth)
        for name in {name for name, _ in truth}:
            time = self.region(profile, "all", name)["time"]
            slack = TOLERANCE * time["wall_ns"]
            for part in ("wall", "run", "ready", "sleep"):
                low, high = sorted(truth[name, bound][part] for bound in ("inside", "outside"))
                self.assertTrue(low - slack <= time[part + "_ns"] <= high + slack,
                                f"{name} {part}: {time} against {low} to {high}")
        return profile

    def test_computing_and_sleeping(self):
        self.check("mixed")

    def test_waiting_for_a_cpu(self):
        time = self.region(self.check("crowded"), "all")["time"]
        self.assertGreater(time["ready_ns"], 20 * MS)

    def test_short_sleeps_are_not_charged_to_the_next_region(self):
        for microseconds in (5, 25):
            self.check("short_sleeps", microseconds)


class PerfDenied(Regions):
    prefix = (program("without_perf"),)
    switch_check = "gap"


class MonotonicClock(Case):
    prefix = ()
    variables = {"SOJOURN_CLOCK": "monotonic"}
    switch_check = Regions.switch_check
    check = Regions.check
    compare = Regions.compare
    test_waiting_for_a_cpu = Regions.test_waiting_for_a_cpu


class OtherUser(Case):
    compare = Regions.compare

    def test_no_privilege_is_needed(self):
        tree = self.folder / "tree"
        shutil.copytree(BUILD / "lib", tree / "lib", symlinks=True)
        shutil.copytree(BUILD / "bin", tree / "bin")
        (tree / "tests" / "programs").mkdir(parents=True)
        for name in ("accuracy", "without_perf"):
            shutil.copy(program(name), tree / "tests" / "programs")
        user = {}
        if os.geteuid() == 0:
            user = dict(user=NOBODY, group=NOBODY, extra_groups=[])
            for folder in (self.folder, self.shared_memory):
                os.chown(folder, NOBODY, NOBODY)
        for prefix in ((), ("tree/tests/programs/without_perf",)):
            result = self.execute(*prefix, "tree/bin/sojourn", "run", "-o", "profile.json",
                                  "tree/tests/programs/accuracy", "crowded", **user)
            profile = self.read_profile((self.folder / "profile.json").read_text())
            self.compare(profile, result.stdout)


class Outsiders(Case):
    def check_static(self, *command):
        result = self.measure(*command, status=7)
        process, = [each for each in result.profile["processes"] if not each["entered"]]
        self.assertEqual(process["exit_code"], 7)
        self.assertIsNone(process["time"]["lock_ns"])
        truth = truths(result.stdout)
        self.assertEqual({thread["name"] for thread in process["threads"]}, {"outsider", "helper"})
        for thread in process["threads"]:
            own = truth[thread["name"], "whole"]
            # A thread cannot see its own start and end, which a busy machine makes long.
            slack = 0.03 * own["wall"] + abs(thread["time"]["wall_ns"] - own["wall"])
            if "estimated" in thread:
                slack += 0.1 * own["wall"]
            for part in ("run", "ready", "sleep"):
                self.assertAlmostEqual(thread["time"][part + "_ns"], own[part], delta=slack)
        run_ns = sum(own["run"] for own in truth.values())
        self.assertAlmostEqual(process["time"]["run_ns"], run_ns, delta=0.05 * run_ns)

    def test_static_program(self):
        self.check_static(program("outsider"))

    def test_static_child(self):
        self.check_static("sh", "-c", '"$0"; exit $?', program("outsider"))

    def test_exec_into_a_static_program(self):
        self.check_static("env", program("outsider"))

    def test_go_program(self):
        cache = {"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": 0}
        self.execute("go", "build", "-o", "gopher", SOURCE / "tests/programs/core/outsider.go",
                     env=cache)
        result = self.measure("./gopher")
        process, = result.profile["processes"]
        self.assertGreater(len(process["threads"]), 2)
        self.assertAlmostEqual(process["time"]["run_ns"], int(result.stdout), delta=15 * MS)
        self.assertGreater(process["time"]["sleep_ns"], 200 * MS)
        self.assertIsNotNone(process["time"]["ready_ns"])


unittest.main()
