"""The same script on several MPI ranks."""

import importlib.util
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from common import ramp, same

import freshet as fr

SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "FRESHET_BACKEND": "check",
    "FRESHET_SPLIT": "always",
}


@pytest.fixture
def run_on_ranks(tmp_path):
    launcher = shutil.which("mpiexec.openmpi")
    plugin = Path(os.environ.get("FRESHET_BUILD", "build")) / "lib/libfreshet_openmpi.so"
    if launcher is None or not plugin.exists():
        pytest.skip("needs Open MPI")

    def run(ranks, text):
        path = tmp_path / "script.py"
        start = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
        start += "def say(*words): sys.stdout.write(' '.join(map(str, words)) + '\\n')\n"
        path.write_text(start + "import freshet as fr, numpy as np\n" + textwrap.dedent(text))
        here = ["--host", f"localhost:{ranks}", "--oversubscribe", "--bind-to", "none"]
        command = [launcher, *here, "-n", str(ranks), sys.executable, path]
        environment = os.environ | SETTINGS
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    return run


def test_one_process_owns_every_row():
    a = fr.zeros((5, 3))
    assert (fr.rank(), fr.ranks(), fr.own_rows(a)) == (0, 1, slice(0, 5))
    fr.assign_own(a, ramp(5, 3))
    assert same(fr.own_numpy(a), ramp(5, 3))
    with pytest.raises(ValueError, match="keeps every axis"):
        fr.own_rows(a[2])
    with pytest.raises(TypeError, match="mpi4py communicator"):
        fr.use_communicator(0)


def test_a_tape_hears_of_own_rows():
    m = fr.Module("""
        kernel void twice(float a<>, out float b<>) { b = 2 * a; }
        reduce void total(float a<>, reduce float t<>) { t += a; }""")
    a, b = fr.stream(ramp(4)), fr.zeros(4)
    with fr.Tape() as tape:
        m.twice(a, b)
        fr.assign_own(b, ramp(4))
        loss = m.total(b)
    assert same(tape.gradient(loss, [a])[0], np.zeros(4))


def test_ranks_agree_though_they_free_at_other_times(run_on_ranks):
    done = run_on_ranks(
        3,
        """
        import time
        from common import heat_in_numpy, m, near, ramp, same
        start = ramp(20, 6) % 7
        a, kept = fr.zeros(start.shape), []
        fr.assign_own(a, start[fr.own_rows(a)])
        for step in range(12):
            b = fr.zeros_like(a)
            m.heat(a, 0.2, b)
            kept += [a] * (fr.rank() == 1)
            time.sleep(0.002 * (fr.rank() == 2))
            a = b
        want = heat_in_numpy(start, 0.2, 12)
        assert near(fr.own_numpy(a), want[fr.own_rows(a)]) and near(a.numpy(), want)
        assert near(float(m.total(a[3:9])), want[3:9].sum(), 1e-4)
        assert near(a.reshape(120), want.ravel()) and near(np.from_dlpack(a), want)
        imported = fr.from_dlpack(want.copy())
        m.axpy(2, imported, imported, imported)
        assert near(imported.numpy(), 3 * want)
        say(fr.rank(), fr.stats().exchanges > 0)
        """,
    )
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.split()) == ["0", "1", "2", "True", "True", "True"]


def test_sharing_may_end_on_one_rank_alone(run_on_ranks):
    done = run_on_ranks(
        2,
        """
        import subprocess
        from common import heat_in_numpy, m, near, ramp
        start = ramp(12, 4) % 5
        memory = start.copy()
        imported, a = fr.from_dlpack(memory), fr.stream(start)
        m.heat(imported, 0.2, imported)
        b, exported = imported.copy(), np.from_dlpack(a)
        for step in range(4):
            m.heat(b, 0.2, b), m.heat(a, 0.2, a)
            if step == fr.rank():
                del imported, exported
        assert near(memory, heat_in_numpy(start, 0.2, 1))
        assert near(b.numpy(), heat_in_numpy(start, 0.2, 5))
        assert near(np.from_dlpack(a), heat_in_numpy(start, 0.2, 4))
        if fr.rank() == 0:
            subprocess.run([sys.executable, "-c", "import freshet; print(freshet.ranks())"])
        """,
    )
    assert (done.returncode, done.stdout) == (0, "1\n"), done.stderr


def test_nans_are_found_on_ranks(run_on_ranks):
    done = run_on_ranks(
        2,
        """
        from common import ramp
        m = fr.Module("kernel void root(float a<>, out float b<>) { b = sqrt(30 - a); }")
        a = fr.stream(ramp(8, 4))
        fr.find_nans()
        try:
            m.root(a, a), a.numpy()
        except fr.Error as error:
            say("root" in str(error))
        """,
    )
    assert done.stdout.split() == ["True", "True"], done.stderr


@pytest.mark.skipif(importlib.util.find_spec("mpi4py") is None, reason="needs mpi4py")
def test_an_exception_ends_a_job_on_mpi4py(run_on_ranks):
    done = run_on_ranks(
        2,
        """
        from mpi4py import MPI
        fr.use_communicator(MPI.COMM_WORLD.Split(0, -MPI.COMM_WORLD.rank))
        from common import m
        a = fr.stream(np.ones((8, 4), np.float32))
        say(MPI.COMM_WORLD.rank + fr.rank(), int(m.total(a)))
        sys.stdout.flush()
        assert fr.rank() == 0, "on purpose"
        say(float(m.total(a)))
        """,
    )
    assert sorted(done.stdout.split()) == ["1", "1", "32", "32"], done.stderr
    assert done.returncode != 0
    assert "on purpose" in done.stderr and "but rank 1 ends" in done.stderr
