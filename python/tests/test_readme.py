"""The README's two quick starts, run as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import freshet as fr

README = (Path(__file__).parents[2] / "README.md").read_text()


def follow(name, folder):
    """Saves the listing of that name and runs its command. Returns the picture that it writes."""
    name = re.escape(name)
    listing = re.search(rf"^```\w+\n((?://|#) ({name})\n.*?)^```", README, re.M | re.S)
    (folder / listing[2]).write_text(listing[1])
    promise = re.search(rf"^(\w+) (.*{name}) +# prints (\d+), and writes (\S+)$", README, re.M)
    program, arguments, printed, picture = promise.groups()
    programs = {"python": sys.executable, "freshet": Path(fr.__file__).parent / "bin/freshet"}
    done = subprocess.run(
        [programs[program], *arguments.split()],
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stdout) == (0, printed + "\n"), done.stderr
    return folder / picture


@pytest.fixture(scope="module")
def plate():
    t = np.zeros((200, 200))
    t[50:150, 80:120] = 1
    for _ in range(500):
        p = np.pad(t, 1, mode="edge")
        t = (p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1]) / 4
    return t


def test_the_cpp_program_draws_the_plate(tmp_path, plate):
    picture = fr.load_png(follow("heat.br", tmp_path), np.float32)
    np.testing.assert_allclose(picture.numpy(), plate, atol=1e-4)


def test_the_python_program_plots_the_plate(tmp_path, plate):
    colours = pytest.importorskip("matplotlib").colormaps["viridis"]
    picture = fr.load_png(follow("heat.py", tmp_path), fr.float3).numpy()
    # The plot is the block of coloured pixels; its frame, labels and margins are grey.
    rows, columns = np.nonzero(np.ptp(picture, axis=2) > 0.1)
    centres = np.arange(10, 200, 20)
    ys, xs = (each.min() + centres * np.ptp(each) // 199 for each in (rows, columns))
    wanted = colours(plate[np.ix_(centres, centres)] / plate.max())[..., :3]
    np.testing.assert_allclose(picture[np.ix_(ys, xs)], wanted, atol=0.08)
