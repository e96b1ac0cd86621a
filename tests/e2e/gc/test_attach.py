# labels: plain
"""`sojourn gc --pid`, on programs that the tests start."""

import os
import signal
import subprocess
import sys
import unittest

from support import SOJOURN, wait_until
from support.gc_logs import GcCase, counted_collections, java
from support.rights import excuse_bpf

PYTHON = """
import gc, sys
gc.disable()
for line in sys.stdin:
    gc.enable()
    kept = [[i] for i in range(int(line))]
    gc.collect()
    gc.disable()
    print(*(generation["collections"] for generation in gc.get_stats()), flush=True)
"""

RUBY = """
GC.disable
STDOUT.sync = true
while line = gets
  GC.enable
  kept = []
  line.to_i.times { |i| kept[i % 50000] = "item #{i}" }
  GC.start
  GC.disable
  puts GC.count
end
"""


def ask(process, amount):
    process.stdin.write(f"{amount}\n")
    process.stdin.flush()
    return process.stdout.readline()


class Attach(GcCase):
    def attach(self, target, *flags):
        tracer = self.start(SOJOURN, "gc", "--pid", target.pid, "--save", "gc.sjr", *flags)
        greeting = tracer.stderr.readline()
        if "needs BPF" in greeting or "built without" in greeting:
            tracer.wait(60)
            excuse_bpf(greeting)
        self.assertIn(f"Attached to process {target.pid}", greeting)
        return tracer

    def detach(self, tracer, sending=signal.SIGINT):
        if sending:
            tracer.send_signal(sending)
        text = tracer.stderr.read()
        self.assertEqual(tracer.wait(), 0, text)
        profile = self.read_profile(self.sojourn("report", "--format", "json", "gc.sjr").stdout)
        self.assertEqual(text.count(";;; GC-"), len(profile["collections"]))
        self.assertEqual(profile["warnings"] + profile["drops"], [])
        return profile["collections"]

    def start_jvm(self, *options):
        target = self.start(*java("Serial", *options), "serve", stdin=subprocess.PIPE)
        target.stdout.readline()
        self.addCleanup(lambda: target.returncode is None and target.communicate())
        return target

    @staticmethod
    def our_logs(target):
        folder = f"/proc/{target.pid}/fd"
        paths = [os.path.realpath(f"{folder}/{name}") for name in os.listdir(folder)]
        return [path for path in paths if "sojourn-gc-" in path]

    def test_a_jvm_is_left_as_it_was(self):
        target = self.start_jvm("-Xlog:gc:file=own.log")
        before = counted_collections(ask(target, 50))
        tracer = self.attach(target)
        (log,) = self.our_logs(target)
        after = counted_collections(ask(target, 100))
        self.assertEqual(len(self.detach(tracer)), after - before)
        self.assertEqual(self.our_logs(target), [])
        self.assertFalse(os.path.exists(log))
        outputs = self.execute("jcmd", target.pid, "VM.log", "list").stdout
        self.assertEqual(outputs.count("file="), 1, outputs)
        last = counted_collections(ask(target, 0))
        self.assertEqual(target.communicate(), ("", ""))
        self.assertEqual((self.folder / "own.log").read_text().count("Pause"), last)

    def test_the_trace_ends_with_the_jvm(self):
        target = self.start_jvm()
        tracer = self.attach(target)
        count = counted_collections(target.communicate("50\n")[0])
        self.assertEqual(len(self.detach(tracer, sending=None)), count)

    def test_a_killed_tracer_still_leaves_the_jvm_as_it_was(self):
        target = self.start_jvm()
        tracer = self.attach(target)
        (log,) = self.our_logs(target)
        tracer.kill()
        wait_until(lambda: not os.path.exists(log), "the log is gone")
        self.assertEqual(self.our_logs(target), [])
        self.assertIn("the collections were lost", self.sojourn("recover").stdout)

    def test_a_jvm_that_forbids_it_is_not_signalled(self):
        target = self.start_jvm("-XX:+DisableAttachMechanism")
        self.assert_refused("gc", "--pid", target.pid, says="DisableAttachMechanism")
        self.assertEqual(target.communicate(), ("", ""))

    def test_python(self):
        target = self.start(sys.executable, "-c", PYTHON, stdin=subprocess.PIPE)
        before = map(int, ask(target, 0).split())
        tracer = self.attach(target)
        after = map(int, ask(target, 50000).split())
        kinds = [each["kind"] for each in self.detach(tracer)]
        self.assertEqual([kinds.count(f"generation {i}") for i in range(3)],
                         [new - old for old, new in zip(before, after)])
        self.assertGreater(len(kinds), 10)
        self.assertTrue(ask(target, 1000))

    def test_ruby(self):
        target = self.start("ruby", "--disable-gems", "-e", RUBY, stdin=subprocess.PIPE)
        before = int(ask(target, 0))
        tracer = self.attach(target)
        after = int(ask(target, 500000))
        collections = self.detach(tracer)
        self.assertEqual(len(collections), after - before)
        self.assertGreater(max(each["pauses"] for each in collections), 1)
        self.assertTrue(ask(target, 1000))

    def test_it_can_end_by_itself(self):
        tracer = self.attach(self.start_jvm(), "--duration", 1)
        self.assertEqual(self.detach(tracer, sending=None), [])

    def test_other_processes_are_refused(self):
        target = self.start("cat", stdin=subprocess.PIPE)
        ask(target, 0)
        self.assert_refused("gc", "--pid", target.pid, says="is no JVM, CPython or Ruby")
        self.assertEqual(ask(target, 1), "1\n")
        self.assert_refused("gc", "--pid", 2**31 - 1, says="there is no process")


if __name__ == "__main__":
    unittest.main()
