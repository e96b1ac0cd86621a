"""What the tests of `sojourn lockstat` share."""

import json
import os
import pathlib
import shutil
import subprocess

from support import BUILD, NOBODY, SOJOURN, Case, wait_until
from support.rights import excuse_bpf


class LockstatCase(Case):
    findings = []

    def lockstat(self, *arguments, **options):
        """The result has the checked JSON report as `profile`."""
        result = self.sojourn("lockstat", "-o", "locks.json", *arguments, **options)
        result.profile = self.report()
        return result

    def report(self):
        return self.read_profile((self.folder / "locks.json").read_text())

    def attach(self, pid, *flags):
        """Starts measuring a process, and returns once that has begun."""
        tool = self.start(SOJOURN, "lockstat", "-o", "locks.json", *flags, "--pid", pid)
        wchan = pathlib.Path(f"/proc/{tool.pid}/wchan")
        wait_until(lambda: tool.poll() is not None or "poll" in wchan.read_text(), "it measures")
        self.assertIsNone(tool.poll())
        return tool

    def start_waiting(self, *command):
        """Starts a workload that goes on when its input ends. Its first line is in `first`."""
        process = self.start(*command, stdin=subprocess.PIPE)
        process.first = process.stdout.readline()
        return process

    def without_privilege(self, *arguments, program, **options):
        """Runs a copy of sojourn as nobody, with a copy of `program` as ./program."""
        shutil.copy(program, self.folder / "program")
        if os.geteuid():
            return self.sojourn(*arguments, **options)
        for part in ("bin", "lib"):
            if not (self.folder / part).exists():
                shutil.copytree(BUILD / part, self.folder / part, symlinks=True)
        for folder in (self.folder, self.shared_memory):
            folder.chmod(0o777)
        return self.execute(self.folder / "bin" / "sojourn", *arguments, user=NOBODY, group=NOBODY,
                            env={"SOJOURN_AGENTS": self.folder / "lib" / "sojourn",
                                 "LD_LIBRARY_PATH": self.folder / "lib"}, **options)

    def skip_where_off(self, check):
        """Skips for a missing privilege or kernel feature, but not for a program that fails."""
        if not self.findings:
            # With no runtime on PATH, it makes no trial runs.
            told = self.sojourn("doctor", "--format", "json", env={"PATH": "/nonexistent"})
            self.findings.extend(json.loads(told.stdout))
        finding, = [each for each in self.findings if each["name"] == check]
        self.assertNotIn("SOJOURN_BPF_LOG", finding["detail"])
        if finding["verdict"] == "off":
            excuse_bpf(finding["detail"], first_release=(5, 19))
