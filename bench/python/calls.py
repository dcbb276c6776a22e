"""Prints the microseconds that one small call takes, with the work that it causes.

usage: calls.py freshet|warp cuda|cpu
"""

import sys
import time
from collections.abc import Callable

SIZE = 256


def with_freshet(_: str) -> Callable[[int], None]:
    import freshet as fr

    @fr.kernel
    def axpy(a: float, x: fr.In[float], y: fr.In[float], result: fr.Out[float]) -> None:
        result = a * x + y

    x = fr.stream([1] * SIZE, fr.float32)
    ys = [fr.zeros(SIZE) for _ in range(100)]

    def run(calls: int) -> None:
        for _ in range(calls // len(ys)):
            for y in ys:
                axpy(1.0, x, y, y)
        for y in ys:
            y.finish()

    return run


def with_warp(device: str) -> Callable[[int], None]:
    import warp as wp

    floats = wp.array(dtype=float)

    def axpy(a: float, x: floats, y: floats, result: floats) -> None:  # type: ignore[valid-type]
        i = wp.tid()
        result[i] = a * x[i] + y[i]  # type: ignore[index]

    kernel = wp.kernel(axpy)
    x = wp.ones(SIZE, dtype=float, device=device)
    ys = [wp.zeros(SIZE, dtype=float, device=device) for _ in range(100)]

    def run(calls: int) -> None:
        for _ in range(calls // len(ys)):
            for y in ys:
                wp.launch(kernel, SIZE, [1.0, x, y, y], device=device)
        wp.synchronize()

    return run


def main(library: str, device: str) -> None:
    run = {"freshet": with_freshet, "warp": with_warp}[library](device)
    calls, times = 20_000, []
    run(calls)
    end = time.perf_counter() + 1.5
    while time.perf_counter() < end:
        start = time.perf_counter()
        run(calls)
        times.append(time.perf_counter() - start)
    print(min(times) / calls * 1e6)


if __name__ == "__main__":
    main(*sys.argv[1:])
