"""What an expression comes to."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeAlias

from .kinds import Kind, Struct


@dataclasses.dataclass(frozen=True, eq=False)
class Known:
    """An object of Python's, known when the kernel is translated."""

    object: Any


@dataclasses.dataclass(frozen=True)
class Code:
    """A Brook expression, which binds as tightly as a name."""

    text: str
    kind: Kind
    variable: str | None = None  # that it is, or is a part of


@dataclasses.dataclass(frozen=True)
class Items:
    """A tuple or a list that is not yet in any variable."""

    values: tuple[Value, ...]
    is_list: bool = False
    is_generator: bool = False


Value: TypeAlias = Known | Code | Items


def struct_of(value: Value) -> Struct | None:
    """Its type, if it is a struct and no tuple."""
    if isinstance(value, Known):
        return getattr(type(value.object), "_freshet_kind", None)
    kind = value.kind if isinstance(value, Code) else None
    return kind if isinstance(kind, Struct) and not kind.is_tuple else None


def tuple_from(values: list[Value]) -> Value:
    known = [each.object for each in values if isinstance(each, Known)]
    return Known(tuple(known)) if len(known) == len(values) else Items(tuple(values))
