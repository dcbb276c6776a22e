from typing import TypeVar

import numpy as np
import pytest

import freshet as fr

overloaded = fr.Module("""
template <class T> kernel void by_stream(T a<>, out int r<>) { r = a % 2 + (a >> 31) + 1; }
kernel void by_stream(float a<>, out int r<>) { r = 2; }
template <class T> kernel void tied(T a<>, T c, out int r<>) { r = 1; }
kernel void tied(float a<>, int c, out int r<>) { r = 2; }
kernel void tied(double a<>, double c, out int r<>) { r = 3; }
kernel void by_rank(float a[], out int r<>) { r = 1; }
kernel void by_rank(float a[][], out int r<>) { r = 2; }
kernel void by_value(float c, out int r<>) { r = 1; }
kernel void by_value(int c, out int r<>) { r = 2; }
kernel void by_value(float2 c, out int r<>) { r = 3; }
kernel void by_value(double c, out int r<>) { r = 4; }
kernel void by_value(long c, out int r<>) { r = 5; }
kernel void by_value(int2 c, out int r<>) { r = 6; }
""")


def chosen(kernel, *arguments):
    result = fr.zeros((), np.int32)
    kernel(*arguments, result)
    return int(result)


def test_an_ordinary_kernel_wins_a_tie_with_a_generic_one():
    floats, doubles, integers = (fr.zeros((), each) for each in ("f4", "f8", "i4"))
    for _ in range(2):
        assert [chosen(overloaded.by_stream, each) for each in (integers, floats)] == [1, 2]
        assert [chosen(overloaded.tied, floats, each) for each in (0.5, 1)] == [1, 2]
        assert chosen(overloaded.tied, doubles, 0.5) == 3


def test_the_rank_of_a_gather_chooses():
    shapes = [(2,), (2, 2), (3,)]
    assert [chosen(overloaded.by_rank, fr.zeros(each)) for each in shapes] == [1, 2, 1]


@pytest.mark.parametrize(
    ("value", "overload"),
    [
        (np.float32(1), 1),
        (1, 2),
        (np.int16(1), 2),
        ((1, 2.5), 3),
        (fr.float2(1, 2), 3),
        (0.1, 4),
        (1e300, 4),
        (2**40, 5),
        (np.int64(1), 5),
        ((1, 2), 6),
    ],
)
def test_a_constant_chooses_as_in_cpp(value, overload):
    assert chosen(overloaded.by_value, value) == overload
    if isinstance(value, np.generic):
        assert chosen(overloaded.by_value, fr.scalar(value)) == overload


def test_every_refusal_is_given():
    with pytest.raises(TypeError, match=r"(?s)wants float32\nor .*wants int32\nor .*int32\[2\]"):
        chosen(overloaded.by_value, "1")


Number = TypeVar("Number")


def test_a_generic_constant_has_its_own_type_whatever_came_before():
    @fr.kernel
    def same_again(value: Number, result: fr.Out[fr.float64]):
        result = value

    result = fr.zeros((), np.float64)
    for value in (0.5, 2**24 + 1, np.float64(0.1), 0.5, 2**24 + 1):
        same_again(value, result)
        assert float(result) == value
