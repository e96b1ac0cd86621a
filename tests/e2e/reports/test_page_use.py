# labels: plain
"""The page as people use it, in Chromium: from a bottleneck to its cause, by mouse and finger."""

import re
import unittest
import urllib.parse

from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from support import MS, program, wait_until
from support.page import PageCase
from support.recordings import Recording, pipeline

TIMELINE_LABEL_PIXELS = 170
UNIT_NS = {"ms": MS, "s": 1000 * MS}


class PageUse(PageCase):
    def flame(self):
        return self.text("#flame-graph .readout")

    def choose(self, label, name):
        Select(self.find(f"select[aria-label={label}]")).select_by_visible_text(name)

    def times(self, title):
        return self.each(f"#functions [aria-label='{title}'] li")

    def kept(self, key):
        """What the address has under `key`, once the page has had time to write it."""
        self.browser.execute_async_script("setTimeout(arguments[0], 110)")
        return urllib.parse.parse_qs(self.browser.current_url.partition("#")[2]).get(key, [""])[0]

    def view_ms(self):
        start, length = (int(ns) / MS for ns in self.kept("view").split("_"))
        return start, length

    def place(self, selector):
        return self.each(selector, "(node.scrollIntoView({block: 'center'}), "
                                   "node.getBoundingClientRect())")[0]

    def mouse(self, kind, x, y, **more):
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent",
                                     {"type": f"mouse{kind}", "x": x, "y": y, **more})
        self.settle()

    def test_a_bottleneck_leads_to_its_stacks_threads_and_stretch(self):
        self.show(pipeline())
        self.assertEqual(self.each("h2")[0], "Bottlenecks")
        self.assertRegex(self.each(".bottlenecks li")[0],
                         r"^400 ms 40% waiting for the disk: fsync of a.wal in commit.*worker-2")

        self.choose("State", "run")
        self.press("#bottlenecks button", "Stacks")
        self.assertEqual(self.flame(), "app 400 ms, 100% of all: sleep 100%")
        self.find("#flame-graph canvas").send_keys(*[Keys.DOWN] * 9)
        self.assertRegex(self.flame(), r"^\[disk\] a.wal 400 ms")

        self.press("#bottlenecks button", "Threads")
        self.assertEqual(self.each("#threads .shares li"), ["worker-2 102400 ms"])

        self.press("#bottlenecks button", "Timeline")
        self.assertIn("[disk] a.wal 400 ms at 0.500000 s, sleep, worker-2 102, on the critical "
                      "path, in fsync < commit", self.text("#timeline .readout"))
        self.assertEqual(self.view_ms(), (400, 600))
        self.press("#timeline button", "Show all")
        self.assertRegex(self.flame(), r"^app 1.80 s")

    def test_the_stacks_of_a_real_bottleneck_add_up_to_it(self):
        self.visit("run", "-o", "page.html", "--", program("timeline"), "contended", 200)
        self.press("#bottlenecks button", "Stacks")
        line, stacks = (float(number) * UNIT_NS[unit] for number, unit in (
            re.search(r"([\d.]+) (m?s)", text).groups()
            for text in (self.text(".bottlenecks b"), self.flame())))
        # A thread's place in the run queue is estimated, and a little of it may have no sample.
        self.assertAlmostEqual(stacks, line, delta=line / 4)

    def test_the_flame_graph_is_filtered_and_inverted(self):
        self.show(pipeline())
        self.assertEqual(self.each("[aria-label=Thread] option")[-2:],
                         ["worker-2 102", "worker-10 101"])
        for label, name, time in (("State", "run", "500 ms"), ("Cause", "disk", "600 ms"),
                                  ("Thread", "worker-10 101", "100 ms"),
                                  ("Region", "batch", "700 ms")):
            self.choose(label, name)
            self.assertRegex(self.flame(), f"^app {time}")
            self.choose(label, f"Any {label.lower()}")
        self.find("[aria-label='Idle time']").click()
        self.assertRegex(self.flame(), "^app 2.60 s")

        self.choose("Source", "Critical path")
        self.find("[aria-label=Inverted]").click()
        self.find("#flame-graph canvas").send_keys(Keys.DOWN)
        self.assertRegex(self.flame(), r"^\[disk\] a.wal 500 ms, 50%")
        self.find("#flame-graph canvas").send_keys(Keys.DOWN, Keys.DOWN)
        self.assertRegex(self.flame(), "^commit 400 ms")

    def test_the_timeline_has_the_critical_path_and_each_thread(self):
        self.show(pipeline())
        canvas = self.find("#timeline canvas")
        canvas.send_keys(Keys.RIGHT)
        self.assertEqual(self.text("#timeline .readout"),
                         "run 200 ms at 0.300000 s, worker-2 102, on the critical path")
        canvas.send_keys(Keys.DOWN)
        self.assertEqual(self.text("#timeline .readout"),
                         "[join] worker-2 700 ms at 0.300000 s, sleep, app 100")
        self.find("#timeline input").send_keys("a.wal")
        self.assertIn("2 matches, 500 ms in all", self.text("#timeline .tools"))

    def test_the_address_keeps_the_view(self):
        def view():
            self.settle()
            return (self.each(".readout, h3, [role=status], [aria-sort], .banner"), self.names(),
                    self.each("input, select", "[node.value, node.checked]"),
                    self.picture("#timeline canvas, #flame-graph canvas"))

        self.show(pipeline())
        first = view()
        self.choose("State", "sleep")
        self.find("#flame-graph canvas").send_keys(Keys.DOWN, Keys.ENTER, Keys.DOWN)
        self.find("#timeline input").send_keys("[")
        self.find("#timeline canvas").send_keys(Keys.RIGHT, Keys.ENTER, "+")
        self.press("#functions th button", "function")
        self.find("#functions table").send_keys(Keys.END)
        self.kept("view")
        before_last = view()
        self.find("#regions table").send_keys(Keys.LEFT)
        self.assertEqual(self.kept("regions.fold"), "all")
        last, address = view(), self.browser.current_url

        self.browser.back()
        self.assertEqual(view(), before_last)
        self.browser.get(address.partition("#")[0] + "#frame=9.x&view=a&state=7&regions.row=-1")
        self.assertEqual(view(), first)
        self.browser.get("about:blank")
        self.browser.get(address)
        self.assertEqual(view(), last)
        wait_until(lambda: self.browser.execute_script("return scrollY"), "the section is shown")

    def test_a_lock_cost_most_where_its_records_sum_to_most_also_on_a_phone(self):
        recording = Recording()
        recording.lock("cache", 50, caller="once", stack="once", holder="a")
        for number in range(8):
            recording.lock("cache", 10, recording.region(f"r{number}", lock=10), caller="often",
                           stack="often", holder="evict", spin_ns=0)
        self.browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": 400, "height": 800, "deviceScaleFactor": 1, "mobile": False})
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        self.show(recording)
        self.assertEqual(self.each("#locks .stack li"), ["often", "evict"])
        holder = self.place("#locks td[title=evict]")
        self.assertGreater(holder["width"], 80)
        self.assertLess(holder["right"], 400)
        self.assertEqual(set(self.each("html, .grid", "node.scrollWidth - node.clientWidth")), {0})

    def test_regions_are_searched_by_path_and_nested_calls_count_once(self):
        recording = Recording()
        outer = recording.region("solve", run=900)
        inner = recording.region("solve", "solve_row", calls=2, run=600)
        recording.region("solve", "solve_row", "dot", run=100)
        for name in ("worker-10", "worker-2"):
            recording.region(name, run=10)
        recording.tables["regions"][inner].update(max_ns=400 * MS, slowest_start_ns=0)
        recording.event(outer, 0, 900)
        recording.event(inner, 500, 200)
        self.show(recording)

        self.find("#timeline input").send_keys("solve")
        self.assertIn("2 matches, 900 ms in all", self.text("#timeline .tools"))
        self.press("#regions th button", "region")
        self.assertEqual(self.names()[-2:], ["worker-2", "worker-10"])
        self.find("#regions input").send_keys("solve/sol")
        self.assertEqual(self.names(), ["solve", "solve_row", "dot"])
        self.assertIn("has left the timeline", self.text("#regions .detail"))
        self.assertEqual(self.each("#regions .detail button"), [])

    def test_a_function_has_its_lines_and_all_its_callers(self):
        recording = Recording()
        for number in range(8):
            recording.wall(f"main from{number} walk:7", 100)
        recording.wall("main from0 walk:9 visit walk:8", 150)
        recording.wall("walk:8", 50)
        recording.wall("main other walk@libtree.so", 30)
        self.show(recording)
        self.assertEqual(self.times("Hottest lines"), ["800 ms 80% app.c:7", "200 ms 20% app.c:8"])
        self.assertEqual(self.times("Called by"),
                         ["250 ms 25% from0", *(f"100 ms 10% from{n}" for n in range(1, 8)),
                          "50.0 ms 5% (the start of the stack)"])
        self.assertEqual(self.times("Also called, within recursion, by"), ["150 ms 15% visit"])

    def test_a_spike_among_many_pauses_is_read_under_the_pointer(self):
        recording = Recording(elapsed=5000)
        for number in range(5001):
            recording.add("collections", process=0, runtime="jvm", start_ns=number * MS, pauses=1,
                          pause_ns=77 * MS if number == 2500 else 1000)
        self.show(recording)
        self.assertIn("5,001 collections (jvm)", self.each("#garbage-collection dd"))
        self.assertIn("max 77.0 ms", self.text("#garbage-collection dd"))

        plot = self.place("#garbage-collection .u-over")
        self.mouse("Moved", plot["x"] + plot["width"] * 20 / 41 + 2,
                   plot["y"] + 50)
        self.assertEqual(self.each("#garbage-collection .u-value"), ["2.50 s", "77.0 ms"])

        ActionChains(self.browser).drag_and_drop_by_offset(
            self.find("#garbage-collection .u-over"), 100, 0).perform()
        self.assertRegex(self.kept("pauses"), r"^2\d{9}\.?\d*_")

    def test_the_selection_stays_in_view_in_a_deep_flame_graph(self):
        recording = Recording()
        recording.wall([f"f{depth}" for depth in range(60)], 100)
        self.show(recording)
        for keys, name in (([Keys.DOWN] * 50, "f49"), ([Keys.UP] * 45, "f4")):
            self.find("#flame-graph canvas").send_keys(*keys)
            self.assertRegex(self.flame(), f"^{name} ")
            # Only the selected box has a dark outline, and no label reaches this far right.
            y, window = self.each("#flame-graph canvas", """[node.getBoundingClientRect().top +
                node.getContext('2d').getImageData(600, 0, 1, node.height).data
                    .findIndex((red, i, all) => i % 4 === 0 && red > 0 && all[i + 1] < 60) / 4,
                [node.getBoundingClientRect().top, innerHeight]]""")[0]
            self.assertTrue(max(window[0], 45) <= y < window[1] - 23, (y, window))

    def test_the_timeline_follows_the_pointer_and_fingers(self):
        self.show(pipeline())
        box = self.place("#timeline canvas")
        left, y = box["x"] + TIMELINE_LABEL_PIXELS, box["y"] + 30
        width = box["width"] - TIMELINE_LABEL_PIXELS

        def assert_view(*expected):
            for got, wanted in zip(self.view_ms(), expected):
                self.assertAlmostEqual(got, wanted, delta=3)

        self.mouse("Wheel", left + 0.8 * width, y, deltaX=0, deltaY=-100, modifiers=2)
        assert_view(400, 500)

        selected = self.kept("event")
        self.mouse("Pressed", left + 0.3 * width, y, button="left", clickCount=1)
        self.mouse("Moved", left + 0.5 * width, y + 150, button="left")
        self.mouse("Released", left + 0.5 * width, y + 150, button="left", clickCount=1)
        assert_view(300, 500)
        self.assertEqual(self.browser.execute_script("return String(getSelection())"), "")
        self.assertEqual(self.kept("event"), selected)

        for kind, places in (("Start", (0.4, 0.6)), ("Move", (0.35, 0.65)), ("Move", (0.3, 0.7)),
                             ("End", ())):
            points = [{"x": left + at * width, "y": y, "id": i} for i, at in enumerate(places)]
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent",
                                         {"type": f"touch{kind}", "touchPoints": points})
            self.settle()
        assert_view(425, 250)

    def test_a_filtered_page_says_so(self):
        self.show(pipeline())
        self.assertEqual(self.each("header .banner"), [])
        self.visit("report", "--region", "store", "--state", "sleep", "-o", "page.html", "a.sjr")
        self.assertIn("Filtered by --region store --state sleep.", self.text("header .banner"))


if __name__ == "__main__":
    unittest.main()
