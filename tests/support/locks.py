"""What the tests of user-space locks share."""

import re

from support import SOURCE

PROGRAMS = SOURCE / "tests" / "programs" / "locks"


def rows(profile, **wanted):
    return [row for row in profile["locks"] if wanted.items() <= row.items()]


def line_of(source, verb, word):
    """The line whose comment begins with `verb` and has `word`, as in "holds read write"."""
    for number, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1):
        comment = re.search(rf"/[*/] {verb} (.*)", line)
        if comment and word in comment[1].split():
            return number
    return None
