import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.speed.terminal import Terminal
from tests.workbench.tui.driver import driving
from tests.workbench.tui.programs import SQUARES
from workbench.tui import keys
from workbench.tui.app import WorkbenchApp
from workbench.tui.request import Request
from workbench.tui.screens.picker import EXAMPLES, Picker


@pytest.mark.anyio
async def test_help_the_palette_and_the_themes(opened):
    async with opened() as user:
        await user.press("?")
        assert "Next single rewrite" in user.words
        await user.press("G")
        assert "It could not be run" in user.words
        await user.press("? f1")
        assert user.app.screen is not user.main
        await user.press("f1 ctrl+p")
        await user.type("next step")
        await user.until("Next step ]")
        await user.press("enter")
        await user.until("step 1/1")
        before = user.app.export_screenshot()
        await user.press("t")
        assert not user.app.current_theme.dark
        assert "#15301f" in before and "#15301f" not in user.app.export_screenshot()


@pytest.mark.anyio
@pytest.mark.parametrize("key", ["q", "ctrl+c"])
async def test_quitting(opened, key):
    async with opened("") as user:
        await user.press(key)
    assert (user.app.return_code, user.app.return_value) == (0, None)


@pytest.mark.anyio
async def test_the_picker_opens_examples_and_paths_and_outlives_a_bad_file(desk):
    Path("folder").mkdir()
    Path("folder/deep.mlir").write_text(SQUARES)
    Path("folder/junk.mlir").write_bytes(b"\0")
    example = min(EXAMPLES.glob("*.mlir"))
    async with driving(WorkbenchApp(Request(pipeline="cse"))) as user:
        await user.answer(example.stem)
        assert user.main.request.file == str(example) and user.steps == ["input", "cse"]
        await user.press("ctrl+o")
        await user.answer("folder")
        assert "folder/deep.mlir" in user.words
        await user.answer("folder/j")
        await user.until("not UTF-8")
        assert isinstance(user.app.screen, Picker)
        await user.answer("folder/deep.mlir")
        assert "arith.subf" in user.words
        await user.press("ctrl+o escape")
    assert user.app.return_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.mlir"], "nowhere.mlir: error: No such file"),
        (["input.mlir", "-p", "csse"], "unknown pass 'csse'"),
        (["mine.py"], "mine.py:1:1: error"),
        (["input.mlir"], "needs a terminal"),
        ([], "needs a terminal"),
        (["--against", "input.mlir"], "needs a FILE"),
        (["-", "--watch"], "cannot be watched"),
    ],
)
def test_without_a_terminal_each_fault_is_a_short_message(desk, irwb, arguments, message):
    result = irwb(*arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_in_a_terminal_an_unknown_pass_ends_the_app_with_a_message(desk):
    terminal = Terminal("input.mlir", "-p", "csse")
    terminal.wait_for("error: unknown pass 'csse'")
    assert terminal.process.wait(60) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_quitting_during_a_hung_pass_leaves_no_process(desk):
    terminal = Terminal("input.mlir", "-p", "mine.py:hang")
    terminal.wait_for("running hang")
    terminal.quit()
    assert terminal.process.returncode == 0
    assert not [p for p in Path("/proc").glob("[0-9]*/cwd") if _works_in(p, desk)]


def _works_in(link, folder):
    try:
        return link.parent.name != str(os.getpid()) and link.readlink() == folder
    except OSError:
        return False


def test_the_first_frame_needs_neither_mlir_nor_numpy():
    code = (
        "import sys, workbench.cli, workbench.commands.tui, workbench.tui.app; print(*sys.modules)"
    )
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert {"textual", "numpy", "iree"} & set(found.stdout.split()) == {"textual"}


def test_every_key_is_pressed_by_some_test():
    sources = "".join(file.read_text() for file in Path(__file__).parents[1].rglob("test_*.py"))
    strings = re.findall(
        r'"([^"\n]*)"', "".join(re.findall(r".*(?:press\(|for key|\(\"|\"key\").*", sources))
    )
    pressed = {"/", *(word for string in strings for word in [*string.split(), *string[:4]])}
    bound = {name for group in keys.HELP.values() for key in group for name in key.keys.split()}
    assert bound - pressed == set()
