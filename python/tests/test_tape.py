import sys
import weakref

import numpy as np
import pytest
from common import near, same

import freshet as fr

m = fr.Module(
    """
kernel void wave(double before<>, double now[][], double c<>, double dt, out double next<>) {
  int x = instance().x, y = instance().y;
  double bend = now[y][x - 1] + now[y][x + 1] + now[y - 1][x] + now[y + 1][x] - 4 * now[y][x];
  next = 2 * now[y][x] - before + c * c * dt * bend;
}
kernel double times(double x<>, double k) { return x * k; }
kernel double nearest(double x<>) { return round(x); }
kernel void flip(double3 v<>, out double3 w<>) { w = v.zyx * v; }
reduce void energy(double x<>, reduce double sum<>) { sum += x * x; }
""",
    name="fit.br",
)
rng = np.random.default_rng(1)


def check(program, *arrays):
    """Both modes against central differences. The program returns a Scalar."""

    def given(values):
        return [fr.stream(each) if np.ndim(each) else fr.scalar(each) for each in values]

    sources = given(arrays)
    with fr.Tape() as tape:
        loss = program(*sources)
    ways = [rng.normal(size=np.shape(each)) for each in arrays]
    ends = [
        given([a + h * way for a, way in zip(arrays, ways, strict=True)]) for h in (1e-6, -1e-6)
    ]
    slope = (float(program(*ends[0])) - float(program(*ends[1]))) / 2e-6
    gradients = tape.gradient(loss, sources)
    assert near(sum(np.sum(g.numpy() * w) for g, w in zip(gradients, ways, strict=True)), slope)
    assert near(tape.jvp(loss, sources, ways), slope)


def test_a_loop_with_swapped_streams_and_a_scalar():
    def program(now, c, dt):
        before, after = now.copy(), fr.zeros_like(now)
        for _ in range(5):
            m.wave(before, now, c, dt, after)
            before, now, after = now, after, before
        return m.energy(now) / 2 + np.exp(dt)

    check(program, rng.normal(size=(9, 11)), rng.uniform(size=(9, 11)), 0.3)


def test_slices_reshapes_conversions_and_collectives():
    def program(a):
        b = fr.zeros_like(a)
        b[1:3] = a[2:4]
        b[:, 0] = a[:, 2]
        b[0] = np.arange(3.0)
        m.flip(b, b)  # its last axis is taken as components
        sums = fr.exclusive_sum(b.reshape(-1))
        return m.energy(sums) + fr.summarise(a).variance + fr.argmax(a).value + fr.sum(a[3])

    check(program, rng.normal(size=(5, 3)))


def test_python_kernels():
    @fr.kernel
    def bend(x: fr.In[fr.float64], y: fr.Out[fr.float64]):
        y = x * x if x > 0 else -x + 0 * fr.stop_gradient(x)

    def program(a):
        bend(a, a)
        return m.energy(a)

    check(program, rng.normal(size=7))


def test_products_take_arrays_and_give_like_their_ends():
    a, unused = fr.stream(np.arange(6.0).reshape(2, 3)), fr.zeros(2)
    with fr.Tape() as tape:
        b = m.times(a, 3)
    column, nothing = tape.vjp(b, [a[:, 1], unused], np.arange(6.0).reshape(2, 3))
    assert same(column, [3, 12]) and same(nothing, [0, 0])
    assert same(tape.jvp([b[1]], a, 2.0)[0], [6, 6, 6])
    with pytest.raises(ValueError, match="2 cotangents, not 1"):
        tape.vjp([b, b], a, [b])
    with pytest.raises(TypeError, match=r"freshet\.scalar"):
        tape.gradient(m.energy(b), 3.0)


def test_a_descent_updates_its_scalar():
    k, a = fr.scalar(0.0), fr.stream(np.ones(4))
    for _ in range(20):
        with fr.Tape() as tape:
            loss = m.energy(m.times(a, k - 2))
        assert float(loss) >= 0
        k = k - 0.1 * tape.gradient(loss, k)
    assert near(k, 2)


def test_stopping_and_rules():
    a = fr.stream(np.array([0.7, 2.2]))
    through = fr.with_rule(m.nearest, lambda x, y, dy: dy, lambda x, y, dx: dx)
    halved = fr.with_rule(m.times, lambda x, k, y, dy: (m.times(dy, k / 2), None))
    with fr.Tape() as tape:
        rounded = m.energy(through(a))
        scaled = m.energy(m.times(a, float(fr.stop_gradient(rounded))))
        wrong = m.energy(halved(a, 3))
    assert same(tape.gradient(rounded, a), [2, 4])
    assert same(tape.jvp(rounded, a, 1), 6)
    assert near(tape.gradient(scaled, a), 50 * a.numpy())
    assert near(tape.gradient(wrong, a), 9 * a.numpy())
    with pytest.raises(fr.Error, match="reverse mode only"):
        tape.jvp(wrong, a, 1)


def test_a_rule_may_use_the_host_and_its_errors_pass():
    a = fr.stream(np.array([1.0, 2.0]))
    cube = fr.with_rule(
        lambda x: fr.stream(x.numpy() ** 3), lambda x, y, dy: 3 * x.numpy() ** 2 * dy.numpy()
    )
    with fr.Tape() as tape:
        good, bad = fr.sum(cube(a)), fr.sum(fr.with_rule(m.nearest, lambda *_: 1 / 0)(a))
    assert same(tape.gradient(good, a), [3, 12])
    with pytest.raises(ZeroDivisionError):
        tape.gradient(bad, a)


@pytest.mark.parametrize(
    "detour",
    [
        lambda a: m.energy(m.times(a, float(m.energy(a)))),
        lambda a: m.energy(fr.stream(a.numpy())),
        lambda a: m.energy(a) + np.cbrt(m.energy(a)).item(),
    ],
)
def test_a_way_through_the_host_is_an_error(detour):
    a = fr.stream(np.ones(3))
    with fr.Tape() as tape:
        loss = detour(a)
    with pytest.raises(fr.Error, match="without its derivative"):
        tape.gradient(loss, a)


def test_what_comes_after_the_tape():
    a = fr.stream(np.ones(3))
    with fr.Tape() as tape:
        first, second = m.energy(a), np.exp(fr.sum(a))
    assert same(tape.gradient(2 * first, a), [4, 4, 4])
    assert near(second, np.exp(3)) and near(tape.gradient(second, a), [np.exp(3)] * 3)
    with pytest.raises(fr.Error, match="not recording"):
        tape.gradient(first + m.energy(a), a)
    with pytest.raises(fr.Error, match="without its derivative"):
        tape.gradient(first + float(first), a)


def test_an_array_that_changes_between_calls(on_host):
    forcing = np.ones((2, 2))
    a, shared, zero = fr.stream(np.ones((2, 2))), fr.from_dlpack(forcing), fr.zeros((2, 2), "f8")
    with fr.Tape() as tape:
        loss = 0
        for step in (2.0, 5.0):
            forcing[...] = step
            b = fr.zeros_like(a)
            m.wave(shared, zero, a, 1, b)
            m.wave(b, a, shared, 0, b)
            loss = loss + m.energy(b)
            shared.finish()
    assert same(tape.gradient(loss, a), np.full((2, 2), 4 * (2 + 2) + 4 * (2 + 5)))


@pytest.mark.parametrize("step", [1, 2])
def test_a_shared_array_is_a_way_through_the_host(step, on_host):
    array = np.ones(3 * step)[::step]
    a, shared = fr.stream(np.ones(3)), fr.from_dlpack(array)
    with fr.Tape() as tape:
        array[...] = a.numpy()
        refilled = m.energy(a) + m.energy(shared)
        shared.finish()
        twice = m.energy(shared)
    with pytest.raises(fr.Error, match="without its derivative"):
        tape.gradient(refilled, a)
    with pytest.raises(fr.Error, match="another library"):
        tape.gradient(twice, shared)


def test_a_rule_covers_only_its_own_inputs_and_outputs():
    a, b, c = (fr.stream(np.array([each])) for each in (2.0, 3.0, 0.0))
    with fr.Tape() as tape:
        turned = fr.with_rule(lambda x: x, lambda x, y, dy: m.times(dy, -1))(a)
        both = fr.sum(turned) + 10 * fr.sum(a)
        product = fr.with_rule(lambda x: fr.stream(x.numpy() * b.numpy()), lambda *_: None)(a)
        fr.with_rule(lambda x, out: out.assign(x.numpy()), lambda *_: (None, None))(a, c)
    assert same(tape.gradient(both, a), [9]) and same(tape.gradient(both, turned), [1])
    with pytest.raises(fr.Error, match="without its derivative"):
        tape.gradient(product, b)
    with pytest.raises(fr.Error, match="not among the rule's outputs"):
        tape.gradient(c, a)


def test_scalars_and_slices_in_a_loss():
    def program(a):
        total = m.energy(fr.inclusive_sum(a[1:, 1:]))
        return np.maximum(np.square(total), 1.0) + np.minimum(np.reciprocal(total), total)

    check(program, rng.normal(size=(3, 3)))
    assert np.isnan(float(np.maximum(fr.scalar(1.0), np.nan)))


@pytest.mark.parametrize("steps", [3, 4, 5])
def test_an_exchanged_variable_is_no_source(steps):
    before, now, after = (fr.stream(np.ones((1, 1))) for _ in range(3))
    start, kept, c = now, [now], fr.zeros((1, 1), "f8")
    with fr.Tape() as tape:
        for _ in range(steps):
            m.wave(before, now, c, 1, after)
            before, now, after = now, after, before
        loss = fr.sum(now)
    expected = [[steps + 1]]
    assert same(tape.gradient(loss, start), expected)
    assert same(tape.vjp(now, kept, now)[0], expected)
    if now is start:
        assert same(tape.gradient(loss, now), expected)
        return
    with pytest.raises(fr.Error, match=r"source 1 is 'now', which names the stream that was '[ab]"):
        tape.gradient(loss, [c, now])
    with pytest.raises(fr.Error, match="source 0 is 'now'"):
        tape.jvp(now, now[0], 1)


def test_a_tape_keeps_no_variable_alive():
    unused = fr.zeros(3)
    watched = weakref.ref(unused)
    with fr.Tape():
        del unused
        assert watched() is None


def test_a_loss_may_be_printed_or_rounded():
    a = fr.stream(np.array([1.0, 1.5]))
    with fr.Tape() as tape:
        early = m.energy(a)
        log = f"{early} {early / 2:.3f} {round(early, 1)} {bool(early)}"
        loss = m.energy(m.times(a, 0.5 * int(early)))
    assert log == "3.25 1.625 3.2 True" and str(loss) == "7.3125"
    assert same(tape.gradient(2 * loss, a), [9, 13.5])


def test_a_number_that_leaves_a_rule_is_a_constant():
    a, seen = fr.stream(np.array([1.0, 2.0])), []
    watch = fr.with_rule(lambda x: seen.append(float(fr.sum(x))) or x, lambda x, y, dy: dy)
    with fr.Tape() as tape:
        loss = fr.sum(m.times(watch(a), seen[0]))
    assert same(tape.gradient(loss, a), [3, 3])


def test_a_running_sum_starts_from_a_scalar():
    def program(a, k):
        return m.energy(fr.exclusive_sum(a, k * m.energy(a)))

    check(program, rng.normal(size=6), 0.3)


def test_refusals_name_the_line_of_the_call():
    a = fr.stream(np.array([2.0, 1.0]))
    with fr.Tape() as tape:
        b = a.copy()
        line = sys._getframe().f_lineno
        fr.sort(b)
        ruled = fr.with_rule(m.nearest, lambda x, y, dy: dy)(a)
    with pytest.raises(fr.Error, match=rf"test_tape\.py:{line + 1}: sort number 1 of the tape"):
        tape.vjp(b, a, 1)
    with pytest.raises(fr.Error, match=rf"test_tape\.py:{line + 2}: .* reverse mode only"):
        tape.jvp(ruled, a, 1)


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("passed", ["x", "fr.from_dlpack(x)", "fr.stream(x)", "assigned(x)"])
def test_a_shared_array_counts_as_its_stream(passed, step):
    def assigned(array):
        copy = fr.zeros(3, np.float64)
        copy[...] = array
        return copy

    x = np.repeat([1.0, 2.0, 3.0], step)[::step]
    a = fr.from_dlpack(x)
    with fr.Tape() as tape:
        loss = m.energy(a) + m.energy(eval(passed)) + m.energy(x.copy())
    assert same(tape.gradient(loss, a), [4, 8, 12])


@pytest.mark.parametrize("order", [1, -1])
def test_a_gradient_through_an_overlap_is_refused(order):
    x = np.array([1.0, 2.0, 3.0])
    a = fr.from_dlpack(x)
    with fr.Tape() as tape:
        loss = sum(m.energy(each) for each in (a, x[1:])[::order])
    assert float(loss) == 27
    with pytest.raises(fr.Error, match="another library"):
        tape.gradient(loss, a)


def test_a_copy_of_a_shared_array_leaves_it_its_turn():
    x = np.ones(4096)
    a = fr.from_dlpack(x)
    with fr.Tape():
        copy, energy = fr.stream(x), m.energy(x)
        x[...] = 2
    assert same(copy, 1) and float(energy) == 4096 and same(a, 2)


def test_a_gradient_through_an_export_is_refused(on_host):
    a = fr.stream(np.ones(3))
    with fr.Tape() as tape:
        loss = m.energy(2 * np.from_dlpack(a)) + m.energy(a)
    with pytest.raises(fr.Error, match="another library"):
        tape.gradient(loss, a)
