"""A few seeds of the random programs; `benchmarks/random_programs.py` runs many more."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.random_programs import RUNNERS
from ir.load import parse
from tests.ir.reference.running import outputs
from tests.random_programs import BUFFERIZE, lowered, program
from workbench import backends

PIPELINES = [
    "linalg-generalize-named-ops,linalg-fuse-elementwise-ops,linalg-fold-unit-extent-dims,canonicalize",
    f"{BUFFERIZE},func.func(ownership-based-buffer-deallocation)",
    f"{BUFFERIZE},func.func(convert-linalg-to-loops)",
    f"{BUFFERIZE},func.func(convert-linalg-to-parallel-loops),expand-strided-metadata",
    f"{BUFFERIZE},func.func(convert-linalg-to-loops),lower-affine,convert-scf-to-cf",
]


@given(st.integers(0, 10**6), st.sampled_from(PIPELINES), st.booleans())
def test_mlirs_own_lowerings_change_nothing_on_the_reference(seed, pipeline, wide):
    text, inputs = program(seed, length=4)
    expected = outputs(text, *inputs)
    assert (
        outputs(lowered(parse(text), pipeline).text, *inputs, wide=wide)[: len(expected)]
        == expected
    )


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("backend", ["cpu", "emulated", "iree"])
def test_each_backend_agrees_with_the_reference(backend, seed):
    if reason := backends.why_missing("cpu"):
        pytest.skip(reason)
    text, inputs = program(seed, length=4, foralls=backend != "iree")
    results = RUNNERS[backend](parse(text), inputs)
    assert [np.asarray(result).tolist() for result in results] == outputs(text, *inputs)
