"""Four programs in Python, each call for call like its twin in C++.

usage: applications.py test|cpu|gpu [NAME...]
"""

import math
import time
from collections.abc import Callable
from typing import Annotated

import numpy as np
import problems
from problems import Result, checksum, noise, pick

import freshet as fr


def best_ms(reset: Callable[[], object], run: Callable[[], object]) -> float:
    """As in harness.h: two warm-ups with a pause for compiles, then the best of three."""
    times = []
    for turn in range(5):
        reset()
        with fr.Timer() as timer:
            run()
        times.append(timer.seconds * 1e3)
        if turn == 0:
            time.sleep(1.5 * pick(0, 1, 1))
    return min(times[2:])


@fr.kernel
def diffuse(a: fr.Gather[float]) -> float:
    y, x = fr.index()
    return 0.2 * (a[y, x] + a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1])


def heat() -> Result:
    n, steps = pick(64, 4096, 8192), pick(24, 32, 240)
    start = noise((n, n), 3, 0, 1)
    a, b = fr.zeros((n, n)), fr.zeros((n, n))

    def run() -> None:
        nonlocal a, b
        for _ in range(steps):
            diffuse(a, b)
            a, b = b, a
        a.finish()

    return best_ms(lambda: a.assign(start), run), checksum(a)


@fr.kernel
def laplacian(p: fr.Gather[float]) -> float:
    y, x = fr.index()
    zero = fr.Border.ZERO
    return (
        4 * p[y, x]
        - fr.sample(p, (y, x - 1), zero)
        - fr.sample(p, (y, x + 1), zero)
        - fr.sample(p, (y - 1, x), zero)
        - fr.sample(p, (y + 1, x), zero)
    )


@fr.kernel
def multiply(a: fr.In[float], b: fr.In[float]) -> float:
    return a * b


@fr.kernel
def axpy(a: float, x: fr.In[float], y: fr.In[float]) -> float:
    return a * x + y


@fr.kernel
def total(x: fr.In[float], result: fr.Reduce[float]) -> None:
    result += x


def cg() -> Result:
    n, iterations = pick(64, 1024, 2048), pick(20, 200, 200)
    b = noise((n, n), 1, -0.5, 1)
    x, r, p, ap, product = (fr.zeros((n, n)) for _ in range(5))

    def reset() -> None:
        x.assign(np.zeros_like(b))
        r.assign(b)
        p.assign(b)

    def run() -> None:
        multiply(r, r, product)
        rr = total(product)
        for _ in range(iterations):
            laplacian(p, ap)
            multiply(p, ap, product)
            alpha = rr / total(product)
            axpy(alpha, p, x, x)
            axpy(-alpha, ap, r, r)
            multiply(r, r, product)
            earlier, rr = rr, total(product)
            axpy(rr / earlier, p, r, p)
        x.finish()

    return best_ms(reset, run), checksum(x)


@fr.struct
class Cell:
    f: Annotated[list[float], 9]


CX = (0, 1, 0, -1, 0, 1, -1, -1, 1)
CY = (0, 0, 1, 0, -1, 1, 1, -1, -1)
OPPOSITE = (0, 3, 4, 1, 2, 7, 8, 5, 6)
WEIGHT = (4 / 9, *[1 / 9] * 4, *[1 / 36] * 4)


@fr.kernel
def collide(cell: fr.In[Cell], omega: float, post: fr.Out[Cell]) -> None:
    rho = ux = uy = 0.0
    for q in range(9):
        rho += cell.f[q]
        ux += CX[q] * cell.f[q]
        uy += CY[q] * cell.f[q]
    ux /= rho
    uy /= rho
    for q in range(9):
        cu = CX[q] * ux + CY[q] * uy
        equilibrium = WEIGHT[q] * rho * (1 + 3 * cu + 4.5 * cu * cu - 1.5 * (ux * ux + uy * uy))
        post.f[q] = cell.f[q] + omega * (equilibrium - cell.f[q])


@fr.kernel
def propagate(post: fr.Gather[Cell], n: int, lid: float, cell: fr.Out[Cell]) -> None:
    y, x = fr.index()
    for q in range(9):
        sx, sy = x - CX[q], y - CY[q]
        if 0 <= sx < n and 0 <= sy < n:
            cell.f[q] = post[sy, sx].f[q]
        else:
            cell.f[q] = post[y, x].f[OPPOSITE[q]] + (6 * WEIGHT[q] * CX[q] * lid if sy == n else 0)


def lbm() -> Result:
    n, steps = pick(64, 512, 2048), pick(20, 50, 200)
    start = (noise((n, n, 1), 4, 0.875, 0.25) * np.array(WEIGHT, np.float32)).view(Cell)[..., 0]
    cells, post = fr.zeros((n, n), Cell), fr.zeros((n, n), Cell)

    def run() -> None:
        for _ in range(steps):
            collide(cells, 1.2, post)
            propagate(post, n, 0.1, cells)
        cells.finish()

    ms = best_ms(lambda: cells.assign(start), run)
    return ms, checksum(cells.numpy()["f"] @ np.array(CX, np.float32))


@fr.kernel
def highest(x: fr.In[float], most: fr.Reduce[float]) -> None:
    most = max(most, x)


@fr.kernel
def exponential(x: fr.In[float], most: fr.In[float], beta: float) -> float:
    return math.exp(beta * (x - most))


@fr.kernel
def divide(e: fr.In[float], row_sum: fr.In[float]) -> float:
    return e / row_sum


@fr.kernel
def deviation(p: fr.In[float], p_sum: fr.In[float], width: float) -> float:
    return (p - p_sum / width) ** 2


@fr.kernel
def normalise(p: fr.In[float], p_sum: fr.In[float], squares: fr.In[float], width: float) -> float:
    return (p - p_sum / width) * fr.rsqrt(squares / width + 1e-12)


def softmax() -> Result:
    x = fr.stream(problems.softmax_input())
    rows, width = x.shape
    e, p, squared, y = (fr.zeros_like(x) for _ in range(4))
    row_max, row_sum, p_sum, squares = (fr.zeros((rows, 1)) for _ in range(4))

    def run() -> None:
        for repeat in range(pick(2, 10, 10)):
            highest(x, row_max)
            exponential(x, row_max, 1 + repeat / 16, e)
            total(e, row_sum)
            divide(e, row_sum, p)
            total(p, p_sum)
            deviation(p, p_sum, width, squared)
            total(squared, squares)
            normalise(p, p_sum, squares, width, y)
        y.finish()

    return best_ms(lambda: None, run), checksum(y)


if __name__ == "__main__":
    problems.main("python", [heat, cg, lbm, softmax])
