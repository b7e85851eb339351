import json
import subprocess
import sys
from pathlib import Path

import pytest

from gpu.bundle.runner import main
from tests.workbench.programs_to_run import IN_PLACE, VAR_MEAN, saved, scaling

# A GPU host: `cupy` is there, and nothing of ours but what the bundle carries.
GPU_HOST = """
import runpy, sys
from tests.gpu.fake_cupy import make_module
sys.modules["cupy"] = make_module()
for name in [name for name in sys.modules if name.partition(".")[0] in ("gpu", "ir")]:
    del sys.modules[name]
sys.modules.update(dict.fromkeys(["iree", "ml_dtypes", "workbench", "passes", "click", "platformdirs"]))
sys.argv = [sys.argv[1], "--json"]
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    ours = [m for name, m in sys.modules.items() if name.partition(".")[0] in ("gpu", "ir")]
    assert all(module.__file__.startswith(sys.argv[0].removesuffix("run.py")) for module in ours)
"""


@pytest.fixture
def bundle(irwb, tmp_path, monkeypatch):
    monkeypatch.setattr("gpu.replay.SECONDS_PER_PLAN", 0)

    def write(*texts, pipeline="cse"):
        paths = [saved(tmp_path, text, f"{n}.mlir") for n, text in enumerate(texts)]
        result = irwb("bundle", *paths, "-p", pipeline, "-o", tmp_path / "bundle")
        assert result.exit_code == 0, result.stderr
        return tmp_path / "bundle"

    return write


def test_it_runs_with_only_numpy_and_cupy(bundle):
    narrow = [scaling("tensor<100x100xbf16>"), scaling("tensor<9xf8E4M3FN>")]
    folder = bundle(VAR_MEAN, IN_PLACE, *narrow, pipeline="fuse-var-mean")
    command = [sys.executable, "-c", GPU_HOST, str(folder / "run.py")]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    files = json.loads(done.stdout)["files"]
    assert [[step["check"] for step in file["steps"]] for file in files] == [["ok", "ok"]] * 4
    assert [file["steps"][1]["same_as"] for file in files] == [None, 0, 0, 0]
    assert all(step["median_ms"] > 0 for file in files for step in file["steps"])


@pytest.mark.parametrize("element", ["f32", "bf16"])
def test_it_is_small_whatever_the_data(bundle, element):
    folder = bundle(scaling(f"tensor<500x1000x{element}>"))
    assert sum(path.stat().st_size for path in folder.rglob("*.*")) < 300_000


@pytest.mark.parametrize("type", ["tensor<4xf32>", "tensor<100x100xbf16>"])
def test_a_wrong_kernel_is_caught(bundle, fake_gpu, capsys, type):
    folder = bundle(scaling(type))
    (kernel,) = folder.glob("kernels/*.cu")
    helpers, head, body = kernel.read_text().partition("__global__")
    kernel.write_text(helpers + head + body.replace(" * v", " + v"))
    assert main(folder, []) == 1
    assert "mismatch: the cuda backend disagrees" in capsys.readouterr().err


def test_without_a_gpu_the_runner_says_so(bundle, no_gpu, capsys):
    assert main(bundle(scaling()), []) == 2
    assert "CuPy is not installed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"version": 1', '"version": 2', "of version 2"), ('"crc32": ', '"crc32": 1', "draws other inputs"), ("kernels/", "lost/", "No such file")],
)  # fmt: skip
def test_a_damaged_bundle_is_refused(bundle, fake_gpu, capsys, old, new, message):
    manifest = bundle(scaling("tensor<5000xf32>")) / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    assert main(manifest.parent, []) == 2
    assert message in capsys.readouterr().err


def test_only_an_earlier_bundle_is_written_over(bundle, irwb, tmp_path):
    mine = bundle(scaling()) / "kernels" / "mine.cu"
    mine.write_text("// Keep this.")
    assert len(list(bundle(scaling(factor="3.0")).glob("kernels/*"))) == 2 and mine.exists()
    result = irwb("bundle", tmp_path / "0.mlir", "-o", tmp_path)
    assert result.exit_code == 2 and "is no bundle" in result.stderr
    assert not (tmp_path / "run.py").exists()
