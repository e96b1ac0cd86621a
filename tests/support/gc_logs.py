"""What the tests of `sojourn gc` share: real programs that collect, and their own counters."""

import re

from support import PLAIN_BUILD, Case

PROGRAMS = PLAIN_BUILD / "tests" / "programs"
GO = PROGRAMS / "churn-go"
COLLECTORS = ("Serial", "Parallel", "G1", "Z", "Shenandoah")
MIB = 1 << 20


def java(collector, *options):
    return ("java", "-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC", "-Xms64m",
            "-Xmx64m", "-XX:TieredStopAtLevel=1", *options, "-cp", PROGRAMS, "Churn")


def counters(line):
    """The MXBeans' counts, by name."""
    return {name: int(count) for name, count in re.findall(r"([^=;\n]+)=(\d+);", line)}


def counted_collections(line):
    return sum(count for name, count in counters(line).items()
               if "Pauses" not in name and "Concurrent" not in name)


def logged_pauses_ns(text):
    pattern = r"\[info *\].* GC\(\d+\) (?:\w: )?Pause .* (\d+)\.(\d{3})ms$"
    return [int(whole + part) * 1000 for whole, part in re.findall(pattern, text, re.MULTILINE)]


def total(collections, key):
    return sum(collection[key] or 0 for collection in collections)


class GcCase(Case):
    def trace(self, *command, flags=(), **options):
        """`sojourn gc` on a command: the result has `profile` and `collections`."""
        result = self.sojourn("gc", "-o", "gc.json", *flags, "--", *command, **options)
        result.profile = self.read_profile((self.folder / "gc.json").read_text())
        result.collections = result.profile["collections"]
        return result

    def read(self, *arguments, **options):
        return self.read_profile(
            self.sojourn("gc", "--format", "json", "--read", *arguments, **options).stdout)

    def save(self, content, name="saved.log"):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name
