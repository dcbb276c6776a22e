"""The matrices of kernels, as constants and element types."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar

import numpy as np

from . import _language
from ._dtypes import NAMES, Array, DType
from ._translate import kinds

M = TypeVar("M", bound="Matrix")


class Matrix:
    """Two to four rows of as many numbers. ``@`` is the product, and ``m[i, j]`` is in row i.

    A kernel may pass it to NumPy's `transpose`, `trace`, `diag`, `linalg.det`, `linalg.inv` and
    `linalg.solve`, and make one with `outer` or `diag`. In an array it is a struct with one member.
    """

    dtype: ClassVar[DType]
    _freshet_kind: ClassVar[kinds.Struct]
    row: Array

    def __init_subclass__(cls, of: str) -> None:
        cls._freshet_kind = kinds.matrix_of(kinds.Number(np.dtype(of), int(cls.__name__[-1])))
        cls.dtype = kinds.dtype_of(cls._freshet_kind)

    def __init__(self, *parts: Any) -> None:
        """From a square array, its rows, or all its numbers row by row. Without any, of zeros."""
        rows = self.dtype["row"]
        self.row = np.zeros(rows.shape, rows.base)
        given = np.array(parts[0] if len(parts) == 1 else parts or self.row, rows.base)
        if given.shape not in (rows.shape, (self.row.size,)):
            raise ValueError(f"a {type(self).__name__} cannot be made of the shape {given.shape}")
        self.row = given.reshape(rows.shape)

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        return np.array(self.row, dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.row.tolist()})"

    def _typed(self, numbers: Any) -> Any:
        if np.ndim(numbers) == 0:
            return float(numbers)
        if np.ndim(numbers) == 2:
            return type(self)(numbers)
        return getattr(_language, f"{NAMES[self.row.dtype]}{len(numbers)}")(*numbers)

    def __getitem__(self, at: int | tuple[int, int]) -> Any:
        return self._typed(self.row[at])

    def __setitem__(self, at: int | tuple[int, int], value: Any) -> None:
        self.row[at] = value

    @property
    def T(self: M) -> M:
        return type(self)(self.row.T)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Matrix) and np.array_equal(self.row, other.row)

    def __neg__(self: M) -> M:
        return type(self)(-self.row)

    def __add__(self: M, other: M) -> M:
        return type(self)(self.row + other.row)

    def __sub__(self: M, other: M) -> M:
        return type(self)(self.row - other.row)

    def __mul__(self: M, factor: float) -> M:
        return type(self)(self.row * float(factor))

    __rmul__ = __mul__

    def __truediv__(self: M, divisor: float) -> M:
        return type(self)(self.row / float(divisor))

    def __matmul__(self, other: Any) -> Any:
        return self._typed(self.row @ np.asarray(other))

    def __rmatmul__(self, other: Any) -> Any:
        return self._typed(np.asarray(other) @ self.row)


# fmt: off
class float2x2(Matrix, of="f4"): ...
class float3x3(Matrix, of="f4"): ...
class float4x4(Matrix, of="f4"): ...
class double2x2(Matrix, of="f8"): ...
class double3x3(Matrix, of="f8"): ...
class double4x4(Matrix, of="f8"): ...
# fmt: on
