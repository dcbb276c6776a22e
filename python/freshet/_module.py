"""Kernels in Brook, from strings and files."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias, cast

from . import _calls, _core, _dtypes, _overloads
from ._core import Role
from ._dtypes import DType
from ._errors import CompileError, CompileWarning, Error

FloatMode: TypeAlias = Literal["default", "strict", "fast"]
PathLike: TypeAlias = str | os.PathLike[str]

_FLOAT_MODES = ("default", "strict", "fast")


def compile_source(
    source: bytes,
    name: str,
    float_mode: FloatMode,
    include_dirs: Iterable[PathLike] = (),
    defines: Mapping[str, object] | None = None,
) -> _core.Module:
    if float_mode not in _FLOAT_MODES:
        raise ValueError(f"float_mode is {float_mode!r}; use 'default', 'strict' or 'fast'")
    folders = [os.fspath(folder) for folder in include_dirs]
    macros = [
        f"{macro}={int(value) if isinstance(value, bool) else value}"
        for macro, value in (defines or {}).items()
    ]
    try:
        return _core.Module(
            source, os.fsencode(name), folders, macros, _FLOAT_MODES.index(float_mode)
        )
    except Error as error:
        raise CompileError(str(error).rstrip()) from None


class Module:
    """The kernels of a .br file's text, as attributes or by subscript. Host code is ignored.

    `name` stands for the file in diagnostics. `float_mode` ``"strict"`` fuses no multiplication
    with an addition, and ``"fast"`` lets devices approximate. A mistake raises `CompileError`.
    """

    def __init__(
        self,
        source: str | bytes,
        *,
        name: str = "<string>",
        include_dirs: Iterable[PathLike] = (),
        defines: Mapping[str, object] | None = None,
        float_mode: FloatMode = "default",
    ) -> None:
        if not isinstance(source, str | bytes):
            raise TypeError(
                f"the source is a {type(source).__name__}; for a file, use freshet.load"
            )
        text = source.encode() if isinstance(source, str) else source
        if re.fullmatch(rb"[^\n;{}#]+\.br", text) and not text.lstrip().startswith(b"//"):
            raise ValueError(f"{source!r} is a file's name, not source; use freshet.load")
        if not isinstance(defines, Mapping | None):
            raise TypeError(f"defines is a {type(defines).__name__}; use a dict, as in {{'N': 4}}")
        is_one = isinstance(include_dirs, str | os.PathLike)
        include_dirs = [cast(PathLike, include_dirs)] if is_one else list(include_dirs)
        defines = dict(defines or {})
        native = compile_source(text, name, float_mode, include_dirs, defines)
        if native.log:
            warnings.warn(
                native.log.decode(errors="replace").rstrip(), CompileWarning, stacklevel=2
            )
        structs = {each[0]: _dtypes.from_description(each) for each in native.structs()}
        overloads: dict[str, list[_core.Signature]] = {}
        for signature in native.signatures():
            overloads.setdefault(signature.name, []).append(signature)
        kernels = {key: _BrookKernel(native, each, structs) for key, each in overloads.items()}
        # Any word may name a kernel, so a module has no attributes of its own but these.
        self.__members: dict[str, _calls.Kernel | DType] = {**structs, **kernels}
        self.__name = name
        self.__recipe = (text, name, include_dirs, defines, float_mode)
        for key, member in self.__members.items():
            if not key.startswith("__"):
                setattr(self, key, member)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise AttributeError(self.__absence(name))

    def __getitem__(self, name: str) -> Any:
        """A kernel, or a struct's dtype."""
        if name not in self.__members:
            raise KeyError(self.__absence(name))
        return self.__members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__members)

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuild, self.__recipe

    def __repr__(self) -> str:
        return f"<Module {self.__name} with {', '.join(self) or 'nothing'}>"

    def __absence(self, name: str) -> str:
        return f"{self.__name} has no kernel or struct '{name}'; it has {', '.join(self) or 'none'}"


def _rebuild(
    text: bytes, name: str, folders: list[PathLike], defines: dict[str, object], mode: FloatMode
) -> Module:
    return Module(text, name=name, include_dirs=folders, defines=defines, float_mode=mode)


def load(
    path: PathLike,
    *,
    include_dirs: Iterable[PathLike] = (),
    defines: Mapping[str, object] | None = None,
    float_mode: FloatMode = "default",
) -> Module:
    """The `Module` of a .br file."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        text = file.read()
    return Module(
        text, name=name, include_dirs=include_dirs, defines=defines, float_mode=float_mode
    )


def _parameters_of(signature: _core.Signature) -> tuple[_calls.Parameter, ...]:
    is_generic = bool(signature.type_parameters)
    return tuple(
        _calls.Parameter(
            each.name,
            each.role,
            None if is_generic else _dtypes.from_description(each.type),
            counts_axes=each.rank > 0,
        )
        for each in signature.parameters
    )


class _BrookKernel(_calls.Kernel):
    def __init__(
        self, module: _core.Module, overloads: list[_core.Signature], structs: dict[str, DType]
    ) -> None:
        super().__init__(overloads[0].name)
        self._module = module
        self._overloads = overloads
        self._parameters = [_parameters_of(each) for each in overloads]
        self._struct_names = {dtype: name for name, dtype in structs.items()}
        self._variants: dict[str, _calls.Variant] = {}
        self.__doc__ = "\n".join(map(_spelled, overloads))
        self._is_plain = _overloads.follow_from_element_types(overloads, self._parameters)

    def _signatures(self) -> Sequence[Sequence[_calls.Parameter]]:
        return self._parameters

    def _variant_for(self, overload: int, arguments: Sequence[object]) -> _calls.Variant:
        signature = self._overloads[overload]
        name = signature.entry
        if types := [
            self._deduced(each, signature, arguments) for each in signature.type_parameters
        ]:
            name += f"<{', '.join(types)}>"
        if name not in self._variants:
            entry = self._module.entry(name)
            try:
                parameters = (
                    _parameters_of(entry.signature()) if types else self._parameters[overload]
                )
            except Error as error:
                raise CompileError(f"kernel '{name}': {error}") from None
            self._variants[name] = _calls.Variant(entry, parameters, self._is_plain)
        return self._variants[name]

    def _cost(
        self, overload: int, variant: _calls.Variant, arguments: Sequence[object]
    ) -> tuple[int, ...]:
        if len(self._overloads) == 1:
            return ()
        signature = self._overloads[overload]
        pairs = list(zip(variant.parameters, arguments, strict=True))
        conversion = sum(self._naming(each, _overloads.conversion, value) for each, value in pairs)
        return conversion, _overloads.unlike_ranks(signature, pairs), len(signature.type_parameters)

    def _deduced(self, wanted: str, signature: _core.Signature, arguments: Sequence[object]) -> str:
        streams = [
            (each, argument._dtype)
            for each, argument in zip(signature.parameters, arguments, strict=True)
            if each.role != Role.CONSTANT and isinstance(argument, _core.Stream)
        ]
        for parameter, dtype in streams:
            if parameter.type_name == wanted:
                if name := _dtypes.brook_name(dtype) or self._struct_names.get(
                    _dtypes.as_parts(dtype)
                ):
                    return name
                raise TypeError(
                    f"kernel '{signature.name}': argument '{parameter.name}': it holds "
                    f"{_dtypes.describe(dtype)}, which is none of the module's structs"
                )
        raise TypeError(f"kernel '{signature.name}': no stream tells its type {wanted}")


def _spelled(signature: _core.Signature) -> str:
    marks = {Role.OUTPUT: "out ", Role.SCATTER: "out ", Role.TARGET: "reduce ", Role.VOUT: "vout "}
    parameters = (
        f"{marks.get(each.role, '')}{each.type_name} {each.name}"
        + ("" if each.role == Role.CONSTANT else "[]" * each.rank or "<>")
        for each in signature.parameters
    )
    return f"{signature.name}({', '.join(parameters)})"
