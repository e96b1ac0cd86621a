"""With perf denied, no program can tell that a timer's signal samples it."""
# labels: plain
import re
import unittest

from support import SOJOURN, Case, program

WARY = program("wary")


class Unnoticed(Case):
    def sample(self, *command, **options):
        """The workloads check for themselves, and must pass alone too."""
        bare = self.execute(*command, **options)
        result = self.execute(program("without_perf"), SOJOURN, "run", "--no-save", "-o",
                              "profile.json", "--", *command, **options)
        self.assertEqual((result.stdout, result.stderr), (bare.stdout, bare.stderr))
        return self.read_profile((self.folder / "profile.json").read_text())

    def assert_sampled(self, *command, function="work", threads=1):
        tids = {sample["tid"] for sample in self.sample(*command)["wall_samples"]
                if sample["state"] == "run" and function in sample["stack"]}
        self.assertGreaterEqual(len(tids), threads)

    def assert_left_alone(self, *command, because):
        self.assertIn(because, " ".join(self.sample(*command)["warnings"]))

    def test_blocking_or_handling_every_signal(self):
        self.assert_sampled(WARY, "blocks_everything", threads=2)
        self.assert_sampled(WARY, "handles_everything", threads=2)

    def test_doing_so_without_the_c_library(self):
        self.assert_left_alone(WARY, "blocks_without_libc", because="blocks even")
        self.assert_left_alone(WARY, "resets_without_libc", because="without the C library")

    def test_small_stacks(self):
        self.assert_sampled(WARY, "runs_on_tiny_stack", function="spin")
        self.assert_sampled(WARY, "has_signal_stack")
        self.assert_left_alone(WARY, "has_small_signal_stack", because="signal stack")

    def test_the_c_librarys_own_signals_still_work(self):
        self.assert_sampled(WARY, "changes_ids_and_cancels", threads=2)
        self.assert_left_alone(WARY, "has_libc_start_thread", because="fell silent")

    def test_fork_and_exec_of_a_static_program(self):
        self.assert_sampled(WARY, "forks_and_execs", program("busy_static"), "idles")

    def test_a_cpu_timer_of_its_own(self):
        self.assert_sampled(WARY, "profiles_itself")
        self.assert_left_alone(WARY, "profiles_itself", "threaded", because="timer of its own")

    def test_hooks_on_mapping_calls_are_not_entered(self):
        self.assert_sampled(program("hooks_mappings"))

    def test_seccomp(self):
        self.assert_sampled(WARY, "confines_itself", threads=2)
        self.assert_left_alone(WARY, "confines_itself", "strictly", because="seccomp")
        self.sample(WARY, "confines_itself", "strictly", WARY, "blocks_everything")

    def test_threads_leave_nothing_behind(self):
        self.assert_sampled(WARY, "churns_threads")

    def test_gperftools_finds_the_same_code(self):
        """Its file has a header of five words, then each stack's count, depth and addresses."""
        script = f'LD_PRELOAD="$LD_PRELOAD libprofiler.so.0" exec {WARY} churns_threads'
        self.execute(program("without_perf"), SOJOURN, "run", "--no-save", "--", "env",
                     "CPUPROFILE=cpu.prof", "CPUPROFILE_FREQUENCY=250", "sh", "-c", script)
        data = (self.folder / "cpu.prof").read_bytes()
        words = memoryview(data[:len(data) // 8 * 8]).cast("Q")[5:]
        ours = [range(int(start, 16), int(end, 16)) for start, end
                in re.findall(rb"(?m)([0-9a-f]+)-([0-9a-f]+) r-xp .*libsojourn", data)]
        counts = {True: 0, False: 0}
        while words[0]:
            counts[any(words[2] in code for code in ours)] += words[0]
            words = words[2 + words[1]:]
        self.assertTrue(ours)
        self.assertGreater(counts[False], 4 * counts[True] + 10)

    def test_valgrind_and_address_sanitizer(self):
        self.sample("valgrind", "-q", "--tool=none", WARY, "runs_on_tiny_stack")
        source = ("#include <time.h>\nint work(void) { while (clock() < 200000); return 0; }\n"
                  "int main(void) { return work(); }")
        self.execute("gcc", "-fsanitize=address", "-x", "c", "-", "-o", "checked", input=source)
        self.assert_sampled("setarch", "-R", "./checked")


unittest.main()
