"""Fitting a call's arguments to a kernel, when the native code cannot take them as they are."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _dlpack, _dtypes, _interchange, _lossless, _overlaps, _scalar, _stream, _turns
from ._core import Role
from ._dtypes import DType
from ._errors import CompileError

if TYPE_CHECKING:
    from ._stream import Stream

WRITTEN = (Role.OUTPUT, Role.SCATTER, Role.TARGET)
RESULT = "return"  # the output of a kernel that returns a value
OMITTED: Any = object()

_POSITIONAL = (Role.INPUT, Role.OUTPUT, Role.TARGET)
_MAX_FORMS = 16


@contextlib.contextmanager
def preparing() -> Iterator[None]:
    """Our own pause must not cut a loop's first turn, or the loop would be planned twice."""
    _core.begin_preparing()
    try:
        yield
    finally:
        _core.end_preparing()


class Packed(bytes):
    """A constant as its kernel takes it."""


@dataclasses.dataclass(frozen=True)
class Parameter:
    name: str
    role: Role
    dtype: DType | None = None  # none until a generic kernel is called
    rank: int = -1  # that the stream must have
    counts_axes: bool = False
    default: object = OMITTED

    @property
    def is_optional(self) -> bool:
        return self.role in (Role.TARGET, Role.VOUT) or self.name == RESULT


@dataclasses.dataclass(frozen=True)
class Variant:
    """A kernel for one list of types."""

    entry: _core.Entry
    parameters: tuple[Parameter, ...]
    is_plain: bool = True  # so a call may take it just because its arguments fit


class Kernel(_core.Callable):
    """Call it with a value for each constant and a stream for everything else. It does not wait.

    A reduction without its target returns a `Scalar`. A kernel that returns a value, or pushes to a
    ``vout``, returns a new stream if it is given none. An array may stand for a stream, but is then
    waited for.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.__name__ = name
        self._known_forms: dict[object, _core.Form] = {}
        self._is_new = True

    if TYPE_CHECKING:

        def __call__(self, *arguments: object, **named: object) -> Any: ...

    def _signatures(self) -> Sequence[Sequence[Parameter]]:
        """Of each overload."""
        raise NotImplementedError

    def _variant_for(self, overload: int, arguments: Sequence[object]) -> Variant:
        raise NotImplementedError

    def _cost(
        self, overload: int, variant: Variant, arguments: Sequence[object]
    ) -> tuple[int, ...]:
        """The least among the overloads is called."""
        return ()

    def _select(
        self, given: Sequence[object], named: dict[str, object]
    ) -> tuple[Variant, list[Any]]:
        """The variant that suits best, and an argument for each of its parameters."""
        fitting = []
        refusals: list[tuple[type[Exception], str]] = []
        with _turns.lock:
            for overload, parameters in enumerate(self._signatures()):
                try:
                    bound = zip(parameters, self._in_order(parameters, given, named), strict=True)
                    arguments = [self._naming(each, _as_operand, value) for each, value in bound]
                    variant = self._variant_for(overload, arguments)
                    for each, value in zip(variant.parameters, arguments, strict=True):
                        self._naming(each, _check_elements, value)
                    cost = self._cost(overload, variant, arguments)
                    fitting.append((cost, overload, variant, arguments))
                except (TypeError, OverflowError, CompileError) as refusal:
                    refusals.append((type(refusal), str(refusal)))
        if fitting:
            return min(fitting)[2:]
        kinds = {kind for kind, _ in refusals}
        kind = kinds.pop() if len(kinds) == 1 else TypeError
        raise kind("\nor ".join(dict.fromkeys(text for _, text in refusals)))

    def _kept_apart(self, pairs: list[tuple[Parameter, Any]]) -> list[tuple[Parameter, Any]]:
        """Of streams whose arrays overlap, one can be in use at a time, so inputs are copied."""
        links = [one._sharing() if isinstance(one, _stream.Stream) else None for _, one in pairs]
        for at, (parameter, argument) in enumerate(pairs):
            rivals = _overlaps.rivals_of(links[at])
            met = [pairs[i][0] for i, link in enumerate(links) if link in rivals]
            if met and parameter.role not in WRITTEN:
                pairs[at], links[at] = (parameter, argument.copy()), None
            elif written := [each.name for each in met if each.role in WRITTEN]:
                raise ValueError(
                    f"kernel '{self.__name__}': argument '{parameter.name}': its array overlaps "
                    f"that of the output '{written[0]}'"
                )
        return pairs

    def _adapt(self, /, *given: object, **named: object) -> Any:
        if self._is_new:
            self._is_new = False
            with preparing():
                return self._adapt(*given, **named)
        if len(overloads := self._signatures()) == 1 and len(given) < len(overloads[0]):
            result = self._complete(overloads[0], self._in_order(overloads[0], given, named))
            if result is not NotImplemented:
                return result
        variant, arguments = self._select(given, named)
        with _turns.keeping(*arguments):
            pairs = self._kept_apart(list(zip(variant.parameters, arguments, strict=True)))
            call = _Call(pairs)
            fitted = [self._naming(parameter, call.fit, argument) for parameter, argument in pairs]
            form = self._form_for(variant, fitted)
            try:
                scalar = form.call(*[each for each in fitted if each is not OMITTED])
                call.write_back()
            finally:
                call.hand_over((*given, *named.values()))
        results = [result() for result in call.results]
        return scalar if not results else results[0] if len(results) == 1 else tuple(results)

    def _complete(self, parameters: Sequence[Parameter], arguments: list[Any]) -> Any:
        """Tries the known forms on a call that has left out arguments, or named some."""
        last = parameters[-1]
        if last.name != RESULT or arguments[-1] is not OMITTED:
            return self._try(*[each for each in arguments if each is not OMITTED])
        inputs = [
            one
            for each, one in zip(parameters[:-1], arguments, strict=False)
            if each.role in _POSITIONAL
        ]
        shapes = {getattr(each, "_shape", None) for each in inputs}
        if last.dtype is None or len(shapes) != 1 or None in shapes:
            return NotImplemented
        result = inputs[0]._like(inputs[0].shape, last.dtype)
        return result if self._try(*arguments[:-1], result) is None else NotImplemented

    def _form_for(self, variant: Variant, arguments: Sequence[object]) -> _core.Form:
        dtypes = tuple(
            argument._dtype
            if isinstance(argument, _core.Stream | _core.Scalar)
            else parameter.dtype
            for parameter, argument in zip(variant.parameters, arguments, strict=True)
        )
        with _turns.lock:
            key = (variant.entry, tuple(each.rank for each in variant.parameters), dtypes)
            form = self._known_forms.pop(key, None)
            form = form or _core.Form(variant.entry, list(map(_slot, variant.parameters, dtypes)))
            if variant.is_plain:
                self._known_forms = dict([(key, form), *self._known_forms.items()][:_MAX_FORMS])
                self._forms = tuple(self._known_forms.values())
        return form

    def _in_order(
        self, parameters: Sequence[Parameter], given: Sequence[object], named: dict[str, object]
    ) -> list[object]:
        names = [parameter.name for parameter in parameters]
        where = f"kernel '{self.__name__}({', '.join(names)})'"
        if unknown := named.keys() - names:
            raise TypeError(f"{where} has no parameter '{min(unknown)}'")
        is_short = len(given) + len(named) < len(names)
        positional = [each.name for each in parameters if not (is_short and each.is_optional)]
        if len(given) > len(positional):
            raise TypeError(f"{where} takes {len(names)} arguments, and was given {len(given)}")
        bound = dict(zip(positional, given, strict=False))
        if twice := bound.keys() & named.keys():
            raise TypeError(f"{where} was given '{min(twice)}' twice")
        bound |= named
        for each in parameters:
            if bound.setdefault(each.name, each.default) is OMITTED and not each.is_optional:
                raise TypeError(f"{where} lacks its argument '{each.name}'")
        return [bound[name] for name in names]

    def _naming(
        self, parameter: Parameter, step: Callable[[Parameter, Any], Any], value: object
    ) -> Any:
        try:
            return step(parameter, value)
        except (TypeError, ValueError, OverflowError, BufferError) as error:
            kinds = (TypeError, ValueError, OverflowError, BufferError)
            kind = next(each for each in kinds if isinstance(error, each))
            raise kind(f"kernel '{self.__name__}': argument '{parameter.name}': {error}") from None

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}>"


class _Call:
    """What must be done around one call for arguments that need converting."""

    def __init__(self, pairs: list[tuple[Parameter, Any]]) -> None:
        self.streams: list[Stream] = [each for _, each in pairs if isinstance(each, _stream.Stream)]
        self._inputs = [each for each in pairs if each[0].role in (Role.INPUT, Role.OUTPUT)]
        positional = [
            (each, one) for each, one in pairs if each.role in _POSITIONAL and one is not OMITTED
        ]
        self._resizes = len(
            {(1, 1, 1, *one._box.extents)[-4:] for _, one in positional}
        ) > 1 or any(_needs_copy(*pair) or pair[0].name == RESULT for pair in pairs)
        self.results: list[Callable[[], Stream]] = []
        self._copies: list[tuple[Stream, Stream]] = []
        # An array that is only read leaves its stream the turn, or a tape would see a loan.
        self._kept: list[Stream] = []
        if _scalar.tapes:
            written = {id(one) for each, one in pairs if each.role in WRITTEN}
            self._kept = [s for s in self.streams if id(s) not in written and s._is_in_use()]

    def fit(self, parameter: Parameter, argument: Any) -> object:
        dtype = parameter.dtype
        assert dtype is not None
        if parameter.role == Role.CONSTANT:
            return constant(argument, dtype)
        if parameter.role == Role.VOUT:
            return self._outlet(argument, dtype)
        if argument is OMITTED:
            return self._new_result(dtype) if parameter.name == RESULT else OMITTED
        writes = parameter.role in WRITTEN
        argument._use(writes)
        is_misresized = (
            parameter.role in _POSITIONAL and argument._has_dropped_axes and self._resizes
        )
        if not is_misresized and not _needs_copy(parameter, argument):
            return argument
        copy = argument.reshape(shape_for(argument, dtype), dtype)
        if writes:
            self._copies.append((argument, copy))
        return copy

    def write_back(self) -> None:
        for original, copy in self._copies:
            original.assign(copy.reshape(original.shape, original.dtype))

    def hand_over(self, given: Sequence[object]) -> None:
        for stream in self.streams:
            if not any(stream is each for each in (*given, *self._kept)):
                stream._hand_over()

    def _new_result(self, dtype: DType) -> Stream:
        shapes = [
            shape_for(stream, parameter.dtype)
            for parameter, stream in self._inputs
            if stream is not OMITTED and parameter.dtype is not None
        ]
        if not shapes:
            raise TypeError("it cannot be left out, since no input gives its shape")
        result = self.streams[0]._like(max(shapes, key=math.prod), dtype)
        self.results.append(lambda: result)
        return result

    def _outlet(self, argument: Any, dtype: DType) -> _core.Handle:
        if argument is not OMITTED:
            raise TypeError(
                "leave a vout out: the call returns it, since only then is its size known"
            )
        like = self.streams[0] if self.streams else _stream.zeros(())
        handle = like._like((0,), dtype)._handle
        self.results.append(
            lambda: _stream.Stream(handle, dtype, tuple(handle.extents), like._device)
        )
        return handle


def _needs_copy(parameter: Parameter, argument: object) -> bool:
    if not isinstance(argument, _core.Stream) or parameter.dtype is None:
        return False
    is_retyped = _dtypes.as_parts(argument._dtype) is not _dtypes.as_parts(parameter.dtype)
    return is_retyped or (parameter.counts_axes and argument._has_hidden_axes)


def shape_for(stream: Stream, dtype: DType) -> tuple[int, ...]:
    """Its shape as a stream of this type, whose components may be its last axis."""
    if _dtypes.as_parts(stream.dtype) is _dtypes.as_parts(dtype):
        return stream.shape
    whole = stream.shape + stream.dtype.shape
    rank = len(whole) - dtype.ndim
    if stream.dtype.base != dtype.base or rank < 0 or whole[rank:] != dtype.shape:
        given, wanted = _dtypes.describe(stream.dtype), _dtypes.describe(dtype)
        raise TypeError(f"it holds {given}, but the kernel wants {wanted}")
    return whole[:rank]


def constant(value: Any, dtype: DType) -> object:
    """A Scalar or a `Packed` of this type, if the value survives."""
    if isinstance(value, _core.Stream):
        raise TypeError("it must be a plain value or a single element, not a stream")
    if isinstance(value, _scalar.Scalar):
        is_number = value.dtype.kind in "biuf" and dtype.kind in "iuf"
        if _dtypes.as_parts(value.dtype) is _dtypes.as_parts(dtype) or (
            is_number
            and (dtype.kind == "f" or value.dtype.kind != "f")
            and "e" not in (dtype.char, value.dtype.char)
        ):
            return value
        value = value.numpy()
    return Packed(_element(value, dtype).tobytes())


def _element(value: Any, dtype: DType) -> _dtypes.Array:
    name = _dtypes.describe(dtype)
    if isinstance(value, _scalar.Scalar):
        value = value.numpy()
    result = np.zeros((), dtype)
    if dtype.names:
        for field, part in zip(dtype.names, _members(value, dtype.names, name), strict=True):
            result[field] = _element(part, dtype[field])
    elif dtype.shape:
        parts: Any = (
            (value.real, value.imag) if isinstance(value, complex | np.complexfloating) else value
        )
        is_in_order = np.iterable(parts) and not isinstance(parts, str | bytes | Mapping | Set)
        if not is_in_order or len(parts := list(parts)) != dtype.shape[0]:
            raise TypeError(f"{value!r} is not {dtype.shape[0]} values in order, as {name} needs")
        result[...] = [_element(part, np.dtype((dtype.base, dtype.shape[1:]))) for part in parts]
    else:
        result[...] = _number(value, dtype)
    return result


def _members(value: Any, names: tuple[str, ...], name: str) -> list[object]:
    if isinstance(value, tuple) and not hasattr(value, "_fields") and len(value) == len(names):
        return list(value)
    get = operator.getitem if isinstance(value, dict | np.void | np.ndarray) else getattr
    try:
        return [get(value, each) for each in names]
    except (LookupError, AttributeError, ValueError):
        raise TypeError(f"{value!r} does not have the members of {name}") from None


def _number(value: Any, dtype: DType) -> object:
    if getattr(value, "shape", None) == ():
        value = value.item()
    if not isinstance(value, {"c": int | float | complex, "f": int | float}.get(dtype.kind, int)):
        raise TypeError(f"it is the {type(value).__name__} {value!r}, but the kernel wants {dtype}")
    try:
        with np.errstate(over="raise"):
            number = dtype.type(value)
        if dtype.kind in "fc" or int(number) == value:
            return number
    except (OverflowError, FloatingPointError):
        pass
    raise OverflowError(f"it is {value}, which {dtype} cannot hold")


def _as_operand(parameter: Parameter, argument: Any) -> object:
    """A stream in place of an array, and for a constant a Scalar in place of an element."""
    if parameter.role == Role.CONSTANT and isinstance(argument, _stream.Stream):
        return argument.scalar() if argument.ndim == 0 else argument
    if parameter.role == Role.CONSTANT or argument is OMITTED or isinstance(argument, _core.Stream):
        return argument
    writes = parameter.role in WRITTEN
    if isinstance(argument, list | tuple) and not writes:
        dtype = parameter.dtype
        items = argument if dtype is None else _lossless.from_list(argument, dtype)
        return _stream.stream(items, dtype)
    if not hasattr(argument, "__dlpack__"):
        hint = "; leave it out to get a Scalar" if parameter.role == Role.TARGET else ""
        raise TypeError(f"it must be a stream, not a {type(argument).__name__}{hint}")
    if not writes and not _interchange.must_share(argument):
        _overlaps.bring_up_to_date(_dlpack.tensor_of(argument))
        return _stream.stream(argument)
    if writes and not _dlpack.tensor_of(argument).is_writable:
        raise ValueError("the kernel writes to it, but the array is read-only")
    return _interchange.share(argument, None)


def _check_elements(parameter: Parameter, argument: object) -> None:
    assert parameter.dtype is not None
    if isinstance(argument, _stream.Stream) and parameter.role not in (Role.CONSTANT, Role.VOUT):
        shape_for(argument, parameter.dtype)


def _slot(parameter: Parameter, dtype: DType | None) -> _core.Slot:
    assert parameter.dtype is not None
    number, count = _dtypes.numbers_in(parameter.dtype)
    packing = (number.kind, count, parameter.dtype.itemsize)
    return _core.Slot(parameter.role, dtype, parameter.rank, parameter.counts_axes, *packing)
