"""Passes that are not ours: users' Python, transform scripts and external tools."""

import sys

import pytest

from ir.bindings import opt_tool
from ir.errors import InputError, Unsupported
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
    use = "consumed" if "generalize" in action else "readonly"
    return f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op {{transform.{use}}}) {{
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


def test_a_script_fails_at_its_own_line_and_names_the_op(tmp_path):
    action = "%0 = transform.structured.generalize %root : (!transform.any_op) -> !transform.any_op"
    (tmp_path / "bad.mlir").write_text("// A comment.\n\n" + script(action))
    error = traced("bad.mlir")[1].error
    assert error.source[:2] == ("bad.mlir", 5) and "loc(" not in error.cause


def test_each_case_of_a_split_file_gets_its_own_script_and_every_pass():
    cse = """%f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
             transform.apply_cse to %f : !transform.any_op"""
    cases = [script(""), script(cse)]
    program = parse("\n// -----\n".join(f"{PROGRAM}\n{case}" for case in cases))
    trace = Trace(program, parse_pipeline("transform-interpreter,func.func(cse)"))
    assert not trace[1].error
    assert [step.after.text.count("addf") for step in trace] == [4, 3, 2]


def test_a_pass_under_an_op_that_is_not_there_says_so():
    assert "no util.func to run on" in traced("util.func(cse)")[1].remarks[0].message
    assert not traced("func.func(cse)")[1].remarks


def test_a_pass_file_imports_its_neighbours_and_keeps_off_stdout(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "neighbour_of_mine.py").write_text("print('loading')")
    (tmp_path / "mine.py").write_text("import neighbour_of_mine" + DOUBLING)
    assert traced("mine.py")[1].changed
    assert capsys.readouterr() == ("", "loading\n")


def test_options_may_be_optional_or_lists(tmp_path):
    fields = "sizes: tuple[int, ...] = ()\n    factor: float | None = None"
    (tmp_path / "mine.py").write_text(DOUBLING.replace("factor: float = 2.0", fields))
    transform = parse_pipeline("mine.py{sizes=8,16 factor=3}")[0].transform
    assert (transform.sizes, transform.factor) == ((8, 16), 3.0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("@dataclass(frozen=True)", "", "only if the class is a @dataclass"),
        ("= 2.0", "= 2.0\n    def __post_init__(self): {}[1]", "KeyError"),
    ],
)
def test_a_pass_that_cannot_be_made(tmp_path, old, new, message):
    (tmp_path / "mine.py").write_text(DOUBLING.replace(old, new))
    with pytest.raises(InputError, match=message):
        parse_pipeline("mine.py{factor=3}")


@pytest.mark.parametrize(("text", "cause"), [("junk", "cannot be run"), ("#!/bin/sh", "no IR")])
def test_a_tool_that_gives_no_result_is_not_called_wrong(tmp_path, text, cause):
    (tmp_path / "tool").write_text(text)
    (tmp_path / "tool").chmod(0o755)
    error = traced("external{tool=./tool}")[1].error
    assert isinstance(error, Unsupported) and cause in error.cause


@pytest.mark.parametrize(
    ("pipeline", "hint"),
    [("--cse --inline", "write cse,inline"), ("symbol-dse", "did you mean 'symbol-dce'")],
)
def test_a_near_miss_gets_a_hint(pipeline, hint):
    with pytest.raises(InputError, match=hint):
        parse_pipeline(pipeline)
