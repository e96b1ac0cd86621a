"""A machine that is short of things, a program that damages its data, and a hostile neighbour."""
import os
import resource
import shutil
import stat
import subprocess
import unittest

from support import BUILD, NOBODY, PLAIN_BUILD, SOJOURN, Case, program, regions

UNRULY = program("unruly")


def limited(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


class Shortages(Case):
    def in_small_tmpfs(self, kilobytes, script, **options):
        """Runs a script with a tmpfs of its own at ./small."""
        isolate = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
        if subprocess.run([*isolate, "true"], capture_output=True).returncode:
            self.skipTest("mounting needs root or user namespaces")
        (self.folder / "small").mkdir()
        mount = f"mount -t tmpfs -o size={kilobytes}k none small\n"
        return self.execute(*isolate, "sh", "-ec", mount + script, SOJOURN, UNRULY, **options)

    def test_shared_memory_fills_up(self):
        result = self.in_small_tmpfs(
            256, 'SOJOURN_TMPDIR=small "$0" run -o profile.json "$1" many_regions 3000; ls small')
        self.assertEqual(result.stdout, "alive\n")
        profile = self.read_profile((self.folder / "profile.json").read_text())
        self.assertTrue(100 < len(regions(profile)) < 3000)
        self.assertIn("SOJOURN_TMPDIR", profile["drops"][0]["remedy"])

    def test_shared_memory_is_full_from_the_start(self):
        result = self.in_small_tmpfs(4, 'echo >small/filler\n'
                                     'SOJOURN_TMPDIR=small "$0" run "$1" many_regions 3; ls small')
        self.assertEqual(result.stdout, "alive\nfiller\n")
        self.assertIn("regions were not measured", result.stderr)

    def test_unusable_dev_shm_is_passed_over(self):
        result = self.in_small_tmpfs(4, 'mount --bind small /dev/shm; unset SOJOURN_TMPDIR\n'
                                     'TMPDIR=$PWD "$0" run "$1" many_regions 3')
        self.assertRegex(result.stderr, r"(?m)^step 2 ")

    def test_disk_is_full(self):
        result = self.in_small_tmpfs(8, '"$0" run --save small/x.sjr "$1" many_regions 3',
                                     status=125)
        self.assertIn("No space left on device; `sojourn recover", result.stderr)
        self.sojourn("recover", "--save", "x.sjr")
        self.assertRegex(self.sojourn("report", "x.sjr").stdout, r"(?m)^step 2 ")

    def test_few_descriptors(self):
        for limit in range(4, 20):
            result = self.sojourn("run", "--no-save", UNRULY, "many_regions", 3, status=None,
                                  preexec_fn=limited(resource.RLIMIT_NOFILE, limit))
            if result.returncode == 125:
                self.assertRegex(result.stderr, r"\Asojourn: .*Too many open files.*\n\Z")
            else:
                self.assertEqual((result.returncode, result.stdout), (0, "alive\n"), result.stderr)
        self.assertRegex(result.stderr, r"(?m)^step 2 ")

    def test_memory_cap(self):
        # A sanitizer needs terabytes of address space, so the program is a plain build's.
        unruly = PLAIN_BUILD / UNRULY.relative_to(BUILD)
        result = self.measure("sh", "-c", 'ulimit -v 16000; exec "$0" many_regions 20000', unruly)
        self.assertEqual(result.stdout, "alive\n")
        self.assertTrue(100 < len(regions(result.profile)) < 20000)
        self.assertIn("no memory", result.profile["drops"][0]["what"])


class Damage(Case):
    def test_program_scribbles_over_its_segment(self):
        for seed in range(30):
            result = self.measure(UNRULY, "scribbles", seed, 4 ** (seed % 6))
            self.assertEqual((result.stdout, result.stderr), ("alive\n", ""))
        self.assertIn("overw", str(result.profile["drops"]))


@unittest.skipUnless(os.geteuid() == 0, "acting as a second user needs root")
class Neighbours(Case):
    def as_neighbour(self, script, *arguments, **options):
        return self.execute("sh", "-c", script, *arguments, user=NOBODY, cwd="/", **options)

    def test_another_user_can_neither_read_nor_plant(self):
        self.shared_memory.chmod(0o1777)
        sojourn = self.start(SOJOURN, "run", program("lifecycle"), "hangs", stdin=subprocess.PIPE,
                             umask=0)
        sojourn.stdout.readline()
        session, = self.shared_memory.iterdir()
        for path in session.iterdir():
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
            self.as_neighbour('cat "$0"', path, status=1)
        self.as_neighbour('ln -s /etc/passwd "$0/1-1"', session, status=1)
        decoy = self.shared_memory / "sojourn-0-decoy1"
        shutil.copytree(session, decoy, copy_function=os.link)
        sojourn.communicate()
        os.chown(decoy, NOBODY, NOBODY)
        self.as_neighbour('ln -s "$0" "$1"', self.folder, self.shared_memory / "sojourn-0-decoy2")
        self.assertEqual(self.sojourn("recover").stdout, "Nothing to recover.\n")
        self.assertTrue((self.folder / "sojourn.sjr").exists())
        shutil.rmtree(decoy)
        (self.shared_memory / "sojourn-0-decoy2").unlink()


unittest.main()
