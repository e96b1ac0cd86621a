"""To its parent, sojourn dies, stops and reaps as the program would have."""
import os
import resource
import signal
import subprocess
import unittest

from support import SOJOURN, Case, wait_until

COMMANDS = (("run", "--no-save"), ("gc",), ("lockstat", "--user", "-o", "/dev/stderr"))


def state(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return stat.read().rpartition(") ")[2][0]


class Jobs(Case):
    def test_it_dies_of_the_programs_signal_after_reporting(self):
        for command in COMMANDS:
            result = self.sojourn(*command, "sh", "-c", "kill -INT $$", status=-signal.SIGINT)
            self.assertNotEqual(result.stderr, "")

    def test_an_exit_status_that_looks_like_a_signal_is_passed_on_as_it_is(self):
        self.sojourn("run", "--no-save", "sh", "-c", "exit 130", status=130)

    def test_a_signal_that_it_was_started_to_ignore_kills_it_too(self):
        self.execute("nohup", SOJOURN, "run", "--no-save", "env", "--default-signal=HUP", "sh",
                     "-c", "kill -HUP $$", status=-signal.SIGHUP)

    def test_it_leaves_no_core_of_its_own(self):
        def allow_cores():
            most = resource.getrlimit(resource.RLIMIT_CORE)[1]
            resource.setrlimit(resource.RLIMIT_CORE, (most, most))
        sojourn = self.start(SOJOURN, "run", "--no-save", "sh", "-c", "ulimit -c 0; kill -SEGV $$",
                             preexec_fn=allow_cores)
        ending = os.waitid(os.P_PID, sojourn.pid, os.WEXITED | os.WNOWAIT)
        self.assertEqual((ending.si_code, ending.si_status), (os.CLD_KILLED, signal.SIGSEGV))

    def test_ctrl_c_ends_a_shells_loop(self):
        loop = 'for round in 1 2; do echo $round; "$0" run --no-save sh -c "kill -INT 0"; done'
        result = self.execute("env", "--default-signal=INT", "bash", "-c", loop, SOJOURN,
                              status=-signal.SIGINT)
        self.assertEqual(result.stdout, "1\n")

    def stopped_job(self):
        sojourn = self.start(SOJOURN, "run", "--no-save", "sh", "-c",
                             "echo $$; kill -STOP $$; read line; exit 7", stdin=subprocess.PIPE)
        pid = int(sojourn.stdout.readline())
        wait_until(lambda: state(sojourn.pid) == "T", "sojourn stops")
        return sojourn, pid

    def test_it_stops_with_the_program_and_goes_on_however_that_is_continued(self):
        for whom in "group", "sojourn", "program":
            sojourn, pid = self.stopped_job()
            os.kill({"group": -sojourn.pid, "sojourn": sojourn.pid, "program": pid}[whom],
                    signal.SIGCONT)
            sojourn.communicate("\n", timeout=60)
            self.assertEqual(sojourn.returncode, 7, whom)

    def test_it_reports_a_program_that_is_killed_while_stopped(self):
        sojourn, pid = self.stopped_job()
        os.kill(pid, signal.SIGKILL)
        self.assertIn("killed by SIGKILL", sojourn.communicate(timeout=60)[1])

    def test_as_pid_1_it_reaps_orphans(self):
        unshare = "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"
        if self.execute(*unshare, "true", status=None).returncode:
            self.skipTest("no pid namespaces")
        script = "p=$(sleep 0.1 >/dev/null & echo $!); while [ -e /proc/$p ]; do sleep 0.02; done"
        self.execute(*unshare, SOJOURN, "run", "--no-save", "sh", "-c", script + "; exit 3",
                     status=3, timeout=60)


unittest.main()
