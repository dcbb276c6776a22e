"""A function's syntax tree and annotations, and the objects that its free names refer to."""

from __future__ import annotations

import ast
import builtins
import collections
import enum
import inspect
import linecache
import re
import tokenize
import types
import typing
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from .. import _core
from .._core import GuardKind, Role
from .._errors import CompileError
from .kinds import Untranslatable

_FIXED_MODULES = ("freshet", "math", "cmath", "numpy")


class Source:
    def __init__(
        self, function: types.FunctionType, outer_names: Mapping[str, object] = {}
    ) -> None:
        self.function = function
        self.name = function.__name__
        self.file = function.__code__.co_filename
        self._first_line = function.__code__.co_firstlineno
        self._lines = self._read_lines()
        self.tree = self._parse()
        names = [node for node in ast.walk(self.tree) if isinstance(node, ast.Name)]
        self.stores = collections.Counter(
            each.id for each in names if isinstance(each.ctx, ast.Store)
        )
        # Annotations that are strings may name the locals of an enclosing function.
        words = re.findall(r"\w+", self._annotation_text())
        self._outer_names = {word: outer_names[word] for word in words if word in outer_names}

    def _read_lines(self) -> list[str]:
        """`inspect.getsourcelines` would resolve the path of every module that is loaded."""
        linecache.checkcache(self.file)
        lines = linecache.getlines(self.file, self.function.__globals__)[self._first_line - 1 :]
        try:
            return list(inspect.getblock(lines))
        except (SyntaxError, tokenize.TokenError):  # a lambda in a longer line, or an edited file
            return []

    def _parse(self) -> ast.FunctionDef:
        is_indented = bool(self._lines) and self._lines[0][0].isspace()
        try:
            outer: Any = ast.parse("if True:\n" * is_indented + "".join(self._lines))
            tree = (outer.body[0] if is_indented else outer).body[0]
        except (SyntaxError, IndexError):
            tree = None
        code = self.function.__code__
        if not isinstance(tree, ast.FunctionDef) or tree.name != code.co_name:
            raise Untranslatable(
                f"'{self.name}' is not a plain `def` whose source Python can find, as it can in a "
                "file or a notebook; elsewhere, give Brook text to freshet.Module"
            )
        return ast.increment_lineno(tree, self._first_line - 1 - is_indented)

    def _annotation_text(self) -> str:
        nodes = ast.walk(self.tree)
        hints = [
            getattr(node, "annotation", None) or getattr(node, "returns", None) for node in nodes
        ]
        return " ".join(ast.unparse(hint) for hint in hints if hint is not None)

    def evaluate(self, annotation: object) -> Any:
        """What an annotation's tree or text stands for."""
        text = ast.unparse(annotation) if isinstance(annotation, ast.expr) else annotation
        if not isinstance(text, str):
            return text
        try:
            return self.evaluate(eval(text, self.function.__globals__, self._outer_names))
        except Exception as error:
            raise Untranslatable(f"the annotation `{text}` cannot be evaluated: {error}") from None

    def role_and_hint(self, name: str) -> tuple[Role, Any]:
        """Of a parameter, or of "return". The hint is None if there is no annotation."""
        hint = self.evaluate(self.function.__annotations__.get(name))
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if origin is Annotated and isinstance(arguments[-1], Role):
            return arguments[-1], Annotated[arguments[:-1]] if arguments[2:] else arguments[0]
        if isinstance(role := getattr(origin or hint, "role", None), Role):
            return role, arguments[0] if arguments else Any
        return Role.CONSTANT, hint

    def error_at(self, node: Any, fault: Untranslatable) -> CompileError:
        number, start = getattr(node, "lineno", self._first_line), getattr(node, "col_offset", 0)
        line = self._lines[number - self._first_line].rstrip().encode()
        end = node.end_col_offset if getattr(node, "end_lineno", 0) == number else len(line)
        indent = len(line) - len(line.lstrip())
        marks = " " * len(line[indent:start].decode()) + "^" * len(line[start:end].decode())
        excerpt = f"    {line[indent:].decode()}\n    {marks}"
        return CompileError(f"{self.file}:{number}: in '{self.name}': {fault}\n{excerpt}")


class Watch:
    """Looks up what a kernel takes from Python, and notes how to tell that it has changed."""

    def __init__(self) -> None:
        self._guards: dict[tuple[int, object], _core.Guard] = {}

    def guards(self) -> list[_core.Guard]:
        return list(self._guards.values())

    def _note(self, kind: GuardKind, owner: object, key: object, *expected: object) -> None:
        self._guards[id(owner), key] = _core.Guard(kind, owner, key, *expected)

    def name(self, function: types.FunctionType, name: str) -> object:
        free_names = function.__code__.co_freevars
        try:
            if name in free_names and function.__closure__:
                cell = function.__closure__[free_names.index(name)]
                self._note(GuardKind.CELL, cell, name, cell.cell_contents)
                return cell.cell_contents
            if name in function.__globals__:
                return self.item(function.__globals__, name)
            self._note(GuardKind.ITEM, function.__globals__, name)
            return vars(builtins)[name]
        except (KeyError, ValueError):
            raise Untranslatable(f"'{name}' is not defined") from None

    def item(self, table: dict[Any, object], key: object) -> object:
        self._note(GuardKind.ITEM, table, key, table[key])
        return table[key]

    def attribute(self, owner: object, name: str) -> object:
        try:
            found = getattr(owner, name)
        except AttributeError as error:
            raise Untranslatable(str(error)) from None
        if isinstance(owner, types.ModuleType) and owner.__name__.split(".")[0] in _FIXED_MODULES:
            return found
        if isinstance(owner, np.ndarray | np.generic | tuple | enum.Enum | enum.EnumMeta):
            self.contents(owner)
        elif isinstance(found, types.MethodType):
            self.attribute(type(found.__self__), name)
        else:
            self._note(GuardKind.ATTRIBUTE, owner, name, found)
        return found

    def contents(self, sequence: object) -> None:
        if isinstance(sequence, np.ndarray):
            self._note(GuardKind.BYTES, sequence, "", sequence.tobytes())
        elif hasattr(sequence, "__dlpack__") and not isinstance(sequence, type):
            name = type(sequence).__name__  # whose elements could change unnoticed
            raise Untranslatable(f"a kernel cannot capture a {name}; pass it as an argument")
        elif isinstance(sequence, dict | set):
            raise Untranslatable(f"a kernel cannot use a whole {type(sequence).__name__}")
        elif isinstance(sequence, list | tuple):
            if isinstance(sequence, list):
                self._note(GuardKind.ITEMS, sequence, "", tuple(sequence))
            for each in sequence:
                if not isinstance(each, dict):  # whose items are watched as they are taken
                    self.contents(each)
