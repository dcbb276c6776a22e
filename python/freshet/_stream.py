"""Streams."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Iterable, Iterator
from types import EllipsisType
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike

from . import (
    _builtin,
    _core,
    _devices,
    _dlpack,
    _dtypes,
    _interchange,
    _opening,
    _overlaps,
    _scalar,
    _storage,
    _turns,
)
from ._dtypes import Array, DType
from ._element import Element

if TYPE_CHECKING:
    from ._devices import Device
    from ._scalar import Scalar
    from ._sharing import Sharing

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Subscript: TypeAlias = SupportsIndex | slice | EllipsisType

MAX_RANK = 4


class Box(NamedTuple):
    """Where a view lies. The runtime keeps every axis, even one that an integer has chosen from."""

    origin: Shape
    extents: Shape
    axes: Shape  # those that NumPy would keep


class Stream(Element):
    """An array that stays on its device. Make one with `stream`, `zeros` or `from_dlpack`.

    A slice is a writable view. Only `numpy`, `finish` and conversions to other arrays wait. A
    single element, such as ``s[3]``, also acts as a `Scalar` does, and can be a constant.
    """

    __slots__ = ("_box", "_device", "_shape")

    def __init__(
        self,
        handle: _core.Handle,
        dtype: DType,
        shape: Shape,
        device: int,
        whole: Stream | None = None,
        box: Box | None = None,
    ) -> None:
        box = box or Box((0,) * (len(shape) or 1), shape or (1,), tuple(range(len(shape))))
        has_hidden_axes = bool(box.axes) and box.axes[0] != len(box.extents) - len(box.axes)
        has_dropped_axes = len(box.extents) > max(len(shape), 1)
        super().__init__(handle, dtype, len(shape), has_dropped_axes, has_hidden_axes, whole)
        self._shape = shape
        self._device = device
        self._box = box

    @property
    def shape(self) -> Shape:
        """The extents, slowest first. The components of a vector are not an axis."""
        return self._shape

    @property
    def dtype(self) -> DType:
        """The element type. That of a vector is a sub-array, and a struct has C's layout."""
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def device(self) -> Device:
        return _devices.device_with(self._device)

    def numpy(self) -> Array:
        """Waits, and returns a copy of the elements."""
        result = np.empty(self._shape, self._dtype)
        self._use().download(_dtypes.address_of(result))
        self._hand_over()
        return result

    def assign(self, source: object) -> None:
        """Overwrites the elements by broadcasting an array, or a stream from any device."""
        if isinstance(source, _core.Scalar):
            source = Stream(source._value.stream(), source._dtype, (), self._device)
        elif _interchange.must_share(source):
            with _reading(source) as shared:
                return self.assign(shared)
        if not isinstance(source, Stream):
            return self._upload(source)
        if source._dtype is not self._dtype:
            source = source.astype(self._dtype)
        if source.ndim == 0 and self.size > 1:
            return _builtin.fill(source.scalar(), self)
        aligned = _aligned(source._shape, self._shape)
        if aligned != self._shape:
            return _builtin.repeat(source.reshape(aligned), self)
        if source._sharing() in _overlaps.rivals_of(self._sharing()):
            source = source.copy()
        if source._has_hidden_axes or self._has_hidden_axes:
            source = source.reshape(self._box.extents)
        with _turns.keeping(self, source):
            handle = source._use()
            self._use(writes=True).assign(handle)

    def _upload(self, source: object) -> None:
        given = _dtypes.converted(_dlpack.on_host(source), self._dtype)
        is_one_value = given.ndim <= self._dtype.ndim
        if is_one_value and _dtypes.numbers_in(self._dtype)[1] and self._root().size > 1:
            value = (
                given.item()
                if not self._dtype.shape
                else tuple(np.broadcast_to(given, self._dtype.shape).tolist())
            )
            return _builtin.fill(value, self)
        whole = self._shape + self._dtype.shape
        dense = np.ascontiguousarray(
            np.broadcast_to(given.reshape(_aligned(given.shape, whole)), whole)
        )
        with _turns.keeping(self):
            return self._use(writes=True).upload(_dtypes.address_of(dense))

    def copy(self) -> Stream:
        """A new stream with the same elements. For a whole stream, no data moves."""
        result = self._like(self._shape, self._dtype)
        result.assign(self)
        return result

    def astype(self, dtype: DTypeLike) -> Stream:
        """A new stream of other numbers or vectors, converted as in a kernel."""
        result = self._like(self._shape, _dtypes.canonical(dtype))
        _builtin.convert(self, result)
        return result

    def reshape(self, shape: ShapeLike, dtype: DTypeLike | None = None) -> Stream:
        """A copy with another shape, in which one extent may be -1, or with its bytes retyped."""
        if isinstance(dtype, int | np.integer):
            raise TypeError(f"reshape takes one tuple, as in reshape(({shape}, {dtype}))")
        element = self._dtype if dtype is None else _dtypes.canonical(dtype)
        wanted = extents = _as_tuple(shape)
        if extents.count(-1) == 1 and 0 not in extents:
            missing = self.nbytes // -math.prod(extents) // element.itemsize
            extents = tuple(missing if extent == -1 else extent for extent in extents)
        if math.prod(_checked(extents)) * element.itemsize != self.nbytes:
            raise ValueError(f"cannot reshape {self!r} to {wanted} of {_dtypes.describe(element)}")
        handle = self._use().reshaped(element.itemsize, _dtypes.component(element), extents or (1,))
        return Stream(handle, element, extents, self._device)

    def to(self, device: Device | str) -> Stream:
        """A copy on that device, which may be named as for `use_device`."""
        with _devices.current_device():
            _devices.use_device(device)
            return stream(self)

    def scalar(self) -> Scalar:
        """What a stream of one element holds now. It does not wait."""
        if self.size != 1:
            raise ValueError(f"a stream of shape {self._shape} is not one element")
        return _scalar.Scalar(_core.Value.of(self._use()), self._dtype)

    def finish(self) -> None:
        """Waits until the elements are stored, also in any array that shares them."""
        self._hand_over()
        self._handle.finish()

    def is_ready(self) -> bool:
        """Starts the work that `finish` would wait for, and says whether it is done."""
        return self._handle.is_ready()

    def __getitem__(self, subscripts: Subscript | tuple[Subscript, ...]) -> Stream:
        origin, extents = self._box.origin, list(self._box.extents)
        start = [0] * len(extents)
        axes = []
        for axis, subscript in zip(self._box.axes, self._for_each_axis(subscripts), strict=True):
            if isinstance(subscript, slice):
                start[axis], end, step = subscript.indices(extents[axis])
                if step != 1:
                    raise IndexError("a slice of a stream cannot have a step; gather in a kernel")
                extents[axis] = max(end - start[axis], 0)
                axes.append(axis)
            else:
                start[axis], extents[axis] = _position(subscript, extents[axis]), 1
        shape = tuple([extents[axis] for axis in axes])
        if 0 in extents:
            return self._like(shape, self._dtype)
        handle = self._handle.domain(start, list(map(operator.add, start, extents)))
        box = Box(tuple(map(operator.add, origin, start)), tuple(extents), tuple(axes))
        return Stream(handle, self._dtype, shape, self._device, self._root(), box)

    def __setitem__(self, subscripts: Subscript | tuple[Subscript, ...], source: object) -> None:
        self[subscripts].assign(source)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a stream of shape () has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator[Stream]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is not False:
            return np.asarray(self.numpy(), dtype)
        try:
            shared = _interchange.as_numpy(self)
        except BufferError as error:
            raise ValueError(str(error)) from None
        if dtype is not None and np.dtype(dtype) != shared.dtype:
            raise ValueError(f"a stream of {self._dtype} cannot become {dtype} without a copy")
        return shared

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_code(self._device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _interchange.export(self, stream, max_version, dl_device, copy)

    def __copy__(self) -> Stream:
        return self.copy()

    def __deepcopy__(self, _: object) -> Stream:
        return self.copy()

    def __reduce__(self) -> tuple[object, ...]:
        return stream, (self.numpy(), self._dtype)

    def __repr__(self) -> str:
        return f"Stream(shape={self._shape}, dtype={_dtypes.describe(self._dtype)})"

    def _for_each_axis(self, given: Subscript | tuple[Subscript, ...]) -> tuple[Any, ...]:
        subscripts = given if isinstance(given, tuple) else (given,)
        at = next((i for i, each in enumerate(subscripts) if each is ...), len(subscripts))
        before, after = subscripts[:at], subscripts[at + 1 :]
        missing = len(self._shape) - len(before) - len(after)
        if missing < 0:
            raise IndexError(f"too many subscripts for a stream of shape {self._shape}")
        return (*before, *[slice(None)] * missing, *after)

    def _like(self, shape: Shape, dtype: DType) -> Stream:
        if _core.current_device() == self._device:
            return zeros(shape, dtype)
        with self.device:
            return zeros(shape, dtype)

    def _root(self) -> Stream:
        return self if self._whole is None else self._whole

    def _sharing(self) -> Sharing | None:
        return self._root()._link

    def _use(self, writes: bool = False) -> _core.Handle:
        """The handle, once what another library may have changed has been taken in."""
        if link := self._sharing():
            _overlaps.reclaim(link)
            link.is_written |= writes
        return self._handle

    def _is_in_use(self) -> bool:
        """Whether it shares an array, and has the turn."""
        link = self._sharing()
        return link is not None and not link.is_handed_over

    def _hand_over(self) -> None:
        if link := self._sharing():
            link.hand_over()


def zeros(shape: ShapeLike, dtype: DTypeLike = np.float32) -> Stream:
    """A new stream of zeros. It takes no memory until it is written."""
    extents = _checked(_as_tuple(shape))
    element = _dtypes.canonical(dtype)
    if not _opening.is_done:
        _opening.open_device()
    handle = _core.Handle(element.itemsize, _dtypes.component(element), extents or (1,))
    return Stream(handle, element, extents, _core.current_device())


def zeros_like(other: Stream, dtype: DTypeLike | None = None) -> Stream:
    """A new stream of zeros with the shape and the device of another, and by default its type."""
    require_stream("zeros_like", other)
    return other._like(other.shape, other.dtype if dtype is None else _dtypes.canonical(dtype))


def stream(data: object, dtype: DTypeLike | None = None) -> Stream:
    """A new stream with a copy of an array, on the current device.

    With a vector type such as `float3`, the last axis gives the components.
    """
    if isinstance(data, _core.Scalar):
        data = Stream(data._value.stream(), data._dtype, (), _core.current_device())
    elif _interchange.must_share(data):
        with _reading(data) as shared:
            return stream(shared, dtype)
    source = data if isinstance(data, Stream) else _dlpack.on_host(data)
    if not isinstance(source, Stream):
        source = np.asarray(source) if dtype is None else _dtypes.converted(source, np.dtype(dtype))
    element = _dtypes.canonical(source.dtype if dtype is None else dtype)
    shape = shape_without_components(source.shape + source.dtype.shape, element)
    if isinstance(source, Stream) and source.shape != shape:
        source = source.reshape(shape, np.dtype((source.dtype.base, element.shape)))
    result = zeros(shape, element)
    result.assign(source)
    return result


def from_dlpack(
    array: object, dtype: DTypeLike | None = None, *, copy: bool | None = None
) -> Stream:
    """A stream that shares an array of NumPy, PyTorch, JAX, CuPy or any library with DLPack.

    Touch the array only before the stream's first use or after a `finish`, which also brings it up
    to date. A read-only array, such as any of JAX's, is never changed. With a vector type, the last
    axis gives the components. ``copy=True`` shares nothing, and ``copy=False`` raises BufferError
    unless kernels can read the array's own memory. A shared CPU tensor can no longer be resized.
    """
    shared = borrowed(array, dtype, copy)
    if not copy:
        _storage.forbid_resizing(array)
    return shared


def borrowed(array: object, dtype: DTypeLike | None = None, copy: bool | None = None) -> Stream:
    """As `from_dlpack`, for a stream that ends before the array's owner can resize it."""
    if isinstance(array, Stream) and (dtype is None or _dtypes.canonical(dtype) is array.dtype):
        return array.copy() if copy else array
    if not hasattr(array, "__dlpack__"):
        raise TypeError(
            f"a {type(array).__name__} has no __dlpack__; freshet.stream() would copy it"
        )
    if copy:
        return borrowed(array, dtype).copy()
    return _interchange.share(array, dtype, must_share_memory=copy is False)


@contextlib.contextmanager
def _reading(array: object) -> Iterator[Stream]:
    """Its stream, for a moment. If it was the array's turn, it is so again afterwards."""
    shared = borrowed(array)
    was_in_use = shared._is_in_use()
    try:
        yield shared
    finally:
        if not was_in_use:
            shared._hand_over()


def resampled(source: Stream) -> Stream:
    """The same elements, which any call may stretch or thin as an input."""
    require_stream("resampled", source)
    handle = source._handle.resampled()
    return Stream(handle, source.dtype, source.shape, source._device, source._root(), source._box)


def require_stream(function: str, given: object) -> None:
    if not isinstance(given, Stream):
        raise TypeError(
            f"{function} takes a stream, not a {type(given).__name__}; freshet.stream() makes one"
        )


def shape_without_components(shape: Shape, element: DType) -> Shape:
    rank = len(shape) - element.ndim
    if rank < 0 or shape[rank:] != element.shape:
        name = _dtypes.describe(element)
        raise ValueError(f"an array of {name} must end in the shape {element.shape}, not {shape}")
    return shape[:rank]


def _aligned(shape: Shape, target: Shape) -> Shape:
    """The shape with as many axes as the target, to which NumPy's assignment would broadcast it."""
    padded = (1,) * len(target) + shape
    extra, aligned = padded[: len(shape)], padded[len(shape) :]
    if math.prod(extra) != 1 or any(a not in (1, b) for a, b in zip(aligned, target, strict=True)):
        raise ValueError(f"cannot assign elements of shape {shape} to a stream of shape {target}")
    return aligned


def _as_tuple(shape: ShapeLike) -> Shape:
    if isinstance(shape, Iterable) and getattr(shape, "ndim", 1) != 0:
        return tuple(map(operator.index, shape))
    return (operator.index(cast(SupportsIndex, shape)),)


def _checked(shape: Shape) -> Shape:
    if len(shape) > MAX_RANK:
        raise ValueError(f"a stream has at most {MAX_RANK} axes, not the shape {shape}")
    if not all(0 <= extent < 2**32 for extent in shape):
        raise ValueError(f"a stream's extents must be from 0 to 2**32 - 1, not {shape}")
    return shape


def _position(subscript: Any, extent: int) -> int:
    try:
        if isinstance(subscript, bool):
            raise TypeError
        position = operator.index(subscript)
    except TypeError:
        kind = type(subscript).__name__
        raise IndexError(f"a stream takes integers and slices, not a {kind}") from None
    if not -extent <= position < extent:
        raise IndexError(f"the subscript {position} is outside an axis of {extent}")
    return position % extent
