import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import m, same

import freshet as fr


@pytest.fixture
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("step", [1, 2])
def test_one_threads_finish_loses_no_write_of_another(frequent_switches, step):
    def work(start):
        for _ in range(40):
            array = np.zeros(4 * step, np.float32)[::step]
            shared = fr.from_dlpack(array)
            shared[...] = [start] * 4
            m.axpy(1, shared, shared, shared)
            m.axpy(1, shared, shared, shared)
            fr.inclusive_sum(shared, out=shared)
            fr.finish()
            assert same(array, 4 * start * np.arange(1, 5))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 5)))
