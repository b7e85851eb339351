from pathlib import Path

import pytest

from tests.workbench.tui.programs import SQUARES, log
from workbench.tui.position import Position

pytestmark = pytest.mark.anyio


async def test_steps_go_forward_and_back_and_stop_at_the_ends(opened):
    async with opened("cse,mine.py:double") as user:
        assert "step 0/2 input" in user.words and "%0 = arith.mulf %arg0, %arg0" in user.words
        await user.press("[")
        assert "This is the first step" in user.words
        await user.press("] ]")
        assert "step 2/2 double" in user.words and "applied: doubled %b" in user.words
        assert user.selected == "%b"
        await user.press("]")
        assert "This is the last step" in user.words
        await user.press("[")
        assert "changed nothing" in user.words


async def test_the_cursor_stays_through_a_step_that_changes_nothing(opened):
    async with opened("cse") as user:
        await user.search("subf")
        await user.press("]")
        assert (user.main.position.step, user.selected) == (1, "%e")


async def test_single_rewrites_are_stepped_through_in_both_directions(opened):
    async with opened("cse,mine.py:double") as user:
        await user.press("}")
        assert "rewrite 1/2" in user.words and "doubled %b" in user.words
        assert user.main.scene.text.count("arith.mulf") == 2
        await user.press("}")
        assert "rewrite 2/2" in user.words and user.selected == "%d"
        assert "doubled %b" not in user.words
        assert {entry.op.source.name for entry in user.main.scene.diff.added} == {"%d"}
        await user.press("}")
        assert "no later rewrite" in user.words
        await user.press("{")
        assert user.main.position == Position(2, 1)
        await user.press("{")
        assert user.main.position == Position(0)


async def test_any_two_steps_are_compared(opened):
    async with opened("mine.py:double,cse,canonicalize") as user:
        await user.press("b ] ] ]")
        trace, diff = user.main.session.trace, user.main.scene.diff
        assert (diff.before, diff.after) == (trace[0].after, trace[3].after)
        assert "against ◆ input" in user.words
        await user.press("b")
        assert user.main.scene.diff.before is trace[2].after


async def test_the_step_list_is_driven_by_keys_and_by_the_mouse(opened):
    async with opened("cse,mine.py:double") as user:
        await user.press("tab j j")
        assert user.main.position.step == 2
        await user.press("enter")
        assert user.main.focused is user.main.view
        await user.click("1 cse")
        assert user.main.position.step == 1
        await user.click("] Next")
        assert user.main.position.step == 2


async def test_a_failed_step_shows_its_cause_and_the_others_stay_usable(opened):
    async with opened("mine.py:double,mine.py:throw,cse") as user:
        await user.press("] ]")
        assert "✗ failed" in user.words and "out of luck" in user.words
        await user.press("4")
        assert "✗ mismatch" in user.words
        await user.press("[")
        assert "✓ exact" in user.words


async def test_a_hung_pass_blocks_no_key_and_can_be_cancelled(opened):
    async with opened("mine.py:double") as user:
        await user.press("] a")
        await user.answer("mine.py:hang", wait=False)
        await user.until("opening hang")
        await user.press("[", wait=False)
        await user.until("step 1/2 double")
        await user.press("escape")
        assert "cancelled" in user.words and not user.main.jobs.running


async def test_a_long_log_is_parsed_only_where_it_is_looked_at(opened):
    edited = SQUARES.replace("subf", "divf")
    dumps = [(f"pass-{n}", SQUARES if n < 700 else edited) for n in range(900)]
    async with opened(None, log(*dumps)) as user:
        assert "898 unchanged folded" in user.words
        assert sorted(user.main.session.trace._steps) == [0]
        await user.press("]")
        assert "step 700/899 pass-700" in user.words and "arith.divf" in user.words
        await user.press("x")
        assert "cannot be moved or removed" in user.words
        await user.press("z ]")
        assert user.main.position.step == 701


async def test_a_dump_that_does_not_parse_gets_a_text_diff_with_the_error_at_its_line(opened):
    broken = SQUARES.replace("arith.subf", "arith.nonsense")
    async with opened(None, log(("a", SQUARES), ("b", broken))) as user:
        await user.press("]")
        lines = user.text.split("\n")
        error = next(n for n, line in enumerate(lines) if "╰ error" in line)
        assert "+" in lines[error - 1] and "arith.nonsense" in lines[error - 1]


async def test_ir_that_does_not_parse_opens_as_text_in_every_view(opened):
    async with opened("cse", SQUARES.replace("%b, %y", "%b, %z")) as user:
        lines = user.text.split("\n")
        error = next(n for n, line in enumerate(lines) if "╰ error" in line)
        assert "%b, %z" in lines[error - 1] and "undeclared" in lines[error]
        for key in "2356":
            await user.press(key)
            assert "This IR does not parse" in user.words
        await user.press("4 1 i d o c } r")
        assert user.app.screen is user.main


async def test_against_shows_the_other_file_as_the_step(opened):
    Path("other.mlir").write_text(SQUARES.replace("subf", "divf"))
    async with opened(None, against="other.mlir") as user:
        await user.press("]")
        assert user.steps == ["input", "other.mlir"] and "arith.divf" in user.words


async def test_watching_reruns_a_saved_pass_and_survives_a_broken_one(opened):
    passes = Path("mine.py").read_text()
    async with opened(watch=True) as user:
        await user.press("]")
        await user.save("mine.py", passes.replace("doubled", "scaled"), until="scaled %b")
        await user.save("mine.py", passes + "def (", until="invalid syntax")
        assert user.main.scene.notes[0].message == "scaled %b"
        Path("mine.py").write_text(passes)
        await user.save("input.mlir", "func.func @", until="does not parse")
        await user.save("input.mlir", SQUARES.replace("%b", "%twice"), until="doubled %twice")
