# labels: plain alone
"""Rust's, parking_lot's and Abseil's locks, which bypass libc; and Rust's other waits."""

import pathlib
import re
import subprocess
import tempfile
import unittest

from support import SOURCE
from support.wall import WallCase, inside, total

PROGRAMS = SOURCE / "tests" / "programs" / "languages"
REGISTRY = pathlib.Path("/usr/share/cargo/registry")
LIBC_FEATURES = ("priv_mod_use", "union", "const_size_of", "align", "core_cvoid", "packedN",
                 "cfg_target_vendor")
CRATES = ("cfg-if", "scopeguard", "smallvec", "libc", "lock_api", "parking_lot_core", "parking_lot")


def build_parking_lot(folder):
    """From Debian's sources, without cargo. Returns the options that link with it."""
    options = ["-L", folder]
    for crate in CRATES:
        source = max(REGISTRY.glob(f"{crate}-[0-9]*"))
        manifest = (source / "Cargo.toml").read_text()
        edition = [*re.findall(r'^edition = "(\d+)"', manifest, re.M), "2015"][0]
        name = crate.replace("-", "_")
        subprocess.run(["/usr/bin/rustc", "--cap-lints=allow", "-O", "--crate-type=rlib",
                        f"--crate-name={name}", f"--edition={edition}", *options,
                        *(f"--cfg=libc_{each}" for each in LIBC_FEATURES),
                        '--cfg=feature="atomic_usize"',
                        source / "src" / "lib.rs"], cwd=folder, check=True)
        options += ["--extern", f"{name}={folder}/lib{name}.rlib"]
    return options


class FutexLocks(WallCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.built = pathlib.Path(folder.name)
        cls.queues = cls.build("queues", "rustc")

    @classmethod
    def build(cls, name, *compiler):
        subprocess.run([*compiler, "--edition=2021", "-O", "-o", cls.built / name,
                        PROGRAMS / "queues.rs"], check=True)
        return cls.built / name

    def check_locks(self, command, lock, rows):
        """`rows` has the event, access and caller of each that there may be."""
        result = self.sample(*command)
        profile = result.profile
        found = [row for row in profile["locks"] if row["count"] is None]
        self.assertEqual({row["lock"] for row in found}, {lock})
        for row in found:
            self.assertIn((row["event"], row.get("access"), row["caller"]), rows)
        self.assertTrue(all("total_ns" in row["estimated"] for row in found))

        time = profile["processes"][0]["time"]
        waited_ns = sum(row["total_ns"] for row in found)
        self.assertAlmostEqual(waited_ns, int(result.stdout),
                               delta=0.1 * int(result.stdout) + time["ready_ns"])
        self.assertAlmostEqual(waited_ns, time["lock_ns"], delta=0.01 * waited_ns)
        # It is the holder's sleep that sets the time.
        self.assert_verdict(profile, "sleep", "timer", least_share=0.25)

    def check_rust(self, program, library):
        self.check_locks([program, "mutex"], f"{library}::Mutex",
                         {("adaptive-block", None, "queues::update")})
        self.check_locks([program, "rwlock"], f"{library}::RwLock",
                         {("rw-block", "read", "queues::look_up"),
                          ("rw-block", "write", "queues::rewrite")})

    def test_std(self):
        self.check_rust(self.queues, "std::sync")

    def test_parking_lot(self):
        self.check_rust(self.build("parked", "/usr/bin/rustc", "--cfg=parking_lot",
                                   *build_parking_lot(self.built)), "parking_lot")

    def test_abseil(self):
        self.execute("g++", "-O2", PROGRAMS / "abseil.cc", "-labsl_synchronization", "-pthread")
        self.check_locks(["./a.out"], "absl::Mutex", {("adaptive-block", None, "update")})

    def test_lockstat_marks_them_as_estimates(self):
        text = self.sojourn("lockstat", "--user", self.queues, "mutex").stdout
        self.assertRegex(text, r"an estimate: Adaptive mutex block, ~\d")
        self.assertRegex(text, r"100% +100% +\d+ std::sync::Mutex +queues::update")

    def test_channels_and_condvars_lead_to_the_sender(self):
        for way in "channel", "condvar":
            with self.subTest(way=way):
                profile = self.sample(self.queues, way).profile
                self.assert_verdict(profile, "sleep", "timer", "queues::produce")
                self.assertEqual(total(inside(profile, "queues::main", "lock")), 0)


if __name__ == "__main__":
    unittest.main()
