"""Python's operators, with Python's meaning, on Brook's values."""

from __future__ import annotations

import ast
import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any

from . import effects, kinds
from .kinds import BOOL, Number, Struct, Untranslatable
from .program import Program
from .values import Code, Items, Known, Value

_BINARY: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.MatMult: ("@", operator.matmul),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}
_UNARY: dict[type, tuple[str, Callable[[Any], Any]]] = {
    ast.USub: ("-", operator.neg),
    ast.UAdd: ("+", operator.pos),
    ast.Invert: ("~", operator.invert),
}
_FOLDS = dict(_BINARY.values())
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")

# Bodies of functions of `a` and `b`, whose type is T, for where C differs.
_ON_INTEGERS = {
    "%": "T r = a % b; return b > 0 ? (r < 0 ? r + b : r) : (r > 0 ? r + b : r);",
    "//": "T q = a / b, r = a % b; "
    "return b > 0 ? (r < 0 ? q - 1 : q) : (b < 0 && r > 0 ? q - 1 : q);",
    "**": "T r = b < 0 && a != 1 && a != -1 ? 0 : 1; "
    "for (; b != 0; b /= 2, a *= a) if (b % 2 != 0) r *= a; return r;",
    "<<": "return b < 0 || b >= BITS ? T(0) : a << b;",
    ">>": "return b < 0 || b >= BITS ? a >> T(BITS - 1) >> T(1) : a >> b;",
}
_ON_REALS = {
    "%": "T r = fmod(a, b); "
    "return r == 0 ? (b < 0 ? -abs(r) : abs(r)) : (r < 0) != (b < 0) ? r + b : r;",
    "//": "T r = fmod(a, b), q = (a - r) / b; q = r != 0 && (r < 0) != (b < 0) ? q - 1 : q; "
    "T n = floor(q); return b == 0 ? a / b : q - n > 0.5 ? n + 1 : n;",
}
_NAMES = {"%": "mod", "//": "floordiv", "**": "power", "<<": "lshift", ">>": "rshift"}
_MAX_MULTIPLIED_POWER = 4


def symbol_of(op: ast.AST) -> str:
    return _BINARY[type(op)][0]


def fold(function: Callable[..., Any], *arguments: Any, **named: Any) -> Known:
    try:
        return Known(function(*arguments, **named))
    except Exception as error:
        raise Untranslatable(f"{type(error).__name__}: {error}") from None


def number_kind(program: Program, value: Value) -> Number:
    kind = program.kind_of(value)
    if not isinstance(kind, Number):
        raise Untranslatable(f"this needs a number or a vector, not a {kinds.firm(kind)}")
    return kind


def common_kind(program: Program, *values: Value) -> Number:
    each = [number_kind(program, value) for value in values]
    strong_first = sorted(each, key=lambda kind: kind.is_weak)
    return kinds.promoted(functools.reduce(kinds.common, strong_first))


def real_kind(program: Program, *values: Value) -> Number:
    kind = common_kind(program, *values)
    real = kinds.DOUBLE if kind.scalar.itemsize == 8 else program.real
    return kind if kind.is_real else Number(real.scalar, kind.width)


def call(
    program: Program, name: str, kind: Number, *values: Value, result: Number | None = None
) -> Code:
    arguments = ", ".join(program.convert(each, kind) for each in values)
    return Code(f"{name}({arguments})", result or kind)


def call_own(program: Program, stem: str, body: str, kind: Number, *values: Value) -> Code:
    """Calls a function of our own, whose parameters are `a`, `b` and so on."""
    type_name = program.spell(kind)
    body = body.replace("BITS", str(8 * kind.scalar.itemsize)).replace("T", type_name)
    parameters = ", ".join(f"{type_name} {name}" for name in "abc"[: len(values)])
    name = program.defined(
        (body, kind), stem, lambda name: f"kernel {type_name} {name}({parameters}) {{ {body} }}"
    )
    return call(program, name, kind, *values)


def truth(program: Program, value: Value) -> Value:
    if isinstance(value, Known):
        program.watch.contents(value.object)
        return fold(bool, value.object)
    kind = number_kind(program, value)
    if kind.is_vector:
        raise Untranslatable("a vector is neither true nor false; use any() or all()")
    return value if kind == BOOL else binary(program, "!=", value, Known(0))


def negation(program: Program, value: Value) -> Value:
    test = truth(program, value)
    return (
        Known(not test.object)
        if isinstance(test, Known)
        else Code(f"(!{program.code(test).text})", BOOL)
    )


def choice(program: Program, test: Value, yes: Value, no: Value) -> Value:
    if isinstance(test, Known):
        return yes if test.object else no
    kind = kinds.firm(kinds.join(program.kind_of(yes), program.kind_of(no)))
    if isinstance(kind, Number) and (width := number_kind(program, test).width) > 1:
        kind = kinds.common(kind, Number(kind.scalar, width))
    arms = program.convert(yes, kind), program.convert(no, kind)
    return Code(f"({program.code(test).text} ? {arms[0]} : {arms[1]})", kind)


def logical(program: Program, is_and: bool, a: Value, b: Value) -> Value:
    """`and` and `or` give one of their operands."""
    if isinstance(a, Code) and a.kind == BOOL == program.kind_of(b):
        return Code(f"({a.text} {'&&' if is_and else '||'} {program.code(b).text})", BOOL)
    if isinstance(a, Code):
        program.repeatable(a)
    return choice(program, truth(program, a), *((b, a) if is_and else (a, b)))


def unary(program: Program, op: ast.unaryop, value: Value) -> Value:
    if isinstance(op, ast.Not):
        return negation(program, value)
    symbol, function = _UNARY[type(op)]
    if isinstance(value, Known):
        program.watch.contents(value.object)
        return fold(function, value.object)
    kind = common_kind(program, value)
    if symbol == "~" and kind.is_real:
        raise Untranslatable(f"~ needs an integer, not a {kind}")
    if symbol == "-" and kind.scalar == kinds.UINT.scalar:
        kind = Number(kinds.LONG.scalar, kind.width)
    if symbol == "~" and number_kind(program, value).scalar.kind == "b" and kind.is_vector:
        return binary(program, "==", value, Known(0))
    return Code(f"({symbol}{program.convert(value, kind)})", kind)


def binary(program: Program, symbol: str, a: Value, b: Value) -> Value:
    if isinstance(a, Known) and isinstance(b, Known):
        program.watch.contents((a.object, b.object))
        return fold(_FOLDS[symbol], a.object, b.object)
    if (sequence := _on_sequences(program, symbol, a, b)) is not None:
        return sequence
    kind = (real_kind if symbol == "/" else common_kind)(program, a, b)
    if symbol in ("<<", ">>"):
        kind = kind if kind.is_real else Number(common_kind(program, a).scalar, kind.width)
    if kind.is_complex and symbol not in "+-":
        return _on_complex(program, symbol, kind, a, b)
    if symbol == "**":
        return _power(program, kind, a, b)
    if symbol == "@":
        return call(program, "dot", kind, a, b, result=kind.component)
    if kind.is_real and symbol in ("&", "|", "^", "<<", ">>"):
        raise Untranslatable(f"{symbol} needs integers, not a {kind}")
    is_plain_shift = isinstance(b, Known) and b.object in range(8 * kind.scalar.itemsize)
    is_plain = is_plain_shift if symbol in ("<<", ">>") else kind.scalar.kind == "u"
    if symbol in _NAMES and not is_plain:
        body = (_ON_REALS if kind.is_real else _ON_INTEGERS)[symbol]
        return call_own(program, _NAMES[symbol], body, kind, a, b)
    text = f"({program.convert(a, kind)} {symbol.replace('//', '/')} {program.convert(b, kind)})"
    are_truths = all(number_kind(program, each).scalar.kind == "b" for each in (a, b))
    if symbol in _COMPARISONS or (symbol in "&|^" and are_truths):
        truths = Number(BOOL.scalar, kind.width)
        return Code(
            text if symbol in _COMPARISONS and not kind.is_vector else program.spell(truths) + text,
            truths,
        )
    return Code(text, kind)


def _on_sequences(program: Program, symbol: str, a: Value, b: Value) -> Value | None:
    if symbol == "*" and isinstance(b, Items):
        a, b = b, a
    if (
        symbol == "*"
        and isinstance(a, Items)
        and isinstance(b, Known)
        and isinstance(b.object, int)
    ):
        for each in a.values:
            if isinstance(each, Code):
                program.repeatable(each)
        return dataclasses.replace(a, values=a.values * b.object)
    if not all(
        isinstance(kind := program.kind_of(each), Struct) and kind.is_tuple for each in (a, b)
    ):
        return None
    left, right = program.items_of(a), program.items_of(b)
    if symbol == "+":
        return Items((*left, *right))
    if symbol not in ("==", "!=") or len(left) != len(right):
        return None
    effects.require_none([*left[1:], *right[1:]])
    tests = [binary(program, symbol, x, y) for x, y in zip(left, right, strict=True)]
    return functools.reduce(functools.partial(logical, program, symbol == "=="), tests)


def _power(program: Program, kind: Number, a: Value, b: Value) -> Value:
    exponent: Any = b.object if isinstance(b, Known) else None
    if isinstance(exponent, int | float) and exponent < 0:
        kind = real_kind(program, a, b)
    if exponent == 0.5:
        return call(program, "sqrt", kind, a)
    if exponent in range(-_MAX_MULTIPLIED_POWER, _MAX_MULTIPLIED_POWER + 1):
        product = " * ".join("a" * abs(int(exponent))) or "T(1)"
        body = f"return {product};" if exponent >= 0 else f"return 1 / ({product});"
        return call_own(program, "power", body, kind, a)
    if kind.is_real:
        return call(program, "pow", kind, a, b)
    if kind.is_vector:
        raise Untranslatable("** of an integer vector needs a small constant exponent")
    return call_own(program, "power", _ON_INTEGERS["**"], kind, a, b)


def _on_complex(program: Program, symbol: str, kind: Number, a: Value, b: Value) -> Value:
    if symbol in ("==", "!="):
        test = f"{program.convert(a, kind)} {symbol} {program.convert(b, kind)}"
        return Code(f"bool({'all' if symbol == '==' else 'any'}({test}))", BOOL)
    if symbol not in ("*", "/", "**"):
        raise Untranslatable(f"complex numbers have no {symbol}")
    program.include("complex")
    if symbol == "**" and isinstance(b, Known) and b.object in range(1, _MAX_MULTIPLIED_POWER + 1):
        product = functools.reduce(lambda text, _: f"cmul({text}, a)", range(1, int(b.object)), "a")
        return call_own(program, "power", f"return {product};", kind, a)
    operands = [
        program.convert(each, kind if number_kind(program, each).is_complex else kind.component)
        for each in (a, b)
    ]
    name = {"*": "cmul", "/": "cdiv", "**": "cpow"}[symbol]
    return Code(f"{name}({', '.join(operands)})", kind)
