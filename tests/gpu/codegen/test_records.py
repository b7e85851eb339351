import numpy as np
import pytest

from benchmarks.speed.programs import softmax, var_mean
from ir.affine import AffineMap, Dim
from ir.load import parse
from ir.types import dtype_of, tensor_type
from passes.generic_text import Operand, generic, picking
from workbench.backends import execute


def on_cpu(text, x):
    """The kernels' text. Small integers add exactly, so the outputs must equal the reference's."""
    snapshot = parse(text)
    result, wanted = (execute(snapshot, None, [x], backend) for backend in ("cpu", "reference"))
    np.testing.assert_array_equal(result.outputs[-1], wanted.outputs[-1])
    return "".join(kernel.source for kernel in result.plan.kernels)


def integers(shape, element="f32"):
    return np.random.default_rng(0).integers(-9, 9, shape).astype(dtype_of(element))


@pytest.mark.parametrize(
    ("shape", "fields", "element", "is_padded"),
    [
        ((4099, 7), (0, 3, 6), "f32", True),
        ((70_001, 6), (2, 4), "f32", True),
        ((5000, 5), (1, 4), "bf16", True),
        ((4099, 8), (0, 7), "f64", False),
    ],
)
def test_a_loop_over_records_goes_in_strips(shape, fields, element, is_padded):
    data, result = tensor_type(shape, element), tensor_type(shape[:1], element)
    ins = [Operand("%x", data, AffineMap(1, (Dim(0), field))) for field in fields]
    body = [f"%r = arith.subf %in0, %in{len(ins) - 1} : {element}", f"%s = arith.addf %r, %in1 : {element}", f"%t = arith.addf %s, %r : {element}", f"linalg.yield %t : {element}"]  # fmt: skip
    text = f"""func.func @f(%x: {data}) -> {result} {{
      %empty = tensor.empty() : {result}
      {generic("%y", ins, [Operand("%empty", result, picking(1, [0]))], body)}
      return %y : {result}
    }}"""
    source = on_cpu(text, integers(shape, element))
    assert "strip" in source and ("records0" in source) == is_padded


@pytest.mark.parametrize("shape", [(1031, 7), (40, 53, 12), (3, 5000, 5)])
def test_short_rows_of_an_awkward_length_are_padded_to_be_summed(shape):
    assert "records0" in on_cpu(var_mean(shape, (len(shape) - 1,)).text, integers(shape))


def test_a_softmax_prefetches_its_next_row():
    after, x = softmax(33, 1001).trace("softmax")[-1].after, integers((33, 1001))
    result = execute(after, None, [x], "cpu")
    assert "strip * 1) + 1001" in result.plan.kernels[0].source
    np.testing.assert_allclose(result.outputs[0], np.exp(x) / np.exp(x).sum(1)[:, None], 1e-5)
