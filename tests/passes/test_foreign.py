"""Passes that are not ours: users' Python, transform scripts and external tools."""

import sys

import pytest

from ir.bindings import opt_tool
from ir.errors import InputError
from ir.load import parse
from passes.pipeline import parse_pipeline
from workbench.trace import Trace

PROGRAM = """func.func @f(%x: f32) -> f32 {
  %a = arith.addf %x, %x : f32
  %b = arith.addf %x, %x : f32
  %c = arith.mulf %a, %b : f32
  return %c : f32
}"""
DOUBLING = """
from dataclasses import dataclass
from workbench import Pass

@dataclass(frozen=True)
class AddToMul(Pass):
    factor: float = 2.0

    def run(self, rewriter):
        for op in list(rewriter.root.walk()):
            if op.name == "arith.addf":
                with rewriter.rewrite("x + x is 2x", op):
                    (new,) = rewriter.insert(
                        f"%k = arith.constant {self.factor} : f32 %y = arith.mulf %x, %k : f32",
                        before=op, uses={"x": op.operands[0]}, gives={"y": "f32"},
                    )
                    rewriter.replace(op.result, new)
                    rewriter.erase(op)
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def traced(pipeline):
    return Trace(parse(PROGRAM), parse_pipeline(pipeline))


def test_a_users_pass_has_options_remarks_lineage_and_single_steps(tmp_path):
    (tmp_path / "mine.py").write_text(DOUBLING)
    trace = traced("mine.py{factor=3}")
    step = trace[1]
    assert (step.name, trace.files[-1]) == ("add-to-mul", "mine.py")
    assert [remark.source.line for remark in step.rewrites] == [2, 3]
    assert [step.after_rewrites(n).text.count("addf") for n in range(3)] == [2, 1, 0]
    assert [op.source.line for op in step.after.ops if op.name == "arith.mulf"] == [2, 3, 4]
    assert "3.0" in step.after.text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", "bad.py:5: the pass raised ZeroDivisionError"),
        ("print('last words'); os.kill(os.getpid(), signal.SIGSEGV)", "crashed (Segmentation fault): last words"),
        ("os._exit(0)", "exited (0)"),
        ("raise SystemExit(3)", "raised SystemExit"),
        ("while True: pass", "did not finish within 1 s"),
        ("ops = rewriter.root.body.first.body.ops; rewriter.move(ops[2], before=ops[0])", ":4:8: the result is invalid IR"),
    ],
)  # fmt: skip
def test_a_broken_pass_is_a_failed_step_and_the_rest_goes_on(tmp_path, monkeypatch, body, message):
    head = "import os, signal\nfrom workbench import Pass\nclass Bad(Pass):\n def run(self, rewriter):\n"
    (tmp_path / "bad.py").write_text(f"{head}  {body}\n")
    trace = traced("bad.py,cse")
    with monkeypatch.context() as patch:
        if "while" in body:
            patch.setenv("IRWB_PASS_TIMEOUT", "1")
        assert message in str(trace[1].error)
    assert trace[1].after is trace.start
    assert trace[2].after.text.count("addf") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [("def (", r"mine\.py:1:5: "), ("\nimport nope", r"mine\.py:2: ModuleNotFound"), ("", "no subclass")],
)  # fmt: skip
def test_a_pass_file_that_cannot_be_loaded(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=message):
        parse_pipeline("mine.py")


def test_an_entry_point(tmp_path, monkeypatch):
    from passes.user import installed

    (tmp_path / "plugin.py").write_text(DOUBLING)
    info = tmp_path / "plugin-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[irwb.passes]\ndouble = plugin:AddToMul\n")
    monkeypatch.syspath_prepend(tmp_path)
    installed.cache_clear()
    try:
        assert "addf" not in traced("double")[1].after.text
    finally:
        installed.cache_clear()
        sys.modules.pop("plugin", None)


def script(action):
    return f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        {action}
        transform.yield
      }}
    }}"""


def test_a_transform_script(tmp_path):
    (tmp_path / "cse.mlir").write_text(script("transform.apply_cse to %root : !transform.any_op"))
    (tmp_path / "bad.mlir").write_text(
        script(
            "%0 = transform.structured.generalize %root : (!transform.any_op) -> !transform.any_op"
        )
    )
    trace = traced("cse.mlir,bad.mlir")
    assert trace[1].after.text.count("addf") == 1
    assert "wrong op kind" in str(trace[2].error)


def test_an_external_tool_keeps_lineage_and_can_fail():
    trace = traced(
        f"external{{tool={opt_tool()} args=--cse}},external{{tool={opt_tool()} args=--nope}}"
    )
    assert trace[1].name == "iree-opt --cse"
    assert [op.source.line for op in trace[1].after.ops[2:]] == [2, 4, 5]
    assert "Unknown command line argument" in str(trace[2].error)


def test_a_result_with_an_impossible_type_is_a_failed_step():
    program = parse("func.func @f(%x: tensor<2x!my.thing>) { return }")
    step = Trace(program, parse_pipeline("one-shot-bufferize{bufferize-function-boundaries}"))[1]
    assert "invalid IR: invalid memref element type" in str(step.error)
