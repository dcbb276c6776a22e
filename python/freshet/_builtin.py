"""The few kernels that the package itself calls."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from . import _dtypes

if TYPE_CHECKING:
    from ._calls import Kernel
    from ._stream import Stream


@functools.cache
def _kernel(name: str, parameters: str, body: str) -> Kernel:
    from ._module import Module  # which needs streams, as they need this

    source = f"kernel void {name}({parameters}) {{ {body} }}"
    kernel: Kernel = Module(source, name="<freshet>")[name]
    return kernel


def fill(value: object, target: Stream) -> None:
    if (name := _dtypes.brook_name(target.dtype)) is None:
        one = value.numpy() if hasattr(value, "numpy") else value
        return target.assign(np.broadcast_to(np.asarray(one), target.shape + target.dtype.shape))
    _kernel("fill", f"{name} value, out {name} target<>", "target = value;")(value, target)


def repeat(source: Stream, target: Stream) -> None:
    """Along each axis on which the source has one element."""
    if (name := _dtypes.brook_name(target.dtype)) is None:
        return target.assign(source.numpy())
    _kernel("repeat", f"{name} source<>, out {name} target<>", "target = source;")(source, target)


def convert(source: Stream, target: Stream) -> None:
    if source.dtype is target.dtype:
        return target.assign(source)
    given, wanted = _dtypes.brook_name(source.dtype), _dtypes.brook_name(target.dtype)
    loses_part = source.dtype.kind == "c" != target.dtype.kind
    if given is None or wanted is None or source.dtype.shape != target.dtype.shape or loses_part:
        names = _dtypes.describe(source.dtype), _dtypes.describe(target.dtype)
        raise TypeError("cannot convert {} to {}; write a kernel for that".format(*names))
    gains_part = target.dtype.kind == "c" != source.dtype.kind
    body = f"target = {wanted}(source{', 0' * gains_part});"
    _kernel("convert", f"{given} source<>, out {wanted} target<>", body)(source, target)


def move_strided(dense: Stream, span: Stream, origin: int, steps: list[int], writes: bool) -> None:
    """Gathers a stream from the memory that a strided tensor spans, or scatters it there."""
    element, number = _dtypes.brook_name(dense.dtype), _dtypes.brook_name(span.dtype)
    if element is None:
        raise BufferError(f"a strided array on a GPU cannot be shared as {dense.dtype}")
    parts = [f"dense[{i}]" for i in range(dense.dtype.shape[0])] if dense.dtype.shape else ["dense"]
    statement = "span[at + {1} * step] = {0};" if writes else "{0} = span[at + {1} * step];"
    body = "long at = origin + dot(long4(instance()), steps);" + "".join(
        statement.format(part, i) for i, part in enumerate(parts)
    )
    operands = "{} dense<>, out {} span[]" if writes else "out {} dense<>, {} span[]"
    parameters = operands.format(element, number) + ", long origin, long4 steps, long step"
    x_first = (*reversed(steps[: dense.ndim]), 0, 0, 0, 0)[:4]
    step = steps[-1] if dense.dtype.shape else 0
    _kernel("move_strided", parameters, body)(dense, span, origin, x_first, step)
