"""The applications at which PyTorch is strong, in single precision."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from problems import (
    Array,
    Result,
    attention_inputs,
    checksums,
    graph,
    harris_corners,
    harris_frames,
    kmeans_points,
    main,
    measure,
    pick,
    softmax_input,
)


def tensor(values: Any) -> Array:
    return torch.from_numpy(np.ascontiguousarray(values)).to(
        "cuda" if torch.cuda.is_available() else "cpu"
    )


def run(program: Callable[[], Any]) -> Result:
    def wait() -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()

    def call() -> Any:
        result = program()
        wait()
        return result

    wait()
    return measure(
        call, lambda r: checksums(t.cpu().numpy() for t in (r if isinstance(r, list) else [r]))
    )


def kmeans() -> Result:
    points = tensor(kmeans_points())

    @torch.compile(fullgraph=True, dynamic=False)  # type: ignore[untyped-decorator]
    def step(points: Array, centres: Array) -> Array:
        labels = ((centres * centres).sum(1) - 2 * (points @ centres.T)).argmin(1)
        members = (labels[:, None] == torch.arange(64, device=points.device)).float()
        counts = members.sum(0)[:, None]
        return torch.where(counts > 0, members.T @ points / counts.clamp(min=1), centres)

    first = points[:64].clone()

    def program() -> Array:
        centres = first
        for _ in range(pick(3, 10, 10)):
            centres = step(points, centres)
        return centres

    return run(program)


def softmax() -> Result:
    x = tensor(softmax_input())
    betas = [tensor(np.array([1 + r / 16], np.float32)) for r in range(pick(2, 10, 10))]

    @torch.compile(fullgraph=True, dynamic=False)  # type: ignore[untyped-decorator]
    def step(x: Array, beta: Array) -> Array:
        return torch.nn.functional.layer_norm(torch.softmax(beta * x, 1), x.shape[1:], eps=1e-12)

    def program() -> Array:
        for beta in betas:
            y = step(x, beta)
        return y

    return run(program)


def attention() -> Result:
    # Four axes, or the fused kernel is not eligible.
    q, k, v = (tensor(a)[None, None] for a in attention_inputs())
    return run(lambda: torch.nn.functional.scaled_dot_product_attention(q, k, v))


def harris() -> Result:
    frames = [tensor(f) for f in harris_frames()]

    def pad(a: Array) -> Array:
        return torch.nn.functional.pad(a[None, None], (1, 1, 1, 1), mode="replicate")[0, 0]

    @torch.compile(dynamic=False)  # type: ignore[untyped-decorator]
    def detect(frame: Array) -> Array:
        return harris_corners(frame, lambda a: a.float(), pad, torch)

    return run(lambda: [detect(f) for f in frames])


def spmv() -> Result:
    starts, columns, degrees = (tensor(a) for a in graph())
    n = degrees.numel()
    # Rows are unsorted and may repeat a column, which a matrix-vector product does not mind.
    matrix = torch.sparse_csr_tensor(
        starts, columns, 1 / degrees[columns], (n, n), check_invariants=False
    )
    start, base = torch.full_like(degrees, 1 / n), torch.full_like(degrees, 0.15 / n)

    def program() -> Array:
        rank = start
        for _ in range(pick(5, 20, 20)):
            rank = torch.add(base, torch.mv(matrix, rank), alpha=0.85)
        return rank

    return run(program)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.set_float32_matmul_precision("highest")  # no TF32
    main("torch", [kmeans, softmax, attention, harris, spmv])
