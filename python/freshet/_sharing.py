"""The ways in which a stream follows an array of another library.

The two take turns. The array is *handed over* at first and after each finish, and its library may
then change it. The stream's next use *reclaims* it.
"""

from __future__ import annotations

import os
import sys
import weakref
from typing import TYPE_CHECKING

from . import _builtin, _core, _dtypes, _scalar, _turns
from ._dlpack import HOST, Tensor

if TYPE_CHECKING:
    from ._stream import Stream

_all: weakref.WeakSet[Sharing] = weakref.WeakSet()


def hand_over_all() -> None:
    with _turns.lock:
        links = list(_all)
    for link in links:
        link.hand_over()


class Sharing(_core.Link):
    def __init__(self, stream: Stream) -> None:
        super().__init__()
        # A twin with no link, so that this ends when the stream does.
        self.stream = type(stream)(stream._handle, stream.dtype, stream.shape, stream._device)
        self.keys: set[object] = set()  # of the arrays that it has been shared as
        self._process = os.getpid()
        with _turns.lock:
            _all.add(self)

    def reclaim(self) -> None:
        if self.is_handed_over:
            self.require_array()
            self._take()
            self.is_handed_over = False

    def hand_over(self, queue: int = 0) -> None:
        """Waits, unless CUDA's `queue` can do so in the host's place."""
        with _turns.lock:
            if self.is_handed_over:
                return
            self.is_handed_over = True  # first, so that another thread's call waits for its turn
            self.require_array()  # or it stays handed over, and so spoils no later finish
            try:
                self._give(queue)
            except BaseException:
                self.is_handed_over = False
                raise
            self.is_written = False

    def note_exposure(self) -> None:
        """Tells tapes that its elements are about to be read through the array."""
        if _scalar.tapes:
            self.stream.copy()  # a tape ignores an imported array that it has not met
            _core.note_mirror(self.stream._handle)

    def home(self) -> Home | None:
        """The memory that the stream's contents are handed over in, if others may write to it."""
        return None

    def is_over(self) -> bool:
        return False

    def require_array(self) -> None:
        """Raises BufferError if its memory has gone."""

    def serves(self, key: object) -> bool:
        """An address may belong to another array by now."""
        return key in self.keys and not self.is_over()

    def _take(self) -> None:
        raise NotImplementedError

    def _give(self, queue: int) -> None:
        raise NotImplementedError

    def __del__(self) -> None:
        if self.is_handed_over or self._process != os.getpid():
            return
        # At exit, a daemon thread may have been stopped with the lock.
        if _turns.lock.acquire(blocking=not sys.is_finalizing()):
            try:
                self.hand_over()
            finally:
                _turns.lock.release()


class Home:
    """Memory that kernels read where it is."""

    def __init__(self, stream: Stream, tensor: Tensor | None = None) -> None:
        self.tensor = tensor
        handle = stream._handle
        self.native = _core.Home(handle) if tensor is None else _core.Home(handle, tensor.address)

    def __del__(self) -> None:
        # It waits for those kernels, so it must go before the tensor does.
        vars(self).pop("native", None)


class Imported(Sharing):
    def __init__(self, stream: Stream, tensor: Tensor) -> None:
        super().__init__(stream)
        self._home = Home(stream, tensor)
        self._tensor = tensor

    def home(self) -> Home | None:
        return self._home if self._tensor.is_writable else None

    def is_over(self) -> bool:
        return self._tensor.has_moved()

    def _take(self) -> None:
        self._home.native.reclaim()

    def _give(self, queue: int) -> None:
        self._home.native.hand_over(self.stream._handle, self._tensor.is_writable, queue)

    def require_array(self) -> None:
        self._tensor.require_in_place()


class Exported(Sharing):
    """It lasts while some consumer holds the home."""

    def __init__(self, stream: Stream, home: Home) -> None:
        super().__init__(stream)
        self._home = weakref.ref(home)

    def home(self) -> Home | None:
        return self._home()

    def is_over(self) -> bool:
        return self._home() is None

    def _take(self) -> None:
        if home := self._home():
            home.native.reclaim()

    def _give(self, queue: int) -> None:
        if home := self._home():
            home.native.hand_over(self.stream._handle, True, queue)


class Mirrored(Sharing):
    """For memory that is strided, misaligned or on another device, and so is copied both ways."""

    def __init__(self, stream: Stream, tensor: Tensor) -> None:
        super().__init__(stream)
        self._tensor = tensor
        self._has_parted = False  # from a read-only array

    def is_over(self) -> bool:
        return self._has_parted or self._tensor.has_moved()

    def require_array(self) -> None:
        self._tensor.require_in_place()

    def _take(self) -> None:
        if self._has_parted:
            return
        _core.note_mirror(self.stream._handle)  # a tape may have begun since it was handed over
        if self._tensor.device == HOST:
            self.stream._upload(self._tensor.numpy())
        else:
            self._move_strided(writes=False)

    def _give(self, queue: int) -> None:
        if self.is_written:
            self._write_back()
        if not self._has_parted:
            _core.note_mirror(self.stream._handle)

    def _write_back(self) -> None:
        if not self._tensor.is_writable:
            self._has_parted = True
        elif self._tensor.device == HOST:
            self._tensor.numpy()[...] = self.stream.numpy()
        else:
            self._move_strided(writes=True)

    def _move_strided(self, writes: bool) -> None:
        """Through a stream over all the memory from the tensor's lowest element to its highest."""
        tensor = self._tensor
        steps = [stride // tensor.dtype.itemsize for stride in tensor.strides]
        ends = [step * (extent - 1) for step, extent in zip(steps, tensor.shape, strict=True)]
        lowest = sum(min(end, 0) for end in ends)
        span = self.stream._like((sum(map(abs, ends)) + 1,), _dtypes.canonical(tensor.dtype))
        home = _core.Home(span._handle, tensor.address + lowest * tensor.dtype.itemsize)
        home.reclaim()
        _builtin.move_strided(self.stream, span, -lowest, steps, writes)
        home.hand_over(span._handle, writes, 0)
