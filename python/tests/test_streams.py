import copy
import pickle
import weakref

import numpy as np
import pytest
from common import m, ramp, same

import freshet as fr


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8", "c16", ">f4"]
)
@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (5,), (2, 3, 1, 4)])
def test_a_stream_keeps_shape_type_and_values(dtype, shape):
    array = ramp(*shape, dtype=dtype)
    stream = fr.stream(array)
    assert (stream.shape, stream.dtype) == (shape, np.dtype(dtype).newbyteorder("="))
    assert same(stream, array) and same(fr.zeros(shape, dtype), np.zeros(shape))


def test_a_stream_is_a_copy_of_any_layout():
    array = ramp(4, 6)
    streams = [fr.stream(each) for each in (array, array.T, array[::-1, ::2], array.tolist())]
    array += 1
    for stream, want in zip(streams, (array, array.T, array[::-1, ::2], array), strict=True):
        assert same(stream, want - 1)


def test_a_packed_struct_gets_the_layout_of_c():
    array = np.zeros(3, [("tag", "i1"), ("position", "f4", 3), ("mass", ">f8")])
    array["tag"], array["mass"] = [1, 2, 3], 0.5
    particles = fr.stream(array)
    assert particles.dtype == m.Particle and particles.dtype.itemsize == 24
    m.move(particles, (1, 2, 3), particles)
    assert same(particles.numpy()["position"], [[1, 2, 3]] * 3)
    assert same(particles.numpy()["tag"], [1, 2, 3]) and same(particles.numpy()["mass"], 0.5)


def test_fields_are_converted_by_name():
    array = np.array([(1, 2)], [("a", "i4"), ("b", "i4")])
    assert fr.stream(array, [("b", "f4"), ("a", "f8")]).numpy().tolist() == [(2, 1)]


def test_the_last_axis_may_be_the_components():
    array = ramp(4, 3)
    for stream in (fr.stream(array, fr.float3), fr.stream(array)):
        m.flip(stream, stream)
        assert same(stream, array[:, ::-1])
    assert fr.stream(array, fr.float3).shape == (4,)


@pytest.mark.parametrize(
    "at",
    [
        np.s_[1:3],
        np.s_[-1],
        np.s_[:, 2],
        np.s_[..., -2:],
        np.s_[1, :, 3],
        np.s_[1, 2, 3],
        np.s_[3:1],
        np.s_[:99],
    ],
)
def test_slices_are_views_with_the_shapes_of_numpy(at):
    array = ramp(3, 4, 5)
    stream = fr.stream(array)
    assert stream[at].shape == array[at].shape and same(stream[at], array[at])
    m.axpy(2, stream[at], fr.stream(array[at]), stream[at])
    array[at] *= 3
    assert same(stream, array)
    stream[at] = fr.stream(-array[at])
    stream[0, 1:][1:, 0] = 7
    array[at] *= -1
    array[0, 2:, 0] = 7
    assert same(stream, array)


def test_a_gather_sees_only_the_axes_of_a_slice():
    array = ramp(3, 4, 5)
    result = fr.zeros((3, 5))
    m.heat(fr.stream(array)[:, 1], 0, result)
    assert same(result, array[:, 1])


def test_an_array_is_broadcast_into_a_slice():
    stream = fr.zeros((2, 3))
    stream[:, 1:] = [1, 2]
    assert same(stream, [[0, 1, 2]] * 2)


def test_copies_are_independent():
    array = ramp(2, 6)
    stream = fr.stream(array)
    copies = [stream.copy(), copy.deepcopy(stream), pickle.loads(pickle.dumps(stream))]
    copies += [stream.astype(np.int16), stream.astype(np.complex64), stream.to(fr.devices()[-1])]
    reshaped = stream[:, 2:].reshape((-1, 2))
    m.fill(0, stream)
    assert all(same(each, array) for each in copies)
    assert same(reshaped, array[:, 2:].reshape(-1, 2))


def test_only_resampling_takes_any_shape():
    result = fr.zeros(3)
    m.axpy(0, result, fr.resampled(fr.stream(ramp(7))), result)
    assert same(result, [0, 2, 4])


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: fr.zeros((1,) * 5), ValueError, "at most 4 axes"),
        (lambda: fr.zeros(-1), ValueError, "extents"),
        (lambda: fr.zeros(2.5), TypeError, "integer"),
        (lambda: fr.zeros((2**31, 2**31)), fr.Error, "more than any memory"),
        (lambda: fr.stream(["a"]), TypeError, "cannot hold <U1"),
        (lambda: fr.stream(ramp(2, 2), fr.float3), ValueError, r"must end in the shape \(3,\)"),
        (lambda: fr.zeros(4)[::2], IndexError, "step"),
        (lambda: fr.zeros(4)[4], IndexError, "outside"),
        (lambda: fr.zeros(4)[0, 0], IndexError, "too many"),
        (lambda: fr.zeros(4)[[0]], IndexError, "not a list"),
        (lambda: fr.zeros(4).assign(fr.zeros(2)), ValueError, "shape"),
        (lambda: fr.zeros(4).reshape(3), ValueError, "cannot reshape"),
        (lambda: fr.zeros(4).reshape(2, 2), TypeError, "one tuple"),
        (lambda: fr.zeros(4).assign(np.ones(2)), ValueError, r"shape \(2,\) .* shape \(4,\)"),
        (lambda: fr.zeros(4) == 0, TypeError, "only single elements"),
        (lambda: list(fr.zeros(())), TypeError, "no length"),
        (lambda: fr.zeros(4)[True], IndexError, "not a bool"),
        (lambda: fr.zeros_like(ramp(2)), TypeError, "zeros_like takes a stream"),
        (lambda: fr.resampled(ramp(2)), TypeError, "resampled takes a stream"),
    ],
)
def test_mistakes_are_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


@pytest.mark.parametrize("dtype", [np.float32, fr.int2, m.Particle])
@pytest.mark.parametrize(
    ("target", "source"),
    [
        (np.s_[...], np.s_[1]),
        (np.s_[...], np.s_[:, 1:2]),
        (np.s_[:, 1], np.s_[0, 0, :1]),
        (np.s_[0:1, 0], np.s_[1, 2]),
        (np.s_[0, 0], np.s_[1:, 2:]),
        (np.s_[:0], np.s_[1]),
        (np.s_[:0], np.s_[1, 1, 1]),
    ],
)
def test_a_stream_is_broadcast_as_an_array_is(dtype, target, source):
    array = np.zeros((2, 3, 4), dtype)
    numbers = array["mass"] if array.dtype.names else array
    numbers[...] = ramp(*numbers.shape)
    from_stream, from_array = fr.stream(array, dtype), fr.stream(array, dtype)
    from_stream[target] = from_stream[source]
    from_array[target] = array[source]
    array[target] = array[source].copy()
    assert same(from_stream, array) and same(from_array, array)


def test_an_element_behaves_as_its_number():
    s = fr.stream(ramp(3))
    assert s[1] == 1 and s[1] != 2 and s[1] < s[2] and s[2] <= 2 and not s[1] == s[2]  # noqa: SIM201
    assert 2 in s and 3 not in s
    assert f"{s[1]:.1f}" == "1.0"
    assert complex(fr.stream([1 + 2j])[0]) == 1 + 2j
    assert s[fr.argmax(s).index] == 2
    m.fill(s[2], s)
    assert same(s, [2, 2, 2])
    assert s in weakref.WeakSet([s]) and s not in (None, "s")


def test_a_stream_moves_to_a_device_by_name():
    before = fr.current_device()
    moved = fr.stream(ramp(3)).to("check")
    assert moved.device.backend == "check" and same(moved, ramp(3))
    assert fr.current_device() == before
