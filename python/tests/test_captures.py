"""What a kernel takes from the Python around it keeps Python's meaning, or is refused."""

import functools

import numpy as np
import pytest
from common import ramp, same

import freshet as fr


def test_a_helper_keeps_its_decorators():
    def negated(function):
        @functools.wraps(function)
        def wrapper(value):
            return -function(value)

        return wrapper

    @functools.cache
    @negated
    def following(x):
        return x + 1

    @fr.kernel
    def apply(a: fr.In[float]) -> float:
        return following(a)

    assert same(apply(fr.stream(ramp(2))), [-1, -2])


def test_a_decorator_of_any_arguments_is_not_skipped():
    def doubled(function):
        @functools.wraps(function)
        def wrapper(*values, **named):
            return 2 * function(*values, **named)

        return wrapper

    @doubled
    def following(x):
        return x + 1

    @fr.kernel
    def apply(a: fr.In[float]) -> float:
        return following(a)

    with pytest.raises(fr.CompileError, match=r"cannot pass \*\* arguments"):
        apply(fr.stream(ramp(2)))


def test_an_element_of_a_stream_is_no_constant():
    table = fr.stream(ramp(2))

    @fr.kernel
    def add(a: fr.In[float]) -> float:
        return a + float(table[1])

    with pytest.raises(fr.CompileError, match="cannot capture a Stream"):
        add(table)


def test_identity_is_known_only_for_none():
    @fr.kernel
    def is_given(a: fr.In[bool]) -> bool:
        return a is not None

    @fr.kernel
    def is_true(a: fr.In[bool]) -> bool:
        return a is True

    flags = fr.stream(np.array([False, True]))
    assert same(is_given(flags), [True, True])
    with pytest.raises(fr.CompileError, match="use =="):
        is_true(flags)
