import pickle

import numpy as np
import pytest
from common import heat_in_numpy, m, near, ramp, same

import freshet as fr


def test_a_plain_loop_sweeps(counted):
    start = np.random.default_rng(1).random((1024, 1024), np.float32)
    a, b = fr.stream(start), fr.zeros(start.shape)
    for _ in range(12):
        m.heat(a, 0.2, b)
        a, b = b, a
    assert near(a, heat_in_numpy(start, 0.2, 12))
    assert counted().calls_swept >= 8


def test_a_chain_fuses_into_its_reduction(counted):
    x, y = fr.stream(np.ones(8192, np.float32)), fr.zeros(8192)
    m.axpy(2, x, x, y)
    m.axpy(2, y, x, y)
    assert float(m.total(y)) == 7 * 8192
    assert counted().launches == 1


def test_scalars_do_not_wait(counted):
    x = fr.stream(ramp(4))
    total = m.total(x)
    m.axpy(-np.sqrt(total + 3) / 2 * (total > 1), x, x, x)
    assert counted().bytes_downloaded == 0
    assert same(x, -0.5 * ramp(4))


@pytest.mark.parametrize("number", [np.float32(2.5), np.float64(-0.1), np.int32(-7), np.uint8(200)])
@pytest.mark.parametrize(
    "formula",
    [
        "x + 1",
        "2.5 - x",
        "x * x / 3",
        "x // 2",
        "x % 3",
        "x**2",
        "abs(-x)",
        "x >= 2",
        "x != x",
        "np.fmax(x, 1)",
    ],
)
def test_scalars_compute_as_numpy_does(number, formula):
    with np.errstate(over="ignore"):
        want = eval(formula, {"x": number, "np": np})
        got = np.asarray(eval(formula, {"x": fr.stream(number).scalar(), "np": np}))
    assert (got, got.dtype) == (want, want.dtype)


def test_a_scalar_looks_like_a_number():
    six = m.total(fr.stream(ramp(4)))
    assert (f"{six:.2f}", str(six), int(six), six.item(), bool(six < 0)) == (
        "6.00",
        "6.0",
        6,
        6,
        False,
    )
    assert pickle.loads(pickle.dumps(six)) == 6


def test_a_reduction_may_have_a_target():
    rows = fr.zeros((2, 1))
    assert m.total(fr.stream(ramp(2, 3)), rows) is None
    assert same(rows, [[3], [12]])


def test_arguments_may_be_named_or_be_arrays():
    result = np.zeros((2, 3), np.float32)
    m.axpy(np.int64(2), ramp(2, 3), r=result, y=[[1] * 3] * 2)
    assert same(result, 2 * ramp(2, 3) + 1)


def test_calls_that_leave_out_arguments_may_be_repeated():
    @fr.kernel
    def shifted(x: fr.In[float], by: float = 1) -> float:
        return x + by

    x = fr.zeros(3)
    for _ in range(2):
        x = shifted(shifted(x), by=m.total(x=x) + 1)
    assert same(x, 10)


def test_constants_of_every_kind():
    module = fr.Module("""
        struct Pair { short a; float2 b; };
        kernel void all(bool t, uchar c, ulong u, half h, double2 z, Pair p, out double r[]) {
          r[0] = t; r[1] = c; r[2] = u >> 60; r[3] = h; r[4] = z.y; r[5] = p.a; r[6] = p.b.y;
        }""")
    for pair in ((-3, (0, 4)), {"b": [0, 4], "a": -3}, np.array((-3, (0, 4)), module.Pair)[()]):
        result = fr.zeros(7, np.float64)
        module.all(True, 255, 2**64 - 1, 0.5, 1 + 2j, pair, result)
        assert same(result, [1, 255, 15, 0.5, 2, -3, 4])
    with pytest.raises(OverflowError, match="argument 'c': it is 256, which uint8 cannot hold"):
        module.all(True, 256, 0, 0, 0j, pair, result)


def test_generics_overloads_results_and_vouts():
    module = fr.Module("""
        template <class T> kernel void scale(T by, T x<>, out T y<>) { y = by * x; }
        kernel void mark(int k, out int y<>) { y = 1; }
        kernel void mark(float k, out int y<>) { y = 2; }
        kernel float negated(float x<>) { return -x; }
        kernel void positive(float x<>, vout float kept<>) { kept = x; if (x > 0) push(kept); }""")
    for dtype in (np.int32, np.float16, np.int32):
        stream = fr.stream(ramp(3, dtype=dtype))
        module.scale(3, stream, stream)
        assert same(stream, [0, 3, 6])
    for constant, want in ((0.5, 2), (1, 1), (0.5, 2)):
        module.mark(constant, stream)
        assert same(stream, want)
    assert same(module.positive(module.negated([1, -2, 3, -4])), [2, 4])


def test_a_file_takes_includes_and_defines(tmp_path):
    (tmp_path / "two.h").write_text("const int kTwo = 2;")
    text = '#include "two.h"\nkernel void set(out int x<>) { x = kTwo * N; }\nint main() {}'
    (tmp_path / "set.br").write_text(text, "utf-16")
    result = fr.zeros(1, np.int32)
    fr.load(tmp_path / "set.br", defines={"N": 21}).set(result)
    assert int(result) == 42


def test_a_mistake_in_brook_is_located():
    with pytest.raises(fr.CompileError, match=r"mine.br:2:\d+: error"):
        fr.Module("\nkernel void f(out float x<>) { x = y; }", name="mine.br")
    with pytest.raises(AttributeError, match="no kernel or struct 'nope'; it has Particle, fill"):
        m.nope  # noqa: B018


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda x: m.fill(1), TypeError, r"'fill\(value, b\)' lacks its argument 'b'"),
        (lambda x: m.fill(1, x, x), TypeError, "'fill.* takes 2 arguments, and was given 3"),
        (lambda x: m.fill(1, c=x), TypeError, "'fill.* has no parameter 'c'"),
        (lambda x: m.fill(x, x), TypeError, "'fill': argument 'value': .* not a stream"),
        (lambda x: m.fill("1", x), TypeError, "'fill': argument 'value': it is the str"),
        (lambda x: m.fill(1e300, x), OverflowError, "'fill': argument 'value'"),
        (lambda x: m.fill(1, None), TypeError, "'fill': argument 'b': it must be a stream"),
        (lambda x: m.fill(1, fr.zeros(4, "i4")), TypeError, "'b': it holds int32, but .* float32"),
        (lambda x: m.fill(1, np.broadcast_to(np.float32(1), 4)), ValueError, "'b': .* read-only"),
        (lambda x: m.put(1.5, x), TypeError, "'put': argument 'at': it is the float 1.5"),
        (lambda x: m.put(m.total(x), x), TypeError, "'put': argument 'at'"),
        (lambda x: m.axpy(1, fr.zeros(3), x, x), fr.Error, "'axpy': argument 'x' has shape"),
        (lambda x: m.axpy(1, fr.zeros(3), x, x), fr.Error, r"pass freshet\.resampled\("),
        (lambda x: fr.Module("my kernels.br"), ValueError, "use freshet.load"),
        (lambda x: fr.Module("", defines=["N=1"]), TypeError, "use a dict"),
        (lambda x: m.total(x[:0]), fr.Error, "'total': argument 'x' is empty"),
    ],
)
def test_a_bad_call_is_named_and_changes_nothing(mistake, error, words):
    x = fr.stream(ramp(4))
    with pytest.raises(error, match=words):
        mistake(x)
    assert same(x, ramp(4))


def test_a_stray_write_is_raised_by_the_next_wait():
    x = fr.zeros(4)
    m.put(4, x)
    with pytest.raises(fr.Error, match="kernel 'put'"):
        x.numpy()


def test_a_timer_keeps_unread_work(counted):
    x = fr.zeros(10_000)
    with fr.Timer() as timer:
        for i in range(5):
            m.fill(i, x)
    assert timer.seconds == timer.seconds > 0
    assert counted().launches == 5


def test_a_device_is_chosen_for_a_block():
    before, other = fr.current_device(), fr.devices()[-1]
    with other:
        there = fr.zeros(1)
    assert (there.device, fr.zeros_like(there).device, fr.zeros(1).device) == (other, other, before)


@pytest.mark.parametrize("unordered", [{3, 2, 1}, {1: 2, 3: 4, 5: 6}, b"abc"])
def test_a_vector_needs_its_components_in_order(unordered):
    particles = fr.zeros(1, m.Particle)
    with pytest.raises(TypeError, match=r"'move': argument 'by': .* 3 values in order"):
        m.move(particles, unordered, particles)
    m.move(particles, iter([3, 2, 1]), particles)
    assert same(particles.numpy()["position"], [[3, 2, 1]])


def test_a_module_is_pickled_as_it_was_made(tmp_path):
    (tmp_path / "k.h").write_text("kernel void k(out int r<>) { r = N; }")
    defines = {"N": 1}
    module = fr.Module('#include "k.h"', include_dirs=iter([tmp_path]), defines=defines)
    defines["N"] = 2
    result = fr.zeros((), np.int32)
    pickle.loads(pickle.dumps(module)).k(result)
    assert result == 1
