# labels: plain
"""The HTML page, and speedscope's reading of the exports, in headless Chromium."""

import base64
import json
import math
import unittest

from selenium.webdriver.common.keys import Keys

from support import MS, SOURCE, program, wait_until
from support.page import PageCase
from support.recordings import AWKWARD_NAMES, Recording, awkward_recording, importer

SPEEDSCOPE = SOURCE / "node_modules/speedscope/dist/release/index.html"


def solver(sleep=300):
    recording = Recording()
    step = recording.region("step", calls=2, run=400, lock=100, sleep=sleep)
    solve = recording.region("step", "solve", calls=4, run=350, lock=100)
    recording.region("step", "write", calls=8, run=10, sleep=sleep)
    recording.region("setup", run=20)
    lock = recording.lock("grid_lock", 100, solve, stack="update (grid.c:7)\nmain", holder="evict",
                          holder_stack="evict\nshrink", estimated="holder_stack")
    recording.event(step, 0, 400, call=1)
    recording.event(solve, 10, 200, call=1)
    recording.event(solve, 20, 100, kind="lock", lock_id=lock)
    recording.event(step, 400, 400, call=2)
    return recording


def everything():
    recording = solver()
    recording.thread("worker", run=100)
    recording.region("setup", run=60)
    recording.add("samples", process=0, tid=100, stack="dot+0x8\nmain", count=5, cpu_ns=50 * MS)
    recording.add("region_counters", region=0, event="cycles", value=1234567)
    entry = recording.add(
        "meter_entries",
        meter=recording.add("meter", cpu=3),
        name="busy",
        mode="duration",
        value=MS,
        elapsed_ns=4 * MS,
    )
    for number in (1, 2, 3):
        at = number * 100 * MS
        recording.add(
            "collections",
            process=0,
            runtime="jvm",
            cause="auto",
            kind="Young",
            pauses=1,
            start_ns=at,
            pause_ns=number * MS,
            used_before_bytes=3 << 20,
            used_bytes=1 << 20,
        )
        recording.add("counters", event="page-faults", value=1000, interval_end_ns=at)
        recording.add(
            "meter_steps",
            entry=entry,
            start_ns=at,
            end_ns=at + 100 * MS,
            value=number * MS,
            elapsed_ns=10 * MS,
        )
    return recording


class Page(PageCase):
    def test_sections_without_data_are_left_out(self):
        self.show(Recording())
        self.assertEqual(self.each("h2"), ["Largest losses", "Threads"])

    def test_every_instrument_has_its_section(self):
        self.show(everything())
        self.assertEqual(
            self.each("h2"),
            [
                "Largest losses",
                "Flame graph",
                "Timeline",
                "Regions",
                "Functions",
                "Threads",
                "Imbalance",
                "Locks",
                "Garbage collection",
                "Counters",
                "Meter",
            ],
        )
        self.assertIn("300 ms asleep in step/write", self.text(".losses li"))
        self.assertEqual(self.rows("functions")[0][:5],
                         ["dot", "5", "50.0 ms", "100%", "50.0 ms"])
        self.assertEqual(
            self.rows("imbalance")[0][:5], ["setup", "2 threads", "20.0 ms", "40.0 ms", "60.0 ms"]
        )
        self.assertEqual(self.each("#locks .stack li"),
                         ["update (grid.c:7)", "main", "evict", "shrink"])
        self.assertEqual(self.each("#locks figcaption")[:2], ["Waiter", "Holder (sampled)"])
        self.assertEqual(
            self.rows("garbage-collection"),
            [["Young", "auto", "3", "6.00 ms", "3.00 ms", "6.00 MiB"]],
        )
        self.assertEqual(len(self.each("#garbage-collection canvas")), 2)
        self.assertEqual(
            [row[:3] for row in self.rows("counters")],
            [["page-faults", "all", "3,000"], ["step", "1,234,567"]],
        )
        self.assertEqual(self.each("#meter .heat"), ["25.0%"])
        self.find("#meter canvas").send_keys(Keys.RIGHT)
        self.assertIn("20.0% on CPU 3", self.text("#meter .readout"))
        self.assertEqual(
            self.browser.execute_script("return performance.getEntriesByType('resource')"), []
        )

    def test_the_tree_folds_sorts_and_searches_by_keyboard(self):
        self.show(solver())
        self.assertEqual(self.rows()[0][:3], ["step", "2", "800 ms"])
        self.assertEqual(
            self.each("#regions tr .bar", "node.title")[0], "run 50%, lock 13%, sleep 38%"
        )
        self.assertEqual(self.names(), ["step", "solve", "write", "setup"])
        tree = self.find("#regions table")
        tree.send_keys(Keys.LEFT)
        self.assertEqual(self.names(), ["step", "setup"])
        tree.send_keys(Keys.RIGHT, Keys.DOWN, Keys.DOWN)
        self.settle()
        self.assertEqual(self.text("#regions h3"), "step/write")
        self.assertEqual(len(self.each("#regions .detail canvas")), 1)
        self.press("#regions th button", "calls")
        self.assertEqual(self.names(), ["step", "write", "solve", "setup"])
        self.press("#regions th button", "calls")
        self.assertEqual(self.names(), ["setup", "step", "solve", "write"])
        self.press("#regions button", "Fold all")
        self.find("#regions input").send_keys("SOL")
        self.assertEqual(self.names(), ["step", "solve"])

    def test_the_mouse_folds_and_zooms(self):
        self.show(solver())
        self.find("#regions .twisty").click()
        self.assertEqual(self.names(), ["step", "setup"])
        self.find("#flame-graph canvas").click()
        self.assertRegex(self.text("#flame-graph .readout"), r"^step 800 ms")

    def test_a_long_tree_builds_only_what_is_in_view(self):
        recording = Recording()
        for number in range(3000):
            recording.region(f"region {number}", run=3000 - number)
        self.show(recording)
        self.assertLess(len(self.names()), 100)
        self.find("#regions table").send_keys(Keys.END)
        self.assertEqual(self.names()[-1], "region 2999")
        self.assertTrue(
            self.browser.execute_script(
                """
            const box = selector => document.querySelector(selector).getBoundingClientRect();
            const [row, view] = [box('#regions [aria-selected=true]'), box('#regions .grid')];
            return row.top >= view.top && row.bottom <= view.bottom + 1"""
            )
        )
        self.find("#regions input").send_keys("n 1234")
        self.assertEqual(self.names(), ["region 1234"])

    def test_the_flame_graph_and_the_timeline_work_by_keyboard(self):
        self.show(solver())
        for section, keys, says in (
            ("flame-graph", (Keys.DOWN, Keys.DOWN, Keys.RIGHT), "write 310 ms"),
            (
                "timeline",
                (Keys.DOWN, Keys.DOWN),
                "grid_lock 100 ms at 0.020000 s, lock wait, in step/solve",
            ),
        ):
            canvas = f"#{section} canvas"
            self.find(canvas).send_keys(*keys)
            self.assertIn(says, self.text(f"#{section} .readout"))
            whole = self.picture(canvas)
            self.find(canvas).send_keys(Keys.ENTER)
            self.assertNotEqual(self.picture(canvas), whole)

    def test_wall_stacks_are_shown_without_idle_time(self):
        recording = Recording()
        recording.wall("main parse", 300)
        recording.wall("main commit fsync", 700, "sleep", "disk", "orders.wal")
        recording.wall("main accept", 9000, "sleep", "network", idle=True)
        self.show(recording)
        self.assertRegex(self.text("#functions"), r"fsync\s*700\s*700 ms\s*70%")
        self.assertNotIn("accept", self.text("#functions"))
        self.find("#flame-graph [type=search]").send_keys("[disk]")
        self.assertIn("700 ms matches, 70%", self.text("#flame-graph .tools"))

    def test_the_flame_graph_and_the_timeline_are_searched(self):
        self.show(solver())
        self.find("#flame-graph [type=search]").send_keys("SOLV")
        self.assertIn("450 ms matches", self.text("#flame-graph .tools"))
        self.find("#timeline input").send_keys("ste")
        self.assertIn("2 matches, 800 ms in all", self.text("#timeline .tools"))
        self.find("#timeline input").send_keys("x")
        self.find("#timeline canvas").send_keys(Keys.DOWN, Keys.ENTER)
        self.find("#regions table").send_keys(Keys.DOWN)
        self.press("#regions button", "Longest call in the timeline")
        self.assertIn("step/solve 200 ms at 0.010000 s", self.text("#timeline .readout"))

    def test_a_build_shows_its_processes_and_every_program_in_the_flame_graph(self):
        recording = Recording(name="make")
        for pid, (name, ms) in enumerate((("cc1", 9000), ("ar", 1)), 200):
            process = recording.add(
                "processes", run=0, pid=pid, name=name, command=f"/usr/bin/{name} grid.c",
                start_ns=5 * MS, elapsed_ns=ms * MS, wall_ns=ms * MS, run_ns=ms * MS)
            for stack in ("[gmp]+0x8\n[gmp]+0x90\nfold\nmain", "fold\nmain"):
                recording.add("samples", process=process, stack=stack, count=1, cpu_ns=ms * MS // 2)
        self.show(recording)
        self.assertIn(["cc1 grid.c", "200", "5.00 ms", "9.00 s", "9.00 s", ""],
                      self.rows("processes"))
        self.assertIn("cc1 200 9.00 s at 0.005000 s", self.text("#timeline .readout"))
        self.find("#flame-graph canvas").send_keys(Keys.DOWN)
        self.assertIn("cc1 9.00 s", self.text("#flame-graph .readout"))
        self.find("#functions table").send_keys(Keys.HOME)
        self.assertEqual(self.text("#functions h3"), "fold")
        self.assertEqual(self.each(".neighbours li"),
                         ["9.00 s 100% main", "4.50 s 50% [gmp]", "4.50 s 50% (its own time)"])

    def test_a_concurrent_collection_says_how_little_it_paused(self):
        recording = solver()
        recording.add("collections", process=0, kind="Mark", start_ns=0, end_ns=500 * MS,
                      pause_ns=2 * MS)
        self.show(recording)
        self.assertIn("Mark 500 ms at 0.000000 s, paused 2.00 ms", self.text("#timeline .readout"))

    def test_counters_read_as_in_the_text_report(self):
        recording = solver()
        recording.add("region_counters", region=0, event="user_time", value=1365000, unit="ns")
        recording.add("region_counters", region=0, event="cycles", value=4000, enabled_ns=100,
                      running_ns=25)
        recording.add("counters", event="stalls", problem="there is no PMU")
        self.show(recording)
        self.assertEqual(self.rows("counters")[1], ["step", "1.37 ms", "~4,000 (25%)"])
        self.assertRegex(self.sojourn("report", "a.sjr").stdout, r"1\.37 ms +~4,000 \(25%\)")
        self.assertIn("stalls is n/a: there is no PMU", self.text("#counters .hint"))

    def test_even_lengths_give_an_even_histogram(self):
        recording = Recording()
        recording.region("a", run=1)
        points = [[(2 * column + 33) << row, round(10**4 * math.log(1 + 1 / (column + 16)))]
                  for row in range(10, 14) for column in range(16)]
        recording.tables["regions"][0]["histogram"] = json.dumps(points)
        self.show(recording)
        heights = self.browser.execute_async_script("""
            const Real = uPlot;
            uPlot = Object.assign(function (_, data) { done(data[1]); }, Real);
            const done = arguments[0];
            document.querySelector('nav button').click();""")
        inner = [height for height in heights if height][2:-2]
        self.assertLess(max(inner) / min(inner), 1.3)

    def test_a_narrow_window_keeps_the_main_columns_in_view(self):
        self.addCleanup(self.browser.set_window_size, 1280, 900)
        self.browser.set_window_size(500, 900)
        self.show(solver())
        self.assertEqual(self.each("#regions .grid", "node.scrollWidth - node.clientWidth"), [0])
        self.assertTrue(self.find("#regions .bar").is_displayed())

    def test_both_themes_keep_the_states_colours(self):
        self.show(solver())
        looks = []
        for _ in range(2):
            looks.append(
                (
                    self.each("body", "getComputedStyle(node).backgroundColor"),
                    self.picture("#timeline canvas"),
                )
            )
            self.assertEqual(
                self.each(".legend .lock", "getComputedStyle(node).backgroundColor"),
                ["rgb(213, 94, 0)"],
            )
            self.find("nav button").send_keys(Keys.ENTER)
        self.assertNotEqual(looks[0][0], looks[1][0])
        self.assertNotEqual(looks[0][1], looks[1][1])

    def assert_names_are_text(self):
        self.assertIsNone(self.browser.execute_script("return window.injected"))
        self.assertEqual(self.each("img"), [])
        self.assertEqual(len(self.names()), len(AWKWARD_NAMES))
        for name in (
            "</script><script>window.injected=1</script>",
            "<!--<script>",
            "two\\x0alines 7",
            "bad\\xff\\xfebytes",
            "line\\u2028\\u202ebreak",
            "幅の広い名前",
        ):
            self.assertIn(name, self.names())

    def test_names_stay_text(self):
        self.show(awkward_recording())
        self.assert_names_are_text()
        self.assertEqual(self.text("h1"), AWKWARD_NAMES[0].decode())
        self.visit(
            "diff", "-o", "page.html", "a.sjr", awkward_recording(20).save(self.folder / "b.sjr")
        )
        self.assert_names_are_text()

    def test_a_real_run_shows_what_was_not_measured_as_such(self):
        self.visit(
            "run",
            "--no-gc",
            "--timeline",
            "-o",
            "page.html",
            "--",
            program("timeline"),
            "contended",
            50,
        )
        self.assertEqual(self.names(), ["solve"])
        self.assertIn("grid_lock", [row[0] for row in self.rows("locks")])
        self.press("#regions button", "Longest call in the timeline")
        self.assertRegex(self.text("#timeline .readout"), r"^solve ")
        self.assertIn("gc n/a", self.text(".legend li"))

    def test_a_diff_says_what_failed(self):
        paths = [solver(sleep).save(self.folder / f"{sleep}.sjr") for sleep in (300, 700)]
        self.visit("diff", "--fail-over", 10, "-o", "page.html", *paths, status=1)
        self.assertIn("Failed", self.text(".gate"))
        self.assertIn(
            "step +50%: time asleep rose by 400 ms, mostly in write", self.each(".losses li")
        )
        self.assertEqual(self.rows()[1][:5], ["write", "310 ms", "710 ms", "+129%", "FAILS"])

    def test_a_diff_has_a_flame_graph_of_what_changed(self):
        self.visit("diff", "-o", "page.html", importer(400).save(self.folder / "a.sjr"),
                   importer(4400, "scan").save(self.folder / "b.sjr"))
        self.assertEqual(self.rows("bottlenecks")[0][:4],
                         ["fdatasync of orders.wal in commit", "120 ms", "1.32 s", "+1.20 s"])
        self.find("#flame-graph canvas").send_keys(Keys.DOWN, Keys.DOWN)
        self.assertEqual(self.text("#flame-graph .readout"), "commit 120 ms to 1.32 s, +1.20 s")
        # The third row has commit on the left, and further right the parser that has gone.
        slower, faster = (self.each("#flame-graph canvas", f"""[...node.getContext('2d')
            .getImageData({at} * node.width, 55 * devicePixelRatio, 1, 1).data]""")[0]
                          for at in (0.4, 0.72))
        self.assertGreater(slower[0], slower[2] + 50)
        self.assertGreater(faster[2], faster[0] + 50)
        self.find("#flame-graph [type=search]").send_keys("parse")
        self.assertIn("Matches: 500 ms to 0 ns, -500 ms", self.text("#flame-graph .tools"))

    def test_speedscope_reads_traces_and_folded_stacks(self):
        solver().save(self.folder / "sojourn.sjr")
        for name, figures in (
            ("a.trace.json", r"800\.00ms.*step"),
            ("a.folded", r"450,000,000.*solve"),
        ):
            self.sojourn("report", "-o", name)
            # This is how speedscope's own command hands it a local file.
            content = base64.b64encode((self.folder / name).read_bytes()).decode()
            loader = self.folder / f"{name}.js"
            loader.write_text(f"speedscope.loadFileFromBase64({json.dumps(name)}, '{content}')")
            self.browser.get("about:blank")
            self.browser.get(f"{SPEEDSCOPE.as_uri()}#localProfilePath={loader}&view=sandwich")
            wait_until(lambda: "solve" in self.text("tr"), "speedscope lists the regions", 240)
            self.assertRegex(self.text("tr"), figures)


if __name__ == "__main__":
    unittest.main()
