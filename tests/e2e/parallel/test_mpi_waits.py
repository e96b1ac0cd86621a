# labels: plain alone
"""MPI calls of unchanged programs, under both implementations."""

import re
import unittest

from support import MS, program, wait_until
from support.browser import open_browser
from support.parallel import OPEN_MPI, JobCase, build, calls_of
from support.perf_events import WITHOUT_TIMERS, needs_cpus


class Mpich(JobCase):
    def check_late_rank(self, result, unsampled_ns=0):
        profile = result.profile
        truth = dict(map(int, pair) for pair in re.findall(r"rank (\d) (\d+)", result.stdout))
        for rank in 0, 1:
            process = profile["processes"][calls_of(profile, "MPI_Init", rank)[0]["process"]]
            slack_ns = 0.03 * process["elapsed_ns"]
            timed_ns = sum(call["wall_ns"] for call in profile["mpi_calls"]
                           if call["process"] == process["id"])
            self.assertAlmostEqual(timed_ns, truth[rank], delta=slack_ns)
            self.assertAlmostEqual(process["causes"]["mpi"], truth[rank],
                                   delta=slack_ns + unsampled_ns)

        early, = calls_of(profile, "MPI_Allreduce", 0)
        self.assertEqual((early["calls"], early["bytes"]), (8, 64000))
        self.assertRegex(early["stack"][0], r"^late\+0x\w+ \(mpi_scenes.c:\d+\)$")
        self.assertGreater(early["wait_ns"], 0.6 * early["wall_ns"])
        self.assertIn("MPI_Allreduce", {sample["object"] for sample in profile["wall_samples"]
                                        if sample["cause"] == "mpi"})

        work = next(line for line in profile["bottlenecks"]
                    if line["state"] == "run" and not line["cause"])
        self.assertEqual((work["rank"], "extra_work" in work["stack"]), (1, True), work)
        self.assertLess(sum(line["ns"] for line in profile["bottlenecks"]
                            if line["object"] == "MPI_Allreduce"), early["wall_ns"] / 3)
        self.assertGreaterEqual(profile["allocation"]["imbalance"], early["wait_ns"])

    def test_a_late_rank_is_blamed(self):
        self.check_late_rank(self.job(self.build("mpi_scenes.c"), before=[program("without_perf")]))
        text = self.sojourn("report").stdout
        self.assertRegex(text, r"\nallocation +time +share(.|\n)*\nimbalance +\d(.|\n)*\nWhat set")
        self.assertRegex(text, r"\nMPI_Allreduce +late \(mpi_scenes.c:\d+\) +16 +12\d")

    def test_one_sojourn_around_the_launcher(self):
        result = self.measure(*self.mpirun(), self.build("mpi_scenes.c"), env=OPEN_MPI)
        self.check_late_rank(result)

    @needs_cpus
    def test_samples_from_perf_are_dated_by_their_stacks(self):
        """perf starts after a process's first 40 ms of work, which here is inside MPI_Init."""
        self.check_late_rank(self.job(self.build("mpi_scenes.c"), before=WITHOUT_TIMERS), 40 * MS)

    def test_bytes_are_counted_only_from_arguments_that_apply(self):
        hardened = self.build("mpi_scenes.c", "-fno-plt", "-Wl,-z,now,-z,relro")
        profile = self.job(hardened, "sizes").profile
        for function, sizes in (("MPI_Isend", [120, 120]), ("MPI_Allgather", [40, 40]),
                                ("MPI_Alltoallv", [48, 48]), ("MPI_Gather", [None, 8]),
                                ("MPI_Waitall", [None, None]), ("MPI_Send", [None, None])):
            self.assertEqual([call["bytes"] for rank in (0, 1)
                              for call in calls_of(profile, function, rank)], sizes, function)

    def test_each_fortran_binding(self):
        for binding in 77, 90, 2008:
            with self.subTest(binding):
                model = self.build(f"-DBINDING={binding}", "mpi_bindings.F90", compiler="mpifort")
                call, = calls_of(self.job(model).profile, "MPI_Allreduce", 1)
                self.assertEqual((call["calls"], call["bytes"]), (3, 60))
                self.assertIn("mpi_bindings.F90:16", call["stack"][0])

    def test_another_pmpi_tool_keeps_working(self):
        tool = self.build("-shared", "-fPIC", "pmpi_tool.c")
        for model, before in ((self.build("mpi_scenes.c", "pmpi_tool.c"), []),
                              (self.build("mpi_scenes.c"), ["env", f"LD_PRELOAD={tool}"])):
            result = self.job(model, "sizes", before=before)
            self.assertEqual(result.stdout.count("the tool saw 1\n"), 2)
            call, = calls_of(result.profile, "MPI_Allgather", 0)
            self.assertEqual(call["calls"], 1)

    def test_a_library_that_comes_by_dlopen(self):
        plugin = self.build("-shared", "-fPIC", "mpi_scenes.c")
        result = self.job(build("gcc", "mpi_if_there.c"), plugin, "sizes")
        self.assertEqual(result.stdout.count("MPI is absent\n"), 2)
        for function in "MPI_Init", "MPI_Isend":
            self.assertEqual([call["calls"] for call in calls_of(result.profile, function, 0)], [1])


class OpenMpi(Mpich):
    mpi = "openmpi"


class Others(JobCase):
    def test_the_page_of_a_job(self):
        self.job(self.build("mpi_scenes.c"), "sizes")
        self.sojourn("report", "-o", "job.html")
        browser = self.enterContext(open_browser())
        browser.get((self.folder / "job.html").as_uri())

        def rows(section):
            return browser.execute_script(
                "return [...document.querySelectorAll(arguments[0])].map(row => "
                "[...row.cells].map(cell => cell.textContent))", f"#{section} tr[data-index]")

        shares = {row[0]: float(row[2].strip("<%"))
                  for row in wait_until(lambda: rows("allocation"), "the allocation")}
        self.assertLessEqual({"compute", "MPI", "imbalance", "OpenMP waits", "I/O"}, set(shares))
        self.assertAlmostEqual(sum(shares.values()), 100, delta=5)
        browser.execute_script("document.querySelector('#mpi-calls').scrollIntoView()")
        sent, = (row for row in wait_until(lambda: rows("mpi-calls"), "the calls")
                 if row[0] == "MPI_Isend")
        self.assertRegex(" ".join(sent), r"sizes.*mpi_scenes.c:\d+\) 2 240 B")

    def test_gprof_still_gets_its_start(self):
        """The agent defines the hook by which a program that was built with -pg starts it."""
        result = self.measure(build("gcc", "-pg", "mpi_if_there.c"))
        self.assertEqual(result.stdout, "MPI is absent\n")
        self.assertIn("main", self.execute("gprof", "-z", build("gcc", "-pg", "mpi_if_there.c"),
                                           "gmon.out").stdout)


if __name__ == "__main__":
    unittest.main()
