"""libgomp's locks and barriers, linked or loaded, in one copy or two."""
# labels: plain

import collections
import pathlib
import re
import unittest

from support import MS, Case
from support.locks import PROGRAMS, rows

FORTRAN = """
program locks
  use omp_lib
  integer(omp_lock_kind) :: plain
  integer(omp_nest_lock_kind) :: nest
  integer :: i, total = 0
  call omp_init_lock(plain)
  call omp_init_nest_lock(nest)
  !$omp parallel do num_threads(2)
  do i = 1, 200
    call omp_set_nest_lock(nest)
    if (omp_test_nest_lock(nest) /= 2) stop 3
    call omp_set_lock(plain)
    if (omp_test_lock(plain)) stop 4
    total = total + 1
    call omp_unset_lock(plain)
    call omp_unset_nest_lock(nest)
    call omp_unset_nest_lock(nest)
  end do
  if (total /= 200) stop 5
end program
"""


class OpenMP(Case):
    def build(self, *flags):
        self.execute("gcc", "-g", "-O2", "-fopenmp", PROGRAMS / "team.c", *flags)

    def check(self, profile, rounds=1):
        for name in ("team_lock", "team_nest", "omp critical", "omp critical(tally)"):
            waits = [row for row in rows(profile, lock=name) if "second_thread" in row["caller"]]
            self.assertEqual(sum(row["count"] for row in waits), rounds, name)
            for row in waits:
                self.assertRegex(row["event"], "^adaptive-")
                self.assertRegex(row["holder"], r"^first_thread\+")
                self.assertGreater(row["total_ns"], 19 * MS)
        for name, count in (("omp barrier", 2), ("omp end parallel", 5)):
            waits = rows(profile, lock=name, event="barrier-wait")
            self.assertEqual(sum(row["count"] for row in waits), rounds * count, name)
            self.assertGreater(max(row["max_ns"] for row in waits), 19 * MS)

    def test_linked(self):
        self.build("-o", "team")
        self.check(self.measure("./team").profile)
        self.check(self.measure("./team", env={"TASKS": 1}).profile)

    def test_every_construct_ends_in_a_barrier_and_tasks_are_no_waiting(self):
        self.execute("gcc", "-g", "-O2", "-fopenmp", PROGRAMS / "barriers.c", "-o", "barriers")
        result = self.measure("./barriers", env={"OMP_SCHEDULE": "dynamic"})
        self.assertEqual(result.profile["drops"], [])
        waits = collections.defaultdict(list)
        for row in rows(result.profile, event="barrier-wait"):
            waits[row["lock"], re.match(r"\w+", row["caller"])[0]].append(row)
        loops = ["dynamic", "guided", "runtime", "monotonic_dynamic", "monotonic_guided",
                 "monotonic_runtime", "nonmonotonic_runtime"]
        with_tasks = [("omp end parallel", "task_at_the_end"), ("omp barrier", "task_at_a_barrier")]
        for key in with_tasks + [("omp end parallel", name) for name in
                                 ["sections", "reduction", *(f"{loop}_loop" for loop in loops)]]:
            self.assertEqual(sum(row["count"] for row in waits[key]), 2, key)
            self.assertGreater(max(row["max_ns"] for row in waits[key]), 19 * MS, key)
        for key, without_task_ns in zip(with_tasks, result.stdout.split(), strict=True):
            for row in waits[key]:
                self.assertLessEqual(row["max_ns"], int(without_task_ns), key)

    def test_barriers_are_dropped_past_the_limit_on_kinds_of_task(self):
        tasks = '_Pragma("omp task") { _Pragma("omp atomic") sum += __LINE__; }\n' * 257
        (self.folder / "tasks.c").write_text(
            'long sum; int main(void) { _Pragma("omp parallel num_threads(2)") {\n'
            f"{tasks} }} return sum != {2 * sum(range(2, 259))}; }}")
        self.execute("gcc", "-fopenmp", "tasks.c", "-o", "tasks")
        profile = self.measure("./tasks").profile
        self.assertEqual(rows(profile, event="barrier-wait"), [])
        self.assertIn("kinds of task", profile["drops"][0]["what"])

    def test_loaded_in_two_copies_and_used_while_loading(self):
        self.execute("gcc", PROGRAMS / "loader.c", "-o", "loader")
        self.build("-shared", "-fPIC", "-o", "first.so")
        original = self.execute("gcc", "-print-file-name=libgomp.so.1").stdout.strip()
        for source, copy in ((pathlib.Path(original), "libcopy.so.1"),
                             (self.folder / "first.so", "second.so")):
            (self.folder / copy).write_bytes(
                source.read_bytes().replace(b"libgomp.so.1\0", b"libcopy.so.1\0"))
        env = {"KEEP": 1, "WHILE_LOADING": 1, "LD_LIBRARY_PATH": self.folder}
        self.check(self.measure("./loader", "./first.so", "./second.so", env=env).profile, 4)

    def test_fortran(self):
        (self.folder / "locks.f90").write_text(FORTRAN)
        self.execute("gfortran", "-fopenmp", "locks.f90", "-o", "locks")
        self.sojourn("lockstat", "--user", "-H", "-o", "out.json", "./locks")
        profile = self.read_profile((self.folder / "out.json").read_text())
        holds = [row for row in profile["locks"] if row["lock"].startswith("init@MAIN")]
        self.assertEqual([row["count"] for row in holds], [200, 200], profile["locks"])


if __name__ == "__main__":
    unittest.main()
