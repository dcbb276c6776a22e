"""The functions of kernels that `math`, `cmath` and NumPy lack. The host cannot call them."""

from __future__ import annotations

from typing import Any, TypeVar

from ._language import Border, Gather, Scatter, Vector, only_in_kernels

T = TypeVar("T")
V = TypeVar("V", bound=Vector[Any])


def index() -> Any:
    """This instance's position: an int along one axis, and otherwise a tuple, slowest first."""
    raise only_in_kernels("index()")


def sample(source: Gather[T], at: int | tuple[int, ...], border: Border | int) -> T:
    """``source[at]``, at any distance outside a gather of up to three axes."""
    raise only_in_kernels("sample()")


def bilinear(
    image: Gather[Any], at: tuple[float, float], border: Border | int = Border.CLAMP
) -> Any:
    """A blend of the four elements around ``(y, x)``. Integers blend into floats."""
    raise only_in_kernels("bilinear()")


class Random:
    """A sequence of its own for each seed, step and position, so no state is kept between calls.

    The position is the instance's, unless one is given.
    """

    def __init__(
        self, seed: int, step: int = 0, position: int | tuple[int, ...] | None = None
    ) -> None:
        raise only_in_kernels("Random")

    def bits(self) -> int:
        """A uint32."""
        raise NotImplementedError

    def below(self, bound: int) -> int:
        """From 0 to ``bound - 1``."""
        raise NotImplementedError

    def uniform(self) -> float:
        """From 0 up to but not including 1."""
        raise NotImplementedError

    def normal(self) -> float:
        """Of mean 0 and variance 1."""
        raise NotImplementedError


def rsqrt(x: T) -> T:
    """``1 / sqrt(x)``."""
    raise only_in_kernels("rsqrt()")


def exp10(x: T) -> T:
    """``10 ** x``."""
    raise only_in_kernels("exp10()")


def frac(x: T) -> T:
    """``x - floor(x)``."""
    raise only_in_kernels("frac()")


def fma(a: T, b: T, c: T) -> T:
    """``a * b + c`` in one rounding."""
    raise only_in_kernels("fma()")


def clamp(x: T, low: T | float, high: T | float) -> T:
    """The nearest value from `low` to `high`."""
    raise only_in_kernels("clamp()")


def saturate(x: T) -> T:
    """The nearest value from 0 to 1."""
    raise only_in_kernels("saturate()")


def lerp(a: T, b: T, t: T | float) -> T:
    """``a + t * (b - a)``."""
    raise only_in_kernels("lerp()")


def smoothstep(low: T | float, high: T | float, x: T) -> T:
    """Rises smoothly from 0 at `low` to 1 at `high`."""
    raise only_in_kernels("smoothstep()")


def dot(a: Vector[T], b: Vector[T]) -> T:
    """The sum of the components' products."""
    raise only_in_kernels("dot()")


def cross(a: V, b: V) -> V:
    """Of vectors with three components."""
    raise only_in_kernels("cross()")


def length(v: Vector[Any]) -> float:
    """The Euclidean norm."""
    raise only_in_kernels("length()")


def normalize(v: V) -> V:
    """``v / length(v)``."""
    raise only_in_kernels("normalize()")


def clz(x: int) -> int:
    """The leading zeros, of 32 or 64 bits."""
    raise only_in_kernels("clz()")


def ctz(x: int) -> int:
    """The trailing zeros, of 32 or 64 bits."""
    raise only_in_kernels("ctz()")


def mulhi(a: int, b: int) -> int:
    """The upper half of the product."""
    raise only_in_kernels("mulhi()")


def bit_cast(x: object, dtype: type[T]) -> T:
    """The same bytes as a number or a vector of the same size."""
    raise only_in_kernels("bit_cast()")


def atomic_add(target: Scatter[T], at: int | tuple[int, ...], value: T) -> T:
    """Adds to ``target[at]`` in one step, and returns what that held."""
    raise only_in_kernels("atomic_add()")


def atomic_min(target: Scatter[T], at: int | tuple[int, ...], value: T) -> T:
    """Likewise keeps the lesser. Any number replaces a NaN, and -0 is less than +0."""
    raise only_in_kernels("atomic_min()")


def atomic_max(target: Scatter[T], at: int | tuple[int, ...], value: T) -> T:
    """Likewise keeps the greater."""
    raise only_in_kernels("atomic_max()")


def atomic_exchange(target: Scatter[int], at: int | tuple[int, ...], value: int) -> int:
    """Likewise stores the integer."""
    raise only_in_kernels("atomic_exchange()")


def atomic_compare_exchange(
    target: Scatter[int], at: int | tuple[int, ...], expected: int, value: int
) -> int:
    """Likewise stores the integer, but only in place of `expected`."""
    raise only_in_kernels("atomic_compare_exchange()")
