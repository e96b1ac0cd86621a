# labels: plain alone
"""The same program gets the same verdict under GCC's OpenMP and LLVM's."""

import unittest

from support import threads
from support.parallel import build
from support.wall import WallCase, inside, total


class Gcc(WallCase):
    compiler = "gcc"

    def play(self, scene, policy="active"):
        model = build(self.compiler, "-fopenmp", "openmp_scenes.c")
        result = self.sample(model, scene, env={"OMP_WAIT_POLICY": policy})
        self.profile = result.profile
        self.waited_ns = int(result.stdout)

    def assert_waits(self, ns):
        """Where a thread stood while it had no CPU is known only roughly."""
        ready_ns = sum(thread["time"]["ready_ns"] for thread in threads(self.profile))
        self.assertGreater(ns, self.waited_ns / 4)
        self.assertAlmostEqual(ns, self.waited_ns, delta=0.15 * self.waited_ns + ready_ns / 2)

    def at(self, barrier):
        return total(sample for sample in self.profile["wall_samples"]
                     if (sample["cause"], sample["object"]) == ("barrier", barrier))

    def test_idle_workers_and_the_serial_part(self):
        for policy in "active", "passive":
            with self.subTest(policy):
                self.play("serial", policy)
                self.assert_waits(self.at("omp idle"))
                line = self.assert_verdict(self.profile, "run", None, "lone_work")
                self.assertIn("running the serial part in lone_work", line["text"])
                self.assertGreaterEqual(self.profile["allocation"]["openmp"], self.at("omp idle"))

    def test_a_barrier_leads_to_the_late_thread(self):
        self.play("barrier")
        self.assert_waits(self.at("omp barrier"))
        line = self.assert_verdict(self.profile, "run", None, "lone_work")
        self.assertIsNone(line["object"])
        self.assertEqual(sum(lock["count"] for lock in self.profile["locks"]
                             if lock["lock"] == "omp barrier") // 8, 2)

    def test_taskwait_is_a_wait_and_the_task_is_not(self):
        self.play("taskwait")
        self.assert_waits(self.at("omp taskwait"))
        self.assert_verdict(self.profile, "run", None, "lone_work", least_share=0.4)

    def test_work_after_a_task_is_no_wait(self):
        self.play("after-task")
        self.assertEqual({sample["cause"] for sample in inside(self.profile, "lone_work", "run")},
                         {None})

    def test_critical_sections_and_locks(self):
        for scene, name in ("critical", "omp critical"), ("lock", "init@"):
            with self.subTest(scene):
                self.play(scene)
                waits = [lock for lock in self.profile["locks"]
                         if "barrier" not in lock["event"] and lock["lock"].startswith(name)]
                self.assertAlmostEqual(sum(lock["total_ns"] for lock in waits), self.waited_ns,
                                       delta=0.1 * self.waited_ns + 20e6)
                self.assertIn("openmp_scenes.c",
                              max(waits, key=lambda lock: lock["total_ns"])["caller"])


class Clang(Gcc):
    compiler = "clang"


if __name__ == "__main__":
    unittest.main()
