"""Scans, sorts, histograms, sums by key, compaction and measurements.

A stream of any rank counts as one line, in row-major order, and an output may also be an input.
"""

from __future__ import annotations

import operator
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from . import _calls, _core, _dtypes, _scalar, _turns
from ._calls import Kernel
from ._core import Measure, Role
from ._dtypes import Array, DType
from ._scalar import Scalar
from ._stream import Stream, zeros, zeros_like

_SUMMARY = ("sum", "sum_of_squares", "min", "max", "excess", "squared_excess")


def _require_streams(function: str, **arguments: object) -> None:
    for name, argument in arguments.items():
        is_optional = name == "out" or (function, name) == ("sort", "values")
        if not isinstance(argument, Stream) and not (argument is None and is_optional):
            raise TypeError(
                f"{function}: '{name}' must be a stream, not a {type(argument).__name__}"
            )


def _numbers(function: str, name: str, stream: Stream) -> Stream:
    """Halves are widened, which keeps their values."""
    if stream.dtype.kind not in "biuf":
        raise TypeError(f"{function}: '{name}' holds {_dtypes.describe(stream.dtype)}, not numbers")
    return stream.astype(np.float32) if stream.dtype == np.float16 else stream


def _bytes_of(value: object, dtype: DType) -> bytes:
    packed = _calls.constant(value.numpy() if isinstance(value, Scalar) else value, dtype)
    assert isinstance(packed, bytes)
    return packed


def _scan(
    op: Kernel, items: Stream, extras: tuple[object, ...], initial: object, out: Stream | None
) -> Stream:
    _require_streams("scan", items=items, out=out)
    roles = [each.role for each in op._signatures()[0]] if isinstance(op, Kernel) else []
    if roles.count(Role.INPUT) != 1 or Role.TARGET not in roles:
        raise TypeError(f"scan: {op!r} is not a reduction with one input")
    if len(extras) != len(roles) - 2:
        raise TypeError(f"scan: {op!r} takes {len(roles) - 2} more arguments, not {len(extras)}")
    rest = iter(extras)
    given = [
        items if role == Role.INPUT else out if role == Role.TARGET else next(rest)
        for role in roles
    ]
    variant, arguments = op._select([each for each in given if each is not None], {})
    passed: list[tuple[_core.Handle | bytes, _core.Component]] = []
    for parameter, argument in zip(variant.parameters, arguments, strict=True):
        assert parameter.dtype is not None
        if parameter.role == Role.TARGET:
            out = zeros_like(items, parameter.dtype) if out is None else out
        elif parameter.role != Role.INPUT:
            is_plain = parameter.role == Role.CONSTANT
            extra = _bytes_of(argument, parameter.dtype) if is_plain else argument._use()
            passed.append((extra, _dtypes.component(parameter.dtype)))
    assert out is not None
    first = None if initial is None else _bytes_of(initial, out.dtype)
    with _turns.keeping(out):
        _core.scan(variant.entry, items._use(), out._use(writes=True), first, passed)
    return out


def inclusive_scan(op: Kernel, items: Stream, *extras: object, out: Stream | None = None) -> Stream:
    """Element i is the fold of items 0 to i by a reduction, whose other arguments are `extras`."""
    return _scan(op, items, extras, None, out)


def exclusive_scan(
    op: Kernel, items: Stream, initial: object, *extras: object, out: Stream | None = None
) -> Stream:
    """Element i is the fold of `initial` and the items before i."""
    return _scan(op, items, extras, initial, out)


def _sum_type(items: DType) -> DType:
    number = items.base
    is_narrow = number.itemsize < 4 and number.kind in "biuf"
    wider = {"b": "i4", "i": "i4", "u": "u4", "f": "f4"}[number.kind] if is_narrow else number
    return _dtypes.canonical((wider, items.shape))


def _running_sum(items: Stream, is_exclusive: bool, initial: object, out: Stream | None) -> Stream:
    _require_streams("scan", items=items, out=out)
    if out is None:
        out = zeros_like(items, _sum_type(items.dtype))
    if isinstance(initial, Scalar) and _scalar.tapes and out.dtype.base.kind == "f":
        start = _calls.constant(initial, out.dtype)
        if isinstance(start, Scalar):
            start = start if out.dtype.shape else start.astype(out.dtype)
            with _turns.keeping(out):
                _core.sum_from(items._use(), out._use(writes=True), start._value)
            return out
    first = bytes(out.dtype.itemsize) if initial is None else _bytes_of(initial, out.dtype)
    with _turns.keeping(out):
        _core.scan(None, items._use(), out._use(writes=True), first if is_exclusive else None, [])
    return out


def inclusive_sum(items: Stream, *, out: Stream | None = None) -> Stream:
    """The running sum, by default in at least 32 bits. Sums of floats do not drift."""
    return _running_sum(items, False, None, out)


def exclusive_sum(items: Stream, initial: object = None, *, out: Stream | None = None) -> Stream:
    """The same for the items before each, starting from `initial` or zero."""
    return _running_sum(items, True, initial, out)


def sort(
    keys: Stream, values: Stream | None = None, *, descending: bool = False, bits: int = 0
) -> None:
    """Sorts stably and in place, moving each value with its key. NaNs come last.

    If `bits` is given, only so many low bits of an integer count, which is faster.
    """
    _require_streams("sort", keys=keys, values=values)
    numbers = _numbers("sort", "keys", keys)
    with _turns.keeping(numbers, values):
        moved = None if values is None else values._use(writes=True)
        _core.sort(numbers._use(writes=True), moved, descending, bits)
    if numbers is not keys:
        keys.assign(numbers)


def _sums_for(values: Stream, bins: int | Stream) -> tuple[Stream, Stream]:
    """The values, with halves widened, and the stream for their sums."""
    wide = _sum_type(values.dtype)
    sums = bins if isinstance(bins, Stream) else values._like((bins,), wide)
    return values.astype(wide) if values.dtype.base == np.float16 else values, sums


def sum_by_key(keys: Stream, values: Stream, bins: int | Stream) -> Stream:
    """Element k is the sum of the values whose key is k. Keys outside the bins are ignored.

    `bins` is their number, or a stream to overwrite. Sums of floats do not drift, and have the same
    bits in any order.
    """
    _require_streams("sum_by_key", keys=keys, values=values)
    if keys.dtype.kind not in "biu":
        raise TypeError(f"sum_by_key: 'keys' holds {_dtypes.describe(keys.dtype)}, not integers")
    values, sums = _sums_for(values, bins)
    with _turns.keeping(sums):
        _core.sum_by_key(keys._use(), values._use(), sums._use(writes=True))
    return sums


def _weigh(numbers: Stream, bins: int | Stream, range: tuple[Any, Any], weights: Stream) -> Stream:
    weights, sums = _sums_for(weights, bins)
    with _turns.keeping(sums):
        source, rest = numbers._use(), (weights._use(), sums._use(writes=True))
        if numbers.dtype.kind == "f":
            _core.weigh_reals(source, float(range[0]), float(range[1]), *rest)
        else:
            low, high = (str(operator.index(each)) for each in range)
            _core.weigh_integers(source, low, high, *rest)
    return sums


def histogram(
    items: Stream,
    bins: int | Stream,
    range: tuple[Any, Any] | None = None,
    *,
    weights: Stream | None = None,
) -> Stream:
    """Counts the items in so many bins of one width, or into a stream of uint32.

    The `range` excludes its upper end. Without one, each integer is its bin's number. With
    `weights`, each bin holds the sum of its items' weights, as by `sum_by_key`.
    """
    _require_streams("histogram", items=items)
    numbers = _numbers("histogram", "items", items)
    if numbers.dtype.kind == "f" and range is None:
        raise TypeError("histogram: floats need a range")
    if weights is not None:
        _require_streams("histogram", weights=weights)
        return (
            sum_by_key(items, weights, bins)
            if range is None
            else _weigh(numbers, bins, range, weights)
        )
    counts = (
        bins if isinstance(bins, Stream) else items._like((bins,), _dtypes.canonical(np.uint32))
    )
    if counts.dtype != np.uint32:
        raise TypeError(f"histogram: 'bins' holds {_dtypes.describe(counts.dtype)}, not uint32")
    with _turns.keeping(counts):
        source, target = numbers._use(), counts._use(writes=True)
        if range is None:
            _core.count_values(source, target)
        elif numbers.dtype.kind == "f":
            _core.count_reals(source, float(range[0]), float(range[1]), target)
        else:
            _core.count_integers(
                source, str(operator.index(range[0])), str(operator.index(range[1])), target
            )
    return counts


@overload
def compact(items: Stream, keep: Stream) -> Stream: ...
@overload
def compact(items: Stream, keep: Stream, *, out: Stream) -> Scalar: ...
def compact(items: Stream, keep: Stream, *, out: Stream | None = None) -> Stream | Scalar:
    """The items whose flag in `keep` is not zero, in order. It waits, to learn their number.

    With `out` it does not wait: it copies them to the start of that, and returns their number.
    """
    _require_streams("compact", items=items, keep=keep, out=out)
    if out is not None and out.dtype is not items.dtype:
        raise TypeError(f"compact: 'items' is {items!r}, but 'out' is {out!r}")
    results = items._like((items.size,), items.dtype) if out is None else out
    count = items._like((), _dtypes.canonical(np.uint32))
    flags = _numbers("compact", "keep", keep)
    with _turns.keeping(results):
        _core.compact(items._use(), flags._use(), results._use(writes=True), count._handle)
    return results[: int(count)] if out is None else count.scalar()


def _measure(
    what: Measure, items: Stream, result: DTypeLike, out: Stream | None
) -> Scalar | Stream:
    dtype = _dtypes.canonical(result)
    if out is not None and out.dtype is not dtype:
        raise TypeError(f"{what.name.lower()}: 'out' must hold {_dtypes.describe(dtype)}")
    target = items._like((), dtype) if out is None else out
    count = _dtypes.numbers_in(items.dtype)[1]
    with _turns.keeping(target):
        _core.measure(
            what, items._use(), _dtypes.component(items.dtype), count, target._use(writes=True)
        )
    return target.scalar() if out is None else out


def _measured(function: str, items: Stream, out: Stream | None) -> DType:
    _require_streams(function, items=items, out=out)
    count = _dtypes.numbers_in(items.dtype)[1]
    if count == 0 or (count > 1 and function != "sum"):
        raise TypeError(
            f"{function}: cannot measure {_dtypes.describe(items.dtype)}; write a reduction"
        )
    return items.dtype


@overload
def sum(items: Stream) -> Scalar: ...
@overload
def sum(items: Stream, *, out: Stream) -> Stream: ...
def sum(items: Stream, *, out: Stream | None = None) -> Scalar | Stream:
    """The sum, in 64 bits. Each element of `out` takes a block of items, as in any reduction."""
    dtype = _measured("sum", items, out)
    total = {"b": "u8", "u": "u8", "i": "i8", "f": "f8", "c": "c16"}[dtype.base.kind]
    return _measure(Measure.SUM, items, np.dtype((total, dtype.shape)), out)


class Summary(Scalar):
    """A Scalar with the members count, sum, sum_of_squares, min and max."""

    __slots__ = ()

    @property
    def mean(self) -> Scalar:
        mean: Scalar = self["sum"] / self["count"]
        return mean

    @property
    def variance(self) -> Scalar:
        """Of the population. It keeps its digits however far the items are from zero."""
        count = self["count"]
        difference = self["squared_excess"] / count - (self["excess"] / count) ** 2
        variance: Scalar = difference * (difference > 0)
        return variance


@overload
def summarise(items: Stream) -> Summary: ...
@overload
def summarise(items: Stream, *, out: Stream) -> Stream: ...
def summarise(items: Stream, *, out: Stream | None = None) -> Summary | Stream:
    """The `Summary` of numbers, in one pass."""
    _measured("summarise", items, out)
    fields = [("count", "u8"), *((name, "f8") for name in _SUMMARY)]
    result = _measure(Measure.SUMMARISE, items, fields, out)
    return Summary(result._value, result.dtype) if isinstance(result, Scalar) else result


@overload
def argmin(items: Stream) -> Scalar: ...
@overload
def argmin(items: Stream, *, out: Stream) -> Stream: ...
def argmin(items: Stream, *, out: Stream | None = None) -> Scalar | Stream:
    """The least ``value``, and the row-major ``index`` of its first occurrence. NaN is skipped."""
    fields = [("value", _measured("argmin", items, out)), ("index", np.dtype("u8"))]
    return _measure(Measure.ARGMIN, items, fields, out)


@overload
def argmax(items: Stream) -> Scalar: ...
@overload
def argmax(items: Stream, *, out: Stream) -> Stream: ...
def argmax(items: Stream, *, out: Stream | None = None) -> Scalar | Stream:
    """The same for the greatest."""
    fields = [("value", _measured("argmax", items, out)), ("index", np.dtype("u8"))]
    return _measure(Measure.ARGMAX, items, fields, out)


class _Roaming(Stream):
    """One that moves to the device of whatever is put in it."""

    __slots__ = ()

    @classmethod
    def of(cls, stream: Stream, whole: Stream | None = None) -> _Roaming:
        if whole is None:
            _core.let_roam(stream._handle)
        return cls(stream._handle, stream.dtype, stream.shape, stream._device, whole, stream._box)

    @property
    def _device(self) -> int:
        return _core.device_of(self._handle)

    @_device.setter
    def _device(self, _: int) -> None:
        pass


class Series:
    """A result for each step of a loop, kept on its items' device so that the loop never waits."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        self._results = _Roaming.of(zeros(1024, dtype))
        self._size = 0

    def next(self) -> Stream:
        """A new last element, as the target of any reduction. Use it before asking for another."""
        if self._size == self._results.size:
            larger = self._results._like((2 * self._size,), self._results.dtype)
            larger[: self._size] = self._results
            self._results = _Roaming.of(larger)
        self._size += 1
        return _Roaming.of(self._results[self._size - 1], self._results)

    def append(self, value: object) -> None:
        self.next().assign(value)

    def numpy(self) -> Array:
        """Waits, and downloads them all at once."""
        return self._results[: self._size].numpy()

    def __len__(self) -> int:
        return self._size
