"""Choosing among Brook kernels of one name, as a call from C++ would."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _calls, _core, _dtypes
from ._calls import Parameter
from ._core import Role
from ._dtypes import DType
from ._stream import Stream

_WIDENING, _NARROWING, _TO_ANOTHER_KIND, _REGROUPING = 1, 2, 3, 4


def conversion(parameter: Parameter, argument: Any) -> int:
    """How far the argument is from the parameter's type. Raises if it cannot get there."""
    dtype = parameter.dtype
    assert dtype is not None
    if parameter.role != Role.CONSTANT:
        is_stream = isinstance(argument, Stream) and parameter.role != Role.VOUT
        return _REGROUPING * (is_stream and _calls.shape_for(argument, dtype) != argument.shape)
    if isinstance(argument, _core.Scalar):
        _calls.constant(np.zeros((), argument._dtype)[()], dtype)  # a stand-in, so as not to wait
        return _distance(argument._dtype, dtype)
    _calls.constant(argument, dtype)
    if dtype.names:
        return 0
    is_listed = isinstance(argument, list | tuple) and not hasattr(argument, "dtype")
    return max(_distance(_type_of(each), dtype) for each in (argument if is_listed else [argument]))


def _type_of(value: Any) -> DType:
    """A plain number has the type of C's literal."""
    if isinstance(value, int) and not isinstance(value, bool) and -(2**31) <= value < 2**31:
        return np.dtype(np.int32)
    dtype = getattr(value, "dtype", None)
    return dtype if isinstance(dtype, np.dtype) else np.asarray(value).dtype


def _distance(given: DType, wanted: DType) -> int:
    given, wanted = (
        _dtypes.as_parts(each).base if each.kind == "c" else each.base for each in (given, wanted)
    )
    if given == wanted:
        return 0
    if (given.kind == "f") != (wanted.kind == "f"):
        return _TO_ANOTHER_KIND
    return _WIDENING if np.can_cast(given, wanted) else _NARROWING


def unlike_ranks(signature: _core.Signature, pairs: Sequence[tuple[Parameter, object]]) -> int:
    """How many gathers and scatters have more or fewer axes than the kernel has subscripts."""
    return sum(
        declared.rank != max(len(_calls.shape_for(argument, parameter.dtype)), 1)
        for declared, (parameter, argument) in zip(signature.parameters, pairs, strict=True)
        if declared.rank > 0 and isinstance(argument, Stream) and parameter.dtype is not None
    )


def follow_from_element_types(
    overloads: Sequence[_core.Signature], parameters: Sequence[Sequence[Parameter]]
) -> bool:
    """Whether the streams' types alone decide, which is all that the native code compares."""

    def is_decided(a: int, b: int) -> bool:
        if len(parameters[a]) != len(parameters[b]):
            return True
        return any(map(_exclude, parameters[a], parameters[b])) or all(
            map(_agree_but_for_elements, overloads[a].parameters, overloads[b].parameters)
        )

    return all(itertools.starmap(is_decided, itertools.combinations(range(len(overloads)), 2)))


def _exclude(a: Parameter, b: Parameter) -> bool:
    """Whether no argument fits both."""
    if Role.CONSTANT in (a.role, b.role):
        return a.role != b.role
    return a.dtype is not None and b.dtype is not None and a.dtype is not b.dtype


def _agree_but_for_elements(a: _core.Parameter, b: _core.Parameter) -> bool:
    return a.rank == b.rank and (a.role != Role.CONSTANT or a.type_name == b.type_name)
