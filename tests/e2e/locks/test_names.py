"""Locks and callers get their names however the code was built and loaded."""
# labels: plain

import re
import socket
import unittest

from support import Case
from support.locks import PROGRAMS, line_of


class Names(Case):
    def check_guards(self, *compiler):
        self.execute(*compiler, "-g", "-std=c++17", "-w", PROGRAMS / "guards.cpp", "-o", "guards")
        found = {row["lock"]: row for row in self.measure("./guards").profile["locks"]}
        expected = {"till": ("pay", "count_cash"), "prices": ("browse", "reprice"),
                    "stock": ("order", "restock")}
        self.assertEqual(set(found), {"shop::" + name for name in expected})
        for name, functions in expected.items():
            for key, verb, function in zip(("caller", "holder"), ("waits", "holds"), functions):
                line = line_of("guards.cpp", verb, name)
                self.assertEqual(re.sub(r"\+0x\w+", "", found["shop::" + name][key]),
                                 f"shop::{function} (guards.cpp:{line})")

    def test_wrappers_that_are_frames(self):
        self.check_guards("g++", "-O0", "-no-pie")

    def test_wrappers_that_are_inlined(self):
        self.check_guards("g++", "-O2")

    def test_code_from_clang(self):
        self.check_guards("clang++", "-O1", "-fno-optimize-sibling-calls")

    def plugin(self, name):
        if not (self.folder / "loader").exists():
            self.execute("gcc", PROGRAMS / "loader.c", "-o", "loader")
        self.execute("gcc", "-g", "-O1", "-shared", "-fPIC", f"-DNAME={name}",
                     PROGRAMS / "plugin.c", "-o", f"{name}.so")
        return f"./{name}.so"

    def test_libraries_that_take_turns_at_one_address_and_are_then_deleted(self):
        self.sojourn("run", "--", "./loader", self.plugin("aaa"), self.plugin("bbb"))
        for name in ("aaa.so", "bbb.so"):
            (self.folder / name).unlink()
        report = self.sojourn("report", "--format", "json", "sojourn.sjr")
        profile = self.read_profile(report.stdout)
        self.assertEqual([(row["lock"], row["caller"].split("+")[0]) for row in profile["locks"]],
                         [("aaa_mutex", "aaa_waiter"), ("bbb_mutex", "bbb_waiter")])

    def test_locks_that_bypass_the_agent_are_unknown_and_not_zero(self):
        self.plugin("aaa")
        self.execute("gcc", PROGRAMS / "loader.c", "-Wl,-rpath,$ORIGIN", "-o", "loader")
        profile = self.measure("./loader", "aaa.so", flags=["--no-sample"],
                               env={"DEEP": 1}).profile
        time = profile["processes"][0]["time"]
        self.assertEqual((time["spin_ns"], time["lock_ns"]), (None, None))
        self.assertIn("RTLD_DEEPBIND", " ".join(profile["warnings"]))

    def test_separate_debugging_data_and_none_and_no_network(self):
        library = self.plugin("aaa")
        self.execute("objcopy", "--only-keep-debug", library, "aaa.debug")
        self.execute("objcopy", "--strip-all", "--add-gnu-debuglink=aaa.debug", library)
        [row] = self.measure("./loader", library).profile["locks"]
        self.assertEqual(row["lock"], "aaa_mutex")
        self.assertRegex(row["caller"], r"^aaa_waiter\+0x\w+ \(plugin\.c:\d+\)$")

        (self.folder / "aaa.debug").unlink()
        with socket.create_server(("127.0.0.1", 0)) as server:
            env = {"DEBUGINFOD_URLS": "http://127.0.0.1:%d" % server.getsockname()[1],
                   "DEBUGINFOD_TIMEOUT": 1, "DEBUGINFOD_CACHE_PATH": self.folder / "cache"}
            [row] = self.measure("./loader", library, env=env).profile["locks"]
            server.setblocking(False)
            self.assertRaises(BlockingIOError, server.accept)
        self.assertRegex(row["lock"] + " " + row["caller"], r"^aaa\.so\+0x\w+ aaa\.so\+0x\w+$")

    def test_a_rebuilt_file_gives_no_wrong_names(self):
        script = f"./loader {self.plugin('aaa')} && mv {self.plugin('bbb')} aaa.so"
        # A sample would read the file while it is still there.
        profile = self.measure("sh", "-c", script, flags=["--no-sample"]).profile
        self.assertRegex(profile["locks"][0]["caller"], r"^aaa\.so\+0x")
        self.assertIn("aaa.so have no names: it has changed since", " ".join(profile["warnings"]))


if __name__ == "__main__":
    unittest.main()
