import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ["FRESHET_BUILD"])
PROGRAM = BUILD / "tests" / "cluster_program"
FAMILIES = [name for name in ("openmpi", "mpich") if list(BUILD.glob(f"lib/*freshet_{name}.so"))]

# All traffic stays in shared memory and on loopback.
LAUNCHERS = {
    "openmpi": "--host localhost:8 --oversubscribe --bind-to none --mca btl self,vader "
    "--mca oob_tcp_if_include lo",
    "mpich": "-launcher fork -hosts localhost -localhost 127.0.0.1",
}
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "UCX_TLS": "self,sm",
    "OPENBLAS_NUM_THREADS": "1",
}


class Jobs:
    """Runs programs in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def launch(self, launcher, command, split, succeeds=True):
        for old in self.folder.glob("notes.*"):
            old.unlink()
        done = subprocess.run(
            ["timeout", "-k", "5", "120", *launcher, *map(str, command)],
            cwd=self.folder,
            env=os.environ | ENVIRONMENT | {"FRESHET_SPLIT": split},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        errors = done.stderr.decode(errors="replace")
        if done.returncode == 77:
            pytest.skip(f"there are no namespaces here: {errors}")
        assert done.returncode != 124, f"it hangs: {errors}"
        assert (done.returncode == 0) == succeeds, errors
        return done

    def run(self, ranks, *words, family=None, split="always", succeeds=True, program=PROGRAM):
        """With no ranks, it runs as a plain process."""
        if ranks == 0:
            return self.launch([], [program, *words], "off", succeeds)
        family = family or FAMILIES[0]
        mpiexec = shutil.which(f"mpiexec.{family}") or "mpiexec"
        launcher = [mpiexec, *LAUNCHERS[family].split(), "-n", str(ranks)]
        return self.launch(launcher, [program, *words], split, succeeds)

    def run_on_two_hosts(self, family, *words, succeeds=True):
        launcher = [Path(__file__).with_name("two-hosts"), family or FAMILIES[0]]
        return self.launch(launcher, [PROGRAM, *words], "auto", succeeds)

    def run_script(self, ranks, text, **options):
        prelude = """
            import os, freshet as fr, numpy as np, pytest
            rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"])
            """
        (self.folder / "script.py").write_text(textwrap.dedent(prelude) + textwrap.dedent(text))
        return self.run(ranks, "script.py", program=sys.executable, **options)

    def notes(self):
        return [path.read_text() for path in sorted(self.folder.glob("notes.*"))]

    def bytes_of(self, name):
        return (self.folder / name).read_bytes()

    def names_in(self, name):
        return sorted(os.listdir(self.folder / name))


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path)


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def start(jobs):
    """A plate in start.npy that is large enough to be split, and an old saved/last.npy."""
    plate = np.random.default_rng(1).random((403, 250), np.float32)
    np.save(jobs.folder / "start.npy", plate)
    (jobs.folder / "saved").mkdir()
    (jobs.folder / "saved" / "last.npy").write_bytes(b"the last checkpoint")
    return plate
