"""The functions that a kernel calls. Each is translated once for its types and constants."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from .._core import Role
from .kinds import Buffer, Kind, List, Untranslatable
from .program import Program, identifier
from .source import Source
from .values import Known

if TYPE_CHECKING:
    from .function import Function


@dataclasses.dataclass(frozen=True)
class Helper:
    name: str
    result: Kind
    changed: frozenset[str]  # parameters


def translated(
    program: Program,
    function: Any,
    source: Source | None,
    parameters: dict[str, Known | Kind],
    translator: type[Function],
) -> Helper:
    """Only a kernel that is called as a helper comes with its `source`."""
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
        raise Untranslatable("an output needs a variable; annotate one, as in `total: float = 0`")
    inner = translator(program, source or Source(function), parameters, outputs)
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
