"""Headless Firefox, for pages in local files. Debian has no geckodriver, so this speaks Marionette:
WebDriver's commands as "LENGTH:JSON" over a loopback socket."""

import contextlib
import json
import os
import socket
import subprocess

from support import wait_until, working_tool

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.startup.page": 0,
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Firefox:
    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.command("NewSession")
        self.command("SetTimeouts", script=240_000)

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def command(self, name, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise AssertionError(f"{name}: {error['message']}")
        return result.get("value") if isinstance(result, dict) else result

    def evaluate(self, expression):
        """Its value once the page has been drawn, and has written its address."""
        return self.command("ExecuteAsyncScript", args=[], script=f"""
            const next = requestAnimationFrame;
            setTimeout(() => next(() => next(() => arguments[0]({expression}))), 110)""")

    def find(self, selector):
        return self.command("FindElement", using="css selector", value=selector)

    def click(self, selector):
        self.command("ElementClick", id=next(iter(self.find(selector).values())))

    def type(self, selector, text):
        self.command("ElementSendKeys", id=next(iter(self.find(selector).values())), text=text)


@contextlib.contextmanager
def open_firefox(profile):
    """`profile` is a folder to make."""
    profile.mkdir()
    (profile / "user.js").write_text("".join(
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
        for name, value in PREFERENCES.items()))
    command = [working_tool("firefox-esr"), "--headless", "--marionette", "--no-remote",
               "--profile", profile, "about:blank"]
    port = profile / "MarionetteActivePort"
    with subprocess.Popen(command, env={**os.environ, "HOME": str(profile)},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: port.exists() and port.read_text(), "Firefox listens", 240)
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
                with connection.makefile("rwb") as stream:
                    yield Firefox(stream)
        finally:
            process.terminate()
