"""Kernels from Python functions."""

from __future__ import annotations

import ast
import functools
import inspect
import sys
import types
import typing
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, overload

from . import _calls, _core, _language, _module, _opening
from ._calls import OMITTED, Kernel, Parameter, Variant
from ._core import Role
from ._errors import CompileError, CompileWarning
from ._module import FloatMode
from ._stream import Stream
from ._translate import kinds
from ._translate.kinds import Kind, Untranslatable
from ._translate.source import Source

_POSITIONAL = (Role.INPUT, Role.OUTPUT)
_TRANSLATIONS_WORTH_A_WARNING = 50


class PythonKernel(Kernel):
    """What `kernel` makes. It is translated at its first call with each list of types and ranks."""

    def __init__(
        self,
        function: Callable[..., object],
        float_mode: FloatMode,
        outer_names: Mapping[str, object],
    ) -> None:
        if not isinstance(function, types.FunctionType):
            raise TypeError(f"freshet.kernel takes a function, not a {type(function).__name__}")
        super().__init__(function.__name__)
        functools.update_wrapper(self, function)
        try:
            self._source = Source(function, outer_names)
        except Untranslatable as fault:
            raise CompileError(str(fault)) from None
        self._float_mode = float_mode
        self._hints: dict[str, Any] = {}
        self._declared: list[Parameter] = []
        self._variants: dict[object, Variant] = {}
        self._guards: list[_core.Guard] = []
        self._changes = 0
        _opening.wants_translator = True
        self.brook = ""
        """The text of the latest translation."""

    def _signatures(self) -> Sequence[Sequence[Parameter]]:
        if not self._declared:
            tree = self._source.tree
            if special := tree.args.vararg or tree.args.kwarg:
                raise self._source.error_at(
                    special, Untranslatable("a kernel has a fixed number of parameters")
                )
            nodes = [*tree.args.posonlyargs, *tree.args.args, *tree.args.kwonlyargs]
            declared = [self._declare(node.arg, node) for node in nodes]
            if tree.returns is not None and ast.unparse(tree.returns) != "None":
                declared.append(self._declare(_calls.RESULT, tree.returns))
            self._declared = declared
        return [self._declared]

    def _declare(self, name: str, node: ast.AST) -> Parameter:
        try:
            role, hint = self._source.role_and_hint(name)
            if hint is None:
                raise Untranslatable(
                    f"'{name}' needs an annotation, such as float or freshet.In[float]"
                )
            is_generic = hint is Any or isinstance(hint, typing.TypeVar)
            self._hints[name] = hint if is_generic else kinds.of_hint(hint)
            dtype = None if is_generic else kinds.dtype_of(self._hints[name])
        except Untranslatable as fault:
            raise self._source.error_at(node, fault) from None
        if name == _calls.RESULT:
            return Parameter(name, Role.OUTPUT, dtype)
        default = inspect.signature(self._source.function).parameters[name].default
        return Parameter(
            name, role, dtype, default=OMITTED if default is inspect.Parameter.empty else default
        )

    def _variant_for(self, overload: int, arguments: Sequence[Any]) -> Variant:
        if not self._is_current():
            self._forget()
        given = list(zip(self._declared, arguments, strict=True))
        elements = self._elements(given)
        ranks = {
            each.name: len(
                self._naming(
                    each,
                    lambda one, stream: _calls.shape_for(
                        stream, kinds.dtype_of(elements[one.name])
                    ),
                    stream,
                )
            )
            for each, stream in given
            if isinstance(stream, Stream) and each.role != Role.CONSTANT
        }
        key = (*elements.values(), *ranks.items())
        if key not in self._variants:
            with _calls.preparing():
                self._variants[key] = self._translate(elements, ranks)
        return self._variants[key]

    def _forget(self) -> None:
        self._forms, self._known_forms, self._variants, self._guards = (), {}, {}, []
        self._watch([])
        self._changes += 1
        if self._changes == _TRANSLATIONS_WORTH_A_WARNING:
            advice = "is compiled each time that a constant changes; make that an argument"
            warnings.warn(f"kernel '{self.__name__}' {advice}", CompileWarning, stacklevel=5)

    def _elements(self, given: list[tuple[Parameter, Any]]) -> dict[str, Kind]:
        """A stream gives its type to its own parameter, if that has none, and to its TypeVar."""
        found: dict[object, Kind] = {}
        streams = {
            each.name: kinds.of_dtype(one.dtype) for each, one in given if isinstance(one, Stream)
        }
        for name, kind in streams.items():
            found.setdefault(self._hints[name], kind)
        elements = {}
        for each, argument in given:
            hint = self._hints[each.name]
            is_free = hint is Any or hint is _language.T
            if each.dtype is not None:
                elements[each.name] = hint
            elif is_free and each.name in streams:
                elements[each.name] = streams[each.name]
            elif hint in found:
                elements[each.name] = found[hint]
            elif each.role == Role.CONSTANT:
                plain = type(argument) if isinstance(argument, int | float | complex) else None
                elements[each.name] = kinds.of_hint(
                    plain or getattr(argument, "dtype", type(argument))
                )
            else:
                raise TypeError(
                    f"kernel '{self.__name__}': no stream tells the type of '{each.name}'"
                )
        return elements

    def _rank_of_instances(self, ranks: dict[str, int]) -> int:
        """Brook aligns the slowest axes and NumPy the fastest, so neither is taken for granted."""
        positional = {
            each.name: ranks[each.name]
            for each in self._declared
            if each.role in _POSITIONAL and each.name in ranks
        }
        rank = max(positional.values(), default=None)
        for name, its_rank in positional.items():
            if its_rank not in (0, rank):
                raise ValueError(
                    f"kernel '{self.__name__}': argument '{name}': it has {its_rank} axes, and "
                    f"another has {rank}; reshape it, with an extent of 1 where it repeats"
                )
        scatters = (ranks[each.name] for each in self._declared if each.role == Role.SCATTER)
        return next(scatters, 1) if rank is None else rank

    def _translate(self, elements: dict[str, Kind], ranks: dict[str, int]) -> Variant:
        from ._translate.entry import translate  # late, to be loaded while a device opens

        source, roles = self._source, {each.name: each.role for each in self._declared}
        rank = self._rank_of_instances(ranks)
        program, name = translate(source, self.__name__, roles, elements, ranks, rank)
        self.brook = program.text()
        module = _module.compile_source(self.brook.encode(), source.file, self._float_mode)
        self._guards += program.watch.guards()
        self._watch(self._guards)
        fitted = (
            Parameter(
                each.name,
                each.role,
                kinds.dtype_of(elements[each.name]),
                ranks.get(each.name, program.rank if each.name == _calls.RESULT else -1),
                counts_axes=each.role not in _POSITIONAL or program.uses_index,
            )
            for each in self._declared
        )
        return Variant(module.entry(name), tuple(fitted), self._follows_from_streams(ranks))

    def _follows_from_streams(self, streams: Iterable[str]) -> bool:
        """Or else a constant gives a type, and an int must not pass for the last call's float."""
        given = [self._hints[name] for name in streams]
        return all(
            each.dtype is not None or self._hints[each.name] in given
            for each in self._declared
            if each.role == Role.CONSTANT
        )

    def __reduce__(self) -> str:
        return self._source.function.__qualname__


@overload
def kernel(function: Callable[..., object], /) -> PythonKernel: ...
@overload
def kernel(*, float_mode: FloatMode) -> Callable[[Callable[..., object]], PythonKernel]: ...
def kernel(
    function: Callable[..., object] | None = None, /, *, float_mode: FloatMode = "default"
) -> Any:
    """Makes a kernel of a function, which runs once for each element of its output.

    A parameter is an `In`, `Out`, `Gather`, `Scatter` or `Reduce` of some type, or a constant of
    one. A returned value is one more output. The function may call plain Python functions, and use
    constants from around it; if one of those changes, it is translated again. What cannot be
    translated raises `CompileError` at the first call.
    """
    if function is None:
        return lambda given: PythonKernel(given, float_mode, sys._getframe(1).f_locals)
    return PythonKernel(function, float_mode, sys._getframe(1).f_locals)
