"""Loading a NumPy file on all ranks together, so that each reads only its own rows."""

from __future__ import annotations

import math
import os
from collections.abc import Callable

from numpy.typing import DTypeLike

from . import _core, _dtypes
from ._dtypes import Array, DType
from ._stream import Stream, shape_without_components, stream, zeros


def load(
    path: bytes, descriptor: int, read: Callable[[str], Array], dtype: DTypeLike | None
) -> Stream:
    """`read` may map the file. What it or a conversion raises on one rank is an error on all."""
    try:
        array = read(f"/proc/self/fd/{descriptor}")  # the very file that the ranks have compared
    except Exception as error:  # a damaged file can raise nearly anything
        _core.finish_load(path, _text_of(error), None, 0)
        raise
    finally:
        os.close(descriptor)
    _core.finish_load(path, "", None, 0)

    element = _dtypes.canonical(array.dtype if dtype is None else dtype)
    shape = _shape_as(array, element)
    if math.prod(shape) <= 1:
        return stream(array, dtype)
    _dtypes.converted(array[:0], element)  # a type that cannot be converted fails as without ranks
    result = zeros(shape, element)
    first, count = _core.share_of(result._handle)
    axis = next(axis for axis, extent in enumerate(shape) if extent > 1)
    row = math.prod(shape[axis + 1 :])
    try:
        own = _dtypes.converted(array[(0,) * axis][first // row : (first + count) // row], element)
    except Exception as error:
        _core.finish_load(path, _text_of(error), None, 0)
        raise
    _core.finish_load(path, "", result._handle, _dtypes.address_of(own))
    return result


def _shape_as(array: Array, element: DType) -> tuple[int, ...]:
    """That of the stream, once vectors or matrices have taken their axes."""
    is_matrix = element.base.names == ("row",) and element.base[0].ndim == 2
    takes_two_axes = is_matrix and not array.dtype.names
    return shape_without_components(array.shape[:-2] if takes_two_axes else array.shape, element)


def _text_of(error: Exception) -> str:
    return str(error).encode(errors="replace").decode() or type(error).__name__
