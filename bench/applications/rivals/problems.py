"""Sizes, inputs, timing and checksums, as in the applications' harness.h."""

from __future__ import annotations

import functools
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Array = Any  # a jax.Array or a torch.Tensor
Result = tuple[float, float]  # best milliseconds, checksum

SCALES = ("test", "cpu", "gpu")
scale_index = 0


def pick(test: int, cpu: int, gpu: int) -> int:
    return (test, cpu, gpu)[scale_index]


def mix(count: int, seed: int) -> NDArray[np.uint32]:
    h = np.arange(count, dtype=np.uint32)
    h += np.uint32(seed * 0x3C6EF35F % 2**32)
    for factor, shift in ((0x9E3779B1, 15), (0x85EBCA77, 13), (0xC2B2AE3D, 16)):
        h *= np.uint32(factor)
        h ^= h >> np.uint32(shift)
    return h


def noise(shape: tuple[int, ...], seed: int, low: float, span: float) -> Floats:
    v = (mix(int(np.prod(shape)), seed) >> np.uint32(8)).astype(np.float32)
    v *= np.float32(span / 2**24)
    v += np.float32(low)
    return v.reshape(shape)


def checksum(values: Any) -> float:
    v = np.abs(np.asarray(values)).ravel()
    whole = v.size // 7 * 7
    sums = np.einsum("ij->j", v[:whole].reshape(-1, 7), dtype=np.float64)
    sums[: v.size - whole] += v[whole:]
    return float(sums @ np.arange(1, 8))


def checksums(arrays: Iterable[Any]) -> float:
    return sum(checksum(a) for a in arrays)


@functools.cache
def kmeans_points() -> Floats:
    n = pick(4096, 1 << 18, 1 << 22)
    points = noise((n, 16), 8, -0.5, 1)
    points += noise((64, 16), 7, -0.5, 1)[mix(n, 9) % 64]
    return points


@functools.cache
def softmax_input() -> Floats:
    return noise((pick(48, 8192, 32768), pick(320, 2048, 2048)), 10, -4, 8)


def attention_inputs() -> tuple[Floats, Floats, Floats]:
    shape = (pick(160, 6144, 8192), 64)
    return noise(shape, 11, -2, 4), noise(shape, 12, -2, 4), noise(shape, 13, -1, 2)


@functools.cache
def harris_frames() -> list[NDArray[np.uint8]]:
    h, w, count = pick(64, 1536, 4096), pick(96, 2304, 6144), pick(3, 20, 20)
    scene = mix((h + count) * w, 14).view(np.uint8).reshape(h + count, w, 4)
    return [scene[f : f + h] for f in range(count)]


@functools.cache
def graph() -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    """Row starts, columns and out-degrees."""
    n, hub = pick(4096, 1 << 19, 1 << 22), pick(1000, 25000, 100000)
    lengths = np.minimum((8.2 * 65536 / np.sqrt(mix(n, 15) + 1.0)).astype(np.int64), hub)
    lengths[n // 16 :: n // 8] = hub
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    columns = (mix(int(starts[-1]), 16) % np.uint32(n)).astype(np.int32)
    return starts, columns, np.maximum(np.bincount(columns, minlength=n), 1).astype(np.float32)


def measure(call: Callable[[], Any], summarise: Callable[[Any], float]) -> Result:
    """`call` must wait for its result. Two warm-ups, then the best of three."""
    times: list[float] = []
    result = None
    for _ in range(5):
        result = None  # freed outside the timer
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times[2:]) * 1e3, summarise(result)


def harris_corners(
    frame: Array, floats: Callable[[Array], Array], pad: Callable[[Array], Array], xp: Any
) -> Array:
    """One frame, for either library. `pad` repeats the edges once."""
    h, w = frame.shape[:2]

    def window(a: Array) -> list[Array]:
        p = pad(a)
        return [p[dy : dy + h, dx : dx + w] for dy in range(3) for dx in range(3)]

    def box(a: Array) -> Array:
        first, *rest = window(a)
        for v in rest:
            first = first + v
        return first

    rgb = floats(frame)
    g = window((0.299 * rgb[..., 0] + 0.587 * rgb[..., 1] + 0.114 * rgb[..., 2]) * (1 / 255))
    ix = (g[2] + 2 * g[5] + g[8]) - (g[0] + 2 * g[3] + g[6])
    iy = (g[6] + 2 * g[7] + g[8]) - (g[0] + 2 * g[1] + g[2])
    xx, yy, xy = box(ix * ix), box(iy * iy), box(ix * iy)
    response = xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)
    most = response
    for v in window(response):
        most = xp.maximum(most, v)
    return xp.where((response >= most) & (response >= 10.0), response, 0.0)


def main(library: str, applications: Iterable[Callable[[], Result]]) -> None:
    """Takes `test|cpu|gpu [NAME...]`, and prints `NAME LIBRARY MILLISECONDS CHECKSUM` for each."""
    global scale_index
    if len(sys.argv) < 2 or sys.argv[1] not in SCALES:
        sys.exit(f"usage: {sys.argv[0]} test|cpu|gpu [NAME...]")
    scale_index = SCALES.index(sys.argv[1])
    for application in applications:
        if application.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            ms, total = application()
            print(f"{application.__name__} {library} {ms:.3f} {total:.6e}", flush=True)
