# labels: plain alone
"""Node: JavaScript's functions on and off the CPU, workers, the thread pool and the idle loop."""

import json
import os
import pathlib
import shutil
import subprocess
import unittest

from support import SOJOURN, SOURCE
from support.wall import WallCase, inside, total, verdict

SHOP = SOURCE / "tests" / "programs" / "languages" / "shop.js"
NODE = os.environ.get("SOJOURN_TEST_NODE", "node")


def without_maglev():
    """That compiler keeps no table of what it inlined where, not even for --cpu-prof."""
    known = subprocess.check_output([NODE, "--v8-options"], text=True).split()
    return ["--no-maglev"] if "--maglev" in known else []


def on_cpu(profile, function):
    return total(inside(profile, function, "run"))


class Node(WallCase):
    def shop(self, scenario, *options):
        return self.sample(NODE, *options, SHOP, scenario)

    def test_time_of_functions_that_block_the_loop(self):
        result = self.shop("turns")
        profile = result.profile
        thread_ns = profile["processes"][0]["elapsed_ns"]
        for function, ns in json.loads(result.stdout).items():
            # Where a thread stood while it waited for a CPU is only estimated.
            unsure_ns = total(sample for sample in profile["wall_samples"]
                              if sample["state"] == "ready"
                              and sample["tid"] == profile["processes"][0]["pid"])
            self.assertAlmostEqual(total(inside(profile, function)), ns,
                                   delta=0.03 * thread_ns + unsure_ns, msg=function)

        line = SHOP.read_text().splitlines().index("    größe() {") + 1
        texts = "\n".join(each["text"] for each in profile["bottlenecks"])
        self.assertIn(f" in größe (shop.js:{line})", texts)
        self.assertIn("waiting for a timer in uv_run", texts)

    def test_each_tier_and_inlined_functions(self):
        for options in [], ["--jitless"], ["--sparkplug", "--always-sparkplug", "--no-opt"]:
            with self.subTest(options=options):
                profile = self.shop("inlined", *without_maglev(), *options).profile
                self.assertGreater(on_cpu(profile, "mix"), 0.9 * on_cpu(profile, "repeat"))
                self.assertAlmostEqual(on_cpu(profile, "heavy") / on_cpu(profile, "both"), 0.75,
                                       delta=0.2)
                heavy = inside(profile, "heavy", "run")
                stack = max(heavy, key=lambda each: each["wall_ns"])["stack"]
                self.assertEqual(stack[stack.index("mix"):][:4], ["mix", "heavy", "both", "repeat"])

    def test_closures_that_the_collector_moves_get_no_wrong_name(self):
        profile = self.shop("closures").profile
        for name, other in ("left", "makeRight"), ("right", "makeLeft"):
            self.assertGreater(on_cpu(profile, name), 0.15 * on_cpu(profile, "repeat"))
            for sample in inside(profile, name):
                self.assertNotIn(other, sample["stack"])

    def test_loop_leads_to_the_thread_pool(self):
        profile = self.shop("pool").profile
        line = verdict(profile)
        self.assertEqual(line["state"], "run")
        self.assertIn("PBKDF2", " ".join(line["stack"]))
        self.assertNotEqual(line["tid"], profile["processes"][0]["pid"])

    def test_loop_leads_to_a_worker(self):
        profile = self.shop("worker", *without_maglev()).profile
        line = self.assert_verdict(profile, "run", None, "mix", least_share=0.3)
        self.assertIn("running in mix (shop.js:7)", line["text"])
        self.assertNotEqual(line["tid"], profile["processes"][0]["pid"])

    def test_idle_loop_is_idle(self):
        profile = self.shop("serve").profile
        waits = inside(profile, "node::Start(int, char**)", "sleep")
        self.assertGreater(total(each for each in waits if each["idle"]), 0.4e9)
        self.assertLess(sum(line["ns"] for line in profile["bottlenecks"]
                            if line["cause"] in ("poll", "timer", "network")), 0.2e9)

    def test_process_that_was_running_already(self):
        node = self.start(NODE, "-e", "(function nap() { console.log('ready');"
                          "require('child_process').execFileSync('sleep', ['60']) })()")
        node.stdout.readline()
        self.execute(SOJOURN, "run", "--no-save", "-o", "profile.json", "--pid", str(node.pid),
                     "--duration", "1")
        self.assertGreater(total(inside(self.read_wall_profile(), "nap")), 0.3e9)

    def test_busy_program_is_unharmed(self):
        plain = self.execute(NODE, SHOP, "busy", status=3)
        result = self.sample(NODE, SHOP, "busy", status=3)
        self.assertEqual(result.stdout, plain.stdout)
        self.assertEqual(os.listdir(self.folder), ["profile.json"])
        pid = result.profile["processes"][0]["pid"]
        self.assertFalse(pathlib.Path(f"/tmp/perf-{pid}.map").exists())

    def test_unknown_version_gets_native_frames_or_those_of_its_perf_map(self):
        """The program is a copy of Node in which a published offset has another name."""
        node = pathlib.Path(shutil.which(NODE))
        libraries = subprocess.check_output(["ldd", node], text=True).split()
        source = next((pathlib.Path(word) for word in libraries if "/libnode." in word), node)
        copy = self.folder / source.name
        copy.write_bytes(source.read_bytes().replace(b"_off_fp_function", b"_off_fp_renamed_"))
        copy.chmod(0o755)

        # In its own folder, Node's RPATH would lead it to the original library.
        program = copy if source == node else shutil.copy(node, self.folder)
        command = (program, "--perf-basic-prof", SHOP, "inlined")
        env = {**self.agents_for(command), "LD_LIBRARY_PATH": f"{self.folder}:{source.parent}"}
        profile = self.sample(*command, env=env).profile
        os.unlink(f"/tmp/perf-{profile['processes'][0]['pid']}.map")
        self.assertEqual(" ".join(profile["warnings"]).count("does not know its build of V8"), 1)
        self.assertFalse(inside(profile, "mix"))
        mapped = [sample for sample in profile["wall_samples"] if "shop.js" in sample["stack"][0]]
        self.assertGreater(total(mapped), 0.4e9)


if __name__ == "__main__":
    unittest.main()
