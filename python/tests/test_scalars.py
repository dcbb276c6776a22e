import math
import pickle

import numpy as np
import pytest
from common import m, near, ramp, same

import freshet as fr


def test_integers_keep_every_digit():
    large = 2**62 + 1
    assert math.floor(fr.scalar(large)) == math.ceil(fr.scalar(large)) == large
    assert (math.floor(fr.scalar(-1.5)), math.ceil(fr.scalar(-1.5))) == (-2, -1)
    assert divmod(fr.scalar(-7), 2) == (-4, 1)
    assert (fr.scalar(3) << 2, 16 >> fr.scalar(3)) == (12, 2)


def test_an_integer_beyond_any_float_overflows():
    with pytest.raises(OverflowError):
        fr.scalar(1.0) * 10**400


def test_a_pickled_summary_is_still_one():
    assert pickle.loads(pickle.dumps(fr.summarise(fr.stream(ramp(5))))).mean == 2


def test_an_element_acts_as_a_number(counted):
    s, n = fr.stream(ramp(4) + 0.25), fr.stream(ramp(4), np.int32)
    s[1] += 1
    lazy = [
        s[1] + 1, 1 - s[1], -s[1], abs(-s[1]), s[1] * s[2], np.float32(2) * s[1], np.sqrt(s[1]),
        m.total(s) / s[0], s[1] ** 2, n[3] & 6, n[3] % 2,
    ]  # fmt: skip
    assert counted().bytes_downloaded == 0 and all(isinstance(each, fr.Scalar) for each in lazy)
    assert list(map(float, lazy)) == [3.25, -1.25, -2.25, 2.25, 5.0625, 4.5, 1.5, 32, 5.0625, 2, 1]
    assert (round(s[1]), round(s[3], 1), math.ceil(s[1]), math.trunc(s[1])) == (2, 3.2, 3, 2)
    assert (str(s[1]), s[n[2]].item(), "abc"[n[1]], 1 << n[3]) == ("2.25", 2.25, "b", 8)


def test_a_whole_stream_is_no_number():
    s = fr.stream(ramp(3))
    for formula in ("s + 1", "s[0] * s", "-s", "round(s[:1])", "np.sin(ramp(3), out=s)"):
        with pytest.raises(TypeError):
            eval(formula)
    assert same(ramp(3) + s, 2 * ramp(3)) and same(np.square(s), [0, 1, 4]) and np.max(s) == 2


def test_a_tape_follows_elements_and_composed_functions():
    a = fr.stream([2.0, 3.0, 5.5])
    with fr.Tape() as tape:
        b = a.copy()
        b[0] += np.float64(2) * b[1]
        loss = b[0] * b[1] + a[2] % 2 + a[2] // 2 + np.clip(a[2], 0, 9) * np.sign(a[0])
    assert float(loss) == 33 and near(tape.gradient(loss, a), [3, 14, 2])


@pytest.mark.parametrize(
    ("formula", "numbers"),
    [
        ("x % 0.1, x // 0.1", np.float64([-7.3, 1, 0, np.inf])),
        ("divmod(x, 3)", np.float32([-7.5, 6, -1e-9, np.nan])),
        ("divmod(x, 3)", np.int8([-128, -3, 127])),
        ("divmod(x, np.uint64(7))", np.uint64([2**64 - 1])),
        ("np.sign(x), np.clip(x, -1, 2), np.fabs(x)", np.float32([-3, 0, 1.5, 9, np.nan])),
        ("np.isnan(x), np.isinf(x), np.isfinite(x)", np.float32([1, -np.inf, np.nan])),
    ],
)
def test_composed_functions_are_lazy_and_exact(formula, numbers):
    for number, element in zip(numbers, fr.stream(numbers), strict=True):
        with np.errstate(invalid="ignore"):
            wanted = eval(formula, {"x": number, "np": np})
        results = eval(formula, {"x": element.scalar(), "np": np})
        for got, want in zip(results, wanted, strict=True):
            assert isinstance(got, fr.Scalar) and got.dtype == want.dtype and same(got, want)
