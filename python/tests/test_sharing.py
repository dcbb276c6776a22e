"""Streams that share arrays give what NumPy would, whenever they are handed over."""

import os
import random

import numpy as np
import pytest
from common import m, ramp, same

import freshet as fr

SIZE = 4096


@pytest.mark.parametrize("first", [0, 1])
def test_neighbours_that_feed_each_other_fuse_and_finish_in_any_order(counted, first):
    array = ramp(2, SIZE)
    a, b = pair = [fr.from_dlpack(row) for row in array]
    for _ in range(4):
        m.axpy(0, a, b, a)
        m.axpy(1, a, b, b)
    pair[first].finish()
    assert counted().calls_fused >= 7
    assert same(array, [8 * ramp(2, SIZE)[1], 16 * ramp(2, SIZE)[1]])


@pytest.mark.parametrize("seed", range(int(os.environ.get("FRESHET_SHARING_PROGRAMS", "6"))))
def test_random_programs(seed):
    choose = random.Random(seed)
    memory = np.random.default_rng(seed).integers(-2, 3, 6 * SIZE).astype(np.float32)
    exported = fr.zeros(SIZE)
    export = np.from_dlpack(exported) if exported.device.backend in ("cpu", "check") else None
    model = memory.copy()
    parts = [np.s_[:SIZE], np.s_[SIZE : 2 * SIZE], np.s_[4 * SIZE :: 2], np.s_[4 * SIZE + 1 :: 2]]
    if seed % 2:
        parts += [np.s_[SIZE // 2 : SIZE // 2 + SIZE], np.s_[5 * SIZE :]]
    pairs = [(fr.from_dlpack(memory[part]), model[part]) for part in parts]
    pairs += [(stream, np.zeros(SIZE, np.float32)) for stream in (fr.zeros(SIZE), exported)]
    for _ in range(60):
        (x, want_x), (y, want_y), (r, want_r) = choose.choices(pairs, k=3)
        step = choose.randrange(20)
        if step == 0:
            assert same(x, want_x)
        elif step == 1:
            r.assign(x)
            want_r[...] = want_x.copy()
        elif step == 2:
            fr.finish()
            assert same(memory, model) and (export is None or same(export, pairs[-1][1]))
            memory %= 5
            model %= 5
        else:
            factor = choose.choice([-1, 0, 1])
            m.axpy(factor, x, y, r)
            want_r[...] = factor * want_x + want_y
    choose.shuffle(pairs)
    assert all(same(stream, want) for stream, want in pairs) and same(memory, model)
