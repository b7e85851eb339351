"""Fusion into the nests that MLIR's own tiling makes."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from tests.passes.loops.checking import assert_same_values, messages, places, run_passes
from tests.passes.loops.test_nested_slices import function, fuse, rows, square
from workbench import backends

ANY = "!transform.any_op"


def tiled(text, *tilings):
    """Tile the op that has the attribute `t`, once for each `KIND SIZES`."""
    lines = [f"%op0 = transform.structured.match attributes {{t}} in %root : ({ANY}) -> {ANY}"]
    for n, tiling in enumerate(tilings):
        kind, sizes = tiling.split(" ", 1)
        lines.append(
            f"%op{n + 1}, %loop{n} = transform.structured.tile_using_{kind} %op{n} {sizes}"
            f" : ({ANY}) -> ({ANY}, {ANY})"
        )
    script = f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {ANY}) {{
        {" ".join(lines)} transform.yield }} }}"""
    with TemporaryDirectory() as folder:
        path = Path(folder, "tiling.mlir")
        path.write_text(script)
        return run_passes(text, str(path))[0].after.text


CHAIN = function(
    "%x: T?x?",
    "T?x?",
    """%rows = tensor.dim %x, %c0 : T?x?
    %columns = tensor.dim %x, %c1 : T?x?
    %e = tensor.empty(%rows, %columns) : T?x?
    %p = linalg.copy ins(%x : T?x?) outs(%e : T?x?) -> T?x?
    %r = linalg.add {t} ins(%x, %x : T?x?, T?x?) outs(%p : T?x?) -> T?x?
    %n = linalg.map { arith.negf } ins(%r : T?x?) outs(%e : T?x?)
    return %n : T?x?""",
)


@pytest.mark.parametrize(
    "tilings",
    [
        ["forall num_threads [4, 3]"],
        ["forall num_threads [4, 0]", "for tile_sizes [2, 0]"],
        ["forall tile_sizes [3, 4]", "forall num_threads [0, 3]"],
    ],
)
def test_threads_share_a_dynamic_size(tilings):
    step = fuse(tiled(CHAIN, *tilings), [(12, 7)])
    for count in (0, 1, 5):
        assert_same_values(step.before, step.after, [(count, 7)])
    assert not messages(step, "declined")
    for name in ("linalg.copy", "linalg.map"):
        assert places(step.after, name) == [(len(tilings), (None, None))]


@pytest.mark.parametrize(
    ("old", "new"), [("in (4)", "in (3)"), ("(d0) -> (0, d0)", "(d0) -> (1, d0)")]
)
def test_threads_that_miss_rows_or_overlap_keep_their_consumer_out(old, new):
    text = tiled(CHAIN, "forall num_threads [4, 0]")
    assert old in text
    step = fuse(text.replace(old, new), [(12, 7)])
    assert places(step.after, "linalg.map") == [(0, (None, None))]


def test_compiled_kernels_accept_an_empty_tile_past_the_end():
    if reason := backends.why_missing("cpu"):
        pytest.skip(reason)
    x = np.arange(35, dtype=np.float32).reshape(5, 7)
    step = fuse(tiled(CHAIN, "forall num_threads [4, 0]"))
    for snapshot in (step.before, step.after):
        np.testing.assert_array_equal(backends.execute(snapshot, "f", [x], "cpu").outputs, [-2 * x])


PACKING = "inner_dims_pos = [0] inner_tiles = [2]"
BESIDE_AN_ADD = {
    "conv_1d": ("%x: T11, %w: T3, %o: T9", "T9", """
        %p = linalg.conv_1d ins(%x, %w : T11, T3) outs(%o : T9) -> T9
        %r = linalg.add {t} ins(%p, %o : T9, T9) outs(%o : T9) -> T9
        return %r : T9"""),
    "pack": ("%x: T17, %o: T9x2", "T9x2", f"""
        %p = linalg.pack %x padding_value(%zero : f32) {PACKING} into %o : T17 -> T9x2
        %r = linalg.add {{t}} ins(%p, %o : T9x2, T9x2) outs(%o : T9x2) -> T9x2
        return %r : T9x2"""),
    "unpack": ("%x: T17, %o: T9x2", "T17", f"""
        %r = linalg.add {{t}} ins(%o, %o : T9x2, T9x2) outs(%o : T9x2) -> T9x2
        %u = linalg.unpack %r {PACKING} into %x : T9x2 -> T17
        return %u : T17"""),
}  # fmt: skip


@pytest.mark.parametrize("name", BESIDE_AN_ADD)
def test_a_spare_thread_reads_nothing_past_the_end(name):
    step = fuse(tiled(function(*BESIDE_AN_ADD[name]), "forall num_threads [8]"))
    assert [depth for depth, _ in places(step.after, f"linalg.{name}")] == [1]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%p = math.exp %x : T8x8\n" + rows("%p"), "no rule for tiling this math.exp"),
        (rows("%x", "%q") + "%r = arith.negf %q : T8x8\n", "no rule for tiling this arith.negf"),
        (rows("%x", "%q") + "%r = tensor.concat dim(0) %q : (T8x8) -> T8x8\n", "this tensor.concat"),
        ("%p = linalg.copy ins(%x : T8x8) outs(%o : T8x8) -> T8x8\ncf.br ^next\n^next:\n" + rows("%p"), "in another block"),
    ],
    ids=["producer", "consumer", "concat", "block"],
)  # fmt: skip
def test_no_stop_is_silent(body, reason):
    (message,) = messages(fuse(square(body + "return %r : T8x8")), "declined")
    assert reason in message


def test_a_loop_that_reads_other_tiles_is_not_called_a_reduction():
    copy = "%p = linalg.copy ins(%x : T8x8) outs(%o : T8x8) -> T8x8\n"
    loop = rows("%a", target="%p").replace("%a[%i, 0]", "%a[0, 0]", 1)
    (message,) = messages(fuse(square(copy + loop + "return %r : T8x8")), "declined")
    assert "may return to any tile" in message
