"""What an entered process tells of its sleeping threads, and of who woke them."""
# labels: plain
import unittest

from support import BUILD, Case, program


class Wakers(Case):
    def test_every_kind_of_wait(self):
        self.execute(program("asks_inside"), program("wakes"),
                     env={"SOJOURN_AGENTS": BUILD / "lib" / "sojourn",
                          "OMP_WAIT_POLICY": "passive"})
        self.assertEqual((self.folder / "answers").read_text().splitlines(), [
            "condition sleep", "condition right",
            "semaphore sleep region", "semaphore right",
            "barrier sleep barrier", "barrier right",
            "futex sleep", "futex right",
            "collection gc", "collection right",
            "mutex lock", "mutex unknown",
            "shared sleep region", "shared right",
            "team sleep barrier", "team right",
            "end sleep barrier", "end right",
            "idle sleep barrier", "idle right"])


unittest.main()
