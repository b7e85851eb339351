import subprocess

import pytest

from ir.bindings import opt_tool
from ir.errors import PassError, Unsupported
from ir.load import parse
from workbench.trace import Trace

FUNCTION = """
func.func @NAME(%x: index) -> index {
  %a = affine.apply affine_map<(d) -> (d * 3)>(%x)
  %b = affine.apply affine_map<(d) -> (d * 3)>(%x)
  %c = arith.addi %a, %b : index
  return %c : index
}
"""
PROGRAM = FUNCTION.replace("NAME", "f") + FUNCTION.replace("NAME", "g")
PIPELINE = "--pass-pipeline=builtin.module(symbol-dce,func.func(cse,lower-affine),symbol-dce)"


def logged(tmp_path, *flags):
    done = subprocess.run(
        [opt_tool(), PIPELINE, "--mlir-disable-threading", *flags],
        input=PROGRAM, capture_output=True, text=True, check=True, cwd=tmp_path,
    )  # fmt: skip
    (tmp_path / "log").write_text(f"warning: noise {{\n{done.stderr}\nmake: done\n")
    return parse(done.stdout).text


@pytest.mark.parametrize(
    "flags",
    [
        ["--mlir-print-ir-after-all"],
        ["--mlir-print-ir-after-all", "--mlir-print-debuginfo"],
        ["--mlir-print-ir-after-all", "--mlir-print-op-generic"],
        ["--mlir-print-ir-after-all", "--mlir-print-ir-module-scope"],
        ["--mlir-print-ir-after-all", "--mlir-print-ir-before-all"],
        ["--mlir-print-ir-after-all", "--mlir-print-ir-tree-dir=tree"],
        ["--mlir-print-ir-before-all"],
    ],
    ids=" ".join,
)
def test_a_log_replays_from_input_to_output(tmp_path, flags):
    result = logged(tmp_path, *flags)
    trace = Trace.open(tmp_path / ("tree" if "tree" in flags[-1] else "log"))
    assert trace[-1].after.text == result
    assert trace.start.text == parse(PROGRAM).text
    changed = [step for step in trace if step.changed]
    assert {step.name for step in changed} == {"cse", "lower-affine"}
    assert all(trace.changed(step.index) and not step.error for step in changed)
    if "--mlir-print-op-generic" not in flags:
        assert sum(map(trace.changed, range(len(trace)))) == len(changed)


def test_a_log_of_changes_only_starts_from_each_function_as_first_seen(tmp_path):
    result = logged(tmp_path, "--mlir-print-ir-after-all", "--mlir-print-ir-after-change")
    trace = Trace.open(tmp_path / "log")
    assert trace.start.text.count("affine.apply") == 2
    assert trace[-1].after.text == result


def test_ops_point_at_lines_of_the_log(tmp_path):
    logged(tmp_path, "--mlir-print-ir-after-all")
    lines = (tmp_path / "log").read_text().split("\n")
    for op in Trace.open(tmp_path / "log")[2].after.ops[1:]:
        assert op.name.removeprefix("func.") in lines[op.source.line - 1]


def test_unreadable_and_failed_dumps_are_steps_with_text(tmp_path):
    good = FUNCTION.replace("NAME", "f")
    dumps = {
        "CSE (cse)": good,
        "Mine (my-pass)": good.replace("arith.addi", "mine.add"),
        "Back (back)": good.replace("addi", "muli"),
        "Last Failed (last)": good,
    }
    log = "".join(f"// -----// IR Dump After {title} //----- //{ir}" for title, ir in dumps.items())
    (tmp_path / "log").write_text(log)
    trace = Trace.open(tmp_path / "log")
    assert trace.names == ["input", "my-pass", "back", "last"]
    assert isinstance(trace[1].error, Unsupported) and trace[1].error.source.line == 12
    assert "mine.add" in trace[1].texts[1] and trace[1].changed
    assert trace[2].error is None and trace[2].before is trace.start
    assert isinstance(trace[3].error, PassError)


def test_an_alias_written_out_is_no_change(tmp_path):
    header = "// -----// IR Dump After CSE (cse) //----- //\n"
    whole = "#t = #my.target<1>\nmodule {\n  my.variant @v target(#t) {\n  }\n}\n"
    (tmp_path / "log").write_text(header + whole + header + "my.variant @v target(<1>) {\n}\n")
    assert not Trace.open(tmp_path / "log").changed(1)


def test_a_file_of_a_dump_tree_is_never_an_output(tmp_path, irwb):
    logged(tmp_path, "--mlir-print-ir-after-all", "--mlir-print-ir-tree-dir=tree")
    dump = next((tmp_path / "tree").rglob("*.mlir"))
    assert "this is an input" in irwb("opt", tmp_path / "tree", "-o", dump).stderr
    assert irwb("opt", tmp_path / "tree", "-o", tmp_path / "tree" / "new.mlir").exit_code == 0


@pytest.mark.parametrize(("old", "new"), [("IR Dump", "IR\xa0Dump"), ("noise", "\0")])
def test_a_log_that_was_pasted_or_has_junk_in_it(tmp_path, old, new):
    logged(tmp_path, "--mlir-print-ir-after-all")
    (tmp_path / "other").write_text((tmp_path / "log").read_text().replace(old, new, 1))
    assert Trace.open(tmp_path / "other").names == Trace.open(tmp_path / "log").names
