"""NumPy's spelling of what <freshet/std/matrix.br> does."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from . import kinds, operators
from .kinds import BOOL, Kind, Number, Struct, Untranslatable
from .program import Program
from .values import Code, Items, Known, Value, struct_of

_SIZES = (2, 3, 4)


def row_of(program: Program, value: Value) -> Number | None:
    """The type of its rows, if it is a matrix. A constant array takes the precision it meets."""
    if isinstance(value, Known) and isinstance(array := value.object, np.ndarray):
        is_square = array.shape in [(size, size) for size in _SIZES] and array.dtype.kind in "iuf"
        return Number(program.real.scalar, len(array), is_weak=True) if is_square else None
    kind = struct_of(value)
    return kind.matrix_row if kind else None


def _in_common(program: Program, *values: Value) -> tuple[Number, list[Kind]]:
    """The type of a row, and the type that each matrix, vector or number is brought to."""
    rows = [row_of(program, each) for each in values]
    numbers = [Code("", row) if row else each for row, each in zip(rows, values, strict=True)]
    row = operators.real_kind(program, *numbers)
    if not row.is_vector:
        raise Untranslatable(f"this needs a matrix or a vector, not a {row}")
    return row, [
        kinds.matrix_of(row)
        if is_matrix
        else Number(row.scalar, operators.number_kind(program, each).width)
        for is_matrix, each in zip(rows, values, strict=True)
    ]


def _shapes_of(given: list[Kind]) -> str:
    return "".join(
        "m" if not isinstance(each, Number) else "v" if each.is_vector else "s" for each in given
    )


def _apply(program: Program, what: str, text: str, forms: dict[str, str], *values: Value) -> Code:
    """`forms` gives the result for each list of operands: matrix, vector, scalar or bool."""
    row, given = _in_common(program, *values)
    if (result := forms.get(_shapes_of(given))) is None:
        raise Untranslatable(f"{what} cannot take {' and '.join(f'a {each}' for each in given)}")
    program.include("matrix")
    results: dict[str, Kind] = {"m": kinds.matrix_of(row), "v": row, "s": row.component, "b": BOOL}
    return Code(text.format(*map(program.convert, values, given)), results[result])


_OPERATORS = {
    "+": {"mm": "m"},
    "-": {"mm": "m"},
    "*": {"ms": "m", "sm": "m"},
    "/": {"ms": "m"},
    "@": {"mm": "m", "mv": "v", "vm": "v"},
    "==": {"mm": "b"},
    "!=": {"mm": "b"},
}


def binary(program: Program, symbol: str, a: Value, b: Value) -> Code:
    what = "* only scales a matrix, and @ multiplies; it" if symbol == "*" else symbol
    text = f"({{}} {symbol.replace('@', '*')} {{}})"
    return _apply(program, what, text, _OPERATORS.get(symbol, {}), a, b)


def construct(program: Program, kind: Struct, values: list[Value]) -> Code:
    """As Matrix does."""
    row = kind.matrix_row
    assert row is not None
    size = row.width
    if len(values) == 1 and row_of(program, values[0]):
        return Code(program.convert(values[0], kind), kind)
    parts = program.items_of(values[0]) if len(values) == 1 else values or [Known(0)] * size**2
    if len(parts) == size**2:
        parts = [Items(tuple(parts[i : i + size])) for i in range(0, size**2, size)]
    if len(parts) != size:
        raise Untranslatable(f"a {kind} takes {size} rows or {size**2} numbers")
    rows = Items(tuple(Code(program.convert(each, row), row) for each in parts), is_list=True)
    return Code(program.convert(rows, kind), kind)


def _function(name: str, forms: dict[str, str]) -> Callable[..., Value]:
    def translate(program: Program, *values: Value) -> Value:
        text = f"{name}({', '.join(['{}'] * len(values))})"
        return _apply(program, name, text, forms, *values)

    return translate


transpose = _function("transpose", {"m": "m"})

FUNCTIONS: dict[object, Callable[..., Value]] = {
    np.transpose: transpose,
    np.trace: _function("trace", {"m": "s"}),
    np.diag: _function("diagonal", {"m": "v", "v": "m"}),
    np.diagonal: _function("diagonal", {"m": "v"}),
    np.outer: _function("outer", {"vv": "m"}),
    np.linalg.det: _function("determinant", {"m": "s"}),
    np.linalg.inv: _function("inverse", {"m": "m"}),
    np.linalg.solve: _function("solve", {"mv": "v", "mm": "m"}),
}
