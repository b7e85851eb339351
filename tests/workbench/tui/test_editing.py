import shlex
import sys
from pathlib import Path

import pytest

from tests.workbench.tui.programs import SQUARES

pytestmark = pytest.mark.anyio


@pytest.fixture
def editor(desk, monkeypatch):
    """Make $EDITOR a program that replaces one text with another."""
    Path("editor.py").write_text(
        "import pathlib, sys\n"
        "file = pathlib.Path(sys.argv[3])\n"
        "file.write_text(file.read_text().replace(sys.argv[1], sys.argv[2]))\n"
    )
    command = [sys.executable, "-S", "editor.py"]
    return lambda old, new: monkeypatch.setenv("EDITOR", shlex.join([*command, old, new]))


async def test_passes_are_added_moved_and_removed_with_undo_and_redo(opened):
    async with opened() as user:
        first = user.main.session.trace[1]
        await user.press("] a")
        await user.type("common sub-exp")
        await user.press("enter")
        assert user.steps == ["input", "double", "cse"] and user.main.position.step == 2
        assert user.main.session.trace[1] is first
        await user.press("K")
        assert user.steps == ["input", "cse", "double"]
        await user.press("K")
        assert "already the first" in user.words
        await user.press("J x")
        assert user.steps == ["input", "double"]
        await user.press("u u")
        assert user.steps == ["input", "cse", "double"]
        await user.press("ctrl+r")
        assert user.steps == ["input", "double", "cse"]
        await user.press("u u u u")
        assert user.steps == ["input", "double"] and "nothing to undo" in user.words
        await user.press("[ x")
        assert "This is the input, not a pass" in user.words


async def test_an_unknown_pass_is_refused_and_nothing_changes(opened):
    async with opened() as user:
        await user.press("a")
        await user.answer("zzz-no-such")
        assert "unknown pass 'zzz-no-such'" in user.words and user.steps == ["input", "double"]


async def test_options_are_listed_checked_and_applied(opened):
    async with opened("mine.py:double,canonicalize") as user:
        await user.press("] p")
        assert "factor now 2.0" in user.words
        await user.answer("mine.py:double{colour=red}")
        assert "no option 'colour'" in user.words
        await user.answer("mine.py:double{factor=3}")
        assert "3.000000e+00" in user.main.scene.text
        await user.press("] p down down")
        assert user.app.screen.notes.scroll_y == 2
        await user.press("up")
        assert user.app.screen.notes.scroll_y == 1
        await user.press("escape")
        assert user.app.screen is user.main


async def test_edited_ir_becomes_a_step_that_later_passes_go_on_from(opened, editor):
    async with opened() as user:
        editor("no such text", "")
        await user.press("e")
        assert "left as it was" in user.words
        editor("subf", "divf")
        await user.press("e")
        assert user.steps == ["input", "edited.mlir", "double"]
        await user.press("] m")
        assert user.main.position.step == 1 and "divf" in user.main.session.trace[2].after.text
    assert Path("input.mlir").read_text() == SQUARES


async def test_an_edit_that_does_not_parse_is_kept_for_another_try(opened, editor):
    async with opened() as user:
        editor("subf", "divv")
        await user.press("e")
        await user.until("edited.mlir:7")
        assert user.steps == ["input", "double"]
        editor("divv", "divf")
        await user.press("e")
        assert "arith.divf" in user.main.scene.text


async def test_an_edit_in_mid_pass_lets_the_pass_finish(opened, editor):
    async with opened() as user:
        editor("subf", "divf")
        await user.press("} e ]")
        assert user.steps == ["input", "edited.mlir", "double"]
        assert len(user.main.scene.step.rewrites) == 1


async def test_mending_an_input_that_did_not_parse_starts_the_pipeline(opened, editor):
    async with opened(text=SQUARES.replace("subf", "oops")) as user:
        editor("oops", "subf")
        await user.press("e")
        assert user.steps == ["input", "double"]


async def test_a_steps_ir_is_saved_but_never_over_a_file(opened):
    async with opened() as user:
        await user.press("] S enter")
        assert Path("double.mlir").read_text() == user.main.session.trace[1].after.text
        await user.press("S")
        await user.answer("input.mlir")
        assert "input.mlir exists" in user.words and Path("input.mlir").read_text() == SQUARES


async def test_a_missing_editor_is_named(opened, monkeypatch):
    monkeypatch.setenv("EDITOR", "no-such-editor")
    async with opened() as user:
        await user.press("e")
        await user.until("no-such-editor cannot be started")
        assert user.steps == ["input", "double"]
