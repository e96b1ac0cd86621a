"""What the end-to-end tests share: the build under test, and a case that runs it."""

import json
import os
import pathlib
import shutil
import signal
import subprocess
import tempfile
import time
import unittest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("SOJOURN_BUILD", SOURCE / "build")).resolve()
SOJOURN = BUILD / "bin" / "sojourn"
STATES = ("run", "spin", "lock", "gc", "ready", "sleep")
MS = 1_000_000
NOBODY = 65534


def cached(name):
    for line in (BUILD / "CMakeCache.txt").read_text().splitlines():
        if line.startswith(name + ":"):
            return line.partition("=")[2]
    return ""


SANITIZER = cached("SOJOURN_SANITIZE")
# A sanitized library cannot be preloaded into an ordinary program, so those get a plain build's.
PLAIN_BUILD = pathlib.Path(os.environ.get("SOJOURN_PLAIN_BUILD", SOURCE / "build"))
if not SANITIZER:
    PLAIN_BUILD = BUILD


def leave_out(reason):
    """Skips a test for what this distribution lacks, unless it is one that lacks nothing."""
    assert cached("SOJOURN_REQUIRE_ALL") != "ON", reason
    raise unittest.SkipTest(reason)


def working_tool(name):
    """Ubuntu's perf is a wrapper that needs the running kernel's package. Another's will do."""
    for path in [shutil.which(name), *pathlib.Path("/usr/lib/linux-tools").glob(f"*/{name}")]:
        if path and subprocess.run([path, "--version"], capture_output=True).returncode == 0:
            return str(path)
    leave_out(f"no {name} works here; try scripts/install-packages test")


def program(name):
    return BUILD / "tests" / "programs" / name


def threads(profile):
    return [thread for process in profile["processes"] for thread in process["threads"]]


def regions(profile):
    return [region for thread in threads(profile) for region in thread["regions"]]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting until {what}")
        time.sleep(0.005)
    return result


class Case(unittest.TestCase):
    """Each test has a working folder, and a place for segments that must be empty afterwards."""

    maxDiff = None

    def setUp(self):
        self.folder = self.temporary_folder(None)
        self.shared_memory = self.temporary_folder("/dev/shm")
        self.addCleanup(lambda: self.assertEqual(os.listdir(self.shared_memory), []))

    def enterContext(self, manager):
        """unittest's own needs Python 3.11."""
        self.addCleanup(manager.__exit__, None, None, None)
        return manager.__enter__()

    def temporary_folder(self, parent):
        folder = pathlib.Path(tempfile.mkdtemp(prefix="sojourn-test-", dir=parent))
        self.addCleanup(shutil.rmtree, folder, ignore_errors=True)
        return folder

    def environment(self, arguments=(), **extra):
        kept = ("PATH", "HOME", "TMPDIR")
        variables = {name: os.environ[name] for name in kept if name in os.environ}
        variables.update(LC_ALL="C.UTF-8", SOJOURN_TMPDIR=str(self.shared_memory))
        variables.update(SOJOURN_METER_DIR=str(self.folder / "meter"))
        ours = any(str(word).startswith(f"{BUILD}/") and word != SOJOURN for word in arguments)
        if SANITIZER:
            # GCC 12's leak check misreads glibc 2.36's dynamic TLS, and then hangs.
            variables["ASAN_OPTIONS"] = "intercept_tls_get_addr=0:verify_asan_link_order=0"
            # Or a leak would pass whenever some dead frame still happened to point at it.
            variables["LSAN_OPTIONS"] = "use_stacks=0:use_registers=0"
            # Or it would call our instrumented sigaltstack before it is ready for that.
            variables["TSAN_OPTIONS"] = "use_sigaltstack=0"
        if SANITIZER and not ours:
            variables["SOJOURN_AGENTS"] = str(PLAIN_BUILD / "lib" / "sojourn")
        variables.update({name: str(value) for name, value in extra.items()})
        return variables

    def start(self, *command, env=None, **options):
        """Starts a command in a process group of its own, which ends with the test."""
        defaults = dict(cwd=self.folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE, encoding="utf-8", errors="surrogateescape",
                        start_new_session=True)
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        process = subprocess.Popen(words, env=self.environment(command, **(env or {})),
                                   **{**defaults, **options})
        self.addCleanup(self.end, process)
        return process

    @staticmethod
    def end(process):
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass

    def execute(self, *command, status=0, input=None, timeout=240, **options):
        """Runs a command to its end, and checks its exit status unless that is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*command, **options)
        stdout, stderr = process.communicate(input, timeout=timeout)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{command}\n{stdout}\n{stderr}")
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def sojourn(self, *arguments, **options):
        return self.execute(SOJOURN, *arguments, **options)

    def measure(self, *command, flags=(), **options):
        """`sojourn run`: the result has the checked JSON report as `profile`."""
        result = self.sojourn("run", "--no-save", "-o", "profile.json", *flags, "--", *command,
                              **options)
        result.profile = self.read_profile((self.folder / "profile.json").read_text())
        return result

    def read_profile(self, text):
        """Parses a JSON report, and checks what must hold in every one."""
        profile = json.loads(text)
        self.assertEqual(profile["schema"], 1)
        for record in profile["processes"] + threads(profile) + regions(profile):
            parts = [record["time"][state + "_ns"] or 0 for state in STATES]
            self.assertGreaterEqual(min(parts), 0, record)
            self.assertEqual(sum(parts), record["time"]["wall_ns"] or 0, record)
        return profile

    def region(self, profile, *path):
        """The one region with this path."""
        found = [region for region in regions(profile) if region["path"] == list(path)]
        self.assertEqual(len(found), 1, [region["path"] for region in regions(profile)][:50])
        return found[0]

    def assert_refused(self, *arguments, says, status=2, **options):
        """The command fails with one line, which contains `says`."""
        result = self.sojourn(*arguments, status=status, **options)
        self.assertRegex(result.stderr, r"\Asojourn: [^\n]+\n\Z")
        self.assertIn(says, result.stderr)
        return result
