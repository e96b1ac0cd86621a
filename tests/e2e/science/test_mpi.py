"""Real jobs under mpirun."""

import re
import unittest

from support import BUILD, SOJOURN, cached, program
from support.science import ScienceCase, about_ranks, calls, table

# MPI libraries keep memory until the end. The rest lets Open MPI run where MPICH does.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0", "OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "passive",
               "OMPI_MCA_rmaps_base_oversubscribe": 1, "OMPI_ALLOW_RUN_AS_ROOT": 1,
               "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
UNITS = {"ns": 1, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9}


class Jobs(ScienceCase):
    def mpirun(self, ranks, *command):
        self.built("mpi_table")
        return self.execute(cached("MPIEXEC_EXECUTABLE"), "-n", ranks, *command, env=ENVIRONMENT)

    def report(self):
        paths = sorted(self.folder.glob("sojourn.*.sjr"))
        return self.read_profile(self.sojourn("report", "--format", "json", *paths).stdout)

    def assert_figure(self, text, ns):
        number, unit = text.split()
        self.assertAlmostEqual(float(number) * UNITS[unit], ns, delta=ns * 0.015)

    def test_both_tables_agree_with_what_each_rank_measured(self):
        result = self.mpirun(5, SOJOURN, "run", "--", program("mpi_table"))
        self.assertEqual(result.stderr.count(" elapsed,"), 1)
        self.assertIn("> sojourn: 5 ranks, with no timers", result.stdout)
        truth = sorted((int(ns), rank)
                       for rank, ns in re.findall(r"truth (\d) (\d+)", result.stderr))
        mean = sum(ns for ns, _ in truth) / 5
        for text in (result.stdout, self.sojourn("report").stdout):
            rows = table(text, "over ranks")
            self.assertEqual([(row["over ranks"], row["indent"], row["ranks"]) for row in rows],
                             [("only-0", 0, "1"), ("step", 0, "4"), ("work", 1, "4"),
                              ("only-2", 0, "1"), ("only-3", 0, "1"), ("only-4", 0, "1")])
            # A rank that never entered a region counts as zero in it.
            self.assertEqual([row["rank"] for row in rows[:1] + rows[3:]], ["1", "0", "0", "0"])
            work = rows[2]
            absent, = set("01234") - {rank for _, rank in truth}
            self.assertEqual((work["rank"], work["rank2"]), (absent, truth[-1][1]))
            for title, ns in (("min", 0), ("mean", mean), ("max", truth[-1][0]),
                              ("lost", truth[-1][0] - mean)):
                self.assert_figure(work[title], ns)
        self.assertEqual(about_ranks(self.report()), [])

    def test_what_an_earlier_job_left_behind_is_noticed(self):
        command = (SOJOURN, "run", "--", program("mfm_script"), "pair:a")
        self.mpirun(2, *command)
        (self.folder / "sojourn.1.sjr").rename(self.folder / "earlier")
        self.mpirun(2, *command)
        self.assertEqual(about_ranks(self.report()), [])
        (self.folder / "earlier").rename(self.folder / "sojourn.1.sjr")
        warning, = about_ranks(self.report())
        self.assertIn("different jobs", warning)

    def test_fortran_with_a_split_communicator(self):
        result = self.mpirun(4, self.built("mpi_table_fortran"))
        self.assertRegex(result.stdout, r"\Abefore\nsojourn: 2 ranks\n\n.*\ndyn +2 .*\nafter\n\Z")
        rows = table((self.folder / "all.log").read_text(), "over ranks")
        self.assertEqual([(row["over ranks"], row["ranks"], row["calls"]) for row in rows],
                         [("dyn", "4", "4"), ("step", "4", "4"), ("work", "4", "8")])

    def test_the_rank_that_the_others_wait_for_is_the_bottleneck(self):
        self.mpirun(2, SOJOURN, "run", "--", program("mpi_output"))
        profile = self.report()
        first = next(line for line in profile["bottlenecks"] if line["state"] != "ready")
        rank = profile["processes"][first["process"]]["rank"]
        self.assertEqual((first["region"], rank), (["history"], 1))
        self.assertGreater(first["ns"], 0.75e9)
        self.assertEqual(re.findall(r"to imbalance .* in (\w+),.* wait in (\w+)",
                                    self.sojourn("report").stdout), [("history", "halo")])

    def test_the_example_shows_its_imbalance(self):
        self.built("mpi_table_fortran")
        result = self.mpirun(2, SOJOURN, "run", "--", BUILD / "examples/climate/climate")
        self.assertRegex(result.stdout, r"Mean temperature: 2\d\d\.\d\d K")
        self.assertIn(("    radiation", "sum", 40), calls(result.stdout))
        radiation = [[region["counters"]["user_time"] for thread in process["threads"]
                      for region in thread["regions"] if region["path"][2:] == ["radiation"]]
                     for process in self.report()["processes"] if process["threads"][0]["regions"]]
        self.assertEqual([len(threads) for threads in radiation], [2, 2])
        self.assertGreater(sum(radiation[0]), 3 * sum(radiation[1]))


if __name__ == "__main__":
    unittest.main()
