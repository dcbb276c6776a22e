"""Derivatives of whole programs."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from . import _calls, _core, _devices
from ._calls import Kernel
from ._core import Role
from ._dtypes import DType
from ._scalar import Scalar, scalar, tapes
from ._stream import Shape, Stream, zeros
from ._variables import Variables

Quantity: TypeAlias = Stream | Scalar
Native: TypeAlias = _core.Handle | _core.Value

_Same = TypeVar("_Same", Stream, Scalar)


class _Form:
    """What it takes to make a stream or a Scalar like another, without keeping that alive."""

    def __init__(self, name: str, quantity: object) -> None:
        if not isinstance(quantity, Stream | Scalar):
            hint = "; pass freshet.scalar(x) to the kernel too" if np.isscalar(quantity) else ""
            kind = type(quantity).__name__
            raise TypeError(f"{name} must be a stream or a Scalar, not a {kind}{hint}")
        self.name = name
        self.dtype: DType = quantity.dtype
        self.shape: Shape | None = None
        if isinstance(quantity, Stream):
            self.shape, self._device = quantity.shape, quantity._device
            self._box = quantity._box._replace(origin=(0,) * len(quantity._box.origin))

    def wrap(self, native: Native) -> Quantity:
        if isinstance(native, _core.Value):
            return Scalar(native, self.dtype)
        assert self.shape is not None
        return Stream(native, self.dtype, self.shape, self._device, box=self._box)

    def derivative(self, given: object) -> Native | None:
        """From a stream, a Scalar, an array or a number. None stands for zeros."""
        if given is None:
            return None
        if self.shape is None:
            given = given.scalar() if isinstance(given, Stream) else given
            return (given if isinstance(given, Scalar) else scalar(given, self.dtype))._value
        made = self.wrap(self._zeros())
        assert isinstance(made, Stream)
        try:
            made.assign(given)
        except ValueError as error:
            raise ValueError(f"the derivative for {self.name}: {error}") from None
        return made._handle

    def _zeros(self) -> _core.Handle:
        with _devices.device_with(self._device):
            return zeros(self._box.extents, self.dtype)._handle


def _native(quantity: Quantity) -> Native:
    return quantity._value if isinstance(quantity, Scalar) else quantity._handle


def _is_several(given: object) -> bool:
    return isinstance(given, list | tuple)


def _listed(given: Any) -> list[Any]:
    return list(given) if _is_several(given) else [given]


def _forms(noun: str, quantities: Sequence[object]) -> list[_Form]:
    return [_Form(f"{noun} {i}", each) for i, each in enumerate(quantities)]


def _wrapped(forms: Sequence[_Form], natives: Sequence[Native]) -> list[Quantity]:
    return [form.wrap(native) for form, native in zip(forms, natives, strict=True)]


def _derivatives(noun: str, forms: Sequence[_Form], given: Sequence[Any]) -> list[Native | None]:
    if len(given) != len(forms):
        raise ValueError(f"there must be {len(forms)} {noun}, not {len(given)}")
    return [form.derivative(each) for form, each in zip(forms, given, strict=True)]


class Tape:
    """Records the calls in a ``with`` block, and then gives their derivatives, as often as asked.

    A source counts with the value that it had when the tape began or, if it is younger, with its
    first. A target counts with its last on the tape. Each may be a stream, a slice or a Scalar, and
    a list of them gives a list. A derivative is right, or an `Error` says what stood in its way.

    The tape keeps at most about `budget` bytes of intermediate values, and computes the others
    again. By default that is 13 times the state of the loop, and no less than 26 streams.
    """

    def __init__(self, budget: int | None = None) -> None:
        if budget is not None and operator.index(budget) <= 0:
            raise ValueError(f"a tape's budget must be a positive number of bytes, not {budget}")
        self._budget = 0 if budget is None else operator.index(budget)
        self._native: _core.Tape | None = None

    def __enter__(self) -> Tape:
        if self._native is not None:
            raise RuntimeError("a tape records only once; make another")
        self._variables = Variables(sys._getframe(1))
        self._native = _core.Tape(self._budget)
        tapes.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._recorded().stop()

    def gradient(self, loss: Quantity, sources: Quantity | Sequence[Quantity]) -> Any:
        """Of one float, by each source."""
        _Form("the loss", loss)
        forms = _forms("source", _listed(sources))
        native = self._recorded()
        self._variables.require_same(sys._getframe(1), _listed(sources), [loss])
        found = native.gradient(_native(loss), list(map(_native, _listed(sources))))
        return _wrapped(forms, found) if _is_several(sources) else forms[0].wrap(found[0])

    def vjp(
        self,
        targets: Quantity | Sequence[Quantity],
        sources: Quantity | Sequence[Quantity],
        cotangents: Any,
    ) -> Any:
        """Reverse mode: the gradient of the sum of the targets, weighted by their cotangents."""
        return self._product(targets, sources, cotangents, is_reverse=True)

    def jvp(
        self,
        targets: Quantity | Sequence[Quantity],
        sources: Quantity | Sequence[Quantity],
        tangents: Any,
    ) -> Any:
        """Forward mode: how each target changes as the sources move along their tangents."""
        return self._product(targets, sources, tangents, is_reverse=False)

    def _product(self, targets: Any, sources: Any, given: Any, is_reverse: bool) -> Any:
        native = self._recorded()
        native.stop()
        others = _listed(targets) + _listed(given)
        self._variables.require_same(sys._getframe(2), _listed(sources), others)
        ends = [
            (targets, _forms("target", _listed(targets))),
            (sources, _forms("source", _listed(sources))),
        ]
        (seeded, seeded_forms), (asked, forms) = ends if is_reverse else ends[::-1]
        seeds = _derivatives(
            "cotangents" if is_reverse else "tangents",
            seeded_forms,
            _listed(given) if _is_several(seeded) else [given],
        )
        found = (native.vjp if is_reverse else native.jvp)(
            list(map(_native, _listed(targets))), list(map(_native, _listed(sources))), seeds
        )
        return _wrapped(forms, found) if _is_several(asked) else forms[0].wrap(found[0])

    def _recorded(self) -> _core.Tape:
        if self._native is None:
            raise RuntimeError("the tape has recorded nothing; use it in a `with` statement")
        return self._native


def stop_gradient(value: _Same) -> _Same:
    """A copy that counts as a constant, and that the host may see. A whole stream does not move.

    In a kernel it takes a number or a vector.
    """
    form = _Form("the value", value)
    return cast(_Same, form.wrap(_core.stop_gradient(_used(value))))


def _used(quantity: Quantity) -> Native:
    return quantity._value if isinstance(quantity, Scalar) else quantity._use()


def with_rule(
    function: Callable[..., Any],
    backward: Callable[..., Any] | None,
    forward: Callable[..., Any] | None = None,
) -> Callable[..., Any]:
    """The kernel or function, with derivatives of your own. A mode that has none is an error.

    Its *outputs* are a kernel's ``out`` and ``reduce`` arguments, and what it returns. Its *inputs*
    are the other arguments. ``backward(*inputs, *outputs, *cotangents)`` returns a gradient for
    each input, and ``forward(*inputs, *outputs, *tangents)`` a tangent for each output. None is
    zero. An input that is no stream or Scalar has no derivative, and its tangent is None.
    """

    def call(*arguments: Any) -> Any:
        roles = _roles_of(function, arguments)
        pairs = list(zip(roles, arguments, strict=True))
        inputs = [each for role, each in pairs if role not in _calls.WRITTEN]
        outputs = [each for role, each in pairs if role in _calls.WRITTEN]
        rule = _Rule(inputs)
        results = []

        def run() -> list[Native]:
            returned = function(*arguments)
            results.append(returned if isinstance(function, Kernel) else _own(returned))
            outputs.extend([] if results[0] is None else _listed(results[0]))
            rule.outputs = _forms("output", outputs)
            return list(map(_used, outputs))

        _core.with_rule(
            [_used(inputs[i]) for i in rule.places],
            run,
            rule.native(backward, is_reverse=True),
            rule.native(forward, is_reverse=False),
        )
        return results[0]

    return call


def _own(returned: Any) -> Any:
    """A function may return one of its arguments, whose other uses must not get the rule."""
    if _is_several(returned):
        return (list if isinstance(returned, list) else tuple)(map(_own, returned))
    if isinstance(returned, Scalar):
        return type(returned)(stop_gradient(returned)._value, returned.dtype)
    return returned.copy() if isinstance(returned, Stream) else returned


def _roles_of(function: object, arguments: Sequence[object]) -> list[Role]:
    if not isinstance(function, Kernel):
        return [Role.INPUT] * len(arguments)
    parameters = function._select(arguments, {})[0].parameters
    is_short = len(arguments) < len(parameters)
    return [each.role for each in parameters if not (is_short and each.is_optional)][
        : len(arguments)
    ]


class _Rule:
    """Calls a user's rule for one call."""

    def __init__(self, inputs: Sequence[object]) -> None:
        self.places = [i for i, each in enumerate(inputs) if isinstance(each, Stream | Scalar)]
        self.inputs = [_Form(f"input {i}", inputs[i]) for i in self.places]
        self.outputs: list[_Form] = []
        self._plain = [None if i in self.places else each for i, each in enumerate(inputs)]

    def native(self, rule: Callable[..., Any] | None, is_reverse: bool) -> Any:
        def run(inputs: list[Native], outputs: list[Native], given: list[Native]) -> Any:
            assert rule is not None
            values = (*self._among(self._plain, inputs), *_wrapped(self.outputs, outputs))
            if not is_reverse:
                tangents = self._among([None] * len(self._plain), given)
                return _derivatives("tangents", self.outputs, _listed(rule(*values, *tangents)))
            found = _listed(rule(*values, *_wrapped(self.outputs, given)))
            if len(found) != len(self._plain):
                raise ValueError(
                    f"a rule gave {len(found)} gradients for {len(self._plain)} inputs"
                )
            return _derivatives("gradients", self.inputs, [found[i] for i in self.places])

        return None if rule is None else run

    def _among(self, others: Sequence[object], natives: Sequence[Native]) -> list[object]:
        merged = list(others)
        for i, each in zip(self.places, _wrapped(self.inputs, natives), strict=True):
            merged[i] = each
        return merged
