"""Yielding on any x86 machine, by way of the msr PMU. tests/guest has real counters and times."""

import os
import pathlib
import signal
import subprocess
import unittest

from support import NOBODY, SOJOURN, program, sysfs, wait_until
from support.meter import CPUS, MODES, MeterCase, as_user, open_events
from support.rights import excuse_bpf

PMU = pathlib.Path("/sys/bus/event_source/devices/msr")
TABLE = MODES + "tsc event counter msr/tsc/\n"
CPU = CPUS[-1]


@unittest.skipUnless(PMU.exists(), "this machine has no msr PMU")
class Yielding(MeterCase):
    def yielded(self):
        return {number for number, cpu in self.show().items() if cpu["yielded"]}

    def serve_and_count(self, **options):
        daemon = self.serve(f"cpu{CPUS[0]},{CPU}", table=TABLE, **options)
        self.wait_for_turns("tsc", CPU)
        return daemon

    def hold(self, cpu):
        status = self.sojourn("meter", "status").stdout
        if "to any program" not in status:
            excuse_bpf(status)
        holder = self.start(program("meter_load"), "hold", (PMU / "type").read_text().strip(), 0,
                            cpu, stdin=subprocess.PIPE)
        self.assertEqual(holder.stdout.readline(), "holding\n")
        return holder

    @unittest.skipIf(os.geteuid(), "needs root")
    def test_by_default_it_takes_no_counter_that_it_could_not_give_up(self):
        controller = sysfs.pmu("uncore_imc_0", (PMU / "type").read_text().strip(),
                               dict(event="config:0-63"), dict(cas_count_read="event=0"), cpumask=0)
        env = sysfs.write(self.folder / "sys", sysfs.online("0") | controller)
        for dropped in ("-net_raw", "-bpf,-sys_admin"):
            daemon = self.serve(table=None, env=env, command=(
                "setpriv", "--inh-caps=-all", f"--bounding-set={dropped}", SOJOURN))
            status = self.sojourn("meter", "status").stdout
            self.assertEqual("memory-reads" in status, "to any program" in status, status)
            self.stop(daemon)

    def test_it_steps_aside_for_another_program_until_that_closes_its_event(self):
        daemon = self.serve_and_count()
        holder = self.hold(-1)
        wait_until(lambda: self.yielded() == {CPUS[0], CPU}, "the meter has yielded")
        self.assertEqual(open_events(daemon.pid), 0)
        before = self.entry("tsc", CPU)
        self.wait_for_turns("user", CPU, 50_000_000)
        after = self.entry("tsc", CPU)
        self.assertGreater(after.pop("span_ns"), before.pop("span_ns"))
        self.assertEqual(after, before)
        print(file=holder.stdin, flush=True)
        self.wait_for_turns("tsc", CPU)
        self.assertIsNone(holder.poll())

    def test_only_the_wanted_cpu_is_yielded_and_a_killed_user_lets_go(self):
        self.serve_and_count()
        holder = self.hold(CPU)
        wait_until(lambda: self.yielded() == {CPU}, "the meter has yielded")
        holder.kill()
        self.wait_for_turns("tsc", CPU)

    def assert_off_before_stat_starts(self):
        result = self.sojourn("stat", "-C", CPU, "-e", "msr/tsc/", "--", SOJOURN, "meter", "status")
        self.assertRegex(result.stdout, rf"CPU(\d+-)?{CPU}: on, yielded")
        self.wait_for_turns("tsc", CPU)

    def test_it_is_off_before_sojourn_counts(self):
        self.serve_and_count()
        self.assert_off_before_stat_starts()

    def test_without_bpf_status_says_so_and_sojourn_is_still_obeyed(self):
        command = self.public_copy()
        self.meter_folder.mkdir()
        os.chown(self.meter_folder, NOBODY, NOBODY)
        self.serve_and_count(command=["setpriv", f"--reuid={NOBODY}", "--inh-caps=+perfmon",
                                      "--ambient-caps=+perfmon", command])
        self.assertIn("Other programs cannot be noticed",
                      self.execute(command, "meter", "status", **as_user()).stdout)
        self.assert_off_before_stat_starts()

    def test_a_stopped_daemon_cannot_hang_its_users(self):
        daemon = self.serve_and_count()
        daemon.send_signal(signal.SIGSTOP)
        self.addCleanup(daemon.send_signal, signal.SIGCONT)
        self.assertIn("msr/tsc/", self.sojourn("stat", "-a", "-e", "msr/tsc/", "true").stderr)


if __name__ == "__main__":
    unittest.main()
