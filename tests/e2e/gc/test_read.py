"""`sojourn gc --read`, on logs that real runtimes write here."""

import csv
import gzip
import io
import itertools
import json
import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest

from support.gc_logs import COLLECTORS, GO, MIB, GcCase, java, logged_pauses_ns, total

DECORATORS = ("none", "time", "utctime,level", "uptime", "timemillis,tags", "uptimemillis,pid",
              "timenanos,tid", "uptimenanos,hostname",
              "time,utctime,uptime,timemillis,uptimemillis,timenanos,uptimenanos,hostname,pid,tid,"
              "level,tags")
NODE = "const kept = []; for (let i = 0; i < 6e5; i++) kept[i % 1e5] = {i}; gc(); console.log(1)"
POPLOG = """\
;;; GC-auto(C) TIME: 0.99, MEM: used 239006 + free 121442 + stack 0 = 360448
;;; GC-user(N) TIME: 1.50, MEM: used 200000 + free 160440 + stack 8 = 360448
;;;            CALLSTACK: 79
;;;            PROLOG: trail 7 + free 2008 + contn 33 = 2048
"""
logs = {}


def setUpModule():
    folder = pathlib.Path(tempfile.mkdtemp(prefix="sojourn-test-"))
    unittest.addModuleCleanup(shutil.rmtree, folder)
    for collector in COLLECTORS:
        options = [f"-Xlog:gc*:file={collector}", f"-Xlog:gc:file={collector}-plain",
                   f"-Xlog:gc*=debug,safepoint:file={collector}-debug",
                   f"-Xlog:gc*:file={collector}-bare:none"]
        if collector == "G1":
            options += [f"-Xlog:gc*:file=decorated{i}:{each}" for i, each in enumerate(DECORATORS)]
            options += ["-Xlog:gc*:file=rotated::filecount=99,filesize=2k", "-Xmn8m",
                        "-XX:+ExplicitGCInvokesConcurrent"]
        subprocess.run([*java(collector, *options), "150"], cwd=folder, check=True,
                       capture_output=True)
    logs.update({path.name: path.read_text() for path in folder.iterdir()})
    go = subprocess.run([GO, "60", "0"], env={"GODEBUG": "gctrace=1"}, check=True,
                        capture_output=True, text=True)
    logs.update({"go": go.stderr, "go-counters": go.stdout, "poplog": POPLOG})
    logs["node"] = subprocess.run(["node", "--expose-gc", "--trace-gc", "-e", NODE], check=True,
                                  capture_output=True, text=True).stdout


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def cri(line):
    """Every line in three pieces, with one of the other channel between them."""
    third = len(line) // 3
    pieces = (f"stdout P {line[:third]}", "stderr F other", f"stdout P {line[third:2 * third]}",
              f"stdout F {line[2 * third:]}")
    return "\n".join(f"2024-05-01T10:00:00.123456789Z {piece}" for piece in pieces)


def export(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def docker(line):
    """Behind so much other output that Docker cuts it."""
    whole = ("x" * 16374 + " " if "GC(1) Pause" in line else "") + line + "\n"
    pieces = (whole[at:at + 16384] for at in range(0, len(whole), 16384))
    return "\n".join(json.dumps({"log": piece}) for piece in pieces)


# Each takes a writer's name and one of its lines.
WRITERS = {
    "kubectl": "[pod/{}/app] 2024-05-01T10:00:00.1Z {}".format,
    "Compose": "{}  | {}".format,
    "journal": "2024-05-01T10:00:00+0000 {} java[1]: {}".format,
    "journal's JSON": lambda name, line: json.dumps({"MESSAGE": line, "_HOSTNAME": name}),
    "Fluent Bit": lambda name, line: json.dumps({"log": line, "kubernetes": {"pod_name": name}}),
    "CRI behind kubectl": lambda name, line: each_line(cri(line), f"[pod/{name}/a] ".__add__)[:-1],
    "CSV": lambda name, line: export([("Pod Name", "Message"), (name, line)]).split("\r\n")[1],
}

SAVINGS = {
    "pieces of containerd": lambda text: each_line(text, cri),
    "pieces of Docker": lambda text: each_line(text, docker),
    "JSON lines": lambda text: each_line(text, lambda line: json.dumps({"a": 1, "message": line})),
    "a list in JSON": lambda text: json.dumps([{"textPayload": line} for line in text.splitlines()],
                                              indent=2),
    "CSV": lambda text: export([("Time", "@message", "Level"),
                                *(("10:00", line, "info") for line in text.splitlines())]),
    "CSV with semicolons": lambda text: export(
        [("Export",), ("log", "n"), *((line, 1) for line in text.splitlines())], delimiter=";"),
    "CSV without a header": lambda text: export(((1, line, 2) for line in text.splitlines()),
                                                quoting=csv.QUOTE_ALL),
    "a line like a header": lambda text: "Got it, message\n" + text,
    "CSV with one cell": lambda text: export([("n", "message"), (1, text)]),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip of UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
    "decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "no last newline": lambda text: text.rstrip("\n"),
    "truncated by logrotate": lambda text: "\0" * 300000 + text,
    "other output": lambda text: each_line(text, lambda line: f"[9.5s] naïve GC @ 5; ok\n{line}"),
    "a long line": lambda text: "x" * 1000000 + "\n" + text,
    "Kubernetes": lambda text: each_line(text, "2024-05-01T10:00:00.123456789Z stdout F ".__add__),
    "Compose": lambda text: each_line(text, "\033[36m[pod/web-1/app] |\033[0m ".__add__),
    "colours": lambda text: each_line(text, "\033[1;32m{}\033[0m\033[K".format),
    "journal": lambda text: each_line(text, "May 01 10:00:00 host java[812]: ".__add__),
    "Docker": lambda text: each_line(text, lambda line: json.dumps(
        {"log": line + "\n", "stream": "stdout"}).replace(">", "\\u003e")),
}


class Read(GcCase):
    def collections(self, content, *flags):
        profile = self.read(self.save(content), *flags)
        self.assertEqual(profile["drops"], [])
        return profile["collections"]

    @staticmethod
    def timeless(collections):
        """Threads that log at once may reach two files in different orders."""
        unsure = dict.fromkeys(("start_ns", "end_ns", "stalls", "stall_ns"))
        return sorted(str({**each, **unsure}) for each in collections)

    def test_every_pause_of_every_collector_is_found(self):
        for collector in COLLECTORS:
            with self.subTest(collector):
                found = self.collections(logs[collector])
                pauses = logged_pauses_ns(logs[collector])
                self.assertGreater(len(pauses), 2)
                self.assertEqual(total(found, "pauses"), len(pauses))
                self.assertEqual(total(found, "pause_ns"), sum(pauses))
                self.assertEqual(max(each["max_pause_ns"] or 0 for each in found), max(pauses))
                self.assertIn("user", [each["cause"] for each in found])
                # Sizes are whole megabytes, and ZGC's are whole pages of two.
                self.assertAlmostEqual(total(found, "allocated_bytes") / MIB, 150,
                                       delta=15 + 4 * len(found))
                for other in ("-debug", "-bare"):
                    self.assertEqual(self.timeless(self.collections(logs[collector + other])),
                                     self.timeless(found))

    def test_plain_logs_give_what_they_hold(self):
        for collector in ("Serial", "Parallel", "G1", "Shenandoah"):
            self.assertEqual(total(self.collections(logs[collector + "-plain"]), "pause_ns"),
                             sum(logged_pauses_ns(logs[collector])))
        self.assertEqual({each["pause_ns"] for each in self.collections(logs["Z-plain"])}, {None})
        text = self.sojourn("gc", "--read", self.save(logs["Z-plain"])).stdout
        self.assertIn("TIME: ?,", text)
        self.assertIn("pauses unknown", text)

    def test_stalls_are_no_pauses(self):
        stall = "[0.001s][info][gc] Allocation Stall (pool (1) 2) 12.500ms\n"
        first, rest = logs["Z"].split("Pause Mark End", 1)
        text = first + "Pause Mark End" + rest.replace("\n", "\n" + stall[8:] * 2, 1)
        plain, stalled = self.collections(logs["Z"]), self.collections(text)
        self.assertEqual(total(stalled, "stall_ns") - total(plain, "stall_ns"), 25_000_000)
        self.assertEqual(total(stalled, "stalls"), text.count(" Stall ("))
        self.assertEqual(total(stalled, "pause_ns"), total(plain, "pause_ns"))

    def test_any_decorators(self):
        expected = self.collections(logs["G1"])
        span_ns = max(each["end_ns"] for each in expected) - expected[0]["end_ns"]
        for i, decorators in enumerate(DECORATORS):
            with self.subTest(decorators):
                found = self.collections(logs[f"decorated{i}"])
                self.assertEqual(self.timeless(found), self.timeless(expected))
                if decorators == "none":
                    self.assertIsNone(found[0]["start_ns"])
                    continue
                # Each clock is read on its own, and the thread may lose its CPU between them.
                last_ns = max(each["end_ns"] for each in found)
                self.assertAlmostEqual(last_ns - found[0]["end_ns"], span_ns, delta=2e8)
                self.assertGreaterEqual(found[0]["start_ns"], 0)

    def test_every_way_of_saving_gives_the_same(self):
        for log in ("G1", "Z", "Shenandoah-bare", "go", "node", "poplog"):
            expected = self.collections(logs[log])
            for way, change in SAVINGS.items():
                with self.subTest(log=log, way=way):
                    found = self.collections(change(logs[log]))
                    if way == "decimal commas":
                        found = [{**new, "runtime_cause": old["runtime_cause"]}
                                 for new, old in zip(found, expected, strict=True)]
                    self.assertEqual(found, expected)

    def test_the_newest_line_may_come_first(self):
        for log in "G1", "Z", "Serial-plain", "Shenandoah", "go", "node":
            with self.subTest(log):
                backwards = "\n".join(logs[log].splitlines()[::-1])
                profile = self.read("-", input=backwards)
                self.assertEqual(profile["collections"], self.collections(logs[log]))

    def test_much_other_output_hides_neither_the_order_nor_a_line(self):
        chatter = "10:00:00 INFO [http-8] served /index.html in 12 ms\n"
        restarted = "".join(logs["Serial-plain"].splitlines(True)[:8]) * 2
        for step in 1, -1:
            with self.subTest(step):
                noisy = (chatter * 100_000).join(restarted.splitlines(True)[::step])
                self.assertEqual(self.collections(noisy), self.collections(restarted))

    def test_lines_that_mean_nothing_alone_survive_amid_other_output(self):
        wrapped = POPLOG.replace(" + stack 0", "\n+ stack 0")
        for count in range(2040, 2050):
            noise = "served /index.html\n" * count
            self.assertEqual(self.collections(noise + wrapped + noise * 2),
                             self.collections(POPLOG))

    def heaps(self, profile):
        return [[{**each, "process": None} for each in profile["collections"]
                 if each["process"] == process["id"]] for process in profile["processes"]]

    def mix(self, wrap, *names):
        turns = itertools.zip_longest(*(logs[name].splitlines() for name in names))
        return "".join(wrap(f"web-{i}", line) + "\n" for turn in turns
                       for i, line in enumerate(turn) if line is not None)

    def test_writers_that_share_a_stream_are_told_apart(self):
        names = "G1", "Parallel", "go", "go"
        expected = [self.heaps(self.read(self.save(logs[name])))[0] for name in names]
        for way, wrap in WRITERS.items():
            with self.subTest(way):
                header = "Pod Name,Message\n" if way == "CSV" else ""
                profile = self.read(self.save(header + self.mix(wrap, *names)))
                self.assertCountEqual(self.heaps(profile), expected)
                self.assertEqual((profile["warnings"], profile["drops"]), ([], []))

    def test_jvms_that_cannot_be_told_apart_are_said_to_be(self):
        mixed = self.mix(lambda _, line: line, "Serial-plain", "Parallel-plain")
        (warning,) = self.read(self.save(mixed))["warnings"]
        self.assertIn("several JVMs", warning)
        for name in COLLECTORS:
            self.assertEqual(self.read(self.save(logs[name] * 2))["warnings"], [])

    def test_records_that_have_lost_their_newlines(self):
        for log in "Serial-plain", "go", "node":
            first, *rest = logs[log].splitlines(True)
            joined = first + "".join(rest).replace("\n", "", 2)
            self.assertEqual(self.collections(joined), self.collections(logs[log]), log)

    def test_node_on_windows_and_with_new_names(self):
        expected = self.collections(logs["node"])
        windows = re.sub(r":0x(\w+)", lambda found: ":" + found[1].upper().zfill(16), logs["node"])
        self.assertEqual(self.collections(windows), expected)
        renamed = self.collections(logs["node"].replace(": Mark-", ": Incremental Mark-"))
        self.assertEqual([(each["full"], each["pause_ns"]) for each in renamed],
                         [(each["full"], each["pause_ns"]) for each in expected])

    def test_nothing_like_a_collection_is_skipped_in_silence(self):
        for line in ("[9.0s][info][gc] GC(99) Sweep 9M->2M(32M) 1.000ms",
                     "[9.0s][info][gc] Pause Young 9M->2M(32M) 1.000ms",
                     "Young (Normal) 9M-&gt;2M(32M) 1.000ms", "0.1+1+0.1 ms clock, 0.2+0",
                     "[47] 33 ms: Scavenge 3.9 (4.0) -> 3.7 (5.0) MB, 1.7 / 0.0 ms",
                     "[47:0x1] 33 ms: pause=1.7 mutator=9", "(6144K)] 9K->2K(19K), 0.01 secs]"):
            (drop,) = self.read(self.save(logs["Serial"] + line))["drops"]
            self.assertIn(line, drop["remedy"])

    def test_a_full_collection_inside_a_young_one_is_one_pause(self):
        found = self.collections(
            "[0.2s] GC(1) Pause Full (Allocation Failure) 9M->2M(32M) 5.000ms\n"
            "[0.2s] GC(0) Pause Young (Allocation Failure) 8M->2M(32M) 7.000ms")
        self.assertEqual([(each["kind"], each["pauses"], each["pause_ns"]) for each in found],
                         [("Full", 1, 7_000_000), ("Young", 0, 0)])

    def test_rotated_files_in_any_order(self):
        names = sorted((name for name in logs if name.startswith("rotated")), reverse=True)
        self.assertGreater(len(names), 5)
        paths = [self.save(gzip.compress(logs[name].encode()), name + ".gz") if i % 2
                 else self.save(logs[name], name) for i, name in enumerate(names)]
        profile = self.read(*paths, paths[0])
        self.assertEqual(self.timeless(profile["collections"]),
                         self.timeless(self.collections(logs["G1"])))
        self.assertEqual(len(profile["processes"]), 1)
        self.save(logs["G1"], "gc.log.0")
        (warning,) = self.read(self.save(logs["G1"], "gc.log"))["warnings"]
        self.assertIn("gc.log.0 was not read", warning)

    def test_logs_cut_at_either_end(self):
        for collector in ("G1", "Z", "Shenandoah"):
            text = logs[collector]
            marks = [found.start() for found in re.finditer(r"Pause .*ms\n", text)]
            for start, end in ((marks[0] + 3, len(text)), (0, marks[-1] + 9),
                               (marks[1] - 20, marks[-1])):
                part = text[start:end]
                pauses = logged_pauses_ns(text[text.rfind("\n", 0, start + 1) + 1:end])
                pauses = pauses[start == marks[0] + 3:]
                found = self.read(self.save(part))["collections"]
                self.assertEqual(total(found, "pause_ns"), sum(pauses), (collector, start, end))

    def test_restarts_are_processes_of_their_own(self):
        for log in ("Serial", "go"):
            profile = self.read(self.save(logs[log] * 2))
            self.assertEqual(len(profile["processes"]), 2)
            self.assertEqual(len(profile["collections"]), 2 * len(self.collections(logs[log])))

    def test_go(self):
        _, count, forced, _, _ = map(int, logs["go-counters"].split())
        found = self.collections(logs["go"])
        self.assertEqual([each["cause"] for each in found],
                         ["auto"] * (count - forced) + ["user"] * forced)
        clock = re.findall(r"([\d.]+)\+[\d.]+\+([\d.]+) ms clock", logs["go"])
        self.assertEqual([each["pause_ns"] for each in found],
                         [round((float(first) + float(last)) * 1e6) for first, last in clock])
        timed = self.collections(logs["go"].replace("gc 2 @", "GC forced\ngc 2 @"))
        self.assertEqual(timed[1]["cause"], "time")

    def test_node(self):
        found = self.collections(logs["node"])
        pauses = re.findall(r"([\d.]+) / [\d.]+ ms", logs["node"])
        self.assertEqual([each["pause_ns"] for each in found],
                         [round(float(ms) * 1e6) for ms in pauses])
        self.assertEqual([(each["cause"], each["algorithm"]) for each in (found[0], found[-1])],
                         [("auto", "C"), ("user", "N")])

    def classic(self, content, *flags):
        text = self.sojourn("gc", "--classic", *flags, "--read", self.save(content)).stdout
        return "".join(line for line in text.splitlines(True) if line.startswith(";;;"))

    def test_poplog_lines_come_out_as_they_went_in(self):
        self.assertEqual(self.classic(POPLOG, "--level", 2), POPLOG)
        self.assertEqual(self.classic(POPLOG, "--level", 2, "--word-size", 4), POPLOG)
        self.assertEqual(self.classic(POPLOG), "".join(POPLOG.splitlines(True)[:2]))
        self.assertEqual(self.classic(POPLOG, "--level", 0), "")
        self.assertEqual(self.collections(POPLOG)[0]["used_bytes"], 239006 * 8)
        self.assertEqual(self.collections(POPLOG, "--word-size", 4)[0]["used_bytes"], 239006 * 4)

    def test_poplog_in_every_form(self):
        line = POPLOG.splitlines()[0]
        forms = [line + " ;;;", ";;; GC-auto(C) 0.99  MEM: u 239006 + f 121442 + s 0 = 360448",
                 ";;; GC-auto(C) 0.99  MEM: l 6 + u 239000 + f 121442 + s 0 = 360448"]
        for at in (found.start() for found in re.finditer(" ", line) if found.start() > 4):
            forms += [f"{line[:at]}\n   {line[at:]}", f"{line[:at]} ;;;\n;;; {line[at:]}",
                      f"10:00:01 {line[:at]}\n10:00:01 {line[at:]}"]
        self.assertEqual(self.classic("\n".join(forms)), f"{line}\n" * len(forms))

    def test_a_whole_time_of_poplogs_is_in_hundredths(self):
        text = "".join(f";;; GC-auto(C) TIME: {time} MEM: used 1 + free 2 + stack 0 = 3\n"
                       for time in ("120", "7,", "0", "2.00,", "3 ms,", "4 s,"))
        self.assertEqual([each["pause_ns"] // 10**6 for each in self.collections(text)],
                         [1200, 70, 0, 2000, 3, 4000])

    def test_its_own_trace_can_be_read(self):
        trace = self.sojourn("gc", "--read", self.save(logs["Serial"])).stdout
        again = self.sojourn("gc", "--read", "-", input=trace).stdout
        self.assertEqual(again.split("\n\n")[0], trace.split("\n\n")[0])

    def test_the_summary(self):
        lines = [f"[{i}.000s] GC({i}) Pause Full ({'System.gc()' if i > 80 else 'Ergonomics'}) "
                 f"{i + 49}M->{i}M(200M) {i}.000ms\n" for i in range(1, 101)]
        text = "[0.001s] Using Parallel\n" + "".join(lines)
        self.assertEqual(self.sojourn("gc", "--level", 0, "--read", self.save(text)).stdout, """\
GC:          100 collections (jvm)
Time:        5.05 s paused, 5.1% of 100 s
Pauses:      100; p50 50.0 ms, p90 90.0 ms, p99 99.0 ms, max 100 ms
Stalls:      n/a
Allocation:  50.0 MiB/s, 4.83 GiB from the first collection to the last
Live memory: growing 1.00 MiB/s; first 1.00 MiB, last 100 MiB, peak 100 MiB (after full collections)

cause  collections  pauses  paused  longest
auto            80      80  3.24 s  80.0 ms
user            20      20  1.81 s   100 ms
""")

    def test_heaps_go_by_the_names_of_their_logs(self):
        paths = [self.folder / self.save(logs["G1"], name) for name in ("web.log", "batch.log")]
        text = self.sojourn("gc", "--level", 0, "--read", *paths).stdout
        self.assertCountEqual(re.findall(r"^(\S+) +n/a +jvm", text, re.MULTILINE),
                              ["web.log", "batch.log"])

    def test_csv_has_a_row_for_each_collection(self):
        text = self.sojourn("gc", "--format", "csv", "--read", self.save(POPLOG)).stdout
        self.assertEqual([row["cause"] for row in csv.DictReader(text.splitlines())],
                         ["auto", "user"])

    def test_a_recording_keeps_everything(self):
        log = self.save(logs["Z"])
        text = self.sojourn("gc", "--level", 0, "--save", "gc.sjr", "--read", log).stdout
        self.assertIn(text, self.sojourn("report", "gc.sjr").stdout)
        profile = self.read_profile(self.sojourn("report", "--format", "json", "gc.sjr").stdout)
        self.assertEqual(profile["collections"], self.collections(logs["Z"]))

    def test_unreadable_lines_are_counted_and_the_first_is_shown(self):
        for log, mark in (("Serial-plain", "M->"), ("go", " ms cpu"), ("node", " -> "),
                          ("poplog", "MEM")):
            lines = (logs[log] * 2).splitlines(True)
            spoiled = [i for i, line in enumerate(lines) if mark in line][1:3]
            for i in spoiled:
                lines[i] = lines[i].replace(mark, "#")
            (drop,) = self.read(self.save("".join(lines)))["drops"]
            self.assertEqual(drop["count"], 2, log)
            self.assertIn(f"line {spoiled[0] + 1} of saved.log: {lines[spoiled[0]].strip()}",
                          drop["remedy"])

    def test_what_holds_no_collections_is_refused(self):
        for content, says in (("", "it is empty"), ("hello\n", "no collections in saved.log"),
                              ("<verbosegc>\n", "OpenJ9"),
                              ("[0.004s][info][gc] Using G1\n", "finished none"),
                              (bytes(range(256)) * 999, "no collections"),
                              ("CommandLine flags: -XX:+PrintGC\n", "finished none"),
                              (POPLOG.encode("utf-16-le"), "needs its byte-order mark"),
                              (b"\xff\xfe\0\xdc\0\xdc", "that its byte-order mark names"),
                              (b"PK\3\4....", "zip archive"),
                              (gzip.compress(b"x" * 99)[:15], "cut short"),
                              ("gc 1 @0.1s 2%: oops\n", "line 1 of saved.log")):
            result = self.assert_refused("gc", "--read", self.save(content), says=says)
            self.assertEqual(result.stdout, "")
        self.assert_refused("gc", "--read", "absent", says="No such file")
        self.assert_refused("gc", "--read", ".", says="is a directory")

    def test_a_cut_archive_gives_what_it_has(self):
        packed = gzip.compress(logs["G1"].encode())
        profile = self.read(self.save(packed[:len(packed) * 3 // 4]))
        self.assertIn("cut short", profile["warnings"][0])
        self.assertGreater(len(profile["collections"]), 0)

    def test_mistakes(self):
        log = self.save(POPLOG)
        for flag in ("-o", "--save"):
            self.assert_refused("gc", "--read", log, flag, log, says=log)
        self.assertEqual((self.folder / log).read_text(), POPLOG)
        self.assert_refused("gc", "--read", says="needs a log")
        self.assert_refused("gc", "--level", 3, "--read", log, says="--level")
        self.assert_refused("gc", "--word-size", 6, "--read", log, says="4 or 8")
        self.assert_refused("gc", "--read", log, "--pid", 1, says="contradict")
        self.assert_refused("gc", "--read", log, "--format", "folded", says="no stacks")
        self.assert_refused("gc", log, says="put --read before", status=125)
        self.assert_refused("gc", says="needs a command", status=125)


if __name__ == "__main__":
    unittest.main()
