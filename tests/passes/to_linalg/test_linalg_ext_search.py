import numpy as np
import pytest

from ir.functions import entry_points
from ir.load import parse
from ir.reference import run
from passes.to_linalg import runnable

GREATER = (
    "{ ^bb0(%a: f32, %b: f32): %c = arith.cmpf ogt, %a, %b : f32  iree_linalg_ext.yield %c : i1 }"
)
X = np.array([[3, 9, 1, 9, 4], [-5, -2, -7, -1, -2]], np.float32)


def results(text, *inputs):
    execution = run(entry_points(runnable(parse(text)).root)[0], inputs)
    assert all(mask is None for mask in execution.unset)
    return execution.outputs


def test_arg_compare_keeps_the_first_of_equals_and_adds_the_base():
    best, where = results(
        f"""func.func @f(%x: tensor<2x5xf32>, %v: tensor<2xf32>, %i: tensor<2xi32>, %base: index) -> (tensor<2xf32>, tensor<2xi32>) {{
          %r:2 = iree_linalg_ext.arg_compare dimension(1) ins(%x : tensor<2x5xf32>) outs(%v, %i : tensor<2xf32>, tensor<2xi32>)
            index_base(%base : index) {GREATER} -> tensor<2xf32>, tensor<2xi32>
          return %r#0, %r#1 : tensor<2xf32>, tensor<2xi32> }}""",
        X, np.full(2, -np.inf), np.zeros(2), 10,
    )  # fmt: skip
    assert (best.tolist(), where.tolist()) == ([9, -1], [11, 13])


@pytest.mark.parametrize(
    ("op", "last_row", "last_indices"),
    [
        ("topk dimension(1)", [-1, -1.5, -1.5], [3, 0, 0]),
        ("topk_v2 dimension(1) is_sorted", [-1, -2, -2], [3, 1, 4]),
    ],
)
def test_top_k_with_and_without_inits_that_compete(op, last_row, last_indices):
    best, where = results(
        f"""func.func @f(%x: tensor<2x?xf32>) -> (tensor<2x3xf32>, tensor<2x3xi32>) {{
          %e = tensor.empty() : tensor<2x3xf32>
          %floor = arith.constant -1.5 : f32
          %v = linalg.fill ins(%floor : f32) outs(%e : tensor<2x3xf32>) -> tensor<2x3xf32>
          %i = arith.constant dense<0> : tensor<2x3xi32>
          %r:2 = iree_linalg_ext.{op} ins(%x : tensor<2x?xf32>) outs(%v, %i : tensor<2x3xf32>, tensor<2x3xi32>)
            {GREATER} -> tensor<2x3xf32>, tensor<2x3xi32>
          return %r#0, %r#1 : tensor<2x3xf32>, tensor<2x3xi32> }}""",
        X,
    )
    assert (best.tolist(), where.tolist()) == ([[9, 9, 4], last_row], [[1, 3, 4], last_indices])


def test_gather():
    (rows,) = results(
        """func.func @f(%x: tensor<2x5xf32>, %i: tensor<3xi32>) -> tensor<3x5xf32> {
          %e = tensor.empty() : tensor<3x5xf32>
          %r = iree_linalg_ext.gather dimension_map = [0] ins(%x, %i : tensor<2x5xf32>, tensor<3xi32>) outs(%e : tensor<3x5xf32>) -> tensor<3x5xf32>
          return %r : tensor<3x5xf32> }""",
        X, [1, 0, 1],
    )  # fmt: skip
    assert rows.tolist() == X[[1, 0, 1]].tolist()


def test_attention():
    q, k, v = np.random.default_rng(0).normal(size=(3, 4, 4)).astype(np.float32)
    maps = ", ".join(
        f"affine_map<(m, k, l, n) -> ({axes})>" for axes in ("m, k", "l, k", "l, n", "", "m, n")
    )
    (result,) = results(
        f"""!t = tensor<4x4xf32>
        func.func @f(%q: !t, %k: !t, %v: !t) -> !t {{
          %e = tensor.empty() : !t
          %one = arith.constant 1.0 : f32
          %r = iree_linalg_ext.attention <indexing_maps = [{maps}]> ins(%q, %k, %v, %one : !t, !t, !t, f32) outs(%e : !t)
            {{ ^bb0(%s: f32): iree_linalg_ext.yield %s : f32 }} -> !t
          return %r : !t }}""",
        q, k, v,
    )  # fmt: skip
    weights = np.exp(q @ k.T)
    np.testing.assert_allclose(result, weights / weights.sum(1, keepdims=True) @ v, atol=1e-5)
