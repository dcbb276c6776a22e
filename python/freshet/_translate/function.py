"""Translating a function's statements.

A variable has one type, which holds all that it is given. So a function is translated again
whenever an assignment has widened one.
"""

from __future__ import annotations

import ast
import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Role
from . import kinds, library, operators
from .expressions import Expressions
from .kinds import NOTHING, Buffer, Kind, List, Number, Untranslatable
from .program import Program, identifier, quoted
from .source import Source
from .values import Code, Items, Known, Value, tuple_from

_RESULT = "return"


class _Widened(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Helper:
    name: str
    result: Kind
    changed: frozenset[str]  # parameters


class Function(Expressions):
    """Each parameter is a `Known`, or the kind of a variable. A helper is given no `result`."""

    def __init__(
        self,
        program: Program,
        source: Source,
        parameters: dict[str, Known | Kind],
        outputs: set[str],
        result: Kind | None = None,
    ) -> None:
        super().__init__(program, source)
        self._parameters = parameters
        self._outputs = outputs
        self._kinds: dict[str, Kind] = {_RESULT: result} if result else {}
        self._fixed = set(self._kinds)
        self._is_helper = result is None
        self.changed: set[str] = set()  # parameters, in part; a helper's caller sees that
        self._aliases: dict[str, Value] = {}
        self._lines: list[str] = []

    @property
    def result(self) -> Kind:
        return kinds.firm(self._kinds.get(_RESULT, NOTHING))

    def body(self) -> str:
        while True:
            self._aliases, self._lines, self._bound = {}, [], {}
            try:
                self._translate_body()
                break
            except _Widened:
                continue
        local = {name: kind for name, kind in self._kinds.items() if name != _RESULT}
        with self.at(self.source.tree):
            declarations = [
                f"{self.program.declare(kinds.firm(kind), self._text_of(name))};"
                for name, kind in local.items()
            ]
        return "\n".join(["{", *declarations, *self._lines, "}"])

    def _translate_body(self) -> None:
        tree = self.source.tree
        with self.at(tree):
            self._mark_line(tree)
            for name in self._parameters:
                if self._is_copied(name):
                    self._assign_name(name, self._parameter(name))
            can_end = self._block(tree.body)
            if can_end and self.result != NOTHING:
                raise Untranslatable("it returns a value on some paths, but can also reach its end")

    # Variables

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
                raise _Widened

    def _widen(self, name: str, kind: Kind) -> Kind:
        known = self._kinds.get(name)
        if name not in self._fixed:
            self._kinds[name] = kinds.join(known or kind, kind)
            if known not in (None, self._kinds[name]):
                raise _Widened
        return self._kinds[name]

    def _assign_name(self, name: str, value: Value) -> None:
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
        place = self._place(target)
        self._widen_elements(target, self.program.kind_of(value))
        return self._store(place, value)

    def _place(self, target: ast.expr) -> Code:
        with self.at(target):
            place = self.value(target)
            if not isinstance(place, Code):
                raise Untranslatable("a constant cannot be changed; copy it first, as with list()")
            self.note_change(place)
        return place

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

    # Statements. Each returns whether the next one can be reached, or nothing if it plainly can.

    def _emit(self, line: str) -> None:
        self._lines.append(line)

    def _mark_line(self, node: ast.stmt) -> None:
        self._emit(f"#line {node.lineno} {quoted(self.source.file)}")

    def _block(self, statements: list[ast.stmt]) -> bool:
        for statement in statements:
            self._mark_line(statement)
            if self.dispatch(statement) is False:
                return False
        return True

    def on_Pass(self, node: ast.Pass) -> None:
        pass

    def on_Expr(self, node: ast.Expr) -> None:
        if isinstance(value := self.value(node.value), Code):
            self._emit(f"{value.text};")

    def on_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        if len(node.targets) > 1:
            value = self._settled(value)
        for target in node.targets:
            self._assign(target, value)

    def on_AnnAssign(self, node: ast.AnnAssign) -> None:
        if isinstance(node.target, ast.Name) and node.target.id not in self._outputs:
            hint = self.source.evaluate(node.annotation)
            if list not in (hint, typing.get_origin(hint)):
                name, kind = node.target.id, kinds.loaded(kinds.of_hint(hint, self.program.real))
                known, self._kinds[name] = self._kinds.get(name), kind
                if name in self._fixed and known != kind:
                    raise Untranslatable(f"'{name}' is already a {known}")
                self._fixed.add(name)
                if known not in (None, kind):
                    raise _Widened
        if node.value is not None:
            self._assign(node.target, self.value(node.value))

    def on_AugAssign(self, node: ast.AugAssign) -> None:
        program, symbol = self.program, operators.symbol_of(node.op)
        old, operand = self.value(node.target), self.value(node.value)
        if isinstance(old, Code) and library.is_atomic(
            symbol, old, self._parameters.get(old.variable or "")
        ):
            self.note_change(old)
            if not isinstance(old.kind, Number):
                update = self.overloads.accumulate(symbol, old, self._as_argument(operand))
                return self._emit(update)
            if symbol == "-":
                operand = Code(f"(-{program.convert(operand, old.kind)})", old.kind)
            return self._emit(
                f"{library.atomic(program, library.ATOMICS[symbol], old, operand).text};"
            )
        if isinstance(old, Code):
            program.repeatable(old)
        return self._assign(node.target, self.overloads.in_place(symbol, old, operand))

    def on_Return(self, node: ast.Return) -> bool:
        value = Known(None) if node.value is None else self.value(node.value)
        is_nothing = (
            value.object is None
            if isinstance(value, Known)
            else self.program.kind_of(value) == NOTHING
        )
        if is_nothing:
            if isinstance(value, Code):
                self._emit(f"{value.text};")
            if self._widen(_RESULT, NOTHING) != NOTHING:
                raise Untranslatable(f"it must return a {self.result}")
            self._emit("return;")
            return False
        if isinstance(self.program.kind_of(value), List) and _RESULT not in self._fixed:
            value = Items(tuple(self.program.items_of(value)))
        kind = self._widen(_RESULT, self.program.kind_of(value))
        self._emit(f"return {self.program.convert(value, kind)};")
        return False

    def on_If(self, node: ast.If) -> bool:
        test = self.test(node.test)
        if isinstance(test, Known):
            return self._block(node.body if test.object else node.orelse)
        self._emit(f"if ({self.program.code(test).text}) {{")
        goes_on = self._block(node.body)
        self._emit("} else {")
        goes_on |= self._block(node.orelse)
        self._emit("}")
        return goes_on

    def on_Assert(self, node: ast.Assert) -> None:
        if __debug__:
            remark = self.value(node.msg) if node.msg else Known(ast.unparse(node.test))
            if not isinstance(remark, Known):
                raise Untranslatable("an assertion's message must be a constant")
            test = self.program.convert(self.test(node.test), kinds.BOOL)
            self._emit(f"assert({test} && {quoted(str(remark.object))});")

    def on_Break(self, node: ast.Break) -> bool:
        self._emit("break;")
        return False

    def on_Continue(self, node: ast.Continue) -> bool:
        self._emit("continue;")
        return False

    def on_While(self, node: ast.While) -> bool:
        test = self.test(node.test)
        self._loop(node, f"while ({self.program.convert(test, kinds.BOOL)})", lambda: None)
        is_endless = isinstance(test, Known) and test.object
        return not is_endless or any(isinstance(each, ast.Break) for each in ast.walk(node))

    def on_For(self, node: ast.For) -> None:
        program = self.program
        with self.at(node.iter):
            (start, stop, step), item = self._sequence(node.iter)
            kind = operators.common_kind(program, start, stop, step)
            if kind.is_real or kind.width > 1 or (isinstance(step, Known) and step.object == 0):
                raise Untranslatable("range takes integers, and a step that is not zero")
        if kind == kinds.UINT:
            kind = kinds.LONG  # or one less than the first count would wrap
        counter = Code(program.new_name("k"), kind)
        first, end, stride = (program.convert(each, kind) for each in (start, stop, step))
        rises, falls = f"{counter.text} < {end}", f"{counter.text} > {end}"
        if isinstance(step, Known):
            goes_on = rises if step.object > 0 else falls
        else:
            goes_on = f"{stride} > 0 ? {rises} : {stride} < 0 && {falls}"
        declaration = program.declare(kind, counter.text)
        head = f"for ({declaration} = {first}; {goes_on}; {counter.text} += {stride})"
        self._loop(node, head, lambda: self._assign(node.target, item(counter)))

    def _sequence(self, node: ast.expr) -> tuple[list[Value], Callable[[Value], Value]]:
        """The range of a counter, and the item for each count."""
        program = self.program
        if isinstance(node, ast.Call) and isinstance(callee := self.value(node.func), Known):
            if callee.object is range and 1 <= len(node.args) <= 3:
                bounds = [self._settled(each) for each in self.values(node.args)]
                return [*([Known(0)] if len(bounds) == 1 else []), *bounds, Known(1)][
                    :3
                ], lambda count: count
            if callee.object is reversed and len(node.args) == 1:
                (start, stop, step), item = self._sequence(node.args[0])
                if isinstance(step, Known) and step.object == 1:
                    last, before = (
                        operators.binary(program, "+", each, Known(-1)) for each in (stop, start)
                    )
                    return [last, before, Known(-1)], item
        items = self.value(node)
        if isinstance(items, Known) and isinstance(items.object, range):
            return [
                Known(getattr(items.object, each)) for each in ("start", "stop", "step")
            ], lambda count: count
        if not isinstance(items, Code) or items.variable is None:
            items = self._settled(items)
        return [
            Known(0),
            library.FUNCTIONS[len](program, items),
            Known(1),
        ], lambda count: self.item(items, count)

    def _loop(self, node: ast.For | ast.While, head: str, begin: Callable[[], None]) -> None:
        if node.orelse:
            raise Untranslatable("a kernel's loop cannot have an else")
        self._emit(f"{head} {{")
        begin()
        self._block(node.body)
        self._emit("}")

    # Helpers

    def call_helper(self, helper: Any, values: list[Value], named: dict[str, Value]) -> Value:
        program = self.program
        function = inspect.unwrap(helper, stop=inspect.isfunction)  # a decorator's code counts too
        program.watch.attribute(function, "__code__")
        try:
            bound = inspect.signature(function, follow_wrapped=False).bind(*values, **named)
        except TypeError as error:
            raise Untranslatable(f"'{function.__name__}' cannot be called so: {error}") from None
        bound.apply_defaults()
        arguments = {name: self._as_argument(each) for name, each in bound.arguments.items()}
        parameters = {
            name: each if isinstance(each, Known) else kinds.firm(each.kind)
            for name, each in arguments.items()
        }
        source = None if helper is function else getattr(helper, "_source", None)  # a kernel's
        made = self._helper(function, source, parameters)
        for name in made.changed:
            self.note_change(program.code(arguments[name]))
        texts = [each.text for each in arguments.values() if isinstance(each, Code)]
        return Code(f"{made.name}({', '.join(texts)})", made.result)

    def _as_argument(self, given: object) -> Known | Code:
        """Constants stay known, so a helper is translated for each of them, as for each type."""
        if isinstance(given, tuple) and any(
            isinstance(each, Known | Code | Items) for each in given
        ):
            given = tuple_from(list(given))
        if isinstance(given, Items):
            return self.as_array(given) if given.is_list else self.program.code(given)
        return given if isinstance(given, Known | Code) else Known(given)

    def _helper(
        self, function: Any, source: Source | None, parameters: dict[str, Known | Kind]
    ) -> Helper:
        program = self.program
        key = (
            function,
            *(
                _identity(each.object) if isinstance(each, Known) else each
                for each in parameters.values()
            ),
        )
        if any(other[0] is function and made is None for other, made in program.helpers.items()):
            raise Untranslatable(f"'{function.__name__}' calls itself, which a kernel cannot")
        if key in program.helpers:
            known: Helper = program.helpers[key][0]
            return known
        program.helpers[key] = None
        roles = {name: source.role_and_hint(name)[0] for name in parameters} if source else {}
        outputs = {name for name, role in roles.items() if role in (Role.OUTPUT, Role.TARGET)}
        if any(isinstance(parameters[name], Known) for name in outputs):
            raise Untranslatable(
                "an output needs a variable; annotate one, as in `total: float = 0`"
            )
        inner = Function(program, source or Source(function), parameters, outputs)
        body = inner.body()
        made = Helper(
            program.new_name(function.__name__), inner.result, frozenset(inner.changed | outputs)
        )
        declarations = [
            "out " * (name in made.changed) + _by_reference(program, kind, identifier(name))
            for name, kind in parameters.items()
            if not isinstance(kind, Known)
        ]
        program.add(
            f"kernel {program.spell(made.result)} {made.name}({', '.join(declarations)}) {body}"
        )
        if (
            made.changed
            or "printf(" in body
            or any(isinstance(each, Buffer) and each.is_writable for each in parameters.values())
        ):
            program.changers.add(made.name)
        program.helpers[key] = (made, parameters)  # which keeps their ids in use
        return made


def _identity(constant: object) -> object:
    return (
        (type(constant), repr(constant))
        if isinstance(constant, int | float | str)
        else id(constant)
    )


def _by_reference(program: Program, kind: Kind, name: str) -> str:
    while isinstance(kind, List):
        kind, name = kind.element, name + "[]"
    return program.declare(kind, name)
