# labels: plain
"""Ranks leave their recordings however the job ends."""

import fcntl
import os
import pathlib
import signal
import unittest

from support import SOJOURN, wait_until
from support.parallel import JobCase, calls_of


def children(pid):
    listed = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {pathlib.Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in listed}


class Launchers(JobCase):
    def test_a_rank_that_aborts_or_crashes(self):
        for self.mpi, scene in ("mpich", "abort"), ("mpich", "crash"), ("openmpi", "abort"):
            with self.subTest(mpi=self.mpi, scene=scene):
                self.job(self.build("mpi_scenes.c"), scene, status=None)
                paths = [self.folder / f"sojourn.{rank}.sjr" for rank in (0, 1)]
                wait_until(lambda: all(path.exists() for path in paths) and any(
                    call.get("open") for call in calls_of(self.merged(), "MPI_Barrier", 0)),
                    "both recordings, with rank 0 in its last barrier")
                wait_until(lambda: not os.listdir(self.shared_memory), "the folders to go")
                for path in paths:
                    path.unlink()

    def test_ranks_of_each_launcher_keep_apart(self):
        for rank, job in ("PMI_ID", "PMI_PORT"), ("PALS_RANKID", "PALS_APID"), (
                "FLUX_TASK_RANK", "FLUX_JOB_ID"):
            for number in 0, 1:
                self.sojourn("run", "--", "true", env={rank: number, job: job.lower()})
            self.assertEqual([(run["rank"], run["job"]) for run in self.merged()["runs"]],
                             [(0, job.lower()), (1, job.lower())])


class OneRank(JobCase):
    def start_rank(self):
        """Returns once its keeper has saved what there is."""
        recording = self.folder / "sojourn.3.sjr"
        self.sojourn("run", "--", "true", env={"PMI_RANK": 3})
        self.earlier = recording.read_bytes()
        rank = self.start(SOJOURN, "run", "--", "sleep", "600", env={"PMI_RANK": 3})
        wait_until(lambda: (self.folder / "sojourn.3.sjr.old").exists() and recording.exists(),
                   "a first recording")
        return rank

    def saved(self):
        self.assertEqual(sorted(path.name for path in self.folder.glob("*.sjr*")),
                         ["sojourn.3.sjr", "sojourn.3.sjr.old"])
        self.assertEqual((self.folder / "sojourn.3.sjr.old").read_bytes(), self.earlier)
        return self.read_profile(self.sojourn("report", "--format", "json", "sojourn.3.sjr").stdout)

    def test_every_process_is_killed_at_once(self):
        rank = self.start_rank()
        family = children(rank.pid)
        for pid in family["rank-keeper"], rank.pid, family["sleep"]:
            os.kill(pid, signal.SIGKILL)
        rank.communicate()
        profile = self.saved()
        self.assertEqual(profile["runs"][0]["command"], "sleep 600")
        self.assertGreater(profile["processes"][0]["causes"]["timer"], 0)
        self.assertIn("had not ended", " ".join(profile["warnings"]))
        self.sojourn("recover", "--discard")

    def test_sojourn_is_killed_as_it_finishes(self):
        """Its report cannot be written, since the pipe is full."""
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        self.sojourn("run", "--", "true", env={"PMI_RANK": 3})
        self.earlier = (self.folder / "sojourn.3.sjr").read_bytes()
        rank = self.start(SOJOURN, "run", "--format=json", "-o-", "--", "sleep", "0",
                          env={"PMI_RANK": 3}, stdout=writer)
        os.close(writer)
        wait_until(lambda: "pipe" in pathlib.Path(f"/proc/{rank.pid}/wchan").read_text() and
                   (self.folder / "sojourn.3.sjr.old").exists(), "it has saved")
        rank.kill()
        rank.communicate()
        self.assertEqual(self.saved()["runs"][0]["command"], "sleep 0")
        self.assertEqual(os.listdir(self.shared_memory), [])

    def test_the_last_recording_replaces_the_keepers(self):
        rank = self.start_rank()
        rank.terminate()
        rank.communicate()
        profile = self.saved()
        self.assertEqual(profile["runs"][0]["signal"], signal.SIGTERM)
        self.assertNotIn("had not ended", " ".join(profile["warnings"]))


if __name__ == "__main__":
    unittest.main()
