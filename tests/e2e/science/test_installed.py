"""Programs built against an installed tree that has been moved."""
# labels: plain

import unittest

from support import BUILD, SOURCE, cached
from support.science import ScienceCase, calls

SOURCES = SOURCE / "tests" / "programs" / "science"

PROJECT = f"""
cmake_minimum_required(VERSION 3.18)
project(user C Fortran)
find_package(Sojourn REQUIRED)
find_package(MPI REQUIRED COMPONENTS Fortran)
add_executable(from_c {SOURCES}/mfm_script.c)
target_link_libraries(from_c Sojourn::sojourn)
add_executable(from_fortran {SOURCES}/mpi_table.f90)
target_link_libraries(from_fortran Sojourn::mpi MPI::MPI_Fortran)
"""


class Installed(ScienceCase):
    def build(self, package, compiler, *words):
        search = {"PKG_CONFIG_PATH": next(self.prefix.rglob("pkgconfig"))}
        flags = self.execute("pkg-config", "--cflags", "--libs", package, env=search).stdout.split()
        self.execute(compiler, "-o", "user", *words, *flags)

    def test_pkg_config_and_find_package(self):
        self.execute("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        self.prefix = (self.folder / "first").rename(self.folder / "moved")

        self.build("sojourn", "cc", SOURCES / "mfm_script.c")
        self.assertEqual(calls(self.execute("./user", "pair:a", "print:a").stdout), [("a", "0", 1)])
        for standard in ("c++11", "c++20"):
            self.execute("c++", f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror",
                         "-fsyntax-only", "-xc++", f"-I{self.prefix}/include", "-",
                         input='#include <sojourn.hpp>\nvoid f() { sojourn::scope s("a"); }\n')

        self.build("sojourn-gptl", "cc", SOURCES.parent / "existing" / "gptl_script.c")
        self.assertEqual(self.execute("./user", "init", "pair:a", "count:a").stdout, "1\n")

        self.built("fortran_timers")
        self.build("sojourn-gptl", cached("CMAKE_Fortran_COMPILER"),
                   SOURCES.parent / "existing" / "gptl_upstream.f90")
        self.execute("./user")
        self.build("sojourn-fortran", cached("CMAKE_Fortran_COMPILER"), "-ffixed-line-length-none",
                   SOURCES / "fortran_timers.f90", SOURCES / "fixed_form.f")
        self.assertEqual(calls(self.execute("./user", "fixed").stdout), [("old", "0", 1)])

        self.built("mpi_table_fortran")
        self.build("sojourn-mpi", cached("MPI_C_COMPILER"), SOURCES / "mpi_table.c")
        self.assertIn("only-0", self.execute("./user").stdout)
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        self.execute("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.execute("cmake", "--build", "build")
        self.execute("build/from_fortran")
        self.assertIn("dyn", (self.folder / "all.log").read_text())


if __name__ == "__main__":
    unittest.main()
