"""The functions that a kernel calls. Each is translated once for its types and constants."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from .._core import Role
from .effects import Part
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
    writes: frozenset[Part]  # to those, and to Scatters
    prints: bool
    asserts: bool


def translated(
    program: Program,
    function: Any,
    source: Source | None,
    parameters: dict[str, Known | Kind],
    translator: type[Function],
    aliases: frozenset[str] = frozenset(),
) -> Helper:
    """Only a kernel that is called as a helper comes with its `source`.

    The `aliases` are lists among the parameters that may be parts of one another.
    """
    key = (
        function,
        aliases,
        *parameters,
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
    inner = translator(program, source or Source(function), parameters, outputs, aliases=aliases)
    body = inner.body()
    changed = frozenset(inner.changed | outputs)
    scatters = {
        name for name, kind in parameters.items() if isinstance(kind, Buffer) and kind.is_writable
    }
    writes = {each for each in inner.effects.writes if each.variable in changed}
    made = Helper(
        program.new_name(function.__name__),
        inner.result,
        changed,
        frozenset(writes | {Part(name, ("@",)) for name in scatters}),
        inner.effects.prints,
        inner.effects.asserts,
    )
    declarations = [
        "out " * (name in changed) + _by_reference(program, kind, identifier(name))
        for name, kind in parameters.items()
        if not isinstance(kind, Known)
    ]
    program.add(
        f"kernel {program.spell(made.result)} {made.name}({', '.join(declarations)}) {body}"
    )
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
