"""The text of one translation, and the spelling of its names, types and constants."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from .. import _dtypes
from . import effects, kinds
from .kinds import Buffer, Kind, List, Number, Struct, Untranslatable
from .source import Watch
from .values import Code, Items, Known, Value

_MAX_TABLE = 16384

_RESERVED = re.compile(
    r"""alignas|alignof|asm|auto|bitand|bitor|case|catch|class|compl|const(_cast|expr|eval|init)?
    |decltype|default|delete|discard|do|enum|explicit|export|extern|false|friend|goto|indexof|inline
    |iter|kernel|linux|mutable|namespace|new|noexcept|nullptr|operator|out|private|protected|public
    |reduce|register|restrict|shared|signed|sizeof|static(_\w+)?|struct|switch|template|this|throw
    |true|typedef|typeid|typename|union|unix|unsigned|using|virtual|void|volatile|vout|xor|\w+_t
    |(bool|u?char|u?short|u?int|u?long|half|float|double|(short)?fixed)([234](x[234])?)?
    |\w+_cast|Attribute|Border|Random|[A-Z][A-Z0-9_]{2,}|freshet_\w*|\w*_
    |sample|bilinear|random_\w+|philox|border_index|hypot|conj|c(mul|div|abs|arg|polar|exp|log|sqrt|pow)
    |instance|extents|printf""",
    re.VERBOSE,
)


def identifier(name: str) -> str:
    """A different name for each of Python's, and the same one where Brook allows it."""
    if not name.isascii() or name.startswith("_"):
        return f"freshet_x{name.encode().hex()}"
    return f"{name}_" if _RESERVED.fullmatch(name) else name


def quoted(text: str) -> str:
    escaped = (
        chr(c) if 32 <= c < 127 and chr(c) not in '"\\?' else f"\\{c:03o}" for c in text.encode()
    )
    return f'"{"".join(escaped)}"'


class Program:
    def __init__(self, real: Number, rank: int) -> None:
        self.real = real  # of literals, and of what is computed from integers alone
        self.rank = rank  # of the instances
        self.uses_index = False
        self.watch = Watch()
        self.helpers: dict[tuple[object, ...], Any] = {}
        self._includes: dict[str, None] = {}
        self._definitions: list[str] = []
        self._names: dict[Hashable, str] = {}
        self._count = 0

    def text(self) -> str:
        includes = [f"#include <freshet/std/{name}.br>" for name in self._includes]
        return "\n".join([*includes, *self._definitions, ""])

    def include(self, name: str) -> None:
        self._includes[name] = None

    def add(self, definition: str) -> None:
        self._definitions.append(effects.unmarked(definition))

    def new_name(self, stem: str) -> str:
        self._count += 1
        return f"freshet_{stem if stem.isascii() else 'function'}_{self._count}_"

    def defined(self, key: Hashable, stem: str, definition: Callable[[str], str]) -> str:
        """The name of something that is defined when it is first needed."""
        if key not in self._names:
            name = self.new_name(stem)
            self.add(definition(name))
            self._names[key] = name
        return self._names[key]

    def spell(self, kind: Kind) -> str:
        match kind := kinds.firm(kind):
            case Number():
                return _dtypes.NAMES[kind.scalar] + (str(kind.width) if kind.width > 1 else "")
            case Struct(matrix_row=Number()):
                self.include("matrix")
                return str(kind)
            case Struct():
                members = " ".join(
                    f"{self.declare(each, identifier(name))};" for name, each in kind.members
                )
                return self.defined(
                    members, "struct", lambda name: f"struct {name} {{ {members} }};"
                )
            case List() | Buffer():
                raise Untranslatable(
                    f"a {kind} cannot be passed by value here; put it in a struct or a tuple"
                )
        return kind.name

    def declare(self, kind: Kind, name: str) -> str:
        match kind:
            case List():
                return self.declare(kind.element, f"{name}[{kind.length}]")
            case Buffer():
                return "out " * kind.is_writable + self.declare(
                    kind.element, name + "[]" * kind.rank
                )
        return f"{self.spell(kind)} {name}"

    def kind_of(self, value: Value) -> Kind:
        if isinstance(value, Code):
            return value.kind
        given = value.object if isinstance(value, Known) else value
        if isinstance(given, bool):
            return kinds.BOOL
        if isinstance(given, np.float64 | np.int64 | np.complex128):
            given = given.item()  # NumPy's defaults, which nobody has asked for
        if isinstance(given, np.generic):
            return kinds.loaded(kinds.of_hint(given.dtype))
        if isinstance(getattr(type(given), "dtype", None), np.dtype):  # a vector or a struct
            return kinds.loaded(kinds.of_hint(type(given)))
        if isinstance(given, int):
            return kinds.of_integer(given)
        if isinstance(given, float | complex):
            is_complex = isinstance(given, complex)
            return Number(self.real.scalar, 1 + is_complex, is_complex, is_weak=True)
        parts = [self.kind_of(each) for each in self.items_of(value)]
        if not parts:
            raise Untranslatable("a kernel has no empty lists or tuples")
        if isinstance(given, tuple) or (isinstance(given, Items) and not given.is_list):
            return kinds.tuple_of(parts)
        return List(functools.reduce(kinds.join, parts), len(parts))

    def repeatable(self, value: Code) -> str:
        """Its text, for use in several places."""
        if effects.has_effect(value):
            raise Untranslatable(effects.REPEATED)
        return value.text

    def items_of(self, value: Value) -> list[Value]:
        """Of anything that can be unpacked."""
        if isinstance(value, Items):
            return list(value.values)
        if isinstance(value, Known):
            given = value.object
            if not isinstance(given, tuple | list | range | np.ndarray) or not np.iterable(given):
                raise Untranslatable(_unusable(given))
            if len(given) > _MAX_TABLE or getattr(given, "size", 0) > _MAX_TABLE:
                raise Untranslatable(f"a table has at most {_MAX_TABLE} items; pass it as a Gather")
            self.watch.contents(given)
            return [Known(each) for each in given]
        text = self.repeatable(value)
        match kind := value.kind:
            case Number(is_vector=True):
                return [
                    Code(f"{text}.{name}", kind.component, value.variable)
                    for name in "xyzw"[: kind.width]
                ]
            case List():
                return [
                    Code(f"{text}[{i}]", kinds.loaded(kind.element), value.variable)
                    for i in range(kind.length)
                ]
            case Struct(is_tuple=True):
                return [self.member(value, name) for name, _ in kind.members]
        raise Untranslatable(f"a {kinds.firm(kind)} has no items")

    def member(self, value: Value, name: str) -> Value:
        if isinstance(value, Known):
            is_record = isinstance(value.object, np.void)
            return Known(
                value.object[name] if is_record else self.watch.attribute(value.object, name)
            )
        assert isinstance(value, Code) and isinstance(value.kind, Struct)
        kind = kinds.loaded(dict(value.kind.members)[name])
        return Code(f"{value.text}.{identifier(name)}", kind, value.variable)

    def code(self, value: Value) -> Code:
        """In its own type."""
        if isinstance(value, Code):
            return value
        kind = kinds.firm(self.kind_of(value))
        return (
            self.table(value) if isinstance(kind, List) else Code(self.convert(value, kind), kind)
        )

    def table(self, value: Value) -> Code:
        """A constant that can be given any subscript."""
        kind = kinds.firm(self.kind_of(Items(tuple(self.items_of(value)), is_list=True)))
        if not isinstance(value, Known):
            raise Untranslatable("assign these items to a variable first, as a list")
        contents = self.initialiser(value, kind)
        name = self.defined(
            (kind, contents),
            "table",
            lambda name: f"const {self.declare(kind, name)} = {contents};",
        )
        return Code(name, kind)

    def initialiser(self, value: Value, kind: Kind) -> str:
        if isinstance(kind, List):
            parts = [(each, kind.element) for each in self._exactly(kind.length, value, kind)]
        elif isinstance(kind, Struct) and not isinstance(value, Code):
            parts = self._members_for(value, kind)
        else:
            return self.convert(value, kind)
        return "{" + ", ".join(self.initialiser(*part) for part in parts) + "}"

    def convert(self, value: Value, to: Kind, truncates: bool = False) -> str:
        """Its text as a value of that type. Only a cast may lose a fraction."""
        to = kinds.firm(kinds.loaded(to))
        kind = self.kind_of(value)
        if isinstance(value, Code) and (kinds.firm(kind) == to or self._is_same_struct(kind, to)):
            return value.text
        if isinstance(to, Struct):
            return self.construct(to, self._members_for(value, to))
        if not isinstance(to, Number):
            raise Untranslatable(f"a {kinds.firm(kind)} cannot become a {to}")
        if not isinstance(kind, Number) or (isinstance(value, Known) and kind.is_vector):
            parts = self._exactly(to.width if to.is_vector else -1, value, to)
            texts = [self.convert(each, to.component, truncates) for each in parts]
            return f"{self.spell(to)}({', '.join(texts)})"
        if kind.is_real and not to.is_real and not truncates:
            raise Untranslatable(
                f"a {kinds.firm(kind)} would lose its fraction as {to}; use int() or //"
            )
        if kind.width > 1 and (kind.width, kind.is_complex) != (to.width, to.is_complex):
            raise Untranslatable(f"a {kinds.firm(kind)} cannot become a {to}")
        if isinstance(value, Known):
            return self._literal(value.object, to)
        assert isinstance(value, Code)
        return f"{self.spell(to)}({value.text}{', 0' * (to.is_complex and not kind.is_complex)})"

    def construct(self, kind: Struct, parts: list[tuple[Value, Kind]]) -> str:
        """Brook has no struct literals, so a function takes every number of it."""
        leaves = [
            leaf
            for (name, _), part in zip(kind.members, parts, strict=True)
            for leaf in self.leaves(f".{identifier(name)}", *part)
        ]
        leaves = effects.as_written(leaves, lambda leaf: leaf[1])
        parameters = ", ".join(
            self.declare(kinds.loaded(each), f"a{i}") for i, (_, _, each) in enumerate(leaves)
        )
        stores = " ".join(f"made{path} = a{i};" for i, (path, _, _) in enumerate(leaves))
        body = f"({parameters}) {{ {self.spell(kind)} made; {stores} return made; }}"
        name = self.defined(body, "make", lambda name: f"kernel {self.spell(kind)} {name}{body}")
        return f"{name}({', '.join(self.convert(value, each) for _, value, each in leaves)})"

    def leaves(self, path: str, value: Value, kind: Kind) -> list[tuple[str, Value, Kind]]:
        """The parts of a value that Brook can assign whole, which arrays are not."""
        if not isinstance(kind, List):
            return [(path, value, kind)]
        items = enumerate(self._exactly(kind.length, value, kind))
        return [
            leaf for i, each in items for leaf in self.leaves(f"{path}[{i}]", each, kind.element)
        ]

    def _is_same_struct(self, a: Kind, b: Kind) -> bool:
        return isinstance(a, Struct) and isinstance(b, Struct) and self.spell(a) == self.spell(b)

    def _members_for(self, value: Value, kind: Struct) -> list[tuple[Value, Kind]]:
        given = self.kind_of(value)
        if isinstance(given, Struct) and not given.is_tuple:
            if dict(given.members).keys() != dict(kind.members).keys():
                raise Untranslatable(f"a {given} cannot become a {kind}")
            if isinstance(value, Code):
                self.repeatable(value)
            return [(self.member(value, name), member) for name, member in kind.members]
        if kind.matrix_row:
            return [(value, kind.members[0][1])]
        items = self._exactly(len(kind.members), value, kind)
        return [(each, member) for each, (_, member) in zip(items, kind.members, strict=True)]

    def _exactly(self, count: int, value: Value, wanted: Kind) -> list[Value]:
        kind = kinds.firm(self.kind_of(value))
        has_items = not isinstance(kind, Number) or kind.is_vector
        if not has_items or len(items := self.items_of(value)) != count:
            raise Untranslatable(f"a {kind} cannot become a {kinds.firm(wanted)}")
        return items

    def _literal(self, number: Any, kind: Number) -> str:
        if kind.width > 1:
            parts = (number.real, number.imag) if kind.is_complex else (number,)
            texts = [self._literal(each, kind.component) for each in parts]
            return f"{self.spell(kind)}({', '.join(texts)})"
        if kind.scalar.kind == "b":
            return "true" if number else "false"
        if kind.is_real:
            with np.errstate(over="ignore"):
                real = kind.scalar.type(number)
            if np.isinf(real) and not np.isinf(float(number)):
                raise Untranslatable(f"{number} is too large for {kind}")
            if not np.isfinite(real):
                name = "NAN" if np.isnan(real) else "INFINITY" if real > 0 else "-INFINITY"
                return f"{self.spell(kind)}({name})"
            text = str(real) + ("f" if kind == kinds.FLOAT else "l")
        else:
            limits = np.iinfo(kind.scalar)
            if not limits.min <= int(number) <= limits.max:
                raise Untranslatable(f"{number} is out of the range of {kind}")
            if kind != kinds.INT or number == limits.min:
                return f"{self.spell(kind)}({int(number) % 2**64}ull)"
            text = str(int(number))
        return f"({text})" if text.startswith("-") else text


def _unusable(given: object) -> str:
    name = type(given).__name__
    if name in ("Stream", "Scalar"):
        return f"a kernel cannot capture a {name}; pass it as an argument"
    return f"a kernel cannot compute with a {name}"
