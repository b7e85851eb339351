import re
from pathlib import Path

import pytest
from textual.geometry import Size

from tests.workbench.tui.programs import DONATED, LOOP, SQUARES, chain

pytestmark = pytest.mark.anyio
WIDE = (200, 60)


async def test_the_graph_is_walked_switched_and_clicked(opened):
    async with opened(size=WIDE) as user:
        await user.press("] 2")
        graph = user.main.view
        boxes = graph.drawing.cells.boxes
        for key, axis, sign in [
            ("j", 1, 1), ("k", 1, -1), ("down", 1, 1), ("up", 1, -1),
            ("l", 0, 1), ("h", 0, -1), ("right", 0, 1), ("left", 0, -1),
        ]:  # fmt: skip
            graph.key = start = min(boxes, key=lambda k: sign * boxes[k].centre[axis])
            await user.press(key)
            assert (boxes[graph.key].centre[axis] - boxes[start].centre[axis]) * sign > 0
        await user.click("subf")
        assert user.selected == "%e"
        statuses = []
        for _ in range(3):
            await user.press("v")
            nodes = map(graph.drawing.picture.node, graph.drawing.cells.boxes)
            statuses.append({node.status for node in nodes} & {"added", "removed"})
        assert statuses == [{"removed"}, {"added"}, {"added", "removed"}]
        await user.click("subf", times=2)
        assert "(arith.subf) after step 1" in user.words


async def test_the_graph_pans_expands_its_stubs_and_follows_a_search(opened):
    async with opened(text=chain(200), size=(24, 24)) as user:
        await user.press("] 2")
        graph = user.main.view
        for keys, axis in [
            ("shift+down shift+up", 1), ("pagedown pageup", 1),
            ("shift+right shift+left", 0), ("L H", 0),
        ]:  # fmt: skip
            graph.scroll_to(0, 0, animate=False)
            there, back = keys.split()
            await user.press(there)
            assert graph.scroll_offset[axis] > 0
            await user.press(back)
            assert graph.scroll_offset[axis] == 0
        picture = graph.drawing.picture
        graph.key = next(node.key for node in picture.nodes if node.is_stub)
        await user.press("enter")
        assert len(graph.drawing.picture.nodes) > len(picture.nodes)
        await user.search("%150 = arith.addf")
        assert graph.drawing.picture.node(graph.key).entry.op.source.name == "%v151"


async def test_kernels_are_shown_in_cuda_and_in_c(opened):
    async with opened() as user:
        await user.press("3")
        assert "CUDA: 5 kernels" in user.words and "__global__" in user.words
        await user.press("v")
        assert "C: 5 kernels" in user.words and "__global__" not in user.words


async def test_kernels_of_framework_ir_lead_back_to_its_own_ops(opened):
    text = SQUARES.replace("arith.mulf", "stablehlo.multiply").replace(
        "arith.addf", "stablehlo.add"
    )
    async with opened("", text.replace("arith.subf", "stablehlo.subtract")) as user:
        await user.press("3")
        await user.search("%4 stablehlo.subtract")
        assert user.selected == "%e"


async def test_a_wrong_step_is_found_with_its_op_and_its_error_map(opened):
    async with opened("cse,mine.py:double{factor=3},canonicalize") as user:
        await user.press("m")
        assert user.main.position.step == 2 and user.selected == "%b"
        await user.press("4")
        assert "✗ mismatch" in user.words and "First bad op %b" in user.words
        await user.search("result 0 4x6")
        await user.search("4x6xf32 ")
        await user.press("enter")
        await user.press("G")
        assert "Error against the f64 result" in user.words and "24 of 24" in user.words
        await user.press("q 1 enter G")
        assert "of the step before" in user.words and "24 of 24 elements differ" in user.words


async def test_a_right_step_shows_its_results_and_no_error(opened):
    async with opened(inputs=("4x6xf32=1", "4x6xf32=2"), size=WIDE) as user:
        await user.press("m")
        assert "No mismatch was found" in user.words
        await user.press("] 4")
        assert "✓ exact" in user.words and "4x6xf32=[7 7 7 7 7 7]" in user.words
        await user.press("1")
        await user.search("mulf %0")
        await user.press("i")
        assert "min 2 max 2" in user.words and "Every element is the same" in user.words


async def test_the_inspector_runs_to_a_loop_iteration(opened):
    async with opened("", LOOP, inputs=("4xf32=1,2,3,4",)) as user:
        await user.press("i")
        assert "first move to an op" in user.words
        await user.search("addf")
        await user.press("i")
        assert "iteration 0 of 0…4" in user.words and "2 4 6 8" in user.words
        await user.press("} } {")
        assert "3 6 9 12" in user.words
        await user.press("#")
        await user.answer("5")
        assert "a number from 0 to 4" in user.words
        await user.answer("4")
        assert "6 12 18 24" in user.words and "mean 15" in user.words
        await user.press("]")
        assert "5 10 15 20" in user.words
        await user.press("[ s")
        await user.answer("7")
        assert "outside an axis of size 4" in user.words
        await user.answer("1::2")
        assert "[1] 12 24" in user.words
        await user.press("escape")
        await user.search("return")
        await user.press("i")
        assert "6 12 18 24" in user.words


async def test_a_long_vector_is_folded_into_lines(opened):
    text = "func.func @f(%x: tensor<99xi32>) -> tensor<99xi32> { return %x : tensor<99xi32> }"
    async with opened("", text, inputs=("99xi32=" + ",".join(map(str, range(99))),)) as user:
        await user.search("return")
        await user.press("i")
        assert "[40] 40 41 42 43 44 45 46 47 48 49 │ │ ⋮" in user.words


async def test_a_small_screen_shows_the_whole_error_map_and_the_source_line(opened):
    async with opened("mine.py:double{factor=3}", size=(44, 20)) as user:
        await user.press("m")
        assert re.search(r" line \d+$", user.text.split("\n")[-2])
        await user.press("i")
        assert "· same" in user.words


@pytest.mark.parametrize("key", "?/")
async def test_a_dialog_covers_the_screen_while_the_terminal_grows(opened, key):
    async with opened() as user:
        await user.press(key)
        dialog, larger = user.app.screen, Size(170, 55)
        dialog._refresh_layout(larger)  # The screen below hears of it later.
        strips = dialog._compositor.render_strips()
        assert [strip.cell_length for strip in strips] == [larger.width] * larger.height


async def test_no_color_is_respected(opened, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened() as user:
        for key in "]2?":
            await user.press(key)
            strips = user.app.screen._compositor.render_strips()
            colours = {part.style.color for strip in strips for part in strip if part.style}
            assert all(len(set(colour.get_truecolor())) == 1 for colour in colours if colour)


async def test_running_gives_every_step_a_verdict_and_a_measured_time(opened):
    async with opened("cse,mine.py:double", backend="cpu") as user:
        await user.press("r")
        assert "Ran 2 steps: 2 exact" in user.words
        assert all(user.main.session.timings[step].median_ms > 0 for step in range(3))
        await user.press("5")
        assert "backend: cpu" in user.words and "Kernels after 0 input" in user.words


@pytest.mark.parametrize(
    ("time", "said"), [(1.0, "2.00× faster"), (1.9, "No difference"), (3.0, "1.50× slower")]
)
async def test_a_difference_within_the_noise_is_shown_as_none(opened, frozen_timings, time, said):
    frozen_timings[1] = time
    async with opened() as user:
        await user.press("] 5")
        assert said in user.words and "±10%" in user.words
        await user.click("±10%", times=2)
        assert user.main.position.step == 0


async def test_a_backend_that_cannot_time_is_reported_and_the_verdicts_stay(opened):
    async with opened(backend="reference") as user:
        await user.press("] r")
        await user.until("no kernels to time")
        assert "✓ exact" in user.words


async def test_buffers_show_what_an_alias_mark_shares(opened):
    Path("marked.mlir").write_text(DONATED.replace("MARK", " {tf.aliasing_output = 0 : i64}"))
    async with opened(None, DONATED.replace("MARK", ""), against="marked.mlir") as user:
        await user.press("] 6")
        assert "Peak memory 49.2 kB → 32.8 kB 16.4 kB less" in user.words
        assert "argument 0 → %mapped → result 0 shared" in user.words


async def test_what_cannot_be_run_says_why_in_each_view(opened):
    text = SQUARES.replace(
        "arith.subf %d, %a : tensor<4x6xf32>",
        '"odd.op"(%d) : (tensor<4x6xf32>) -> tensor<4x6xf32>',
    )
    async with opened(text=text) as user:
        await user.press("]")
        for key in "3456":
            await user.press(key)
            assert "odd.op" in user.words, key
        assert "? unchecked" in user.words
