"""A real terminal, by tmux, with a shell in it."""

import re
import shlex

from support import wait_until


class Terminal:
    def __init__(self, case, width=80, height=24, ours=(), **variables):
        self.case = case
        self.runs = 0
        self.command = ["tmux", "-u", "-f", "/dev/null",
                        "-S", case.temporary_folder(None) / "tmux"]
        environment = case.environment(ours, PS1="READY> ", HISTFILE="/dev/null", **variables)
        settings = [f"{name}={value}" for name, value in environment.items()]
        self.tmux("new-session", "-d", "-x", width, "-y", height,
                  shlex.join(["env", *settings, "bash", "--norc", "--noprofile"]))
        case.addCleanup(self.tmux, "kill-server")
        self.wait_for("READY>")

    def tmux(self, *arguments):
        return self.case.execute(*self.command, *arguments).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, *words):
        self.press("-l", "clear; " + shlex.join(map(str, words)))
        self.press("Enter")

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def wait_for(self, text):
        return self.wait_for_match(re.escape(text))

    def wait_for_match(self, pattern):
        """The rest of the screen may be half painted, so wait for each thing that matters."""
        try:
            return wait_until(lambda: re.search(pattern, self.screen()), pattern).string
        except AssertionError:
            raise AssertionError(f"no {pattern!r} on the screen:\n{self.screen()}") from None

    def run(self, *words):
        """The screen, once a command has ended."""
        self.runs += 1
        self.press("-l", f"PS1='DONE {self.runs}> '; clear; {shlex.join(map(str, words))}")
        self.press("Enter")
        return self.wait_for(f"\nDONE {self.runs}>")
