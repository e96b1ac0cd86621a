"""The installed tree and the .deb, as other projects and their users meet them."""
# labels: plain
import re
import shutil
import unittest

from support import BUILD, SOJOURN, SOURCE, Case, cached
from support.terminal import Terminal

SOURCES = {
    "c": ("gcc", "sojourn", """#include <sojourn.h>
        int main(void) { SJ_SCOPE("outside"); return 0; }"""),
    "cpp": ("g++", "sojourn", """#include <sojourn.hpp>
        int main() { SJ_SCOPE("outside"); }"""),
    "f90": ("gfortran", "sojourn-fortran", """use mfm_timer
        call MFM_TimerStart('outside')
        call MFM_TimerStop('outside')
        end"""),
}
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(Outside C CXX Fortran)
find_package(Sojourn 0.1 REQUIRED)
foreach(language c cpp f90)
    add_executable(${language} main.${language})
endforeach()
target_link_libraries(c Sojourn::sojourn)
target_link_libraries(cpp Sojourn::sojourn)
target_link_libraries(f90 Sojourn::fortran)
"""


class Installed(Case):
    def install(self):
        """Into one place, then moved to another."""
        self.execute("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        return shutil.move(self.folder / "first", self.folder / "moved")

    def assert_measured(self, prefix, executable):
        self.execute(prefix / "bin" / "sojourn", "run", "-o", "profile.json", executable)
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertEqual(self.region(profile, "outside")["calls"], 1)
        self.assertEqual(profile["warnings"], [])

    def test_outside_projects_build_against_a_moved_tree(self):
        prefix = self.install()
        found = {"PKG_CONFIG_PATH": prefix / cached("CMAKE_INSTALL_LIBDIR") / "pkgconfig"}
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        for language, (compiler, package, text) in SOURCES.items():
            (self.folder / f"main.{language}").write_text(text + "\n")
            flags = self.execute("pkg-config", "--cflags", "--libs", package, env=found).stdout
            self.execute(compiler, "-Wall", "-Wextra", "-Werror", f"main.{language}",
                         *flags.split())
            self.assert_measured(prefix, "./a.out")
        self.execute("cmake", "-B", "built", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.execute("cmake", "--build", "built")
        for language in SOURCES:
            self.assert_measured(prefix, f"built/{language}")

    def test_nothing_installed_needs_the_checkout_or_the_build(self):
        prefix = self.install()
        for path in prefix.rglob("*"):
            if path.is_file() and path.read_bytes()[:4] == b"\x7fELF":
                loaded = self.execute("ldd", path).stdout
                self.assertNotIn("not found", loaded, path)
                self.assertNotIn(str(BUILD), loaded, path)
            elif path.suffix in (".pc", ".cmake", ".service"):
                self.assertNotIn(str(SOURCE), path.read_text(), path)

    def test_a_path_with_a_space_works(self):
        prefix = shutil.move(self.install(), self.folder / "my tools")
        result = self.execute(prefix / "bin" / "sojourn", "run", "-o", "profile.json", "true")
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertEqual((result.stderr, profile["processes"][0]["entered"]), ("", True))

    def test_debian_package(self):
        self.execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        package, = self.folder.glob("sojourn_*.deb")
        depends = self.execute("dpkg-deb", "--field", package, "Depends").stdout
        for needed in ("libc6", "libsqlite3-0", "libjansson4", "libncursesw6"):
            self.assertIn(needed, depends)
        self.assertNotRegex(depends, "mpi|fortran")
        for part, needed in (("fortran", r"sojourn \(=.*libgfortran|libgfortran.*sojourn \(="),
                             ("mpi", r"sojourn-fortran \(=")):
            binding, = self.folder.glob(f"sojourn-{part}_*.deb")
            self.assertRegex(self.execute("dpkg-deb", "--field", binding, "Depends").stdout, needed)

        self.execute("dpkg-deb", "--extract", package, "root")
        prefix = self.folder / "root" / "usr"
        (self.folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.18)\nproject(Outside NONE)\n"
            "find_package(Sojourn REQUIRED)\n")
        self.execute("cmake", "-B", "built", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.execute("gcc", "-x", "c", "-", f"-I{prefix}/include", f"-L{prefix}/lib", "-lsojourn",
                     input=SOURCES["c"][2])
        self.assert_measured(prefix, "./a.out")


class Library(Case):
    LIBRARY = BUILD / "lib" / "libsojourn.so.1"

    def test_only_versioned_symbols_are_exported(self):
        listing = self.execute("nm", "--dynamic", "--defined-only", self.LIBRARY).stdout
        names = [line.split()[2] for line in listing.splitlines() if line.split()[1] != "A"]
        self.assertIn("sj_start@@SOJOURN_1", names)
        for name in names:
            self.assertRegex(name, r"^((sj|MFM|mfm)_\w+@@SOJOURN_[\d.]+|sjp_\w+@@SOJOURN_PRIVATE)$")

    def test_the_recorded_interface_still_holds(self):
        # Both architectures are LP64, and the interface has no type that differs between them.
        records = list((SOURCE / "tests" / "abi").glob("*.abi"))
        self.assertTrue(records)
        for record in records:
            self.execute("abidiff", "--no-added-syms", "--no-architecture",
                         "--exported-interfaces-only", "--headers-dir2", SOURCE / "include",
                         "--drop-private-types", "--suppressions", record.parent / "private.suppr",
                         record, BUILD / "lib" / f"{record.stem}.so")

    def test_what_is_injected_links_only_libc(self):
        injected = [self.LIBRARY] + [BUILD / "lib" / "sojourn" / f"libsojourn-{name}.so"
                                     for name in ("process", "locks", "gc", "default")]
        for library in injected:
            needed = re.findall(r"NEEDED.*\[(.*)\]", self.execute("readelf", "-d", library).stdout)
            self.assertLessEqual({name for name in needed if not name.startswith("ld-linux")},
                                 {"libc.so.6", "libsojourn.so.1"})

    def test_only_the_command_has_assertions(self):
        def asserts(path):
            return "__assert_fail" in self.execute("nm", "--dynamic", path).stdout
        self.assertTrue(asserts(BUILD / "bin" / "sojourn"))
        self.assertFalse(asserts(self.LIBRARY) and cached("CMAKE_BUILD_TYPE") != "Debug")


class Manual(Case):
    def commands(self):
        names = re.findall(r"(?m)^  (\w+) ", self.sojourn("--help").stdout)
        self.assertIn("run", names)
        return names

    def test_man_pages_have_every_option_of_the_help(self):
        for name in self.commands():
            page = self.execute("groff", "-man", "-Tascii", "-ww", "-P-cbou",
                                BUILD / "manual" / "man1" / f"sojourn-{name}.1")
            self.assertEqual(page.stderr, "")
            help_text = self.sojourn(name, "--help").stdout
            self.assertIn("Examples:", help_text)
            for option in set(re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", help_text)) - {"--help"}:
                self.assertIn(option, page.stdout)

    def test_lockstats_page_explains_nsec(self):
        page = (BUILD / "manual" / "man1" / "sojourn-lockstat.1").read_text()
        self.assertIn("nsec is the mean duration", " ".join(page.split()))

    def check_completion(self, start):
        (self.folder / "only-recording.sjr").write_text("")
        terminal = Terminal(self, PATH=f"{SOJOURN.parent}:/usr/bin:/bin")
        for line, prompt in start:
            terminal.press(line, "Enter")
            terminal.wait_for(prompt)
        for typed, completed in (("sojourn doct", "sojourn doctor"),
                                 ("sojourn run --no-sav", "sojourn run --no-save"),
                                 ("sojourn report --format js", "--format json"),
                                 ("sojourn report only-", "only-recording.sjr"),
                                 ("sojourn run -o x sha256s", "x sha256sum")):
            terminal.press("C-u", typed, "Tab")
            terminal.wait_for(completed)

    def test_bash_completion(self):
        self.check_completion([(f". {BUILD}/manual/sojourn.bash; PS1=SET$((1+1))", "SET2")])

    def test_zsh_completion(self):
        self.check_completion([
            ("PS1=ZSH$((1+1)) zsh -f", "ZSH2"),
            (f"fpath+={BUILD}/manual; autoload compinit; compinit -uD; PS1=SET$((1+1))", "SET2")])


unittest.main()
