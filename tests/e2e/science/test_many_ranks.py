"""More recordings than fit in memory side by side."""
# labels: plain

import os
import pty
import shutil
import sqlite3
import unittest

from support.science import RankCase, about_ranks, open_mpi, table


class ManyRanks(RankCase):
    RANKS = 120
    REGIONS = 30

    def setUp(self):
        """Histograms with many points, so that the recordings do not fit side by side."""
        super().setUp()
        self.rank(open_mpi(0, self.RANKS), " ".join(f"pair:t{i}" for i in range(self.REGIONS)))
        histogram = str([[600 + 6 * point * point, 1] for point in range(900)])
        for rank in reversed(range(self.RANKS)):
            path = self.folder / f"sojourn.{rank}.sjr"
            if rank:
                shutil.copy(self.folder / "sojourn.0.sjr", path)
            database = sqlite3.connect(path)
            database.executescript(f"""PRAGMA synchronous = OFF;
                UPDATE runs SET rank = {rank}; UPDATE processes SET rank = {rank};
                UPDATE regions SET histogram = '{histogram}', ready_ns = 0, sleep_ns = 0,
                    spin_ns = NULL, lock_ns = NULL, gc_ns = NULL,
                    run_ns = 1000 + ({rank} + id) % {self.RANKS} * 10;
                UPDATE regions SET wall_ns = run_ns;""")
            database.close()

    def test_folding_keeps_every_figure_of_the_table_and_shows_progress(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        with open(theirs, "w") as terminal:
            text = self.sojourn("report", "--save", "all", stderr=terminal,
                                env={"TERM": "xterm"}).stdout
        self.assertRegex(os.read(ours, 65536).decode(), r"Merging \[\.+\] 0 of 120")
        self.assertEqual(len(table(text, "over ranks")), self.REGIONS)
        folded = self.report("all")
        self.assertIn("summed, to save memory", folded["warnings"][-1])
        self.assertEqual((len(folded["processes"]), len(folded["runs"])), (1, self.RANKS))
        keys = ("count", "min_ns", "mean_ns", "max_ns", "min_at", "max_at", "lost_ns")
        self.assertEqual([tuple(row[key] for key in keys) for row in folded["imbalance"]],
                         [(120, 1000, 1595, 2190, -i % 120, 119 - i, 595) for i in range(30)])
        listed = self.report()
        self.assertEqual((len(listed["processes"]), about_ranks(listed), listed["imbalance"]),
                         (self.RANKS, [], folded["imbalance"]))
        self.assertEqual(self.report("--region", "t7", "all")["imbalance"],
                         folded["imbalance"][7:8])
        for rank in (50, 51):
            (self.folder / f"sojourn.{rank}.sjr").write_text("")
        self.assert_refused("report", says="sojourn.50.sjr is empty")


if __name__ == "__main__":
    unittest.main()
