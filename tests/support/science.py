"""What the tests of the scientific bindings share."""

import re

from support import Case, leave_out, program

ALL = "MFM_ALL_TIMERS"
(STUB, USRSYS, WALL, L1, L2, CYCLES, ELAPSED, FP, LOADSTORE, INSTR, STALL) = range(101, 112)


def table(text, first_title="timer"):
    """The rows of the first table with that title. `indent` is the depth of the first column."""
    lines = text.splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith(first_title + "  "))
    titles = re.split(r"  +", lines[start])
    titles = [title + "2" * (title in titles[:i]) for i, title in enumerate(titles)]
    rows = []
    for line in lines[start + 1:]:
        cells = re.split(r"  +", line.strip())
        if len(cells) != len(titles) or cells[0] == first_title:
            break
        rows.append(dict(zip(titles, cells), indent=(len(line) - len(line.lstrip())) // 2))
    return rows


def calls(text):
    """Of an MFM table: each row's indented name, its thread and its calls."""
    return [("  " * row["indent"] + row["timer"], row["thread"], int(row["calls"]))
            for row in table(text)]


class ScienceCase(Case):
    def built(self, name):
        if not program(name).exists():
            leave_out(f"{name} needs an optional part that is not built")
        return program(name)

    def script(self, words, **options):
        words = words.split() if isinstance(words, str) else words
        return self.execute(program("mfm_script"), *words, **options)

    def assert_messages(self, result, *parts):
        """One line of stderr for each part, which it contains."""
        lines = result.stderr.splitlines()
        self.assertEqual(len(lines), len(parts), result.stderr)
        for line, part in zip(lines, parts):
            self.assertIn(part, line)


def about_ranks(profile):
    return [warning for warning in profile["warnings"] if re.search(r"\branks?\b", warning)]


def open_mpi(rank, size=4, job="j1"):
    return {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": size, "PMIX_NAMESPACE": job}


class RankCase(ScienceCase):
    def rank(self, env, script="pair:a", flags=(), **options):
        return self.sojourn("run", *flags, "--", program("mfm_script"), *script.split(), env=env,
                            **options)

    def report(self, *arguments):
        return self.read_profile(self.sojourn("report", "--format", "json", *arguments).stdout)
