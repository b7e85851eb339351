import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ir.inputs.arrays import FAMILIES, Recipe, generate

shapes = st.lists(st.integers(0, 5), max_size=3).map(tuple)


@given(st.sampled_from(FAMILIES), st.integers(0, 99), shapes, st.sampled_from(["float16", "float64", "bfloat16", "complex64"]))  # fmt: skip
def test_a_recipe_always_gives_the_same_array(family, seed, shape, dtype):
    array = generate(Recipe(family, seed, shape, dtype))
    assert (array.shape, array.dtype.name) == (shape, dtype)
    assert array.tobytes() == generate(Recipe(family, seed, shape, dtype)).tobytes()


@given(st.sampled_from([*FAMILIES, "indices"]), st.integers(-128, 127), st.integers(0, 255))
def test_integers_keep_to_their_range(family, low, span):
    high = min(low + span, 127)
    array = generate(Recipe(family, 0, (50,), "int8", low, high))
    assert low <= array.min() and array.max() <= high


def test_indices_are_distinct_and_reach_the_end():
    array = generate(Recipe("indices", 0, (20,), "int64", 0, 99))
    assert (len(set(array)), array.max()) == (20, 99)


def test_special_values_are_all_there_and_few():
    array = generate(Recipe("special", 0, (1000,), "float32"))
    assert sorted(map(str, array[~np.isfinite(array) | (array == 0)])) == ["-0.0", "-inf", "0.0", "inf", "nan"]  # fmt: skip


def test_a_large_array_keeps_its_family():
    array = generate(Recipe("offset", 0, (3, 1 << 19), "float32")).astype(np.float64)
    np.testing.assert_allclose([array.mean(), array.std()], [1000, 1], rtol=0.01)
    assert not np.array_equal(array[0], array[1])


def test_generating_and_comparing_need_only_numpy():
    code = """import sys; from ir.compare import compare; from ir.inputs.arrays import *
x = generate(Recipe("wide", 0, (4,), "float16"))
assert compare(x, x).ok and not {"iree", "ml_dtypes"} & set(sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
