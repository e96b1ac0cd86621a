"""A case that runs the meter's daemon in its own folder."""

import os
import pathlib
import re
import shutil

from support import BUILD, NOBODY, SOJOURN, Case, wait_until
from support.perf_events import can_open
from support.rights import excuse_bpf

CPUS = sorted(os.sched_getaffinity(0))
MODES = "user duration mode user\nkernel duration mode kernel\n"


def entries(cpu):
    return {entry["name"]: entry for entry in cpu["entries"]}


class MeterCase(Case):
    def setUp(self):
        super().setUp()
        self.meter_folder = self.folder / "meter"
        self.history = self.meter_folder / "history.db"

    def write_table(self, text):
        (self.folder / "table").write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.folder / "table"

    def serve(self, *words, table=MODES, command=(SOJOURN,), **options):
        """Starts a daemon. Skips the test if the machine refuses what the table needs."""
        flags = ["--table", self.write_table(table)] if table else []
        daemon = self.start(*command, "meter", "serve", *flags, *words, **options)
        daemon.said = ""
        while "is ready" not in daemon.said and (line := daemon.stderr.readline()):
            daemon.said += line
        if "is ready" not in daemon.said:
            if "perf_event_paranoid" in daemon.said and not can_open(-1, 0):
                self.skipTest(daemon.said)
            if re.search("BPF needs|built without", daemon.said):
                excuse_bpf(daemon.said)
        self.assertIn("is ready", daemon.said)
        self.addCleanup(self.stop, daemon)
        return daemon

    def stop(self, daemon):
        """A clean end, which is also when a sanitizer reports leaks."""
        if daemon.returncode is None:
            daemon.terminate()
            self.assertEqual(daemon.wait(60), 0, daemon.stderr.read())

    def show(self, *flags, **options):
        """The record of each CPU, by its number."""
        result = self.sojourn("meter", "show", "--format", "json", *flags, **options)
        return {cpu["cpu"]: cpu for cpu in self.read_profile(result.stdout)["meter"]}

    def settings(self):
        return {number: cpu["ticks"] for number, cpu in self.show().items() if cpu["enabled"]}

    def entry(self, name, cpu=CPUS[0], flags=()):
        return entries(self.show(*flags)[cpu])[name]

    def wait_for_turns(self, name, cpu=CPUS[0], ns=1):
        """Waits until the entry has been watched for that much longer."""
        wanted = self.entry(name, cpu)["elapsed_ns"] + ns
        wait_until(lambda: self.entry(name, cpu)["elapsed_ns"] >= wanted, f"{name} is watched")
        return self.entry(name, cpu)

    def made_up_cpus(self, **lists):
        """A sysfs with these lists of CPUs, as an environment."""
        folder = self.folder / "sys" / "devices" / "system" / "cpu"
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in lists.items():
            (folder / "new").write_text(text + "\n")
            (folder / "new").rename(folder / name)
        return {"SOJOURN_SYSFS": self.folder / "sys"}

    def public_copy(self):
        """The command, where other users can run it."""
        if os.geteuid() != 0:
            self.skipTest("only root can act as other users")
        self.folder.chmod(0o755)
        for part in ("bin/sojourn", "lib/sojourn/sojourn-meter"):
            (self.folder / part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(BUILD / part, self.folder / part)
        return self.folder / "bin" / "sojourn"

    def in_own_mounts(self):
        """The start of a command that may mount things, seen by nobody else."""
        if self.execute("unshare", "-m", "true", status=None).returncode:
            self.skipTest("this user may not make a mount namespace")
        return ("unshare", "-m", "sh", "-ec")


def as_user(user=NOBODY, group=NOBODY, others=()):
    return dict(user=user, group=group, extra_groups=list(others))


def open_events(pid):
    count = 0
    for link in pathlib.Path(f"/proc/{pid}/fd").iterdir():
        try:
            count += "perf_event" in os.readlink(link)
        except FileNotFoundError:
            pass
    return count
