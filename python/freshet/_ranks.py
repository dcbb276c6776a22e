"""Running on MPI ranks. An unchanged program needs none of this."""

from __future__ import annotations

import sys

import numpy as np

from . import _core, _dlpack, _dtypes
from ._dtypes import Array
from ._stream import Stream


def rank() -> int:
    """This process's number among the ranks. Without ranks it is 0."""
    return _core.rank()


def ranks() -> int:
    """How many ranks run the program."""
    return _core.ranks()


def use_communicator(communicator: object) -> None:
    """Splits streams over the ranks of an mpi4py communicator, unless `FRESHET_SPLIT` is off.

    All of them call this, before any use of streams.
    """
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(communicator, mpi.Intracomm):
        raise TypeError(f"expected an mpi4py communicator, not {type(communicator).__name__}")
    _core.use_communicator(mpi._addressof(communicator), mpi._sizeof(communicator))


def own_rows(stream: Stream) -> slice:
    """The indices along the first axis that are this rank's own. There may be none."""
    if stream.ndim == 0 or stream._has_dropped_axes:
        raise ValueError("only a stream, or a slice of it that keeps every axis, has own rows")
    return slice(*_core.own_rows(stream._handle))


def _own_shape(stream: Stream) -> tuple[int, ...]:
    rows = own_rows(stream)
    return (rows.stop - rows.start, *stream.shape[1:])


def assign_own(stream: Stream, rows: object) -> None:
    """Overwrites a stream with each rank's array of its own rows. All ranks call this together."""
    given = _dtypes.converted(_dlpack.on_host(rows), stream.dtype)
    dense = np.ascontiguousarray(np.broadcast_to(given, _own_shape(stream) + stream.dtype.shape))
    _core.upload_own(stream._use(writes=True), _dtypes.address_of(dense))


def own_numpy(stream: Stream) -> Array:
    """Waits, and returns a copy of this rank's own rows. All ranks call this together."""
    result = np.empty(_own_shape(stream), stream.dtype)
    _core.download_own(stream._use(), _dtypes.address_of(result))
    stream._hand_over()
    return result
