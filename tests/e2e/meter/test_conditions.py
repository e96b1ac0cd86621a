"""The table file, and each kind of condition against a truth that is known otherwise."""

import csv
import os
import pathlib
import re
import shutil
import socket
import unittest

from support import BUILD, MS, program, wait_until
from support.meter import CPUS, MODES, MeterCase, entries, open_events

LOAD = program("meter_load")
EXITS = program("meter_exits")
CPU = CPUS[-1]


def net_rx_count():
    line = re.search("NET_RX:(.*)", pathlib.Path("/proc/softirqs").read_text())[1]
    return int(line.split()[CPU])


def exchange(link, datagrams):
    for _ in range(datagrams):
        link.sendto(b"x", link.getsockname())
        link.recv(1)


class Table(MeterCase):
    def test_bad_lines_are_named(self):
        clock = "event counter duration_time"
        for line, says in (
                ("a", "a name, a mode and a condition"),
                ("a often counter cycles", "duration or event, not 'often'"),
                ("a event cycles", "third word must be counter"),
                ("user duration mode idle", "line 2 has the name 'user' already"),
                ("a event counter no-such-event", "no-such-event"),
                ("a event counter page-faults,cs", "several events"),
                ("a duration counter page-faults", "does not count time"),
                ("a event mode user", "only be timed"),
                ("a duration mode super", "no mode 'super'; use user, kernel"),
                ("a duration interrupt 3", "use device, timer or ipi"),
                ("a duration softirq net", "no softirq 'net'"),
                ("a duration disk ../../null", "no block device"),
                ("a event function malloc", "its file and its name"),
                (f"+ a {clock}", "joins a counter"),
                (f"a\x1b {clock}", "not printable")):
            with self.subTest(line):
                table = self.write_table(f"# Mine\n{MODES}{line}\n")
                result = self.assert_refused("meter", "serve", "--table", table, "all", says=says)
                self.assertIn(f"{table}, line 4: ", result.stderr)
        for text, says in (("# nothing\n", "no entries"), ("a\0b", "not text"),
                           (f"a {clock}\n+b {clock}\n+c {clock}", "at most two counters"),
                           ("".join(f"a{i} {clock}\n" for i in range(65)), "line 65: a table has")):
            self.assert_refused("meter", "serve", "--table", self.write_table(text), says=says)
        self.assert_refused("meter", "serve", "--table", "missing", says="No such file")
        self.assert_refused("meter", "serve", "--table", "/dev/zero", says="too large")
        self.assertFalse(self.meter_folder.exists())

    def test_files_as_editors_save_them(self):
        text = "# Mine\n\n  größe\tDuration  MODE User # why\nk\u00a0duration mode kernel, idle"
        for saved in (text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16"),
                      text.replace("\n", "\r").encode()):
            daemon = self.serve("all", table=saved)
            self.assertEqual(list(entries(self.show()[CPU])), ["größe", "k"])
            self.stop(daemon)

    def test_the_default_table_runs_and_can_be_saved_from_status(self):
        daemon = self.serve("all", table=None)
        names = [entry["name"] for entry in self.show()[min(self.show())]["entries"]]
        self.assertIn(len(names), range(4, 17))
        self.assertTrue(any(name.startswith("softirq") for name in names), names)
        self.wait_for_turns(names[-1])
        listed = self.sojourn("meter", "status").stdout.partition("this machine\n")[2]
        self.stop(daemon)
        self.serve(table=listed)
        self.assertEqual(list(entries(self.show()[min(self.show())])), names)


class Conditions(MeterCase):
    def watch(self, condition):
        """One entry, watched without a break until `total`."""
        self.serve("ticks:3600", f"cpu{CPU}", table=f"it {condition}")

    def total(self):
        self.sojourn("meter", "noall")
        return self.entry("it", CPU)

    def move_to_cpu(self):
        os.sched_setaffinity(0, {CPU})
        self.addCleanup(os.sched_setaffinity, 0, CPUS)

    def load(self, *arguments, path=LOAD):
        return self.execute("taskset", "-c", CPU, path, *arguments).stdout.split()

    def test_turns_share_the_time(self):
        self.serve("all", table=MODES + "time duration counter duration_time")
        self.wait_for_turns("time", CPU, 100 * MS)
        cpu = entries(self.show()[CPU])
        span = cpu["time"]["span_ns"]
        self.assertEqual({entry["span_ns"] for entry in cpu.values()}, {span})
        self.assertTrue(all(0 < entry["elapsed_ns"] < span for entry in cpu.values()), cpu)
        self.assertEqual(cpu["time"]["value"], cpu["time"]["elapsed_ns"])
        self.assertRegex(self.sojourn("meter", "show").stdout, r"\ntime +100% .* \d+%\n")
        rows = csv.DictReader(self.sojourn("meter", "show", "--format=csv").stdout.splitlines())
        self.assertIn((str(CPU), "time"), [(row["cpu"], row["name"]) for row in rows])

    def test_an_event(self):
        self.watch("event counter page-faults:u")
        self.load("faults", 50000)
        self.assertGreaterEqual(self.total()["value"], 50000)

    def test_the_modes_are_the_kernels_own_account(self):
        def account():
            line = re.search(f"cpu{CPU} (.*)", pathlib.Path("/proc/stat").read_text())[1]
            return sum(map(int, line.split()[:3])) * 1000 * MS // os.sysconf("SC_CLK_TCK")

        first = account()
        self.watch("duration mode user,kernel")
        second = account()
        self.move_to_cpu()
        while (third := account()) < second + 50 * MS:
            pass
        value = self.total()["value"]
        self.assertTrue(third - second <= value <= account() - first, value)

    def test_interrupts_are_counted_as_the_kernel_counts_them(self):
        first = net_rx_count()
        self.watch("event softirq net_rx")
        second = net_rx_count()
        self.move_to_cpu()
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
            link.bind(("127.0.0.1", 0))
            exchange(link, 500)
        third = net_rx_count()
        value = self.total()["value"]
        self.assertGreater(third, second)
        # A handler that is under way at either end may fall on either side.
        self.assertTrue(third - second - 2 <= value <= net_rx_count() - first + 2, value)

    def test_booked_turns_each_see_their_own_time(self):
        first = net_rx_count()
        self.serve(f"cpu{CPU}", table="".join(f"{name} event softirq net_rx\n" for name in "abc"))
        self.move_to_cpu()
        self.wait_for_turns("c", CPU)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
            link.bind(("127.0.0.1", 0))
            wait_until(lambda: exchange(link, 500) or all(
                entry["value"] for entry in self.show()[CPU]["entries"]), "each has counted")
        self.sojourn("meter", "noall")
        seen = self.show()[CPU]["entries"]
        self.assertLessEqual(sum(entry["value"] for entry in seen), net_rx_count() - first + 2)
        self.assertLessEqual(sum(entry["elapsed_ns"] for entry in seen), seen[0]["span_ns"])

    def test_the_timer_is_timed(self):
        self.watch("duration interrupt timer")
        self.load("calls", 30)
        entry = self.total()
        self.assertTrue(0 < entry["value"] < entry["elapsed_ns"], entry)

    def test_a_disk_is_counted_once(self):
        device = os.stat(self.folder).st_dev
        node = pathlib.Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}")
        if not node.exists():
            self.skipTest("the temporary folder is not on a block device")

        def account():
            columns = (node / "stat").read_text().split()
            return sum(int(columns[index]) for index in (0, 4, 11))

        first = account()
        self.serve("ticks:3600", "all", table=f"it event disk {node.resolve().name}")
        second = account()
        with open(self.folder / "file", "wb", buffering=0) as file:
            file.write(b"x" * 4096)
            os.fsync(file.fileno())
        third = account()
        self.sojourn("meter", "noall")
        [entry] = [entry for cpu in self.show().values() for entry in cpu["entries"]]
        self.assertTrue(entry["shared"])
        self.assertTrue(third - second <= entry["value"] <= account() - first, entry)

    def probed_copy(self, original=LOAD):
        """A copy, so that no other test's program is probed."""
        if not os.path.exists("/sys/bus/event_source/devices/uprobe"):
            self.skipTest("the kernel has no uprobes")
        return shutil.copy(original, self.folder / "my load")

    def watch_function(self, mode, name="watched_function", original=LOAD):
        copy = self.probed_copy(original)
        self.watch(f'{mode} function "{copy}" {name}')
        return copy

    def test_a_function_is_counted(self):
        copy = self.watch_function("event")
        self.load("calls", 40, path=copy)
        self.assertEqual(self.total()["value"], 120)
        for words, says in ((f"{copy} absent", "found no function 'absent'"),
                            (f"{self.folder}/table main", "not a program"),
                            ("libc.so.6 malloc", "whole path")):
            self.assert_refused("meter", "serve", "--table",
                                self.write_table(f"a event function {words}"), says=says)

    def assert_timed(self, *arguments, path):
        least, most = map(int, self.load(*arguments, path=path))
        value = self.total()["value"]
        self.assertTrue(0 < least <= value <= most, (least, value, most))

    def test_a_recursive_function_is_timed_once(self):
        self.assert_timed("calls", 40, path=self.watch_function("duration"))

    def test_an_exception_may_leave_a_timed_function(self):
        name = "throws_at_times"
        self.assert_timed(name, path=self.watch_function("duration", name, EXITS))

    def test_a_jump_within_the_file_is_followed(self):
        name = "jumps_within"
        self.assert_timed(name, path=self.watch_function("duration", name, EXITS))

    def test_a_jump_to_another_file_ends_the_call(self):
        name = "jumps_to_libc"
        self.assert_timed(name, path=self.watch_function("duration", name, EXITS))

    def test_what_cannot_be_timed_is_refused(self):
        self.stop(self.serve(table=f"a event function {self.probed_copy(EXITS)} hands_on"))
        (self.folder / "go.go").write_text("package main\nfunc main() {}\n")
        self.execute("go", "build", "go.go", env={"GOCACHE": BUILD / "go-cache"})
        libc = re.search(r"/\S*/libc\.so\.6", pathlib.Path("/proc/self/maps").read_text())[0]
        for words, says in ((f"{self.folder}/go runtime.main", "not in the file's unwind table"),
                            (f"{EXITS} hands_on", "only jumps to another function"),
                            (f"{EXITS} holds_data", "seems to hold data"),
                            (f"{libc} memcpy", "only chooses a function")):
            self.assert_refused("meter", "serve", "--table",
                                self.write_table(f"a duration function {words}"), says=says)

    def test_a_file_loses_its_probes_before_it_can_be_overwritten(self):
        copy = self.probed_copy(EXITS)
        daemon = self.serve("ticks:3600", f"cpu{CPU}", table=f'it event function "{copy}" main')
        probing = open_events(daemon.pid)
        with open(copy, "wb") as file:
            self.assertEqual(open_events(daemon.pid), probing - 1)
            self.sojourn("meter", "ticks:3600", f"cpu{CPU}")
            self.assertIn("is being written", self.sojourn("meter", "status").stdout)
            file.write(LOAD.read_bytes())
        self.sojourn("meter", "ticks:3600", f"cpu{CPU}")
        self.load("calls", 1, path=copy)
        self.assertEqual(self.total()["value"], 1)

    def test_a_file_that_changes_is_probed_anew(self):
        copy = self.probed_copy(EXITS)
        self.serve(f"cpu{CPU}", table=f"it event function {copy} main")
        os.unlink(copy)
        wait_until(lambda: "skipped: cannot open" in self.sojourn("meter", "status").stdout,
                   "it is missed")
        shutil.copy(LOAD, copy)
        self.sojourn("meter", "ticks:3600", f"cpu{CPU}")
        self.load("calls", 1, path=copy)
        self.assertEqual(self.total()["value"], 1)


if __name__ == "__main__":
    unittest.main()
