"""Files and lists lose nothing but a float's last digits."""

import numpy as np
import pytest
from common import m, ramp, same

import freshet as fr


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(array, dtype):
        np.save(tmp_path / "a.npy", array)
        return fr.load_npy(tmp_path / "a.npy", dtype).numpy()

    return saved_and_loaded


@pytest.mark.parametrize(
    ("value", "dtype", "words"),
    [
        (1.7, "i4", "1.7, whose fraction"),
        (0.5, "?", "0.5, whose fraction"),
        (2, "?", "2, which does not fit bool"),
        (300, "u1", "300, which does not fit uint8"),
        (-1, "u8", "-1, which does not fit"),
        (np.uint64(2**63), "i8", "does not fit"),
        (2.0**63, "i8", "does not fit"),
        (np.float32(2**31), "i4", "does not fit"),
        (np.nan, "i4", "nan, which does not fit"),
        (-np.inf, "i4", "inf, which does not fit"),
        (1e300, "f4", "does not fit float32"),
        (65520, "f2", "does not fit float16"),
        (1e300j, "c8", "does not fit complex64"),
        (1 + 2j, "f4", "whose imaginary part"),
        (1 + 2j, "i4", "whose imaginary part"),
    ],
)
def test_a_load_names_the_element_that_would_be_lost(load, value, dtype, words):
    array = np.zeros((2, 3), np.asarray(value).dtype)
    array[1, 2] = value
    with pytest.raises(fr.FileError, match=rf"a.npy': element \[1, 2\] is .*{words}"):
        load(array, dtype)


def test_a_load_keeps_what_fits(load):
    assert same(load([-(2.0**63), -0.0, 3.0], "i8"), [-(2**63), 0, 3])
    assert same(load(np.array([0, 255], ">i8"), "u1"), [0, 255])
    assert same(load([0.1, np.inf, np.nan, 1e-300], "f4"), np.float32([0.1, np.inf, np.nan, 0]))
    assert same(load([1 + 0j, 0], "?"), [True, False]) and load(2.0, "i1") == 2
    assert same(load(np.array([1 + 2j, 3j], ">c16"), fr.float2), [[1, 2], [0, 3]])
    assert same(load(ramp(3, 2, 2, dtype="f8"), fr.float2x2)["row"], ramp(3, 2, 2))


def test_fields_are_checked_too(load, tmp_path):
    records = np.zeros(3, [("z", "c16"), ("inner", [("n", "f8", 2)]), ("turn", "i4", (2, 2))])
    records["z"], records["inner"]["n"], records["turn"] = 1 + 2j, 7, 4
    wanted = [("inner", [("n", "u1", 2)]), ("z", "f4", 2), ("turn", fr.float2x2)]
    loaded = load(records, wanted)
    assert same(loaded["inner"]["n"], 7) and same(loaded["z"], [[1, 2]] * 3)
    assert same(loaded["turn"]["row"], 4)
    records["inner"]["n"][2, 1] = 256
    np.savez(tmp_path / "b.npz", records)
    with pytest.raises(fr.FileError, match=r"element \[2, 1\] of the field 'inner.n' is 256"):
        fr.load_npz(tmp_path / "b.npz", dtype=wanted)
    for array, dtype, words in (
        (records, [("other", "f4")], "no field 'other'"),
        (records, [("turn", "i4", 2)], "has the shape"),
        (records[["z"]], "c16", "it holds {z"),
        (ramp(3), wanted, "it holds float32"),
        (ramp(4), fr.float3, "must end in the shape"),
    ):
        with pytest.raises(fr.FileError, match=words):
            load(array, dtype)


def test_a_field_is_not_broadcast_across_records():
    with pytest.raises(ValueError, match=r"'v' has the shape \(\), not \(3,\)"):
        fr.stream(ramp(3).view([("v", "f4")]), [("v", "f4", 3)])


def test_a_list_argument_must_survive():
    same_long = fr.Module("kernel long same_long(long n<>) { return n; }").same_long
    assert same(same_long([2**63 - 1, 2.0]), [2**63 - 1, 2])
    with pytest.raises(TypeError, match=r"argument 'n': element \[1\] is 1.5, whose fraction"):
        same_long([1, 1.5])
    with pytest.raises(OverflowError, match="does not fit float32"):
        m.total([1e300])
    moved = fr.zeros(1, m.Particle)
    m.move([(1, (0, 1, 2), 0.1)], (1, 1, 1), moved)
    assert same(moved.numpy()["position"], [[1, 2, 3]])
    with pytest.raises(TypeError, match=r"field 'tag' is 1\.5"):
        m.move([(1.5, (0, 1, 2), 0.1)], (1, 1, 1), moved)
