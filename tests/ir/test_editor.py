import pickle

import pytest

from ir.editor import Editor
from ir.errors import PassError
from ir.load import parse

PROGRAM = """
func.func @f(%x: f32) -> f32 {
  %two = arith.constant 2.0 : f32
  %twice = arith.mulf %x, %two : f32
  return %twice : f32
}
"""


def named(root, name):
    return next(op for op in root.walk() if op.name == name)


def double_by_adding(editor):
    product = named(editor.root, "arith.mulf")
    (total,) = editor.insert(
        "%s = arith.addf %x, %x : f32",
        before=product,
        uses={"x": product.operands[0]},
        gives={"s": "f32"},
    )
    editor.replace(product.result, total)
    editor.erase_unused([product])


def test_an_edit_changes_the_copy_and_keeps_lineage():
    before = parse(PROGRAM, "f.mlir")
    editor = Editor(before)
    double_by_adding(editor)
    live = [op.name for op in editor.root.walk()]
    after = editor.finish()
    assert live == [op.name for op in after.ops]
    assert live[2:] == ["arith.addf", "func.return"]
    assert "arith.mulf" in before.text
    total = named(after.root, "arith.addf")
    assert after.origins[total.id] == (named(before.root, "arith.mulf").id,)
    assert total.label == "%twice (arith.addf, line 4)"


def test_lineage_survives_a_native_pass_and_pickling():
    editor = Editor(parse(PROGRAM.replace("%x, %two", "%two, %x")))
    editor.run_pipeline("builtin.module(canonicalize)")
    after = pickle.loads(pickle.dumps(editor.finish()))
    assert named(after.root, "arith.mulf").source.line == 4
    assert "arith.mulf %arg0, %cst" in after.text


def test_invalid_ir_is_refused_at_its_line():
    editor = Editor(parse(PROGRAM, "f.mlir"))
    editor.move(named(editor.root, "arith.mulf"), before=named(editor.root, "arith.constant"))
    with pytest.raises(PassError, match=r"f\.mlir:4:12: the result is invalid IR: .*dominate"):
        editor.finish()


def test_a_used_op_cannot_be_erased():
    editor = Editor(parse(PROGRAM))
    with pytest.raises(PassError, match="still used"):
        editor.erase(named(editor.root, "arith.constant"))
