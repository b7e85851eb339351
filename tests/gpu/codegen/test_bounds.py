"""What is proved about indices holds for every value of the counters."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from gpu.codegen.bounds import floor_div, floor_mod, highest, lowest, maximum, minimum, substitute
from gpu.codegen.dependence import separates
from gpu.codegen.index import Variable, index_of

OUTER = Variable("i", 5)
MIDDLE = Variable("j", minimum(3, 13 - 3 * index_of(OUTER)))
INNER = Variable("k", 4)
COUNTERS = (OUTER, MIDDLE, INNER)
POINTS = [
    point
    for point in itertools.product(range(5), range(3), range(4))
    if 3 * point[0] + point[1] < 13
]
OPERATIONS = {
    "+": (lambda a, b: a + b,) * 2,
    "-": (lambda a, b: a - b,) * 2,
    "*": (lambda a, b: a * b,) * 2,
    "min": (minimum, min),
    "max": (maximum, max),
    "div": (floor_div, lambda a, b: a // b if b > 0 else 0),
    "mod": (floor_mod, lambda a, b: a % b if b > 0 else 0),
}
trees = st.recursive(
    st.integers(-4, 9) | st.sampled_from("ijk"),
    lambda parts: st.tuples(st.sampled_from(list(OPERATIONS)), parts, parts),
    max_leaves=7,
)


def evaluate(tree, leaves, form):
    if isinstance(tree, tuple):
        return OPERATIONS[tree[0]][form](*(evaluate(part, leaves, form) for part in tree[1:]))
    return leaves["ijk".index(tree)] if isinstance(tree, str) else tree


@settings(max_examples=250)
@given(trees)
def test_a_formula_keeps_its_value_and_stays_within_its_bounds(tree):
    formula = evaluate(tree, [index_of(counter) for counter in COUNTERS], 0)
    for point in POINTS:
        value = evaluate(tree, point, 1)
        assert substitute(formula, dict(zip(COUNTERS, point, strict=True))) == value
        assert lowest(formula) <= value <= highest(formula)


def test_a_ragged_last_tile_is_bounded_exactly():
    assert highest(3 * index_of(OUTER) + index_of(MIDDLE)) == 12


weights = st.sampled_from([0, 1, -1, 2, 3, 4, 5, 12, 13, -13, 20, 60])


@settings(max_examples=400)
@given(
    st.tuples(weights, weights, weights),
    st.lists(st.integers(0, 30), min_size=1, max_size=2),
    st.integers(0, 2),
)
def test_a_separated_counter_can_be_told_from_the_address(strides, offsets, which):
    address = sum(
        stride * index_of(counter) for stride, counter in zip(strides, COUNTERS, strict=True)
    )
    if separates(COUNTERS[which], [address + offset for offset in offsets], 0):
        owners = {}
        for point, offset in itertools.product(POINTS, offsets):
            place = offset + sum(a * b for a, b in zip(strides, point, strict=True))
            assert owners.setdefault(place, point[which]) == point[which]


def test_ragged_column_tiles_are_separate_and_overlapping_ones_are_not():
    i, j, k = map(index_of, COUNTERS)
    assert all(separates(counter, [13 * k + 3 * i + j], 0) for counter in COUNTERS)
    assert not separates(OUTER, [12 * k + 3 * i + j], 0)
    assert not separates(OUTER, [13 * k + 2 * i + j], 0)
