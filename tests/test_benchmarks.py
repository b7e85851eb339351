"""The harness, on tiny cases. Nothing here asserts a time."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.speed import programs, scaling
from benchmarks.speed.bundle import write_cases
from benchmarks.speed.harness import print_table, run

# A GPU host with an emulated GPU, and nothing of ours but what the bundle carries.
GPU_HOST = """
import pathlib, sys
from tests.gpu.fake_cupy import make_module
sys.modules["cupy"] = make_module()
for name in [name for name in sys.modules if name.partition(".")[0] in ("gpu", "ir")]:
    del sys.modules[name]
sys.modules.update(dict.fromkeys(["iree", "ml_dtypes", "workbench", "passes", "click", "platformdirs"]))
sys.path[:0] = sys.argv[1], sys.argv[1] + "/runtime"
import gpu.replay, benchmarks.speed.peers as peers, race
assert peers.__file__.startswith(sys.argv[1])
gpu.replay.SECONDS_PER_PLAN, peers.REPEATS = 0, 1
race.main(pathlib.Path(sys.argv[1]), peers_on_gpu=False)
"""


def test_the_gpu_bundle_races_checked_kernels_against_a_peer_that_agrees(tmp_path):
    cases = {
        programs.HEADLINE: programs.var_mean((40, 3, 16), (0, 1)),
        "bf16": programs.var_mean((20, 64), (1,), "bf16"),
        "nest": programs.nest("gated", 128, 8),
        "softmax": programs.softmax(4, 40),
    }
    write_cases(tmp_path, cases)
    command = [sys.executable, "-c", GPU_HOST, str(tmp_path)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0 and "other values" not in done.stderr, done.stderr
    header, _, *rows = [line.split(" | ") for line in done.stdout.splitlines() if "|" in line]
    assert [row[0].removeprefix("| ") for row in rows] == list(cases)
    assert [row[header.index("NumPy")] == "-" for row in rows] == [False, True, False, False]
    assert "85% of copy" in rows[0][-1]


@pytest.mark.parametrize("name", scaling.JOBS)
def test_each_scaling_job_does_its_work(name):
    assert scaling.JOBS[name](60)()


def test_a_command_that_fails_is_not_timed():
    with pytest.raises(SystemExit, match="failed"):
        run(sys.executable, "-c", "raise SystemExit(1)")


def test_a_table_has_every_column(capsys):
    print_table([{"a": 1234.5, "b": "x"}, {"a": 0.5}])
    assert capsys.readouterr().out == "| a | b |\n|---|---|\n| 1,234 | x |\n| 0.500 | - |\n\n"
