import numpy as np
import pytest

from ir.errors import Unsupported
from ir.load import parse
from tests.ir.reference.frontends.calls import check_both_ways
from workbench.backends import execute


@pytest.mark.parametrize(
    "product",
    [
        "stablehlo.dot_general %a, %b, contracting_dims = [1, 2] x [0, 1] : (tensor<1x1x9xf16>, tensor<1x9x1xf16>) -> tensor<1x1xf16>",
        "stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x9xf16>, tensor<1x9x1xf16>) -> tensor<1x1x1xf16>",
    ],
)
def test_a_narrow_product_is_rounded_once(product):
    result = product.rpartition("-> ")[2]
    text = f"""func.func @f(%a: tensor<1x1x9xf16>, %b: tensor<1x9x1xf16>) -> {result} {{
      %r = {product}
      return %r : {result}
    }}"""
    a, b = np.float16([[[4096, *[1] * 8]]]), np.ones((1, 9, 1), np.float16)
    check_both_ways(parse(text), [a, b], [np.full([1] * result.count("1x"), 4104, np.float16)])


def test_a_narrow_depthwise_convolution_is_lowered():
    text = """func.func @f(%a: tensor<1x2x3xf16>, %b: tensor<2x1x3xf16>) -> tensor<1x1x3xf16> {
      %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 3 : i64} : (tensor<1x2x3xf16>, tensor<2x1x3xf16>) -> tensor<1x1x3xf16>
      return %r : tensor<1x1x3xf16>
    }"""
    a, b = np.float16([[[1, 2, 3], [4, 5, 6]]]), np.ones((2, 1, 3), np.float16)
    check_both_ways(parse(text), [a, b], [np.float16([[[5, 7, 9]]])])


def scatter_add(indices, updates, numbers):
    types = f"tensor<3x5xi32>, tensor<{indices}xi32>, tensor<{updates}xi32>"
    arguments = ", ".join(f"%a{n}: {type}" for n, type in enumerate(types.split(", ")))
    return parse(f"""func.func @f({arguments}) -> tensor<3x5xi32> {{
      %r = "stablehlo.scatter"(%a0, %a1, %a2) ({{
      ^bb0(%old: tensor<i32>, %new: tensor<i32>):
        %sum = stablehlo.add %old, %new : tensor<i32>
        stablehlo.return %sum : tensor<i32>
      }}) {{scatter_dimension_numbers = #stablehlo.scatter<{numbers}>}} : ({types}) -> tensor<3x5xi32>
      return %r : tensor<3x5xi32>
    }}""")


@pytest.mark.parametrize(
    ("indices", "updates", "numbers"),
    [
        ((4, 2), (4, 2), "update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0, 1], index_vector_dim = 1"),
        ((2, 4), (2, 4, 3), "update_window_dims = [0, 2], scatter_dims_to_operand_dims = [1, 0], index_vector_dim = 0"),
        ((4,), (4, 3), "update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1"),
        ((1,), (3, 2), "update_window_dims = [0, 1], scatter_dims_to_operand_dims = [1], index_vector_dim = 0"),
        ((3, 1), (3, 2), "update_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 1"),
    ],
)  # fmt: skip
def test_a_scatter_of_partial_windows_is_lowered(indices, updates, numbers):
    snapshot = scatter_add(*("x".join(map(str, shape)) for shape in (indices, updates)), numbers)
    random = np.random.default_rng(3)
    inputs = [random.integers(-1, 4, shape, np.int32) for shape in ((3, 5), indices, updates)]
    expected = execute(snapshot, None, inputs, "reference").outputs
    assert (expected[0] != inputs[0]).any()
    check_both_ways(snapshot, inputs, expected)


def test_a_form_that_the_reference_lacks_runs_lowered():
    text = """func.func @f(%v: tensor<2x1xf32>, %tau: tensor<1xf32>) -> tensor<2x1xf32> {
      %q = stablehlo.custom_call @ProductOfElementaryHouseholderReflectors(%v, %tau) : (tensor<2x1xf32>, tensor<1xf32>) -> tensor<2x1xf32>
      return %q : tensor<2x1xf32>
    }"""
    inputs = [np.float32([[9], [4]]), np.float32([0.5])]
    assert execute(parse(text), None, inputs, "reference").outputs[0].tolist() == [[0.5], [-2]]


def test_an_endless_while_meets_the_limit_of_loops(monkeypatch):
    monkeypatch.setattr("ir.reference.limits.MAX_ITERATIONS", 50)
    text = """func.func @f(%going: tensor<i1>) -> tensor<i1> {
      %r = stablehlo.while(%still = %going) : tensor<i1>
      cond { stablehlo.return %still : tensor<i1> } do { stablehlo.return %still : tensor<i1> }
      return %r : tensor<i1>
    }"""
    with pytest.raises(Unsupported, match="limit of 50 iterations"):
        execute(parse(text), None, [np.True_], "reference")
