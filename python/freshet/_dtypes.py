"""Element types. NumPy's dtypes stand for them, with C's layout and one object for each."""

from __future__ import annotations

import functools
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = NDArray[Any]

MAX_WIDTH = 4

NAMES = {
    np.dtype(numpy_name): name
    for name, numpy_name in {
        "bool": "?",
        "char": "i1",
        "uchar": "u1",
        "short": "i2",
        "ushort": "u2",
        "int": "i4",
        "uint": "u4",
        "long": "i8",
        "ulong": "u8",
        "half": "f2",
        "float": "f4",
        "double": "f8",
    }.items()
}

_canonical: dict[DType, DType] = {}


def canonical(like: DTypeLike) -> DType:
    """The type that a stream holds for this one. Equal results are the same object."""
    given = np.dtype(like)
    if (known := _canonical.get(given)) is None:
        laid_out = _with_c_layout(given)
        known = _canonical[given] = _canonical.setdefault(laid_out, laid_out)
    return known


def _with_c_layout(dtype: DType) -> DType:
    if dtype.subdtype is not None and dtype.itemsize > 0:
        base = _with_c_layout(dtype.base)
        return np.dtype((base.base, dtype.shape + base.shape))
    if dtype.names:
        return np.dtype([(name, _with_c_layout(dtype[name])) for name in dtype.names], align=True)
    if dtype.kind in "biufc":
        native = np.dtype(f"{dtype.kind}{dtype.itemsize}")
        if native in NAMES or native in (np.complex64, np.complex128):
            return native
    raise TypeError(f"a stream cannot hold {dtype}, only numbers and structs of them")


@functools.cache
def as_parts(dtype: DType) -> DType:
    """The type as a kernel's source has it, where a complex number is a vector of two."""
    if dtype.kind == "c":
        return canonical((f"f{dtype.itemsize // 2}", (2,)))
    if dtype.subdtype is not None:
        return canonical((as_parts(dtype.base), dtype.shape))
    if dtype.names:
        return canonical([(name, as_parts(dtype[name])) for name in dtype.names])
    return canonical(dtype)


@functools.cache
def numbers_in(dtype: DType) -> tuple[DType, int]:
    """The type and count of the numbers in a number or a vector. A struct has a count of 0."""
    parts = as_parts(dtype)
    count = math.prod(parts.shape)
    is_vector = parts.base in NAMES and parts.ndim <= 1 and count <= MAX_WIDTH
    return (canonical(parts.base), count) if is_vector else (dtype, 0)


@functools.cache
def component(dtype: DType) -> _core.Component:
    number, count = numbers_in(dtype)
    return _core.Component(number.kind, number.itemsize) if count else _core.Component("V", 0)


def brook_name(dtype: DType) -> str | None:
    """How a kernel spells a number or a vector."""
    number, count = numbers_in(dtype)
    return NAMES[number] + (str(count) if count > 1 else "") if count else None


def describe(dtype: DType) -> str:
    if dtype.names:
        return "{" + ", ".join(f"{name}: {describe(dtype[name])}" for name in dtype.names) + "}"
    if dtype.subdtype is not None:
        return describe(dtype.base) + "".join(f"[{length}]" for length in dtype.shape)
    return str(dtype)


def from_description(description: _core.TypeDescription) -> DType:
    _, _, kind, item_bytes, shape, members = description
    item = [(each[0], from_description(each)) for each in members] or f"{kind}{item_bytes}"
    return canonical((item, tuple(shape)) if shape else item)


def converted(data: Any, dtype: DType) -> Array:
    """A dense array of these elements. Fields go by name, where NumPy takes them by position."""
    is_records = isinstance(data, np.ndarray | np.void) and data.dtype.names
    if is_records and dtype.base.names and data.dtype != dtype.base:
        result = np.zeros(data.shape, dtype.base)
        for name in dtype.base.names:
            member = dtype.base[name]
            result[name] = converted(field_of(data, name, member), member)
        return result
    if not is_records and is_matrix(dtype.base):
        return _as_matrices(np.asarray(data, dtype.base[0].base), dtype.base)
    return np.asarray(data, dtype.base, order="C")


def field_of(records: Any, name: str, member: DType) -> Any:
    """NumPy would broadcast one of another shape, perhaps from other records."""
    if name not in records.dtype.names:
        raise TypeError(f"the array has no field {name!r}")
    given = records.dtype[name]
    takes_two_axes = is_matrix(member.base) and not given.base.names
    wanted = member.shape + (member.base[0].shape if takes_two_axes else ())
    if given.shape != wanted:
        raise ValueError(f"the field {name!r} has the shape {given.shape}, not {wanted}")
    return records[name]


def is_matrix(dtype: DType) -> bool:
    return dtype.names == ("row",) and dtype[0].ndim == 2


def _as_matrices(numbers: Array, matrix: DType) -> Array:
    if numbers.shape[-2:] != matrix[0].shape:
        raise ValueError(f"matrices must end in the shape {matrix[0].shape}, not {numbers.shape}")
    result = np.empty(numbers.shape[:-2], matrix)
    result["row"] = numbers
    return result


def address_of(array: Array) -> int:
    address: int = array.__array_interface__["data"][0]
    return address
