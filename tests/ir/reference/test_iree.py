import numpy as np
import pytest

from ir.reference import unsupported_ops
from tests.ir.reference.running import execute, function_of, outputs
from tests.random_programs import program


def test_an_async_entry_point_takes_and_gives_only_its_tensors():
    text = """util.func public @f(%view: !hal.buffer_view, %wait: !hal.fence, %signal: !hal.fence) -> !hal.buffer_view {
      %n = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index
      %x = hal.tensor.import wait(%wait) => %view : !hal.buffer_view -> tensor<?xf32>{%n}
      %y = arith.negf %x : tensor<?xf32>
      %ready = hal.tensor.barrier join(%y : tensor<?xf32>) => %signal : !hal.fence
      %out = hal.tensor.export %ready : tensor<?xf32>{%n} -> !hal.buffer_view
      util.return %out : !hal.buffer_view }"""
    assert outputs(text, [1, 2]) == [[-1, -2]]


def test_flow_tensor_ops():
    text = """func.func @f(%x: tensor<4xi8>, %one: index, %two: index) -> (tensor<?xi8>, i8, tensor<8xi4>, tensor<i32>) {
      %part = flow.tensor.slice %x[%two for %two] : tensor<4xi8> -> tensor<?xi8>{%two}
      %y = flow.tensor.update %part, %x[%one] : tensor<?xi8>{%two} -> %x as tensor<4xi8>
      %v = flow.tensor.load %part[%one] : tensor<?xi8>{%two}
      %nibbles = flow.tensor.bitcast %y : tensor<4xi8> -> tensor<8xi4>
      %word = flow.tensor.bitcast %x : tensor<4xi8> -> tensor<i32>
      return %part, %v, %nibbles, %word : tensor<?xi8>, i8, tensor<8xi4>, tensor<i32> }"""
    assert outputs(text, [1, 2, 3, 0x4F], 1, 2) == [
        [3, 0x4F],
        0x4F,
        [1, 0, 3, 0, -1, 4, -1, 4],
        0x4F030201,
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("stage", ["dispatch-creation", "flow"])
def test_dispatches_compute_what_they_were_formed_from(stage, seed):
    from iree.compiler import compile_str

    text, inputs = program(seed, length=3)
    flags = [f"--compile-to={stage}", "--iree-input-demote-f64-to-f32=false"]
    dump = compile_str(text, target_backends=["vmvx"], extra_args=flags).decode()
    assert not unsupported_ops(function_of(dump))
    assert outputs(dump, *inputs) == outputs(text, *inputs)


def test_an_encoding_changes_no_value():
    text = """!encoded = tensor<2xf32, #iree_encoding.identity>
    func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
      %e = iree_encoding.set_encoding %x : tensor<2xf32> -> !encoded
      %n = arith.negf %e : !encoded
      %r = iree_encoding.unset_encoding %n : !encoded -> tensor<2xf32>
      return %r : tensor<2xf32> }"""
    assert outputs(text, [1, 2]) == [[-1, -2]]


def test_mutable_globals_follow_the_results():
    text = """util.global private mutable @count : i32
    util.global private @start = dense<[1, 2]> : tensor<2xi32>
    ml_program.global private mutable @state(dense<5> : tensor<2xi32>) : tensor<2xi32>
    util.initializer { %v = arith.constant 7 : i32  util.global.store %v, @count : i32  util.return }
    func.func @f() -> i32 {
      %count = util.global.load @count : i32
      %start = util.global.load @start : tensor<2xi32>
      %state = ml_program.global_load @state : tensor<2xi32>
      %sum = arith.addi %start, %state : tensor<2xi32>
      ml_program.global_store @state = %sum : tensor<2xi32>
      return %count : i32 }"""
    assert outputs(text) == [7, 7, [6, 7]]
    assert execute(text).names == ["result 0", "global @count", "global @state"]


def test_a_resource_variable_is_given_and_returned_as_its_contents():
    text = """!variable = tensor<*x!tf_type.resource<tensor<2xf32>>>
    func.func @f(%v: !variable) {
      %x = "tf.ReadVariableOp"(%v) : (!variable) -> tensor<2xf32>
      %y = arith.negf %x : tensor<2xf32>
      "tf.AssignVariableOp"(%v, %y) : (!variable, tensor<2xf32>) -> ()
      return }"""
    assert outputs(text, np.array([1, 2], np.float32)) == [[-1, -2]]


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("eq_const(%x, dense<[1.0, 100.0]> : tensor<2xf32>)", "passed"),
        (
            "eq_const(%x, dense<[1.0, 100.5]> : tensor<2xf32>)",
            "element [1] is 100.0, expected 100.5",
        ),
        ("almost_eq_const(%x, dense<[1.00005, 100.0]> : tensor<2xf32>)", "passed"),
        (
            "almost_eq_const(%x, dense<[1.0, 100.5]> : tensor<2xf32>)",
            "element [1] is 100.0, expected 100.5",
        ),
        ("almost_eq_const(%x, dense<[1.0, 100.5]> : tensor<2xf32>, atol 0.0, rtol 0.01)", "passed"),
        (
            "almost_eq_const(%x, dense<0x7FC00000> : tensor<2xf32>)",
            "element [0] is 1.0, expected nan",
        ),
    ],
)
def test_checks(check, message):
    text = f"func.func @f(%x: tensor<2xf32>) {{\ncheck.expect_{check} : tensor<2xf32>\nreturn }}"
    (result,) = execute(text, [1, 100]).checks
    assert (result.passed, result.source.line) == (message == "passed", 2)
    assert result.message.endswith(message)
