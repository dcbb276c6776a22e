import gc
import subprocess
import sys
import weakref
from typing import Annotated

import pytest

import freshet as fr

torch = pytest.importorskip("torch")
from torch.autograd import forward_ad  # noqa: E402

from freshet.torch import _runs, custom_op  # noqa: E402

DEVICE = "cuda" if fr.current_device().backend == "cuda" and torch.cuda.is_available() else "cpu"

m = fr.Module("""
kernel void spread(double a[][], double rate<>, double dt, out double b<>) {
  int x = instance().x, y = instance().y;
  b = a[y][x] + dt * rate * (a[y][x - 1] + a[y + 1][x] - 2 * sin(a[y][x]));
}
reduce void energy(double x<>, reduce double sum<>) { sum += x * x; }
kernel double times(double x<>, double k) { return x * k; }
kernel double2 square(double2 z<>) { return double2(z.x * z.x - z.y * z.y, 2 * z.x * z.y); }
kernel void pick(double table[], int at<>, out double value<>, out int next<>) {
  value = table[at];
  next = at + 1;
}
""")
runs = []


@custom_op("test::flow")
def flow(
    a: fr.Stream, rate: fr.Stream, dt: fr.Scalar, steps: int = 3
) -> tuple[fr.Stream, fr.Scalar]:
    runs.append(steps)
    b = fr.zeros_like(a)
    for _ in range(steps):
        m.spread(a, rate, dt, b)
        a, b = b, a
    return a, m.energy(a)


@custom_op("test::scale", fake=lambda x, *, by: torch.empty_like(x))
def scale(x: fr.Stream, *, by: float = 2.0) -> fr.Stream:
    return m.times(x, by)


def flow_in_torch(a, rate, dt, steps=3):
    for _ in range(steps):
        left, below = torch.cat([a[:, :1], a[:, :-1]], 1), torch.cat([a[1:], a[-1:]])
        a = a + dt * rate * (left + below - 2 * a.sin())
    return a, (a * a).sum()


def random(*shape, dtype=torch.float64):
    return torch.rand(shape, dtype=dtype, device=DEVICE, requires_grad=True)


def inputs(height=3, width=4):
    return random(height, width), random(height, width), random()


def loss_by(operator):
    def loss(a, rate, dt):
        field, energy = operator(a.cos(), rate, dt)
        return (field * a).sum() + energy.sqrt() + operator(field, field, dt, 2)[1]

    return loss


def agree(ours, theirs, given):
    values = [each(*given) for each in (ours, theirs)]
    wanted = [each for each in given if each.requires_grad]
    torch.testing.assert_close(*values)
    torch.testing.assert_close(*(torch.autograd.grad(each, wanted) for each in values))


@pytest.fixture(autouse=True)
def afresh():
    torch.manual_seed(0)
    runs.clear()
    gc.collect()


def test_the_package_does_not_import_torch():
    code = "import sys, freshet; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_gradcheck():
    assert torch.autograd.gradcheck(flow, inputs(), check_forward_ad=True)


def test_opcheck():
    torch.library.opcheck(flow, (*inputs(), 2))
    torch.library.opcheck(torch.ops.test.flow_forward.default, (*inputs(), 2, True, False))
    torch.library.opcheck(scale, (random(3, 2).T,), {"by": 0.5})


def test_it_is_as_if_written_in_torch_and_runs_once():
    given = inputs()
    before = [each.clone() for each in given]
    agree(loss_by(flow), loss_by(flow_in_torch), given)
    assert runs == [3, 2] and all(map(torch.equal, given, before))


def test_strided_tensors_and_those_that_need_no_gradient():
    rate = random(1, 4).detach().expand(3, 4)
    agree(loss_by(flow), loss_by(flow_in_torch), (random(4, 6).T[::2], rate, random(5)[1]))
    agree(loss_by(flow), loss_by(flow_in_torch), (rate, rate, random().cpu()))


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_it_compiles_whole(backend):
    torch.compiler.reset()
    compiled = torch.compile(loss_by(flow), fullgraph=True, backend=backend)
    agree(compiled, loss_by(flow_in_torch), inputs())
    runs.clear()
    agree(compiled, loss_by(flow_in_torch), inputs())
    assert runs == [3, 2] and not _runs


def test_shapes_may_change_and_a_fake_saves_compiling_again():
    torch.compiler.reset()
    compiled = torch.compile(loss_by(flow), fullgraph=True, backend="aot_eager", dynamic=True)
    for shape in ((3, 4), (5, 2)):
        agree(compiled, loss_by(flow_in_torch), inputs(*shape))
    compiled = torch.compile(lambda x: scale(x).sum(), backend="aot_eager", dynamic=True)
    compiled(random(3))
    with torch.compiler.set_stance("fail_on_recompile"):
        agree(compiled, lambda x: 2 * x.sum(), [random(7)])


def test_it_fits_a_module_in_floats_and_exports():
    @fr.kernel
    def bend(x: fr.In[float], k: float) -> float:
        return k * x * x

    @custom_op("test::bent")
    def bent(x: fr.Stream, k: fr.Scalar) -> fr.Stream:
        return bend(x, k)

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.k = torch.nn.Parameter(torch.zeros(()))

        def forward(self, x):
            return bent(x, self.k)

    model, x = Model().to(DEVICE), torch.linspace(0, 1, 9, device=DEVICE)
    descent = torch.optim.SGD(model.parameters(), lr=2)
    for _ in range(10):
        descent.zero_grad()
        torch.nn.functional.mse_loss(model(x), 3 * x * x).backward()
        descent.step()
    exported = torch.export.export(model, (x,)).module()
    with torch.inference_mode():
        torch.testing.assert_close([model(x), exported(x)], [3 * x * x] * 2)


def test_gradients_add_up_once_each():
    x = random(4)
    y, weights = scale(x, by=3.0), torch.ones_like(x)
    for turn in (1, 2, 3):
        y.backward(weights, retain_graph=True)
        assert x.grad.tolist() == [3 * turn] * 4 and weights.tolist() == [1] * 4
    y.add_(1).sum().backward()
    assert x.grad.tolist() == [12] * 4


def test_a_tape_lives_only_while_autograd_needs_it():
    given = inputs(64, 64)
    with torch.no_grad():
        field, energy = flow(*given)
    assert not _runs
    field, energy = flow(*given)
    assert len(_runs) == 1
    del field, energy
    assert not _runs
    energy = flow(*given)[1]
    energy.backward()
    assert not _runs
    before = fr.stats().peak_device_bytes
    for _ in range(50):
        flow(*given)
    assert fr.stats().peak_device_bytes == before


def test_saved_tensors_may_be_moved_or_dropped():
    def moved(*given):
        with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda each: each):
            return loss_by(flow)(*given)

    def dropped(*given):
        loss = torch.utils.checkpoint.checkpoint(loss_by(flow), *given, use_reentrant=False)
        assert not _runs
        return loss

    agree(moved, loss_by(flow_in_torch), inputs())
    agree(dropped, loss_by(flow_in_torch), inputs())


def test_vectors_complex_numbers_integers_and_empty_tensors():
    @custom_op("test::square")
    def square(z: Annotated[fr.Stream, fr.double2]) -> fr.Stream:
        return m.square(z)

    assert torch.autograd.gradcheck(square, [random(3, 2)])

    @custom_op("test::square")  # again, as in a notebook
    def square(z: fr.Stream) -> fr.Stream:
        m.square(z, z)
        return z

    z = random(3, dtype=torch.complex128)
    agree(lambda z: square(z.conj()).imag.sum(), lambda z: (z.conj() ** 2).imag.sum(), [z])

    @custom_op("test::pick")
    def pick(table: fr.Stream, at: fr.Stream) -> tuple[fr.Stream, fr.Stream, fr.Stream]:
        value, following = fr.zeros_like(at, table.dtype), fr.zeros_like(at)
        m.pick(table, at, value, following)
        return value, following, table

    table, at = random(3), torch.tensor([2, 0, 2], dtype=torch.int32, device=DEVICE)
    value, following, itself = pick(table, at)
    (value.sum() + itself[1]).backward()
    assert table.grad.tolist() == [1, 1, 2] and following.tolist() == [3, 1, 3]
    assert itself.data_ptr() != table.data_ptr()
    agree(lambda x: scale(x).sum(), torch.sum, [random(0, 3)])


def test_functional_forward_mode_and_vmap():
    given, tangents = (tuple(each.detach() for each in inputs()) for _ in range(2))
    torch.testing.assert_close(*(torch.func.jvp(f, given, tangents) for f in (flow, flow_in_torch)))
    agree(lambda x: torch.vmap(scale)(x).sum(), lambda x: 2 * x.sum(), [random(2, 3)])


def test_a_gradient_is_never_cut_in_silence():
    @custom_op("test::detour")
    def detour(x: fr.Stream, y: fr.Stream) -> fr.Stream:
        return m.times(x, float(m.energy(y)))

    x = random(3)
    with pytest.raises(fr.Error, match="without its derivative"):
        detour(x, x).sum().backward()
    agree(lambda x: detour(x, x.detach()).sum(), lambda x: x.sum() * (x.detach() ** 2).sum(), [x])

    a, rate, dt = inputs()
    (first,) = torch.autograd.grad(flow(a, rate, dt)[1], a, create_graph=True)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        first.sum().backward()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="over its reverse"):
        flow(forward_ad.make_dual(a, rate), rate, dt)[1].backward()

    def slope(f):
        return lambda x: torch.func.jvp(f, (x,), (torch.ones_like(x),))[1]

    x = x.detach()
    for twice in (slope(slope(scale)), slope(lambda y: slope(lambda z: z * scale(y))(x))):
        with pytest.raises(NotImplementedError, match="nested"):
            twice(x)


def test_mistakes_are_named():
    def untyped(x) -> fr.Stream: ...
    def silent(x: fr.Stream): ...
    def plain(x: fr.Stream) -> fr.Scalar:
        return 1.0

    with pytest.raises(ValueError, match="namespace::name"):
        custom_op("flow")
    with pytest.raises(TypeError, match="parameter 'x' of untyped"):
        custom_op("test::wrong")(untyped)
    with pytest.raises(TypeError, match="a function that calls it"):
        custom_op("test::wrong")(m.times)
    with pytest.raises(TypeError, match="to return one"):
        custom_op("test::wrong")(silent)
    with pytest.raises(TypeError, match="not a float"):
        custom_op("test::wrong")(plain)(random(2))
    with pytest.raises(ValueError, match="'dt': a Scalar is one element"):
        flow(random(2, 2), random(2, 2), random(2))
    with pytest.raises(TypeError, match="'x': a stream cannot hold bfloat16"):
        scale(random(2).bfloat16())


def test_a_shared_tensor_keeps_its_memory():
    tensor = torch.ones(1 << 20)
    old, x = weakref.ref(tensor.untyped_storage()), fr.from_dlpack(tensor)
    with pytest.raises(RuntimeError, match="not resizable"):
        tensor.view(-1).resize_(1 << 21)
    tensor.set_(torch.zeros(2))
    assert old() is not None
    x[0] = 5
    fr.finish()
    assert x.numpy().sum() == (1 << 20) + 4 and tensor.tolist() == [0, 0]


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("is_in_use", [False, True])
def test_a_tensor_whose_memory_has_moved_is_refused(step, is_in_use):
    whole = torch.ones(64, device=DEVICE)
    x = fr.from_dlpack(whole[::step])
    if is_in_use:
        x[...] = 2
    whole.share_memory_() if whole.is_cpu else whole.resize_(1 << 20)
    for use in [fr.finish] * is_in_use + [x.numpy, x.copy, lambda: torch.from_dlpack(x)]:
        with pytest.raises(BufferError, match="resized or moved"):
            use()
    fr.finish()
    assert fr.from_dlpack(whole[:64:step]).numpy().tolist() == [1] * (64 // step)


def test_a_tensor_that_is_only_borrowed_can_still_be_resized():
    tensor = torch.ones(4, dtype=torch.float64, device=DEVICE)
    fill = fr.Module("kernel void fill(out double b<>) { b = 3; }").fill
    fill(tensor)
    copies = [fr.stream(tensor), fr.from_dlpack(tensor, copy=True)]
    result = scale(tensor)
    assert tensor.resize_(1 << 16).numel() == result.resize_(1 << 16).numel()
    assert [each.numpy().tolist() for each in copies] == [[3] * 4] * 2
