"""The applications in idiomatic JAX, in single precision.

Stencil loops are unrolled by two, which spares XLA a copy of the state in each step.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from problems import (
    Array,
    Result,
    attention_inputs,
    checksum,
    checksums,
    graph,
    harris_corners,
    harris_frames,
    kmeans_points,
    main,
    measure,
    mix,
    noise,
    pick,
    softmax_input,
)


def run(
    program: Callable[..., Any], inputs: Iterable[Any], summarise: Callable[[Any], float] = checksum
) -> Result:
    arguments = jax.block_until_ready([jax.device_put(a) for a in inputs])
    compiled = jax.jit(program)
    return measure(lambda: jax.block_until_ready(compiled(*arguments)), summarise)


def neighbours(p: Array) -> tuple[Array, Array, Array, Array]:
    """West, east, north and south of the interior of `p`."""
    return p[1:-1, :-2], p[1:-1, 2:], p[:-2, 1:-1], p[2:, 1:-1]


def cg() -> Result:
    n, iterations = pick(64, 1024, 2048), pick(20, 200, 200)

    def step(_: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        x, r, p, rr = state
        west, east, north, south = neighbours(jnp.pad(p, 1))
        ap = 4 * p - west - east - north - south
        alpha = rr / jnp.sum(p * ap)
        r = r - alpha * ap
        following = jnp.sum(r * r)
        return x + alpha * p, r, r + following / rr * p, following

    def program(b: Array) -> Array:
        return lax.fori_loop(0, iterations, step, (jnp.zeros_like(b), b, b, jnp.sum(b * b)))[0]

    return run(program, [noise((n, n), 1, -0.5, 1)])


def multigrid() -> Result:
    n, cycles = pick(64, 2048, 4096), pick(2, 10, 10)

    def stencil(u: Array) -> Array:
        m = u.shape[0]
        y, x = jnp.arange(m)[:, None], jnp.arange(m)[None, :]
        west, east, north, south = neighbours(jnp.pad(u, 1))
        return (
            4 * u
            - jnp.where(x > 0, west, -u)
            - jnp.where(x < m - 1, east, -u)
            - jnp.where(y > 0, north, -u)
            - jnp.where(y < m - 1, south, -u)
        )

    def cycle(u: Array, f: Array, unroll: bool) -> Array:
        m = u.shape[0]
        h2 = 1 / m**2

        def smooth(_: Array, v: Array) -> Array:
            return v + 0.2 * (h2 * f - stencil(v))

        if m == 4:
            return lax.fori_loop(0, 16, smooth, u, unroll=2)
        u = lax.fori_loop(0, 3, smooth, u, unroll=unroll)
        coarse = (f - stencil(u) / h2).reshape(m // 2, 2, m // 2, 2).mean(axis=(1, 3))
        correction = cycle(jnp.zeros_like(coarse), coarse, unroll)
        return lax.fori_loop(
            0, 3, smooth, u + correction.repeat(2, axis=0).repeat(2, axis=1), unroll=unroll
        )

    def program(f: Array, unroll: bool) -> Array:
        return lax.fori_loop(0, cycles, lambda _, u: cycle(u, f, unroll), jnp.zeros_like(f))

    # XLA's CPU back end is very slow on unrolled smoothers. On a GPU, the faster form counts.
    f = noise((n, n), 2, -0.5, 1)
    forms = [False] if jax.default_backend() == "cpu" else [False, True]
    return min(run(functools.partial(program, unroll=form), [f]) for form in forms)


def jacobi() -> Result:
    n, iterations = pick(64, 1536, 4096), pick(20, 300, 300)

    # A while_loop, since the stopping test needs the change in every iteration.
    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        a, _, it = state
        west, east, north, south = neighbours(a)
        inner = 0.25 * (west + east + north + south)
        return a.at[1:-1, 1:-1].set(inner), jnp.max(jnp.abs(inner - a[1:-1, 1:-1])), it + 1

    def program(a: Array) -> Array:
        return lax.while_loop(
            lambda s: (s[2] < iterations) & (s[1] > 1e-6), step, (a, jnp.float32(1), 0)
        )

    return run(program, [noise((n, n), 3, 0, 1)], lambda s: checksum(s[0]) + float(s[1]) * n * n)


def lbm() -> Result:
    n, steps, omega, lid = pick(64, 512, 2048), pick(20, 50, 200), 1.2, 0.1
    cx, cy = (0, 1, 0, -1, 0, 1, -1, -1, 1), (0, 0, 1, 0, -1, 1, 1, -1, -1)
    opposite = (0, 3, 4, 1, 2, 7, 8, 5, 6)
    weight = (4 / 9,) + (1 / 9,) * 4 + (1 / 36,) * 4

    def step(_: Array, f: list[Array]) -> list[Array]:
        y, x = jnp.arange(n)[:, None], jnp.arange(n)[None, :]
        rho = sum(f[1:], f[0])
        ux = (f[1] - f[3] + f[5] - f[6] - f[7] + f[8]) / rho
        uy = (f[2] - f[4] + f[5] + f[6] - f[7] - f[8]) / rho
        post = []
        for q in range(9):
            cu = cx[q] * ux + cy[q] * uy
            equilibrium = weight[q] * rho * (1 + 3 * cu + 4.5 * cu * cu - 1.5 * (ux * ux + uy * uy))
            post.append(f[q] + omega * (equilibrium - f[q]))
        moved = [post[0]]
        for q in range(1, 9):
            sx, sy = x - cx[q], y - cy[q]
            bounced = post[opposite[q]] + jnp.where(sy == n, 6 * weight[q] * cx[q] * lid, 0.0)
            pulled = jnp.pad(post[q], 1)[1 - cy[q] : 1 - cy[q] + n, 1 - cx[q] : 1 - cx[q] + n]
            moved.append(jnp.where((sx >= 0) & (sx < n) & (sy >= 0) & (sy < n), pulled, bounced))
        return moved

    density = noise((n, n), 4, 0.875, 0.25)
    return run(
        lambda *f: lax.fori_loop(0, steps, step, list(f), unroll=2),
        [np.float32(w) * density for w in weight],
        lambda f: checksum(f[1] - f[3] + f[5] - f[6] - f[7] + f[8]),
    )


def fdtd() -> Result:
    n, steps, c = pick(24, 128, 256), pick(16, 50, 50), 0.5
    X, Y, Z = 2, 1, 0

    def forward(a: Array, axis: int) -> Array:
        return lax.pad(a, 0.0, [(-1, 1, 0) if k == axis else (0, 0, 0) for k in range(3)]) - a

    def backward(a: Array, axis: int) -> Array:
        return a - lax.pad(a, 0.0, [(1, -1, 0) if k == axis else (0, 0, 0) for k in range(3)])

    def program(source: Array, *fields: Array) -> Array:
        def step(t: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
            ex, ey, ez, hx, hy, hz = state
            z, y, x = (lax.broadcasted_iota(jnp.int32, (n, n, n), k) for k in range(3))
            ch = jnp.where((x < n - 1) & (y < n - 1) & (z < n - 1), c, 0.0)
            ce = jnp.where((x > 0) & (y > 0) & (z > 0), c, 0.0)
            hx -= ch * (forward(ez, Y) - forward(ey, Z))
            hy -= ch * (forward(ex, Z) - forward(ez, X))
            hz -= ch * (forward(ey, X) - forward(ex, Y))
            ex += ce * (backward(hz, Y) - backward(hy, Z))
            ey += ce * (backward(hx, Z) - backward(hz, X))
            ez += ce * (backward(hy, X) - backward(hx, Y))
            return ex, ey, ez.at[n // 2, n // 2, n // 2].set(source[t]), hx, hy, hz

        return lax.fori_loop(0, steps, step, fields, unroll=2)

    source = (100 * np.sin(0.3 * np.arange(1, steps + 1))).astype(np.float32)
    zeros = np.zeros((n, n, n), np.float32)
    ez = noise((n, n, n), 5, -0.0078125, 0.015625)
    return run(program, [source, zeros, zeros, ez, zeros, zeros, zeros], checksums)


def srad() -> Result:
    n, iterations = pick(64, 2048, 4096), pick(10, 50, 50)

    def step(_: Array, j: Array) -> Array:
        mean = jnp.mean(j)
        q0 = (jnp.mean(j * j) - mean * mean) / (mean * mean)
        west, east, north, south = (v - j for v in neighbours(jnp.pad(j, 1, mode="edge")))
        gradient = (north * north + south * south + west * west + east * east) / (j * j)
        laplacian = (north + south + west + east) / j
        q = (0.5 * gradient - 0.0625 * laplacian * laplacian) / (1 + 0.25 * laplacian) ** 2
        c = jnp.clip(1 / (1 + (q - q0) / (q0 * (1 + q0))), 0, 1)
        around = neighbours(jnp.pad(c, 1, mode="edge"))
        return j + 0.125 * (c * north + around[3] * south + c * west + around[1] * east)

    start = noise((n, n), 6, 0.5, 1)
    squares = np.arange(n) // 16
    start[(squares[:, None] + squares) % 2 == 1] *= 4
    return run(
        lambda j: lax.fori_loop(0, iterations, step, j, unroll=2),
        [start],
        lambda j: checksum(np.asarray(j) - start),
    )


def kmeans() -> Result:
    iterations = pick(3, 10, 10)

    # Both halves are matrix products, the usual way: a scatter-add would fight over 64 rows.
    def program(points: Array) -> Array:
        def step(_: Array, centres: Array) -> Array:
            labels = jnp.argmin(
                jnp.sum(centres * centres, axis=1) - 2 * (points @ centres.T), axis=1
            )
            members = jax.nn.one_hot(labels, 64, dtype=jnp.float32)
            counts = members.sum(axis=0)[:, None]
            return jnp.where(counts > 0, members.T @ points / jnp.maximum(counts, 1), centres)

        return lax.fori_loop(0, iterations, step, points[:64])

    return run(program, [kmeans_points()])


def softmax() -> Result:
    repeats = pick(2, 10, 10)

    def program(x: Array) -> Array:
        def step(repeat: Array, _: Array) -> Array:
            p = jax.nn.softmax((1 + repeat.astype(jnp.float32) / 16) * x, axis=1)
            d = p - p.mean(axis=1, keepdims=True)
            return d * lax.rsqrt((d * d).mean(axis=1, keepdims=True) + 1e-12)

        return lax.fori_loop(0, repeats, step, jnp.zeros_like(x))

    return run(program, [softmax_input()])


def attention() -> Result:
    return run(lambda q, k, v: jax.nn.softmax(q @ k.T / 8, axis=1) @ v, attention_inputs())


def harris() -> Result:
    # Frames are independent, so one jitted call for each, with no wait, stack or copy.
    detect = jax.jit(
        lambda f: harris_corners(
            f, lambda a: a.astype(jnp.float32), lambda a: jnp.pad(a, 1, mode="edge"), jnp
        )
    )
    frames = jax.block_until_ready([jax.device_put(f) for f in harris_frames()])
    return measure(lambda: jax.block_until_ready([detect(f) for f in frames]), checksums)


def spmv() -> Result:
    starts, columns, degrees = graph()
    n, iterations = degrees.size, pick(5, 20, 20)

    def program(rows: Array, columns: Array, degrees: Array) -> Array:
        def step(_: Array, rank: Array) -> Array:
            shares = (rank / degrees).at[columns].get(mode="promise_in_bounds")
            return 0.15 / n + 0.85 * jax.ops.segment_sum(shares, rows, n, indices_are_sorted=True)

        return lax.fori_loop(0, iterations, step, jnp.full(n, 1 / n, jnp.float32))

    return run(
        program, [np.repeat(np.arange(n, dtype=np.int32), np.diff(starts)), columns, degrees]
    )


def nbody() -> Result:
    n, steps, dt = pick(512, 12288, 65536), 5, 0.01

    def program(position: Array, mass: Array) -> Array:  # position is (3, n)
        def step(_: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
            p, v = state
            p = p + dt / 2 * v

            def pull(me: Array) -> Array:
                dx, dy, dz = p[0] - me[0], p[1] - me[1], p[2] - me[2]
                inverse = lax.rsqrt(dx * dx + dy * dy + dz * dz + 1e-3)
                s = mass * inverse * inverse * inverse
                return jnp.stack([jnp.sum(dx * s), jnp.sum(dy * s), jnp.sum(dz * s)])

            # In batches, which bounds the memory if XLA stores the pairs.
            v = v + dt * lax.map(pull, p.T, batch_size=pick(256, 256, 8192)).T
            return p + dt / 2 * v, v

        return lax.fori_loop(0, steps, step, (position, jnp.zeros_like(position)))[1].T

    start = noise((n, 4), 17, -1, 2)
    return run(program, [np.ascontiguousarray(start[:, :3].T), (start[:, 3] + 2) / (2 * n)])


def water() -> Result:
    n, steps = pick(64, 1024, 4096), pick(20, 50, 50)

    def flux(q: list[Array], along: int) -> list[Array]:
        speed = q[along] / q[0]
        return [q[along]] + [
            q[k] * speed + (4.9 * q[0] * q[0] if k == along else 0) for k in (1, 2)
        ]

    def step(_: Array, q: list[Array]) -> list[Array]:
        fastest = jnp.max(jnp.maximum(abs(q[1]), abs(q[2])) / q[0] + jnp.sqrt(9.8 * q[0]))
        west, east, north, south = (
            list(side) for side in zip(*(neighbours(jnp.pad(f, 1, "wrap")) for f in q), strict=True)
        )
        fw, fe, gn, gs = flux(west, 1), flux(east, 1), flux(north, 2), flux(south, 2)
        return [
            0.25 * (west[k] + east[k] + north[k] + south[k])
            - 0.2 / fastest * (fe[k] - fw[k] + gs[k] - gn[k])
            for k in range(3)
        ]

    still = np.zeros((n, n), np.float32)
    return run(
        lambda *q: lax.fori_loop(0, steps, step, list(q), unroll=2),
        [noise((n, n), 18, 1, 1), still, still],
        lambda q: checksum(q[1]),
    )


def regression() -> Result:
    samples, features, steps = pick(512, 1 << 17, 1 << 20), pick(48, 200, 200), pick(5, 20, 20)

    def program(x: Array, labels: Array) -> Array:
        def step(_: Array, w: Array) -> Array:
            return w - 4 / samples * ((jax.nn.sigmoid(x @ w) - labels) @ x)

        return lax.fori_loop(0, steps, step, jnp.zeros(features, jnp.float32))

    x = noise((samples, features), 19, -1, 2)
    return run(program, [x, (x[:, 0] + x[:, 1] > x[:, 2]).astype(np.float32)])


def routes() -> Result:
    n = pick(96, 1024, 2048)

    def program(d: Array) -> Array:
        return lax.fori_loop(
            0, n, lambda k, d: jnp.minimum(d, d[:, k, None] + d[None, k, :]), d, unroll=2
        )

    lengths = (1 + mix(n * n, 20) % 100000).astype(np.int32).reshape(n, n)
    np.fill_diagonal(lengths, 0)
    return run(program, [lengths])


def tomography() -> Result:
    n, views = pick(48, 512, 2048), pick(30, 360, 1440)

    def program(sinogram: Array, ramp: Array, cosines: Array, sines: Array) -> Array:
        filtered = sinogram @ ramp[abs(jnp.arange(n)[:, None] - jnp.arange(n))]
        centred = jnp.arange(n, dtype=jnp.float32) - n / 2

        def add_view(v: Array, image: Array) -> Array:
            t = 0.7 * (centred * cosines[v] + centred[:, None] * sines[v]) + n / 2
            low = jnp.floor(t)
            left, right = (
                filtered[v].at[low.astype(jnp.int32) + k].get(mode="clip") for k in (0, 1)
            )
            return image + left + (t - low) * (right - left)

        return lax.fori_loop(0, views, add_view, jnp.zeros((n, n), jnp.float32), unroll=10)

    distance = np.arange(n)
    ramp = np.where(
        distance % 2, -1 / (np.pi * np.maximum(distance, 1)) ** 2, 0.25 * (distance == 0)
    )
    angles = np.pi * np.arange(views) / views
    tables = (table.astype(np.float32) for table in (ramp, np.cos(angles), np.sin(angles)))
    return run(program, [noise((views, n), 21, 0, 1), *tables])


if __name__ == "__main__":
    jax.config.update("jax_default_matmul_precision", "highest")
    main(
        "jax",
        [
            cg,
            multigrid,
            jacobi,
            lbm,
            fdtd,
            srad,
            kmeans,
            softmax,
            attention,
            harris,
            spmv,
            nbody,
            water,
            regression,
            routes,
            tomography,
        ],
    )
