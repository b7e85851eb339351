import shlex
from dataclasses import dataclass

import pytest

from benchmarks.hunt import hunt, model
from ir.load import parse
from passes.base import Pass
from tests.workbench.verify.programs import SwapSubtraction, elementwise, loop_sum, stages
from workbench.reduce import Reducer
from workbench.reduce.shapes import with_smaller_size
from workbench.trace import Trace
from workbench.verify import Options

SWAP = """
from workbench import Pass

class Swap(Pass):
    def run(self, rewriter):
        for op in [op for op in rewriter.root.walk() if op.name == "arith.subf"]:
            left, right = op.operands
            rewriter.set_operand(op, 0, right)
            rewriter.set_operand(op, 1, left)
"""
CHAIN = elementwise("math.exp %a", "arith.mulf %0, %c", "arith.subf %1, %b", "math.tanh %2")


def names(reproducer):
    return [op.name for op in reproducer.program.ops[2:-1]]


def test_the_file_holds_the_command_that_repeats_it(irwb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.mlir").write_text(loop_sum(4) + "\n" + CHAIN)
    (tmp_path / "swap.py").write_text(SWAP)
    result = irwb("reduce", "in.mlir", "-p", "cse,swap.py,canonicalize", "-o", "out.mlir")
    assert result.exit_code == 0
    assert "passes: 3 → 1 (swap.py); tensor ops: 5 → 1" in result.stderr
    lines = (tmp_path / "out.mlir").read_text().splitlines()
    assert lines[1] == "// First bad op: %0 (arith.subf, line 7)"
    assert "arith.subf %arg" in lines[6] and "tensor<1xf32>" in lines[6]
    assert "--input=1xf32=" in lines[3]
    assert irwb(*shlex.split(lines[3])[2:]).exit_code == 1


def test_a_right_pipeline_leaves_nothing_to_reduce(irwb, tmp_path):
    (tmp_path / "in.mlir").write_text(CHAIN)
    result = irwb("reduce", tmp_path / "in.mlir", "-p", "cse", "-o", tmp_path / "out.mlir")
    assert result.exit_code == 2
    assert "nothing to reduce" in result.stderr
    assert not (tmp_path / "out.mlir").exists()


def test_a_planted_pass_is_found_with_its_op_and_reduced():
    found = hunt(seed=1, blocks=2)
    assert found.has_found_pass and found.has_found_op
    assert found.reduced.tensor_ops <= 3 < found.start_ops


@dataclass(frozen=True)
class Fussy(Pass):
    """Crashes in one way on a tanh, and in another on a program without a matmul."""

    name = "fussy"

    def run(self, rewriter):
        present = {op.name for op in rewriter.root.walk()}
        if "linalg.matmul" not in present:
            raise KeyError("matmul")
        if "math.tanh" in present:
            raise ValueError("tanh")


def test_a_crash_is_reduced_to_the_same_crash():
    reduced = Reducer(Trace(parse(model(1)), stages(Fussy()))).shrink()
    assert {"linalg.matmul", "math.tanh"} <= set(names(reduced))
    assert reduced.tensor_ops <= 3


def test_a_failure_that_needs_the_user_s_values_keeps_them():
    flags = "tensor<64xi1>"
    text = elementwise(
        "arith.addf %a, %c",
        "arith.subf %0, %b",
        "arith.cmpf oeq, %a, %k : tensor<64xf32>",
        f"arith.select %2, %1, %k : {flags}, tensor<64xf32>",
        k=12345.0,
    )
    options = Options(inputs=("64xf32=12345", "64xf32=1", "64xf32=5"))
    reduced = Reducer(Trace(parse(text), stages(SwapSubtraction())), options).shrink()
    assert names(reduced) == ["arith.subf"]
    assert reduced.failure == "computes something else"


@pytest.mark.parametrize(
    ("op", "source", "result", "expected"),
    [
        ("tensor.collapse_shape %x [[0, 1]] : {} into {}", "7x3", "21", "tensor<1x3xf32> into tensor<3xf32>"),
        ("tensor.extract_slice %x[2] [7] [1] : {} to {}", "9", "7", "[2] [1] [1] : tensor<3xf32> to tensor<1xf32>"),
    ],
)  # fmt: skip
def test_sizes_that_depend_on_each_other_shrink_together(op, source, result, expected):
    source, result = f"tensor<{source}xf32>", f"tensor<{result}xf32>"
    text = f"func.func @f(%x: {source}) -> {result} {{ %0 = {op.format(source, result)} return %0 : {result} }}"
    assert any(expected in smaller for smaller in with_smaller_size(parse(text), 7))


def test_a_name_that_looks_like_a_shape_is_left_alone():
    smallest = next(with_smaller_size(parse(CHAIN.replace("@f", "@f_2x64xf32")), 64))
    assert "@f_2x64xf32(%arg0: tensor<1xf32>" in smallest
