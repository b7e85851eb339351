"""Pictures of the main screens. `pytest tests/workbench/tui --snapshot-update` refreshes them."""

from pathlib import Path

import pytest

from tests.workbench.tui.driver import User
from workbench.tui import programs
from workbench.tui.app import WorkbenchApp
from workbench.tui.request import Request
from workbench.tui.screens import picker

SMALL, LARGE = (80, 24), (200, 60)
RIGHT, WRONG = "cse,mine.py:double", "cse,mine.py:double{factor=3}"
INPUTS = ("4x6xf32=" + ",".join(str(n / 4) for n in range(-8, 16)), "4x6xf32=1")
KERNEL = 'extern "C" __global__ void twice(float *x) {\n  x[threadIdx.x] *= 2.0f;  // In place.\n}'

SCREENS = {
    "ir": (RIGHT, "] ]", SMALL, "applied: doubled %b"),
    "ir-large": (RIGHT, "r ] ]", LARGE, "1 cse → 2 double"),
    "ir-light": (RIGHT, "t } }", SMALL, "rewrite 2/2"),
    "graph": (RIGHT, "] ] 2", SMALL, "overlay"),
    "graph-large": (RIGHT, "] ] 2", LARGE, "overlay"),
    "kernel": (RIGHT, "3", SMALL, "CUDA: 1 kernel"),
    "outputs": (WRONG, "m 4", SMALL, "First bad op"),
    "timings": (RIGHT, "] ] 5", SMALL, "No difference"),
    "buffers": (RIGHT, "] ] 6", SMALL, "Peak memory"),
    "inspector": (WRONG, "m i", SMALL, "elements differ"),
    "failed": ("mine.py:throw", "]", SMALL, "out of luck"),
    "help": (RIGHT, "?", SMALL, "Next step"),
}


@pytest.mark.parametrize("name", SCREENS)
def test_screen(name, desk, frozen_timings, monkeypatch, snap_compare):
    pipeline, keys, size, expected = SCREENS[name]
    listed = programs.Listed(KERNEL, 2, "%0 twice", 1, 24, 192, 1)
    monkeypatch.setattr(programs, "_kernels", lambda plan, ops: [listed])
    app = WorkbenchApp(Request("input.mlir", pipeline, inputs=INPUTS))
    assert snap_compare(app, terminal_size=size, run_before=_pressing(keys, expected))


def test_picker(desk, monkeypatch, snap_compare):
    Path("examples").mkdir()
    Path("examples/tiny.mlir").write_text("// One sentence says what an example shows.\n")
    monkeypatch.setattr(picker, "EXAMPLES", desk / "examples")
    monkeypatch.setattr(picker, "course", list)
    assert snap_compare(WorkbenchApp(Request()), run_before=_pressing("down", "One sentence"))


def _pressing(keys, expected):
    async def run(pilot):
        user = User(pilot)
        await user.settle()
        await user.press(keys)
        assert expected in user.words

    return run
