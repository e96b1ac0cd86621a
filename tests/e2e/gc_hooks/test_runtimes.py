"""Each hook against its real runtime's own counter."""
# labels: plain

import json
import os
import re
import shutil
import sys
import unittest

from support import BUILD, SOJOURN, Case, program, threads

# Other versions of the other runtimes can be tried through PATH.
PYTHON = os.environ.get("SOJOURN_TEST_PYTHON", sys.executable)


class Runtime(Case):
    def trace(self, *command, **options):
        """Runs a program that prints JSON, and gives that, its collections and the profile."""
        result = self.measure(*command, **options)
        self.assertEqual(result.stderr, "")
        self.assertEqual(result.profile["drops"], [])
        self.assertEqual(self.warnings(result.profile), [])
        return json.loads(result.stdout), result.profile["collections"], result.profile

    @staticmethod
    def warnings(profile):
        return [warning for warning in profile["warnings"] if "collections" in warning]

    def assert_unchanged(self, *command, **options):
        alone = self.execute(*command, **options)
        traced = self.measure(*command, **options)
        self.assertEqual((traced.stdout, traced.stderr), (alone.stdout, alone.stderr))
        return traced.profile

    def assert_in_ledger(self, time, collections):
        paused_ns = sum(each["pause_ns"] for each in collections)
        self.assertAlmostEqual(time["gc_ns"] / paused_ns, 1, delta=0.1)

    @staticmethod
    def between_requests(collections):
        """What follows the first collection that the program asked for, up to its last."""
        asked = [index for index, each in enumerate(collections) if each["cause"] == "user"]
        return collections[asked[0] + 1:asked[-1] + 1]


class Boehm(Runtime):
    def test_count_sizes_and_the_programs_own_callback(self):
        truth, collections, profile = self.trace(program("boehm_user"), "plain")
        self.assertEqual(len(collections), truth["count"])
        self.assertEqual(truth["events"], truth["count"])
        last = collections[-1]
        self.assertEqual([each["cause"] for each in collections[:-1]],
                         ["auto"] * (truth["count"] - 1))
        self.assertEqual((last["cause"], last["total_bytes"], last["free_bytes"]),
                         ("user", truth["heap"], truth["free"]))
        self.assert_in_ledger(self.region(profile, "allocate")["time"],
                              [each for each in collections if each["region"] == ["allocate"]])

    def test_it_collects_as_often_as_it_does_alone(self):
        for words in [], ["with its own filter of roots"]:
            alone = json.loads(self.execute(program("boehm_paced"), *words).stdout)
            truth, collections, _ = self.trace(program("boehm_paced"), *words)
            self.assertAlmostEqual(len(collections), alone["count"], delta=alone["count"] / 20)
            self.assertEqual(truth["filter_calls"] > 0, bool(words))

    def test_a_collector_that_no_hook_reaches_has_little_of_ours_to_scan(self):
        alone = json.loads(self.execute(program("boehm_inside")).stdout)
        measured = json.loads(self.measure(program("boehm_inside")).stdout)
        self.assertGreater(measured["count"], alone["count"] / 3)

    def test_incremental_mode(self):
        truth, collections, _ = self.trace(program("boehm_user"), "incremental")
        self.assertEqual(len(collections), truth["count"])

    def test_an_abandoned_collection_is_none(self):
        truth, collections, profile = self.trace(program("boehm_user"), "abandoned")
        self.assertEqual(len(collections), truth["count"])
        self.assertEqual(self.region(profile, "after")["time"]["gc_ns"], 0)

    def test_stopped_threads(self):
        truth, _, profile = self.trace(program("boehm_user"), "threads")
        self.assertEqual(truth["thread_events"], 20)
        paused_ns = sum(each["pause_ns"] for each in profile["collections"]
                        if each["cause"] == "user")
        for thread in threads(profile):
            for region in thread["regions"]:
                for gc_ns in region["time"]["gc_ns"], thread["time"]["gc_ns"]:
                    if region["path"] == ["blocking"]:
                        self.assertEqual(gc_ns, 0)
                    elif region["path"] != ["collect"]:
                        self.assertGreater(gc_ns, truth["stopped_ns"] * 0.9, thread)
                        self.assertLessEqual(gc_ns, paused_ns, thread)
        self.assertEqual(self.region(profile, "never ends")["open"], 1)

    def test_loaded_late(self):
        script = f"import ctypes; print(ctypes.CDLL('{program('libboehm_plugin.so')}')" \
                 ".collect_twice())"
        count, collections, _ = self.trace(PYTHON, "-c", script)
        causes = [each["cause"] for each in collections if each["runtime"] == "boehm"]
        self.assertEqual(causes, ["auto"] * (count - 2) + ["user"] * 2)

    def test_guile_in_a_child_process(self):
        script = "(iota 500000) (gc) (display (assq-ref (gc-stats) 'gc-times)) (force-output)" \
                 "(primitive-_exit 0)"
        count, collections, profile = self.trace("sh", "-c", 'guile -c "$0"; true', script)
        self.assertEqual(len(collections), count)
        self.assertEqual(collections[-1]["cause"], "user")
        self.assertEqual(profile["processes"][collections[0]["process"]]["name"], "guile")


class Python(Runtime):
    COUNTING = """if True:
        import gc
        stops = []
        gc.disable()
        gc.collect()
        before = gc.get_stats()
        gc.callbacks.append(lambda phase, info: phase == "stop" and stops.append(1))
        gc.enable()
        kept = [[] for _ in range(200000)]
        gc.disable()
        gc.collect(1)
        pairs = zip(before, gc.get_stats())
        print([[new["collections"] - old["collections"] for old, new in pairs], len(stops)])"""

    def test_counts_by_generation(self):
        for flags in [], ["-I", "-S"]:
            (counts, own), collections, profile = self.trace(PYTHON, *flags, "-c", self.COUNTING)
            kinds = [each["kind"] for each in self.between_requests(collections)]
            self.assertEqual([kinds.count(f"generation {n}") for n in range(3)], counts)
            self.assertEqual(len(kinds), own)
            self.assertEqual({each["used_bytes"] for each in collections}, {None})
            self.assert_in_ledger(threads(profile)[0]["time"], collections)

    def test_forked_and_spawned_children(self):
        script = """if True:
            import gc, os, subprocess, sys
            if os.fork() == 0:
                gc.collect()
                os._exit(0)
            os.wait()
            subprocess.run([sys.executable, "-c", "import gc; gc.collect(); gc.collect()"])
            print(0)"""
        _, collections, _ = self.trace(PYTHON, "-c", script)
        self.assertEqual([each["process"] for each in collections if each["cause"] == "user"],
                         [1, 2, 2])

    def test_nothing_shows(self):
        self.assert_unchanged(PYTHON, "-S", "-c", "import sys; print(sorted(sys.modules));"
                              "import gc; print(gc.collect, gc.collect(generation=0) >= 0)")

    def test_removing_the_hook_is_reported(self):
        profile = self.measure(PYTHON, "-c", "import gc; gc.callbacks.clear()").profile
        self.assertRegex("".join(self.warnings(profile)), "out of gc.callbacks")

    def test_no_gc(self):
        result = self.measure(PYTHON, "-c", "import gc; print(gc.callbacks)", flags=["--no-gc"])
        self.assertEqual((result.stdout, result.profile["collections"]), ("[]\n", []))


class Node(Runtime):
    WORK = "let kept = []; gc(); for (let i = 0; i < 1e6; i++) kept[i % 1e5] = {i}; gc();"

    @staticmethod
    def requested(collections):
        return [each for each in collections if each["cause"] == "user"]

    def test_count_equals_trace_gc(self):
        result = self.measure("node", "--expose-gc", "--trace-gc", "-e", self.WORK)
        lines = re.findall(r"ms: (Scavenge|Mark)\S* .*?-> ([\d.]+) \(.*?(testing|$)", result.stdout,
                           re.MULTILINE)
        asked = [index for index, line in enumerate(lines) if line[2]]
        lines = lines[asked[0] + 1:asked[-1] + 1]
        collections = result.profile["collections"]
        first, *_, last = map(collections.index, self.requested(collections))
        collections = collections[first + 1:last + 1]
        self.assertGreater(len(lines), 3)
        self.assertEqual([each["algorithm"] for each in collections],
                         ["C" if line[0] == "Scavenge" else "N" for line in lines])
        self.assertAlmostEqual(collections[-1]["used_bytes"] / 2**20, float(lines[-1][1]), delta=1)
        self.assert_in_ledger(threads(result.profile)[0]["time"], result.profile["collections"])

    def test_workers_and_children(self):
        script = """new worker_threads.Worker("gc(); gc()", {eval: true});
            child_process.execFileSync(process.execPath, ["--expose-gc", "-e", "gc()"]);
            console.log(0)"""
        _, collections, _ = self.trace("node", "--expose-gc", "-e", script)
        self.assertEqual([each["process"] for each in self.requested(collections)], [0, 0, 1])

    def test_nothing_shows_and_options_keep_working(self):
        (self.folder / "first.cjs").write_text("console.log(process.env.NODE_OPTIONS)")
        (self.folder / "main.cjs").write_text(
            "gc(); console.log(process.env.NODE_OPTIONS, process.execArgv,"
            "Object.keys(require.cache), require.main === module)")
        for env in {}, {"NODE_OPTIONS": "--require ./first.cjs --no-addons"}:
            profile = self.assert_unchanged("node", "--expose-gc", "main.cjs", env=env)
            self.assertTrue(self.requested(profile["collections"]))

    def test_a_sandboxed_program_is_left_alone(self):
        flag = re.search(r"--(experimental-)?permission\b", self.execute("node", "--help").stdout)
        if not flag:
            self.skipTest("this Node has no permission model")
        profile = self.assert_unchanged("node", "--no-warnings", flag[0], "-p", "1")
        self.assertIn(flag[0], "".join(self.warnings(profile)))


class Ruby(Runtime):
    def test_counts_and_lazy_sweeping(self):
        script = """GC.start; before = GC.stat
            kept = Array.new(400_000) { |i| [i, "text"] }
            GC.start; after = GC.stat
            p %i[count major_gc_count].map { |key| after[key] - before[key] }"""
        (count, major), collections, profile = self.trace("ruby", "-e", script)
        span = self.between_requests(collections)
        self.assertEqual(len(span), count)
        self.assertEqual([each["kind"] for each in span].count("major"), major)
        self.assertGreater(max(each["pauses"] for each in span), 1)
        self.assert_in_ledger(threads(profile)[0]["time"], collections)

    def test_the_heaps_size(self):
        script = """kept = Array.new(200_000) { [] }; GC.start
            p GC.stat(:heap_allocated_pages) * GC::INTERNAL_CONSTANTS[:HEAP_PAGE_SIZE]"""
        size, collections, _ = self.trace("ruby", "-e", script)
        self.assertAlmostEqual(collections[-1]["total_bytes"] / size, 1, delta=0.02)

    def test_under_another_name_there_is_a_warning(self):
        (self.folder / "editor").symlink_to(shutil.which("ruby"))
        profile = self.assert_unchanged("./editor", "-e", "p ENV['RUBYOPT']")
        self.assertIn("not called ruby", "".join(self.warnings(profile)))

    def test_a_collection_counts_while_it_is_still_sweeping(self):
        script = """GC.start; before = GC.count
            kept = Array.new(100_000) { [] }
            GC.start(immediate_sweep: false)
            Process.wait(fork { 20.times { [] }; GC.disable; exit! })
            p GC.count - before; $stdout.flush; exit!(0)"""
        count, collections, _ = self.trace("ruby", "-e", script)
        self.assertEqual(len(self.between_requests(collections)), count)
        self.assertEqual({each["process"] for each in collections}, {0})

    def test_nothing_shows_and_allocation_tracing_keeps_working(self):
        script = """require "objspace"; GC.start
            ObjectSpace.trace_object_allocations { p ObjectSpace.allocation_sourceline([]) }
            p ENV["RUBYOPT"], ENV["RUBYLIB"], $VERBOSE"""
        for env in {}, {"RUBYOPT": "-w"}:
            self.assertTrue(self.assert_unchanged("ruby", "-e", script, env=env)["collections"])

    def test_ractors_end_the_trace(self):
        profile = self.assert_unchanged("ruby", "-e", "Ractor.new { GC.start }; sleep 0.1")
        self.assertIn("Ractor", "".join(self.warnings(profile)))

    def test_without_rubyopt_there_is_a_warning(self):
        profile = self.assert_unchanged("ruby", "--disable=all", "-e", "p ENV['RUBYOPT']")
        self.assertIn("RUBYOPT", "".join(self.warnings(profile)))


class Prolog(Runtime):
    WORK = "numlist(1, 200000, L), garbage_collect, length(L, _)"

    @staticmethod
    def swipl(goal):
        return "swipl", "-g", goal, "-t", "halt"

    def test_count_and_stacks(self):
        goal = f"garbage_collect, statistics(collections, A), {self.WORK}," \
               "statistics(collections, B), N is B - A, print(N)"
        count, collections, _ = self.trace(*self.swipl(goal))
        span = self.between_requests(collections)
        self.assertEqual(len(span), count)
        self.assertAlmostEqual(span[-1]["used_bytes"], 200000 * 24, delta=100000)
        self.assertGreater(span[-1]["trail_free_bytes"], 0)

    def test_threads(self):
        goal = "thread_create(garbage_collect, T), thread_join(T), print(0)"
        _, collections, _ = self.trace(*self.swipl(goal))
        self.assertEqual([each["cause"] for each in collections].count("user"), 1)

    def test_nothing_shows(self):
        self.assert_unchanged(*self.swipl(
            f"{self.WORK}, garbage_collect_atoms, garbage_collect_clauses,"
            "print_message(warning, format(hello, [])), listing(message_hook/3)"))

    def test_the_programs_own_trace_is_printed(self):
        result = self.measure(*self.swipl("set_prolog_flag(trace_gc, true), garbage_collect,"
                                          "set_prolog_flag(trace_gc, false), garbage_collect"))
        self.assertEqual(result.stderr.count("% GC: gained"), 1)
        self.assertEqual([each["cause"] for each in result.profile["collections"]].count("user"), 2)

    def test_a_saved_state_has_no_trace_of_the_hook(self):
        self.measure(*self.swipl("qsave_program(state, [goal(garbage_collect), toplevel(halt),"
                                 "autoload(false)])"))
        self.assertEqual(self.execute("swipl", "-x", "state").stderr, "")
        self.assertTrue(self.assert_unchanged("swipl", "-x", "state")["collections"])


class AnyRuntime(Runtime):
    def test_unknown_versions_are_left_alone(self):
        profile = self.measure(program("future_ruby")).profile
        self.assertEqual([re.fullmatch("collections of (.*) were not traced: .*", warning)[1]
                          for warning in self.warnings(profile)],
                         ["Python 4.2.0", "Node with V8 99.1.2-node.1", "Ruby 9.1",
                          "SWI-Prolog 12.3.4"])
        self.assertIsNone(threads(profile)[0]["time"]["gc_ns"])

    def test_a_runtime_that_is_loaded_late_is_reported(self):
        library = re.search(r"/\S*libswipl\S*", self.execute("ldd", shutil.which("swipl")).stdout)
        profile = self.measure(PYTHON, "-c", f"import ctypes; ctypes.CDLL('{library[0]}')").profile
        self.assertRegex("".join(self.warnings(profile)), r"\Acollections of SWI-Prolog .* dlopen")

    def test_a_runtime_that_is_linked_in_is_reported(self):
        self.assertIn("Boehm GC linked into it",
                      self.sojourn("gc", program("boehm_inside")).stderr)
        for quiet in [PYTHON, "-c", "pass"], ["node", "-e", "0"], [SOJOURN, "--version"]:
            self.assertNotIn("Warning", self.sojourn("gc", *quiet).stderr)

    def test_installed_in_a_folder_with_a_space(self):
        library = self.folder / "my tools"
        shutil.copytree(BUILD / "lib", library, symlinks=True)
        env = {"SOJOURN_AGENTS": library / "sojourn"}
        for command in (["ruby", "-e", "GC.start; p ENV['RUBYLIB']"],
                        ["node", "--expose-gc", "-e", "gc()"]):
            self.assertTrue(self.assert_unchanged(*command, env=env)["collections"])

    def test_go_is_traced_only_on_request(self):
        (self.folder / "main.go").write_text(
            'package main\nimport "runtime"\nfunc main() { runtime.GC(); println("done") }')
        self.execute("go", "build", "-o", "main", "main.go",
                     env={"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": 0})
        for flags, count in ([], 0), (["--gc=go"], 1):
            result = self.measure("./main", flags=flags)
            self.assertEqual((result.stderr, len(result.profile["collections"])), ("done\n", count))
        self.assert_refused("run", "--gc=rust", "true", status=125, says='"rust"')
        self.assert_refused("run", "--gc=go", "--no-gc", "true", status=125, says="contradict")

    def test_the_jvm_is_traced_by_default(self):
        (self.folder / "Main.java").write_text(
            "class Main { public static void main(String[] words) { System.gc(); } }")
        self.execute("javac", "-J-XX:TieredStopAtLevel=1", "Main.java")
        for flags, count in ([], 1), (["--no-gc"], 0):
            result = self.measure("java", "-XX:+UseSerialGC", "Main", flags=flags)
            self.assertEqual((result.stderr, len(result.profile["collections"])), ("", count))

    def test_every_collection_of_brief_and_busy_processes_gets_its_line(self):
        script = 'for count in 1 1 20000 1 1; do "$0" many $count; done; "$0" two_heaps'
        result = self.sojourn("gc", "--", "sh", "-c", script, program("gc_reporter"))
        self.assertEqual(result.stderr.count("GC-auto(C)"), 24004)

    def test_the_report_names_the_region_that_lost_most(self):
        script = "import sojourn\nwith sojourn.region('hoard'): kept = [[] for _ in range(10**6)]"
        self.sojourn("run", "--", PYTHON, "-B", "-c", script)
        self.assertRegex(self.sojourn("report", "sojourn.sjr").stdout,
                         r"collecting garbage in hoard, \d+% of its time: [\d,]+ collections")


if __name__ == "__main__":
    unittest.main()
