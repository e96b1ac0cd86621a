"""For the tests of wall-clock samples and bottlenecks."""

import collections
import json

from support import SANITIZER, SOJOURN, STATES, Case, program, threads


def total(samples):
    return sum(sample["wall_ns"] for sample in samples)


def inside(profile, function, *states):
    """The samples that have the function on their stack."""
    return [sample for sample in profile["wall_samples"]
            if function in sample["stack"] and (not states or sample["state"] in states)]


def verdict(profile):
    """The first bottleneck. Other tests compete for the CPUs, which is not under test."""
    return next(line for line in profile["bottlenecks"] if line["state"] != "ready")


def unhindered_ns(profile):
    return sum(line["ns"] for line in profile["bottlenecks"] if line["state"] != "ready")


class WallCase(Case):
    def without_perf(self, *arguments):
        return (program("without_perf"), SOJOURN, "run", "--no-save", "-o", "profile.json",
                *arguments)

    def sample(self, *command, flags=(), **options):
        """`sojourn run` with perf denied, as in a container."""
        if SANITIZER and not flags:
            # Polls cost several times as much, so the usual budget would allow only a few.
            flags = ["--sample-rate=1000"]
        result = self.execute(*self.without_perf(*flags, "--", *command),
                              **{"env": self.agents_for(command), **options})
        result.profile = self.read_wall_profile()
        return result

    def agents_for(self, command):
        """As `environment` would choose them, if `without_perf` were not in the command."""
        return {name: value for name, value in self.environment(command).items()
                if name == "SOJOURN_AGENTS"}

    def read_wall_profile(self, name="profile.json"):
        """Also checks that samples add up to the ledger, and bottlenecks to at most the run."""
        profile = self.read_profile((self.folder / name).read_text())
        sums = collections.Counter()
        for sample in profile["wall_samples"]:
            sums[sample["thread"], sample["state"]] += sample["wall_ns"]
            self.assertTrue(sample["stack"], sample)
        for thread in threads(profile):
            for state in STATES:
                self.assertEqual(sums[thread["id"], state], thread["time"][state + "_ns"] or 0,
                                 (thread["name"], state))

        lengths = [line["ns"] for line in profile["bottlenecks"]]
        self.assertEqual(lengths, sorted(lengths, reverse=True))
        self.assertLessEqual(sum(lengths), max(run["elapsed_ns"] for run in profile["runs"]))
        return profile

    def assert_verdict(self, profile, state, cause, function=None, least_share=0.5):
        line = verdict(profile)
        shown = json.dumps([(each["ns"], each["text"]) for each in profile["bottlenecks"][:8]],
                           indent=1)
        self.assertEqual((line["state"], line["cause"]), (state, cause), shown)
        if function:
            self.assertIn(function, line["stack"], shown)
        alike = [each["ns"] for each in profile["bottlenecks"]
                 if each is line or (each["state"] == state and function in each["stack"])]
        self.assertGreater(sum(alike), least_share * unhindered_ns(profile), shown)
        return line
