"""`sojourn run --pid`: a running process, measured from outside."""
import os
import shutil
import signal
import subprocess
import sys
import unittest

from support import MS, NOBODY, SANITIZER, SOJOURN, Case

# Burns 0.3 s before it is attached to. Then it obeys lines, and answers with the CPU time used.
SERVER = """
import os, sys, threading, time
def burn(seconds):
    first = time.thread_time_ns()
    while time.thread_time_ns() - first < seconds * 1e9:
        pass
    return time.thread_time_ns() - first
def child(seconds, lasts):
    if (pid := os.fork()) == 0:
        burn(seconds)
        time.sleep(lasts)
        os._exit(0)
    return pid
threading.Thread(target=time.sleep, args=(1000,), daemon=True).start()
idle = child(0, 1000)
burn(0.3)
print(idle, flush=True)
for line in sys.stdin:
    print(eval(line), flush=True)
os.kill(idle, 9)
"""


def ask(server, line):
    server.stdin.write(line + "\n")
    server.stdin.flush()
    return int(server.stdout.readline())


def child_of(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        return int(children.read())


class Attach(Case):
    def server(self, *wrapper):
        server = self.start(*wrapper, sys.executable, "-c", SERVER, stdin=subprocess.PIPE)
        return server, int(server.stdout.readline())

    def attach(self, pid, *flags):
        """Returns once the run has begun, which sojourn tells a terminal."""
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        sojourn = self.start(SOJOURN, "run", "--pid", pid, "-o", "profile.json", *flags,
                             stderr=terminal)
        os.close(terminal)
        self.assertIn(b"Measuring", os.read(screen, 1000))
        return sojourn

    def finish(self, sojourn):
        self.assertEqual(sojourn.wait(timeout=60), 0)
        return self.read_profile((self.folder / "profile.json").read_text())

    def test_the_ledger_counts_from_the_attach_with_present_and_future_children(self):
        server, idle = self.server()
        sojourn = self.attach(server.pid)
        truth_ns = ask(server, "burn(0.1)")
        later = ask(server, "os.waitpid(child(0.1, 0.5), 0)[0]")
        sojourn.send_signal(signal.SIGINT)
        profile = self.finish(sojourn)

        found = {process["pid"]: process for process in profile["processes"]}
        self.assertEqual(set(found), {server.pid, idle, later})
        self.assertAlmostEqual(found[server.pid]["time"]["run_ns"], truth_ns, delta=30 * MS)
        self.assertAlmostEqual(found[later]["time"]["run_ns"], 100 * MS, delta=30 * MS)
        self.assertEqual(found[idle]["time"]["run_ns"], 0)
        for thread in found[server.pid]["threads"] + found[idle]["threads"]:
            self.assertEqual(thread["start_ns"], 0)
            self.assertEqual(thread["time"]["wall_ns"], profile["runs"][0]["elapsed_ns"])
        self.assertEqual(len(found[server.pid]["threads"]), 2)
        self.assertEqual(found[server.pid]["end"], "running")
        self.assertFalse(any(process["entered"] for process in found.values()))
        self.assertEqual(ask(server, "6 * 7"), 42)

    def test_children_too_brief_to_see_are_not_passed_over_in_silence(self):
        server, _ = self.server()
        sojourn = self.attach(server.pid)
        truth_ns = ask(server, "int(sum(sum(os.wait4(child(0, 0), 0)[2][:2]) for _ in range(300))"
                               " * 1e9)")
        sojourn.terminate()
        profile = self.finish(sojourn)
        # On a busy machine they wait for a CPU for long enough to be seen.
        seen_ns = sum(child["time"]["run_ns"] or 0 for child in profile["processes"][1:])
        if seen_ns < 0.8 * truth_ns - 40 * MS:
            self.assertIn("too brief to be seen", str(profile["warnings"]))
        self.assertLess(seen_ns, 1.2 * truth_ns + 40 * MS)

    def test_it_ends_after_its_duration_or_with_the_process(self):
        server, _ = self.server()
        result = self.sojourn("run", "--pid", server.pid, "--duration", "100ms")
        self.assertIn("Saved to sojourn.sjr", result.stderr)
        saved = self.read_profile(self.sojourn("report", "--format", "json").stdout)
        self.assertGreaterEqual(saved["runs"][0]["elapsed_ns"], 100 * MS)

        sojourn = self.attach(server.pid)
        server.stdin.close()
        root = self.finish(sojourn)["processes"][0]
        self.assertEqual(root["pid"], server.pid)
        self.assertNotEqual(root["end"], "running")

    def test_in_other_namespaces(self):
        unshare = "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"
        if self.execute(*unshare, "true", status=None).returncode:
            self.skipTest("no pid namespaces")
        server, _ = self.server(*unshare)
        pid = child_of(server.pid)
        sojourn = self.attach(pid)
        truth_ns = ask(server, "burn(0.1)")
        sojourn.terminate()
        root, idle = self.finish(sojourn)["processes"]
        self.assertEqual((root["pid"], idle["pid"], idle["parent"]), (pid, child_of(pid), 0))
        self.assertAlmostEqual(root["time"]["run_ns"], truth_ns, delta=30 * MS)

    def test_a_killed_sojourn_can_be_recovered_at_once(self):
        server, _ = self.server()
        sojourn = self.attach(server.pid)
        ask(server, "burn(0.1)")
        sojourn.kill()
        sojourn.wait()
        self.assertNotIn("still running", self.sojourn("recover").stdout)
        saved = self.read_profile(self.sojourn("report", "--format", "json").stdout)
        self.assertLess(saved["processes"][0]["time"]["run_ns"], 200 * MS)

    def test_another_users_process_still_has_its_ledger(self):
        if os.geteuid() or SANITIZER:
            self.skipTest("needs root, and a build that runs without ptrace")
        server, _ = self.server()
        for folder in self.folder, self.shared_memory:
            folder.chmod(0o777)
        result = self.execute(shutil.copy(SOJOURN, self.folder), "run", "--no-save", "--format",
                              "json", "--pid", server.pid, "--duration", "0.05", user=NOBODY)
        profile = self.read_profile(result.stderr)
        self.assertEqual(profile["processes"][0]["time"]["wall_ns"],
                         2 * profile["runs"][0]["elapsed_ns"])
        self.assertGreater(profile["processes"][0]["time"]["sleep_ns"], 50 * MS)

    def test_mistakes(self):
        server, _ = self.server()
        (thread,) = set(os.listdir(f"/proc/{server.pid}/task")) - {str(server.pid)}
        zombie = self.start("true")
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        for says, *words in (("no process 2147483647", "--pid", 2**31 - 1),
                             (f"give its process's pid, {server.pid}", "--pid", thread),
                             ("it has ended", "--pid", zombie.pid),
                             ("takes no command", "--pid", server.pid, "sleep", 1),
                             ("is for --pid", "--duration", 1, "true"),
                             ("sojourn stat -p", "--pid", server.pid, "-e", "faults"),
                             *(("takes a time", "--pid", server.pid, "--duration", time)
                               for time in ("0", "-1", "1x", "s", "", "9" * 30))):
            self.assert_refused("run", *words, says=says, status=125)
        self.assertEqual(os.listdir(self.folder), [])


unittest.main()
