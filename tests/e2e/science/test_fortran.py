"""The Fortran modules and the include file."""

import unittest

from support.science import ScienceCase, calls, table


class Fortran(ScienceCase):
    def scene(self, name):
        return self.execute(self.built("fortran_timers"), name)

    def test_padding_does_not_make_another_timer(self):
        result = self.scene("names")
        expected = {"dyn": 300, "x" * 20: 20}
        for length in range(1, 21):
            expected["x" * (length - 1) + "y" + "x" * (20 - length)] = expected["z" * length] = 1
        self.assertEqual({name: count for name, _, count in calls(result.stdout)}, expected)
        self.assertEqual(result.stderr, "")

    def test_every_option_has_its_column(self):
        result = self.scene("options")
        everything, usual, zeroed = table(result.stdout)
        self.assertEqual(len(everything), 18, everything)
        self.assertNotIn("-", everything.values())
        self.assertEqual((usual["timer"], usual["cycles"]), ("usual", "-"))
        self.assertGreaterEqual(float(usual["user (s)"]), 0)
        self.assertEqual((zeroed["timer"], zeroed["calls"], result.stderr), ("zeroed", "0", ""))

    def test_options_take_effect_without_an_interface(self):
        result = self.execute(self.built("no_interface"))
        self.assertEqual({row["timer"]: (row["total (s)"] != "-", row["user (s)"] != "-")
                          for row in table(result.stdout) if row["calls"] == "1"},
                         {"none": (True, False), "cpu": (False, True), "long": (True, False)})
        self.assert_messages(result, "the name is empty")

    def test_output_keeps_its_order_and_reaches_every_kind_of_log(self):
        with open(self.folder / "out", "w") as file:  # A file, so that Fortran buffers it.
            result = self.execute(self.built("fortran_timers"), "logs", stdout=file)
        self.assert_messages(result, "unit 42 is not open", "timer", "dyn")
        self.assertEqual({path.name: [line.split()[0] for line in path.read_text().splitlines()]
                          for path in self.folder.iterdir()},
                         {"out": "one timer dyn two timer dyn three <timer <dyn".split(),
                          "file.0.log": ["timer", "dyn"], "redirected.log": ["timer", "dyn"],
                          "unit.log": ["before", "timer", "dyn", "after"]})

    def test_a_team_is_listed_by_thread_under_its_parent(self):
        result = self.measure(self.built("fortran_timers"), "threads")
        self.assertEqual(calls(result.stdout), [("step", "0", 1), ("  work", "sum", 6)] +
                         [("  work", str(thread), 2) for thread in range(3)])
        self.assertEqual(calls(self.scene("threads").stdout), calls(result.stdout))
        before, after = map(float, result.stdout.split()[-2:])
        rows = table(result.stdout)
        self.assertTrue(0 < float(rows[0]["total (s)"]) <= (after - before) * 1.001 + 1e-6)
        self.assertNotIn("n/a", [row["user (s)"] for row in rows])

    def test_mistakes(self):
        result = self.scene("mistakes")
        self.assert_messages(result, "unknown option 77", "not 2", "MFM_USRSYS has no value",
                             "unknown option 0", "name is empty",
                             "('dyn'): the timer is already started")
        self.assertEqual(calls(result.stdout), [("dyn", "0", 1)])

    def test_fixed_form(self):
        row, = table(self.scene("fixed").stdout)
        self.assertEqual(list(row),
                         ["timer", "thread", "calls", "user (s)", "system (s)", "indent"])

    def test_native_module(self):
        result = self.measure(self.built("fortran_timers"), "native")
        self.assertEqual(self.region(result.profile, "outer", "inner")["calls"], 5)
        self.assertEqual(self.region(result.profile, "inner")["calls"], 0)
        self.assertRegex(result.stdout, r"(?s)\Abefore\nsojourn: .*\n  inner +5 .*\nafter\n\Z")


if __name__ == "__main__":
    unittest.main()
