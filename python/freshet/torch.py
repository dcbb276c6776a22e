"""Functions of streams as PyTorch operators. Only this module imports PyTorch.

An operator ``f`` is made of three custom operators, which ``torch.compile`` treats as opaque.
``f_forward`` runs the function, and returns a *receipt* after its results. ``f_vjp`` and ``f_jvp``
take that receipt to find its tape. So a tape lives as long as autograd saves the receipt.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import typing
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch.autograd import forward_ad

from . import _devices, _dtypes
from ._calls import Kernel
from ._dtypes import DType
from ._scalar import Scalar
from ._stream import Stream, borrowed, shape_without_components, stream, zeros
from ._tape import Tape

__all__ = ["custom_op"]

Tensor: TypeAlias = Any  # PyTorch need not be there when types are checked

_PLAIN_TYPES: dict[object, str] = {int: "SymInt", float: "float", bool: "bool", str: "str"}


def custom_op(
    name: str, *, fake: Callable[..., Any] | None = None, budget: int | None = None
) -> Callable[[Callable[..., Any]], Any]:
    """Turns a function of streams into the operator ``"namespace::name"``, with autograd.

    Annotate each parameter as `Stream` or `Scalar`, for which the operator takes a tensor, or as
    ``int``, ``float``, ``bool`` or ``str``. ``Annotated[Stream, float3]`` takes components from the
    last axis. The function returns a stream, a Scalar or a tuple of them, and says so too. It may
    overwrite its streams, which changes no tensor. Its results must depend on its arguments alone.

    To learn the results' shapes, ``torch.compile`` runs the function once on ones, and so compiles
    again for new shapes and integers. `fake` avoids both: given the operator's arguments, it
    returns empty tensors like the results. `budget` is that of each call's `Tape`.
    """
    Tape(budget)  # refuses a bad one now
    if not all(map(str.isidentifier, name.partition("::")[::2])):
        raise ValueError(f"an operator's name has the form 'namespace::name', not {name!r}")
    return lambda function: _Operator(name, _Function(function, budget), fake).register()


@dataclasses.dataclass(frozen=True)
class _Input:
    """A parameter for which the operator takes a tensor."""

    name: str
    place: int
    is_scalar: bool
    element: DType | None  # if the tensor's last axis holds its components

    def share(self, tensor: Tensor, copy: bool | None) -> Stream:
        try:
            source = _shared(tensor, self.element, copy)
            if self.is_scalar and source.size != 1:
                raise ValueError(f"a Scalar is one element, not the shape {source.shape}")
        except (TypeError, ValueError, BufferError) as error:
            raise type(error)(f"argument '{self.name}': {error}") from None
        return source

    def stand_in(self, tensor: Tensor) -> Stream:
        """Floats are ones, which are safe to divide by, and integers are zeros, to subscript by."""
        number = np.dtype(str(tensor.dtype).removeprefix("torch."))
        element = number if self.element is None else self.element
        made = zeros(shape_without_components(tuple(map(int, tensor.shape)), element), element)
        made.assign(int(number.kind in "fc"))
        return made


@dataclasses.dataclass(frozen=True)
class _Run:
    sources: list[Stream]
    results: list[Stream]
    tape: Tape


class _Function:
    """The user's function, called with tensors."""

    def __init__(self, function: Callable[..., Any], budget: int | None) -> None:
        if isinstance(function, Kernel):
            raise TypeError(f"{function} cannot be an operator, but a function that calls it can")
        self._function, self._budget = function, budget
        self._signature = inspect.signature(function)
        self.name = function.__name__
        hints = typing.get_type_hints(function, include_extras=True)
        self.inputs: list[_Input] = []
        parameters = [
            each.replace(annotation=self._type_for(each, place, hints.get(each.name)))
            for place, each in enumerate(self._signature.parameters.values())
        ]
        returned = hints.get("return")
        self.returns_tuple = typing.get_origin(returned) is tuple
        kinds = typing.get_args(returned) if self.returns_tuple else (returned,)
        if not self.inputs or not kinds or any(_kind_of(each) is None for each in kinds):
            raise TypeError(
                f"{self.name}() must be annotated to take a Stream or a Scalar, and to return one "
                "or a tuple of a fixed length"
            )
        if self.returns_tuple and len(kinds) == 1:
            raise TypeError(f"{self.name}() must return its one result without a tuple")
        self.result_count = len(kinds)
        tensors = tuple.__class_getitem__((torch.Tensor,) * len(kinds))
        self.for_tensors = inspect.Signature(
            parameters, return_annotation=tensors if self.returns_tuple else torch.Tensor
        )

    def _type_for(self, parameter: inspect.Parameter, place: int, hint: Any) -> object:
        if hint in _PLAIN_TYPES:
            return hint
        if (kind := _kind_of(hint)) is None:
            raise TypeError(
                f"the parameter '{parameter.name}' of {self.name}() must be annotated as Stream, "
                "Scalar, int, float, bool or str"
            )
        element = None if hint is kind else _dtypes.canonical(typing.get_args(hint)[1])
        self.inputs.append(_Input(parameter.name, place, kind is Scalar, element))
        return torch.Tensor

    def tensors_in(self, arguments: Sequence[object]) -> list[Tensor]:
        return [arguments[each.place] for each in self.inputs]

    def with_inputs(self, arguments: Sequence[object], inputs: Sequence[object]) -> list[object]:
        by_place = {each.place: one for each, one in zip(self.inputs, inputs, strict=True)}
        return [by_place.get(place, each) for place, each in enumerate(arguments)]

    def call(self, function: Callable[..., Any], arguments: Sequence[object]) -> list[Any]:
        """This or any function with its signature."""
        bound = self._signature.bind_partial()
        bound.arguments.update(zip(self._signature.parameters, arguments, strict=True))
        returned = function(*bound.args, **bound.kwargs)
        results = list(returned) if isinstance(returned, tuple | list) else [returned]
        if len(results) != self.result_count:
            raise TypeError(
                f"{function.__name__}() returned {len(results)} results, not {self.result_count}"
            )
        return results

    def run(self, arguments: Sequence[object], is_taped: bool) -> _Run:
        tensors = self.tensors_in(arguments)
        with _device_for(_leader_of(tensors)):
            # A tape outlives the call, and the tensors may change meanwhile.
            sources = [
                each.share(tensor, copy=is_taped or None)
                for each, tensor in zip(self.inputs, tensors, strict=True)
            ]
            tape = Tape(self._budget)
            with tape if is_taped else contextlib.nullcontext():
                return _Run(sources, self.results_for(arguments, sources), tape)

    def results_for(self, arguments: Sequence[object], sources: Sequence[Stream]) -> list[Stream]:
        own = [
            source.scalar() if each.is_scalar else source.copy()
            for each, source in zip(self.inputs, sources, strict=True)
        ]
        results = self.call(self._function, self.with_inputs(arguments, own))
        for each in results:
            if not isinstance(each, Stream | Scalar):
                kind = type(each).__name__
                raise TypeError(f"{self.name}() must return streams and Scalars, not a {kind}")
        return list(map(stream, results))


# By the storage of their receipts.
_runs: weakref.WeakKeyDictionary[object, _Run] = weakref.WeakKeyDictionary()
_libraries: dict[str, Any] = {}


class _Operator:
    def __init__(self, name: str, function: _Function, fake: Callable[..., Any] | None) -> None:
        self._name, self._function, self._fake = name, function, fake
        self._count = len(function.for_tensors.parameters)
        self._trial = functools.lru_cache(maxsize=64)(self._run_trial)

    def register(self) -> Any:
        def prototype() -> None: ...

        prototype.__signature__ = self._function.for_tensors  # type: ignore[attr-defined]
        schema = torch.library.infer_schema(prototype, mutates_args=())

        results = ", ".join(["Tensor"] * (self._function.result_count + 1))
        question = "Tensor receipt, Tensor?[] given, int[] asked) -> Tensor[]"
        self._forward = self._part(
            "forward", f"bool is_taped, bool is_dual) -> ({results})", self._run
        )
        self._forward.register_fake(self._fake_run)
        self._forward.register_autograd(self._backward, setup_context=self._save)
        self._vjp = self._part("vjp", question, self._pull_back)
        self._vjp.register_fake(self._fake_gradients)
        self._jvp = self._part("jvp", question, self._push_forward)
        self._jvp.register_fake(self._fake_tangents)

        namespace, _, name = self._name.partition("::")
        if earlier := _libraries.pop(self._name, None):
            earlier._destroy()  # as when a notebook's cell runs again
        library = _libraries[self._name] = torch.library.Library(namespace, "FRAGMENT")
        library.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))
        library.impl(name, self._apply, "CompositeImplicitAutograd")
        return getattr(getattr(torch.ops, namespace), name).default

    def _part(self, suffix: str, rest_of_schema: str, body: Callable[..., Any]) -> Any:
        """A custom operator that takes the function's arguments, and then some more."""
        shared = "".join(
            f"{_PLAIN_TYPES.get(each.annotation, 'Tensor')} argument{place}, "
            for place, each in enumerate(self._function.for_tensors.parameters.values())
        )
        return torch.library.custom_op(
            f"{self._name}_{suffix}",
            lambda *given: body(*given),
            mutates_args=(),
            schema=f"({shared}{rest_of_schema}",
            tags=(torch.Tag.cudagraph_unsafe,),
        )

    def _apply(self, *given: object, **named: object) -> Any:
        """Only here can it be seen which derivatives will be wanted."""
        bound = self._function.for_tensors.bind(*given, **named)
        bound.apply_defaults()
        arguments = list(bound.arguments.values())
        tensors = self._function.tensors_in(arguments)
        if any(map(_is_transformed_twice, tensors)):  # an outer tangent would be lost unseen
            raise NotImplementedError(f"{self._name} cannot be under nested torch.func transforms")
        primals, tangents = zip(*map(forward_ad.unpack_dual, tensors), strict=True)
        is_dual = any(each is not None for each in tangents)
        is_taped = is_dual or (torch.is_grad_enabled() and any(t.requires_grad for t in tensors))
        arguments = self._function.with_inputs(arguments, primals)
        *results, receipt = self._forward(*arguments, is_taped, is_dual)
        if is_dual:
            asked = [i for i, t in enumerate(results) if t.is_floating_point() or t.is_complex()]
            for i, tangent in zip(
                asked, self._jvp(*arguments, receipt, list(tangents), asked), strict=True
            ):
                results[i] = forward_ad.make_dual(results[i], tangent)
        return tuple(results) if self._function.returns_tuple else results[0]

    def _run(self, *given: Any) -> tuple[Tensor, ...]:
        *arguments, is_taped, _ = given
        run, receipt = self._function.run(arguments, is_taped), _new_receipt()
        if is_taped:
            _runs[receipt.untyped_storage()] = run
        leader = _leader_of(self._function.tensors_in(arguments))
        return *_filled([_empty_like(each, leader) for each in run.results], run.results), receipt

    def _run_for(self, arguments: Sequence[object], receipt: Tensor) -> _Run:
        """A hook that offloads saved tensors keeps only a copy of the receipt."""
        return _runs.get(receipt.untyped_storage()) or self._function.run(arguments, is_taped=True)

    def _save(self, ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
        *arguments, _, ctx.is_dual = inputs
        ctx.plain = self._function.with_inputs(arguments, [None] * len(self._function.inputs))
        ctx.save_for_backward(*self._function.tensors_in(arguments), output[-1])
        ctx.set_materialize_grads(False)

    def _backward(self, ctx: Any, *cotangents: Tensor) -> tuple[object, ...]:
        given = list(cotangents[:-1])
        if ctx.is_dual or any(
            each is not None and forward_ad.unpack_dual(each).tangent is not None for each in given
        ):
            raise NotImplementedError(f"{self._name} has no forward mode over its reverse mode")
        *tensors, receipt = ctx.saved_tensors
        inputs = self._function.inputs
        asked = [i for i, each in enumerate(inputs) if ctx.needs_input_grad[each.place]]
        found = self._vjp(*self._function.with_inputs(ctx.plain, tensors), receipt, given, asked)
        by_place = {inputs[i].place: each for i, each in zip(asked, found, strict=True)}
        return tuple(map(by_place.get, range(self._count + 2)))

    def _pull_back(self, *given: Any) -> list[Tensor]:
        *arguments, receipt, cotangents, asked = given
        run = self._run_for(arguments, receipt)
        targets, seeds = _seeded(run.results, cotangents)
        found = run.tape.vjp(targets, [run.sources[i] for i in asked], seeds)
        return _filled(self._fake_gradients(*given), found)

    def _push_forward(self, *given: Any) -> list[Tensor]:
        *arguments, receipt, tangents, asked = given
        run = self._run_for(arguments, receipt)
        found = run.tape.jvp([run.results[i] for i in asked], *_seeded(run.sources, tangents))
        leader = _leader_of(self._function.tensors_in(arguments))
        return _filled([_empty_like(each, leader) for each in found], found)

    def _fake_run(self, *given: Any) -> tuple[Tensor, ...]:
        return *self._fake_results(given[: self._count]), _new_receipt()

    def _fake_gradients(self, *given: Any) -> list[Tensor]:
        tensors = self._function.tensors_in(given)
        return [tensors[i].new_empty(tensors[i].shape) for i in given[-1]]

    def _fake_tangents(self, *given: Any) -> list[Tensor]:
        results = self._fake_results(given[: self._count])
        return [results[i] for i in given[-1]]

    def _fake_results(self, arguments: Sequence[Any]) -> list[Tensor]:
        tensors = self._function.tensors_in(arguments)
        if self._fake is not None:
            results = self._function.call(self._fake, arguments)
            forms = [(each.shape, each.dtype) for each in results]
        else:
            given = [_Form(tuple(map(int, each.shape)), each.dtype) for each in tensors]
            settled = [int(each) if isinstance(each, torch.SymInt) else each for each in arguments]
            forms = self._trial(*self._function.with_inputs(settled, given))
        return [_leader_of(tensors).new_empty(shape, dtype=dtype) for shape, dtype in forms]

    def _run_trial(self, *arguments: object) -> list[Any]:
        pairs = zip(self._function.inputs, self._function.tensors_in(arguments), strict=True)
        try:
            results = self._function.results_for(arguments, [a.stand_in(b) for a, b in pairs])
        except Exception as error:
            raise RuntimeError(
                f"{self._name} failed on the ones that it was given to learn its results' shapes, "
                f"so give custom_op() a `fake`: {error}"
            ) from error
        return list(map(_form_of, results))


class _Form(typing.NamedTuple):
    shape: tuple[int, ...]
    dtype: Any  # PyTorch's


def _form_of(result: Stream) -> _Form:
    dtype = getattr(torch, result.dtype.base.name, None)
    if dtype is None:
        raise TypeError(f"a tensor cannot hold {_dtypes.describe(result.dtype)}")
    return _Form(result.shape + result.dtype.shape, dtype)


def _kind_of(hint: object) -> object:
    kind = typing.get_args(hint)[0] if typing.get_origin(hint) is typing.Annotated else hint
    return kind if kind in (Stream, Scalar) else None


def _leader_of(tensors: Sequence[Tensor]) -> Tensor:
    """The one whose device the results get. As in PyTorch, a Scalar may stay on the CPU."""
    return next((each for each in tensors if not each.is_cpu), tensors[0])


def _device_for(leader: Tensor) -> _devices.Device:
    """It asks with bytes, so that a type which no stream holds is blamed on its argument."""
    if leader.is_cuda:
        return _shared(leader.new_empty(0, dtype=torch.uint8)).device
    return _devices.current_device()


def _is_transformed_twice(tensor: Tensor) -> bool:
    return torch.func.debug_unwrap(tensor, recurse=False) is not torch.func.debug_unwrap(tensor)


def _new_receipt() -> Tensor:
    return torch.zeros(1, dtype=torch.uint8, device="cpu")


def _shared(tensor: Tensor, element: DType | None = None, copy: bool | None = None) -> Stream:
    with torch.cuda.device_of(tensor):  # PyTorch exports only from its current GPU
        dense = tensor.detach().resolve_conj().resolve_neg().contiguous()
        return borrowed(dense, element, copy)


def _seeded(ends: Sequence[Stream], given: Sequence[Tensor]) -> tuple[list[Stream], list[Stream]]:
    """Those ends that have a derivative, and their derivatives."""
    pairs = [pair for pair in zip(ends, given, strict=True) if pair[1] is not None]
    return [end for end, _ in pairs], [_shared(t, end.dtype) for end, t in pairs]


def _empty_like(result: Stream, leader: Tensor) -> Tensor:
    shape, dtype = _form_of(result)
    return leader.new_empty(shape, dtype=dtype)


def _filled(tensors: list[Tensor], contents: Sequence[Stream]) -> list[Tensor]:
    """PyTorch owns their memory, so it may add to it, resize it and reuse it in any queue."""
    shared = []
    for tensor, each in zip(tensors, contents, strict=True):
        with each.device:
            shared.append(_shared(tensor, each.dtype))
        shared[-1].assign(each)
    for each in shared:
        each.finish()
    return tensors
