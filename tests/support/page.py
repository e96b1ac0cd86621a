"""Tests of the HTML page in Chromium. An error in its console fails them."""

from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from support import Case
from support.browser import open_browser


class PageCase(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = open_browser()
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.settle()
        self.assertEqual(
            [entry for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"], []
        )

    def settle(self):
        """Charts are drawn in the frame after the one that gives them a width."""
        self.browser.execute_async_script(
            "const next = requestAnimationFrame; next(() => next(() => next(arguments[0])))"
        )

    def visit(self, *arguments, **options):
        self.sojourn(*arguments, **options)
        self.browser.get((self.folder / "page.html").as_uri())
        self.settle()

    def show(self, recording):
        self.visit("report", "-o", "page.html", recording.save(self.folder / "a.sjr"))

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression="node.textContent"):
        return self.browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(node => {expression})",
            selector,
        )

    def text(self, selector):
        return "\n".join(self.each(selector))

    def rows(self, section="regions"):
        return self.each(
            f"#{section} tr[data-index]", "[...node.cells].map(cell => cell.textContent)"
        )

    def names(self):
        return [row[0] for row in self.rows()]

    def press(self, selector, label):
        self.browser.find_elements(By.CSS_SELECTOR, selector)[
            self.each(selector).index(label)
        ].send_keys(Keys.ENTER)

    def picture(self, selector):
        return self.each(selector, "node.toDataURL()")
