"""Running threads' stacks, by a timer, and by perf where there can be none."""
# labels: plain alone
import json
import unittest

from support import MS, SOJOURN, Case, program
from support.perf_events import WITHOUT_PRIVILEGE, WITHOUT_TIMERS, needs_cpus, needs_paranoia

BUSY = program("busy")
STATIC = program("busy_static")


def running(profile, function=None, state="run"):
    return [sample for sample in profile["wall_samples"]
            if sample["state"] == state and (function is None or function in sample["stack"])]


def wall_ns(samples):
    return sum(sample["wall_ns"] for sample in samples)


class Running:
    """What holds whatever the source. `launcher` takes rights away."""
    launcher = ()

    def sample(self, *command):
        result = self.execute(*self.launcher, SOJOURN, "run", "--no-save", "-o", "profile.json",
                              "--", *command)
        result.profile = self.read_profile((self.folder / "profile.json").read_text())
        return result

    def assert_split(self, result, functions=("computes", "calls_kernel")):
        truth = json.loads(result.stdout)
        for function in functions:
            self.assertAlmostEqual(wall_ns(running(result.profile, function)), truth[function],
                                   delta=0.03 * sum(truth.values()), msg=function)

    def test_time_in_the_kernel_lands_on_its_caller(self):
        self.assert_split(self.sample(BUSY, "splits_time"))

    def test_a_deep_stack_reaches_its_root(self):
        samples = running(self.sample(BUSY, "goes_deep").profile, "computes")
        whole = [each for each in samples if "main" in each["stack"]]
        self.assertEqual({each["stack"].count("descends") for each in whole}, {401})
        self.assertGreater(wall_ns(whole), 0.9 * wall_ns(samples))
        for sample in samples:
            self.assertTrue(sample in whole or sample["stack"][-1] == "[stack cut]")

    def test_a_wait_for_a_lock_is_spinning(self):
        profile = self.sample(BUSY, "spins").profile
        spinning = running(profile, "waits_for_lock", "spin")
        self.assertGreater(wall_ns(spinning), 200 * MS)
        self.assertEqual({each["object"] for each in spinning}, {"contested"})


class ByTimer(Running, Case):
    launcher = (program("without_perf"),)

    def test_each_sample_has_the_region_of_its_instant(self):
        profile = self.sample(BUSY, "has_short_regions").profile
        for name in ("first", "second"):
            samples = running(profile, name + "_step")
            self.assertEqual({tuple(each["region"]) for each in samples}, {(name,)})
        resting = [each for each in running(profile, state="sleep")
                   if each["region"] == ["resting"]]
        self.assertGreater(wall_ns(resting), 150 * MS)

    def test_a_static_program_is_said_to_have_none(self):
        profile = self.sample(STATIC, "goes_deep").profile
        self.assertEqual(running(profile, "computes"), [])
        self.assertRegex(" ".join(profile["warnings"]), "perf is denied.*static program")

    def test_a_process_in_another_pid_namespace(self):
        unshare = "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"
        if self.execute(*unshare, "true", status=None).returncode:
            self.skipTest("pid namespaces are not allowed here")
        self.assert_split(self.sample(*unshare, BUSY, "splits_time"))


@needs_cpus
class ByPerf(Running, Case):
    launcher = WITHOUT_TIMERS

    def test_a_static_program(self):
        self.launcher = ()
        self.assert_split(self.sample(STATIC, "splits_time"))

    def test_an_event_is_opened_only_for_want_of_a_timer(self):
        script = "while [ $((i += 1)) -lt 200000 ]; do :; done; ls -l /proc/$PPID/fd"
        self.assertIn("[perf_event]", self.sample("sh", "-c", script).stdout)
        self.launcher = ()
        self.assertNotIn("[perf_event]", self.sample("sh", "-c", script).stdout)

    def test_an_attached_process_with_the_child_that_it_had(self):
        server = self.start(BUSY, "serves", stdin=-1)
        self.sojourn("run", "--no-save", "-o", "profile.json", "--duration", "1s", "--pid",
                     server.stdout.readline().strip())
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertGreater(wall_ns(running(profile, "computes")), 0.8 * wall_ns(running(profile)))


@needs_paranoia
class WithoutKernelMode(Case):
    launcher = WITHOUT_PRIVILEGE
    sample = Running.sample
    assert_split = Running.assert_split

    def test_time_in_the_kernel_lands_on_its_caller(self):
        self.assert_split(self.sample(BUSY, "splits_time"))

    def test_a_static_programs_time_in_the_kernel_is_given_to_no_other_function(self):
        result = self.sample(STATIC, "splits_time")
        truth = json.loads(result.stdout)
        self.assertAlmostEqual(wall_ns(running(result.profile, "computes")), truth["computes"],
                               delta=0.1 * sum(truth.values()))


unittest.main()
