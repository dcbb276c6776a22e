"""Seeded programs on streams that share arrays, against the same steps in NumPy.

`python test_random_programs.py FIRST END` runs more seeds.
"""

import os
import random
import subprocess
import sys

import numpy as np
from common import m, ramp, same

import freshet as fr


def run_program(seed):
    """Its loops may be replayed and run ahead, and the host changes arrays between them."""
    choose = random.Random(seed)
    size = choose.choice([64, 20_000])
    models = [ramp(size) % (i + 2) for i in range(4)]
    arrays = [models[0].copy(), np.repeat(models[1], 2)[::2]]
    streams = [*map(fr.from_dlpack, arrays), *map(fr.stream, models[2:])]
    if streams[2].__dlpack_device__()[0] == 1 and fr.current_device().backend != "opencl":
        arrays.append(np.from_dlpack(streams[2]))

    def step(kind, x, y, out, part):
        if kind == "call":
            m.axpy(-1, streams[x][part], streams[y][part], streams[out][part])
            models[out][part] = models[y][part] - models[x][part]
        elif kind == "whole":
            m.axpy(-1, streams[x], streams[y], streams[out])
            models[out] = models[y] - models[x]
        elif kind == "assign":
            streams[out].assign(streams[x])
            models[out] = models[x].copy()
        elif np.abs(models[x]).sum() < 2**24:
            assert float(m.total(streams[x])) == models[x].sum(), seed

    for _ in range(6):
        kinds = choose.choices(["call", "whole", "whole", "assign", "wait"], k=choose.randint(1, 4))
        parts = [slice(None), slice(3, -5)]
        body = [(kind, *choose.choices(range(4), k=3), choose.choice(parts)) for kind in kinds]
        for _ in range(choose.choice([1, 3, 25])):
            for each in body:
                step(*each)
        changed = choose.randrange(len(arrays))
        choose.choice([fr.finish, streams[changed].finish])()
        assert same(arrays[changed], models[changed]), seed
        arrays[changed][...] = models[changed] = ramp(size) % choose.randint(2, 9)
    for stream, model in zip(streams, models, strict=True):
        assert same(stream, model), seed


def test_random_programs_under_the_default_plan():
    environment = os.environ | {"FRESHET_PLAN": "auto"}
    subprocess.run([sys.executable, __file__, "0", "40"], env=environment, check=True)


if __name__ == "__main__":
    np.seterr(all="ignore")
    for each_seed in range(*map(int, sys.argv[1:])):
        run_program(each_seed)
