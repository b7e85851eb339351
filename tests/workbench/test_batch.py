import importlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import workbench
from workbench.batch import Limits, in_order, run_batch
from workbench.verify import FileVerdict

GOOD = """func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = arith.addf %x, %x : tensor<4xf32>
  %b = arith.addf %x, %x : tensor<4xf32>
  %c = arith.mulf %a, %b : tensor<4xf32>
  return %c : tensor<4xf32>
}"""


def test_each_bad_file_gets_its_own_result(tmp_path, irwb):
    files = {
        "binary": bytes(range(256)),
        "deep": b"module {" * 20_000,
        "empty": b"",
        "good": GOOD.encode(),
        "huge": GOOD.replace("<4x", "<1000000x1000000x1000x").encode(),
        "truncated": GOOD[:90].encode(),
    }
    for name, data in files.items():
        (tmp_path / f"{name}.mlir").write_bytes(data)
    result = irwb("verify", tmp_path, "-p", "cse", "--json", "--junit", tmp_path / "j.xml")
    found = {Path(file["path"]).stem: file for file in json.loads(result.stdout)["files"]}
    assert result.exit_code == 2 and list(found) == list(files)
    assert [name for name, file in found.items() if file["verdict"] != "unchecked"] == ["good"]
    assert "nested more than" in found["deep"]["error"]
    assert "truncated.mlir:2:" in found["truncated"]["error"]
    assert (tmp_path / "j.xml").read_text().count("<testsuite ") == len(files)


def misbehave(path):
    if path == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if path == "hang":
        time.sleep(60)
    if path == "greedy":
        bytearray(200 * 2**30)
    return FileVerdict(path)


def test_a_crash_a_hang_or_greed_costs_only_that_file():
    paths = ["crash", "hang", "greedy", "fine"]
    limits = Limits(jobs=4, seconds=2, gigabytes=100)
    crash, hang, greedy, fine = in_order(paths, run_batch(paths, misbehave, limits))
    assert "crashed (Segmentation fault)" in crash.error
    assert "did not finish within 2 s" in hang.error
    assert "more than the 100 GB" in greedy.error
    assert not fine.error


def import_late(path):
    known = "ir.text.upgrade" in sys.modules
    importlib.import_module("ir.text.upgrade")
    return FileVerdict(path, error=str(known))


def test_what_one_file_imported_is_there_for_the_next(monkeypatch):
    monkeypatch.delitem(sys.modules, "ir.text.upgrade", raising=False)
    results = run_batch(["a", "b"], import_late, Limits(jobs=1))
    assert [result.error for result in results] == ["False", "True"]


@pytest.mark.parametrize("output", ["a.mlir", "mine.py", "x.npy"])
@pytest.mark.parametrize(("command", "option"), [("verify", "--junit"), ("reduce", "-o")])
def test_no_kind_of_input_is_written_over(tmp_path, monkeypatch, irwb, command, option, output):
    monkeypatch.chdir(tmp_path)
    Path("a.mlir").write_text(GOOD)
    Path("mine.py").write_text("import workbench\nclass P(workbench.Pass):\n def run(s, r): pass")
    np.save("x.npy", np.ones(4, np.float32))
    before = Path(output).read_bytes()
    result = irwb(command, "a.mlir", "-p", "mine.py", "--input", "@x.npy", option, output)
    assert "this is an input" in result.stderr and Path(output).read_bytes() == before


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return bool(state.strip()) and "Z" not in state


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_keeps_the_results_so_far_and_leaves_no_process(tmp_path, interrupt):
    (tmp_path / "a.mlir").write_text(GOOD)
    (tmp_path / "b.mlir").write_text(GOOD.replace("@f", "@slow"))
    (tmp_path / "ir.py").write_text("raise SystemExit('the wrong ir')")
    (tmp_path / "stall.py").write_text(
        "import os, time, workbench\nclass Stall(workbench.Pass):\n def run(self, rewriter):\n"
        "  if '@slow' in rewriter.start.text:\n"
        "   os.symlink(str(os.getpid()), 'pid'); time.sleep(100)\n"
    )
    command = [
        Path(sys.executable).with_name("irwb"),
        "verify",
        ".",
        "-p",
        "stall.py",
        "--json",
        "-j1",
    ]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(interrupt, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "pid").is_symlink() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(interrupt)
        first, second = json.loads(process.stdout.read())["files"]
    assert process.returncode == 130
    assert first["verdict"] == "exact" and "interrupted" in second["error"]
    assert not is_running(str((tmp_path / "pid").readlink()))


class DropTheProduct(workbench.Pass):
    def run(self, rewriter):
        product = next(op for op in rewriter.root.walk() if op.name == "arith.mulf")
        rewriter.replace(product.result, product.operands[0])


def test_the_api(tmp_path):
    (tmp_path / "a.mlir").write_text(GOOD)
    assert [file.verdict for file in workbench.verify_files(tmp_path, pipeline="cse")] == ["exact"]
    assert workbench.assert_verified(GOOD, "cse")[-1].after.text.count("addf") == 1
    with pytest.raises(AssertionError, match=r"2 drop-the-product +mismatch"):
        workbench.assert_verified(tmp_path / "a.mlir", "cse", DropTheProduct())
    with pytest.raises(AssertionError, match="unchecked"):
        workbench.assert_verified(
            GOOD.replace(
                "arith.mulf %a, %b : tensor<4xf32>",
                '"my.op"(%a, %b) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>',
            ),
            "cse",
        )


def test_a_step_shows_in_jupyter_with_its_text_kept_as_text():
    program = GOOD.replace("%a, %b :", '%a, %b {note = "<script>"} :')
    html = workbench.assert_verified(program, "cse")[1]._repr_html_()
    assert "<svg" in html and "&lt;script&gt;" in html and "<script>" not in html
