"""A kernel computes what its own function does when Python runs it."""

from __future__ import annotations

import cmath
import itertools
import math
import types
from typing import Annotated, TypeVar

import numpy as np
import pytest
from common import heat_in_numpy, m, near, ramp, same

import freshet as fr

WEIGHTS = (0.25, 0.5, 0.25)
MOVES = [(0, 1), (-1, 0), (2, 2)]
GAIN = 2


def agrees_with_python(function, inputs, dtype, count, tolerance=0):
    """The function returns `count` numbers for each pair of inputs."""

    @fr.kernel
    def apply(a: fr.In, b: fr.In, results: fr.Scatter):
        for k, result in enumerate(function(a, b)):
            results[fr.index(), k] = result

    a, b = np.array(list(inputs), dtype).T
    results = fr.zeros((len(a), count), dtype)
    apply(fr.stream(a), fr.stream(b), results)
    want = [function(*pair) for pair in zip(a.tolist(), b.tolist(), strict=True)]
    return near(results, np.array(want, dtype), tolerance)


def test_integer_operators():
    def operators(a, b):
        shift = abs(b) * 9
        return (
            a // b, a % b, a // 3, a % -4, a**3, a ** abs(b), a >> shift, a << 2, ~a ^ b,
            *divmod(b, 2), a and b, a or b, not a, -3 < a <= b, a in (1, 7), min(a, b, 2),
            int(a / b), round(a / 2),
            (a > 0) + (b > 0), a.bit_count(), math.floor(a / b), (a, b) == (7, 2),
        )  # fmt: skip

    assert agrees_with_python(
        operators, itertools.product(range(-8, 9), (-5, -2, -1, 1, 2, 4)), np.int32, 23
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-6), (np.float64, 1e-14)])
def test_real_operators(dtype, tolerance):
    def operators(a, b):
        z = complex(a, b)
        w = z * z / (1 + 2j) + cmath.exp(z / 8) - z**2
        return (
            a // b, a % b, a**2, b**-1, abs(a) ** 1.5, 2**a, round(a), a * 0.1, math.atan2(a, b),
            math.hypot(a, b), math.copysign(a, b), np.tanh(a), math.pi * a, math.isnan(a),
            abs(w), w.imag / 64,
        )  # fmt: skip

    inputs = itertools.product((-3.5, -2.5, -1, 0, 0.75, 2.5), (-2, -0.75, 0.5, 1.25))
    assert agrees_with_python(operators, inputs, dtype, 16, tolerance)


def swapped(a, b, flip=True):
    return (b, a) if flip else (a, b)


def accumulate(sums, x):
    for k in range(len(sums)):
        sums[k] += x * k


def test_statements():
    def statements(a, b):
        total, last = 0, -1
        for last in range(a, b, 2 if a < b else -1):
            b += 1
            if last == 3:
                continue
            elif last > 5:
                break
            total += last / 2
        x, y = swapped(a, b)
        x, y = y, x + y
        while True:
            x //= 2
            if x < 2:
                break
        sums = [0.0] * 3
        accumulate(sums, a)
        grid = [[0, 1], [2, 3]]
        grid[a % 2][1] += 0.5
        for dy, dx in MOVES:
            y += dy * dx + MOVES[a % 3][0]
        for k in reversed(range(3)):
            y = 2 * y + k
        blend = sum(w * s for w, s in zip(WEIGHTS, sums, strict=True))
        return total, last, x, y, sums[-1], grid[1][1], blend, WEIGHTS[a % 3], (a, b)[a % 2]

    pairs = itertools.product(range(8), range(8))

    def on_integers(a, b):
        return statements(int(a), int(b))

    assert agrees_with_python(on_integers, pairs, np.float32, 9)


def test_only_a_cast_or_a_parameter_brings_doubles():
    table, root = np.array([0.1, 0.2]), np.sqrt(2)

    @fr.kernel
    def single(x: fr.In[float]) -> float:
        return x * table[fr.index()] * root

    @fr.kernel
    def double(x: fr.In[float]) -> float:
        return fr.float64(2**30) + x - 2**30

    x = fr.stream([1, 3], np.float32)
    assert near(single(x), [0.1 * root, 0.6 * root]) and "double" not in single.brook
    assert same(double(x), [1, 3])


def test_unsigned_hashes_wrap():
    @fr.kernel
    def scramble(x: fr.In[fr.uint32]) -> fr.uint32:
        h = 2166136261
        h = (h ^ x) * 0x9E3779B1
        return h ^ h >> 15

    want = (ramp(9, dtype=np.uint32) ^ np.uint32(2166136261)) * np.uint32(0x9E3779B1)
    assert same(scramble(fr.stream(ramp(9), np.uint32)), want ^ want >> 15)


@fr.kernel
def heat(a: fr.Gather[float], k: float, out: fr.Out[float]):
    y, x = fr.index()
    out = a[y, x] + k * (a[y, x - 1] + a[y, x + 1] + a[y - 1, x] + a[y + 1, x] - 4 * a[y, x])


def test_the_bits_are_those_of_brook():
    start = np.random.default_rng(4).random((40, 50), np.float32)
    a, b = fr.stream(start), fr.stream(start)
    heat(a, 0.2, a)
    m.heat(b, 0.2, b)
    assert same(a, b.numpy()) and near(a, heat_in_numpy(start, 0.2, 1))


def test_a_wrap_by_pythons_modulo_sweeps(counted):
    @fr.kernel
    def drift(a: fr.Gather[float]) -> float:
        y, x = fr.index()
        height, width = a.shape
        return a[(y - 1) % height, x] + a[y, (x + 1) % width]

    want = ramp(1024, 1024) % 3
    a = fr.stream(want)
    for _ in range(8):
        drift(a, a)
        want = np.roll(want, 1, 0) + np.roll(want, -1, 1)
    assert same(a, want) and counted().calls_swept >= 4


@fr.struct
class Body:
    position: fr.float3
    history: Annotated[list[fr.half], 5]
    mass: fr.float64 = 1

    def moment(self):
        return self.mass * fr.length(self.position)


def test_structs_and_vectors():
    def push(body, by):
        body.position.xy += by.yx
        body.history[4] = body.moment()

    @fr.kernel
    def step(body: fr.In[Body], extra: Body, moved: fr.Out[Body]):
        body.mass += extra.mass
        push(body, fr.float3(extra.position.xy, 0) * 2)
        moved = body if body.position[2] < 1 else Body(position=(1, 2, 3))

    bodies = np.zeros(2, Body)
    bodies["position"][1], bodies["mass"] = 7, 1
    stream = fr.stream(bodies)
    step(stream, Body(fr.float3(2, 1.5, 0), [0] * 5), stream)
    result = stream.numpy()
    assert same(result["position"], [[3, 4, 0], [1, 2, 3]]) and same(result["mass"], [2, 1])
    assert same(result["history"], [[0, 0, 0, 0, 10], [0] * 5])


def test_reductions_and_scatters():
    @fr.struct
    class Survey:
        positives: int
        peak: float

    @fr.kernel
    def survey(x: fr.In[float], limit: float, result: fr.Reduce[Survey]):
        if x > limit:
            result.positives += 1
        result.peak = max(result.peak, abs(x))

    @fr.kernel
    def tally(x: fr.In[float], bins: fr.Scatter[int]):
        bins[int(x) % 3] += 1
        fr.atomic_max(bins, -1, int(x))

    x, bins = fr.stream(ramp(3000) - 2000), fr.zeros(4, np.int32)
    tally(x, bins)
    assert survey(x, 0).item() == (999, 2000) and same(bins, [1000, 1000, 1000, 999])


def test_the_library_is_that_of_brook():
    @fr.kernel
    def mix(a: fr.Gather[float], border: int, out: fr.Out[fr.float4]):
        y, x = fr.index()
        random = fr.Random(7, step=1)
        near = (
            fr.sample(a, (y - 2, x + 1), border),
            fr.bilinear(a, (y + 0.5, x / 4), fr.Border.WRAP),
        )
        out = fr.float4(*near, random.uniform(), random.below(9))

    twin = fr.Module("""
        #include <freshet/std/random.br>
        #include <freshet/std/sample.br>
        kernel void mix(float a[][], out float4 o<>) {
          int2 p = instance().xy;
          Random r = random_at(7, 1);
          o = float4(sample(a, p + int2(1, -2), BORDER_MIRROR),
                     bilinear(a, float2(p.x / 4.0, p.y + 0.5), BORDER_WRAP),
                     random_uniform(r), random_below(r, 9));
        }""")
    a, got, want = fr.stream(ramp(4, 5)), fr.zeros((4, 5), fr.float4), fr.zeros((4, 5), fr.float4)
    mix(a, fr.Border.MIRROR, got)
    twin.mix(a, want)
    assert same(got, want.numpy())


T = TypeVar("T")


def test_type_variables_defaults_and_names_that_brook_reserves():
    @fr.kernel
    def max(kernel: fr.In[T], λ: fr.Out[T], M_PI: T = 3):
        int2 = _x = np.fmax(kernel, M_PI)
        λ = int2 + _x

    for dtype in (np.int16, np.float16):
        x = fr.stream([1, 5], dtype)
        max(x, x)
        assert same(x, [6, 10])


def test_a_kernel_may_call_a_kernel():
    @fr.kernel
    def twice(x: fr.In[float], y: fr.Out[float]):
        y = 2 * x

    @fr.kernel
    def four_times(x: fr.In[float], y: fr.Out[float]):
        twice(x, y)
        twice(y, y)

    x = fr.stream(ramp(3))
    four_times(x, x)
    assert same(x, 4 * ramp(3))


def test_every_kind_of_constant_is_noticed(monkeypatch):
    offset, settings, table, weights = (
        0,
        types.SimpleNamespace(k=0),
        {"a": [0]},
        np.zeros(2, np.float32),
    )

    def helper():
        return 0

    @fr.kernel
    def constants(out: fr.Out[float]):
        out = GAIN + offset + settings.k + table["a"][0] + weights[fr.index()] + helper()

    def result():
        out = fr.zeros(1)
        constants(out)
        return float(out)

    results = [result()]
    monkeypatch.setitem(globals(), "GAIN", 3)
    results.append(result())
    offset = 1
    results.append(result())
    settings.k = 1
    results.append(result())
    table["a"][0] = 1
    results.append(result())
    weights[0] = 1
    results.append(result())

    def helper():  # noqa: F811
        return 1

    assert [*results, result()] == [2, 3, 4, 5, 6, 7, 8]


def test_print_and_assert(capfd):
    @fr.kernel
    def show(x: fr.In[float], y: fr.Out[float]):
        print(f'"100%" {x:.2f}', fr.index())
        assert x < 1, "too large"

    x = fr.stream([0.5], np.float32)
    show(x, x)
    assert capfd.readouterr().out == '"100%" 0.50 0\n'
    with pytest.raises(fr.Error, match=r"test_translation.py:\d+.*too large"):
        show(fr.stream([2], np.float32), x)


def test_ranks_are_not_aligned_by_guessing():
    @fr.kernel
    def add(a: fr.In[float], b: fr.In[float]) -> float:
        return a + b

    square, row = fr.stream(ramp(3, 3)), fr.stream(ramp(3))
    assert same(add(square, row.reshape((1, 3))), ramp(3, 3) + ramp(3))
    with pytest.raises(ValueError, match="'add': argument 'b': it has 1 axes"):
        add(square, row)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("n = x / 2", "would lose its fraction"),
        ("n = a[x]", "a subscript is an integer"),
        ("n = a[0, 0]", "has 1 axes, so give it as many"),
        ("a[0] = 1", "read-only"),
        ("n = missing", "'missing' is not defined"),
        ("n = later; later = 1", "used before"),
        ("n = {1: x}", "cannot have a dict"),
        ("raise ValueError", "cannot have `raise`"),
        ("n = open(x)", "cannot call 'open'"),
        ("n = np.random.randint(3)", "cannot call 'randint'"),
        ("n = getattr(np, 'ndim')", "cannot call 'getattr'"),
        ("n = len(np.sctypeDict)", "a whole dict"),
        ("n = again(n)", "calls itself"),
        ("n = stream", "cannot capture a Stream"),
        ("n = 1 // 0", "ZeroDivisionError"),
        ("n = (1, x)[2]", "outside 2 items"),
        ("v = 1; v = (1, 2)", "cannot be both"),
        ("r = fr.Random(1); n = 0 < r.bits() < 5", "needed twice"),
        ("return 1", "cannot be|returns"),
    ],
)
def test_what_cannot_be_translated_is_an_error_at_its_line(tmp_path, statement, words):
    path = tmp_path / "user.py"
    path.write_text(
        f"@fr.kernel\ndef k(x: fr.In[float], a: fr.Gather[int], n: fr.Out[int]):\n    {statement}\n"
        "def again(n): return again(n)\n"
    )
    names = {"fr": fr, "np": np, "stream": fr.zeros(1)}
    exec(compile(path.read_text(), path, "exec"), names)
    line = 4 if "again" in statement else 3
    with pytest.raises(fr.CompileError, match=rf"user.py:{line}: in '\w+': .*({words})"):
        names["k"](fr.zeros(1), fr.zeros(1, np.int32), fr.zeros(1, np.int32))


def test_a_function_without_source_is_refused():
    with pytest.raises(fr.CompileError, match="whose source Python can find"):
        exec("@fr.kernel\ndef k(x: fr.Out[float]): x = 1", {"fr": fr})
