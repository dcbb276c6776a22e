"""What a `for` statement goes through."""

from __future__ import annotations

import ast
import dataclasses
import functools
from collections.abc import Callable

from . import effects, library, operators
from .effects import Part
from .kinds import Untranslatable
from .values import Code, Items, Known, Value
from .variables import Variables, Widened

ItemAt = Callable[[Value], Value]


@dataclasses.dataclass(frozen=True)
class Iterable:
    """As it was when its loop began."""

    node: ast.expr
    value: Value


class Sequences(Variables):
    """A variable is read as the loop goes, as in Python, unless the loop puts another in it."""

    def _sequence(self, node: ast.expr, used: list[Iterable]) -> tuple[list[Value], ItemAt]:
        """The range of a counter, and the item for each count. It adds what it reads to `used`."""
        callee, arguments = self._callee(node), getattr(node, "args", [])
        if callee is range and 1 <= len(arguments) <= 3:
            bounds = [self._settled(each) for each in self.values(arguments)]
            return [*[Known(0)] * (len(bounds) == 1), *bounds, Known(1)][:3], lambda count: count
        if callee is reversed and len(arguments) == 1:
            bounds, item = self._sequence(arguments[0], used)
            return self._backwards(*bounds), item
        length, item, known = self._indexed(node, used)
        if isinstance(known, range):
            return [Known(known.start), Known(known.stop), Known(known.step)], lambda count: count
        return [Known(0), length, Known(1)], item

    def _minus(self, value: Value, amount: int) -> Value:
        return operators.binary(self.program, "+", value, Known(-amount))

    def _backwards(self, start: Value, stop: Value, step: Value) -> list[Value]:
        if isinstance(step, Known) and step.object in (1, -1):
            last, before = (self._minus(each, step.object) for each in (stop, start))
            return [last, before, Known(-step.object)]
        if not (isinstance(start, Known) and isinstance(stop, Known) and isinstance(step, Known)):
            raise Untranslatable("a range that is reversed needs constants, or a step of 1 or -1")
        turned = operators.fold(range, start.object, stop.object, step.object).object[::-1]
        return [Known(turned.start), Known(turned.stop), Known(turned.step)]

    def _callee(self, node: ast.expr) -> object:
        if not isinstance(node, ast.Call):
            return None
        name = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        is_known = isinstance(name, ast.Name) and isinstance(self.value(name), Known)
        callee = self.value(node.func) if is_known else None
        return callee.object if isinstance(callee, Known) else None

    def _indexed(self, node: ast.expr, used: list[Iterable]) -> tuple[Value, ItemAt, object]:
        """Its length, its item at each position, and itself if it is a constant."""
        callee = self._callee(node)
        if (
            isinstance(node, ast.Call)
            and any(callee is each for each in (enumerate, zip, reversed))
            and node.args
            and not any(isinstance(each, ast.Starred) for each in node.args)
        ):
            return *self._combined(callee, node, used), None
        items = self.iterable(node)
        if isinstance(items, Known) and isinstance(items.object, range):
            return Known(len(items.object)), functools.partial(self.item, items), items.object
        used.append(Iterable(node, items))
        if not isinstance(items, Code) or items.variable is None or node in self._copied_iterables:
            items = self._settled(items)
        return library.FUNCTIONS[len](self.program, items), lambda at: self.item(items, at), None

    def _combined(
        self, callee: object, node: ast.Call, used: list[Iterable]
    ) -> tuple[Value, ItemAt]:
        program = self.program
        count = len(node.args) if callee is zip else 1
        lengths, items, _ = zip(*(self._indexed(e, used) for e in node.args[:count]), strict=True)
        rest = [self._settled(each) for each in self.values(node.args[count:])]
        named = {str(each.arg): self._settled(self.value(each.value)) for each in node.keywords}
        name = getattr(callee, "__name__", "")
        library.check_call(name, library.FUNCTIONS[callee], [program, *lengths, *rest], named)
        option = next(iter([*rest, *named.values()]), Known(0))  # a start, or whether it is strict
        if callee is reversed:
            last = self._minus(lengths[0], 1)
            return lengths[0], lambda at: items[0](operators.binary(program, "-", last, at))
        if callee is enumerate:
            return lengths[0], lambda at: Items(
                (operators.binary(program, "+", option, at), items[0](at))
            )
        known = [each.object for each in lengths if isinstance(each, Known)]
        if len(known) < len(lengths) or not isinstance(option, Known):
            raise Untranslatable("zip needs constant lengths")
        if option.object and len(set(known)) > 1:
            raise Untranslatable(f"a strict zip cannot take the lengths {known}")
        return Known(min(known)), lambda at: Items(tuple(item(at) for item in items))

    def _check_iterable(self, iterable: Iterable, writes: list[Part]) -> None:
        """Against what its loop writes."""
        node, items = iterable.node, iterable.value
        reads = self.effects.reads_in(items)
        if isinstance(items, Code) and effects.is_reference(items):
            subscripts = [each for each in reads if not effects.is_reference(each)]
            is_replaced = any(each.holds(Part.of(items)) for each in writes)
            if not is_replaced and not self.effects.touches(writes, subscripts):
                return
            if self.effects.changes_inside(writes, items):
                raise Untranslatable("its loop both changes and replaces this; loop over a range")
            if node not in self._copied_iterables:
                self._copied_iterables.add(node)
                raise Widened
            return
        is_lazy = isinstance(node, ast.GeneratorExp) or self._callee(node) is zip
        if is_lazy and (effects.has_effect(items) or self.effects.touches(writes, reads)):
            raise Untranslatable("a kernel computes these items before the loop; use a list")
