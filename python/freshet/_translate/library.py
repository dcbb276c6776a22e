"""The functions that a kernel may call, by the object that Python knows them as."""

from __future__ import annotations

import cmath
import dataclasses
import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _intrinsics, _language, _matrix, _tape
from . import effects, kinds, matrices, operators
from .kinds import BOOL, INT, UINT, Buffer, Kind, Number, Struct, Untranslatable
from .operators import binary, call, call_own, common_kind, number_kind, real_kind
from .program import Program
from .values import Code, Items, Known, Value, tuple_from

Translation = Callable[..., Value]  # of the program, and then the call's arguments

FUNCTIONS: dict[object, Translation] = dict(matrices.FUNCTIONS)
ATOMIC_FUNCTIONS: set[object] = set()


def _translates(*functions: object) -> Callable[[Translation], Translation]:
    def register(translation: Translation) -> Translation:
        FUNCTIONS.update(dict.fromkeys(functions, translation))
        return translation

    return register


def _intrinsic(
    name: str, arity: int, kind_for: Callable[..., Number], result: str = "same"
) -> Translation:
    def translate(program: Program, *values: Value) -> Value:
        if len(values) != arity:
            raise Untranslatable(f"in a kernel, {name} takes {arity} argument{'s' * (arity > 1)}")
        kind = kind_for(program, *values)
        if kind.is_complex:
            if name not in ("exp", "log", "sqrt"):
                raise Untranslatable(f"kernels have no {name} of a complex number")
            program.include("complex")
            return call(program, f"c{name}", kind, *values)
        made = call(
            program, name, kind, *values, result=kind.component if result == "one" else kind
        )
        return cast(program, Number(BOOL.scalar, kind.width), made) if result == "truth" else made

    return translate


def _register_intrinsics() -> None:
    of_one_real = (
        "sqrt exp exp2 log log2 log10 log1p expm1 sin cos tan asin acos atan sinh cosh tanh erf "
        "fabs degrees radians rsqrt frac saturate normalize floor ceil trunc "
        "asinh acosh atanh cbrt erfc lgamma exp10 rint"
    )
    signatures: dict[str, tuple[Any, ...]] = {
        of_one_real: (1, real_kind),
        "atan2 fmod hypot pow copysign nextafter ldexp": (2, real_kind),
        "fma lerp smoothstep": (3, real_kind),
        "isnan isinf isfinite signbit": (1, real_kind, "truth"),
        "length": (1, real_kind, "one"),
        "sign clz ctz": (1, common_kind),
        "cross mulhi": (2, common_kind),
        "dot": (2, common_kind, "one"),
        "clamp": (3, common_kind),
    }
    for names, translation in signatures.items():
        for name in names.split():
            numpy_name = f"arc{name[1:]}" if name.startswith("a") else name
            for module, its_name in ((math, name), (np, numpy_name), (_intrinsics, name)):
                if hasattr(module, its_name):
                    FUNCTIONS[getattr(module, its_name)] = _intrinsic(name, *translation)
    FUNCTIONS[np.clip], FUNCTIONS[np.linalg.norm] = (
        FUNCTIONS[_intrinsics.clamp],
        FUNCTIONS[_intrinsics.length],
    )
    FUNCTIONS[_tape.stop_gradient] = _intrinsic("stop_gradient", 1, real_kind)
    FUNCTIONS[math.gamma] = _intrinsic("tgamma", 1, real_kind)
    FUNCTIONS[math.remainder] = _intrinsic("remainder", 2, real_kind)  # NumPy's is %
    FUNCTIONS[np.round] = FUNCTIONS[np.rint]
    FUNCTIONS[round] = functools.partial(_rounded, FUNCTIONS[np.rint])
    for name in ("exp", "log", "sqrt"):
        FUNCTIONS[getattr(cmath, name)] = _intrinsic(name, 1, _complex_kind)
    for name in ("floor", "ceil", "trunc"):
        FUNCTIONS[getattr(math, name)] = functools.partial(_rounded, _intrinsic(name, 1, real_kind))
    for name in ("add", "min", "max", "exchange", "compare_exchange"):
        brook_name = "atomic" + name.title().replace("_", "")
        function = getattr(_intrinsics, f"atomic_{name}")
        FUNCTIONS[function] = functools.partial(_atomic_at, brook_name)
        ATOMIC_FUNCTIONS.add(function)


def _complex_kind(program: Program, *values: Value) -> Number:
    return Number(real_kind(program, *values).scalar, 2, is_complex=True)


def check_call(
    name: str,
    function: Any,
    values: Sequence[object],
    named: dict[str, Value],
    is_partial: bool = False,
) -> None:
    signature = inspect.signature(function)
    try:
        (signature.bind_partial if is_partial else signature.bind)(*values, **named)
    except TypeError as error:
        raise Untranslatable(f"in a kernel, '{name}' cannot be called so: {error}") from None


def cast(program: Program, kind: Kind, value: Value) -> Code:
    if isinstance(kind, Number) and kind.scalar == np.float16:
        raise Untranslatable("a half is rounded only when it is stored in a stream")
    return Code(program.convert(value, kind, truncates=True), kind)


def construct(program: Program, cls: type, values: list[Value], named: dict[str, Value]) -> Value:
    """Of one of NumPy's numbers, a vector or a struct."""
    kind = kinds.of_hint(cls)
    if isinstance(kind, Struct) and kind.matrix_row and not named:
        return matrices.construct(program, kind, values)
    if isinstance(kind, Struct):
        check_call(cls.__name__, cls, values, named, is_partial=True)
        given = inspect.signature(cls).bind_partial(*values, **named).arguments
        defaults = {field.name: field.default for field in dataclasses.fields(cls)}
        parts = [
            (given.get(name) or _default(defaults[name], each), each) for name, each in kind.members
        ]
        return Code(program.construct(kind, parts), kind)
    assert isinstance(kind, Number)
    if named or (len(values) != 1 and not kind.is_vector):
        raise Untranslatable(
            f"{cls.__name__} takes {'its components' if kind.is_vector else 'one number'}"
        )
    if not kind.is_vector:
        return cast(program, kind, values[0])
    numbers = [part for each in values for part in _numbers_in(program, each)] or [Known(0)]
    return cast(program, kinds.loaded(kind), Items(tuple(numbers)) if numbers[1:] else numbers[0])


def _numbers_in(program: Program, value: Value) -> list[Value]:
    kind = program.kind_of(value)
    return [value] if isinstance(kind, Number) and not kind.is_vector else program.items_of(value)


def _default(given: object, kind: Kind) -> Value:
    if given is not dataclasses.MISSING:
        return Known(given)
    if isinstance(kind, kinds.List):
        return Items((_default(given, kind.element),) * kind.length, is_list=True)
    return (
        Items(tuple(_default(given, each) for _, each in kind.members))
        if isinstance(kind, Struct)
        else Known(0)
    )


@_translates(float)
def _float(program: Program, x: Value) -> Value:
    return cast(program, real_kind(program, x, Known(0.0)).component, x)


@_translates(int)
def _int(program: Program, x: Value) -> Value:
    kind = common_kind(program, x)
    whole = (kinds.LONG if kind.scalar.itemsize == 8 else INT) if kind.is_real else kind.component
    return cast(program, whole, x)


@_translates(complex)
def _complex(program: Program, real: Value, imag: Value = Known(0)) -> Value:
    kind = _complex_kind(program, real, imag)
    if number_kind(program, real).is_complex:
        if not isinstance(imag, Known) or imag.object != 0:
            raise Untranslatable("in a kernel, the two parts of a complex number must be real")
        return real
    return call(program, program.spell(kind), kind.component, real, imag, result=kind)


_translates(bool)(operators.truth)
_translates(pow, np.power)(lambda program, a, b: binary(program, "**", a, b))
_translates(np.mod)(lambda program, a, b: binary(program, "%", a, b))
_translates(tuple)(lambda program, items: tuple_from(program.items_of(items)))
_translates(list)(lambda program, items: Items(tuple(program.items_of(items)), is_list=True))


@_translates(np.where)
def _where(program: Program, test: Value, yes: Value, no: Value) -> Value:
    effects.require_none([yes, no])
    return operators.choice(program, test, yes, no)


def _rounded(rounding: Translation, program: Program, x: Value) -> Value:
    return _int(program, rounding(program, x) if number_kind(program, x).is_real else x)


def _parts(name: str, program: Program, x: Value) -> tuple[Code, Code]:
    """What an intrinsic returns, and what it leaves in its second argument."""
    kind = real_kind(program, x)
    program.repeatable(program.code(x))
    return (
        call_own(program, name, f"T b; return {name}(a, b);", kind, x),
        call_own(program, name, f"T b; {name}(a, b); return b;", kind, x),
    )


@_translates(math.frexp, np.frexp)
def _frexp(program: Program, x: Value) -> Value:
    fraction, exponent = _parts("frexp", program, x)
    return Items(
        (fraction, cast(program, Number(INT.scalar, real_kind(program, x).width), exponent))
    )


_translates(math.modf, np.modf)(lambda program, x: Items(_parts("modf", program, x)))


@_translates(isinstance)
def _isinstance(program: Program, value: Value, classes: Value) -> Value:
    if not isinstance(classes, Known):
        raise Untranslatable("isinstance needs constant classes")
    if isinstance(value, Known):
        return operators.fold(isinstance, value.object, classes.object)
    match kind := program.kind_of(value):
        case Struct(cls=type() as cls):
            pass
        case Number(is_vector=False):
            cls = complex if kind.is_complex else {"b": bool, "f": float}.get(kind.scalar.kind, int)
        case _:
            name = program.spell(kind)
            cls = getattr(_language, name, None) or getattr(_matrix, name, object)
    return operators.fold(issubclass, cls, classes.object)


@_translates(divmod)
def _divmod(program: Program, a: Value, b: Value) -> Value:
    for each in (a, b):
        program.repeatable(program.code(each))
    return Items((binary(program, "//", a, b), binary(program, "%", a, b)))


@_translates(abs, np.abs)
def _abs(program: Program, x: Value) -> Value:
    kind = common_kind(program, x)
    if kind.is_complex:
        program.include("complex")
        return call(program, "cabs", kind, x, result=kind.component)
    return call(program, "abs", kind, x)


@_translates(cmath.phase, np.angle)
def _phase(program: Program, z: Value) -> Value:
    program.include("complex")
    kind = _complex_kind(program, z)
    return call(program, "carg", kind, z, result=kind.component)


@_translates(cmath.rect)
def _rect(program: Program, radius: Value, angle: Value) -> Value:
    program.include("complex")
    kind = _complex_kind(program, radius, angle)
    return call(program, "cpolar", kind.component, radius, angle, result=kind)


@_translates(np.conj)
def _conjugate(program: Program, z: Value) -> Value:
    kind = common_kind(program, z)
    return call_own(program, "conj", "return T(a.x, -a.y);", kind, z) if kind.is_complex else z


def _extreme(name: str, program: Program, *values: Value) -> Value:
    items = program.items_of(values[0]) if len(values) == 1 else values
    if not items:
        raise Untranslatable(f"{name} of nothing")
    pair = _intrinsic(name, 2, common_kind)
    return functools.reduce(lambda a, b: pair(program, a, b), items)


def _extreme_or_nan(name: str, program: Program, a: Value, b: Value) -> Value:
    body = f"return a != a ? a : b != b ? b : {name}(a, b);"
    return call_own(program, name, body, common_kind(program, a, b), a, b)


_translates(min, np.fmin)(functools.partial(_extreme, "min"))
_translates(max, np.fmax)(functools.partial(_extreme, "max"))
_translates(np.minimum)(functools.partial(_extreme_or_nan, "min"))
_translates(np.maximum)(functools.partial(_extreme_or_nan, "max"))


@_translates(sum)
def _sum(program: Program, items: Value, start: Value | None = None) -> Value:
    terms = [*([start] if start else []), *program.items_of(items)] or [Known(0)]
    return functools.reduce(functools.partial(binary, program, "+"), terms)


def _all_or_any(is_all: bool, program: Program, items: Value) -> Value:
    if not (isinstance(items, Items) and items.is_generator):
        effects.require_none(program.items_of(items)[1:])
    result: Value = Known(is_all)
    for each in program.items_of(items):
        result = operators.logical(program, is_all, result, operators.truth(program, each))
    return result


_translates(all, np.all)(functools.partial(_all_or_any, True))
_translates(any, np.any)(functools.partial(_all_or_any, False))


def shape_of(buffer: Code) -> Items:
    assert isinstance(buffer.kind, Buffer)
    return Items(
        tuple(Code(f"extents({buffer.text}).{axis}", INT) for axis in "wzyx"[-buffer.kind.rank :])
    )


@_translates(len)
def _len(program: Program, items: Value) -> Value:
    if isinstance(items, Code) and isinstance(items.kind, Buffer):
        return shape_of(items).values[0]
    return Known(len(program.items_of(items)))


@_translates(enumerate)
def _enumerate(program: Program, items: Value, start: Value = Known(0)) -> Value:
    numbered = enumerate(program.items_of(items))
    return tuple_from(
        [tuple_from([binary(program, "+", start, Known(i)), each]) for i, each in numbered]
    )


@_translates(zip)
def _zip(program: Program, *sequences: Value, strict: Known = Known(False)) -> Value:
    rows = operators.fold(
        lambda: list(zip(*map(program.items_of, sequences), strict=strict.object))
    )
    return tuple_from([tuple_from(list(row)) for row in rows.object])


@_translates(reversed)
def _reversed(program: Program, items: Value) -> Value:
    return tuple_from(program.items_of(items)[::-1])


@_translates(_intrinsics.index)
def _index(program: Program) -> Value:
    program.uses_index = True
    axes = [Code(f"instance().{axis}", INT) for axis in "wzyx"[-max(program.rank, 1) :]]
    return axes[0] if len(axes) == 1 else Items(tuple(axes))


def subscript(program: Program, at: Value, extent: Value) -> str:
    """Only a constant counts from the end, since a neighbour's position may well be negative."""
    kind = number_kind(program, at)
    if kind.is_real or kind.width > 1:
        raise Untranslatable(
            f"a subscript is an integer, not a {kinds.firm(kind)}; use int() or //"
        )
    if (
        isinstance(at, Known)
        and isinstance(extent, Known)
        and at.object not in range(-extent.object, extent.object)
    ):
        raise Untranslatable(f"the subscript {at.object} is outside {extent.object} items")
    if isinstance(at, Known) and at.object < 0:
        at = binary(program, "+", extent, at)
    return f"[{program.convert(at, common_kind(program, at))}]"


def _subscripts(program: Program, buffer: Value, at: Value) -> tuple[Code, Buffer, list[Value]]:
    if not isinstance(buffer, Code) or not isinstance(buffer.kind, Buffer):
        raise Untranslatable(f"this needs a Gather or a Scatter, not a {program.kind_of(buffer)}")
    if isinstance(kind := program.kind_of(at), Number) and kind.is_vector:
        raise Untranslatable(
            "subscripts come slowest first, so write out a vector's, as in [p.y, p.x]"
        )
    parts = _numbers_in(program, at)
    if len(parts) != buffer.kind.rank:
        raise Untranslatable(
            f"it has {buffer.kind.rank} axes, so give it as many subscripts, in one [ ]"
        )
    return buffer, buffer.kind, parts


def element(program: Program, source: Value, at: Value) -> Code:
    buffer, kind, parts = _subscripts(program, source, at)
    text = "".join(
        subscript(program, *pair) for pair in zip(parts, shape_of(buffer).values, strict=True)
    )
    return Code(buffer.text + text, kinds.loaded(kind.element), buffer.variable)


def _x_first(program: Program, parts: list[Value], component: Number) -> str:
    for each in parts[1:]:
        program.repeatable(program.code(each))
    kind = Number(component.scalar, len(parts))
    return program.convert(Items(tuple(parts[::-1])) if kind.is_vector else parts[0], kind)


@_translates(_intrinsics.sample)
def _sample(program: Program, source: Value, at: Value, border: Value) -> Value:
    buffer, kind, parts = _subscripts(program, source, at)
    program.include("sample")
    arguments = buffer.text, _x_first(program, parts, INT), program.convert(border, INT)
    return Code(f"sample({', '.join(arguments)})", kinds.loaded(kind.element))


@_translates(_intrinsics.bilinear)
def _bilinear(program: Program, image: Value, at: Value, border: Value = Known(0)) -> Value:
    buffer, kind, parts = _subscripts(program, image, at)
    program.include("sample")
    blend = common_kind(program, Code("", kind.element), Code("", kinds.FLOAT))
    arguments = buffer.text, _x_first(program, parts, kinds.FLOAT), program.convert(border, INT)
    return Code(f"bilinear({', '.join(arguments)})", blend)


@_translates(_intrinsics.Random)
def _random(
    program: Program, seed: Value, step: Value = Known(0), position: Value | None = None
) -> Value:
    program.include("random")
    arguments = [program.convert(seed, UINT), program.convert(step, UINT)]
    if position is None:
        program.uses_index = True
    else:
        arguments.append(
            _x_first(program, ([Known(0)] * 3 + _numbers_in(program, position))[-4:], INT)
        )
    return Code(f"random_at({', '.join(arguments)})", kinds.RANDOM)


def draw(program: Program, random: Code, what: str, *bounds: Value) -> Value:
    if what not in ("bits", "below", "uniform", "normal") or len(bounds) != (what == "below"):
        raise Untranslatable("a Random has bits(), below(bound), uniform() and normal()")
    if random.variable is None:
        raise Untranslatable(
            "assign the Random to a variable, which keeps its place in the sequence"
        )
    kind = program.real if what in ("uniform", "normal") else UINT
    arguments = [random.text, *(program.convert(each, UINT) for each in bounds)]
    drawn = Code(f"random_{what}{'_double' * (kind == kinds.DOUBLE)}({', '.join(arguments)})", kind)
    is_small = bounds and number_kind(program, bounds[0]).scalar == INT.scalar
    return cast(program, INT, drawn) if is_small else drawn


@_translates(_intrinsics.bit_cast)
def _bit_cast(program: Program, x: Value, dtype: Value) -> Value:
    kind = kinds.of_hint(dtype.object if isinstance(dtype, Known) else None)
    return Code(f"bit_cast<{program.spell(kind)}>({program.code(x).text})", kind)


ATOMICS = {"+": "atomicAdd", "-": "atomicAdd", "&": "atomicAnd", "|": "atomicOr", "^": "atomicXor"}


def is_atomic(symbol: str, place: Code, parameter: object) -> bool:
    """Whether ``place += x`` is, where the place is a part of this parameter."""
    if symbol not in ATOMICS or not isinstance(parameter, kinds.Buffer):
        return False
    if not isinstance(place.kind, Number):
        return isinstance(place.kind, kinds.Struct)
    if place.kind.scalar.itemsize < 4 or kinds.loaded(parameter.element) != parameter.element:
        raise Untranslatable(
            f"{symbol}= on a Scatter is atomic, and so needs numbers of 32 or 64 bits"
        )
    return True


def atomic(program: Program, name: str, target: Code, *values: Value) -> Code:
    operands = ", ".join(program.convert(each, target.kind) for each in values)
    return Code(f"{name}({target.text}, {operands})", target.kind)


def _atomic_at(name: str, program: Program, target: Value, at: Value, *values: Value) -> Value:
    return atomic(program, name, element(program, target, at), *values)


def method(program: Program, owner: Code, name: str, values: list[Value]) -> Value:
    """Of a number."""
    if name == "conjugate" and not values:
        return _conjugate(program, owner)
    if name == "bit_count" and not values:
        return _intrinsic("popcount", 1, common_kind)(program, _abs(program, owner))
    raise Untranslatable(f"a {kinds.firm(owner.kind)} has no method '{name}' in a kernel")


_register_intrinsics()
