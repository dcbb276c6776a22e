"""The gradient of a wave loop, with a default tape.

usage: wave_gradient.py test|cpu|gpu [clamped|zero|long...]
"""

import math
import sys
import time

import numpy as np
import problems
import wave_problem
from applications import best_ms
from problems import Result

import freshet as fr

m = fr.Module("""
#include <freshet/std/sample.br>

kernel void clamped(float before<>, float now[][], float speed<>, out float next<>) {
  int x = instance().x, y = instance().y;
  float bend = now[y][x - 1] + now[y][x + 1] + now[y - 1][x] + now[y + 1][x] - 4 * now[y][x];
  next = 2 * now[y][x] - before + speed * speed * bend;
}

kernel float at(float a[][], int x, int y) { return sample(a, int2(x, y), BORDER_ZERO); }

kernel void zero(float before<>, float now[][], float speed<>, out float next<>) {
  int x = instance().x, y = instance().y;
  float bend = at(now, x - 1, y) + at(now, x + 1, y) + at(now, x, y - 1) + at(now, x, y + 1) -
               4 * now[y][x];
  next = 2 * now[y][x] - before + speed * speed * bend;
}

kernel float square(float x<>) { return x * x; }
reduce void total(float x<>, reduce float sum<>) { sum += x; }
""")


def timed(step: fr.Kernel, steps: int) -> Result:
    """Of the loop and its gradient together. Also prints the peak of memory, in fields."""
    first, speed = map(fr.stream, wave_problem.inputs())
    found: list[fr.Stream] = []
    loss = fr.scalar(0.0)

    def run() -> None:
        nonlocal loss
        with fr.Tape() as tape:
            before, now, after = first.copy(), first.copy(), fr.zeros_like(first)
            for _ in range(steps):
                step(before, now, speed, after)
                before, now, after = now, after, before
            loss = m.total(m.square(now))
        found.extend(tape.gradient(loss, [first, speed]))
        for each in found:
            each.finish()

    # On a GPU it has a dozen sweeps, which take longer to compile than best_ms waits.
    if pause := problems.pick(0, 0, 5):
        run()
        time.sleep(pause)
    ms = best_ms(found.clear, run)
    print("fields", fr.stats().peak_device_bytes / first.nbytes)

    # The loss is quadratic in the first field, which checks a loop that no rival runs.
    along = np.vdot(found[0].numpy().astype(float), first.numpy())
    if not math.isclose(along, 2 * float(loss), rel_tol=1e-3):
        sys.exit(f"WRONG: the derivative along the first field is {along}, and the loss {loss}")
    return ms, problems.checksums(found)


def clamped() -> Result:
    return timed(m.clamped, wave_problem.steps())


def zero() -> Result:
    return timed(m.zero, wave_problem.steps())


def long() -> Result:
    return timed(m.clamped, wave_problem.long_steps())


if __name__ == "__main__":
    problems.main("freshet", [clamped, zero, long])
