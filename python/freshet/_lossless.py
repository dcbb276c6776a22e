"""Conversions that may round a float, but refuse to lose anything else."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from . import _dtypes
from ._dtypes import Array, DType


def split_complex(array: Array, dtype: DType) -> Array:
    """A view with an axis for the two parts, if complex numbers are wanted as vectors of two."""
    splits = array.dtype.kind == "c" and dtype.base.kind in "biuf" and dtype.shape[-1:] == (2,)
    return array[..., None].view(array.real.dtype) if splits else array


def from_array(array: Array, dtype: DType, origin: tuple[int, ...] = ()) -> Array:
    """As `converted`. For messages, `origin` is where the array starts in a larger one."""
    if array.dtype == dtype.base:
        return _dtypes.converted(array, dtype)
    if _dtypes.is_matrix(dtype.base) and not array.dtype.names:
        return _dtypes.converted(from_array(array, dtype.base[0], origin), dtype)
    result = np.zeros(array.shape, dtype.base)
    for field, given, target in _leaves(array, result):
        if given.dtype.kind in "SU":
            wide = np.promote_types(target.dtype, np.float64)
            given = given.astype(target.dtype if target.dtype.kind in "iu" else wide)
        _cast(given, target)
        _require_kept(field, given, target, origin)
    return result


def from_list(items: object, dtype: DType) -> Array:
    """As `converted`, for nested lists and tuples."""
    with np.errstate(over="ignore", invalid="ignore"):
        result = _dtypes.converted(items, dtype)
    for field, given, target in _leaves(_dtypes.converted(items, _widest(dtype)), result):
        _require_kept(field, given, target, ())
    return result


def _widest(dtype: DType) -> DType:
    names = dtype.base.names
    item = [(name, _widest(dtype.base[name])) for name in names] if names else np.complex128
    return _dtypes.canonical((item, dtype.shape) if dtype.shape else item)


def _leaves(given: Array, target: Array, field: str = "") -> Iterator[tuple[str, Array, Array]]:
    """The numbers of both, field by field."""
    names = target.dtype.names
    if given.dtype.kind not in ("V" if names else "biufcSU") or (names and not given.dtype.names):
        subject = f"its field '{field}'" if field else "it"
        held, wanted = _dtypes.describe(given.dtype), _dtypes.describe(target.dtype)
        raise TypeError(f"{subject} holds {held}, not {wanted}")
    if not names:
        yield field, given, target
    for name in names or ():
        part, into = _field_as(given, name, target.dtype[name]), target[name]
        is_matrix_of_numbers = part.shape != into.shape
        path = f"{field}.{name}" if field else name
        yield from _leaves(part, into["row"] if is_matrix_of_numbers else into, path)


def _field_as(records: Array, name: str, member: DType) -> Array:
    if name in (records.dtype.names or ()):
        parts = split_complex(records[name], member)
        if parts.shape == records.shape + member.shape:
            return parts
    field: Array = _dtypes.field_of(records, name, member)
    return field


def _cast(given: Array, target: Array) -> None:
    """What has no counterpart becomes something that differs from it, on every processor."""
    numbers = given if target.dtype.kind == "c" else given.real
    with np.errstate(over="ignore", invalid="ignore"):
        if numbers.dtype.kind == "f" and target.dtype.kind in "iu":
            limits = np.iinfo(target.dtype)
            low, end = np.float64(limits.min), np.float64(limits.max + 1)
            numbers = np.where((numbers >= low) & (numbers < end), numbers, 0)
        target[...] = numbers


def _require_kept(field: str, given: Array, target: Array, origin: tuple[int, ...]) -> None:
    if np.can_cast(given.dtype, target.dtype):
        return
    if target.dtype.kind in "biu":
        lost = given != target
    else:
        lost = np.isinf(target.real) & ~np.isinf(given.real)
        if given.dtype.kind == "c" == target.dtype.kind:
            lost |= np.isinf(target.imag) & ~np.isinf(given.imag)
        elif given.dtype.kind == "c":
            lost |= given.imag != 0
    if not lost.any():
        return
    at = np.unravel_index(np.argmax(lost), lost.shape)
    position = [int(each) + start for each, start in zip(at, origin + (0,) * len(at), strict=False)]
    number = given[at] if given[at].imag != 0 else given[at].real
    element = f"element {position}" + f" of the field '{field}'" * bool(field)
    if number.imag != 0 and target.dtype.kind != "c":
        raise TypeError(f"{element} is {number}, whose imaginary part would be lost")
    if target.dtype.kind in "biu" and np.isfinite(number) and number != np.trunc(number):
        raise TypeError(f"{element} is {number}, whose fraction would be lost in {target.dtype}")
    raise OverflowError(f"{element} is {number}, which does not fit {target.dtype}")
