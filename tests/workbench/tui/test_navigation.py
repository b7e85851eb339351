import re

import pytest

from tests.workbench.tui.programs import SQUARES, chain
from workbench.tui.views.ir import IrView

pytestmark = pytest.mark.anyio
WIDE = (200, 60)


async def test_the_cursor_moves_and_only_rows_in_sight_are_drawn(opened, monkeypatch):
    drawn = set()
    draw_row = IrView.draw_row
    monkeypatch.setattr(IrView, "draw_row", lambda *a: drawn.add(a[1]) or draw_row(*a))
    async with opened("", chain(1000)) as user:
        text = user.main.text
        for keys, cursor in [("j down", 2), ("k", 1), ("up", 0), ("G", 1004), ("g", 0)]:
            await user.press(keys)
            assert text.cursor == cursor
        await user.press("pagedown space")
        assert text.cursor == 2 * text.height and f"%{text.cursor - 2} =" in user.words
        await user.press("pageup")
        assert text.cursor == text.height
        await user.press("end")
        assert "return %999" in user.words
        await user.press("home")
        assert "func.func" in user.words
    assert len(drawn) < 100


async def test_definitions_uses_and_the_way_back(opened):
    async with opened("") as user:
        await user.search("subf")
        await user.press("d down enter")
        assert user.selected == "%a"
        await user.press("f")
        assert "arith.addf %0, %0" in user.words and "arith.subf" in user.words
        await user.press("enter f")
        assert user.selected == "%c"
        await user.press("backspace backspace backspace")
        assert user.selected == "%e"
        await user.press("backspace")
        assert "no jump" in user.words
        await user.press("f f")
        assert "Nothing uses" in user.words


async def test_changes_are_visited_in_a_ring(opened):
    async with opened() as user:
        await user.press("c")
        assert "Nothing changed" in user.words
        await user.press("]")
        changes, visited = user.main.scene.changes, []
        for _ in changes:
            await user.press("c")
            visited.append(user.main.text.row)
        assert sorted(visited) == changes and len(changes) > 2
        await user.press("C")
        assert user.main.text.row == visited[-2]


async def test_lineage_leads_to_the_step_that_replaced_an_op(opened):
    async with opened("cse,mine.py:double") as user:
        await user.search("addf")
        await user.press("o")
        assert "is in the input, on line 3" in user.words and "step 2 (double)" in user.words
        await user.press("pagedown pageup down up down enter")
        assert user.main.position.step == 2 and user.selected == "%b"
        await user.press("backspace")
        assert user.main.position.step == 0


async def test_search_wraps_round_and_says_when_it_finds_nothing(opened):
    async with opened("") as user:
        await user.search("ADDF")
        names = [user.selected]
        for key in "nnnN":
            await user.press(key)
            names.append(user.selected)
        assert names == ["%b", "%c", "%d", "%b", "%d"]
        await user.press("y")
        assert user.app.clipboard == "%3 = arith.addf %2, %2 : tensor<4x6xf32>"
        await user.search("[/nothing(")
        assert "No match for [/nothing(" in user.words


async def test_selection_is_linked_across_remarks_text_graph_and_kernels(opened):
    async with opened(size=WIDE) as user:
        await user.press("] shift+tab j")
        assert user.selected == "%c"
        assert "arith.addf" in user.main.text.cursor_text()
        await user.press("enter 2")
        graph = user.main.view
        assert graph.drawing.picture.node(graph.key).entry.op.source.name == "%c"
        await user.press("3")
        kernels = user.main.view
        assert kernels.lines[kernels.cursor].op_id == user.main.selection.after
        await user.search("sub")
        await user.press("enter")
        assert user.main.view is user.main.text and "arith.subf" in user.main.text.cursor_text()


async def test_what_went_stands_beside_what_came_and_either_can_be_selected(opened):
    async with opened(size=WIDE) as user:
        await user.press("]")
        line = next(line for line in user.text.split("\n") if "arith.addf %0, %0" in line)
        assert "arith.constant" in line or "arith.mulf" in line
        for key, name in [
            ("h", "addf"),
            ("l", "arith.[cm]"),
            ("left", "addf"),
            ("right", "arith.[cm]"),
        ]:
            await user.press(key)
            assert re.search(name, user.main.scene.op_of(user.main.selection).name)
        await user.click("arith.addf %0, %0")
        assert user.main.scene.op_of(user.main.selection).name == "arith.addf"
        await user.press("v")
        assert not user.main.text.two_columns and "arith.addf" in user.main.text.cursor_text()
        await user.press("v")
        await user.pilot.resize_terminal(80, 24)
        await user.settle()
        assert user.main.text.two_columns and user.selected == "%b"


async def test_enter_on_an_empty_list_does_nothing(opened):
    async with opened("", "") as user:
        await user.press("j c / escape 3 enter y shift+tab enter")
        assert "no operations" in user.words
    async with opened("") as user:
        await user.press("shift+tab enter")
        assert user.main.focused is user.main.text


async def test_long_lines_wrap_or_scroll(opened):
    async with opened("") as user:
        assert "{" in user.text.partition("func.func")[2].partition("%0 =")[0]
        await user.press("w")
        assert "…" in user.text and "func.func" in user.text
        await user.press("l")
        assert "func.func" not in user.text and "-> tensor<4x6xf32> {" in user.text
        await user.press("h w")
        assert "…" not in user.text
        height = user.main.text.height
        await user.press("+")
        assert user.main.text.height > height and "Remarks" not in user.text


async def test_text_of_the_user_is_never_markup_or_an_escape_code(opened):
    hostile = "[/bold][@click=app.quit]\x1b[2J 世界"
    async with opened("", f"// {hostile}\nnot [/mlir]") as user:
        assert hostile.replace("\x1b", "�") in user.text
    async with opened(text=SQUARES.replace("@main", '@"[/x]"'), size=WIDE) as user:
        await user.press("]")
        assert '@"[/x]"' in user.text and "the operands differ [bold]" in user.text
        await user.press("4 enter")
        await user.until("@[/x]")
        assert "@[/x]" in user.text
