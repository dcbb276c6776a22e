"""Loading a NumPy file on all ranks together, so that each reads only its own rows."""

from __future__ import annotations

import math
import os
from collections.abc import Callable

from . import _core, _dtypes, _lossless
from ._dtypes import Array, DType
from ._stream import Shape, Stream, stream, zeros


def load(path: bytes, descriptor: int, read: Callable[[str], tuple[Array, DType, Shape]]) -> Stream:
    """`read` may map the file. What it or a conversion raises on one rank is an error on all."""
    try:
        # The very file that the ranks have compared.
        array, element, shape = read(f"/proc/self/fd/{descriptor}")
        if math.prod(shape) <= 1:
            array = _lossless.from_array(array, element)
    except Exception as error:  # a damaged file can raise nearly anything
        _core.finish_load(path, _text_of(error), None, 0)
        raise
    finally:
        os.close(descriptor)
    _core.finish_load(path, "", None, 0)

    if math.prod(shape) <= 1:
        return stream(array, element)
    result = zeros(shape, element)
    first, count = _core.share_of(result._handle)
    axis = next(axis for axis, extent in enumerate(shape) if extent > 1)
    row = math.prod(shape[axis + 1 :])
    rows = slice(first // row, (first + count) // row)
    try:
        own = _lossless.from_array(
            array[(slice(None),) * axis + (rows,)], element, (0,) * axis + (rows.start,)
        )
    except Exception as error:
        _core.finish_load(path, _text_of(error), None, 0)
        raise
    _core.finish_load(path, "", result._handle, _dtypes.address_of(own))
    return result


def _text_of(error: Exception) -> str:
    return str(error).encode(errors="replace").decode() or type(error).__name__
