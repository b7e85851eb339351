"""What a plan allocates, moves and frees, and what aliasing marks change about it."""

import numpy as np
import pytest

from gpu.plan import Free
from tests.gpu.lower.running import agreed_plan, kernel_names, plan_of

T = "tensor<32x32xf32>"
BYTES = 32 * 32 * 4
VARIABLE = f"tensor<!tf_type.resource<{T}>>"


def mark(result):
    return f"{{tf.aliasing_output = {result} : i64}}"


def step(first="", second="", returned="%w2, %m2", visibility=""):
    return f"""func.func {visibility} @step(%w: {T} {first}, %m: {T} {second}, %g: {T}) -> ({T}, {T}) {{
      %e = tensor.empty() : {T}
      %m2 = linalg.map {{ arith.addf }} ins(%m, %g : {T}, {T}) outs(%e : {T})
      %w2 = linalg.map {{ arith.subf }} ins(%w, %m2 : {T}, {T}) outs(%e : {T})
      return {returned} : {T}, {T}
    }}"""


def training(device_function, between=""):
    return f"""func.func @train(%w: {VARIABLE}, %m: {VARIABLE}, %g: {T}) -> {T} {{
      %0 = "tf.ReadVariableOp"(%w) : ({VARIABLE}) -> {T}
      %1 = "tf.ReadVariableOp"(%m) : ({VARIABLE}) -> {T}
      %2:2 = "tf_device.parallel_execute"() ({{
        %3:2 = "tf_device.cluster_func"(%0, %1, %g) {{func = @step}} : ({T}, {T}, {T}) -> ({T}, {T})
        "tf_device.return"(%3#0, %3#1) : ({T}, {T}) -> ()
      }}) : () -> ({T}, {T})
      {between}
      "tf.AssignVariableOp"(%w, %2#0) : ({VARIABLE}, {T}) -> ()
      "tf.AssignVariableOp"(%m, %2#1) : ({VARIABLE}, {T}) -> ()
      return {"%late" if between else "%g"} : {T}
    }}
    {device_function}"""


def test_a_chain_keeps_only_two_temporaries_and_fuses_nothing():
    steps = "\n".join(f"%t{n + 1} = arith.addf %t{n}, %t0 : {T}" for n in range(6))
    plan = plan_of(f"func.func @f(%t0: {T}) -> {T} {{ {steps}\n return %t6 : {T} }}")
    assert len(plan.launches) == 6 and len(plan.kernels) == 2
    assert plan.peak_bytes == 3 * BYTES
    assert plan.bytes_moved == (2 + 5 * 3) * BYTES
    assert Free(plan.outputs[0].buffer) not in plan.actions


def test_views_and_a_fill_that_starts_a_sum_need_no_kernel():
    plan = plan_of(f"""func.func @f(%x: {T}) -> tensor<4xf32> {{
      %zero = arith.constant 0.0 : f32
      %rows = tensor.extract_slice %x[8, 0] [2, 32] [1, 1] : {T} to tensor<2x32xf32>
      %flat = tensor.collapse_shape %rows [[0, 1]] : tensor<2x32xf32> into tensor<64xf32>
      %groups = tensor.expand_shape %flat [[0, 1]] output_shape [4, 16] : tensor<64xf32> into tensor<4x16xf32>
      %e = tensor.empty() : tensor<4xf32>
      %zeros = linalg.fill ins(%zero : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
      %sums = linalg.reduce {{ arith.addf }} ins(%groups : tensor<4x16xf32>) outs(%zeros : tensor<4xf32>) dimensions = [1]
      return %sums : tensor<4xf32>
    }}""")
    assert kernel_names(plan) == ["linalg_reduce"]
    assert plan.bytes_moved == (64 + 1 + 4) * 4


def test_a_scalar_argument_is_not_part_of_the_kernels_text():
    text = f"func.func @f(%s: f32) -> {T} {{ %r = tensor.splat %s : {T}\n return %r : {T} }}"
    first, second = (plan_of(text, inputs=[np.float32(value)]) for value in (1, 2))
    assert first.kernels == second.kernels


def test_more_than_two_billion_elements_are_counted_in_64_bits():
    type = f"tensor<{2**32 + 1}xi8>"
    text = (
        f"func.func @f(%s: i8) -> {type} {{ %r = tensor.splat %s : {type}\n return %r : {type} }}"
    )
    (kernel,) = plan_of(text, "cuda").kernels
    assert "long long thread = blockIdx.x * (long long)256" in kernel.source
    assert kernel.grid * kernel.block > 2**32


@pytest.mark.parametrize("program", [lambda text: text, training], ids=["donated", "variables"])
def test_marks_lower_the_peak_by_the_size_of_their_buffers(program, target):
    visibility = "private" if program is training else ""
    plain = plan_of(program(step(visibility=visibility)), target)
    marked = agreed_plan(program(step(mark(0), mark(1), visibility=visibility)), target)
    assert (plain.peak_bytes, marked.peak_bytes) == (5 * BYTES, 3 * BYTES)
    assert marked.notes == [] and marked.bytes_moved == plain.bytes_moved


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            step(mark(1)),
            "%m2 (linalg.map, line 3) would overwrite elements that are still to be read",
        ),
        (
            step(mark(0), mark(1), "%m, %w"),
            "the result is made from an argument that lies elsewhere",
        ),
        (
            f"""func.func @step(%w: {T} {mark(0)}) -> {T} {{
              %r = linalg.transpose ins(%w : {T}) outs(%w : {T}) permutation = [1, 0]
              return %r : {T}
            }}""",
            "%r (linalg.transpose, line 2) would overwrite elements that are still to be read",
        ),
    ],
    ids=["still read", "swapped", "transposed"],
)
def test_a_mark_that_cannot_be_met_in_place_costs_a_copy(text, cause):
    plan = agreed_plan(text, "cpu")
    assert plan.notes[0].startswith("@step: argument 0 is marked to hold result")
    assert plan.notes[0].endswith(f"it cost a copy of 32x32xf32, as {cause}")
    assert plan.actions[0].buffer in {view.buffer for view in plan.outputs}


def test_an_argument_that_is_also_returned_keeps_its_old_value():
    plan = agreed_plan(step(mark(0), returned="%w2, %w"), "cpu")
    assert "it cost a copy" in plan.notes[0]


def test_a_variable_that_is_read_again_is_not_donated():
    late = f'%late = "tf.ReadVariableOp"(%w) : ({VARIABLE}) -> {T}'
    plan = agreed_plan(training(step(mark(0), mark(1), visibility="private"), late), "cpu")
    assert plan.notes == [
        "@step: argument 0 is marked to hold result 0; it was not used, as the caller still needs the argument"
    ]


def test_a_global_is_donated_too():
    text = f"""util.global private mutable @w = dense<1.5> : {T}
    func.func @train(%m: {T}, %g: {T}) -> {T} {{
      %w = util.global.load @w : {T}
      %r:2 = func.call @step(%w, %m, %g) : ({T}, {T}, {T}) -> ({T}, {T})
      util.global.store %r#0, @w : {T}
      return %r#1 : {T}
    }}
    {step(mark(0), visibility="private")}"""
    plan = agreed_plan(text, "cpu")
    assert plan.notes == [] and plan.names == ["result 0", "global @w"]
    assert plan_of(text.replace(mark(0), "")).peak_bytes - plan.peak_bytes == BYTES
