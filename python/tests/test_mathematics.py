"""The rest of `math`, operators on structs, matrices and sums by key."""

import math

import numpy as np
import pytest
from common import near, same

import freshet as fr
from freshet import In, Out, Scatter


def test_the_rest_of_math_is_as_on_the_host():
    def formulas(x):
        fraction, exponent = math.frexp(x)
        part, whole = math.modf(-x)
        return (
            fr.double4(math.erfc(x), np.cbrt(-x), math.lgamma(x), math.gamma(x)),
            fr.double4(math.asinh(x), np.arccosh(x), math.atanh(1 / x), math.hypot(x, 2)),
            fr.double4(math.copysign(x, -0.0), math.remainder(x, 2), round(x), np.signbit(-x)),
            fr.double4(math.ldexp(fraction, exponent + 1), part, whole, math.nextafter(x, 0) < x),
        )

    @fr.kernel
    def k(
        x: In[fr.float64],
        a: Out[fr.double4],
        b: Out[fr.double4],
        c: Out[fr.double4],
        d: Out[fr.double4],
    ):
        a, b, c, d = formulas(x)  # noqa: RUF059

    numbers = [1.25, 2.5, 3.5, 7.0]
    outputs = [fr.zeros(4, fr.double4) for _ in range(4)]
    k(fr.stream(np.array(numbers)), *outputs)
    assert near(np.stack(outputs, axis=1), [formulas(x) for x in numbers], 1e-14)


def test_ctz_and_atomic_extremes_of_floats():
    @fr.kernel
    def k(n: In[int], lows: Scatter[float], highs: Scatter[float]):
        fr.atomic_min(lows, fr.ctz(n), n / 2)
        fr.atomic_max(highs, fr.ctz(n), fr.exp10(0.0 * n) * n)

    lows, highs = (fr.stream(np.full(3, np.nan, np.float32)) for _ in range(2))
    k(fr.stream(np.int32([1, 7, -3, 2, 6])), lows, highs)
    assert same(lows, [-1.5, 1, np.nan]) and near(highs, [7, 6, np.nan])


@fr.struct
class Dual:
    v: float
    d: float

    def __add__(self, other):
        if isinstance(other, Dual):
            return Dual(self.v + other.v, self.d + other.d)
        return Dual(self.v + other, self.d)

    def __mul__(self, other):
        return Dual(self.v * other.v, self.v * other.d + self.d * other.v)

    def __rmul__(self, factor):
        return Dual(factor * self.v, factor * self.d)

    def __neg__(self):
        return -1 * self

    def __abs__(self):
        return -self if self.v < 0 else self

    def __lt__(self, other):
        return self.v < other.v


def test_a_structs_methods_are_its_operators():
    shift = Dual(1.0, 0.0)

    def polynomial(x):
        y = abs(x * x * x) + 2 * -x + 1
        y += shift
        return y + ((x > y) + 2 * (x == x) + 4 * (x != y))

    @fr.kernel
    def k(x: In[Dual]) -> Dual:
        return polynomial(x)

    got = k(fr.stream(np.array([(3, 1), (-2, 1)], Dual.dtype))).numpy()
    assert [Dual(*each) for each in got] == [polynomial(Dual(v, 1.0)) for v in (3.0, -2.0)]


def test_a_struct_in_a_scatter_is_updated_atomically_or_not_at_all():
    @fr.struct
    class Tally:
        count: int
        total: int

        def __iadd__(self, x):
            for _ in range(2):
                self.count += 1
            self.total += x
            return self

        def __or__(self, x):
            return Tally(1, x) if x > self.total else self

    @fr.kernel
    def add(x: In[int], bins: Scatter[Tally], cells: Scatter[fr.float2x2]):
        bins[x] += x
        bins[0] += 5
        cells[x] -= fr.float2x2(x, 0, 0, 1)

    @fr.kernel
    def best(x: In[int], bins: Scatter[Tally]):
        bins[x % 2] |= x

    items = fr.stream(np.arange(100_000, dtype=np.int32) % 2)
    bins, cells = fr.zeros(2, Tally), fr.zeros(2, fr.float2x2)
    add(items, bins, cells)
    assert bins.numpy().tolist() == [(300_000, 500_000), (100_000, 50_000)]
    assert same(cells.numpy()["row"][1], [[-50_000, 0], [0, -50_000]])
    with pytest.raises(fr.Error, match="cannot be made atomic"):
        best(items, bins)


def test_matrices_follow_numpy():
    turn = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])

    def formulas(m, v, c):
        r = (m.T @ m - 2 * np.outer(v, v) + -np.linalg.inv(m)) / 4 @ turn + c
        r[0, 1] = np.linalg.det(m) + np.trace(m) + m[1][2] + m[2].x
        r += np.diag(v)
        return r, np.linalg.solve(m, v) + v @ m + turn @ v + np.diag(c)

    @fr.kernel
    def k(m: In[fr.float3x3], v: In[fr.float3], c: fr.float3x3, r: Out[fr.float3x3]) -> fr.float3:
        r, w = formulas(m, v, c + fr.float3x3(v, v, (0, 0, 1)))  # noqa: RUF059
        return w

    random = np.random.default_rng(1)
    ms, vs = random.random((5, 3, 3)) + 2 * np.eye(3), random.random((5, 3))
    c = fr.float3x3(*range(9))
    r = fr.zeros(5, fr.float3x3)
    w = k(fr.stream(ms, fr.float3x3), fr.stream(vs, fr.float3), c, r)
    for i, (m, v) in enumerate(zip(ms, vs, strict=True)):
        more = np.asarray(c) + np.array([v, v, (0, 0, 1)])
        want = (m.T @ m - 2 * np.outer(v, v) - np.linalg.inv(m)) / 4 @ turn + more
        want[0, 1] = np.linalg.det(m) + np.trace(m) + m[1][2] + m[2][0]
        assert near(r.numpy()["row"][i], want + np.diag(v))
        assert near(w.numpy()[i], np.linalg.solve(m, v) + v @ m + turn @ v + np.diag(more))


def test_matrices_on_the_host_and_in_brook():
    m = fr.float2x2([[1, 2], [3, 4]])
    assert m @ m.T - 2 * m == fr.float2x2(3, 7, 5, 17)
    assert m @ fr.float2(1, 10) == (21, 43) and m[1].y == m[1, 1] == 4
    module = fr.Module("""#include <freshet/std/matrix.br>
        kernel void k(float2x2 a<>, float2x2 b, out float2x2 r<>) { r = a * b; }""")
    r = fr.zeros(2, fr.float2x2)
    module.k(fr.stream([m, -m], fr.float2x2), m, r)
    assert same(r.numpy()["row"], [m @ m, -m @ m])
    with pytest.raises(ValueError, match=r"must end in the shape \(2, 2\), not \(3, 4\)"):
        fr.stream(np.zeros((3, 4)), fr.float2x2)


def test_missing_operators_are_named():
    @fr.kernel
    def product(m: In[fr.float2x2]) -> fr.float2x2:
        return m * m

    @fr.kernel
    def quotient(x: In[Dual]) -> Dual:
        return 1 / x

    with pytest.raises(fr.CompileError, match="@ multiplies"):
        product(fr.zeros(1, fr.float2x2))
    with pytest.raises(fr.CompileError, match="a Dual has no /; define __rtruediv__"):
        quotient(fr.zeros(1, Dual))


def test_sums_by_key_and_weighted_histograms():
    random = np.random.default_rng(2)
    keys, weights = random.integers(0, 6, 1000, np.int32), random.random(1000, np.float32)
    k, w = fr.stream(keys), fr.stream(weights)
    assert near(fr.sum_by_key(k, w, 5), np.bincount(keys, weights)[:5], 2e-7)
    assert same(fr.histogram(k, 3, (0, 6), weights=k), np.bincount(keys // 2, keys))
    assert near(
        fr.histogram(w, 4, (0, 1), weights=w),
        np.histogram(weights, 4, (0, 1), weights=weights.astype(float))[0],
        2e-7,
    )
    with pytest.raises(TypeError, match="'keys' holds float32, not integers"):
        fr.sum_by_key(w, w, 5)
