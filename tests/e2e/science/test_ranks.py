"""Ranks as their launchers describe them, and the report over their recordings."""

import os
import unittest

from support.science import RankCase, about_ranks, open_mpi

SRUN = {"SLURM_JOB_ID": 88, "SLURM_STEP_ID": 2, "SLURM_NTASKS": 4, "SLURM_STEP_NUM_TASKS": 4}
BATCH = {"SLURM_JOB_ID": 88, "SLURM_PROCID": 0, "SLURM_NTASKS": 4}


class Launchers(RankCase):
    def test_each_launcher_is_recognised(self):
        for env, expected in [
                (open_mpi(2), (2, 4, "j1")),
                ({"PMI_RANK": 1, "PMI_SIZE": 3}, (1, 3, None)),
                ({**SRUN, "SLURM_PROCID": 0}, (0, 4, "88.2")),
                ({**SRUN, "SLURM_PROCID": 3, "PMIX_RANK": 3}, (3, 4, "88.2")),
                ({**BATCH, "PMI_RANK": 5, "PMI_SIZE": 8}, (5, 8, "88")),
                (BATCH, (None, None, None)),
                ({**BATCH, "SLURM_STEP_ID": 4294967290}, (None, None, None)),
                ({"PMI_RANK": "two"}, (None, None, None))]:
            with self.subTest(env):
                self.rank(env)
                saved, = self.folder.iterdir()
                profile = self.report()
                saved.unlink()
                run, = profile["runs"]
                self.assertEqual((run["rank"], run["ranks"], run["job"]), expected)
                self.assertEqual(profile["processes"][0]["rank"], expected[0])
                self.assertEqual(saved.name, f"sojourn.{expected[0]}.sjr".replace(".None", ""))

    def test_only_rank_0_prints_a_summary(self):
        self.assertIn("sojourn report sojourn.*.sjr", self.rank(open_mpi(0)).stderr)
        self.assertIn("sojourn report r*.sjr",
                      self.rank(open_mpi(0), flags=("--save", "r%r.sjr")).stderr)
        self.assertEqual(self.rank(open_mpi(1)).stderr, "")
        self.assertNotIn("This is rank", self.rank(open_mpi(0, size=1)).stderr)
        self.rank(open_mpi(1), flags=("-o", "report.%r.txt"))
        self.assertIn("elapsed", (self.folder / "report.1.txt").read_text())

    def test_a_killed_rank_says_so(self):
        result = self.sojourn("run", "--", "sh", "-c", "kill -9 $$", env=open_mpi(3), status=-9)
        self.assert_messages(result, "rank 3 was killed by signal 9")

    def test_one_recording_for_all_ranks_gets_a_warning(self):
        self.assertIn("put %r in the name", self.rank(open_mpi(0), flags=("--save", "x")).stderr)

    def test_one_report_for_all_ranks_gets_a_warning(self):
        self.assertIn("put %r in the name", self.rank(open_mpi(0), flags=("-o", "x")).stderr)
        for path in ("x.%r", "/dev/null"):
            self.assertEqual(self.rank(open_mpi(0), flags=("-o", path)).stderr, "")


class Jobs(RankCase):
    def test_missing_foreign_and_repeated_ranks(self):
        for rank in (0, 1, 4):
            self.rank(open_mpi(rank, 8))
        self.assertEqual(about_ranks(self.report()), ["5 of 8 ranks are missing: 2-3, 5-7"])
        for rank in (0, 1):
            self.rank(open_mpi(rank, 2, "j2"))
        self.assertEqual(about_ranks(self.report("sojourn.0.sjr", "sojourn.1.sjr")), [])
        self.assertIn("different jobs: rank 4 did not run with rank 0",
                      about_ranks(self.report())[0])
        self.rank(open_mpi(1, 2, "j2"))
        warning, = about_ranks(self.report("sojourn.0.sjr", "sojourn.1.sjr", "sojourn.1.sjr.old"))
        self.assertIn("more than one recording of rank 1", warning)

    def test_the_report_never_replaces_a_recording_that_it_found_itself(self):
        self.rank(open_mpi(0))
        self.assert_refused("report", "-o", "sojourn.0.sjr", says="would overwrite")

    def test_the_latest_run_is_reported_whether_it_had_ranks_or_not(self):
        self.rank({})
        self.rank(open_mpi(0))
        for older, rank in (("sojourn.sjr", 0), ("sojourn.0.sjr", None)):
            os.utime(self.folder / older, (0, 2 if rank == 0 else 1))
            self.assertEqual(self.report()["runs"][0]["rank"], rank)

    def test_a_damaged_recording_is_named(self):
        self.rank(open_mpi(0))
        (self.folder / "sojourn.1.sjr").write_text("")
        self.assert_refused("report", says="sojourn.1.sjr is empty")


if __name__ == "__main__":
    unittest.main()
