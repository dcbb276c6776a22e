"""Translating a function's statements."""

from __future__ import annotations

import ast
import inspect
import typing
from collections.abc import Callable
from typing import Any

from . import effects, helpers, kinds, library, operators
from .effects import Effects, Part
from .kinds import NOTHING, Buffer, List, Number, Untranslatable
from .program import quoted
from .sequences import Iterable, Sequences
from .values import Code, Items, Known, Value, tuple_from
from .variables import RESULT, Widened


class Function(Sequences):
    """A kernel or a helper, whose `body` is its text."""

    def body(self) -> str:
        while True:
            self._aliases, self._lines, self._bound = {}, [], {}
            self.effects = Effects(self._aliased_parameters)
            try:
                self._translate_body()
                break
            except Widened:
                continue
        local = {name: kind for name, kind in self._kinds.items() if name != RESULT}
        with self.at(self.source.tree):
            declarations = [
                f"{self.program.declare(kinds.firm(kind), self._text_of(name))};"
                for name, kind in local.items()
            ]
        text = "\n".join(["{", *declarations, *self._lines, "}"])
        if fault := self.effects.first_fault(text):
            raise self.source.error_at(fault[0], Untranslatable(fault[1]))
        return effects.unmarked(text)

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

    # Statements. Each returns whether the next one can be reached, or nothing if it plainly can.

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
        self._discard(self.value(node.value))

    def _discard(self, value: Value) -> None:
        if isinstance(value, Code):
            self._emit(f"{value.text};")
        for each in value.values if isinstance(value, Items) else ():
            self._discard(each)

    def on_Assign(self, node: ast.Assign) -> None:
        is_unpacked = len(node.targets) == 1 and isinstance(node.targets[0], ast.Tuple | ast.List)
        value = (self.iterable if is_unpacked else self.value)(node.value)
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
                    raise Widened
        if node.value is not None:
            self._assign(node.target, self.value(node.value))

    def on_AugAssign(self, node: ast.AugAssign) -> None:
        program, symbol = self.program, operators.symbol_of(node.op)
        old, operand = self.value(node.target), self.value(node.value)
        if isinstance(old, Code) and library.is_atomic(
            symbol, old, self._parameters.get(old.variable or "")
        ):
            self.note_change(old)
            self.effects.writes.append(Part.of(old))
            if not isinstance(old.kind, Number):
                with self.effects.elsewhere():
                    update = self.overloads.accumulate(symbol, old, self._as_argument(operand))
                return self._emit(update)
            if symbol == "-":
                operand = Code(f"(-{program.convert(operand, old.kind)})", old.kind)
            return self._emit(
                f"{library.atomic(program, library.ATOMICS[symbol], old, operand).text};"
            )
        if isinstance(old, Code):
            program.repeatable(old)
        self._require_steady([old, operand])
        new = self.overloads.in_place(symbol, old, operand)
        if isinstance(node.target, ast.Name):
            return self._assign_name(node.target.id, new)
        return self._assign_part(node.target, old, new)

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
            if self._widen(RESULT, NOTHING) != NOTHING:
                raise Untranslatable(f"it must return a {self.result}")
            self._emit("return;")
            return False
        if isinstance(self.program.kind_of(value), List) and RESULT not in self._fixed:
            value = Items(tuple(self.program.items_of(value)))
        kind = self._widen(RESULT, self.program.kind_of(value))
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
            self.effects.asserts = True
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
        used: list[Iterable] = []
        with self.at(node.iter):
            (start, stop, step), item = self._sequence(node.iter, used)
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
        earlier = len(self.effects.writes)
        self._loop(node, head, lambda: self._assign(node.target, item(counter)))
        for iterable in used:
            with self.at(iterable.node):
                self._check_iterable(iterable, self.effects.writes[earlier:])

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
        given = [(name, self._as_argument(each)) for name, each in bound.arguments.items()]
        arguments = self.effects.with_references_last(
            dict(effects.as_written(given, lambda pair: pair[1]))
        )
        parameters = {
            name: each if isinstance(each, Known) else kinds.firm(each.kind)
            for name, each in arguments.items()
        }
        source = None if helper is function else getattr(helper, "_source", None)  # a kernel's
        made = helpers.translated(program, function, source, parameters, Function)
        for name in made.changed:
            self.note_change(program.code(arguments[name]))
        codes = {name: each for name, each in arguments.items() if isinstance(each, Code)}
        writes = [(each.variable, _in_caller(each, codes[each.variable])) for each in made.writes]
        if aliases := self._aliases_among(codes, made.changed, writes):
            made = helpers.translated(program, function, source, parameters, Function, aliases)
        call = Code(f"{made.name}({', '.join(each.text for each in codes.values())})", made.result)
        self.effects.prints |= made.prints
        self.effects.asserts |= made.asserts
        if made.changed or made.writes or made.prints:
            return self.effects.effect(self._node, call, [part for _, part in writes])
        return self.effects.assertion(self._node, call) if made.asserts else call

    def _aliases_among(
        self, arguments: dict[str, Code], changed: frozenset[str], writes: list[tuple[str, Part]]
    ) -> frozenset[str]:
        """The lists that the helper changes through one another. Brook copies all else."""
        aliases: set[str] = set()
        for at, (name, argument) in enumerate(arguments.items()):
            is_element = isinstance(self._parameters.get(argument.variable or ""), Buffer)
            if is_element or not effects.is_reference(argument):
                continue
            later = list(arguments.values())[at + 1 :]
            others = [(other, part) for other, part in writes if other != name]
            writers = {
                other for other, part in others if self.effects.changes_inside([part], argument)
            }
            group = writers and writers | {name}
            if not all(isinstance(arguments[each].kind, List) for each in group):
                cause = f"the call changes '{min(writers)}', which may overlap '{name}'"
                raise Untranslatable(f"{cause}; {effects.ADVICE}")
            aliases |= group
            if not isinstance(argument.kind, List):
                self.effects.require_steady(argument, later)
                if name not in changed:
                    continue
            parts = [part for _, part in others]
            parts += [part for each in later for part in self.effects.writes_in(each)]
            if any(part.path and part.holds(Part.of(argument)) for part in parts):
                raise Untranslatable(f"the call may replace its own argument '{name}'; pass a copy")
        return frozenset(aliases)

    def _as_argument(self, given: object) -> Known | Code:
        """Constants stay known, so a helper is translated for each of them, as for each type."""
        if isinstance(given, tuple) and any(
            isinstance(each, Known | Code | Items) for each in given
        ):
            given = tuple_from(list(given))
        if isinstance(given, Items):
            return self.as_array(given) if given.is_list else self.program.code(given)
        return given if isinstance(given, Known | Code) else Known(given)


def _in_caller(written: Part, argument: Code) -> Part:
    outer = Part.of(argument)
    return Part(outer.variable, outer.path + written.path)
