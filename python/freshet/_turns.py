"""The package's one lock.

Any thread's `finish` hands over every shared array. Holding this from a stream's use until the work
on it is recorded keeps that from coming in between, where the write would be lost.
"""

from __future__ import annotations

import contextlib
import os
import threading

from . import _core

lock = threading.RLock()
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)

_NOTHING = contextlib.nullcontext()


def keeping(*operands: object) -> contextlib.AbstractContextManager[object]:
    """The lock, if one of them is a stream that shares an array."""
    for each in operands:
        if isinstance(each, _core.Stream) and (each if each._whole is None else each._whole)._link:
            return lock
    return _NOTHING
