from pathlib import Path

import pytest

import tutorials
from workbench.lineage import Lineage
from workbench.trace import Trace

VAR_MEAN = Path(tutorials.__file__).parent / "examples" / "var_mean.mlir"
TWICE = """func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = math.exp %x : tensor<4xf32>
  %b = math.exp %x : tensor<4xf32>
  %unused = math.sin %x : tensor<4xf32>
  %sum = arith.addf %a, %b : tensor<4xf32>
  return %sum : tensor<4xf32>
}"""


@pytest.fixture(scope="module")
def lineage(tmp_path_factory):
    path = tmp_path_factory.mktemp("lineage") / "twice.mlir"
    path.write_text(TWICE)
    return Lineage(Trace.open(path, "cse,symbol-dce,convert-elementwise-to-linalg"))


def story(lineage, name):
    op = next(op for op in lineage.trace.start.ops if op.source.name == name)
    return [str(event) for event in lineage.history(0, op.id)]


def test_an_op_is_followed_through_what_replaces_it(lineage):
    assert story(lineage, "%b") == [
        "%1 (math.exp) is in the input, on line 3",
        "step 1 (cse) replaced %1 (math.exp) with %0 (math.exp)",
        "step 3 (convert-elementwise-to-linalg) replaced %0 (math.exp) with %0 (linalg.generic)",
    ]
    assert story(lineage, "%unused")[1:] == ["step 1 (cse) removed %2 (math.sin)"]
    assert story(lineage, "%sum")[1] == "step 1 (cse) changed the operands of %1 (arith.addf)"


def test_an_op_in_a_body_tells_which_step_made_its_owner(lineage):
    inner = next(op for op in lineage.trace[3].after.ops if op.name == "arith.addf")
    (event,) = lineage.history(3, inner.id)
    assert (event.step, event.verb) == (3, "made")
    assert [op.source.name for op in event.before] == ["%sum"]


def test_lineage_is_composed_across_steps_in_both_directions(lineage):
    forwards, backwards = lineage.diff(0, 3), lineage.diff(3, 0)
    sources = [[op.source.name for op in forwards.made_from(e.op.id)] for e in forwards.added]
    assert sources == [["%a"], ["%sum"]]
    assert (len(backwards.added), len(backwards.removed)) == (4, 2)
    assert lineage.diff(2, 2).is_empty and lineage.step(2).is_empty


def test_many_ops_become_one_and_one_becomes_many():
    changes = Lineage(Trace.open(VAR_MEAN, "fuse-var-mean")).step(1)
    (fused,) = [entry.op for entry in changes.added if len(entry.op.results) == 2]
    sources = changes.made_from(fused.id)
    assert len(sources) >= 2
    assert all(fused in changes.became(op.id) for op in sources)
    assert max(len(changes.became(op.id)) for op in sources) > 1
