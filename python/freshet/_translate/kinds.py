"""The types of a kernel's values, and how they combine."""

from __future__ import annotations

import dataclasses
import typing
from typing import Annotated, Any, TypeAlias

import numpy as np

from .. import _dtypes
from .._dtypes import DType


class Untranslatable(Exception):
    """Whoever catches it knows the line."""


@dataclasses.dataclass(frozen=True)
class Number:
    """Or a vector. A weak one is a literal's, which takes the type of what it meets."""

    scalar: DType
    width: int = 1
    is_complex: bool = False  # and then its width is 2
    is_weak: bool = False

    @property
    def is_real(self) -> bool:
        return self.scalar.kind == "f"

    @property
    def is_vector(self) -> bool:
        return self.width > 1 and not self.is_complex

    @property
    def component(self) -> Number:
        return Number(self.scalar)

    def __str__(self) -> str:
        return _dtypes.describe(dtype_of(self))


@dataclasses.dataclass(frozen=True)
class Struct:
    """Or a tuple, whose members are numbered."""

    members: tuple[tuple[str, Kind], ...]
    cls: type | None = None

    @property
    def is_tuple(self) -> bool:
        return self.cls is tuple

    @property
    def matrix_row(self) -> Number | None:
        """The type of its rows, if it is one of the library's matrices."""
        match self:
            case Struct((("row", List(Number(is_vector=True) as row, length)),), None):
                return row if length == row.width and row.scalar.char in "fd" else None
        return None

    def __str__(self) -> str:
        if row := self.matrix_row:
            return f"{_dtypes.NAMES[row.scalar]}{row.width}x{row.width}"
        if self.is_tuple:
            return f"tuple[{', '.join(str(kind) for _, kind in self.members)}]"
        return self.cls.__name__ if self.cls else _dtypes.describe(dtype_of(self))


@dataclasses.dataclass(frozen=True)
class List:
    element: Kind
    length: int

    def __str__(self) -> str:
        return f"{self.element}[{self.length}]"


@dataclasses.dataclass(frozen=True)
class Buffer:
    """A gather or a scatter."""

    element: Kind
    rank: int
    is_writable: bool

    def __str__(self) -> str:
        return f"{'Scatter' if self.is_writable else 'Gather'}[{self.element}]"


@dataclasses.dataclass(frozen=True)
class Opaque:
    name: str

    def __str__(self) -> str:
        return self.name


Kind: TypeAlias = Number | Struct | List | Buffer | Opaque

BOOL, INT, UINT, LONG, ULONG, FLOAT, DOUBLE = (
    Number(np.dtype(name)) for name in ("?", "i4", "u4", "i8", "u8", "f4", "f8")
)
RANDOM = Opaque("Random")
NOTHING = Opaque("void")


def tuple_of(members: list[Kind]) -> Struct:
    return Struct(tuple((f"_{i}", kind) for i, kind in enumerate(members)), tuple)


def matrix_of(row: Number) -> Struct:
    return Struct((("row", List(row, row.width)),))


def of_dtype(dtype: DType) -> Kind:
    if dtype.names:
        return Struct(tuple((name, of_dtype(dtype[name])) for name in dtype.names))
    if dtype.kind == "c":
        return Number(np.dtype(f"f{dtype.itemsize // 2}"), 2, is_complex=True)
    if not dtype.shape:
        return Number(dtype)
    if dtype.ndim == 1 and dtype.base in _dtypes.NAMES and 2 <= dtype.shape[0] <= _dtypes.MAX_WIDTH:
        return Number(dtype.base, dtype.shape[0])
    return List(of_dtype(np.dtype((dtype.base, dtype.shape[1:]))), dtype.shape[0])


def dtype_of(kind: Kind) -> DType:
    match kind:
        case Number(is_complex=True):
            return _dtypes.canonical(f"c{2 * kind.scalar.itemsize}")
        case Number():
            return _dtypes.canonical((kind.scalar, (kind.width,) if kind.is_vector else ()))
        case List():
            return _dtypes.canonical((dtype_of(kind.element), (kind.length,)))
        case Struct():
            return _dtypes.canonical([(name, dtype_of(member)) for name, member in kind.members])
    raise Untranslatable(f"a stream cannot hold a {kind}")


def of_hint(hint: Any, real: Number = FLOAT) -> Kind:
    """What an annotation stands for."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        if (
            typing.get_origin(arguments[0]) is list
            and isinstance(arguments[1], int)
            and arguments[1] > 0
        ):
            return List(of_hint(typing.get_args(arguments[0])[0], real), arguments[1])
        dtypes = [each for each in arguments if isinstance(each, np.dtype)]
        return of_hint(dtypes[0] if dtypes else arguments[0], real)
    if origin is tuple and ... not in arguments:
        return tuple_of([of_hint(each, real) for each in arguments])
    builtin = {bool: BOOL, int: INT, float: real, complex: Number(real.scalar, 2, is_complex=True)}
    if isinstance(hint, type) and hint in builtin:
        return builtin[hint]
    if isinstance(kind := getattr(hint, "_freshet_kind", None), Struct):
        return kind
    try:
        if hint is not None:
            return of_dtype(_dtypes.canonical(hint))
    except (TypeError, ValueError):
        pass
    hint_text = (
        "; give its length, as in Annotated[list[float], 9]" if list in (hint, origin) else ""
    )
    raise Untranslatable(
        f"{getattr(hint, '__name__', hint)} is not a type that kernels have{hint_text}"
    )


def holds_doubles(kind: Kind) -> bool:
    match kind:
        case Number():
            return kind.scalar == DOUBLE.scalar
        case List() | Buffer():
            return holds_doubles(kind.element)
        case Struct():
            return any(holds_doubles(member) for _, member in kind.members)
    return False


def loaded(kind: Kind) -> Kind:
    """A half is a float once it has been read."""
    is_half = isinstance(kind, Number) and kind.scalar == np.float16
    return Number(FLOAT.scalar, kind.width) if is_half and isinstance(kind, Number) else kind


def of_integer(value: int) -> Number:
    for kind in (INT, UINT, LONG, ULONG):
        limits = np.iinfo(kind.scalar)
        if limits.min <= value <= limits.max:
            return dataclasses.replace(kind, is_weak=value >= 0)
    raise Untranslatable(f"{value} does not fit in 64 bits")


def firm(kind: Kind) -> Kind:
    """The type of a literal that has met nothing."""
    match kind:
        case Number(is_weak=True):
            return LONG if kind.scalar == UINT.scalar else dataclasses.replace(kind, is_weak=False)
        case List():
            return List(firm(kind.element), kind.length)
        case Struct(is_tuple=True):
            return tuple_of([firm(member) for _, member in kind.members])
    return kind


def promoted(kind: Number) -> Number:
    """The type that arithmetic on it is done in."""
    strong = firm(kind)
    assert isinstance(strong, Number)
    if strong.scalar.itemsize >= INT.scalar.itemsize:
        return strong
    return Number((FLOAT if kind.is_real else INT).scalar, kind.width)


def _common_scalar(a: Number, b: Number) -> DType:
    if a.is_real != b.is_real:
        return promoted(a if a.is_real else b).scalar
    if a.is_weak != b.is_weak:
        weak, other = (a, promoted(b)) if a.is_weak else (b, promoted(a))
        fits = (
            weak.scalar.itemsize <= other.scalar.itemsize
            and weak.scalar.kind in "i" + other.scalar.kind
        )
        if weak.is_real or fits:
            return other.scalar
    both = np.promote_types(promoted(a).scalar, promoted(b).scalar)
    return ULONG.scalar if both.kind == "f" and not a.is_real else both


def common(a: Number, b: Number) -> Number:
    """The type in which an operator takes both."""
    is_complex = a.is_complex or b.is_complex
    if (a.is_vector and b.is_vector and a.width != b.width) or (
        is_complex and (a.is_vector or b.is_vector)
    ):
        raise Untranslatable(f"{a} and {b} cannot be combined")
    return Number(_common_scalar(a, b), max(a.width, b.width), is_complex)


def join(a: Kind, b: Kind) -> Kind:
    """The type of a variable that is given both."""
    match a, b:
        case _ if a == b:
            return a
        case Number(), Number():
            is_weak = a.is_weak and b.is_weak
            if is_weak and not (a.is_real or b.is_real):
                return max(a, b, key=lambda each: np.iinfo(each.scalar).max)
            return dataclasses.replace(common(a, b), is_weak=is_weak)
        case List(), List() if a.length == b.length:
            return List(join(loaded(a.element), loaded(b.element)), a.length)
        case Struct(is_tuple=True), Struct(is_tuple=True) if len(a.members) == len(b.members):
            return tuple_of(
                [join(x, y) for (_, x), (_, y) in zip(a.members, b.members, strict=True)]
            )
    raise Untranslatable(f"one value cannot be both {firm(a)} and {firm(b)}")
