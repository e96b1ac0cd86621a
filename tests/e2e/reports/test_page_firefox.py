# labels: plain
"""One pass through the page in Firefox. The tests in Chromium have the details."""

import unittest

from selenium.webdriver.common.keys import Keys

from support import MS, Case
from support.firefox import open_firefox
from support.recordings import pipeline

IS_DRAWN = """[...document.querySelectorAll('canvas')].map(canvas => canvas.getContext('2d')
    .getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))"""


class PageInFirefox(Case):
    def test_from_a_bottleneck_to_its_cause_and_back(self):
        recording = pipeline()
        recording.lock("queue", 10, holder="push")
        recording.add("collections", process=0, start_ns=0, pauses=1, pause_ns=MS)
        self.sojourn("report", "-o", "page.html", recording.save(self.folder / "a.sjr"))
        browser = self.enterContext(open_firefox(self.folder / "profile"))

        def text(selector):
            return browser.evaluate(f"document.querySelector('{selector}').textContent")

        def view_start():
            return int(browser.evaluate("location.hash.match(/view=(\\d+)/)[1]"))

        browser.command("Navigate", url=(self.folder / "page.html").as_uri())
        self.assertEqual(browser.evaluate(IS_DRAWN), [True] * 4)

        browser.click(".bottlenecks button")
        browser.type("#flame-graph canvas", Keys.DOWN * 3)
        self.assertRegex(text("#flame-graph .readout"), "^commit 400 ms, 100%")

        browser.click(".bottlenecks button:last-child")
        self.assertEqual(view_start(), 400 * MS)
        browser.command("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [
            {"type": "pointerMove", "origin": browser.find("#timeline canvas"), "x": 0, "y": 0},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerMove", "origin": "pointer", "x": 100, "y": 100},
            {"type": "pointerUp", "button": 0}]}])
        self.assertLess(view_start(), 380 * MS)
        self.assertEqual(browser.evaluate("String(getSelection())"), "")

        browser.command("Back")
        self.assertEqual(view_start(), 400 * MS)
        browser.command("Refresh")
        self.assertRegex(text("#timeline .readout"), r"^\[disk\] a.wal 400 ms")
        self.assertRegex(text("#flame-graph .readout"), "^app 400 ms, 100%")


if __name__ == "__main__":
    unittest.main()
