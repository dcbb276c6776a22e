"""The types and annotations with which kernels are written in Python."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import operator
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np

from ._core import Role
from ._dtypes import DType
from ._translate import kinds

T = TypeVar("T")
V = TypeVar("V", bound="Vector[Any]")

In: TypeAlias = Annotated[T, Role.INPUT]
"""This instance's element of a stream."""
Out: TypeAlias = Annotated[T, Role.OUTPUT]
"""The same, but assigning to the parameter writes it. Until then it holds the earlier element."""
Reduce: TypeAlias = Annotated[T, Role.TARGET]
"""The result so far of a reduction, into which the body folds one element."""

# To a type checker, these are Python's own numbers.
if TYPE_CHECKING:
    from typing_extensions import dataclass_transform

    half: TypeAlias = float
    float32: TypeAlias = float
    float64: TypeAlias = float
    complex64: TypeAlias = complex
    complex128: TypeAlias = complex
    int8: TypeAlias = int
    int16: TypeAlias = int
    int32: TypeAlias = int
    int64: TypeAlias = int
    uint8: TypeAlias = int
    uint16: TypeAlias = int
    uint32: TypeAlias = int
    uint64: TypeAlias = int
else:
    half, float32, float64 = np.float16, np.float32, np.float64
    complex64, complex128 = np.complex64, np.complex128
    int8, int16, int32, int64 = np.int8, np.int16, np.int32, np.int64
    uint8, uint16, uint32, uint64 = np.uint8, np.uint16, np.uint32, np.uint64

    def dataclass_transform():
        return lambda decorator: decorator


def only_in_kernels(name: str) -> TypeError:
    return TypeError(f"{name} can be used only inside a kernel")


class Gather(Generic[T]):
    """Any element of a stream, as ``a[y, x]``. A subscript outside its axis is clamped to it."""

    role: ClassVar[Role] = Role.GATHER
    shape: tuple[int, ...]

    def __getitem__(self, at: int | tuple[int, ...]) -> T:
        raise only_in_kernels("a Gather")

    def __len__(self) -> int:
        raise only_in_kernels("a Gather")


class Scatter(Gather[T]):
    """Any element of a stream, to write or read. ``+= -= &= |= ^=`` are atomic."""

    role = Role.SCATTER

    def __setitem__(self, at: int | tuple[int, ...], value: T) -> None:
        raise only_in_kernels("a Scatter")


class Border(enum.IntEnum):
    """What `sample` finds beyond the edges of ``a b c d``."""

    CLAMP = 0  # a a | a b c d | d d
    ZERO = 1  # 0 0 | a b c d | 0 0
    WRAP = 2  # c d | a b c d | a b
    MIRROR = 3  # c b | a b c d | c b
    REFLECT = 4  # b a | a b c d | d c


@dataclass_transform()
def struct(cls: type[T]) -> type[T]:
    """Makes a dataclass that is also a dtype, with C's layout. Kernels may call its methods.

    A member is a number, a vector, a struct, or an array such as ``Annotated[list[float], 9]``.
    """
    hints = inspect.get_annotations(cls, locals=dict(sys._getframe(1).f_locals), eval_str=True)
    made: Any = dataclasses.dataclass(cls)
    inherited = dict(made._freshet_kind.members) if hasattr(made, "_freshet_kind") else {}
    fields = [field.name for field in dataclasses.fields(made)]
    try:
        members = [
            kinds.of_hint(hints[each]) if each in hints else inherited[each] for each in fields
        ]
    except kinds.Untranslatable as fault:
        raise TypeError(f"struct '{cls.__name__}': {fault}") from None
    made._freshet_kind = kinds.Struct(tuple(zip(fields, members, strict=True)), made)
    made.dtype = kinds.dtype_of(made._freshet_kind)
    return cls


def _on_components(operation: Callable[[Any, Any], Any]) -> Callable[[V, object], V]:
    def method(self: V, other: object) -> V:
        return type(self)(*operation(np.array(self), other))

    return method


class Vector(tuple[T, ...]):
    """Two to four numbers. Operators act on each, and ``v.x``, ``v.zyx`` and ``v[i]`` choose."""

    dtype: ClassVar[DType]

    def __init_subclass__(cls, of: str) -> None:
        cls.dtype = np.dtype((of, (int(cls.__name__[-1]),)))

    def __new__(cls: type[V], *parts: Any) -> V:
        """From numbers and shorter vectors, or from one number for all components."""
        numbers = np.hstack(parts) if parts else 0
        return tuple.__new__(cls, np.full(cls.dtype.shape, numbers, cls.dtype.base).tolist())

    def __getattr__(self, components: str) -> Any:
        names = "xyzw" if components[0] in "xyzw" else "rgba"
        if not set(components) <= set(names[: len(self)]):
            raise AttributeError(f"a {type(self).__name__} has no component '{components}'")
        chosen = tuple(self[names.index(each)] for each in components)
        return chosen[0] if len(chosen) == 1 else chosen

    if TYPE_CHECKING:

        def __setattr__(self, components: str, value: object) -> None: ...
        def __setitem__(self, component: int, value: T) -> None: ...

    def __neg__(self: V) -> V:
        return self * -1

    def __abs__(self: V) -> V:
        return type(self)(*map(abs, self))

    __add__ = __radd__ = _on_components(operator.add)
    __mul__ = __rmul__ = _on_components(operator.mul)
    __sub__ = _on_components(operator.sub)
    __rsub__ = _on_components(lambda a, b: b - a)
    __truediv__ = _on_components(operator.truediv)
    __rtruediv__ = _on_components(lambda a, b: b / a)
    __floordiv__ = _on_components(operator.floordiv)
    __mod__ = _on_components(operator.mod)
    __pow__ = _on_components(operator.pow)
    __and__ = _on_components(operator.and_)
    __or__ = _on_components(operator.or_)
    __xor__ = _on_components(operator.xor)
    __lshift__ = _on_components(operator.lshift)
    __rshift__ = _on_components(operator.rshift)


# fmt: off
class half2(Vector[float], of="f2"): ...
class half3(Vector[float], of="f2"): ...
class half4(Vector[float], of="f2"): ...
class float2(Vector[float], of="f4"): ...
class float3(Vector[float], of="f4"): ...
class float4(Vector[float], of="f4"): ...
class double2(Vector[float], of="f8"): ...
class double3(Vector[float], of="f8"): ...
class double4(Vector[float], of="f8"): ...
class int2(Vector[int], of="i4"): ...
class int3(Vector[int], of="i4"): ...
class int4(Vector[int], of="i4"): ...
class uint2(Vector[int], of="u4"): ...
class uint3(Vector[int], of="u4"): ...
class uint4(Vector[int], of="u4"): ...
class uchar2(Vector[int], of="u1"): ...
class uchar3(Vector[int], of="u1"): ...
class uchar4(Vector[int], of="u1"): ...
# fmt: on
