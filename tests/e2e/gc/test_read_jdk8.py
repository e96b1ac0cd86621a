"""
`sojourn gc --read` on logs of JDK 8, which Debian no longer has.

OpenJDK 8 wrote those in jdk8/, for a program that allocates 60 MB in a heap of 20 MB, keeps half of
the heap alive and ends with System.gc(). Each log's flags are in its third line.
"""

import gzip
import json
import pathlib
import re
import unittest

from support.gc_logs import MIB, GcCase, total

LOGS = {path.name.removesuffix(".log.gz"): gzip.decompress(path.read_bytes()).decode()
        for path in (pathlib.Path(__file__).parent / "jdk8").iterdir()}

# What the JVM's own MXBeans said at the end of each run: young and full collections.
COUNTERS = {"Parallel-plain": (3, 12), "Parallel-details": (3, 12), "Parallel-noisy": (3, 12),
            "G1-plain": (16, 7), "G1-details": (16, 7), "G1-noisy": (19, 7)}


def pauses_ns(text):
    """The last figure of each outermost [GC ...] and [Full GC ...]."""
    found, opened = [], []
    for mark in re.finditer(r"\[(?!0x)|\]", text):
        if mark.group() == "[":
            opened.append(mark.start())
        elif (start := opened.pop()) is not None and not opened and re.match(
                r"\[(Full GC|GC (\(|pause|remark|cleanup))", text[start:start + 20]):
            found.append(int(text[mark.start() - 14:mark.start() - 5].replace(".", "")) * 100)
    return found


class ReadJdk8(GcCase):
    def collections(self, text):
        profile = self.read(self.save(text))
        self.assertEqual((profile["drops"], profile["warnings"]), ([], []))
        return profile["collections"]

    def test_every_pause_of_every_collector_is_found(self):
        self.assertEqual(len(LOGS), 12)
        for name, text in LOGS.items():
            with self.subTest(name):
                found, pauses = self.collections(text), pauses_ns(text)
                self.assertGreater(len(pauses), 10)
                self.assertEqual((total(found, "pauses"), total(found, "pause_ns")),
                                 (len(pauses), sum(pauses)))
                self.assertEqual([each["full"] for each in found if each["cause"] == "user"][-1], 1)
                if name in COUNTERS:
                    alone = [each["full"] for each in found if each["kind"] != "Concurrent Mark"]
                    self.assertEqual((alone.count(0), alone.count(1)), COUNTERS[name])
                if name.endswith("details"):
                    self.assertAlmostEqual(total(found, "allocated_bytes") / MIB, 65, delta=15)

    def test_the_figures_of_a_pause(self):
        first, _, failed = self.collections(LOGS["Serial-details"])[:3]
        keys = ("kind", "cause", "algorithm", "start_ns", "pause_ns", "cpu_ns", "allocated_bytes",
                "used_bytes", "total_bytes")
        self.assertEqual([first[key] for key in keys],
                         ["Young", "auto", "C", 80_000_000, 17_208_200, 0, 5504 << 10, 5215 << 10,
                          19840 << 10])
        self.assertEqual((failed["kind"], failed["used_bytes"]), ("Full", 10666 << 10))
        for each in self.collections(LOGS["G1-details"]):
            if each["kind"] != "Concurrent Mark":
                self.assertEqual(each["total_bytes"], 20 * MIB)

    def test_wrapped_reversed_or_with_decimal_commas(self):
        for name in "ConcMarkSweep-noisy", "G1-details":
            lines = LOGS[name].splitlines()
            for changed in ([json.dumps({"log": line + "\n"}) for line in lines],
                            [f"May 01 10:00:00 host java[8]: {line}" for line in lines],
                            [re.sub(r"(\d)\.(\d)", r"\1,\2", line) for line in lines], lines[::-1]):
                self.assertEqual(self.collections("\n".join(changed)), self.collections(LOGS[name]))

    def test_dates_alone_give_the_times(self):
        text = LOGS["Parallel-details"]
        dated = self.collections(re.sub(r"(?<=0000: )\d+\.\d+: ", "", text))
        timed = self.collections(text)
        self.assertAlmostEqual(dated[-1]["end_ns"] - dated[0]["end_ns"],
                               timed[-1]["end_ns"] - timed[0]["end_ns"], delta=2e6)

    def test_a_header_is_a_restart_unless_the_log_was_rotated(self):
        lines = LOGS["Serial-plain"].splitlines(True)
        self.assertEqual(len(self.read(self.save("".join(lines * 2)))["processes"]), 2)
        rotation = ["2025-01-01 10:00:00 GC log file created gc.log.0\n", *lines[:3]]
        profile = self.read(self.save("".join(rotation + lines[8:]), "gc.log.0.current"),
                            self.save("".join(lines[:8]), "gc.log.1"))
        self.assertEqual(profile["collections"], self.collections("".join(lines)))

    def test_a_pause_that_is_cut_is_counted(self):
        lines = LOGS["Parallel-details"].splitlines()
        lines[4] = lines[4][:70]
        profile = self.read(self.save("\n".join(lines)))
        (drop,) = profile["drops"]
        self.assertEqual((drop["count"], len(profile["collections"])), (1, 14))
        self.assertIn("line 5 ", drop["remedy"])


if __name__ == "__main__":
    unittest.main()
