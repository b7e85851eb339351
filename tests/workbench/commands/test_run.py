import numpy as np
import pytest

from tests.workbench.programs_to_run import GATHER, UNRUNNABLE, saved, scaling

CHECKS = """
func.func @right() {
  %x = util.unfoldable_constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = arith.addf %x, %x : tensor<2xf32>
  check.expect_eq_const(%y, dense<[2.0, 4.0]> : tensor<2xf32>) : tensor<2xf32>
  return
}
func.func @wrong() {
  %x = util.unfoldable_constant dense<[1.0, 2.0]> : tensor<2xf32>
  check.expect_almost_eq_const(%x, dense<[1.0, 2.5]> : tensor<2xf32>) : tensor<2xf32>
  return
}"""
pytestmark = pytest.mark.usefixtures("no_gpu")


def test_outputs_are_printed_with_the_backend(irwb):
    result = irwb("run", "-", "--input", "4xf32=1,2,3,4", stdin=scaling())
    assert result.stdout == "@scale on reference\nresult 0: 4xf32=2 4 6 8\n"
    assert (result.exit_code, result.stderr) == (0, "")


def test_generated_inputs_are_announced_and_follow_the_seed(irwb):
    runs = [irwb("run", "-", "--seed", seed, stdin=scaling()) for seed in (1, 1, 2)]
    assert "generated normal inputs, seed 1" in runs[0].stderr
    assert runs[0].stdout == runs[1].stdout != runs[2].stdout


def test_npy_files_in_and_out(irwb, tmp_path):
    path, x, y = saved(tmp_path, scaling()), tmp_path / "x.npy", tmp_path / "y.npy"
    np.save(x, np.arange(4, dtype=np.float32))
    assert irwb("run", path, "--input", f"@{x}", "--output", f"@{y}").exit_code == 0
    assert np.load(y).tolist() == [0, 2, 4, 6]
    for precious in (x, path):
        before = precious.read_bytes()
        assert irwb("run", path, "--input", f"@{x}", "--output", f"@{precious}").exit_code == 2
        assert precious.read_bytes() == before


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_every_check_runs_and_a_failure_has_its_line(irwb, tmp_path, backend):
    path = saved(tmp_path, CHECKS)
    result = irwb("run", path, "--backend", backend)
    assert result.exit_code == 1
    assert f"@right on {backend}, 1 of 1 checks passed" in result.stdout
    assert f"{path}:10:3: failed:" in result.stderr and "expected 2.5" in result.stderr
    assert irwb("run", path, "--backend", backend, "--function", "right").exit_code == 0


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_an_index_out_of_bounds_is_an_error_not_a_crash(irwb, backend):
    inputs = ["--input", "4xf32=1", "--input", "2xindex=1,4000000000"]
    result = irwb("run", "-", "--backend", backend, *inputs, stdin=GATHER)
    assert (result.exit_code, result.stdout) == (1, "")
    assert ":5:" in result.stderr


def test_what_cannot_run_is_unchecked(irwb):
    result = irwb("run", "-", stdin=UNRUNNABLE)
    assert result.exit_code == 3
    assert "unchecked" in result.stderr and ":4:" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--output", "y.npy"], "--output takes @FILE.npy"),
        (["--output", "-", "--output", "-"], "but --output names 2"),
        (["--input", "1", "--input", "2"], "takes 1 inputs"),
        (["--function", "other"], "there are: scale"),
        (["--backend", "cuda"], "CuPy is not installed"),
    ],
)
def test_bad_usage(irwb, arguments, message):
    result = irwb("run", "-", *arguments, stdin=scaling())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_inputs_that_fit_several_functions_need_a_name(irwb):
    both = scaling() + scaling().replace("@scale", "@again")
    result = irwb("run", "-", "--input", "4xf32=1", stdin=both)
    assert result.exit_code == 2
    assert "choose one with --function: scale, again" in result.stderr
