# labels: plain
"""Kernel locks under real contention. On a busy machine threads may seldom run side by side, so a
test that needs them to repeats its workload until they have."""

import json
import os
import pathlib
import signal
import struct
import time
import unittest

from support import MS, SOJOURN, program, wait_until
from support.lockstat import LockstatCase

CONTENDER = program("kernel_contender")
BLOCKER = program("kernel_blocker")
PATIENCE_S = 200
TYPES = pathlib.Path("/sys/kernel/btf/vmlinux")


def kernel(profile, event=None, caller=""):
    return [lock for lock in profile["locks"]
            if lock["space"] == "kernel" and event in (None, lock["event"])
            and (lock["caller"] or "").startswith(caller) and lock["count"] is not None]


def total(locks, key):
    return sum(lock[key] for lock in locks)


def watch(profile):
    found, = [each for each in profile["lock_watches"] if each["space"] == "kernel"]
    return found


def on_position(profile, event=None):
    """Waits for a descriptor's position, whose function has had two names."""
    return [lock for lock in kernel(profile, event) if "fdget_pos" in (lock["caller"] or "")]


class KernelCase(LockstatCase):
    def setUp(self):
        super().setUp()
        self.skip_where_off("kernel locks")


class KnownWait(KernelCase):
    def setUp(self):
        super().setUp()
        if self.execute(BLOCKER, "1", status=None).returncode == 77:
            self.skipTest("userfaultfd is missing or denied")

    def test_a_block_is_as_long_as_the_thread_measured(self):
        result = self.lockstat("-s", "4", "-T", BLOCKER, "400")
        truth = json.loads(result.stdout)
        lock, = on_position(result.profile)
        self.assertEqual((lock["event"], lock["count"], lock["process"]), ("adaptive-block", 1, 0))
        self.assertGreaterEqual(lock["block_ns"] + lock["ready_ns"], 400 * MS)
        self.assertLessEqual(lock["total_ns"], truth["waited_ns"])
        self.assertLess(lock["spin_ns"], 0.05 * truth["waited_ns"])
        self.assertEqual(lock["total_ns"], lock["spin_ns"] + lock["block_ns"])
        self.assertEqual(lock["max_ns"], lock["total_ns"])
        self.assertEqual(lock["stack"][0], lock["caller"])
        self.assertIn("lseek", " ".join(lock["stack"]))
        if b"\0bpf_get_kmem_cache\0" in TYPES.read_bytes():
            self.assertRegex(lock["lock"], r"^\S+\[0x")
        self.assertLessEqual(len(lock["stack"]), 4)
        (point, count), = lock["histogram"]
        self.assertEqual((point.bit_length(), count), (lock["total_ns"].bit_length(), 1))
        trace, = [each for each in result.profile["lock_traces"]
                  if each["caller"] == lock["caller"]]
        self.assertEqual((trace["tid"], trace["duration_ns"]), (truth["tid"], lock["total_ns"]))

    def test_filters_by_duration_and_event(self):
        self.assertTrue(on_position(self.lockstat("-d", 20 * MS, BLOCKER, "30").profile))
        self.assertFalse(kernel(self.lockstat("-d", 3600_000 * MS, BLOCKER, "1").profile))
        self.assertFalse(on_position(self.lockstat("-e", "spin-spin", BLOCKER, "1").profile))

    def test_follows_children_through_exec_and_in_a_pid_namespace(self):
        command = ["sh", "-c", f"{BLOCKER} 1; true"]
        profiles = [self.lockstat(*command).profile]
        isolate = ["unshare", "--pid", "--fork", "--mount-proc"]
        if self.execute(*isolate, "true", status=None).returncode == 0:
            self.execute(*isolate, SOJOURN, "lockstat", "-o", "locks.json",
                         *command)
            profiles.append(self.report())
        for profile in profiles:
            lock, = on_position(profile)
            self.assertEqual(profile["processes"][lock["process"]]["name"], "kernel_blocker")

    def test_only_the_whole_system_includes_strangers(self):
        """The stranger's wait begins and ends while a command that only reads its input runs."""
        for flags, scope in ((), "command"), (("--kernel",), "system"):
            tool = self.start_waiting(SOJOURN, "lockstat", "-o", "locks.json",
                                      "-d", 50 * MS, *flags, "sh", "-c", "echo; read line; true")
            self.execute(BLOCKER, "60")
            tool.communicate()
            profile = self.report()
            self.assertEqual(watch(profile)["scope"], scope)
            self.assertEqual({lock["process"] for lock in on_position(profile, "adaptive-block")},
                             {None} if flags else set())

    def test_they_are_recovered_after_sojourn_is_killed(self):
        tool = self.start_waiting(SOJOURN, "lockstat", "-s", "4", "--save", "locks.sjr", "sh", "-c",
                                  f"{BLOCKER} 50 >/dev/null; echo; read line")
        journal, = self.shared_memory.glob("*/journal")
        wait_until(lambda: b"fdget_pos" in journal.read_bytes(), "the wait is in the journal")
        time.sleep(0.1)
        tool.kill()
        tool.communicate()
        self.assertIn("sojourn was killed", self.sojourn("recover").stdout)
        self.sojourn("recover", "--discard")
        profile = self.read_profile(self.sojourn("report", "--format", "json", "locks.sjr").stdout)
        lock, = on_position(profile, "adaptive-block")
        self.assertEqual(profile["processes"][lock["process"]]["name"], "kernel_blocker")
        self.assertGreaterEqual(lock["block_ns"] + lock["ready_ns"], 50 * MS)
        self.assertEqual(lock["stack"][0], lock["caller"])

    def test_a_child_that_was_there_before_the_attach(self):
        shell = self.start_waiting("sh", "-c", f"(echo; read line; {BLOCKER} 1; true); true")
        tool = self.attach(shell.pid)
        shell.communicate("\n")
        self.assertEqual(tool.wait(), 0)
        self.assertEqual([lock["count"] for lock in on_position(self.report())], [1])

    def test_a_wait_that_outlasts_the_measurement_names_its_holder(self):
        shell = self.start_waiting("sh", "-c", f"echo; read line; exec {BLOCKER} 0")
        tool = self.attach(shell.pid)
        shell.stdin.write("\n")
        shell.stdin.flush()
        waiter, holder = map(int, shell.stdout.readline().split())
        time.sleep(0.11)
        tool.send_signal(signal.SIGINT)
        self.assertEqual(tool.wait(), 0)
        shell.communicate()
        wait, = self.report()["lock_waits"]
        self.assertEqual((wait["tid"], wait["holder_tid"], wait["space"]),
                         (waiter, holder, "kernel"))
        self.assertIn("fdget_pos", wait["caller"])
        self.assertEqual(self.report()["processes"][0]["end"], "running")


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "spinning takes two CPUs")
class Contention(KernelCase):
    def until(self, enough, *arguments):
        deadline = time.monotonic() + PATIENCE_S
        while not enough((result := self.lockstat(*arguments)).profile):
            self.assertLess(time.monotonic(), deadline, result.profile["locks"])
        return result

    def test_mutex_spins_have_their_true_caller_and_a_share_of_system_time(self):
        result = self.until(lambda profile: total(on_position(profile, "adaptive-spin"),
                                                  "count") > 1000,
                            "--save", "run.sjr", CONTENDER, "mutex", "100000")
        spins = kernel(result.profile, "adaptive-spin")
        self.assertGreater(total(on_position(result.profile, "adaptive-spin"), "count"),
                           0.9 * total(spins, "count"))
        self.assertEqual(total(spins, "block_ns"), 0)
        totals = watch(result.profile)
        self.assertLessEqual(total(spins, "spin_ns"), totals["spin_ns"])
        self.assertGreater(totals["system_cpu_ns"], 0)
        text = self.sojourn("lockstat", "--read", "run.sjr").stdout
        self.assertIn(f"Adaptive mutex spin: {total(spins, 'count')} events in ", text)
        self.assertIn("of system CPU time", text)

    def test_a_preempted_spinner_is_not_spinning(self):
        result = self.until(lambda profile: total(on_position(profile), "ready_ns") > 20 * MS,
                            CONTENDER, "slow-mutex", "100", "8")
        truth = json.loads(result.stdout)
        waits = on_position(result.profile)
        # Time that the host steals is wall time on a CPU, but not the thread's CPU time.
        self.assertLess(total(waits, "spin_ns"), 1.25 * truth["cpu_ns"])
        self.assertLess(total(waits, "block_ns") + total(waits, "ready_ns") - 20 * MS,
                        1.02 * (truth["wall_ns"] - truth["cpu_ns"]))
        self.assertLessEqual(total(on_position(result.profile, "adaptive-block"), "count"),
                             truth["sleeps"])

    def test_spinlock(self):
        profile = self.until(lambda profile: kernel(profile, "spin-spin", "eventfd_write"),
                             CONTENDER, "spinlock", "200000").profile
        for lock in kernel(profile, "spin-spin"):
            self.assertNotRegex(lock["caller"] or "", r"^(_raw_|bpf_|\w*queued_)")
            self.assertEqual(lock["total_ns"], lock["spin_ns"])

    def test_rwsem_and_the_estimate_of_what_tracepoints_miss(self):
        def estimates(profile):
            return [lock for lock in profile["locks"] if lock["space"] == "kernel"
                    and lock["event"] == "rw-spin" and lock["count"] is None]

        def on_address_space(profile):
            return [lock for lock in kernel(profile)
                    if (lock["lock"] or "").startswith("mmap_lock[")]

        profile = self.until(lambda profile: estimates(profile) and on_address_space(profile),
                             CONTENDER, "rwsem-writers", "30000").profile
        for lock in on_address_space(profile):
            self.assertIn(lock["event"], ("rw-spin", "rw-block"))
            self.assertIn(lock["access"], ("read", "write"))
        for lock in on_address_space(profile) + estimates(profile):
            self.assertNotRegex(lock["caller"], r"^(rwsem_|down_|osq_)")
        self.assertEqual(estimates(profile)[0]["estimated"], ["total_ns", "spin_ns"])
        self.assertEqual(watch(profile)["estimated"], ["untraced_spin_ns"])
        self.assertGreaterEqual(watch(profile)["untraced_spin_ns"],
                                total(estimates(profile), "total_ns"))

    def test_a_full_table_reports_its_drops(self):
        def dropped(profile):
            return {drop["what"]: drop["remedy"] for drop in profile["drops"]}

        profile = self.until(lambda profile: "kernel lock events" in dropped(profile),
                             "-n", "1", "-T", CONTENDER, "slow-mutex", "50", "4").profile
        self.assertEqual(len(kernel(profile)), 1)
        self.assertIn("-n", dropped(profile)["kernel lock events"])
        self.assertIn("-n", dropped(profile)["traced kernel lock events"])

    def test_threads_that_were_running_before(self):
        for _ in range(50):
            workload = self.start_waiting(CONTENDER, "slow-mutex", "50", "4", "wait")
            tool = self.attach(workload.pid)
            workload.communicate()
            self.assertEqual(tool.wait(), 0)
            if on_position(profile := self.report()):
                break
        self.assertEqual({lock["process"] for lock in on_position(profile)}, {0})
        self.assertEqual(profile["processes"][0]["pid"], workload.pid)
        self.assertEqual(watch(profile)["scope"], "process")


def without_owners(types):
    """The kernel's BTF, with the `owner` of mutex and rw_semaphore under another name."""
    header, _, size, names_at = struct.unpack_from("4I", types, 4)
    names = header + names_at

    def name(text):
        return types.index(b"\0" + text + b"\0", names) + 1 - names

    edited = bytearray(types)
    for lock in (b"mutex", b"rw_semaphore"):
        at = header - 4
        while True:
            at = types.index(struct.pack("I", name(lock)), at + 1, header + size)
            members, kind = struct.unpack_from("HxB", types, at + 4)
            if at % 4 == 0 and kind & 0x1f == 4:
                break
        owner, = [member for member in range(at + 12, at + 12 + 12 * members, 12)
                  if struct.unpack_from("I", types, member)[0] == name(b"owner")]
        struct.pack_into("I", edited, owner, name(b"mutex"))
    return edited


class OtherKernels(KernelCase):
    """libbpf is shown edited types, and has only the two capabilities that the manual asks for."""

    def assert_traces_with(self, types):
        if os.geteuid() or self.execute("unshare", "--mount", "true", status=None).returncode:
            self.skipTest("needs root and mount namespaces")
        (self.folder / "types").write_bytes(types)
        self.execute("unshare", "--mount", "sh", "-c",
                     f'mount --bind types {TYPES} && "$@"', "-",
                     "setpriv", "--inh-caps=-all", "--bounding-set=-all,+bpf,+perfmon",
                     SOJOURN, "lockstat", "--kernel", "-o", "locks.json", "true")
        self.assertEqual(watch(self.report())["scope"], "system")

    def test_one_that_cannot_name_slab_caches(self):
        types = TYPES.read_bytes()
        self.assert_traces_with(types.replace(b"get_kmem_cache\0", b"get_kmem_other\0"))

    def test_one_whose_locks_are_those_of_preempt_rt(self):
        self.assert_traces_with(without_owners(TYPES.read_bytes()))


class NoPrivilege(LockstatCase):
    def test_user_locks_go_on_and_one_line_says_what_kernel_locks_need(self):
        result = self.without_privilege("lockstat", "./program", "mutex", "1", program=CONTENDER)
        if "== Kernel locks" in result.stdout:
            self.skipTest("this user may trace")
        line, = [line for line in result.stdout.splitlines() if "kernel locks" in line]
        self.assertRegex(line, "CAP_BPF|built without")
        self.assertIn("Barrier wait: ", result.stdout)
        result = self.without_privilege("lockstat", "--kernel", "touch", "ran", program=CONTENDER,
                                        status=125)
        self.assertRegex(result.stderr, r"\Asojourn: cannot trace kernel locks: [^\n]+\n\Z")
        self.assertFalse((self.folder / "ran").exists())


unittest.main()
