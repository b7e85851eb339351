import numpy as np
import pytest

from ir.errors import Fault
from ir.load import parse
from tests.ir.reference.running import execute, outputs
from tests.random_programs import lowered, program

MATMUL = """func.func @f(%a: tensor<3x5xi32>, %b: tensor<5x2xi32>, %c: tensor<3x2xi32>) -> tensor<3x2xi32> {
  %r = linalg.matmul ins(%a, %b : tensor<3x5xi32>, tensor<5x2xi32>) outs(%c : tensor<3x2xi32>) -> tensor<3x2xi32>
  return %r : tensor<3x2xi32> }"""
WHOLE = "%g = transform.structured.vectorize_children_and_apply_patterns %f : (!transform.any_op) -> !transform.any_op"
MASKED = """%m = transform.structured.match ops{["linalg.matmul"]} in %f : (!transform.any_op) -> !transform.any_op
  transform.structured.vectorize %m vector_sizes [4, 4, 8] : !transform.any_op"""


def patterns(text):
    return f"{WHOLE}\ntransform.apply_patterns to %g {{ transform.apply_patterns.vector.{text} }} : !transform.any_op"


def vectorised(text, script):
    module = f"""module attributes {{transform.with_named_sequence}} {{ {text}
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        %f = transform.structured.match ops{{["func.func"]}} in %root : (!transform.any_op) -> !transform.any_op
        {script}
        transform.yield }} }}"""
    return lowered(parse(module), "transform-interpreter").text


@pytest.mark.parametrize(
    ("script", "op"),
    [
        (WHOLE, "contract"),
        (MASKED, "mask"),
        (patterns('lower_contraction lowering_strategy = "outerproduct"'), "outerproduct"),
        (patterns('lower_contraction lowering_strategy = "dot"'), "reduction"),
    ],
    ids=lambda value: value if value.isalpha() else "",
)
def test_a_vectorised_matmul(script, op):
    a, b, c = (
        np.random.default_rng(0).integers(-9, 9, shape) for shape in [(3, 5), (5, 2), (3, 2)]
    )
    text = vectorised(MATMUL, script)
    assert f"vector.{op}" in text
    assert outputs(text, a, b, c) == [(a @ b + c).tolist()]


@pytest.mark.parametrize("seed", range(12))
def test_vectorising_a_random_program_changes_nothing(seed):
    text, inputs = program(seed)
    assert outputs(vectorised(text, WHOLE), *inputs) == outputs(text, *inputs)


def test_a_transfer_pads_unless_it_promises_to_be_in_bounds():
    text = """func.func @f(%m: memref<?xi32>, %i: index, %pad: i32) -> vector<3xi32> {
      %v = vector.transfer_read %m[%i], %pad {in_bounds = [PROMISE]} : memref<?xi32>, vector<3xi32>
      return %v : vector<3xi32> }"""
    assert outputs(text.replace("PROMISE", "false"), [1, 2, 3], 1, 9)[0] == [2, 3, 9]
    with pytest.raises(Fault, match="index 3 is out of bounds"):
        execute(text.replace("PROMISE", "true"), [1, 2, 3], 1, 9)
