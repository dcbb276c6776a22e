"""Operators on structs, which are their methods, and on matrices."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Callable
from typing import Any

from . import matrices, operators
from .kinds import Number, Untranslatable
from .program import Program
from .values import Code, Known, Value, struct_of

CallHelper = Callable[[Any, list[Value], dict[str, Value]], Value]

_ARITHMETIC = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "@": "matmul", "<<": "lshift", ">>": "rshift", "&": "and", "|": "or", "^": "xor",
}  # fmt: skip
# The left operand's method, and the right one's.
_BINARY = {symbol: (name, f"r{name}") for symbol, name in _ARITHMETIC.items()} | {
    "==": ("eq", "eq"), "!=": ("ne", "ne"), "<": ("lt", "gt"), "<=": ("le", "ge"),
    ">": ("gt", "lt"), ">=": ("ge", "le"),
}  # fmt: skip
_UNARY: dict[type, str] = {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}


class Overloads:
    def __init__(self, program: Program, call_helper: CallHelper) -> None:
        self._program = program
        self._call_helper = call_helper

    def call(self, name: str, owner: Value, *others: Value) -> Value | None:
        """Of the method ``__name__``, if it is a struct whose class has the source of one."""
        kind = struct_of(owner)
        method = getattr(kind.cls, f"__{name}__", None) if kind else None
        if not kind or not inspect.isfunction(method) or method.__code__.co_filename == "<string>":
            return None
        watched = self._program.watch.attribute(kind.cls, f"__{name}__")
        return self._call_helper(watched, [owner, *others], {})

    def unary(self, op: ast.unaryop, value: Value) -> Value:
        program = self._program
        if isinstance(value, Code) and type(op) in _UNARY:
            if matrices.row_of(program, value):
                if not isinstance(op, ast.Invert):
                    return (
                        value if isinstance(op, ast.UAdd) else Code(f"(-{value.text})", value.kind)
                    )
            elif result := self.call(_UNARY[type(op)], value):
                return result
        return operators.unary(program, op, value)

    def binary(self, symbol: str, a: Value, b: Value) -> Value:
        program = self._program
        if isinstance(a, Known) and isinstance(b, Known):
            return operators.binary(program, symbol, a, b)
        name, reflected = _BINARY[symbol]
        if result := self.call(name, a, b) or self.call(reflected, b, a):
            return result
        if matrices.row_of(program, a) or matrices.row_of(program, b):
            return matrices.binary(program, symbol, a, b)
        left, right = struct_of(a), struct_of(b)
        if (kind := left or right) is None:
            return operators.binary(program, symbol, a, b)
        if symbol == "!=":
            return operators.negation(program, self.binary("==", a, b))
        if symbol == "==" and left == right:
            for each in (a, b):
                program.repeatable(program.code(each))
            names = [name for name, _ in kind.members]
            return self._all_equal(*([program.member(each, n) for n in names] for each in (a, b)))
        raise Untranslatable(f"a {kind} has no {symbol}; define __{name if left else reflected}__")

    def in_place(self, symbol: str, a: Value, b: Value) -> Value:
        """What ``a += b`` assigns."""
        return self.call(f"i{_ARITHMETIC[symbol]}", a, b) or self.binary(symbol, a, b)

    def accumulate(self, symbol: str, place: Code, b: Known | Code) -> str:
        """The statement for ``place += b`` on a Scatter of structs.

        Brook makes an operator's update atomic or refuses it, so the method is wrapped in one. Each
        has an operand type of its own, since several classes may share a Brook struct.
        """
        program = self._program
        struct, operand = program.spell(place.kind), program.new_name("operand")
        member, given = "int value", ""
        if isinstance(b, Code):
            member, given = program.declare(b.kind, "value"), program.initialiser(b, b.kind)
            b = Code("b.value", b.kind)
        result = self.in_place(symbol, Code("a", place.kind, place.variable), b)
        body = f"{{ return {program.convert(result, place.kind)}; }}"
        program.add(f"struct {operand} {{ {member}; }};")
        program.add(f"kernel {struct} operator{symbol}({struct} a, {operand} b) {body}")
        return f"{place.text} {symbol}= {operand}{{{given}}};"

    def _all_equal(self, left: list[Value], right: list[Value]) -> Value:
        """As a dataclass compares."""
        program = self._program
        tests = []
        for a, b in zip(left, right, strict=True):
            kind = program.kind_of(a)
            is_whole = struct_of(a) or (isinstance(kind, Number) and not kind.is_vector)
            tests.append(
                self.binary("==", a, b)
                if is_whole
                else self._all_equal(program.items_of(a), program.items_of(b))
            )
        return functools.reduce(functools.partial(operators.logical, program, True), tests)
