import numpy as np
import pytest

from ir.errors import Unsupported
from ir.functions import entry_points
from ir.load import parse
from passes.base import apply
from passes.to_linalg import ToLinalg, needs_lowering, runnable
from tests.ir.reference.frontends.calls import answer, check_both_ways, f32, torch_call
from workbench.backends import execute

DONATING = """
func.func @f(%a: tensor<2xui32> {tf.aliasing_output = 1 : i32}, %b: tensor<2xf64>, %c: tensor<2xi64>)
    -> (tensor<2xf64>, tensor<2xui32>, tensor<2xi64>) {
  %two = stablehlo.constant dense<2> : tensor<2xui32>
  %half = stablehlo.divide %a, %two : tensor<2xui32>
  %sum = stablehlo.add %b, %b : tensor<2xf64>
  %minus = stablehlo.negate %c : tensor<2xi64>
  return %sum, %half, %minus : tensor<2xf64>, tensor<2xui32>, tensor<2xi64>
}"""


def test_the_signature_survives():
    before = parse(DONATING)
    after = apply(ToLinalg(), before).after
    assert not needs_lowering(after)
    old, new = (entry_points(snapshot.root)[0].op.attributes for snapshot in (before, after))
    assert (new["function_type"], new["arg_attrs"]) == (old["function_type"], old["arg_attrs"])
    a, b, c = np.uint32([2**32 - 1, 4]), np.array([1e300, 1]), np.array([2**40, 1])
    check_both_ways(before, [a, b, c], [2 * b, a // 2, -c])


def test_runnable_is_kept_and_keeps_sources():
    snapshot = parse(DONATING)
    lowered = runnable(snapshot)
    assert runnable(snapshot) is lowered and runnable(lowered) is lowered
    assert [op.source.name for op in lowered.ops if op.name == "arith.addf"] == ["%sum"]


def test_an_op_without_a_lowering_is_unsupported_at_its_line():
    snapshot = parse("""func.func @f(%x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
      %y = torch.operator "torch.mine.op"(%x) : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
      return %y : !torch.vtensor<[2],f32>
    }""")
    with pytest.raises(Unsupported, match=r":2:\d+: torch.mine.op has no lowering"):
        runnable(snapshot)


def test_torch_lowers_among_iree_ops():
    snapshot = parse("""func.func @f() {
      %x = util.unfoldable_constant dense<[-1.0, 2.0]> : tensor<2xf32>
      %in = torch_c.from_builtin_tensor %x : tensor<2xf32> -> !torch.vtensor<[2],f32>
      %y = torch.aten.relu %in : !torch.vtensor<[2],f32> -> !torch.vtensor<[2],f32>
      %out = torch_c.to_builtin_tensor %y : !torch.vtensor<[2],f32> -> tensor<2xf32>
      check.expect_eq_const(%out, dense<[0.0, 2.0]> : tensor<2xf32>) : tensor<2xf32>
      return
    }""")
    for backend in ("reference", "cpu"):
        assert [check.passed for check in execute(snapshot, "f", [], backend).checks] == [True]


def test_batch_norm_as_fx_exports_it_updates_its_statistics():
    matrix, vector = "!torch.vtensor<[2,1],f32>", "!torch.vtensor<[1],f32>"
    results = ", ".join([matrix, *[vector] * 4])
    snapshot = parse(f"""func.func @f(%x: {matrix}, %old: {vector}) -> ({results}) {{
      %none = torch.constant.none
      %true = torch.constant.bool true
      %momentum = torch.constant.float 0.25
      %eps = torch.constant.float 0.0
      %r:5 = torch.operator "torch.aten._native_batch_norm_legit_functional"(%x, %none, %none, %old, %old, %true, %momentum, %eps)
        : ({matrix}, !torch.none, !torch.none, {vector}, {vector}, !torch.bool, !torch.float, !torch.float) -> ({results})
      return %r#0, %r#1, %r#2, %r#3, %r#4 : {results}
    }}""")
    expected = [[[-1], [1]], [3], [0.5], [3.75], [5]]
    check_both_ways(snapshot, [f32([[1], [5]]), f32([4])], list(map(f32, expected)))


def test_attention_gives_zeros_for_a_fully_hidden_row():
    x, mask = f32([[[1, 2], [3, 4]]]), np.array([[False, True], [False, False]])
    arguments = [x, x, x, mask, 0.0, False, None, False]
    expected = [f32([[[3, 4], [0, 0]]])]
    check_both_ways(*torch_call("scaled_dot_product_attention", arguments, expected), expected)


def test_a_fourier_transform_is_expanded_to_linalg():
    lowered = runnable(parse("""func.func @f(%x: tensor<2x8xf32>) -> tensor<2x5xf32> {
      %y = stablehlo.fft %x, type = RFFT, length = [8] : (tensor<2x8xf32>) -> tensor<2x5xcomplex<f32>>
      %z = stablehlo.imag %y : (tensor<2x5xcomplex<f32>>) -> tensor<2x5xf32>
      return %z : tensor<2x5xf32>
    }"""))  # fmt: skip
    assert "iree_linalg_ext" not in lowered.dialects
    x = f32(np.random.default_rng(0).normal(size=(2, 8)))
    np.testing.assert_allclose(answer(lowered, [x])[0], np.fft.rfft(x).imag, atol=1e-5)
