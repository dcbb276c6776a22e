"""Lazy scalars."""

from __future__ import annotations

import functools
import math
import operator
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core, _dtypes
from ._dtypes import Array, DType
from ._element import as_number

_OPERATIONS = {getattr(np, name): each for name, each in _core.Operation.__members__.items()}
_MIRRORED = {np.greater: np.less, np.greater_equal: np.less_equal}

# All that have begun to record. One that has stopped still hears what the host reads.
tapes: weakref.WeakSet[object] = weakref.WeakSet()


def _operator(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Scalar, *others: object) -> Any:
        return _apply(ufunc, (*others, self) if is_reflected else (self, *others))

    return method


def _arithmetic(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[..., Any]:
    """With a short way for what a solver does in each iteration."""
    operation, in_general = _OPERATIONS[ufunc], _operator(ufunc, is_reflected)

    def method(self: Scalar, other: object) -> Any:
        result = self._real_arithmetic(operation, other, is_reflected)
        return in_general(self, other) if result is None else result

    return method


class Scalar(_core.Scalar):
    """The result of a reduction: a number, vector or struct that the device may still be computing.

    Pass it to a kernel as any constant. ``+ - * /``, ``abs``, comparisons and NumPy's commonest
    functions give other Scalars, with NumPy's types, and do not wait; docs/python.md lists them.
    Everything else waits, and gives what NumPy does.
    """

    __slots__ = ()

    @property
    def dtype(self) -> DType:
        return self._dtype

    def numpy(self) -> Any:
        """Waits, and returns NumPy's scalar, or for a vector an array."""
        result = np.empty((), self._dtype)
        self._value.download(_dtypes.address_of(result))
        return result[()]

    def item(self) -> Any:
        """Waits, and returns a number, or a list or tuple of them."""
        return self.numpy().tolist()

    def _to_round(self) -> Any:
        """As `numpy`, for making text or a whole number, which has no derivative to lose."""
        if not tapes or self._dtype.base.kind in "biu":
            return self.numpy()
        constant = _core.stop_gradient(self._value)
        assert isinstance(constant, _core.Value)
        return Scalar(constant, self._dtype).numpy()

    def astype(self, dtype: DTypeLike) -> Scalar:
        """The number as another type, converted as in a kernel."""
        wanted = _dtypes.canonical(dtype)
        if not (_is_lazy(self._dtype) and _is_lazy(wanted)):
            return scalar(np.asarray(self).astype(wanted.base), wanted)
        if wanted.kind == "b":
            return self != 0  # type: ignore[no-any-return]
        return Scalar(self._value.converted(_dtypes.component(wanted)), wanted)

    def clip(self, min: object = None, max: object = None, **options: Any) -> Any:
        """As NumPy's, whose `clip` calls this."""
        if any(each is not None for each in options.values()) or self._dtype.kind != "f":
            return self.numpy().clip(_fetched(min), _fetched(max), **options)
        raised = self if min is None else _apply(np.maximum, (self, min))
        return raised if max is None else _apply(np.minimum, (raised, max))

    def __getitem__(self, key: str | int) -> Scalar:
        """A struct's member or a vector's component."""
        dtype = self._dtype
        if isinstance(key, str) and dtype.fields:
            member, offset = dtype.fields[key][:2]
        elif not isinstance(key, str) and dtype.shape:
            member = np.dtype((dtype.base, dtype.shape[1:]))
            offset = range(dtype.shape[0])[key] * member.itemsize
        else:
            raise TypeError(f"a Scalar of {_dtypes.describe(dtype)} has no part {key!r}")
        member = _dtypes.canonical(member)
        return Scalar(
            self._value.member(_dtypes.component(member), offset, member.itemsize), member
        )

    def __getattr__(self, name: str) -> Scalar:
        if name in (self._dtype.names or ()):
            return self[name]
        if self._dtype.ndim == 1 and name in tuple("xyzw")[: self._dtype.shape[0]]:
            return self["xyzw".index(name)]
        raise AttributeError(f"a Scalar of {_dtypes.describe(self._dtype)} has no member {name!r}")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method == "__call__" and not options:
            return _apply(ufunc, operands)
        return getattr(ufunc, method)(*map(_fetched, operands), **options)

    def __float__(self) -> float:
        return float(self.numpy())

    def __complex__(self) -> complex:
        return complex(self.numpy())

    def __int__(self) -> int:
        return int(self._to_round())

    def __index__(self) -> int:
        return operator.index(self.numpy())

    def __bool__(self) -> bool:
        return bool(self._to_round())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._to_round().tolist(), digits)

    def __floor__(self) -> Any:
        return math.floor(self._to_round().tolist())  # or a long integer would become a float

    def __ceil__(self) -> Any:
        return math.ceil(self._to_round().tolist())

    def __trunc__(self) -> Any:
        return math.trunc(self._to_round().tolist())

    def __format__(self, specification: str) -> str:
        return format(self._to_round(), specification) if specification else str(self)

    def __str__(self) -> str:
        return str(self._to_round())

    def __repr__(self) -> str:
        return f"Scalar({self}, dtype={_dtypes.describe(self._dtype)})"

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuild, (type(self), self.numpy(), self._dtype)

    def __pos__(self) -> Scalar:
        return self

    def __neg__(self) -> Any:
        result = self._real_arithmetic(_core.Operation.multiply, -1, False)
        return _apply(np.negative, (self,)) if result is None else result

    __abs__, __invert__ = _operator(np.abs), _operator(np.invert)
    __add__, __radd__ = _arithmetic(np.add), _arithmetic(np.add, True)
    __sub__, __rsub__ = _arithmetic(np.subtract), _arithmetic(np.subtract, True)
    __mul__, __rmul__ = _arithmetic(np.multiply), _arithmetic(np.multiply, True)
    __truediv__, __rtruediv__ = _arithmetic(np.divide), _arithmetic(np.divide, True)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _operator(np.floor_divide, True)
    __mod__, __rmod__ = _operator(np.mod), _operator(np.mod, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)
    __and__, __rand__ = _operator(np.bitwise_and), _operator(np.bitwise_and, True)
    __or__, __ror__ = _operator(np.bitwise_or), _operator(np.bitwise_or, True)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _operator(np.bitwise_xor, True)
    __lshift__, __rlshift__ = _operator(np.left_shift), _operator(np.left_shift, True)
    __rshift__, __rrshift__ = _operator(np.right_shift), _operator(np.right_shift, True)
    __divmod__, __rdivmod__ = _operator(np.divmod), _operator(np.divmod, True)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)


def scalar(value: object, dtype: DTypeLike | None = None) -> Scalar:
    """A Scalar that holds a value of the host's."""
    array = np.asarray(value)
    element = _dtypes.canonical(array.dtype if dtype is None else dtype)
    array = _dtypes.converted(value, element)
    if array.shape != element.shape:
        raise ValueError(f"an array of shape {array.shape} is not one {_dtypes.describe(element)}")
    return Scalar(_core.Value(_dtypes.component(element), array.tobytes()), element)


def _rebuild(kind: type[Scalar], value: object, dtype: DType) -> Scalar:
    plain = scalar(value, dtype)
    return kind(plain._value, plain._dtype)


def _fetched(operand: object) -> object:
    return operand.numpy() if isinstance(operand, Scalar) else operand


def _is_lazy(dtype: DType) -> bool:
    return dtype.kind in "biuf" and dtype != np.float16


@functools.lru_cache(maxsize=None, typed=True)  # a dtype equals the Python type that it is named by
def _lazy_types(ufunc: np.ufunc, *given: Any) -> tuple[DType, DType] | None:
    """Of the operands and the result, if the device would compute what NumPy does."""
    if ufunc not in _OPERATIONS or not all(
        isinstance(each, type) or _is_lazy(each) for each in given
    ):
        return None
    *operands, result = ufunc.resolve_dtypes((*given, None))
    common = operands[0]
    is_bitwise = ufunc.__name__.startswith("bitwise")
    needs_reals = ufunc in (np.power, np.fmod, np.floor, np.ceil, np.trunc)
    differs = (common.kind == "b" and not is_bitwise) or (common.kind != "f" and needs_reals)
    if differs or not _is_lazy(common) or operands[-1] != common:
        return None
    return _dtypes.canonical(common), _dtypes.canonical(result)


def _operand_type(operand: object) -> object:
    if isinstance(operand, Scalar | np.generic):
        return operand.dtype
    return type(operand) if type(operand) in (int, float) else np.dtype(object)


def _value_as(operand: Any, dtype: DType) -> _core.Value:
    if not isinstance(operand, Scalar):
        return _core.Value(_dtypes.component(dtype), dtype.type(operand).tobytes())
    value = operand._value
    return value if operand._dtype is dtype else value.converted(_dtypes.component(dtype))


def _is_real(operand: object) -> bool:
    kind = _operand_type(operand)
    return isinstance(kind, type) or kind in (np.float32, np.float64)


def _extreme(ignoring_nans: np.ufunc, a: Any, b: Any) -> Any:
    result = _apply(ignoring_nans, (a, b))
    has_nan = (np.not_equal(a, a) | np.not_equal(b, b)).astype(result.dtype)
    return result + np.sqrt(-has_nan)  # which is -0.0 or NaN


def _sign(x: Scalar) -> Any:
    has_nan = (x != x).astype(x.dtype)
    return (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype) + np.sqrt(-has_nan)


_COMPOSED: dict[np.ufunc, Callable[..., Any]] = {
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x,
    np.maximum: functools.partial(_extreme, np.fmax),
    np.minimum: functools.partial(_extreme, np.fmin),
    np.sign: _sign,
    np.fabs: abs,
    np.isnan: lambda x: x != x,
    np.isinf: lambda x: abs(x) == math.inf,
    np.isfinite: lambda x: abs(x) < math.inf,
}
_FLOORED = (np.mod, np.floor_divide, np.divmod)


def _is_plain_division(a: object, b: Any) -> bool:
    """Whether it needs no care for infinities, zeros or the divisor's sign."""
    types = _lazy_types(np.add, _operand_type(a), _operand_type(b))
    if types is None or isinstance(b, Scalar):
        return False
    limits = np.finfo(types[0]) if types[0].kind == "f" else np.iinfo(types[0])
    return bool(float(getattr(limits, "tiny", 1)) <= np.asarray(b).item() <= int(limits.max))


def _floored(ufunc: np.ufunc, a: Scalar, b: Any) -> Any:
    """Python's division, from C's."""
    dtype = _dtypes.canonical(np.result_type(a.dtype, b))
    dividend, divisor = _value_as(a, dtype), _value_as(b, dtype)
    rest = Scalar(dividend.apply(_OPERATIONS[np.fmod], divisor), dtype)
    borrow = (rest < 0).astype(dtype)
    remainder = rest + borrow * dtype.type(b)
    if ufunc is np.mod:
        return remainder
    if dtype.kind == "f":
        nearly = (Scalar(dividend, dtype) - rest) / dtype.type(b) - borrow
        quotient = np.floor(nearly) + (nearly - np.floor(nearly) > 0.5).astype(dtype)
    else:
        quotient = Scalar(dividend.apply(_OPERATIONS[np.divide], divisor), dtype) - borrow
    return quotient if ufunc is np.floor_divide else (quotient, remainder)


def _apply(ufunc: Any, operands: tuple[Any, ...]) -> Any:
    operands = tuple(map(as_number, operands))
    if ufunc in _MIRRORED:
        ufunc, operands = _MIRRORED[ufunc], operands[::-1]
    if ufunc in _COMPOSED and all(map(_is_real, operands)):
        return _COMPOSED[ufunc](*operands)
    if ufunc in _FLOORED and _is_plain_division(*operands):
        return _floored(ufunc, *operands)
    types = _lazy_types(ufunc, *map(_operand_type, operands))
    if types is None:
        return ufunc(*map(_fetched, operands))
    common, result = types
    if ufunc is np.power and type(operands[1]) in (int, float) and operands[1] in (0.5, 2):
        base = Scalar(_value_as(operands[0], common), common)  # exactly, as NumPy does
        return base * base if operands[1] == 2 else _apply(np.sqrt, (base,))
    first, *others = [_value_as(operand, common) for operand in operands]
    return Scalar(first.apply(_OPERATIONS[ufunc], *others), result)
