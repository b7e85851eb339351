import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir import reference
from ir.errors import Fault
from ir.functions import entry_points
from ir.load import parse
from ir.reference.tiles import nests
from tests.passes.loops.checking import example, outputs, run_passes
from tests.passes.loops.random_dags import random_dag
from tests.passes.loops.random_nests import random_nest


def assert_lanes_change_nothing(snapshot, shapes):
    runs = []
    for fewest in (10**9, 0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(nests, "FEWEST_ITERATIONS", fewest)
            runs.append(outputs(snapshot, shapes))
    for (expected, was_unset), (actual, is_unset) in zip(*runs, strict=True):
        masks = [np.zeros(expected.shape, bool) if m is None else m for m in (was_unset, is_unset)]
        np.testing.assert_array_equal(masks[1], masks[0], strict=True)
        np.testing.assert_array_equal(actual[~masks[0]], expected[~masks[0]], strict=True)


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_shared_loops_give_the_same_in_lanes(seed):
    text, shapes = random_dag(seed)
    assert_lanes_change_nothing(
        run_passes(text, "lower-compute-at{unchecked=true}")[0].after, shapes
    )


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_tiled_nests_give_the_same_in_lanes(seed):
    text, shapes = random_nest(seed)
    assert_lanes_change_nothing(run_passes(text, "fuse-nested-slices")[0].after, shapes)


def test_a_quarter_of_a_million_iterations_count_as_a_few_ops():
    steps = run_passes(
        example("softmax_order").replace("2048", "512"), "reorder-exprs,lower-compute-at"
    )
    x = np.random.default_rng(0).normal(size=(512, 512)).astype(np.float32)
    (function,) = entry_points(steps[-1].after.root)
    (found,) = reference.run(function, [x], limit=1000).outputs
    np.testing.assert_allclose(found, np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-5)


def test_a_late_iteration_still_faults():
    (function,) = entry_points(
        parse("""func.func @f(%x: tensor<300xf32>) -> tensor<300xf32> {
          %r = scf.forall (%i) in (301) shared_outs(%o = %x) -> tensor<300xf32> {
            %s = tensor.extract_slice %x[%i] [1] [1] : tensor<300xf32> to tensor<1xf32>
            scf.forall.in_parallel { tensor.parallel_insert_slice %s into %o[%i] [1] [1] : tensor<1xf32> into tensor<300xf32> }
          }
          return %r : tensor<300xf32>
        }""").root
    )
    with pytest.raises(Fault, match="extract_slice"):
        reference.run(function, [np.zeros(300, np.float32)])
