"""A single element of a stream, as a number."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core

if TYPE_CHECKING:
    from ._scalar import Scalar


def as_number(operand: object) -> object:
    """A Scalar in place of a single element."""
    return operand.scalar() if isinstance(operand, Element) and operand.ndim == 0 else operand


def _is_operand(other: object) -> bool:
    return isinstance(other, int | float | complex | list | tuple) or hasattr(other, "__array__")


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Element, object], Any]:
    """Python's default would call an element unequal to its own value."""

    def method(self: Element, other: object) -> Any:
        if other is self and compare is operator.eq:  # which is how a weak set finds it
            return True
        if not _is_operand(other):
            return NotImplemented
        if self.ndim > 0 or (isinstance(other, Element) and other.ndim > 0):
            raise TypeError("only single elements of streams compare; use a kernel, or numpy()")
        return compare(self.scalar(), as_number(other))

    return method


def _binary(function: Callable[[Any, Any], Any]) -> tuple[Callable[[Element, object], Any], ...]:
    """The operator and its reflection."""

    def apply(a: object, b: object) -> Any:
        numbers = as_number(a), as_number(b)
        if not all(_is_operand(each) and not isinstance(each, Element) for each in numbers):
            return NotImplemented
        return function(*numbers)

    return apply, lambda self, other: apply(other, self)


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Element, *options: object) -> Any:
        if self.ndim > 0:
            raise TypeError("only a single element of a stream is a number; use a kernel")
        return function(self.scalar(), *options)

    return method


def _for_numpy(operand: object) -> object:
    number = as_number(operand)
    return np.asarray(number) if isinstance(number, Element) else number


class Element(_core.Stream):
    """What a stream without axes does through its Scalar, so that it is lazy and a tape sees it."""

    __slots__ = ()

    @property
    def ndim(self) -> int:
        raise NotImplementedError

    def scalar(self) -> Scalar:
        raise NotImplementedError

    def item(self) -> Any:
        """Waits, and returns the only element, as a Scalar's `item` does."""
        return self.scalar().item()

    def clip(self, *bounds: object, **options: Any) -> Any:
        """As NumPy's, whose `clip` calls this."""
        number: Any = _for_numpy(self)
        return number.clip(*map(_for_numpy, bounds), **options)

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = object.__hash__

    __add__, __radd__ = _binary(operator.add)
    __sub__, __rsub__ = _binary(operator.sub)
    __mul__, __rmul__ = _binary(operator.mul)
    __truediv__, __rtruediv__ = _binary(operator.truediv)
    __floordiv__, __rfloordiv__ = _binary(operator.floordiv)
    __mod__, __rmod__ = _binary(operator.mod)
    __divmod__, __rdivmod__ = _binary(divmod)
    __pow__, __rpow__ = _binary(operator.pow)
    __and__, __rand__ = _binary(operator.and_)
    __or__, __ror__ = _binary(operator.or_)
    __xor__, __rxor__ = _binary(operator.xor)
    __lshift__, __rlshift__ = _binary(operator.lshift)
    __rshift__, __rrshift__ = _binary(operator.rshift)

    __pos__, __neg__ = _unary(operator.pos), _unary(operator.neg)
    __abs__, __invert__ = _unary(abs), _unary(operator.invert)
    __round__, __trunc__ = _unary(round), _unary(math.trunc)
    __floor__, __ceil__ = _unary(math.floor), _unary(math.ceil)
    __index__ = _unary(operator.index)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        written = operands[:1] if method == "at" else options.get("out", ())
        if any(isinstance(each, Element) for each in written):
            return NotImplemented  # or only a copy would change
        options = {name: _for_numpy(each) for name, each in options.items()}
        return getattr(ufunc, method)(*map(_for_numpy, operands), **options)

    def __format__(self, specification: str) -> str:
        return format(self.scalar(), specification) if specification else str(self)

    def __str__(self) -> str:
        return str(self.scalar()) if self.ndim == 0 else repr(self)

    def __complex__(self) -> complex:
        return complex(self.scalar())

    def __bool__(self) -> bool:
        return bool(self.scalar())

    def __float__(self) -> float:
        return float(self.scalar())

    def __int__(self) -> int:
        return int(self.scalar())
