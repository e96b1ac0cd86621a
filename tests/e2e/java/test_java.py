# labels: plain alone
"""Java's methods, threads and waits. SOJOURN_TEST_JAVA names another `java` to try."""

import json
import os
import pathlib
import re
import unittest

from support import MS, program, threads, wait_until
from support.rights import needs_tracing
from support.wall import WallCase, inside, total

JAVA = os.environ.get("SOJOURN_TEST_JAVA", "java")
SOURCE = pathlib.Path(__file__).parents[2] / "programs" / "java" / "Scenes.java"
KEEPER = "keeper-of-the-ledger-\u00e9\u4e16\U0001f600"
STEADY = ("--sample-rate", "200")


def java(*arguments):
    return (JAVA, "-cp", program(""), *arguments)


def thread_names(pid):
    try:
        return [path.read_text().strip()
                for path in pathlib.Path(f"/proc/{pid}").glob("task/*/comm")]
    except OSError:
        return []


def on_path_ns(profile, function):
    return sum(line["ns"] for line in profile["bottlenecks"] if function in line["stack"])


class Frames(WallCase):
    def check_shares(self, rounds, *options):
        result = self.sample(*java(*options, "Scenes", "shares", "4000", rounds), flags=STEADY)
        profile, truth = result.profile, json.loads(result.stdout)
        main, = (thread for thread in threads(profile) if thread["name"] == "main")
        # A sleeper's own clock also counts its wait for a CPU afterwards.
        late_ns = total(inside(profile, "Scenes.nap", "ready"))
        for name, state, slack_ns in (("heavy", "run", 0), ("light", "run", 0),
                                      ("nap", "sleep", late_ns)):
            self.assertAlmostEqual(total(inside(profile, "Scenes." + name, state)), truth[name],
                                   delta=0.03 * main["time"]["wall_ns"] + slack_ns, msg=name)

        computing = inside(profile, "Scenes.compute", "run")
        whole = [sample for sample in computing if "Scenes.main" in sample["stack"]]
        self.assertGreater(total(whole), 0.97 * total(computing))
        return profile, computing

    def test_compiled_and_inlined_methods_have_their_time_though_no_safepoint_is_in_them(self):
        profile, computing = self.check_shares("300000")
        innermost = [sample for sample in computing
                     if sample["stack"][:2] == ["Scenes.mix", "Scenes.compute"]]
        self.assertGreater(total(innermost), 0.7 * total(computing))

        number = next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
                      if "The line of the nap" in line)
        said = f"waiting for a timer in Scenes.nap (Scenes.java:{number})"
        self.assertIn(said, " ".join(line["text"] for line in profile["bottlenecks"]))

    def test_interpreted_methods_have_their_time(self):
        self.check_shares("20000", "-Xint")

    @needs_tracing
    def test_a_running_jvm_is_read_too(self):
        process = self.start(*java("Scenes", "hand_over", "600000"))
        wait_until(lambda: "joined" in thread_names(process.pid), "the thread has started")
        self.execute(*self.without_perf("--pid", process.pid, "--duration", "0.5"))
        profile = self.read_wall_profile()
        self.assertGreater(total(inside(profile, "Scenes.flush")), 150 * MS)
        self.assertIn("main", [thread["name"] for thread in threads(profile)])

    def test_a_jvm_that_lacks_something_gets_native_frames_and_one_line(self):
        home = self.execute(JAVA, "-XshowSettings:properties", "-version").stderr
        libraries = pathlib.Path(re.search(r"java\.home = (.*)", home)[1], "lib")
        server = self.folder / "lib" / "server"
        server.mkdir(parents=True)
        for path in set(libraries.iterdir()) - {libraries / "server"}:
            (server.parent / path.name).symlink_to(path)
        (server / "libjvm.so").write_bytes((libraries / "server/libjvm.so").read_bytes().replace(
            b"_scope_decode_offset\0", b"_scope_recode_offset\0"))

        profile = self.sample(*java(f"-XXaltjvm={server}", "Scenes", "hand_over", "100")).profile
        said = [warning for warning in profile["warnings"] if "only native frames" in warning]
        self.assertEqual(len(said), 1, profile["warnings"])
        self.assertIn("does not publish PcDesc::_scope_decode_offset", said[0])
        names = {name for sample in profile["wall_samples"] for name in sample["stack"]}
        self.assertIn("[generated code]", names)
        self.assertNotIn("Scenes.flush", names)


class Waits(WallCase):
    def test_locks_have_their_class_and_lead_to_their_owner(self):
        profile = self.sample(*java("Scenes", "locks", "400"), flags=STEADY).profile
        for method, cause, name in (("Scenes.post", "monitor", "Scenes$Ledger"),
                                    ("Scenes.audit", "monitor", "Scenes.class"),
                                    ("Scenes.contend", None, "ReentrantLock")):
            waits = [sample for sample in inside(profile, method, "lock")
                     if (sample["cause"], sample["object"]) == (cause, name)]
            self.assertGreater(total(waits), 200 * MS, name)

        self.assertGreater(on_path_ns(profile, "Scenes.flush"), 750 * MS)
        line = next(line for line in profile["bottlenecks"] if "Scenes.flush" in line["stack"])
        self.assertEqual((line["cause"], line["waiters"]), ("timer", ["main", "java"]))
        self.assertNotIn("estimated", line)
        self.assertEqual([thread["name"] for thread in threads(profile)].count(KEEPER), 3)

    def test_the_path_leads_through_joins_and_futures_and_past_idle_threads(self):
        profile = self.sample(*java("Scenes", "hand_over", "400"), flags=STEADY).profile
        for method in ("Scenes.flush", "Scenes.fetch", "Scenes.straggle"):
            self.assertGreater(on_path_ns(profile, method), 200 * MS, method)
        waits = {(sample["cause"], sample["object"])
                 for sample in inside(profile, "Scenes.handOver", "sleep")}
        self.assertLessEqual({("join", "joined"), ("condition", "FutureTask")}, waits)

        services = {thread["id"] for thread in threads(profile) if re.match(
            "Reference Handler|Finalizer|Signal Dispatcher|Common-Cleaner|C. CompilerThread|VM ",
            thread["name"])}
        self.assertGreaterEqual(len(services), 6)
        asleep = [sample for sample in profile["wall_samples"]
                  if sample["thread"] in services and sample["state"] == "sleep"]
        self.assertGreater(total(each for each in asleep if each["idle"]), 0.9 * total(asleep))
        main, = (thread for thread in threads(profile) if thread["name"] == "main")
        self.assertEqual(main["time"]["gc_ns"], 0)

    def test_pauses_are_in_the_ledger_of_the_thread_that_they_stop(self):
        profile = self.sample(*java("Scenes", "hoard", "1000"), flags=STEADY).profile
        logged_ns = sum(collection["pause_ns"] for collection in profile["collections"])
        main, = (thread for thread in threads(profile) if thread["name"] == "main")
        self.assertAlmostEqual(main["time"]["gc_ns"], logged_ns, delta=0.15 * logged_ns)
        self.assertIn("gc_ns", main["estimated"])
        self.assert_verdict(profile, "gc", None, "Scenes.hoard")
        finalizer, = (thread for thread in threads(profile) if thread["name"] == "Finalizer")
        self.assertLess(finalizer["time"]["gc_ns"], 0.1 * logged_ns)


class Harm(WallCase):
    def test_a_busy_program_is_unchanged_and_its_stacks_are_possible_ones(self):
        command = java("-Xmx64m", "Turmoil", "100")
        plain = self.execute(*command, status=7)
        result = self.sample(*command, flags=STEADY, status=7)
        self.assertEqual(result.stdout, plain.stdout)
        self.assertTrue(result.stdout.startswith("[-Xmx64m]\n"))
        self.assertEqual([path.name for path in self.folder.iterdir()], ["profile.json"])

        # Its recursion leaves the stack full of old return addresses.
        callers = {"Turmoil.descend": ("Turmoil.descend", "Turmoil.overflow", "[stack cut]"),
                   "Turmoil.index": ("Turmoil.work", "[stack cut]"),
                   "Turmoil.work": ("Turmoil.lambda$main$1", "[stack cut]")}
        recursing = inside(result.profile, "Turmoil.descend")
        self.assertTrue(recursing and inside(result.profile, "Turmoil.index"))
        for sample in result.profile["wall_samples"]:
            for callee, caller in zip(sample["stack"], sample["stack"][1:]):
                self.assertIn(caller, callers.get(callee, (caller,)), sample["stack"][:8])
                if caller == "Turmoil.descend":
                    self.assertNotIn("java.util", callee)


if __name__ == "__main__":
    unittest.main()
