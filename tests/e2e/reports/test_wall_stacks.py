"""Wall-clock samples in every output, from recordings with chosen figures."""

import csv
import io
import json
import re
import sqlite3
import unittest

from support import MS, SOURCE, program, regions, threads
from support.exports import ExportCase
from support.recordings import AWKWARD_NAMES, Recording, time_of

START = "clone3@libc.so.6 start_thread@libc.so.6"


def importer(with_regions=False, **run):
    """A main thread that works and waits for a second, and a worker that is mostly idle."""
    recording = Recording(**run)
    recording.tables["threads"][0].update(time_of(run=200, sleep=800))
    load = store = None
    if with_regions:
        load = recording.region("load", run=200, sleep=760)
        store = recording.region("load", "store", sleep=560)
    recording.wall("main:5 parse:20", 150, region=load)
    recording.wall("main:5 parse:22", 50, region=load)
    sync = "main:6 commit:30 fdatasync@libc.so.6"
    recording.wall(sync, 560, "sleep", "disk", "data/orders.wal", region=store)
    lookup = "main:7 lookup:40 recv@libc.so.6"
    recording.wall(lookup, 200, "sleep", "network", "127.0.0.1:5432", region=load)
    recording.wall(["[not sampled]"], 40, "sleep")
    recording.interval(0, 200, "run")
    recording.interval(
        200, 560, "sleep", cause="disk", object="data/orders.wal",
        stack=recording.stack(*sync.split()), critical=True,
    )
    recording.interval(760, 300, "sleep", cause="network")

    recording.thread("app", run=60, lock=40, sleep=9900)
    recording.wall(f"{START} serve:50 parse:20", 60)
    recording.wall(f"{START} serve:51", 40, "lock", on="queue_lock")
    recording.wall(f"{START} serve:52", 9900, "sleep", "condition", "has_work", idle=True)
    recording.interval(100, 9900, "sleep", cause="condition", idle=True)
    return recording


class WallCase(ExportCase):
    def report(self, recording, *flags):
        return self.sojourn("report", recording.save(self.folder / "sojourn.sjr"), *flags).stdout

    def json(self, recording, *flags):
        return json.loads(self.report(recording, "--format", "json", *flags))

    def rows(self, text, title):
        """The cells of each row of the table whose titles begin so."""
        table = next(part for part in text.split("\n\n") if part.startswith(title))
        return [re.split(r"  +", line.strip()) for line in table.splitlines()[1:]]


class Causes(WallCase):
    def test_a_region_includes_its_children_and_a_process_its_threads(self):
        profile = self.json(importer(with_regions=True))
        own = {"disk": 560 * MS, "network": 200 * MS}
        self.assertEqual(
            [record["causes"] for record in profile["processes"] + threads(profile)],
            [{**own, "condition": 9900 * MS}, own, {"condition": 9900 * MS}],
        )
        self.assertEqual([region["causes"] for region in regions(profile)],
                         [own, {"disk": 560 * MS}])

    def test_null_is_unmeasured_and_empty_is_no_wait(self):
        recording = Recording()
        recording.wall("main", 1000)
        recording.thread("unsampled", sleep=5)
        recording.region("nap", sleep=5)
        profile = self.json(recording)
        self.assertEqual([thread["causes"] for thread in threads(profile)], [{}, None])
        self.assertIsNone(self.region(profile, "nap")["causes"])

    def test_text_says_what_the_sleep_was_for(self):
        text = self.report(importer(with_regions=True))
        self.assertRegex(text, r"(?m)^app .* disk 70%, network 25%$")
        self.assertRegex(text, r"(?m)^  serve .* idle: condition 100%$")
        self.assertRegex(text, r"(?m)^load .* disk 74%, network 26%$")
        self.assertRegex(text, r"(?m)^  store .* disk 100%$")

    def test_filters_leave_causes_whole(self):
        recording = importer(with_regions=True)
        whole = self.json(recording)
        for flags in (("--region", "store"), ("--depth", "1"), ("--function", "parse")):
            self.report(recording, *flags, "--save", "part.sjr")
            part = json.loads(self.sojourn("report", "part.sjr", "--format", "json").stdout)
            self.assertEqual(part["processes"][0]["causes"], whole["processes"][0]["causes"], flags)
            self.assertEqual(self.region(part, "load")["causes"],
                             self.region(whole, "load")["causes"])


class Filters(WallCase):
    def test_each_chooses_samples(self):
        for flags, expected in (
            ("--state sleep --thread 100", [560, 200, 40]),
            ("--state lock", [40]),
            ("--cause network", [200]),
            ("--function pars?", [150, 50, 60]),
            ("--function main --state run", [150, 50]),
            ("--region store", [560]),
            ("--cause pipe", []),
        ):
            samples = self.json(importer(with_regions=True), *flags.split())["wall_samples"]
            self.assertEqual([sample["wall_ns"] // MS for sample in samples], expected, flags)

    def test_what_is_filtered_out_is_not_saved(self):
        self.report(importer(), "--cause", "disk", "--save", "part.sjr")
        saved = (self.folder / "part.sjr").read_bytes()
        self.assertIn(b"fdatasync", saved)
        self.assertNotIn(b"lookup", saved)
        self.assertNotIn(b"127.0.0.1", saved)

    def test_mistakes_are_named(self):
        importer().save(self.folder / "sojourn.sjr")
        self.assert_refused("report", "--state", "asleep", says="use one of run, spin,")
        self.assert_refused("report", "--cause", "disc", says="use one of disk, network,")
        self.assert_refused("report", "--function", "pars", says="no sampled function matches")
        self.assertIn("No sample matches", self.report(importer(), "--cause", "pipe"))
        Recording().save(self.folder / "sojourn.sjr")
        self.assert_refused("report", "--cause", "disk", says="no wall-clock samples")


class Functions(WallCase):
    def test_the_summary_names_what_the_bottlenecks_do_not(self):
        recording = importer()
        self.assertEqual(
            self.rows(self.report(recording, "--summary"), "where threads were")[0],
            ["commit", "main", "560 ms", "51%", "sleep: disk", "data/orders.wal"],
        )

        recording.add(
            "bottlenecks", run=0, ns=560 * MS, process=0, thread=0, tid=100, state="sleep",
            cause="disk", stack=recording.stack("main:6", "commit:30"),
        )
        text = self.report(recording, "--summary")
        self.assertCountEqual(
            [row[:2] for row in self.rows(text, "other functions")],
            [["parse", "main"], ["lookup", "main"], ["parse", "serve"]],
        )
        self.assertLess(len(text.splitlines()), 24)

    def test_the_table_has_self_total_and_lines(self):
        rows = {row[0]: row[1:] for row in self.rows(self.report(importer()), "function ")}
        self.assertEqual(rows["parse"],
                         ["app", "260 ms", "24%", "260 ms", "run", "app.c:20 81%, :22 19%"])
        self.assertEqual(rows["commit"][1:5], ["560 ms", "51%", "0 ns", "sleep: disk"])
        self.assertEqual(rows["serve"][1], "100 ms")
        self.assertNotIn("start_thread", rows)

    def test_idle_time_is_shown_on_request_or_if_there_is_nothing_else(self):
        self.assertIn("9.90 s of waiting for work is left out", self.report(importer()))
        for flags in (["--idle"], ["--cause", "condition"]):
            first = self.rows(self.report(importer(), *flags), "where threads were")[0]
            self.assertEqual((first[0], first[2]), ("serve", "9.90 s"))

    def test_callers_and_callees_add_up_in_recursion(self):
        recording = Recording()
        recording.wall("main eval apply eval apply eval add", 400)
        recording.wall("main eval eval eval", 300)
        recording.wall("main load eval apply", 200)
        recording.wall("main", 100)
        self.assertEqual(
            self.rows(self.report(recording, "--function", "eval"), "callers and callees"),
            [
                ["eval is called by", "900 ms"],
                ["main", "700 ms", "78%"],
                ["load", "200 ms", "22%"],
                ["eval", "300 ms"],
                ["apply", "400 ms"],
                ["eval calls", "900 ms"],
                ["add", "400 ms", "44%"],
                ["apply", "200 ms", "22%", "400 ms"],
                ["eval", "300 ms"],
                ["(self)", "300 ms", "33%"],
            ],
        )

    def test_cpu_samples_of_an_old_recording_have_callers_too(self):
        recording = Recording()
        recording.add("samples", process=0, tid=100, stack="dot+0x8 (a.c:3)\nmain+0x4", count=5,
                      cpu_ns=50 * MS)
        rows = self.rows(self.report(recording, "--function", "dot"), "callers and callees")
        self.assertEqual(rows[1], ["main", "50.0 ms", "100%"])


class Groups(WallCase):
    def counts(self, recording):
        return {row[0]: int(row[1]) for row in self.rows(self.report(recording), "thread ")}

    def test_threads_are_told_apart_by_their_start_function(self):
        recording = Recording()
        for name, frames in (
            ("app", f"{START} compress deflate"),
            ("app", f"{START} compress flush"),
            ("app", f"{START} std::thread::_M_run upload"),
            ("app", None),
            ("io-1", f"{START} receive"),
            ("io-2", f"{START} transmit"),
            ("pool-1", f"{START} work"),
            ("pool-2", None),
            ("team", f"{START} gomp_thread_start@libgomp.so.1 main._omp_fn.0"),
            ("team", f"{START} gomp_thread_start@libgomp.so.1 main._omp_fn.1"),
        ):
            recording.thread(name, run=100)
            if frames:
                recording.wall(frames, 40)
                recording.wall(["[stack cut]", f"deep_{recording.last_thread}"], 60)
        self.assertEqual(
            self.counts(recording),
            {"app": 1, "compress": 2, "upload": 1, "other threads": 1, "io-1 (receive)": 1,
             "io-2 (transmit)": 1, "pool-*": 2, "team": 2},
        )

    def test_processes_are_told_apart_by_their_titles(self):
        recording = Recording(name="postgres")
        recording.tables["processes"][0]["command"] = "/usr/bin/postgres -D data"
        for pid, title in enumerate(
            ("'postgres: 15/main: checkpointer '", "'postgres: ann shop 127.0.0.1(401) idle'",
             "'postgres: ann shop [local] SELECT'", "'postgres: walwriter ' ''"), 101,
        ):
            process = recording.add("processes", run=0, pid=pid, name="postgres", command=title)
            recording.thread("postgres", run=100)
            recording.tables["threads"][-1]["process"] = process
        self.assertEqual(
            self.counts(recording),
            {"postgres": 1, "postgres: checkpointer": 1, "postgres: ann shop": 2,
             "postgres: walwriter": 1},
        )


class Exports(WallCase):
    def test_folded_stacks_end_in_cause_and_state(self):
        worker = "app;thread serve;clone3;start_thread;serve"
        expected = {
            "app;thread main;main;parse": 200 * MS,
            "app;thread main;main;commit;fdatasync;[disk] data/orders.wal;[sleep]": 560 * MS,
            "app;thread main;main;lookup;recv;[network] 127.0.0.1:5432;[sleep]": 200 * MS,
            "app;thread main;[not sampled];[sleep]": 40 * MS,
            f"{worker};parse": 60 * MS,
            f"{worker};queue_lock;[lock]": 40 * MS,
        }
        self.assertEqual(self.folded(self.export(importer(), "a.folded")), expected)
        expected[f"{worker};[condition] has_work;[sleep]"] = 9900 * MS
        flags = ("--table", "wall_samples", "--idle")
        self.assertEqual(self.folded(self.export(importer(True), "a.folded", *flags)), expected)

    def test_go_reads_functions_and_labels(self):
        for recording, sample_type in ((importer(), "wall"), (importer(True), "sampled_wall")):
            path = self.export(recording, "a.pb.gz")
            top = self.top(path, sample_type)
            self.assertEqual((top["fdatasync"], top["serve"]), ((560, 560), (40, 100)))
            tags = self.pprof(path, "-tags", "-unit=ms", f"-sample_index={sample_type}")
            for ms, value in ((800, "sleep"), (560, "disk"), (200, "127.0.0.1:5432"),
                              (40, "queue_lock")):
                self.assertRegex(tags, rf"{ms}(\.0)?ms .*: {value}\n")
        self.assertEqual(self.top(path, "wall")["store"], (560, 560))

        path = self.export(importer(), "a.pb.gz")
        self.assertEqual(self.top(path, "lock")["serve"], (40, 40))
        self.assertRegex(self.pprof(path, "-top", "-lines"), r"210ms .* parse /src/app.c:20\n")

    def test_the_trace_has_each_threads_waits(self):
        def waits(recording, *flags):
            slices = self.slices(self.export(recording, "a.trace.json", *flags))
            return [event for event in slices if event["cat"] == "wait"]

        disk, network = waits(importer())
        self.assertEqual((disk["name"], disk["tid"], disk["ts"], disk["dur"]),
                         ("disk data/orders.wal", 100, 200e3, 560e3))
        self.assertEqual((disk["args"]["function"], disk["args"]["critical"]), ("commit", True))
        self.assertEqual((network["tid"], network["dur"]), (100, 240e3))
        self.assertEqual([event["tid"] for event in waits(importer(), "--idle")], [100, 100, 101])

        recording = importer(with_regions=True)
        recording.last_thread = 0
        recording.event(0, 100, 300)
        self.assertNotIn(100, [event["tid"] for event in waits(recording)])

    def test_csv_tables(self):
        def table(*flags):
            text = self.report(importer(), "--format", "csv", *flags)
            return list(csv.DictReader(io.StringIO(text)))

        self.assertEqual([row["stack"] for row in table("--cause", "disk")],
                         ["fdatasync\ncommit\nmain"])
        self.assertEqual(len(table("--table", "wall_samples")), 8)
        self.assertEqual([row["caller"] for row in table("--table", "stacks")[:2]], ["", "0"])
        self.assertEqual(
            list(table("--table", "functions")[0].values()),
            ["main", "/opt/app", str(960 * MS), "0", "sleep", "disk"],
        )

    def test_names_stay_text(self):
        recording = Recording()
        for name in AWKWARD_NAMES:
            stack = recording.add("stacks",
                                  frame=recording.add("frames", function=name, file=name, line=1))
            recording.add("wall_samples", process=0, thread=0, state="sleep", cause="disk",
                          object=name, stack=stack, wall_ns=MS)
            recording.interval(stack, 1, "sleep", cause="disk", object=name, stack=stack)
        self.assertEqual(len(self.folded(self.export(recording, "a.folded"))), len(AWKWARD_NAMES))
        self.assertEqual(len(self.slices(self.export(recording, "a.trace.json"))),
                         len(AWKWARD_NAMES) + 1)
        self.assertNotIn("\x1b", self.pprof(self.export(recording, "a.pb.gz"), "-tags"))
        self.assertNotIn("\x1b", self.report(recording, "--function", "*"))

    def test_a_stack_of_any_depth(self):
        recording = Recording()
        frame = recording.add("frames", function="down")
        for depth in range(200_000):
            recording.add("stacks", frame=frame, caller=depth - 1 if depth else None)
        recording.add("wall_samples", process=0, thread=0, state="run", stack=depth, wall_ns=MS)
        self.assertEqual(self.report(recording, "--format", "folded").count("down"), 200_000)

        recording.tables["stacks"][0]["caller"] = 1
        recording.save(self.folder / "sojourn.sjr")
        self.assert_refused("report", says="row 0 of stacks has an impossible caller")


class Recordings(WallCase):
    def test_ranks_share_their_stacks(self):
        paths = [importer(rank=rank).save(self.folder / f"{rank}.sjr") for rank in range(3)]
        self.sojourn("report", *paths, "--save", "all.sjr")
        one, merged = (sqlite3.connect(self.folder / name) for name in ("0.sjr", "all.sjr"))
        for query, times in (
            ("SELECT count(*) FROM stacks", 1),
            ("SELECT count(*) FROM (SELECT DISTINCT function, line FROM frames)", 1),
            ("SELECT sum(wall_ns) FROM wall_samples JOIN stacks ON stacks.id = stack "
             "JOIN frames ON frames.id = frame WHERE function = 'parse'", 3),
        ):
            self.assertEqual(merged.execute(query).fetchone()[0],
                             one.execute(query).fetchone()[0] * times)

    def test_stacks_of_version_1_come_out_as_they_went_in(self):
        sites = ["[libz.so.1]+0x1a2b", "operator+(a, b)+0x8 (my file (2).cc:7)", "inlined (a.h:12)",
                 "0xffffffff81000000", "main"]
        recording = Recording()
        recording.lock("a", 1, stack="\n".join(sites), holder_stack="\n".join(sites[1:]))
        recording.lock("b", 1)
        first, second = self.json(recording, "--save", "new.sjr")["locks"]
        self.assertEqual((first["stack"], first["holder_stack"], second["stack"]),
                         (sites, sites[1:], None))

        query = "SELECT function, offset, file, line FROM frames WHERE line = 7"
        converted = sqlite3.connect(self.folder / "new.sjr")
        self.assertEqual(
            converted.execute(query).fetchall(),
            [("operator+(a, b)", 8, "my file (2).cc", 7)],
        )
        upgrade = re.search(r"`(SELECT \(SELECT text.*?)`",
                            (SOURCE / "CHANGELOG.md").read_text())[1]
        self.assertEqual(converted.execute(upgrade).fetchall(), [("\n".join(sites),), (None,)])


class RealRuns(WallCase):
    def test_threads_and_processes_are_grouped_by_what_they_do(self):
        self.sojourn("run", "-o", "profile.json", "--", program("roles"))
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertIsNone(profile["processes"][0].get("title"))
        # One that had its title when it was first seen has that as its command.
        self.assertCountEqual([process.get("title") or process["command"]
                               for process in profile["processes"][1:]],
                              ["'roles: writer'", "'roles: reader 1'", "'roles: reader 2'"])
        text = self.sojourn("report").stdout
        self.assertEqual(
            {row[0]: int(row[1]) for row in self.rows(text, "thread ")},
            {"roles": 1, "drain": 2, "doze": 1, "roles: writer": 1, "roles: reader": 2},
        )

        chosen = self.sojourn("report", "--cause", "timer", "--idle",
                              "--function", "doze", "--format", "folded").stdout
        self.assertRegex(chosen, r"\Aroles;thread doze;.*;doze;.*;\[timer\];\[sleep\] \d+\n")
        self.assertNotIn("drain", chosen)


if __name__ == "__main__":
    unittest.main()
