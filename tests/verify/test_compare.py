"""Comparing memory by element type."""

import numpy as np
import pytest

from clspec.replay.compare import Field, Layout, compare

FLOAT = Layout.vector("float")


def raw(values, dtype="f4"):
    return np.array(values, dtype).view(np.uint8).ravel()


def test_equal_bits_are_no_difference_even_as_nan():
    assert compare(raw([1, np.nan]), raw([1, np.nan]), FLOAT) is None


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ([1, 2, 3], [1, 2.000001, 3]),
        ([0.0, np.nan], [-0.0, -np.nan]),
        ([1e-40], [0]),
        ([5, 6, 1e-7], [5.000001, 6.000001, -2e-7]),
    ],
    ids=["rounding", "signs of zero and NaN", "flushed", "cancellation"],
)
def test_what_is_close(expected, actual):
    assert compare(raw(expected), raw(actual), FLOAT).is_close


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ([1, 2], [1, 2.0002]),
        ([1, 2], [1, np.nan]),
        ([1, np.inf], [1, -np.inf]),
        ([1, np.inf], [1, 3e38]),
        ([3e38, 1, 3e38, 3e38], [3e38, 2, 3e38, 3e38]),
        ([1e9, 1e-9], [1.0000001e9, 2e-9]),
        ([0, 0], [0, 1e-20]),
        (np.array([1, 5], "i4").view("f4"), np.array([1, 7], "i4").view("f4")),
    ],
    ids=[
        "constant",
        "NaN",
        "sign of infinity",
        "overflow",
        "among sentinels",
        "small beside large",
        "from zero",
        "index",
    ],
)
def test_what_differs(expected, actual):
    difference = compare(raw(expected), raw(actual), FLOAT)
    assert (difference.wrong, difference.element) == (1, 1)


def test_integers_are_exact_unless_told():
    one, other = raw([2**62, -(2**63)], "i8"), raw([2**62 + 1, -(2**63)], "i8")
    assert compare(one, other, Layout.vector("long"))[3:] == (0, "", "long", str(2**62), str(2**62 + 1))
    assert compare(one, other, Layout.vector("long"), {"long": 1}).is_close
    assert compare(raw([-128], "i1"), raw([127], "i1"), Layout.vector("char"), {"char": 1}).error == 255


def test_the_first_difference_is_named_by_field_and_padding_is_ignored():
    layout = Layout("body", 16, (Field(".id", 0, "int"), Field(".at", 4, "float", 2)))
    expected, actual = np.ones((3, 4), "f4"), np.ones((3, 4), "f4")
    actual[:, 3] = 9
    assert compare(raw(expected), raw(actual), layout).is_close
    actual[1, 2] = actual[2, 0] = 4
    difference = compare(raw(expected), raw(actual), layout)
    assert (difference.wrong, difference.total) == (2, 9)
    assert difference[3:] == (1, ".at[1]", "float", "1.0", "4.0")


def test_bytes_after_the_last_whole_element_count():
    assert compare(raw([0] * 6, "u1"), raw([0] * 5 + [1], "u1"), FLOAT).wrong == 1
