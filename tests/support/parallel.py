"""For the tests of unchanged MPI and OpenMP programs, built by each implementation."""

import functools
import pathlib
import subprocess
import tempfile

from support import SOJOURN
from support.wall import WallCase

SOURCES = pathlib.Path(__file__).parents[1] / "programs/parallel"
BUILT = tempfile.TemporaryDirectory(prefix="sojourn-parallel-")
OPEN_MPI = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
            "OMPI_MCA_rmaps_base_oversubscribe": 1, "OMPI_MCA_hwloc_base_binding_policy": "none",
            "OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1"}


@functools.cache
def build(compiler, *arguments):
    output = tempfile.mkdtemp(dir=BUILT.name) + "/model"
    if compiler.endswith("openmpi"):  # Debian's wrappers otherwise link the default MPI's library.
        folders = subprocess.check_output(["mpicc.openmpi", "--showme:libdirs"], text=True)
        arguments += tuple("-L" + folder for folder in folders.split())
    subprocess.run([compiler, "-O1", "-g", "-o", output, *arguments], cwd=SOURCES, check=True,
                   capture_output=True)
    return output


class JobCase(WallCase):
    mpi = "mpich"

    def build(self, *arguments, compiler="mpicc"):
        return build(f"{compiler}.{self.mpi}", *arguments)

    def mpirun(self):
        return f"mpirun.{self.mpi}", "-n", 2

    def job(self, *command, before=(), status=0):
        """Each rank under a `sojourn` of its own. The result has their merged `profile`."""
        result = self.execute(*self.mpirun(), *before, SOJOURN, "run", "--", *command,
                              env=OPEN_MPI, status=status)
        if status == 0:
            result.profile = self.merged()
        return result

    def merged(self):
        self.sojourn("report", "-o", "profile.json", "sojourn.0.sjr", "sojourn.1.sjr")
        return self.read_wall_profile()


def calls_of(profile, function, rank):
    return [call for call in profile["mpi_calls"] if call["function"] == function
            and profile["processes"][call["process"]]["rank"] == rank]
