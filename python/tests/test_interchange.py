import gc
import weakref

import numpy as np
import pytest
from common import heat_in_numpy, m, near, ramp, same

import freshet as fr


class Library:
    """What the tests need of NumPy, PyTorch, JAX or CuPy, on the current device."""

    def __init__(self, name):
        self.name, self.is_on_gpu = name, fr.current_device().backend == "cuda"
        if fr.current_device().backend == "opencl" or name == (
            "numpy" if self.is_on_gpu else "cupy"
        ):
            pytest.skip("it cannot share this device's memory")
        self.module = pytest.importorskip("jax.numpy" if name == "jax" else name)
        self.is_mutable = name != "jax"

    def array(self, values):
        if self.name == "torch":
            return self.module.tensor(values, device="cuda" if self.is_on_gpu else "cpu")
        return self.module.array(values)

    def numpy(self, array):
        return (
            array.get()
            if self.name == "cupy"
            else np.array(array.cpu().numpy() if self.name == "torch" else array)
        )

    def address(self, array):
        ways = {
            "numpy": "a.ctypes.data",
            "torch": "a.data_ptr()",
            "cupy": "a.data.ptr",
            "jax": "a.unsafe_buffer_pointer()",
        }
        return eval(ways[self.name], {"a": array})


@pytest.fixture(params=["numpy", "torch", "jax", "cupy"])
def library(request):
    return Library(request.param)


@pytest.fixture(params=["numpy", "torch", "cupy"])
def mutable(request):
    return Library(request.param)


def test_an_import_sweeps_without_a_transfer(library, counted):
    start = np.random.default_rng(3).random((1024, 1024), np.float32)
    array = library.array(start)
    a, b = fr.from_dlpack(array, copy=False), fr.zeros(start.shape)
    for _ in range(6):
        m.heat(a, 0.2, b)
        m.heat(b, 0.2, a)
    growth, want = counted(), heat_in_numpy(start, 0.2, 12)
    assert growth.calls_swept >= 8 and growth.bytes_uploaded == growth.bytes_downloaded == 0
    assert near(library.numpy(array), want if library.is_mutable else start)
    assert near(a, want)


def test_a_chain_fuses_through_an_import(mutable, counted):
    array = mutable.array(ramp(10_000))
    x = fr.from_dlpack(array)
    for _ in range(3):
        m.axpy(1, x, x, x)
    assert counted().launches == 1
    assert same(mutable.numpy(array), 8 * ramp(10_000))


@pytest.mark.parametrize("size", [10, 100_000])
def test_the_two_sides_take_turns(mutable, size):
    array = mutable.array(ramp(size))
    x, doubled, quadrupled = fr.from_dlpack(array), fr.zeros(size), fr.zeros(size)
    for turn in range(3):
        m.axpy(1, x, x, doubled)
        m.axpy(1, doubled, doubled, quadrupled)
        before = x.copy()
        assert same(x, ramp(size) + turn)
        array += 1
        assert same(doubled, 2 * (ramp(size) + turn)) and same(before, ramp(size) + turn)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i4", "f2", "f4", "c8"])
def test_an_export_is_the_streams_memory(library, dtype):
    values = ramp(8, 16, dtype=dtype)
    stream = fr.stream(values)
    earliest = library.address(library.module.from_dlpack(stream))
    first, second = library.module.from_dlpack(stream), library.module.from_dlpack(stream)
    assert library.address(first) == library.address(second) == earliest
    assert same(fr.from_dlpack(first), values)
    del stream
    fr.stream(np.ones_like(values)).finish()
    assert library.numpy(first).dtype == dtype and same(library.numpy(first), values)


@pytest.mark.parametrize("size", [4, 300])
def test_writes_cross_an_export_both_ways(mutable, size):
    stream = fr.zeros((size, size))
    m.fill(1, stream)
    column, whole = mutable.module.from_dlpack(stream[1:, 2]), mutable.module.from_dlpack(stream)
    column += 1
    assert fr.from_dlpack(whole) is stream
    assert float(m.total(stream)) == size * size + size - 1
    m.fill(5, stream[:2])
    stream.finish()
    assert same(mutable.numpy(column), [5] + [2] * (size - 2))


@pytest.mark.parametrize("view", ["a.T", "a[::2, 1::3]", "a[1:, 1]", "a[:, :3]"])
def test_strided_arrays_are_read_and_written(mutable, view):
    want = ramp(6, 8)
    array = mutable.array(want)
    part = eval(view, {"a": array})
    with pytest.raises(BufferError, match="not dense"):
        fr.from_dlpack(part, copy=False)
    stream = fr.from_dlpack(part, fr.float3 if view == "a[:, :3]" else None)
    assert same(stream, eval(view, {"a": want}))
    m.axpy(2, stream, stream, stream)
    del stream
    eval(view, {"a": want})[...] *= 3
    assert same(mutable.numpy(array), want)


def test_overlapping_arrays_may_be_arguments(mutable):
    array = mutable.array(ramp(6))
    m.axpy(1, array[:-1], array[1:], array[1:])
    assert same(mutable.numpy(array), [0, 1, 3, 5, 7, 9])


def test_work_on_another_cuda_stream_is_waited_for():
    torch = Library("torch").module
    if fr.current_device().backend != "cuda":
        pytest.skip("it needs a GPU")
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.zeros(4096, 4096, device="cuda")
        for _ in range(100):
            tensor += 1
        x, y = fr.from_dlpack(tensor), fr.zeros((4096, 4096))
        for _ in range(200):
            m.heat(y, 0.1, y)
        m.axpy(1, x, y, y)
        assert torch.from_dlpack(y).min().item() == 100


@pytest.mark.parametrize("step", [1, -2])
def test_a_read_only_array_is_never_written(step):
    array = ramp(8)[::step]
    array.flags.writeable = False
    stream = fr.from_dlpack(array)
    for factor in (2, 4):
        m.axpy(1, stream, stream, stream)
        fr.finish()
        assert same(array, ramp(8)[::step]) and same(stream, factor * array)


def test_host_arrays_follow_on_any_device():
    misaligned = np.frombuffer(bytearray(41), np.float32, offset=1)
    for array in (ramp(10), misaligned, np.asfortranarray(ramp(2, 5)), ramp(10, dtype=">f4")):
        stream = fr.from_dlpack(array)
        array[...] = 2
        m.axpy(2, stream, stream, stream)
        fr.finish()
        assert same(array, 6)


def test_an_array_lives_as_long_as_its_stream():
    array = ramp(4)
    stream, alive = fr.from_dlpack(array), weakref.ref(array)
    del array
    gc.collect()
    assert same(stream, ramp(4))
    copy = stream.copy()
    del stream
    assert alive() is None and same(copy, ramp(4))


def test_capsules_follow_the_protocol():
    stream = fr.stream(ramp(4))
    assert '"dltensor"' in repr(stream.__dlpack__())
    assert '"dltensor_versioned"' in repr(stream.__dlpack__(max_version=(1, 2)))
    np.from_dlpack(stream, device="cpu", copy=True)[:] = 9
    np.asarray(stream)[:] = 9
    assert same(stream, ramp(4))
    with pytest.raises(ValueError, match="stream=0"):
        stream.__dlpack__(stream=0)
    with pytest.raises(BufferError, match="cannot be exported"):
        stream.__dlpack__(dl_device=(10, 0))
    with pytest.raises(BufferError, match="no structs"):
        fr.zeros(1, m.Particle).__dlpack__()


def test_a_producer_may_be_old():
    class Old:
        array = ramp(3)
        __dlpack_device__ = array.__dlpack_device__

        def __dlpack__(self, stream=None):
            return self.array.__dlpack__()

    m.fill(4, Old())
    assert same(Old.array, 4)


def test_numpy_may_insist_on_sharing(on_host):
    stream = fr.zeros(2, m.Particle)
    np.asarray(stream, copy=False)["mass"] = 3
    assert same(stream.numpy()["mass"], 3)


def test_streams_whose_arrays_overlap_see_each_others_writes(mutable):
    array = mutable.array(ramp(6))
    whole, tail = fr.from_dlpack(array), fr.from_dlpack(array[1:])
    for value in (2, 3):
        assert float(m.total(tail)) == (15 if value == 2 else 5)
        m.fill(value, whole)
        assert float(m.total(tail)) == 5 * value
        m.fill(1, tail)
        assert float(m.total(whole)) == value + 5
    fr.finish()
    assert same(mutable.numpy(array), [3, 1, 1, 1, 1, 1])


def test_streams_whose_arrays_overlap_may_meet_in_a_call(mutable):
    array = mutable.array(ramp(5))
    head, tail = fr.from_dlpack(array[:-1]), fr.from_dlpack(array[1:])
    for _ in range(2):
        m.axpy(1, head, tail, tail)
    assert same(tail, [1, 4, 8, 12])
    tail.assign(head)
    fr.finish()
    assert same(mutable.numpy(array), [0, 0, 1, 4, 8])
    both = fr.Module("kernel void both(out float a<>, out float b<>) { a = 1; b = 2; }").both
    with pytest.raises(ValueError, match=r"'both': argument 'a': .* overlaps .* output 'b'"):
        both(head, tail)
    both(array[0:4:2], array[1:4:2])
    assert same(mutable.numpy(array), [1, 2, 1, 2, 8])


def test_an_array_in_a_call_has_what_was_written_through_its_stream(mutable):
    array = mutable.array(ramp(4))
    shared = fr.from_dlpack(array)
    m.fill(9, shared)
    assert float(m.total(array)) == 36
    m.fill(5, shared)
    m.fill(1, array[:2])
    fr.finish()
    assert same(mutable.numpy(array), [1, 1, 5, 5])


def test_part_of_an_export_may_be_imported(mutable):
    stream = fr.stream(ramp(4))
    part = fr.from_dlpack(mutable.module.from_dlpack(stream)[2:])
    m.fill(5, stream)
    m.axpy(1, part, part, part)
    assert same(stream, [5, 5, 10, 10])


def test_a_stream_is_shared_as_the_type_that_is_asked_for(on_host):
    plain = fr.stream(ramp(2, 3))
    vectors = fr.from_dlpack(plain, fr.float3)
    assert vectors.shape == (2,)
    m.flip(vectors, vectors)
    assert same(plain, ramp(2, 3)[:, ::-1])
    with pytest.raises(TypeError, match="cannot be shared as int32"):
        fr.from_dlpack(plain, np.int32)


def test_a_negated_view_does_not_lose_its_sign():
    negated = pytest.importorskip("torch").tensor([1 + 2j]).conj().imag
    with pytest.raises(BufferError, match="resolve_neg"):
        fr.stream(negated)
    assert same(fr.stream(negated.resolve_neg()), [-2])


def test_an_exported_copy_does_not_follow_the_stream(library):
    stream = fr.stream(ramp(4096))
    array = library.module.from_dlpack(stream.copy())
    m.fill(1, stream)
    fr.finish()
    assert same(library.numpy(array), ramp(4096))
