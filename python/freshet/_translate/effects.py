"""Keeping the order in which Python reads variables and makes the calls that have effects.

Translation may move, repeat or drop an expression's text. So each read and each such call ends in a
*mark*, numbered in Python's order. Brook evaluates from left to right, and so a function's text has
Python's meaning if its marks are still in order.
"""

from __future__ import annotations

import ast
import bisect
import collections
import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from .kinds import RANDOM, List, Number, Struct, Untranslatable
from .values import Code, Items, Known, Value

_Item = TypeVar("_Item")

# No other text has these characters, since strings are escaped.
_EFFECT, _OTHER, _END = "\1", "\2", "\3"
_MARK = re.compile(rf"[{_EFFECT}{_OTHER}](\d+){_END}")

ADVICE = "assign it to a variable first"
REPEATED = f"this has an effect and is needed twice; {ADVICE}"


def unmarked(text: str) -> str:
    return _MARK.sub("", text)


def _text_of(value: Value) -> str:
    if isinstance(value, Items):
        return "".join(map(_text_of, value.values))
    return value.text if isinstance(value, Code) else ""


def _numbers_in(value: Value) -> list[int]:
    return list(map(int, _MARK.findall(_text_of(value))))


def has_effect(value: Value) -> bool:
    return _EFFECT in _text_of(value)


def require_none(values: Iterable[Value]) -> None:
    """Of those that Python always evaluates, and Brook only if it needs them."""
    if any(map(has_effect, values)):
        raise Untranslatable(f"a call here has an effect that could be skipped; {ADVICE}")


def as_written(items: Iterable[_Item], value_of: Callable[[_Item], Value]) -> list[_Item]:
    """In the order in which Python evaluates them, if that matters."""
    listed = list(items)
    if any(has_effect(value_of(each)) for each in listed):
        listed.sort(key=lambda each: max(_numbers_in(value_of(each)), default=-1))
    return listed


def is_reference(value: Value) -> bool:
    """Whether it is in a variable, and Python would see later changes to its insides."""
    if not isinstance(value, Code) or value.variable is None:
        return False
    kind = value.kind
    if isinstance(kind, Number):
        return kind.is_vector
    return isinstance(kind, List | Struct) or kind == RANDOM


@dataclasses.dataclass(frozen=True)
class Part:
    """A variable, or the way to something in it. A computed subscript is "@", and may be any."""

    variable: str
    path: tuple[str, ...] = ()

    @staticmethod
    def of(place: Code) -> Part:
        assert place.variable is not None
        text, count = re.sub(r"\[(\d+)\]", r"@\1", unmarked(place.text)), 1
        while count:
            text, count = re.subn(r"\[[^][]*\]", "@", text)
        return Part(place.variable, tuple(re.findall(r"\.\w+|@\d*", text)))

    def holds(self, other: Part) -> bool:
        """Whether the other may be this, or inside it."""
        steps = zip(self.path, other.path, strict=False)
        return (
            self.variable == other.variable
            and len(self.path) <= len(other.path)
            and all(a == b or "@" in (a, b) for a, b in steps)
        )


@dataclasses.dataclass(frozen=True)
class _Mark:
    node: ast.AST
    read: Code | None = None
    writes: tuple[Part, ...] = ()
    is_effect: bool = False


class Effects:
    """Of one function, whose parameters `aliases` may be parts of one another."""

    def __init__(self, aliases: frozenset[str]) -> None:
        self.writes: list[Part] = []
        self.prints = self.asserts = False
        self._aliases = aliases
        self._marks: list[_Mark] = []

    def read(self, node: ast.AST, place: Code) -> Code:
        return self._marked(place, _Mark(node, read=place))

    def effect(self, node: ast.AST, call: Code, writes: Sequence[Part] = ()) -> Code:
        self.writes += writes
        return self._marked(call, _Mark(node, writes=tuple(writes), is_effect=True))

    def assertion(self, node: ast.AST, call: Code) -> Code:
        """It may be moved or repeated, but not dropped."""
        return self._marked(call, _Mark(node))

    def _marked(self, code: Code, mark: _Mark) -> Code:
        self._marks.append(mark)
        text = f"{code.text}{_EFFECT if mark.is_effect else _OTHER}{len(self._marks) - 1}{_END}"
        return dataclasses.replace(code, text=text)

    @contextlib.contextmanager
    def elsewhere(self) -> Iterator[None]:
        """For text that goes into another function."""
        count = len(self._marks)
        yield
        del self._marks[count:]

    def _marks_in(self, value: Value) -> list[_Mark]:
        return [self._marks[number] for number in _numbers_in(value)]

    def reads_in(self, value: Value) -> list[Code]:
        return [mark.read for mark in self._marks_in(value) if mark.read]

    def writes_in(self, value: Value) -> list[Part]:
        return [part for mark in self._marks_in(value) for part in mark.writes]

    def _are_aliases(self, one: str | None, another: str | None) -> bool:
        return one != another and {one, another} <= self._aliases

    def touches(self, writes: Iterable[Part], reads: Sequence[Code]) -> bool:
        return any(
            write.variable == read.variable or self._are_aliases(write.variable, read.variable)
            for write in writes
            for read in reads
        )

    def changes_inside(self, writes: Iterable[Part], place: Code) -> bool:
        """A reference to the place would see that, unlike a write that replaces it."""
        part = Part.of(place)
        return any(
            (part.holds(each) and len(each.path) > len(part.path))
            or self._are_aliases(each.variable, part.variable)
            for each in writes
        )

    def commute(self, a: Value, b: Value) -> bool:
        return not (
            (has_effect(a) and has_effect(b))
            or self.touches(self.writes_in(a), self.reads_in(b))
            or self.touches(self.writes_in(b), self.reads_in(a))
        )

    def deferred(self, value: Value) -> Code | None:
        """The same reference, to be read at a later point, if no variable says where it is."""
        if not isinstance(value, Code) or not is_reference(value) or has_effect(value):
            return None
        is_fixed = all(map(is_reference, self.reads_in(value)))
        return dataclasses.replace(value, text=unmarked(value.text)) if is_fixed else None

    def with_references_last(self, arguments: dict[str, Known | Code]) -> dict[str, Known | Code]:
        """Those that later arguments change, so that the callee sees that."""
        ordered = dict(arguments)
        for at, (name, argument) in enumerate(arguments.items()):
            writes = self.writes_in(Items(tuple(arguments.values())[at + 1 :]))
            if (
                (late := self.deferred(argument))
                and self.changes_inside(writes, late)
                and not any(each.holds(Part.of(late)) for each in writes)
            ):
                del ordered[name]
                ordered[name] = late
        return ordered

    def require_steady(self, operand: Value, later: Iterable[Value]) -> None:
        """Brook copies an operand at once, where Python looks inside it after the later ones."""
        if isinstance(operand, Code) and is_reference(operand):
            writes = [part for each in later for part in self.writes_in(each)]
            if self.changes_inside(writes, operand):
                raise Untranslatable(f"a later operand changes '{operand.variable}'; {ADVICE}")

    def first_fault(self, text: str) -> tuple[ast.AST, str] | None:
        """In the whole text of the function."""
        found = list(map(int, _MARK.findall(text)))
        counts = collections.Counter(found)
        for number, mark in enumerate(self._marks):
            if not mark.read and counts[number] == 0:
                return mark.node, f"this has an effect that would be lost; {ADVICE}"
            if mark.is_effect and counts[number] > 1:
                return mark.node, REPEATED
        effects = [number for number, mark in enumerate(self._marks) if mark.is_effect]
        done = 0
        for number in found:
            mark, due = self._marks[number], bisect.bisect_left(effects, number)
            for other in (self._marks[each] for each in effects[min(due, done) : max(due, done)]):
                if mark.is_effect or (mark.read and self.touches(other.writes, [mark.read])):
                    return other.node, f"this has an effect that would come out of order; {ADVICE}"
            done += mark.is_effect
        return None
