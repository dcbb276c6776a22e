import importlib.util
from pathlib import Path

import numpy as np
import pytest

import freshet as fr


def test_the_inversion_recovers_the_hidden_map(tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    path = Path(__file__).parents[2] / "examples/inversion/inversion.py"
    spec = importlib.util.spec_from_file_location("inversion", path)
    example = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(example)

    assert example.main(32, 12, tmp_path / "map.png") < 0.3
    red, _, blue = fr.load_png(tmp_path / "map.png", fr.float3).numpy().T
    hidden, _, found = np.array_split(red - blue, 3)
    for sign in (1, -1):  # the fast parts, and the slow
        areas = [np.count_nonzero(sign * each > 0.25) for each in (hidden, found)]
        assert areas[0] > 0 and areas[1] == pytest.approx(areas[0], rel=0.3)
