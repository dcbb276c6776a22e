"""The memory of a PyTorch tensor, which DLPack does not keep from being freed.

A capsule holds the tensor, but ``set_`` gives that another storage, and ``resize_`` or
``share_memory_`` gives the storage other memory.
"""

from __future__ import annotations

from typing import Any


def is_movable(array: object) -> bool:
    return hasattr(array, "untyped_storage")


class HeldStorage:
    """Keeps the storage besides the capsule, and knows where its memory was."""

    def __init__(self, tensor: Any, capsule: object) -> None:
        self._capsule = capsule
        self._storage = tensor.untyped_storage()
        self._address, self._bytes = self._storage.data_ptr(), self._storage.nbytes()

    def has_moved(self) -> bool:
        return bool(
            self._storage.data_ptr() != self._address or self._storage.nbytes() < self._bytes
        )


def forbid_resizing(array: Any) -> None:
    """For good. PyTorch does this only when it shares with NumPy, and so only on the host."""
    if is_movable(array) and array.is_cpu and array.numel() > 0:
        array.numpy()
