import math
import pickle

import pytest
from common import ramp

import freshet as fr


def test_integers_keep_every_digit():
    large = 2**62 + 1
    assert math.floor(fr.scalar(large)) == math.ceil(fr.scalar(large)) == large
    assert (math.floor(fr.scalar(-1.5)), math.ceil(fr.scalar(-1.5))) == (-2, -1)
    assert divmod(fr.scalar(-7), 2) == (-4, 1)
    assert (fr.scalar(3) << 2, 16 >> fr.scalar(3)) == (12, 2)


def test_an_integer_beyond_any_float_overflows():
    with pytest.raises(OverflowError):
        fr.scalar(1.0) * 10**400


def test_a_pickled_summary_is_still_one():
    assert pickle.loads(pickle.dumps(fr.summarise(fr.stream(ramp(5))))).mean == 2
