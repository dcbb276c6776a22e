"""Finds sources that a program names by variables which it has exchanged under a tape.

After ``a, b = b, a``, ``tape.gradient(loss, a)`` is given the stream that was `b`. Nothing in the
streams shows that, so this looks at the caller's variables.
"""

from __future__ import annotations

import dis
import functools
import inspect
import weakref
from collections.abc import Sequence
from types import CodeType, FrameType

from ._errors import Error
from ._stream import Stream

_QUESTIONS = ("gradient", "vjp", "jvp")
_LOADS = ("LOAD_FAST", "LOAD_NAME", "LOAD_GLOBAL", "LOAD_DEREF")
_STATEMENT_ENDS = ("STORE_", "POP_TOP")


class Variables:
    """The streams that a frame's variables name now. It keeps none of them alive."""

    def __init__(self, frame: FrameType) -> None:
        self._scope = _scope_of(frame)
        self._named = {
            name: weakref.ref(value)
            for name, value in _values_in(frame).items()
            if issubclass(type(value), Stream)
        }

    def require_same(
        self, frame: FrameType, sources: Sequence[object], others: Sequence[object]
    ) -> None:
        """The frame is asking a tape, and `others` are the rest of the question's arguments."""
        if _scope_of(frame) != self._scope or not self._named:
            return
        now = _values_in(frame)
        first = {name: stream() for name, stream in self._named.items()}
        exchanged = [name for name in first if now.get(name) is not first[name]]
        for i, source in enumerate(sources):
            earlier = [name for name in exchanged if first[name] is _whole(source)]
            later = [name for name in exchanged if now.get(name) is _whole(source)]
            if not earlier or not later:
                continue
            asked = _names_in_question(frame.f_code, frame.f_lasti)
            is_kept = any(_holds(now.get(name), source) for name in asked if name not in later)
            uses = [name for name in asked if name in later]
            if not is_kept and len(uses) > sum(_whole(each) is _whole(source) for each in others):
                raise Error(
                    f"gradient: source {i} is '{uses[-1]}', which names the stream that was "
                    f"'{earlier[0]}' when the tape began; keep a name for the start"
                )


def _scope_of(frame: FrameType) -> object:
    """The cells of a notebook share theirs."""
    is_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
    return (id(frame), frame.f_code) if is_function else id(frame.f_locals)


def _values_in(frame: FrameType) -> dict[str, object]:
    variables = frame.f_locals
    values = dict(variables)
    # Before Python 3.13 a function keeps this copy, and with it streams that it has let go of.
    if frame.f_code.co_flags & inspect.CO_OPTIMIZED and isinstance(variables, dict):
        variables.clear()
    return values


def _whole(value: object) -> object:
    return value._whole if isinstance(value, Stream) and value._whole is not None else value


def _holds(value: object, source: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    items = value if isinstance(value, list | tuple) else [value]
    return any(_whole(each) is _whole(source) for each in items)


@functools.lru_cache(maxsize=64)
def _names_in_question(code: CodeType, call: int) -> list[str]:
    """The variables in the arguments of the call at this offset."""
    names: list[str] = []
    for instruction in dis.get_instructions(code):
        if instruction.offset > call:
            break
        operation, argument = instruction.opname, instruction.argval
        is_question = operation in ("LOAD_ATTR", "LOAD_METHOD") and argument in _QUESTIONS
        if is_question or operation.startswith(_STATEMENT_ENDS):
            names.clear()
        if operation.startswith(_LOADS):
            names.extend(argument if isinstance(argument, tuple) else [argument])
    return names
