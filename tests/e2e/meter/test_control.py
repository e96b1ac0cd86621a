"""The operator's words, and who may say them."""

import os
import pty
import socket
import unittest

from support import NOBODY, SOJOURN, wait_until
from support.meter import CPUS, MeterCase, as_user

FIRST = CPUS[0]


class Words(MeterCase):
    def test_without_a_daemon_only_help_works(self):
        for words in (["all"], ["status"], ["ticks:5"], ["show"]):
            self.assert_refused("meter", *words, says="no daemon is running")
        self.assertIn("NOCPUn", self.sojourn("meter", "help").stdout)
        self.assertFalse(self.meter_folder.exists())

    def test_settings_reach_a_cpu_only_when_it_is_next_enabled(self):
        self.serve(env=self.made_up_cpus(possible="0-255", online="0-255"))
        self.assertEqual(self.settings(), {})
        self.sojourn("meter", "cpu0", "TI:5", "Cpu200-201")
        self.assertEqual(self.settings(), {0: 1, 200: 5, 201: 5})
        self.assertIn("enabled after them", self.sojourn("meter", "ticks:9").stderr)
        self.assertEqual(self.settings(), {0: 1, 200: 5, 201: 5})
        self.sojourn("meter", "cpu201", "nocpu0")
        self.assertEqual(self.settings(), {200: 5, 201: 1})
        self.assertIn("CPU0-199: off\nCPU200: on, TICKS:5 (83.3 ms)\n",
                      self.sojourn("meter", "st").stdout)
        self.sojourn("meter", "ticks:60", "all")
        self.assertEqual(self.settings(), dict.fromkeys(range(256), 60))
        self.assertIn("256 CPUs", self.sojourn("meter", "show").stdout)
        self.assertIn("CPU 255: on", self.sojourn("meter", "show", "--cpu", "250-255").stdout)

    def test_only_clear_before_enabling_zeroes_a_table(self):
        self.serve("all")
        self.wait_for_turns("kernel")
        self.sojourn("meter", "noall", "clear")
        stopped = self.entry("kernel")
        self.assertGreater(stopped["elapsed_ns"], 0)
        self.sojourn("meter", "ticks:3600", "all")
        self.assertEqual(self.entry("kernel"), stopped)
        self.sojourn("meter", "clear", "ticks:3600", "all")
        self.assertEqual([self.entry("kernel")[key] for key in ("value", "elapsed_ns")], [None, 0])

    def test_a_mistake_anywhere_changes_nothing(self):
        self.serve(f"cpu{FIRST}")
        for word, says in (("bogus", "unknown word 'bogus'"), ("no", "ambiguous"),
                           ("cpu9999", "CPU 9999 does not exist"), ("ticks:0", "1 to 3600"),
                           (f"nocpu{FIRST}-99999999999", "does not exist"),
                           ("--since=1m", "are for `sojourn meter show`"),
                           ("--listen=:0", "are for `sojourn meter serve`")):
            self.assert_refused("meter", "noall", word, says=says)
        self.assertEqual(self.settings(), {FIRST: 1})

    def test_stdin_keeps_settings_from_line_to_line(self):
        self.serve()
        lines = f"\ufeffticks:7\r\n\r\n# on\r\nwhat\r\n# old Mac\r/cpu{FIRST}\r\nexit\r\nnoall\r\n"
        self.assert_refused("meter", input=lines, says="line 4: unknown word 'what'")
        self.assertEqual(self.settings(), {FIRST: 7})

    def test_the_prompt(self):
        self.serve()
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        client = self.start(SOJOURN, "meter", stdin=theirs)
        os.close(theirs)
        for line in ("oops", "ticks:3", f"cpu{FIRST}", "ex"):
            self.assertEqual(client.stdout.read(1), "/")
            os.write(ours, line.encode() + b"\n")
        self.assertEqual(client.wait(60), 0)
        self.assertIn("unknown word", client.stderr.read())
        self.assertEqual(self.settings(), {FIRST: 3})

    def test_cpus_come_and_go(self):
        sysfs = self.made_up_cpus(possible="0-7", present="0-3", online="0,2-3")
        self.serve(table="time duration counter duration_time", env=sysfs)
        self.assert_refused("meter", "cpu1", says="CPU 1 is offline")
        self.assert_refused("meter", "cpu4", says="this machine has 0-3")
        self.assertIn("offline CPU 1", self.sojourn("meter", "all").stderr)
        self.assertEqual(list(self.settings()), [0, 2, 3])
        self.made_up_cpus(present="0-4", online="0-1,3-4")
        self.assertFalse(self.show()[2]["online"])
        gone = self.entry("time", 2)
        self.sojourn("meter", "cpu4")
        self.wait_for_turns("time", 4)
        self.assertEqual(self.entry("time", 2), gone)
        self.made_up_cpus(online="0-4")
        self.wait_for_turns("time", 2)


class Daemon(MeterCase):
    def test_one_daemon_to_a_folder(self):
        self.serve("all")
        self.assert_refused("meter", "serve", "noall", says="already running")
        self.assertIn(FIRST, self.settings())

    def test_bad_first_words_leave_nothing_behind(self):
        self.assert_refused("meter", "serve", "cpu9999", says="does not exist")
        self.assert_refused("meter", "serve", "everything", says="unknown word")
        self.assertFalse(self.meter_folder.exists())

    def test_clients_that_say_nothing_or_nonsense_hold_nobody_up(self):
        self.serve("all")
        for number in range(100):
            client = self.enterContext(socket.socket(socket.AF_UNIX))
            client.connect(str(self.meter_folder / "meter.sock"))
            client.sendall([b"", b"tab", b"\0\xff\n", b"yield x\n", b"x" * 16384][number % 5])
        self.wait_for_turns("user")

    def test_it_tells_systemd_when_it_is_ready(self):
        manager = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        manager.bind(str(self.folder / "notify"))
        manager.settimeout(60)
        self.serve(env={"NOTIFY_SOCKET": self.folder / "notify"})
        self.assertEqual(manager.recv(100), b"READY=1")

    def test_doctor(self):
        self.assertRegex(self.sojourn("doctor", env={"PATH": "/nonexistent"}).stdout,
                         r"off +meter +no daemon is running")
        self.serve("all")
        self.assertRegex(self.sojourn("doctor", env={"PATH": "/nonexistent"}).stdout,
                         r"ok +meter +on for .*\nok +meter history")


class Operators(MeterCase):
    def test_others_may_only_look(self):
        command = self.public_copy()
        self.serve("--history-interval", "1", f"cpu{FIRST}")
        for words in (["noall"], ["status", "clear", "all"]):
            result = self.execute(command, "meter", *words, status=2, **as_user())
            self.assertIn("root, the daemon's own user, or membership of the group sojourn",
                          result.stderr)
        self.assertEqual(self.settings(), {FIRST: 1})
        self.assertIn("You may look", self.execute(command, "meter", "status", **as_user()).stdout)
        self.assertIn("kernel", self.execute(command, "meter", "show", **as_user()).stdout)
        wait_until(lambda: "kernel" in self.execute(command, "meter", "show", "--since", "1h",
                                                    **as_user()).stdout, "history can be read")

    def test_the_daemons_own_user_and_root_may_control(self):
        command = self.public_copy()
        self.meter_folder.mkdir()
        os.chown(self.meter_folder, NOBODY, NOBODY)
        self.serve(table=None, command=[command], **as_user())
        self.execute(command, "meter", "all", **as_user())
        self.wait_for_turns("user")
        self.execute(command, "meter", "noall", status=2, **as_user(4242))
        self.sojourn("meter", "noall")

    def test_the_group_may_control(self):
        command = self.public_copy()
        (self.folder / "group").write_text("sojourn:x:4243:\n")
        self.serve(command=[*self.in_own_mounts(), 'mount --bind group /etc/group; exec "$@"', "-",
                            SOJOURN])
        self.execute(command, "meter", "all", **as_user(group=4243))
        self.execute(command, "meter", "all", **as_user(others=[7, 4243]))
        self.execute(command, "meter", "all", status=2, **as_user(others=[7, 4244]))


if __name__ == "__main__":
    unittest.main()
