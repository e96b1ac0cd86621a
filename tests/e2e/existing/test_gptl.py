"""libsojourn-gptl: upstream's interface, and the one that CESM and E3SM use."""

import re
import shutil
import unittest

from support import BUILD, SOURCE, cached, leave_out, program, regions
from support.parallel import OPEN_MPI, build
from support.science import ScienceCase

ROW = re.compile(r'([* ]) ( *)"?(.+?)"? +([y-]) +(\d+) +(\d+|-)' + r" +([\d.]+)" * 4)
# What CIME's get_timing.py wants after a name: processes, count, maximum and minimum are kept.
CIME_ROW = r'"{}"\s+\S\s+(\d+)\s+\d+\s+(\S+)\s+\S+\s+(\d*\.\d+)\s*\(.*\)\s*(\d*\.\d+)\s*\(.*\)'


class GptlCase(ScienceCase):
    def rows(self, file="out"):
        """By thread, the fields of each row of a process's file."""
        parts = re.split(r"Stats for thread (\d+):\n.*\n", (self.folder / file).read_text())
        return {int(thread): [ROW.fullmatch(line).groups() for line in text.splitlines() if line]
                for thread, text in zip(parts[1::2], parts[2::2])}

    def tree(self, file="out"):
        return {thread: [f"{star.strip()}{indent}{name} {on} {calls} {recursive}"
                         for star, indent, name, on, calls, recursive, *_ in rows]
                for thread, rows in self.rows(file).items()}


class Process(GptlCase):
    def script(self, words, **options):
        return self.execute(program("gptl_script"), *words.split(), **options)

    def test_the_tree_has_one_total_for_a_name(self):
        self.script("init start:a pair:c start:b start:c pair:d stop:c stop:b stop:a start:open "
                    "thread:t give:g:1.5 print:out")
        self.assertEqual(self.tree(), {
            0: ["a - 1 -", "*  c - 2 -", "    d - 1 -", "  b - 1 -", "*    c - 2 -", "open y 0 -",
                "g - 1 -"],
            1: ["t - 1 -"]})

    def test_recursion_is_counted_and_timed_once(self):
        result = self.script("init start:a start:a start:b timed:a stop:b stop:a stop:a timed:c "
                             "print:out")
        rows = {row[2]: row for row in self.rows()[0]}
        self.assertEqual(rows["a"][4:6], ("3", "2"))
        self.assertEqual(rows["a"][6], rows["a"][7], "its total is its one outermost call")
        self.assertGreaterEqual(float(rows["a"][6]), 0.02)
        least, most = map(float, result.stdout.splitlines()[1].split())
        self.assertTrue(least * 0.99 <= float(rows["c"][6]) <= most * 1.01, (rows, least, most))

    def test_starts_past_the_depth_limit_go_with_their_stops(self):
        result = self.script("option:5:2 init stop:stray start:a start:b start:c pair:b stop:c "
                             "stop:b pair:d stop:a print:out")
        self.assertEqual(self.tree(), {0: ["a - 1 -", "  b - 1 -", "  d - 1 -"]})
        self.assertEqual(result.stdout, "stop failed\n")

    def test_nothing_is_timed_while_it_is_off(self):
        result = self.script("pair:early init disable pair:off give:off:1 enable pair:on print:out "
                             "finalize pair:late init pair:again count:on")
        self.assertEqual((self.tree(), result.stdout, result.stderr),
                         ({0: ["on - 1 -"]}, "0\n", ""))

    def test_resets(self):
        result = self.script("init pair:a pair:b give:g:1 reset:a count:a count:b pair:a count:a "
                             "reset count:b count:g")
        self.assertEqual(result.stdout.split(), ["0", "1", "1", "0", "0"])

    def test_names_are_cut(self):
        self.script(f"init start:{'n' * 127}a stop:{'n' * 300} print:out")
        self.assertEqual(self.tree(), {0: ["n" * 127 + " - 1 -"]})

    def test_mistakes_fail_with_a_line(self):
        result = self.script("finalize init init option:5:1 start: stop:a give:a:-1 count:a")
        self.assertEqual(result.stdout.count("failed"), 7)
        self.assert_messages(result, "not called", "called before", "must come before", "empty",
                             "'a': the timer is not on", "-1 s", "no timer 'a'")
        self.script("option:3:1 init stop:a", status=1)

    def test_a_table_that_cannot_be_written_goes_to_stderr(self):
        self.execute("cp", "/bin/true", "model")
        for path in ("missing/out", "/dev/full", "model"):
            result = self.script(f"init pair:kept print:{path}")
            self.assertRegex(result.stderr, f"(?s)kept.*cannot write the table to {path}")
        self.execute("./model")

    def test_other_regions_are_in_the_report_alone(self):
        words = "init start:a enter:other pair:b leave:other stop:a print:out finalize".split()
        result = self.measure(program("gptl_script"), *words)
        self.assertEqual(self.region(result.profile, "a", "other", "b")["calls"], 1)
        self.assertEqual(self.tree(), {0: ["a - 1 -", "  b - 1 -"]})

    def test_it_takes_the_place_of_a_gptl_in_the_callers_archive(self):
        if cached("SOJOURN_SANITIZE"):
            self.skipTest("the program that it compiles cannot load a sanitized library")
        sources = {"perf_mod": "int GPTLinitialize(); int t_initf() { return GPTLinitialize(); }",
                   "gptl": "int GPTLinitialize() { return 9; }",
                   "model": "int t_initf(); int main() { return t_initf(); }"}
        for name, source in sources.items():
            self.execute("cc", "-c", "-xc", "-", "-o", f"{name}.o", input=source)
        self.execute("ar", "rcs", "libgptl.a", "perf_mod.o", "gptl.o")
        self.execute("cc", "model.o", "-Wl,--no-as-needed", f"-L{BUILD}/lib",
                     f"-Wl,-rpath,{BUILD}/lib", "-lsojourn-gptl", "-L.", "-lgptl")
        self.execute("./a.out")

    def test_upstreams_fortran(self):
        self.assertEqual(self.execute(self.built("gptl_upstream")).stderr, "")
        self.assertEqual(self.tree("timing.000007"), {0: ["solve - 4 -", "given - 1 -"]})
        self.assertRegex((self.folder / "timing.summary").read_text(), r"\ngiven +1 +1 +2\.500 ")


class Job(GptlCase):
    def launcher(self, ranks):
        return [cached("MPIEXEC_EXECUTABLE"), "-n", ranks]

    def check_cime_files(self):
        text = (self.folder / "model_timing_stats").read_text()
        self.assertTrue(text.startswith("banner\n"))

        def read(name):
            return tuple(map(float, re.search(CIME_ROW.format(name), text).groups()))
        self.assertEqual(read("CPL:ATM_RUN"), (2, 8, 2001.5, 1001.25))
        self.assertEqual(read("CPL:CLOCK_ADVANCE")[:2], (2, 10))
        self.assertRegex(text, r"3.002750e\+03  2001.500 \(     1      0\)  1001.250 \(     0 ")
        self.assertRegex(text, r'"only on one" +y +1 +1 ')
        self.assertRegex(text, r'"a:t1_phys" +- +2 +2 1.000000e\+01 .*\( +\d +1\)')
        self.assertEqual(self.tree("model_timing.0"), {
            0: ["CPL:RUN_LOOP - 1 -", "  CPL:CLOCK_ADVANCE - 5 -", "  a:phys - 5 -",
                "  a:dyn - 5 -", "handled - 1 -", "CPL:ATM_RUN - 4 -"],
            1: ["a:t1_phys - 5 -"]})

    def test_cime_gets_its_files_and_sojourn_the_regions(self):
        result = self.measure(*self.launcher(2), self.built("gptl_cime"),
                              env={"OMP_WAIT_POLICY": "passive"})
        self.check_cime_files()
        self.assertEqual([each["calls"] for each in regions(result.profile)
                          if each["path"] == ["CPL:RUN_LOOP", "a:t1_phys"]], [5, 5])

    def test_the_same_library_serves_open_mpi(self):
        if cached("SOJOURN_SANITIZE"):
            self.skipTest("the program that it compiles cannot load a sanitized library")
        if not shutil.which("mpif90.openmpi"):
            leave_out("needs libopenmpi-dev")
        model = build("mpif90.openmpi", SOURCE / "tests/programs/existing/gptl_cime.f90",
                      "-fopenmp", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lsojourn-gptl")
        self.execute("mpirun.openmpi", "-n", 2, model,
                     env={**OPEN_MPI, "OMP_WAIT_POLICY": "passive"})
        self.check_cime_files()

    def test_upstreams_summary(self):
        self.execute(*self.launcher(3), self.built("gptl_ranks"))
        text = (self.folder / "timing.summary").read_text()
        self.assertRegex(text, r"\nwork +3 +3 +2.000 +1.000 +3.000 \( +2 +0\) +1.000 \( +0 +0\)\n")
        self.assertRegex(text, r"\nsync +3 +3 ")
        self.assertEqual(len(re.findall(r"\nlast\d+ +1 +1 ", text)), 150)


if __name__ == "__main__":
    unittest.main()
