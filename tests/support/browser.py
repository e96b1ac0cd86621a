"""Headless Chromium, for pages in local files. It is kept from using the network."""

import os

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from support import working_tool

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE localhost , EXCLUDE 127.0.0.1",
         "--window-size=1280,900")


def open_browser() -> webdriver.Chrome:
    """ChromeDriver gives each one a new, empty profile."""
    options = webdriver.ChromeOptions()
    options.binary_location = working_tool("chromium")
    # Its sandbox refuses to start as root.
    for flag in FLAGS + (("--no-sandbox",) if os.geteuid() == 0 else ()):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = webdriver.Chrome(service=Service(working_tool("chromedriver")), options=options)
    browser.set_script_timeout(240)
    return browser
