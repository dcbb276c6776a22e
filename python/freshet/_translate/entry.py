"""Translating the function that the host calls, and with it a whole program."""

from __future__ import annotations

import re
from typing import Any

from .. import _calls
from .._core import Role
from . import kinds
from .function import Function
from .kinds import Buffer, Kind, Untranslatable
from .program import Program, identifier, quoted
from .source import Source

_MARKS = {
    Role.CONSTANT: "{}",
    Role.INPUT: "{}<>",
    Role.OUTPUT: "out {}<>",
    Role.TARGET: "reduce {}<>",
    Role.GATHER: "{}",
    Role.SCATTER: "{}",
}


def translate(
    source: Source,
    called: str,
    roles: dict[str, Role],
    elements: dict[str, Kind],
    ranks: dict[str, int],
    rank: int,
) -> tuple[Program, str]:
    """The program for instances of this rank, and the kernel's name in it."""
    real = kinds.DOUBLE if any(map(kinds.holds_doubles, elements.values())) else kinds.FLOAT
    program = Program(real, rank)
    parameters: dict[str, Any] = {
        name: Buffer(kind, max(ranks[name], 1), roles[name] == Role.SCATTER)
        if roles[name] in (Role.GATHER, Role.SCATTER)
        else kind
        for name, kind in elements.items()
    }
    result = parameters.pop(_calls.RESULT, kinds.NOTHING)
    outputs = {name for name in parameters if roles[name] in (Role.OUTPUT, Role.TARGET)}
    function = Function(program, source, parameters, outputs, result)
    body = function.body()
    name = identifier(called)
    if re.search(rf"\b{name}\(", program.text() + body):
        name = f"freshet_{name}_"  # or it would hide the intrinsic that it calls
    with function.at(source.tree):
        if (
            not any(role in _calls.WRITTEN for role in roles.values())
            and "printf(" not in program.text() + body
            and "assert(" not in body
        ):
            raise Untranslatable("it has no Out, Scatter or Reduce parameter, and returns nothing")
        declarations = ", ".join(
            _MARKS[roles[each]].format(_declaration(program, kind, identifier(each)))
            for each, kind in parameters.items()
        )
        keyword = "reduce" if Role.TARGET in roles.values() else "kernel"
        head = f"{keyword} {program.spell(result)} {name}"
    program.add(f"#line {source.tree.lineno} {quoted(source.file)}\n{head}({declarations}) {body}")
    return program, name


def _declaration(program: Program, kind: Kind, name: str) -> str:
    if isinstance(kind.element if isinstance(kind, Buffer) else kind, kinds.List):
        raise Untranslatable(f"'{name}' cannot hold a {kind}; put that in a struct")
    return program.declare(kind, name)
