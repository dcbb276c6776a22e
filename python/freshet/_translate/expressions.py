"""Translating expressions."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import re
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from . import kinds, library, matrices, operators
from .effects import Effects, Part
from .kinds import Buffer, List, Number, Struct, Untranslatable
from .overloads import Overloads
from .program import Program, quoted
from .source import Source
from .values import Code, Items, Known, Value, struct_of, tuple_from

_PURE_MODULES = ("math", "cmath", "numpy")
_PURE_BUILTINS = (
    abs,
    all,
    any,
    bool,
    complex,
    divmod,
    float,
    int,
    len,
    max,
    min,
    pow,
    range,
    round,
    sum,
    tuple,
)
# An iterator is lazy and can be used once. That does not show if one of these takes it at once.
_ITERATORS = (enumerate, reversed, zip)
_CONSUMERS = (all, any, enumerate, list, max, min, sum, tuple, zip)
_WORDS = {
    "Dict": "a dict", "DictComp": "a dict", "Set": "a set", "SetComp": "a set", "NamedExpr": ":=",
    "JoinedStr": "a string outside print()", "Starred": "* here", "FunctionDef": "a def inside it",
    "ClassDef": "a class inside it", "ImportFrom": "import", "Delete": "del", "YieldFrom": "yield",
}  # fmt: skip


class Expressions:
    """A subclass keeps the variables, and translates the helpers that are called."""

    def __init__(self, program: Program, source: Source, aliases: frozenset[str]) -> None:
        self.program = program
        self.source = source
        self.overloads = Overloads(program, self.call_helper)
        self._bound: dict[str, Value] = {}  # by the comprehensions around this point
        self._aliased_parameters = aliases
        self.effects = Effects(aliases)
        self._node: ast.AST = source.tree  # that is being translated
        self._consumed: set[ast.AST] = set()  # which may be iterators

    def variable(self, name: str) -> Value | None:
        raise NotImplementedError

    def note_change(self, place: Code) -> None:
        raise NotImplementedError

    def call_helper(self, helper: Any, values: list[Value], named: dict[str, Value]) -> Value:
        raise NotImplementedError

    @contextlib.contextmanager
    def at(self, node: ast.AST) -> Iterator[None]:
        outer, self._node = self._node, node
        try:
            yield
        except Untranslatable as fault:
            raise self.source.error_at(node, fault) from None
        finally:
            self._node = outer

    def dispatch(self, node: ast.AST) -> Any:
        name = type(node).__name__
        with self.at(node):
            if (translate := getattr(self, f"on_{name}", None)) is None:
                raise Untranslatable(
                    f"a kernel cannot have {_WORDS.get(name, f'`{name.lower()}`')}"
                )
            return translate(node)

    def value(self, node: ast.expr) -> Value:
        value: Value = self.dispatch(node)
        if isinstance(value, Code) and value.variable and not isinstance(value.kind, Buffer):
            return self.effects.read(node, value)
        return value

    def iterable(self, node: ast.expr) -> Value:
        """Where its items are taken at once, and only once."""
        self._consumed.add(node)
        return self.value(node)

    def _require_consumed(self, node: ast.expr) -> None:
        if node not in self._consumed:
            raise Untranslatable("a kernel cannot keep an iterator; put list() around it")

    def _require_steady(self, operands: list[Value]) -> None:
        for at, operand in enumerate(operands):
            self.effects.require_steady(operand, operands[at + 1 :])

    def values(self, nodes: list[ast.expr]) -> list[Value]:
        result: list[Value] = []
        for node in nodes:
            result += (
                self.program.items_of(self.iterable(node.value))
                if isinstance(node, ast.Starred)
                else [self.value(node)]
            )
        return result

    def test(self, node: ast.expr) -> Value:
        """Where only its truth matters."""
        with self.at(node):
            if isinstance(node, ast.BoolOp):
                return self._joined(node, self.test)
            return operators.truth(self.program, self.value(node))

    def on_Constant(self, node: ast.Constant) -> Value:
        return Known(node.value)

    def on_Name(self, node: ast.Name) -> Value:
        found = self._bound.get(node.id) or self.variable(node.id)
        return found or Known(self.program.watch.name(self.source.function, node.id))

    def on_Tuple(self, node: ast.Tuple) -> Value:
        return tuple_from(self.values(node.elts))

    def on_List(self, node: ast.List) -> Value:
        return Items(tuple(self.values(node.elts)), is_list=True)

    def on_ListComp(self, node: ast.ListComp) -> Value:
        return Items(tuple(self._unrolled(node.elt, node.generators)), is_list=True)

    def on_GeneratorExp(self, node: ast.GeneratorExp) -> Value:
        self._require_consumed(node)
        items = tuple(self._unrolled(node.elt, node.generators))
        return Items(items, is_list=True, is_generator=True)

    def _unrolled(self, element: ast.expr, loops: list[ast.comprehension]) -> list[Value]:
        if not loops:
            return [self.value(element)]
        results, outer = [], self._bound
        for item in self.program.items_of(self.iterable(loops[0].iter)):
            self._bound = outer | dict(self._unpacked(loops[0].target, item))
            tests = [self.test(each) for each in loops[0].ifs]
            if not all(isinstance(each, Known) for each in tests):
                raise Untranslatable(
                    "a list has a fixed length, so its condition must be a constant"
                )
            if all(each.object for each in tests if isinstance(each, Known)):
                results += self._unrolled(element, loops[1:])
        self._bound = outer
        return results

    def _unpacked(self, target: ast.expr, value: Value) -> Iterator[tuple[str, Value]]:
        if isinstance(target, ast.Name):
            if isinstance(value, Code):
                self.program.repeatable(value)
            yield target.id, self.effects.deferred(value) or value
        else:
            for pair in self.paired(target, value):
                yield from self._unpacked(*pair)

    def paired(self, targets: ast.expr, value: Value) -> list[tuple[ast.expr, Value]]:
        if not isinstance(targets, ast.Tuple | ast.List):
            raise Untranslatable("a kernel cannot assign to this")
        items = self.program.items_of(value)
        if len(items) != len(targets.elts):
            raise Untranslatable(f"{len(items)} values cannot be unpacked into {len(targets.elts)}")
        return list(zip(targets.elts, items, strict=True))

    def on_UnaryOp(self, node: ast.UnaryOp) -> Value:
        operand = (self.test if isinstance(node.op, ast.Not) else self.value)(node.operand)
        return self.overloads.unary(node.op, operand)

    def on_BinOp(self, node: ast.BinOp) -> Value:
        left, right = self.value(node.left), self.value(node.right)
        self._require_steady([left, right])
        return self.overloads.binary(operators.symbol_of(node.op), left, right)

    def on_BoolOp(self, node: ast.BoolOp) -> Value:
        return self._joined(node, self.value)

    def _joined(self, node: ast.BoolOp, evaluate: Callable[[ast.expr], Value]) -> Value:
        is_and = isinstance(node.op, ast.And)
        result = evaluate(node.values[0])
        for operand in node.values[1:]:
            if isinstance(result, Known) and bool(result.object) != is_and:
                break
            result = operators.logical(self.program, is_and, result, evaluate(operand))
        return result

    def on_IfExp(self, node: ast.IfExp) -> Value:
        if isinstance(test := self.test(node.test), Known):
            return self.value(node.body if test.object else node.orelse)
        return operators.choice(self.program, test, self.value(node.body), self.value(node.orelse))

    def on_Compare(self, node: ast.Compare) -> Value:
        if isinstance(node.ops[-1], ast.In | ast.NotIn):
            self._consumed.add(node.comparators[-1])
        operands = [self.value(each) for each in (node.left, *node.comparators)]
        self._require_steady(operands)
        for middle in operands[1:-1]:
            if isinstance(middle, Code):
                self.program.repeatable(middle)
        tests = map(self._comparison, node.ops, operands, operands[1:])
        return functools.reduce(functools.partial(operators.logical, self.program, True), tests)

    def _comparison(self, op: ast.cmpop, a: Value, b: Value) -> Value:
        program = self.program
        if isinstance(op, ast.Is | ast.IsNot):
            constants = [each.object for each in (a, b) if isinstance(each, Known)]
            if len(constants) < 2 and not any(each is None for each in constants):
                raise Untranslatable("`is` compares only constants, or a value with None; use ==")
            is_same = isinstance(a, Known) and isinstance(b, Known) and a.object is b.object
            return Known(is_same == isinstance(op, ast.Is))
        if not isinstance(op, ast.In | ast.NotIn):
            return self.overloads.binary(operators.symbol_of(op), a, b)
        if isinstance(a, Code):
            program.repeatable(a)
        tests = Items(
            tuple(operators.binary(program, "==", a, each) for each in program.items_of(b))
        )
        found = library.FUNCTIONS[any](program, tests)
        return found if isinstance(op, ast.In) else operators.negation(program, found)

    def on_Attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.value(node.value), node.attr)

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Known):
            return Known(self.program.watch.attribute(owner.object, name))
        code = self.program.code(owner)
        match kind := code.kind:
            case Buffer() if name in ("shape", "ndim"):
                return library.shape_of(code) if name == "shape" else Known(kind.rank)
            case Struct(matrix_row=Number()) if name == "T":
                return matrices.transpose(self.program, code)
            case Struct() if name in dict(kind.members):
                return self.program.member(code, name)
            case Struct() if isinstance(getter := getattr(kind.cls, name, None), property):
                return self.call_helper(getter.fget, [code], {})
            case Number(is_complex=True) if name in ("real", "imag"):
                return Code(f"{code.text}.{'x' if name == 'real' else 'y'}", kind.component)
            case Number(is_vector=False) if name in ("real", "imag"):
                return code if name == "real" else Known(0)
            case Number(is_vector=True) if len(name) <= 4 and any(
                set(name) <= set(letters[: kind.width]) for letters in ("xyzw", "rgba")
            ):
                return Code(f"{code.text}.{name}", Number(kind.scalar, len(name)), code.variable)
        raise Untranslatable(f"a {kinds.firm(kind)} has no member '{name}'")

    def on_Slice(self, node: ast.Slice) -> Value:
        parts = [
            Known(None) if each is None else self.value(each)
            for each in (node.lower, node.upper, node.step)
        ]
        if not isinstance(bounds := tuple_from(parts), Known):
            raise Untranslatable("a slice needs constant bounds")
        return Known(slice(*bounds.object))

    def on_Subscript(self, node: ast.Subscript) -> Value:
        return self.item(self.value(node.value), self.value(node.slice))

    def item(self, owner: Value, at: Value) -> Value:
        if struct_of(owner) and matrices.row_of(self.program, owner):
            return self.item(self.program.member(owner, "row"), at)
        program = self.program
        if isinstance(owner, Known) and isinstance(at, Known):
            if not isinstance(owner.object, dict):
                program.watch.contents(owner.object)
            found = operators.fold(lambda: owner.object[at.object])
            return (
                Known(program.watch.item(owner.object, at.object))
                if isinstance(owner.object, dict)
                else found
            )
        if isinstance(owner, Code) and isinstance(owner.kind, Buffer):
            return library.element(program, owner, at)
        if isinstance(at, Known) and isinstance(at.object, slice):
            is_list = isinstance(program.kind_of(owner), List)
            return Items(tuple(program.items_of(owner)[at.object]), is_list)
        if isinstance(program.kind_of(at), Struct):
            return functools.reduce(self.item, program.items_of(at), owner)
        kind = None if isinstance(owner, Known) else program.kind_of(owner)
        if isinstance(at, Known) and (isinstance(owner, Items) or isinstance(kind, Struct)):
            items = program.items_of(owner)
            library.subscript(program, at, Known(len(items)))
            return items[int(at.object)]
        code = (
            owner
            if isinstance(owner, Code) and not isinstance(kind, Struct)
            else self.as_array(owner)
        )
        match code.kind:
            case List(element, length):
                pass
            case Number(is_vector=True, width=length):
                element = code.kind.component
            case _:
                raise Untranslatable(f"a {kinds.firm(code.kind)} has no items")
        return Code(
            code.text + library.subscript(program, at, Known(length)),
            kinds.loaded(element),
            code.variable,
        )

    def as_array(self, items: Value) -> Code:
        """Something with the same items that takes any subscript."""
        program = self.program
        known = tuple_from(program.items_of(items))
        if isinstance(known, Known):
            return program.table(known)
        parts = Items(tuple(program.items_of(items)), is_list=True)
        kind = kinds.firm(program.kind_of(parts))
        holder = Struct((("items", kind),))
        return Code(f"{program.construct(holder, [(parts, kind)])}.items", kind)

    def on_Call(self, node: ast.Call) -> Value:
        if any(each.arg is None for each in node.keywords):
            raise Untranslatable("a kernel cannot pass ** arguments")
        owner = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else None
        if owner is None or isinstance(owner, Known):
            callee = self.value(node.func)
            if not isinstance(callee, Known) or not callable(callee.object):
                raise Untranslatable("this is not a function")
            if callee.object is print:
                return self._print(node)
            if any(callee.object is each for each in _ITERATORS):
                self._require_consumed(node)
            if any(callee.object is each for each in _CONSUMERS):
                self._consumed.update(node.args)
        values = self.values(node.args)
        named = {str(each.arg): self.value(each.value) for each in node.keywords}
        if (
            isinstance(node.func, ast.Attribute)
            and owner is not None
            and not isinstance(owner, Known)
        ):
            return self._call_method(self.program.code(owner), node.func.attr, values, named)
        assert isinstance(callee, Known)
        return self._call(callee.object, values, named)

    def _call_method(
        self, owner: Code, name: str, values: list[Value], named: dict[str, Value]
    ) -> Value:
        if isinstance(owner.kind, Struct) and inspect.isfunction(
            getattr(owner.kind.cls, name, None)
        ):
            is_static = isinstance(inspect.getattr_static(owner.kind.cls, name), staticmethod)
            helper = self.program.watch.attribute(owner.kind.cls, name)
            return self.call_helper(helper, values if is_static else [owner, *values], named)
        if owner.kind != kinds.RANDOM:
            return library.method(self.program, owner, name, values)
        self.note_change(owner)
        drawn = library.draw(self.program, owner, name, *values, *named.values())
        state = Part(Part.of(owner).variable, (*Part.of(owner).path, ".state"))
        return self.effects.effect(self._node, self.program.code(drawn), [state])

    def _call(self, function: Any, values: list[Value], named: dict[str, Value]) -> Value:
        if isinstance(function, types.MethodType):
            return self._call(function.__func__, [Known(function.__self__), *values], named)
        if isinstance(function, type) and hasattr(function, "dtype"):
            self._require_steady([*values, *named.values()])
            return library.construct(self.program, function, values, named)
        name = getattr(function, "__name__", repr(function))
        module = (
            "numpy" if isinstance(function, np.ufunc) else str(getattr(function, "__module__", ""))
        )
        arguments = tuple_from([*values, *named.values()])
        is_pure = module in _PURE_MODULES or function in _PURE_BUILTINS
        if is_pure and isinstance(arguments, Known):
            for each in arguments.object:
                self.program.watch.contents(each)
            keywords = dict(zip(named, arguments.object[len(values) :], strict=True))
            return operators.fold(function, *arguments.object[: len(values)], **keywords)
        if function is abs and values and (result := self.overloads.call("abs", *values)):
            return result
        if isinstance(function, Hashable) and (translation := library.FUNCTIONS.get(function)):
            library.check_call(name, translation, [self.program, *values], named)
            return self._call_library(function, translation, values, named)
        if function is range:
            raise Untranslatable("only a `for` statement takes a range that is not constant")
        if not inspect.isfunction(inspect.unwrap(function)) or module.startswith("numpy"):
            raise Untranslatable(f"a kernel cannot call '{name}'")
        return self.call_helper(function, values, named)

    def _call_library(
        self,
        function: object,
        translation: library.Translation,
        values: list[Value],
        named: dict[str, Value],
    ) -> Value:
        operands = [*values, *named.values()]
        self._require_steady(operands)
        result = translation(self.program, *values, **named)
        if function not in library.ATOMIC_FUNCTIONS:
            return result
        scatter = next(
            each for each in operands if isinstance(each, Code) and isinstance(each.kind, Buffer)
        )
        written = Part(Part.of(scatter).variable, ("@",))
        return self.effects.effect(self._node, self.program.code(result), [written])

    def _print(self, node: ast.Call) -> Value:
        options = {"sep": " ", "end": "\n"}
        for keyword in node.keywords:
            if keyword.arg not in options or not isinstance(
                given := self.value(keyword.value), Known
            ):
                raise Untranslatable("in a kernel, print takes only a constant sep and end")
            options[keyword.arg] = str(given.object)
        operands: list[str] = []
        separator, end = (each.replace("%", "%%") for each in options.values())
        text = separator.join(self._formatted(each, "", operands) for each in node.args) + end
        self.effects.prints = True
        call = Code(f"printf({', '.join([quoted(text), *operands])})", kinds.NOTHING)
        return self.effects.effect(node, call)

    def _formatted(self, node: ast.expr, specification: str, operands: list[str]) -> str:
        if isinstance(node, ast.JoinedStr):
            return "".join(self._formatted(each, "", operands) for each in node.values)
        if isinstance(node, ast.FormattedValue):
            given = self._formatted(node.format_spec, "", []) if node.format_spec else ""
            return self._formatted(node.value, given, operands)
        value = self.value(node)
        if isinstance(value, Known):
            return str(operators.fold(format, value.object, specification).object).replace(
                "%", "%%"
            )
        kind = operators.common_kind(self.program, value)
        if not re.fullmatch(r"[+ ]?#?\d*(\.\d+)?[dxXoeEfgG]?", specification):
            raise Untranslatable(f"a kernel cannot print with the format '{specification}'")
        if specification[-1:] in tuple("eEfgG"):
            kind = operators.real_kind(self.program, value)
        operands.append(self.program.convert(value, kind))
        letter = "g" if kind.is_real else "u" if kind.scalar.kind == "u" else "d"
        return f"%{specification}{'' if specification[-1:].isalpha() else letter}"
