"""Effects, loops and aliases in a kernel mean what they do in Python, or are refused."""

from typing import Annotated

import numpy as np
import pytest
from common import same

import freshet as fr


@fr.struct
class Pair:
    first: int
    second: int

    def __rsub__(self, other):
        return other - self.first


@fr.struct
class Bag:
    pair: Pair
    items: Annotated[list[int], 3]


def bump(a):
    a[0] += 1
    return a[0]


def grow(pair):
    pair.first += 1
    return pair.first


def minus(a, b):
    return a - b


def first_plus(pair, n):
    return pair.first + n


def grow_and_read(changed, read):
    changed.first += 1
    return read.first


def bump_and_read(changed, read):
    bump(changed)
    return read[0]


def grow_firsts(changed, read):
    return grow_and_read(changed[0], read[0])


def grow_plus(pair, n):
    return grow(pair) + 10 * n


def replace_and_read(bag, pair):
    bag.pair = Pair(7, 7)
    return pair.first


def refill(bag):
    bag.items = [7, 7, 7]


def refill_and_read(bag, items):
    refill(bag)
    return items[0]


def checked(n):
    assert n > 0
    return n


def loud(n):
    print(n)
    return n


def louder(n):
    return loud(n)


def assignments(x):
    a, b, c, grid = [0, 0, 0], [0, 0, 0], [0, 0, 0], [[0, 0], [0, 0], [0, 0]]
    a[a[0]] = bump(a) + x
    b[b[0]] += bump(b) + x
    c[bump(c)] = c[0] + x
    d = [0, 0]
    grid[d[0]][bump(d) - 2] = bump(d) + x
    [bump(d) for _ in range(2)]
    return *a, *b, *c, grid[1][0], grid[0][0], d[0]


def arguments(x):
    a = [x, 0]
    pair = Pair(second=bump(a), first=bump(a))
    return (
        minus(b=bump(a), a=bump(a)), minus(b=a[0], a=bump(a)), minus(b=bump(a), a=a[0]),
        pair.first, pair.second, bump(a) - Pair(bump(a), 0), a[0] + 10 * bump(a) + a[0],
        any(bump(a) > 0 for _ in range(3)), a[0],
    )  # fmt: skip


def aliases(x):
    pair, bag = Pair(x, 0), Bag(Pair(x, 0), [1, 2, 3])
    pairs = [Pair(x, 0), Pair(1, 0)]
    a = [x, 0]
    return (
        bump_and_read(a, a), grow_plus(pair, grow(pair)), first_plus(pair, grow(pair)),
        replace_and_read(bag, bag.pair),
        grow_and_read(pairs[0], pairs[1]), sum([grow(each) for each in pairs]),
    )  # fmt: skip


def replaced_iterables(x):
    c, grid, row, bag = (1, 2, x), [[1, x], [3, 4]], 0, Bag(Pair(0, 0), [1, 2, x])
    s = t = u = w = 0
    for v in c:
        c = (v, v, v)
        s += v
    for v in grid[row]:
        row = 1
        t += v
    for v in bag.items:
        refill(bag)
        u += v
    for i, v in enumerate(reversed(grid[0])):
        grid[0] = [9, 9]
        w += v << i
    return s, t, u, w


def changed_iterables(x):
    a, b, s = [1, 2, x, 0], [1, 1, 1], 0
    for i, v in enumerate(a, start=1):
        a[i % 4] += v
    for i, (v, w) in enumerate(zip(a, b, strict=False)):
        b[(i + 1) % 3] = v + w
    for v in reversed(b):
        b[0] += v
    for v in reversed(range(9, x, -1)):
        s = 2 * s + v
    for v in reversed(range(1, 9, 3)):
        s = 2 * s + v
    return *a, *b, s


def test_programs_agree_with_python():
    def everything(x):
        a, b, c = assignments(x), arguments(x), aliases(x)
        d, e = replaced_iterables(x), changed_iterables(x)
        return *a, *b, *c, *d, *e

    @fr.kernel
    def apply(x: fr.In[int], results: fr.Scatter[int]):
        for k, result in enumerate(everything(x)):
            results[fr.index(), k] = result

    inputs = [-9, -2, 0, 5]
    want = np.array([everything(x) for x in inputs], np.int32)
    results = fr.zeros(want.shape, np.int32)
    apply(inputs, results)
    assert same(results, want)


def test_draws_and_atomics_come_in_the_order_written():
    def next_minus(random, n):
        return random.below(1000) - n

    @fr.kernel
    def draw(count: fr.Scatter[int], places: fr.Scatter[int], x: fr.In[int]) -> int:
        places[fr.atomic_add(count, 0, 1)] = count[0] + x
        random, twin = fr.Random(1), fr.Random(1)
        b, a, d, c = [twin.below(1000) for _ in range(4)]
        named = minus(b=random.below(1000), a=random.below(1000))
        return abs(named - (a - b)) + abs(next_minus(random, random.below(1000)) - (c - d))

    count, places = fr.zeros(1, np.int32), fr.zeros(1, np.int32)
    assert same(draw(count, places, [5]), [0]) and same(places, [5]) and same(count, [1])


def test_only_numpys_extremes_keep_a_nan():
    @fr.kernel
    def extremes(x: fr.In[float]) -> fr.float4:
        return fr.float4(max(x, 1.0), min(1.0, x), np.maximum(x, 1.0), np.minimum(1.0, x))

    assert same(extremes([np.nan]), [[1, 1, np.nan, np.nan]])


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("n = (bump(a), 5)[1]", "would be lost"),
        ("n = len([bump(a), 1])", "would be lost"),
        ("n = bump(a).imag", "would be lost"),
        ("n = bump(a) is None", "would be lost"),
        ("n = (checked(x), 5)[1]", "would be lost"),
        ("n = (louder(x), 5)[1]", "would be lost"),
        ("n = (fr.atomic_add(bins, 0, 1), 5)[1]", "would be lost"),
        ("n = 0 < louder(x) < 5", "needed twice"),
        ("g = [[0, 0], [0, 0]]; g[bump(a)] = [1, 2]", "needed twice"),
        ("n = sum([a[0]], bump(a))", "out of order"),
        ("n, m = (bump(a), bump(a))[::-1]", "out of order"),
        ("n = sum(bump(a) + v for v in a)", "out of order"),
        ("n = any([bump(a) > 0, bump(a) > 0])", "could be skipped"),
        ("n = x in (1, bump(a))", "could be skipped"),
        ("n = (x, bump(a)) == (1, 2)", "could be skipped"),
        ("n = np.where(x > 0, bump(a), 0)", "could be skipped"),
        ("p = [Pair(x, x)]; n = first_plus(p[x], grow(p[0]))", "a later operand changes 'p'"),
        ("v = fr.int2(x, x); n = (v + bump(v)).x", "a later operand changes 'v'"),
        ("b = Bag(Pair(x, x), a); n = refill_and_read(b, b.items)", "replace its own argument"),
        ("p = Pair(x, x); n = grow_and_read(p, p)", "may overlap 'read'"),
        ("p = [Pair(x, x)] * 2; n = grow_and_read(p[0], p[x])", "may overlap 'read'"),
        ("g = (v for v in a)", "cannot keep an iterator"),
        ("g = zip((1, 2), (3, 4))", "cannot keep an iterator"),
        ("n = minus(reversed(a), 1)", "cannot keep an iterator"),
        ("for v in (w * x for w in a): x += v", "before the loop"),
        ("for v in (bump(a) for _ in range(2)): n = v", "before the loop"),
        ("for v in a: a[2] = v; a = [v, v, v]", "both changes and replaces"),
        ("for v, w in zip(a, (1, 2), strict=True): n = v", "strict zip"),
        ("n = int(complex(x * 1j, 1).imag)", "must be real"),
    ],
)
def test_what_would_differ_is_an_error_at_its_line(tmp_path, statement, words):
    path = tmp_path / "user.py"
    path.write_text(
        "@fr.kernel\ndef k(x: fr.In[int], bins: fr.Scatter[int], n: fr.Out[int]):\n"
        f"    a = [x, 0, 0]\n    {statement}\n"
    )
    names = dict(globals())
    exec(compile(path.read_text(), path, "exec"), names)
    with pytest.raises(fr.CompileError, match=rf"user.py:4: in 'k': .*{words}"):
        names["k"](*(fr.zeros(1, np.int32) for _ in range(3)))


def test_lists_that_are_one_stay_so_in_a_helper():
    @fr.kernel
    def twice_given(x: fr.In[int]) -> int:
        pairs = [Pair(x, x)]
        return grow_firsts(pairs, pairs)

    with pytest.raises(fr.CompileError, match=r"in 'grow_firsts': .*may overlap"):
        twice_given([1])
