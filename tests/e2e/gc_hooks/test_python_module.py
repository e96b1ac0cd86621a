"""The module `sojourn`, as `sojourn run` offers it and as pip installs it."""
# labels: plain

import shutil
import sys
import textwrap
import unittest

from support import BUILD, SOURCE, Case, regions

PYTHON = (sys.executable, "-B")
PACKAGE_FOLDER = BUILD / "lib" / "sojourn" / "python"


class Module(Case):
    def calls(self, script):
        """Runs a script that checks itself, unmeasured and measured; gives each region's calls."""
        (self.folder / "job.py").write_text("import sojourn\n" + textwrap.dedent(script))
        self.execute(*PYTHON, "job.py", env={"PYTHONPATH": PACKAGE_FOLDER})
        self.profile = self.measure(*PYTHON, "job.py").profile
        self.assertEqual(self.profile["drops"], [])
        self.assertEqual([region["path"] for region in regions(self.profile) if region["open"]], [])
        return {"/".join(region["path"]): region["calls"] for region in regions(self.profile)}

    def test_blocks_and_decorators(self):
        calls = self.calls('''
            import inspect, pickle
            class Shape:
                @sojourn.region("área")
                def area(self, side: int) -> int:
                    """Doc."""
                    return side * side
                @sojourn.region
                @staticmethod
                def fail():
                    raise KeyError
            with sojourn.region(name="outer") as outer:
                assert Shape().area(side=3) == 9
                try:
                    Shape().fail()
                except KeyError:
                    pass
                else:
                    assert False
            with pickle.loads(pickle.dumps(outer)):
                pass
            assert Shape.area.__doc__ == "Doc."
            assert str(inspect.signature(Shape.area)) == "(self, side: int) -> int"
        ''')
        self.assertEqual(calls, {"outer": 2, "outer/área": 1, "outer/Shape.fail": 1})

    def test_bad_names_raise_whether_measured_or_not(self):
        self.assertEqual(self.calls('''
            for name, kind in (("", ValueError), ("a\\0b", ValueError), ("x" * 1025, ValueError),
                               (b"x", TypeError), (None, TypeError), (int, TypeError)):
                try:
                    sojourn.region(name)
                except kind:
                    continue
                assert False, name
            with sojourn.region("file-\\udcff"):
                pass
        '''), {"file-\\udcff": 1})

    def test_suspended_functions_are_timed_by_the_step(self):
        calls = self.calls('''
            import asyncio
            closed = []
            @sojourn.region("echo")
            def echo():
                try:
                    return (yield (yield 1))
                except KeyError:
                    yield "caught"
                finally:
                    closed.append(True)
            @sojourn.region("numbers")
            async def numbers():
                yield 1
                await asyncio.sleep(0)
                yield 2
            @sojourn.region("task")
            async def task():
                await asyncio.sleep(0)
                return 5
            async def main():
                assert await asyncio.gather(task(), task()) == [5, 5]
                assert [number async for number in numbers()] == [1, 2]
            steps = echo()
            assert next(steps) == 1
            with sojourn.region("between"):
                pass
            assert steps.send(2) == 2
            assert steps.throw(KeyError()) == "caught"
            steps.close()
            assert closed == [True]
            asyncio.run(main())
        ''')
        self.assertEqual(calls, {"echo": 4, "between": 1, "task": 4, "numbers": 4})

    def test_collections_go_to_the_region_that_allocates(self):
        self.calls('''
            import gc
            with sojourn.region("hoard"):
                kept = [[] for _ in range(100000)]
            gc.collect()
            with sojourn.region("count"):
                sum(range(100000))
        ''')
        paused_ns = sum(each["pause_ns"] for each in self.profile["collections"]
                        if each["region"] == ["hoard"])
        self.assertAlmostEqual(self.region(self.profile, "hoard")["time"]["gc_ns"] / paused_ns, 1,
                               delta=0.1)
        self.assertEqual(self.region(self.profile, "count")["time"]["gc_ns"], 0)

    def test_the_users_path_comes_first(self):
        (self.folder / "mine").mkdir()
        (self.folder / "mine" / "sojourn.py").write_text("print('mine')")
        result = self.measure(*PYTHON, "-c", "import sojourn", env={"PYTHONPATH": "mine"})
        self.assertEqual(result.stdout, "mine\n")

    def test_pip_installs_a_copy_that_needs_no_library(self):
        shutil.copytree(SOURCE / "bindings" / "python", self.folder / "source")
        self.execute(*PYTHON, "-m", "pip", "install", "--no-build-isolation", "--no-index",
                     "--no-cache-dir", "--target", "site", "./source")
        [wheel] = (self.folder / "site").glob("*.dist-info/WHEEL")
        self.assertIn("cp38-abi3", wheel.read_text())
        script = "import sojourn\nwith sojourn.region('here'): print(sojourn.__file__)"
        env = {"PYTHONPATH": self.folder / "site"}
        self.assertEqual(self.execute(*PYTHON, "-c", script, env=env).stderr, "")
        result = self.measure(*PYTHON, "-c", script, env=env)
        self.assertIn("/site/", result.stdout)
        self.assertEqual(self.region(result.profile, "here")["calls"], 1)

    def test_report_without_the_command(self):
        env = {"PYTHONPATH": PACKAGE_FOLDER, "SOJOURN_REPORT": "stderr"}
        result = self.execute(*PYTHON, "-c", "import sojourn\nwith sojourn.region('alone'): pass",
                              env=env)
        self.assertRegex(result.stderr, r"\nalone +1 ")


if __name__ == "__main__":
    unittest.main()
