"""Deciding how an array and a stream can share their elements."""

from __future__ import annotations

import dataclasses
import weakref
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from . import _core, _devices, _dlpack, _dtypes, _overlaps, _scalar, _sharing, _stream, _turns
from ._dlpack import HOST, Tensor
from ._dtypes import Array, DType

if TYPE_CHECKING:
    from ._stream import Stream

_WIDEST_ACCESS = 16

# One array has one stream, so that calls see each other's writes in order.
_streams: weakref.WeakValueDictionary[object, Stream] = weakref.WeakValueDictionary()


def _key(tensor: Tensor, element: DType, device: int) -> object:
    return dataclasses.replace(tensor, owner=None), element, device


def _remember(key: object, stream: Stream, link: _sharing.Sharing) -> None:
    _streams[key] = stream
    link.keys.add(key)


def share(array: object, dtype: DTypeLike | None, must_share_memory: bool = False) -> Stream:
    tensor = _dlpack.tensor_of(array)
    element = _dtypes.canonical(tensor.dtype if dtype is None else dtype)
    if element.base != _dtypes.canonical(tensor.dtype):
        raise TypeError(
            f"an array of {tensor.dtype} cannot be shared as {_dtypes.describe(element)}"
        )
    device = _core.current_device() if tensor.device == HOST else _gpu_of(tensor)
    obstacle = _obstacle(tensor, element, _dlpack.backend_of(device), must_share_memory)
    if obstacle and must_share_memory:
        raise BufferError(f"kernels cannot read the array's own memory, since {obstacle}")
    key = _key(tensor, element, device)
    known = _streams.get(key)
    if known is not None and (link := known._sharing()) and link.serves(key):
        return known
    with _devices.device_with(device):
        stream = _stream.zeros(_stream.shape_without_components(tensor.shape, element), element)
    if stream.size > 0:
        stream._link = (_sharing.Mirrored if obstacle else _sharing.Imported)(stream, tensor)
        _overlaps.claim(stream._link, tensor)
        if tensor.is_writable:
            _remember(key, stream, stream._link)
    return stream


def must_share(array: object) -> bool:
    """Whether an array that is only read needs a stream, because a copy by the host will not do.

    A tape would take that copy for a constant, although the array may be a source's.
    """
    if not hasattr(array, "__dlpack__") or isinstance(array, _core.Stream):
        return False
    if _dlpack.is_on_gpu(array):
        return True
    return bool(_scalar.tapes) and _overlaps.is_claimed(_dlpack.tensor_of(array))


def _gpu_of(tensor: Tensor) -> int:
    gpus = _dlpack.cuda_devices()
    if tensor.device[1] >= len(gpus):
        raise BufferError(f"the cuda back end lacks GPU {tensor.device[1]}; run `freshet devices`")
    return gpus[tensor.device[1]]


def _obstacle(tensor: Tensor, element: DType, backend: str, may_cross_bus: bool) -> str | None:
    if backend == "opencl" or (backend == "cuda" and tensor.device == HOST and not may_cross_bus):
        return f"the {backend} device has memory of its own"
    if not tensor.is_dense:
        return "it is not dense and in row-major order"
    if tensor.dtype != element.base:
        return "its elements do not have C's layout"
    if tensor.address % min(_WIDEST_ACCESS, element.itemsize & -element.itemsize) != 0:
        return "it is misaligned"
    return None


def export(
    stream: Stream,
    queue: int | None,
    max_version: tuple[int, int] | None,
    wanted_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    device = stream.__dlpack_device__()
    wanted = device if wanted_device is None else (int(wanted_device[0]), int(wanted_device[1]))
    if wanted not in (device, HOST):
        raise BufferError(f"a stream on DLPack's device {device} cannot be exported to {wanted}")
    if (queue is not None and queue != -1) if device == HOST else queue == 0:
        raise ValueError(f"DLPack allows no stream={queue} on the device {device}")
    obstacle = "it is on another device" if wanted != device else _obstacle_to_export(stream)
    if obstacle and copy is False:
        raise BufferError(f"the stream cannot be exported without a copy, since {obstacle}")
    is_copy = bool(copy or obstacle)
    if is_copy and wanted == HOST:
        return Tensor.of(stream.numpy()).capsule(max_version, is_copy)
    queue = _dlpack.DEFAULT_QUEUE if queue is None or queue == -1 else queue
    return _lend(stream.copy() if is_copy else stream, queue).capsule(max_version, is_copy)


def as_numpy(stream: Stream) -> Array:
    obstacle = _obstacle_to_export(stream)
    if obstacle or stream.__dlpack_device__() != HOST:
        raise BufferError(f"the stream cannot be shared, since {obstacle or 'it is on a GPU'}")
    return _lend(stream, 0).numpy()


def _obstacle_to_export(stream: Stream) -> str | None:
    if _dlpack.backend_of(stream._device) == "opencl":
        return "it is on an OpenCL device"
    if (link := stream._sharing()) and not link.home() and not link.is_over():
        return "it follows an array that is read-only or has another layout"
    return None


def _lend(stream: Stream, queue: int) -> Tensor:
    root, box, element = stream._root(), stream._box, stream.dtype
    whole = _dlpack.dense_strides(root._box.extents, element.itemsize)
    components = _dlpack.dense_strides(element.shape, element.base.itemsize)
    strides = (*(whole[axis] for axis in box.axes), *components)
    shape, device = stream.shape + element.shape, stream.__dlpack_device__()
    if stream.size == 0:
        nothing = np.empty(1, element)
        address = _dtypes.address_of(nothing) if device == HOST else 0
        return Tensor(address, device, element.base, shape, strides, True, nothing)
    if root._link:
        root._link.require_array()
    home = root._link and root._link.home()
    if not home:
        home = _sharing.Home(root)
        root._link = _sharing.Exported(root, home)
        memory = Tensor(
            home.native.address, device, np.dtype("u1"), (root.nbytes,), (1,), True, None
        )
        _overlaps.claim(root._link, memory)
    assert root._link is not None
    with _turns.lock:
        _overlaps.reclaim(root._link)
        root._link.hand_over(queue)
        root._link.note_exposure()
    offset = sum(at * stride for at, stride in zip(box.origin, whole, strict=True))
    tensor = Tensor(home.native.address + offset, device, element.base, shape, strides, True, home)
    _remember(_key(tensor, element, stream._device), stream, root._link)
    return tensor
