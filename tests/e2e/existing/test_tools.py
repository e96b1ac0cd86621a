"""Kokkos, NVTX and ESMF, in programs that know nothing of Sojourn.

Debian has neither NVTX nor ESMF, so small imitations serve. For the real ones, set
SOJOURN_TEST_NVTX to the folder that holds nvtx3/, and SOJOURN_TEST_ESMF to that of libesmf.so.
"""
# labels: plain

import os
import pathlib
import shutil
import subprocess
import tempfile
import unittest

from support import MS, SOURCE, Case, leave_out, regions

SOURCES = SOURCE / "tests" / "programs" / "existing"
BUILT = pathlib.Path(tempfile.mkdtemp(prefix="sojourn-test-"))
TOOL = BUILT / "their_tool"


def setUpModule():
    unittest.addModuleCleanup(shutil.rmtree, BUILT)
    build("their_tool.c", "-shared")


def build(source, *flags):
    output = BUILT / pathlib.Path(source).stem
    compiler = "c++" if source.endswith(".cpp") else "cc"
    subprocess.run([compiler, "-fPIC", "-pthread", "-o", output, SOURCES / source, *flags, "-ldl"],
                   check=True)
    return output


class ToolCase(Case):
    def unchanged(self, *command, **options):
        """Checks that the program does what it does alone, and gives its regions' calls."""
        alone = self.execute(*command, **options)
        self.result = self.measure(*command, **options)
        self.assertEqual((self.result.stdout, self.result.stderr), (alone.stdout, alone.stderr))
        return self.calls(self.result)

    def calls(self, result):
        return {"/".join(each["path"]): each["calls"] for each in regions(result.profile)}


class Kokkos(ToolCase):
    EXPECTED = {"step": 3, "step/fill": 3, "step/sum": 3, "output": 1, "output/scan": 1}

    @classmethod
    def setUpClass(cls):
        if not os.path.exists("/usr/include/trilinos/Kokkos_Core.hpp"):
            leave_out("needs libtrilinos-kokkos-dev")
        cls.model = build("kokkos_model.cpp", "-w", "-I/usr/include/trilinos",
                          "-ltrilinos_kokkoscore")

    def assert_timed(self, calls):
        self.assertEqual({path: calls.get(path) for path in self.EXPECTED}, self.EXPECTED)

    def test_kernels_regions_and_sections_get_a_breakdown(self):
        self.assert_timed(self.unchanged(self.model))
        self.assertGreater(self.region(self.result.profile, "step", "fill")["time"]["sleep_ns"],
                           15 * MS)

    def test_the_users_tool_is_told_all_that_it_was(self):
        self.assert_timed(self.unchanged(self.model, env={"KOKKOS_PROFILE_LIBRARY": TOOL}))
        for line in ("allocate Host field 1 40", "end 502", "start 9000", "finalize"):
            self.assertIn(line, self.result.stdout)

    def test_a_job_script_may_set_the_tool(self):
        script = f"KOKKOS_PROFILE_LIBRARY='{TOOL};next.so' {self.model}"
        self.assert_timed(self.unchanged("sh", "-c", script))

    def test_a_tool_on_the_command_line_or_a_missing_one_is_left_alone(self):
        self.assertEqual(self.unchanged(self.model, f"--kokkos-tools-library={TOOL}"), {})
        self.assertEqual(self.unchanged(self.model, env={"KOKKOS_PROFILE_LIBRARY": "no.so"}), {})
        self.assertIn("no.so", self.result.stderr)

    def test_it_can_be_turned_off(self):
        self.assertEqual(self.unchanged(self.model, env={"SOJOURN_EXISTING_TIMERS": 0}), {})


class NewerKokkos(ToolCase):
    def test_it_warns_and_aborts_only_where_it_would(self):
        model = build("newer_kokkos.c")
        old, new = "KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS"
        for env in ({}, {new: f"{TOOL};next.so"}, {old: TOOL}, {old: TOOL, new: TOOL}):
            with self.subTest(env):
                self.assertEqual(self.unchanged(model, env=env), {"step": 1})
        self.assertEqual(self.unchanged(model, env={old: TOOL, new: "other.so"}, status=3), {})


class Nvtx(ToolCase):
    EXPECTED = dict.fromkeys(["step", "step/text", "step/wide \u00e9\u20ac\U0001d11e",
                              "step/(unnamed)", "step/lib:registered",
                              "step/lib:registered/lib:started", "handed over", "n" * 1024], 1)

    @classmethod
    def setUpClass(cls):
        cls.model = build("nvtx_model.c", "-O2", "-I", os.environ.get("SOJOURN_TEST_NVTX", SOURCES))

    def test_every_kind_of_range(self):
        result = self.measure(self.model)
        self.assertEqual(self.calls(result), self.EXPECTED)
        self.assertEqual((result.stdout, result.stderr), ("depth 1\n", ""))
        self.assertIn("handed over", " ".join(result.profile["warnings"]))

    def test_the_users_tool_keeps_its_ids_and_handles(self):
        self.assertEqual(self.unchanged(self.model, env={"NVTX_INJECTION64_PATH": TOOL}),
                         self.EXPECTED)
        for line in (f"path {TOOL}", "mark begin", "depth 40", "pop their domain", "end 701"):
            self.assertIn(line, self.result.stdout)

    def test_a_tool_that_declines_is_not_called(self):
        self.unchanged(self.model, env={"NVTX_INJECTION64_PATH": TOOL, "TOOL_DECLINES": 1})
        self.assertNotIn("push", self.result.stdout)


class Esmf(ToolCase):
    def test_trace_regions_from_fortran_and_c(self):
        folder = os.environ.get("SOJOURN_TEST_ESMF")
        library = f"{folder}/libesmf.so" if folder else build("esmf_library.c", "-shared")
        model = build("esmf_model.c", library, "-Wl,--allow-shlib-undefined",
                      f"-Wl,-rpath,{folder or BUILT}")
        self.assertEqual(self.unchanged(model),
                         {"physics": 1, "physics/radiation": 2, "physics/from C": 1})
        self.assertEqual(self.result.stdout, "0 0 0\n")


class Others(ToolCase):
    def test_no_other_program_sees_the_variables(self):
        source = """#include <stdlib.h>
            int main(void) { return getenv("KOKKOS_TOOLS_LIBS") || getenv("KOKKOS_PROFILE_LIBRARY")
                                    || getenv("NVTX_INJECTION64_PATH") || !getenv("NAME"); }"""
        self.execute("cc", "-xc", "-", input=source)
        self.measure("./a.out", env={"NAME": ""})
        self.assertNotRegex(self.measure("env").stdout, "KOKKOS|NVTX")
        self.assertNotIn("sojourn-timers", self.measure("cat", "/proc/self/maps").stdout)


if __name__ == "__main__":
    unittest.main()
