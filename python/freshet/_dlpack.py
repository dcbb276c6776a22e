"""DLPack's words for arrays and devices."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import numpy as np

from . import _core, _dtypes, _storage
from ._dtypes import Array, DType

HOST = (1, 0)
CUDA = 2
DEFAULT_QUEUE = 1  # CUDA's legacy default stream

_PINNED = 3
_MANAGED = 13
_READ_ONLY = 1
_COPIED = 2
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_KINDS = {code: kind for kind, code in _TYPE_CODES.items()}
_BFLOAT = 4


@dataclasses.dataclass(frozen=True)
class Tensor:
    """Memory on a device, and whatever keeps it alive."""

    address: int
    device: tuple[int, int]
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    is_writable: bool
    owner: object = dataclasses.field(compare=False)

    @staticmethod
    def of(array: Array) -> Tensor:
        address, writes = _dtypes.address_of(array), array.flags.writeable
        return Tensor(address, HOST, array.dtype, array.shape, array.strides, writes, array)

    @property
    def is_dense(self) -> bool:
        dense = dense_strides(self.shape, self.dtype.itemsize)
        return all(
            n == 1 or a == b for n, a, b in zip(self.shape, self.strides, dense, strict=True)
        )

    def has_moved(self) -> bool:
        return isinstance(self.owner, _storage.HeldStorage) and self.owner.has_moved()

    def require_in_place(self) -> None:
        if self.has_moved():
            raise BufferError(
                "the tensor that the stream shares has been resized or moved; share it again"
            )

    def numpy(self) -> Array:
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        return np.asarray(self).view(self.dtype)

    @property
    def __array_interface__(self) -> dict[str, object]:
        data = (self.address, not self.is_writable)
        layout = {"shape": self.shape, "strides": self.strides}
        return {"version": 3, "typestr": f"|V{self.dtype.itemsize}", "data": data, **layout}

    def capsule(self, max_version: tuple[int, int] | None, is_copy: bool) -> object:
        if self.dtype.kind not in _TYPE_CODES:
            raise BufferError("DLPack has no structs; use numpy(), or reshape() to plain numbers")
        element = (_TYPE_CODES[self.dtype.kind], 8 * self.dtype.itemsize, 1)
        strides = [stride // self.dtype.itemsize for stride in self.strides]
        description = (self.address, self.device, element, self.shape, strides, _COPIED * is_copy)
        return _core.make_capsule(description, self.owner, (max_version or (0,))[0] >= 1)


def dense_strides(shape: tuple[int, ...], item_bytes: int) -> tuple[int, ...]:
    strides = [item_bytes]
    for extent in reversed(shape):
        strides.append(strides[-1] * extent)
    return tuple(reversed(strides[:-1]))


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack__") and array.__dlpack_device__()[0] in (CUDA, _MANAGED)


def tensor_of(array: Any) -> Tensor:
    """What the array's library has queued comes before what is next put on the default queue."""
    if isinstance(array, np.ndarray):
        return Tensor.of(array)
    if hasattr(array, "resolve_neg") and array.is_neg():  # PyTorch would export it without its sign
        raise BufferError("the tensor is a negated view; call its resolve_neg() first")
    kind, ordinal = array.__dlpack_device__()
    if kind not in (HOST[0], _PINNED, CUDA, _MANAGED):
        raise BufferError(f"the array is on a device of DLPack's type {kind}; move it to the CPU")
    device = (CUDA, int(ordinal)) if kind in (CUDA, _MANAGED) else HOST
    queue = {} if device == HOST else {"stream": DEFAULT_QUEUE}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **queue)
    except TypeError:
        capsule = array.__dlpack__(**queue)
    (address, _, (code, bits, lanes), shape, steps, flags), owner = _core.consume_capsule(capsule)
    if code not in _KINDS or lanes != 1 or bits % 8 != 0 or (code, bits) == (_TYPE_CODES["c"], 32):
        name = "bfloat16" if code == _BFLOAT else getattr(array, "dtype", f"DLPack's type {code}")
        raise TypeError(f"a stream cannot hold {name}; convert the array first")
    if _storage.is_movable(array):
        owner = _storage.HeldStorage(array, owner)
    dtype = np.dtype(f"{_KINDS[code]}{bits // 8}")
    strides = tuple(step * dtype.itemsize for step in steps)
    # JAX does not say that its arrays must never change.
    is_immutable = flags & _READ_ONLY or hasattr(array, "block_until_ready")
    strides = strides or dense_strides(tuple(shape), dtype.itemsize)
    return Tensor(address, device, dtype, tuple(shape), strides, not is_immutable, owner)


def on_host(data: object) -> object:
    """The same memory as NumPy's array, if it is another library's."""
    is_foreign = hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray)
    return tensor_of(data).numpy() if is_foreign else data


def backend_of(device: int) -> str:
    return _core.device_info(device)[0]


@functools.cache
def cuda_devices() -> list[int]:
    """In the order of CUDA's own numbers."""
    best = [number for number in _core.find_devices("cal") if backend_of(number) == "cuda"]
    return best or [number for number in _core.find_devices("all") if backend_of(number) == "cuda"]


def device_code(device: int) -> tuple[int, int]:
    """An OpenCL device shares no memory, so it exports copies on the host."""
    return (CUDA, cuda_devices().index(device)) if backend_of(device) == "cuda" else HOST
