"""Readers of the exports: folded stacks, traces and pprof."""

import json
import re

from support import Case


class ExportCase(Case):
    def export(self, recording, name, *flags):
        self.sojourn("report", recording.save(self.folder / "sojourn.sjr"), "-o", name, *flags)
        return self.folder / name

    def folded(self, path):
        lines = [line.rpartition(" ") for line in path.read_text().split("\n")[:-1]]
        return {stack: int(ns) for stack, _, ns in lines}

    def slices(self, path):
        """The slices of a trace, after checking that those of each track nest."""
        found = [
            event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"
        ]
        ends = {}
        for event in found:
            start = round(event["ts"] * 1000)
            end = start + round(event["dur"] * 1000)
            track = (event["pid"], event["tid"])
            ends[track] = [outer for outer in ends.get(track, []) if outer > start] + [end]
            self.assertEqual(min(ends[track]), end, event)
        return found

    def pprof(self, path, *flags):
        result = self.execute("go", "tool", "pprof", *flags, path, env={"HOME": self.folder})
        self.assertEqual(result.stderr, "")
        return result.stdout

    def top(self, path, sample_type):
        """The flat and cumulative milliseconds of each function."""
        text = self.pprof(path, "-top", "-unit=ms", f"-sample_index={sample_type}")
        rows = re.findall(r"(?m)^ *([\d.]+)(?:ms)? +\S+% +\S+% +([\d.]+)(?:ms)? +\S+% +(.*)$", text)
        return {name: (float(flat), float(within)) for flat, within, name in rows}
