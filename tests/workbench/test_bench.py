import json

import pytest

from gpu.replay import Replay
from ir.parse import parse
from passes.pipeline import parse_pipeline
from tests.workbench.programs_to_run import GATHER, IN_PLACE, UNRUNNABLE, VAR_MEAN, saved, scaling
from workbench.bench import Bench
from workbench.trace import Trace


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setattr("gpu.replay.SECONDS_PER_PLAN", 0)


def bench(text, *later, backend="cpu", **options):
    return Bench(Trace(parse(text), list(map(parse, later))), backend, **options)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_fusing_halves_the_bytes(irwb, fake_gpu, backend):
    arguments = ["bench", "-", "-p", "fuse-var-mean,mark-aliases", "--backend", backend, "--json"]
    result = irwb(*arguments, stdin=VAR_MEAN)
    report = json.loads(result.stdout)
    before, after, unchanged = report["steps"]
    assert (result.exit_code, report["version"], report["backend"]) == (0, 1, backend)
    assert (before["pass"], after["pass"]) == ("input", "fuse-var-mean")
    data = 96 * 64 * 4
    assert [sum(k["bytes_moved"] >= data for k in s["launches"]) for s in (before, after)] == [2, 1]
    assert after["bytes_moved"] < 0.7 * before["bytes_moved"]
    assert all(s["median_ms"] > 0 and s["peak_bytes"] > data for s in report["steps"])
    assert (unchanged["same_as"], unchanged["median_ms"]) == (1, after["median_ms"])
    assert {step["check"] for step in report["steps"]} == {"ok"}


def test_the_table_names_backend_steps_and_ops(irwb, no_gpu):
    lines = irwb("bench", "-", "-p", "cse", stdin=scaling()).stdout.splitlines()
    assert lines[0].startswith("@scale on cpu (")
    assert lines[3].lstrip().startswith("%y (arith.mulf, line 4)")
    assert lines[4].split() == ["1", "cse", "as", "0", "ok"]


def test_other_ir_with_the_same_launches_is_not_timed_again():
    renamed = scaling().replace("%y =", "%unused = arith.constant 1 : i32\n %y =")
    first, second = bench(scaling(), renamed).steps()
    assert second.same_as == 0 and second.measurement is first.measurement
    assert second.kernels[0].label != first.kernels[0].label


def test_a_step_with_other_results_is_a_mismatch(irwb, tmp_path):
    paths = [saved(tmp_path, scaling(factor=factor), f"{factor}.mlir") for factor in ("2.0", "2.5")]
    result = irwb("bench", paths[0], "--against", paths[1], "--backend", "cpu")
    assert result.exit_code == 1
    assert "step 1 (2.5.mlir): mismatch: computes something else" in result.stderr


def test_a_wrong_kernel_is_the_backends_fault(monkeypatch):
    outputs = Replay.outputs
    monkeypatch.setattr(Replay, "outputs", lambda self: [array + 1 for array in outputs(self)])
    timing = bench(scaling()).step(0)
    assert timing.is_wrong and timing.problem.startswith("the cpu backend disagrees")


def test_an_update_in_place_is_right_after_many_repeats():
    timing = bench(IN_PLACE).step(0)
    assert (timing.check, timing.repeats >= 5) == ("ok", True)


def test_no_kernel_runs_where_the_reference_went_out_of_bounds(monkeypatch):
    monkeypatch.setattr(Replay, "__init__", pytest.fail)
    timing = bench(GATHER, inputs=["4xf32=1", "2xindex=0,4"]).step(0)
    assert timing.is_wrong and timing.median_ms is None


def test_a_step_that_cannot_run_does_not_stop_the_others():
    steps = bench(scaling(), UNRUNNABLE, scaling()).steps()
    assert [step.check for step in steps] == ["ok", "unchecked", "ok"]
    assert steps[1].median_ms is None


def test_a_cancelled_run_can_be_taken_up_again():
    def cancel(text):
        if text.startswith("timing"):
            raise KeyboardInterrupt

    found = Bench(Trace(parse(scaling()), parse_pipeline("cse")), "cpu")
    with pytest.raises(KeyboardInterrupt):
        found.step(1, cancel)
    assert found.step(1).median_ms == found.step(0).median_ms > 0
    assert found.step(1) is found.step(1)


def test_the_reference_is_not_timed(irwb):
    result = irwb("bench", "-", "--backend", "reference", stdin=scaling())
    assert result.exit_code == 2 and "no kernels to time" in result.stderr


def test_an_output_that_was_never_set_is_unchecked(irwb):
    program = """func.func @f(%x: tensor<4xi32>) -> tensor<4xi32> {
      %unset = tensor.empty() : tensor<4xi32>
      %sum = arith.addi %x, %unset : tensor<4xi32>
      return %sum : tensor<4xi32>
    }"""
    result = irwb("bench", "-", "-p", "", "--backend", "cpu", stdin=program)
    assert result.exit_code == 3 and "all NaN or unset" in result.stderr
