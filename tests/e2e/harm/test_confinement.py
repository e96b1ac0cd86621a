"""Programs that give up rights lose no records, and are not punished for our system calls."""
# labels: plain
import os
import pathlib
import re
import shutil
import subprocess
import unittest

from support import SOJOURN, Case, program, regions, threads, wait_until

CONFINED = program("confined")
needs_root = unittest.skipUnless(os.geteuid() == 0, "changing the user or the root needs root")
LOST = "processes whose regions and locks could not be kept"


def drops(profile):
    return {drop["what"]: drop["count"] for drop in profile["drops"]}


class Workers(Case):
    def assert_whole(self, master, workers):
        with self.subTest(master=master, workers=workers):
            profile = self.measure(CONFINED, "preforks", master, workers).profile
            self.assertEqual([each["entered"] for each in profile["processes"]], [True] * 3)
            self.assertEqual([each["calls"] for each in regions(profile)], [1, 1])
            for region in regions(profile):
                self.assertGreater(region["time"]["lock_ns"], region["time"]["wall_ns"] / 2)
            self.assertEqual(sum(lock["count"] for lock in profile["locks"]), 2)
            self.assertEqual(profile["drops"], [])
            return profile

    def test_lowered_limits(self):
        self.assert_whole("", "fsize")
        self.assert_whole("fsize nofile", "")
        profile = self.assert_whole("", "nofile")
        self.assertIsNone(regions(profile)[0]["time"]["ready_ns"])

    @needs_root
    def test_another_user_or_root(self):
        for how in ("setuid", "chroot", "chroot setuid"):
            self.assert_whole("", how)
            self.assert_whole(how, "")

    @needs_root
    def test_a_program_started_as_another_user_is_a_drop_with_null_states(self):
        profile = self.measure("setpriv", "--reuid=65534", "sleep", "0.2").profile
        self.assertEqual(drops(profile), {LOST: 1})
        self.assertIsNone(profile["processes"][-1]["time"]["lock_ns"])

    def test_sandboxes_that_give_out_the_same_pids_at_once(self):
        isolate = "unshare --map-root-user --pid --fork --mount-proc"
        if self.execute(*isolate.split(), "true", status=None).returncode:
            self.skipTest("no pid namespaces")
        script = f'for i in 1 2 3 4; do {isolate} "$0" preforks "" "" & done; wait'
        profile = self.measure("sh", "-c", script, CONFINED).profile
        workers = [each for each in profile["processes"] if each["time"]["lock_ns"]]
        self.assertEqual([each["end"] for each in workers], ["exit"] * 8)
        parents = [each["parent"] for each in workers]
        self.assertEqual([parents.count(parent) for parent in set(parents)], [2] * 4)

    def test_a_daemon_is_reported(self):
        process = self.start(SOJOURN, "run", "--no-save", "-o", "profile.json", "sh", "-c",
                             'echo $("$0" daemonizes)', CONFINED, stdin=subprocess.PIPE)
        daemon = int(process.stdout.readline())
        self.assertEqual(process.wait(), 0)
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertEqual([each["end"] for each in profile["processes"] if each["pid"] == daemon],
                         ["running"])


class SharedMemory(Case):
    def test_the_folder_is_deleted(self):
        process = self.start(SOJOURN, "run", "--no-save", "-o", "profile.json", "sh", "-c",
                             '"$0" pauses; "$0" preforks "" ""', CONFINED, stdin=subprocess.PIPE)
        pid = int(process.stdout.readline())
        [folder] = self.shared_memory.iterdir()

        def is_held():
            with os.scandir(f"/proc/{process.pid}/fd") as links:
                return any(f"/{pid}-" in os.path.realpath(link) for link in links)
        wait_until(lambda: all(is_held() for _ in range(20)), "sojourn has seen the segment")
        shutil.rmtree(folder, ignore_errors=True)
        wait_until((folder / "commons").is_symlink, "the folder is back")
        process.communicate()

        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertEqual(sum(region["calls"] for region in regions(profile)), 4)
        self.assertIn("was deleted during the run", profile["warnings"][0])

    def test_half_of_it_is_left_to_the_program(self):
        isolate = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
        if self.execute(*isolate, "true", status=None).returncode:
            self.skipTest("mounting needs root or user namespaces")
        self.execute(*isolate, "sh", "-ec", """mount -t tmpfs -o size=4m none "$SOJOURN_TMPDIR"
            "$0" run --no-save -o profile.json "$1" needs_shared_memory "$SOJOURN_TMPDIR/own" $2""",
                     SOJOURN, CONFINED, 1900 << 10)
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertGreater(len(regions(profile)), 2000)
        self.assertIn("records for which there was no memory", drops(profile))


class Seccomp(Case):
    def assert_falls_silent(self, scenario):
        profile = self.measure(CONFINED, scenario).profile
        self.assertEqual(sum(region["calls"] for region in regions(profile)), 1)
        self.assertIn("confined itself with seccomp", profile["warnings"][0])

    def test_a_raw_filter_that_allows_next_to_nothing(self):
        self.assert_falls_silent("allows_only_exit")

    @unittest.skipIf("Seccomp:\t2" in pathlib.Path("/proc/self/status").read_text(),
                     "under a container's filter, prctl cannot tell of a second one")
    def test_a_filter_installed_without_libc(self):
        self.assert_falls_silent("forbids_files")
        self.execute(CONFINED, "forbids_files")

    def test_a_raw_filter_on_top_of_a_containers(self):
        container = [program("launcher"), "container"]
        if ("NoNewPrivs:\t1" in pathlib.Path("/proc/self/status").read_text()
                or self.execute(*container, "true", status=None).returncode):
            self.skipTest("a filter that leaves new privileges open needs CAP_SYS_ADMIN")
        self.execute(*container, CONFINED, "forbids_files")
        result = self.execute(*container, SOJOURN, "run", "--no-save", CONFINED, "forbids_files")
        self.assertIn("confined itself with seccomp", result.stderr)
        result = self.execute(*container, SOJOURN, "run", "--no-save", "setpriv", "--no-new-privs",
                              CONFINED, "pauses")
        self.assertNotIn("confined itself with seccomp", result.stderr)

    @unittest.skipIf([int(part) for part in re.findall(r"\d+", os.uname().release)] < [5, 16],
                     "before Linux 5.16 a core dump ends all that share the memory")
    def test_an_inherited_filter_that_kills_for_perf(self):
        launcher = program("launcher"), "no-perf"
        self.execute(*launcher, CONFINED, "counts_faults")
        self.execute(*launcher, SOJOURN, "run", "--no-save", "-o", "profile.json", CONFINED,
                     "counts_faults")
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertEqual([each["calls"] for each in regions(profile)], [1])
        self.assertEqual(list(self.folder.glob("core*")), [])

    def test_a_filter_left_by_a_static_launcher(self):
        launcher = program("launcher")
        self.assertEqual(self.measure(launcher, "filter", "echo", "hello").stdout, "hello\n")
        linked = CONFINED, "pauses"
        self.assertEqual(drops(self.measure(launcher, "filter", *linked).profile), {LOST: 1})
        self.assertEqual(len(regions(self.measure(launcher, "plain", *linked).profile)), 2)

    def test_a_containers_filter_costs_nothing(self):
        self.execute(program("without_perf"), SOJOURN, "run", "--no-save", "-o", "profile.json",
                     program("launcher"), "plain", CONFINED, "pauses")
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertEqual(len(regions(profile)), 2)


class OtherKernels(Case):
    def test_without_schedstat_sleep_is_not_running(self):
        self.execute("gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", "hide.so", input="""
            #include <dlfcn.h>
            #include <errno.h>
            #include <string.h>
            #include <sys/syscall.h>
            #define HIDE(name, path) long name(long a, long b, long c, long d, long e, long f, \\
                                               long g) { \\
                if (path && strstr((char *)path, "schedstat")) return errno = ENOENT, -1; \\
                return ((long (*)())dlsym((void *)-1, #name))(a, b, c, d, e, f, g); }
            HIDE(syscall, (a == SYS_openat ? c : 0)) HIDE(open, a) HIDE(openat, b)""")
        profile = self.measure("env", "-i", "sleep", "0.4",
                               env={"LD_PRELOAD": self.folder / "hide.so"}).profile
        time = max((thread["time"] for thread in threads(profile)), key=lambda t: t["wall_ns"])
        self.assertIsNone(time["ready_ns"])
        self.assertLess(time["run_ns"], time["wall_ns"] / 4)


unittest.main()
