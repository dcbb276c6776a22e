from pathlib import Path

import numpy as np
import pytest

import freshet as fr


@pytest.fixture
def finding():
    fr.find_nans()
    yield
    fr.find_nans(False)


@fr.kernel
def root(a: fr.In[float]) -> float:
    return np.sqrt(a)


def test_the_first_nan_names_its_python_line(finding):
    line = Path(__file__).read_text().splitlines().index("    return np.sqrt(a)") + 1
    y = root(fr.stream(np.float32([4, -1])))
    with pytest.raises(fr.Error, match=rf"test_insight.py:{line}: call \d+ .* \(1\): sqrt\(-1\)"):
        y.numpy()
    assert y.numpy()[0] == 2


def test_a_shared_array_is_replayed_as_it_was(finding, on_host):
    m = fr.Module("kernel void step(out float a<>) { a = log(a); }")
    x = fr.from_dlpack(np.full(4, 2, np.float32))
    with pytest.raises(fr.Error, match=r"log\(-0.3665\d*\) = nan\n  That was call 3 of 'step'"):
        for _ in range(5):
            m.step(x)
        fr.finish()


def test_a_device_is_chosen_by_its_id():
    own = fr.current_device()
    with own:
        fr.use_device("check:0")
        assert (fr.current_device().backend, fr.current_device().index) == ("check", 0)
        with pytest.raises(ValueError, match=r"'check:1'; there are .*check:0"):
            fr.use_device("check:1")


def test_a_series_lands_on_the_device_of_its_items(counted):
    other = fr.devices()[-1]
    if other == fr.current_device():
        pytest.skip("the test runs on the last device")
    with other:
        items = fr.stream(np.float32([1, 2]))
    series = fr.Series(np.float64)
    assert fr.sum(items, out=series.next()).device == other
    for _ in range(1030):
        series.append(fr.sum(items))
    assert counted().bytes_downloaded == 0
    assert series.numpy().tolist() == [3] * 1031
