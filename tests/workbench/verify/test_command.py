import json
import shlex
from xml.etree import ElementTree

import pytest

from tests.workbench.verify.programs import elementwise, variance


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "two passes.mlir").write_text(variance(32))
    (tmp_path / "squares.mlir").write_text(variance(32, form="sum of squares"))
    (tmp_path / "opaque.mlir").write_text(elementwise('"x.y"() : () -> tensor<64xf32>'))
    (tmp_path / "broken.mlir").write_text("func.func @f(")


def test_a_right_pipeline_exits_0(irwb):
    result = irwb("verify", "two passes.mlir", "-p", "fuse-var-mean")
    assert result.exit_code == 0
    assert "fuse-var-mean  rounding" in result.stdout


def test_a_mismatch_exits_1_and_its_command_repeats_it(irwb):
    result = irwb("verify", "two passes.mlir", "--against", "squares.mlir", "--seed", 5)
    assert result.exit_code == 1
    again = irwb(*shlex.split(result.stdout.partition("repeat: irwb ")[2]))
    assert (again.exit_code, again.stdout) == (1, result.stdout)


def test_what_cannot_run_exits_3(irwb):
    result = irwb("verify", "opaque.mlir", "--against", "opaque.mlir")
    assert result.exit_code == 3
    assert "opaque.mlir:2:6: x.y cannot be run" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["broken.mlir"], "broken.mlir:1:"),
        (["missing.mlir"], "missing.mlir"),
        (["squares.mlir", "-p", "no-such-pass"], "unknown pass"),
        (["squares.mlir", "--function", "g"], "no function is named 'g'"),
        (["squares.mlir", "--input", "3xf32=1"], "its shape is [3]"),
        (["squares.mlir", "--input", "1", "--input", "2"], "takes 1 inputs, but 2 were given"),
        (["squares.mlir", "--rtol", "nan"], "tolerance"),
    ],
)
def test_bad_input_exits_2(irwb, arguments, message):
    result = irwb("verify", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_json_is_strict_and_has_the_documented_keys(irwb):
    result = irwb("verify", "two passes.mlir", "--against", "squares.mlir", "--json")
    report = json.loads(result.stdout, parse_constant=pytest.fail)
    (file,) = report["files"]
    (step,) = file["steps"]
    assert (report["version"], file["path"], file["verdict"]) == (1, "two passes.mlir", "mismatch")
    assert (step["pass"], step["verdict"]) == ("squares.mlir", "mismatch")
    assert step["first_bad_op"]["name"] == "linalg.generic"
    assert step["first_bad_op"]["line"] > 0
    assert step["outputs"][0]["worst"].keys() >= {"index", "actual", "expected", "allowed"}


def test_junit_counts_failures(irwb, tmp_path):
    irwb("verify", "two passes.mlir", "--against", "squares.mlir", "--junit", "out.xml")
    report = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert (report.get("tests"), report.get("failures")) == ("1", "1")
    assert "loses precision" in report.find(".//failure").get("message")


def test_a_long_trace_folds_the_steps_that_changed_nothing(irwb):
    result = irwb("verify", "two passes.mlir", "-p", "symbol-dce," * 11 + "fuse-var-mean")
    assert result.stdout.splitlines()[2:] == ["    11 of the steps changed nothing"]
