"""The wave loop whose gradient is timed, as both sides see it.

Each step is ``next = 2 now - before + speed² laplacian(now)``, from rest. The loss is the sum of
the last field's squares, and the gradient is by the first field and the speed.
"""

from problems import Floats, noise, pick


def steps() -> int:
    return pick(24, 240, 240)


def long_steps() -> int:
    return pick(200, 2000, 2000)


def inputs() -> tuple[Floats, Floats]:
    """The first field and the speed."""
    shape = (pick(64, 1024, 4096),) * 2
    return noise(shape, 31, -1, 2), noise(shape, 32, 0.3, 0.3)
