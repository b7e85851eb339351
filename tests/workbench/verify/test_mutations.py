"""A seeded sample of the mutation benchmark."""

import pytest

from benchmarks.mutants.legal import REWRITES
from benchmarks.mutants.wrong import KINDS
from benchmarks.mutations import legal_rewrite, wrong_rewrite


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_rewrite_is_a_mismatch(kind, seed):
    assert wrong_rewrite(kind, seed).verdict().verdict == "mismatch"


@pytest.mark.parametrize("kind", REWRITES)
def test_a_legal_rewrite_is_not(kind):
    step = legal_rewrite(kind, 0).verdict()
    assert step.verdict in ("exact", "rounding"), step.reason
