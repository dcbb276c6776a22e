"""The rows of `make bench` for gradients.

usage: gradients.py test|cpu|gpu
"""

import importlib.util
import math
import sys

import problems
import wave_problem
from report import HERE, lines_of, print_heading, print_row

import freshet as fr

SPEEDUPS = {"cpu": 1, "gpu": 2}  # that are required over JAX
MOST_FIELDS = 40


def run(script: str, scale: str, row: str, **environment: str) -> dict[str, list[str]]:
    """What it prints, by each line's first word."""
    lines = lines_of(sys.executable, HERE / script, scale, row, **environment)
    return {first: rest for first, *rest in lines}


def run_freshet(scale: str, row: str) -> tuple[float, float, float]:
    """Its time, its checksum, and its peak of memory in fields."""
    printed = run("wave_gradient.py", scale, row)
    return float(printed[row][1]), float(printed[row][2]), float(printed["fields"][0])


def compare(scale: str, border: str, ours: float, our_sum: float) -> bool:
    """Prints a row, and says whether the results agree."""
    name, is_gpu = f"{border} border, ms", fr.current_device().is_gpu
    printed = {}
    if importlib.util.find_spec("jax"):
        printed = run("wave_gradient_jax.py", scale, border, JAX_PLATFORMS="" if is_gpu else "cpu")
    if printed.get("platform") != ["gpu" if is_gpu else "cpu"]:
        print_row(name, ours, None, "no JAX", None)
        return True
    theirs, their_sum = map(float, printed[border][1:])
    print_row(name, ours, theirs, "JAX", theirs / SPEEDUPS[scale] if scale in SPEEDUPS else None)
    print(f"  JAX's best way: {printed['way'][0]}")
    if not (agrees := math.isclose(our_sum, their_sum, rel_tol=1e-4)):
        print(f"{border} DIFFERS: its checksum is {our_sum}, and {their_sum} in JAX")
    return agrees


def main(scale: str) -> int:
    problems.scale_index = problems.SCALES.index(scale)
    print_heading("Gradient of a wave")
    times, agrees = {}, True
    for border in ("clamped", "zero"):
        times[border], checksum, _ = run_freshet(scale, border)
        agrees &= compare(scale, border, times[border], checksum)
    ms, _, fields = run_freshet(scale, "long")
    steps, long_steps = wave_problem.steps(), wave_problem.long_steps()
    each = times["clamped"] * 1e3 / steps
    limit = 2 * each if scale in SPEEDUPS else None
    print_row(f"one of {long_steps}, us", ms * 1e3 / long_steps, each, f"one of {steps}", limit)
    print_row("their peak, fields", fields, None, "", MOST_FIELDS if limit else None)
    print()
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
