"""Recovers a hidden map of the speed of sound from recordings, by the gradient of the simulation.

usage: python inversion.py [SIZE [ROUNDS [PNG]]]
"""

import math
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import freshet as fr

SHOTS, SENSORS, WATER = 7, 48, 0.5

m = fr.load(Path(__file__).with_name("inversion.br"))


def pulse(step: int, size: int) -> float:
    """Ricker's wavelet."""
    phase = math.pi * (step / (10 + size / 8) - 1)
    return (1 - 2 * phase**2) * math.exp(-(phase**2))


def simulate(speed: fr.Stream) -> fr.Stream:
    """What each sensor hears at each step of each shot."""
    size = speed.shape[-1]
    steps = 2 * size + 16
    source, sponge, before, now = (fr.zeros((SHOTS, size, size)) for _ in range(4))
    heard = fr.zeros((SHOTS, steps, SENSORS))
    m.set_stage(size, SHOTS, source, sponge)
    for step in range(steps):
        m.advance(before, now, speed, sponge, source, pulse(step, size), before)
        before, now = now, before
        m.listen(now, size, SENSORS, heard[:, step : step + 1])
    return heard


def squared_distance(a: fr.Stream, b: fr.Stream) -> fr.Scalar:
    squares = fr.zeros_like(a)
    m.compare(a, b, squares)
    total: fr.Scalar = m.total(squares)
    return total


def recover(recorded: fr.Stream, size: int, rounds: int) -> tuple[fr.Stream, list[float]]:
    """The map, and the misfit in each round."""
    speed, drift, nothing = (fr.zeros((1, size, size)) for _ in range(3))
    speed.assign(WATER)
    misfits = []
    for turn in range(rounds):
        with fr.Tape() as tape:
            misfit = squared_distance(simulate(speed), recorded)
        gradient = tape.gradient(misfit, speed)

        norm, stride = squared_distance(gradient, nothing), 0.002 * (1 - turn / rounds)
        m.descend(gradient, norm, stride, size, drift, speed, drift, speed)
        misfits.append(misfit)
    return speed, list(map(float, misfits))


def draw(hidden: fr.Stream, recorded: fr.Stream, found: fr.Stream, path: str) -> None:
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(9, 3.2), layout="constrained")
    for axes, speed, title in ((left, hidden, "Hidden"), (right, found, "Recovered")):
        axes.imshow(speed[0], cmap="RdBu_r", vmin=0.88 * WATER, vmax=1.12 * WATER)
        axes.set(title=title, xticks=[], yticks=[])
    middle.imshow(np.tanh(recorded[0]), cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    middle.set(title="Recorded in one shot", xlabel="sensor", ylabel="step")
    figure.savefig(path)
    print("wrote", path)


def main(size: int = 128, rounds: int = 40, path: str = "inversion.png") -> float:
    """Returns the share of the first guess's error that is left."""
    if not 24 <= size <= 2048 or rounds < 10:
        sys.exit("the size must be from 24 to 2048, and there must be at least 10 rounds")
    hidden = fr.zeros((1, size, size))
    m.hide_body(WATER, size, hidden)
    recorded = simulate(hidden)
    found, misfits = recover(recorded, size, rounds)

    left = np.linalg.norm(found.numpy() - hidden.numpy()) / np.linalg.norm(hidden.numpy() - WATER)
    print(f"the misfit fell from {misfits[0]:.4g} to {misfits[-1]:.4g}")
    print(f"{left:.1%} of the map's error is left")
    if not left < 0.35:
        sys.exit("WRONG: less than 35% should be left")
    draw(hidden, recorded, found, path)
    return float(left)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])  # type: ignore[arg-type]
