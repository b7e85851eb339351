import numpy as np
import pytest

from ir.compare import compare


@pytest.mark.parametrize(
    ("actual", "expected", "ok"),
    [
        (np.nan, np.nan, True),
        (np.inf, np.inf, True),
        (1.5, 1.0, True),
        (np.nan, 1.0, False),
        (1.0, np.nan, False),
        (-np.inf, np.inf, False),
        (1 + 2j, 1 + 0j, False),
    ],
)
def test_nans_and_infinities_must_stand_in_the_same_places(actual, expected, ok):
    assert compare(np.array(actual), np.array(expected), 1.0).ok == ok


def test_large_integers_are_exact():
    assert not compare(np.array(2**62), np.array(2**62 + 1)).ok


def test_the_worst_element_is_the_furthest_beyond_what_it_is_allowed():
    found = compare(np.array([[110.0, 1.5]]), np.array([[100.0, 1.0]]), np.array([5.0, 0.1]))
    assert str(found) == "element [0, 1] is 1.5, expected 1 ± 0.1 (2 of 2 wrong)"


def test_anything_goes_where_the_allowance_is_infinite():
    assert compare(np.array([np.nan, 1.0]), np.ones(2), np.array([np.inf, 0.0])).ok
