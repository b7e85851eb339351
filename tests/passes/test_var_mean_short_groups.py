from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings

from benchmarks.speed.programs import var_mean
from ir.load import parse
from passes.var_mean import short_groups
from tests.iree_oracle import run_with_iree
from tests.passes.test_var_mean import EPSILON, fused, normal, programs, reductions, run
from tests.passes.var_mean_programs import VarMean
from workbench.backends import execute

MANY = short_groups.FEWEST_GROUPS


def linalg_ops(snapshot):
    return [op for op in snapshot.ops if op.name == "linalg.generic"]


@settings(max_examples=60)
@given(programs())
def test_every_spelling_is_right_in_one_op(program):
    program = replace(program, dynamic=False)
    assume(np.prod([program.shape[axis] for axis in program.axes]) <= short_groups.MOST_ELEMENTS)
    with patch.object(short_groups, "FEWEST_GROUPS", 1):
        after = fused(program)
    assert len(linalg_ops(after)) == 1
    x = normal(program.shape, program.element, mean=3)
    exact, options = x.astype(np.longdouble), {"axis": program.axes, "keepdims": program.keepdim}
    variance, mean = run(after, x)
    tolerance = max(2 * EPSILON[program.element], 1e-13)
    np.testing.assert_allclose(variance, exact.var(**options), tolerance, 1e-7)
    np.testing.assert_allclose(mean, exact.mean(**options), tolerance)


@pytest.mark.parametrize(
    ("shape", "dynamic", "count"),
    [((MANY, 16), False, 0), ((MANY, 17), False, 1), ((MANY - 1, 4), False, 1), ((MANY, 4), True, 2)],
)  # fmt: skip
def test_only_many_short_static_groups_lose_their_reduction(shape, dynamic, count):
    assert len(reductions(fused(VarMean(shape, (1,), dynamic=dynamic)))) == count


def test_a_large_mean_and_special_values_give_what_two_exact_passes_give():
    after = fused(var_mean((MANY, 5), (1,)).text)  # Its divisors are defined after the sums.
    assert len(linalg_ops(after)) == 1
    x = normal((MANY, 5), mean=1e6)
    x[:4, 0] = np.nan, np.inf, -np.inf, 0
    with np.errstate(invalid="ignore"):
        wanted = x.var(1, np.float64), x.mean(1, np.float64)
    for outputs in (
        run(after, x),
        execute(after, None, [x], "cpu").outputs,
        run_with_iree(after.text, "main", [x]),
    ):
        np.testing.assert_allclose(outputs, wanted, 2**-23)


def test_a_divisor_that_is_computed_later_keeps_its_own_op():
    line = "%freedom = arith.subf %count, %less : f32\n"
    text = str(VarMean((MANY, 4), (1,), correction=1)).replace(line, "")
    after = fused(parse(text.replace("%variance =", f"{line}%variance =")).text)
    assert len(linalg_ops(after)) == 2
    x = normal((MANY, 4))
    np.testing.assert_allclose(run(after, x)[0], x.var(1, np.float64, ddof=1), 2**-22)
