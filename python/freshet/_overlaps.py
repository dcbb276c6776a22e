"""Streams whose arrays have elements in common, as those of ``a`` and ``a[1:]`` do.

Each has its own copy of what kernels have written, so they take turns as a stream and its array do:
before one is used, its *rivals* are handed over.
"""

from __future__ import annotations

import bisect
import dataclasses
import operator
import weakref
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from . import _turns
from ._dlpack import Tensor

if TYPE_CHECKING:
    from ._sharing import Sharing

_EFFORT = 10_000  # of NumPy's search for a common element; beyond it, one is assumed


class _Claim(NamedTuple):
    start: int
    end: int
    tensor: Tensor
    link: weakref.ref[Sharing]


class _Claims:
    """In order of address, so that an import among thousands looks only at its neighbours."""

    def __init__(self) -> None:
        self._all: list[_Claim] = []
        self._longest = 0
        self._purged_at = 0

    def add(self, link: Sharing, tensor: Tensor) -> None:
        if len(self._all) > 2 * self._purged_at:
            self._all = [each for each in self._all if _is_live(each.link())]
            self._longest = max((each.end - each.start for each in self._all), default=0)
            self._purged_at = len(self._all)
        start, end = _bounds(tensor)
        claim = _Claim(start, end, dataclasses.replace(tensor, owner=None), weakref.ref(link))
        bisect.insort(self._all, claim, key=_start)
        self._longest = max(self._longest, end - start)

    def touching(self, tensor: Tensor) -> list[Sharing]:
        """Arrays that both are read-only cannot disagree."""
        start, end = _bounds(tensor)
        first = bisect.bisect_right(self._all, start - self._longest, key=_start)
        return [
            link
            for each in self._all[first : bisect.bisect_left(self._all, end, key=_start)]
            if each.end > start
            and (link := each.link())
            and _is_live(link)
            and (tensor.is_writable or each.tensor.is_writable)
            and _share_elements(tensor, each.tensor)
        ]


_start = operator.attrgetter("start")
_claims = _Claims()
_rivals: weakref.WeakKeyDictionary[Sharing, weakref.WeakSet[Sharing]] = weakref.WeakKeyDictionary()


def claim(link: Sharing, tensor: Tensor) -> None:
    """Notes that the link follows this memory."""
    with _turns.lock:
        for other in _claims.touching(tensor):
            _rivals.setdefault(link, weakref.WeakSet()).add(other)
            _rivals.setdefault(other, weakref.WeakSet()).add(link)
        _claims.add(link, tensor)


def rivals_of(link: Sharing | None) -> list[Sharing]:
    if link is None or link not in _rivals or link.is_over():
        return []
    with _turns.lock:
        return list(filter(_is_live, _rivals[link]))


def reclaim(link: Sharing) -> None:
    with _turns.lock:
        if link.is_handed_over:
            for rival in rivals_of(link):
                rival.hand_over()
                rival.note_exposure()
            link.reclaim()


def is_claimed(tensor: Tensor) -> bool:
    with _turns.lock:
        return bool(_claims.touching(tensor))


def bring_up_to_date(tensor: Tensor) -> None:
    """With whatever kernels have written to it through a stream."""
    with _turns.lock:
        links = _claims.touching(tensor)
    for link in links:
        if link.is_written:
            link.hand_over()


def _is_live(link: Sharing | None) -> bool:
    return link is not None and not link.is_over()


def _bounds(tensor: Tensor) -> tuple[int, int]:
    reaches = [(n - 1) * step for n, step in zip(tensor.shape, tensor.strides, strict=True)]
    start = tensor.address + sum(min(reach, 0) for reach in reaches)
    return start, start + sum(map(abs, reaches)) + tensor.dtype.itemsize


def _share_elements(one: Tensor, another: Tensor) -> bool:
    """NumPy reads no element for this, so the memory may be a GPU's."""
    if one.device != another.device:
        return False
    arrays = one.numpy(), another.numpy()
    try:
        return np.shares_memory(*arrays, max_work=_EFFORT)  # type: ignore[arg-type, unused-ignore]
    except np.exceptions.TooHardError:
        return True
