import os
import subprocess
import sys
import textwrap

import pytest

os.environ.setdefault("FRESHET_PLAN", "always")  # so that counts do not depend on the clock
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import freshet as fr


@pytest.fixture
def counted():
    """Gives the counters' growth since it was last called."""

    def growth():
        fr.finish()
        growth.before, before = fr.stats(), growth.before
        return growth.before - before

    fr.finish()
    growth.before = fr.stats()
    return growth


@pytest.fixture
def run_script(tmp_path):
    def run(text, status=0, **environment):
        path = tmp_path / "script.py"
        path.write_text("import freshet as fr, numpy as np\n" + textwrap.dedent(text))
        command = [sys.executable, path]
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def on_host():
    if fr.current_device().backend not in ("cpu", "check"):
        pytest.skip("the device has memory of its own")
