"""The gradient of the wave loop by `jax.grad`, written in several ways, of which the best counts.

usage: wave_gradient_jax.py test|cpu|gpu [clamped|zero...]
"""

import itertools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import problems
import wave_problem
from jax import lax
from problems import Array, Result, pick

State = tuple[Array, Array]

CHECKPOINTS = ("none", "steps", "blocks")  # a block has about the root of the steps


def padded(u: Array, border: str) -> Array:
    p = jnp.pad(u, 1, mode=border)
    return p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1]


def joined(u: Array, border: str) -> Array:
    def edge(line: Array) -> Array:
        return line if border == "edge" else jnp.zeros_like(line)

    return (
        jnp.hstack([edge(u[:, :1]), u[:, :-1]])
        + jnp.hstack([u[:, 1:], edge(u[:, -1:])])
        + jnp.vstack([edge(u[:1]), u[:-1]])
        + jnp.vstack([u[1:], edge(u[-1:])])
    )


class Way(NamedTuple):
    checkpoints: str
    unroll: int  # two spares XLA a copy of the state, but may make it fuse too much
    neighbours: Callable[[Array, str], Array] = padded

    def __str__(self) -> str:
        return f"{self.checkpoints},unroll={self.unroll},{self.neighbours.__name__}"


def loss(first: Array, speed: Array, border: str, way: Way) -> Array:
    def step(state: State, _: None) -> tuple[State, None]:
        before, now = state
        bend = way.neighbours(now, border) - 4 * now
        return (now, 2 * now - before + speed * speed * bend), None

    def repeated(body: Any, count: int, unroll: int) -> Any:
        return lambda state, _: lax.scan(body, state, length=count, unroll=unroll)

    steps = wave_problem.steps()
    if way.checkpoints == "blocks":
        length = next(n for n in range(math.isqrt(steps), steps + 1) if steps % n == n % 2 == 0)
        block = jax.checkpoint(repeated(step, length, way.unroll), prevent_cse=False)
        loop = repeated(block, steps // length, 1)
    else:
        body = jax.checkpoint(step, prevent_cse=False) if way.checkpoints == "steps" else step
        loop = repeated(body, steps, way.unroll)
    (_, last), _ = loop((first, first), None)
    return jnp.sum(last * last)


def best(border: str) -> Result:
    """Also prints the time of each way that fits in memory, and then the fastest way."""
    inputs = jax.block_until_ready(jax.device_put(wave_problem.inputs()))
    runs: dict[Way, Callable[[], Any]] = {}
    times: dict[Way, float] = {}

    def attempt(way: Way) -> None:
        gradient = jax.jit(jax.grad(lambda first, speed: loss(first, speed, border, way), (0, 1)))
        try:
            compiled = gradient.lower(*inputs).compile()
            runs[way] = lambda: jax.block_until_ready(compiled(*inputs))
            for _ in range(pick(1, 1, 3)):
                start = time.perf_counter()
                runs[way]()
                times[way] = min(times.get(way, math.inf), time.perf_counter() - start)
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
        else:
            print(f"{way} {times[way] * 1e3:.3f}", flush=True)

    def fastest() -> Way:
        return min(times, key=times.__getitem__)

    for checkpoints, unroll in itertools.product(CHECKPOINTS, (1, 2)):
        attempt(Way(checkpoints, unroll))
    for checkpoints in CHECKPOINTS:
        attempt(Way(checkpoints, fastest().unroll, joined))
    print("way", fastest())
    ms, checksum = problems.measure(runs[fastest()], problems.checksums)
    return min(ms, times[fastest()] * 1e3), checksum


def clamped() -> Result:
    return best("edge")


def zero() -> Result:
    return best("constant")


if __name__ == "__main__":
    print("platform", jax.default_backend())
    problems.main("jax", [clamped, zero])
