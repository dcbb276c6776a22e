"""A function's variables, and assignments to them.

A variable has one type, which holds all that it is given. So a function is translated again
whenever an assignment has widened one.
"""

from __future__ import annotations

import ast
import dataclasses
import functools

import numpy as np

from . import kinds
from .effects import Part
from .expressions import Expressions
from .kinds import NOTHING, Buffer, Kind, List, Number, Untranslatable
from .program import Program, identifier
from .source import Source
from .values import Code, Items, Known, Value

RESULT = "return"


class Widened(Exception):
    """The translation so far used a type, or took something for granted, that has changed."""


class Variables(Expressions):
    """Each parameter is a `Known`, or the kind of a variable. A helper is given no `result`."""

    def __init__(
        self,
        program: Program,
        source: Source,
        parameters: dict[str, Known | Kind],
        outputs: set[str],
        result: Kind | None = None,
        aliases: frozenset[str] = frozenset(),
    ) -> None:
        super().__init__(program, source, aliases)
        self._copied_iterables: set[ast.expr] = set()  # that their loops replace
        self._parameters = parameters
        self._outputs = outputs
        self._kinds: dict[str, Kind] = {RESULT: result} if result else {}
        self._fixed = set(self._kinds)
        self._is_helper = result is None
        self.changed: set[str] = set()  # parameters, in part; a helper's caller sees that
        self._aliases: dict[str, Value] = {}
        self._lines: list[str] = []

    @property
    def result(self) -> Kind:
        return kinds.firm(self._kinds.get(RESULT, NOTHING))

    def _is_copied(self, name: str) -> bool:
        """Whether it is a parameter that changes in a way that the caller must not see."""
        is_rebound = self.source.stores[name] > 0 or (name in self.changed and not self._is_helper)
        return name in self._parameters and name not in self._outputs and is_rebound

    def _text_of(self, name: str) -> str:
        return f"freshet_own_{identifier(name)}_" if self._is_copied(name) else identifier(name)

    def _parameter(self, name: str) -> Value:
        given = self._parameters[name]
        return (
            given if isinstance(given, Known) else Code(identifier(name), kinds.loaded(given), name)
        )

    def variable(self, name: str) -> Value | None:
        if name in self._aliases:
            return self._aliases[name]
        if name in self._kinds:
            return Code(self._text_of(name), self._kinds[name], name)
        if name in self._parameters:
            return self._parameter(name)
        if (
            name
            in self.source.function.__code__.co_varnames + self.source.function.__code__.co_cellvars
        ):
            raise Untranslatable(f"'{name}' is used before anything is assigned to it")
        return None

    def note_change(self, place: Code) -> None:
        name = place.variable
        if name is None:
            raise Untranslatable("this is not a variable or a part of one, so it cannot be changed")
        given = self._parameters.get(name)
        if isinstance(given, Buffer) and not given.is_writable:
            raise Untranslatable(
                f"'{name}' is a Gather, which is read-only; annotate it as a Scatter"
            )
        if given is None or isinstance(given, Buffer) or name in self._outputs:
            return
        if self._is_helper and self._is_copied(name):
            raise Untranslatable(
                f"'{name}' is both changed and assigned to; use another name for one"
            )
        if name not in self.changed:
            self.changed.add(name)
            if not self._is_helper:
                raise Widened

    def _widen(self, name: str, kind: Kind) -> Kind:
        known = self._kinds.get(name)
        if name not in self._fixed:
            self._kinds[name] = kinds.join(known or kind, kind)
            if known not in (None, self._kinds[name]):
                raise Widened
        return self._kinds[name]

    def _assign_name(self, name: str, value: Value) -> None:
        self.effects.writes.append(Part(name))
        if name in self._outputs:
            return self._store(self.program.code(self._parameter(name)), value)
        is_alias = isinstance(value, Known) or (
            isinstance(value, Code) and isinstance(value.kind, Buffer)
        )
        is_record = (
            isinstance(value, Known)
            and hasattr(type(value.object), "dtype")
            and not isinstance(value.object, np.generic | np.ndarray)
        )
        if (
            is_alias
            and not is_record
            and self.source.stores[name] == 1
            and name not in (*self._parameters, *self._fixed)
        ):
            self._aliases[name] = value
            return
        kind = self.program.kind_of(value)
        if kind == NOTHING or isinstance(kind, Buffer):
            raise Untranslatable(
                "this has no value"
                if kind == NOTHING
                else f"a variable that is assigned twice cannot be a {kind}"
            )
        self._store(Code(self._text_of(name), self._widen(name, kind)), value)

    def _store(self, place: Code, value: Value) -> None:
        if isinstance(place.kind, List):
            value = self._settled(value)
        for text, part, kind in self.program.leaves(place.text, value, place.kind):
            self._emit(f"{text} = {self.program.convert(part, kind)};")

    def _settled(self, value: Value) -> Value:
        """The same, computed now, once, and safe from the assignments that follow."""
        if isinstance(value, Items):
            return dataclasses.replace(value, values=tuple(map(self._settled, value.values)))
        if isinstance(value, Known) or isinstance(value.kind, Buffer):
            return value
        if isinstance(value.kind, List):
            return self._settled(Items(tuple(self.program.items_of(value)), is_list=True))
        if value.kind == NOTHING:
            raise Untranslatable("this has no value")
        name = self.program.new_name("t")
        self._emit(f"{self.program.declare(kinds.firm(value.kind), name)} = {value.text};")
        return Code(name, value.kind)

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            return self._assign_name(target.id, value)
        if not isinstance(target, ast.Attribute | ast.Subscript):
            for pair in self.paired(target, self._settled(value)):
                self._assign(*pair)
            return None
        place = self.value(target)
        if not self.effects.commute(place, value):  # Brook would evaluate the place first
            value = self._settled(value)
        return self._assign_part(target, place, value)

    def _assign_part(self, target: ast.expr, place: Value, value: Value) -> None:
        with self.at(target):
            if not isinstance(place, Code):
                raise Untranslatable("a constant cannot be changed; copy it first, as with list()")
            self.note_change(place)
        self.effects.writes.append(Part.of(place))
        self._widen_elements(target, self.program.kind_of(value))
        self._store(place, value)

    def _widen_elements(self, target: ast.expr, kind: Kind) -> None:
        """`sums = [0] * 3` is a list of floats if it is later given one."""
        depth = 0
        while isinstance(target, ast.Subscript):
            depth += len(target.slice.elts) if isinstance(target.slice, ast.Tuple) else 1
            target = target.value
        if not isinstance(target, ast.Name) or target.id not in self._kinds:
            return
        lengths: list[int] = []
        inner = self._kinds[target.id]
        while len(lengths) < depth and isinstance(inner, List):
            lengths.append(inner.length)
            inner = inner.element
        if len(lengths) == depth and isinstance(inner, Number):
            self._widen(target.id, functools.reduce(List, reversed(lengths), kind))

    def _emit(self, line: str) -> None:
        self._lines.append(line)
