"""Ranks as their launchers describe them, and the report over their recordings."""

import os
import pty
import shutil
import sqlite3
import unittest

from support import program
from support.science import ScienceCase, table

SRUN = {"SLURM_JOB_ID": 88, "SLURM_STEP_ID": 2, "SLURM_NTASKS": 4, "SLURM_STEP_NUM_TASKS": 4}
BATCH = {"SLURM_JOB_ID": 88, "SLURM_PROCID": 0, "SLURM_NTASKS": 4}


def open_mpi(rank, size=4, job="j1"):
    return {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": size, "PMIX_NAMESPACE": job}


class RankCase(ScienceCase):
    def rank(self, env, script="pair:a", flags=(), **options):
        return self.sojourn("run", *flags, "--", program("mfm_script"), *script.split(), env=env,
                            **options)

    def report(self, *arguments):
        return self.read_profile(self.sojourn("report", "--format", "json", *arguments).stdout)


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
        self.assertNotIn("rank 0", self.rank(open_mpi(0, size=1)).stderr)
        self.rank(open_mpi(1), flags=("-o", "report.%r.txt"))
        self.assertIn("elapsed", (self.folder / "report.1.txt").read_text())

    def test_a_killed_rank_says_so(self):
        result = self.sojourn("run", "--", "sh", "-c", "kill -9 $$", env=open_mpi(3), status=137)
        self.assert_messages(result, "rank 3 was killed by signal 9")

    def test_one_recording_for_all_ranks_gets_a_warning(self):
        self.assertIn("put %r in the name", self.rank(open_mpi(0), flags=("--save", "x")).stderr)


class Jobs(RankCase):
    def test_missing_foreign_and_repeated_ranks(self):
        for rank in (0, 1, 4):
            self.rank(open_mpi(rank, 8))
        self.assertEqual(self.report()["warnings"], ["5 of 8 ranks are missing: 2-3, 5-7"])
        for rank in (0, 1):
            self.rank(open_mpi(rank, 2, "j2"))
        self.assertEqual(self.report("sojourn.0.sjr", "sojourn.1.sjr")["warnings"], [])
        self.assertIn("different jobs: rank 4 did not run with rank 0", self.report()["warnings"][0])
        warning, = self.report("sojourn.0.sjr", "sojourn.1.sjr", "sojourn.1.sjr")["warnings"]
        self.assertIn("more than one recording of rank 1", warning)

    def test_the_report_never_replaces_a_recording_that_it_found_itself(self):
        self.rank(open_mpi(0))
        self.assert_refused("report", "-o", "sojourn.0.sjr", says="would overwrite")

    def test_a_damaged_recording_is_named(self):
        self.rank(open_mpi(0))
        (self.folder / "sojourn.1.sjr").write_text("")
        self.assert_refused("report", says="sojourn.1.sjr is empty")


class ManyRanks(RankCase):
    RANKS = 120
    REGIONS = 30

    def setUp(self):
        """Histograms with many points, so that the recordings do not fit side by side."""
        super().setUp()
        self.rank(open_mpi(0, self.RANKS), " ".join(f"pair:t{i}" for i in range(self.REGIONS)))
        histogram = str([[600 + 6 * point * point, 1] for point in range(900)])
        for rank in reversed(range(self.RANKS)):
            path = self.folder / f"sojourn.{rank}.sjr"
            if rank:
                shutil.copy(self.folder / "sojourn.0.sjr", path)
            database = sqlite3.connect(path)
            database.executescript(f"""PRAGMA synchronous = OFF;
                UPDATE runs SET rank = {rank}; UPDATE processes SET rank = {rank};
                UPDATE regions SET histogram = '{histogram}', ready_ns = 0, sleep_ns = 0,
                    spin_ns = NULL, lock_ns = NULL, gc_ns = NULL,
                    run_ns = 1000 + ({rank} + id) % {self.RANKS} * 10;
                UPDATE regions SET wall_ns = run_ns;""")
            database.close()

    def test_folding_keeps_every_figure_of_the_table_and_shows_progress(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        with open(theirs, "w") as terminal:
            text = self.sojourn("report", "--save", "all", stderr=terminal,
                                env={"TERM": "xterm"}).stdout
        self.assertRegex(os.read(ours, 65536).decode(), r"Merging \[\.+\] 0 of 120")
        self.assertIn("summed, to save memory", text)
        self.assertEqual(len(table(text, "over ranks")), self.REGIONS)
        folded = self.report("all")
        self.assertEqual((len(folded["processes"]), len(folded["runs"])), (1, self.RANKS))
        self.assertEqual([(row["count"], row["min_ns"], row["mean_ns"], row["max_ns"], row["min_at"],
                           row["max_at"], row["lost_ns"]) for row in folded["imbalance"]],
                         [(120, 1000, 1595, 2190, -i % 120, 119 - i, 595) for i in range(30)])
        listed = self.report()
        self.assertEqual((len(listed["processes"]), listed["warnings"], listed["imbalance"]),
                         (self.RANKS, [], folded["imbalance"]))
        self.assertEqual(self.report("--region", "t7", "all")["imbalance"], folded["imbalance"][7:8])


if __name__ == "__main__":
    unittest.main()
