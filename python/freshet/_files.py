"""Streams to and from NumPy's files and PNG images."""

from __future__ import annotations

import functools
import os
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core, _dtypes, _joint_files, _lossless
from ._dtypes import Array, DType
from ._errors import FileError
from ._module import PathLike
from ._stream import Shape, Stream, require_stream, shape_without_components, stream


def load_npy(path: PathLike, dtype: DTypeLike | None = None) -> Stream:
    """A new stream from a .npy file, whose floats may be rounded to the `dtype`.

    FileError names an element that would overflow, or lose a fraction or an imaginary part.
    """
    return _load(path, None, dtype)


def load_npz(path: PathLike, name: str | None = None, dtype: DTypeLike | None = None) -> Stream:
    """The same for an array of a .npz file. The only one needs no name."""
    return _load(path, name, dtype)


def _load(path: PathLike, name: str | None, dtype: DTypeLike | None) -> Stream:
    element = None if dtype is None else _dtypes.canonical(dtype)
    if (descriptor := _core.open_on_ranks(_encoded(path))) >= 0:
        read = functools.partial(_read, name=name, element=element, mmap_mode="r")
        return _joint_files.load(_encoded(path), descriptor, read)
    try:
        array, element, _ = _read(path, name, element)
        array = _lossless.from_array(array, element)
    except Exception as error:  # a damaged file can raise nearly anything
        raise FileError(f"cannot load '{os.fspath(path)}': {error}") from error
    return stream(array, element)


def _read(
    path: PathLike, name: str | None, element: DType | None, mmap_mode: Literal["r"] | None = None
) -> tuple[Array, DType, Shape]:
    """The array, and the type and shape of its stream."""
    array = _array_in(path, name, mmap_mode)
    element = _dtypes.canonical(array.dtype) if element is None else element
    array = _lossless.split_complex(array, element)
    takes_two_axes = _dtypes.is_matrix(element.base) and not array.dtype.names
    shape = array.shape[:-2] if takes_two_axes else array.shape
    return array, element, shape_without_components(shape, element)


def _array_in(path: PathLike, name: str | None, mmap_mode: Literal["r"] | None) -> Array:
    loaded = np.load(path, mmap_mode)
    if isinstance(loaded, np.ndarray):
        return loaded
    with loaded:
        if name not in loaded.files and (name is not None or len(loaded.files) != 1):
            raise ValueError(f"name one of its arrays, which are {loaded.files}")
        return np.asarray(loaded[name or loaded.files[0]])


def save_npy(path: PathLike, source: Stream) -> None:
    """Waits, and saves the stream. An old file is replaced only once the new one is whole."""
    require_stream("save_npy", source)
    source.finish()
    _core.save_npy(_encoded(path), source._use(), _description(source.dtype), source.shape)
    source._hand_over()


def _description(dtype: DType, name: str = "", offset: int = 0) -> _core.TypeDescription:
    item = dtype.base
    members = [_description(at[0], each, at[1]) for each, at in (item.fields or {}).items()]
    return name, offset, "R" if members else item.kind, item.itemsize, list(dtype.shape), members


def _encoded(path: PathLike) -> bytes:
    """C would end the name at a null, and so mean another file."""
    if b"\0" in (name := os.fsencode(path)):
        raise ValueError(f"the path {path!r} has a null character")
    return name


def _pixel(dtype: DType) -> tuple[str, int, int]:
    number, count = _dtypes.numbers_in(dtype)
    if number not in (np.uint8, np.uint16, np.float32) or dtype.kind == "c":
        name = _dtypes.describe(dtype)
        raise TypeError(f"a pixel is a uint8, uint16 or float32, or a vector of them, not {name}")
    return number.kind, number.itemsize, count


def load_png(path: PathLike, dtype: DTypeLike = (np.uint8, (4,))) -> Stream:
    """Any PNG file as grey, grey and alpha, RGB or RGBA, top row first. Floats run from 0 to 1."""
    pixel = _dtypes.canonical(dtype)
    handle = _core.load_png(_encoded(path), *_pixel(pixel))
    return Stream(handle, pixel, tuple(handle.extents), _core.current_device())


def save_png(path: PathLike, image: Stream, palette: ArrayLike | None = None) -> None:
    """Waits, and saves the image. Its bytes may choose from a `palette` of up to 256 colours.

    A colour is three integers from 0 to 255, or three floats from 0 to 1.
    """
    require_stream("save_png", image)
    if image.ndim == 3 and not image.dtype.shape:
        image = image.reshape(image.shape[:2], (image.dtype, image.shape[2:]))
    elif image.shape != image._box.extents:
        image = image.copy()
    if palette is None:
        return _core.save_png(_encoded(path), image._use(), *_pixel(image.dtype))
    colours = _as_bytes(np.asarray(palette))
    if image.dtype != np.uint8 or colours.shape[1:] != (3,):
        raise TypeError("a palette has the shape (n, 3), and its image holds uint8")
    _core.save_paletted_png(_encoded(path), image._use(), colours.tobytes())


def _as_bytes(colours: Array) -> Array:
    scaled = np.rint(colours * 255.0) if colours.dtype.kind == "f" else colours
    if not np.all((scaled >= 0) & (scaled <= 255)):
        raise ValueError("a palette holds integers from 0 to 255, or floats from 0 to 1")
    return scaled.astype(np.uint8)
