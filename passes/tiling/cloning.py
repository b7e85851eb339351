"""Emit a copy of an op that works on tiles."""

from collections.abc import Mapping, Sequence

from ir.affine import AffineMap, Binary, Dim, Expr
from ir.editing_ops import clone, recreate
from ir.model import Op, Value
from ir.structured import Structured, structured
from passes.tiling.builder import Builder
from passes.tiling.regions import ONE, Span
from passes.tiling.tiles import Tile, init_position

_ANY_RANK = ("linalg.fill", "linalg.map", "linalg.copy")


def emit_tile(builder: Builder, tile: Tile, given: Mapping[int, Value]) -> Op:
    """Emit `tile`, slicing each operand for which `given` has no ready tile."""
    operands = [
        given.get(position) or builder.extract(operand, region)
        for position, (operand, region) in enumerate(
            zip(tile.op.operands, tile.regions, strict=True)
        )
    ]
    return emit_copy(builder, tile.op, operands, tile.loops)


def emit_copy(builder: Builder, op: Op, operands: Sequence[Value], loops: Mapping[int, Span]) -> Op:
    """A copy of `op` on `operands`, which are its tiles for the given spans of its loops."""
    view = structured(op)
    index_ops = _index_ops(op)
    asked = sorted({index.attributes["dim"] for index in index_ops} & set(loops))
    starts = {loop: _start_and_stride(builder, loops[loop]) for loop in asked}
    types = [operands[init_position(result)].type for result in op.results]
    copy = clone(builder.editor, op, operands, types, before=builder.before)
    dropped = {loop for loop, part in loops.items() if part.dropped}
    for index in _index_ops(copy):
        _shift_index(builder, index, starts, dropped)
    if view and dropped and op.name not in _ANY_RANK:
        _drop_loops(builder, copy, view, dropped)
    return copy


def _index_ops(op: Op) -> list[Op]:
    found = [inner for inner in op.walk() if inner.name == "linalg.index"]
    return [index for index in found if op is next(filter(structured, index.ancestors()))]


def _start_and_stride(builder: Builder, part: Span) -> tuple[Value, Value | None]:
    return builder.index(part.offset), None if part.stride == ONE else builder.index(part.stride)


def _shift_index(
    builder: Builder, index: Op, starts: Mapping[int, tuple[Value, Value | None]], dropped: set[int]
) -> None:
    """`linalg.index` counts within the tile, but the body expects the place in the whole."""
    editor, loop = builder.editor, index.attributes["dim"]
    if loop in dropped:
        editor.replace(index.result, starts[loop][0])
        editor.erase(index)
        return
    editor.set_attribute(index, "dim", f"{_renumbered(loop, dropped)} : i64")
    if loop in starts:
        assert index.next is not None
        uses, place = list(index.result.uses), index.result
        inside = Builder(editor, index.next, index)
        start, stride = starts[loop]
        if stride:
            place = inside.emit("arith.muli %a, %b : index", {"a": place, "b": stride}, "index")
        place = inside.emit("arith.addi %a, %b : index", {"a": place, "b": start}, "index")
        for user, position in uses:
            editor.set_operand(user, position, place)


def _drop_loops(builder: Builder, copy: Op, view: Structured, dropped: set[int]) -> None:
    """Under a rank-reducing slice the op loses loops, which only `linalg.generic` can spell."""
    kept = [loop for loop in range(view.loops) if loop not in dropped]
    gone = [Dim(loop) for loop in dropped]
    maps = [
        AffineMap(len(kept), tuple(_without(e, dropped) for e in map.results if e not in gone))
        for map in view.maps
    ]
    kinds = ("reduction" if loop in view.reductions else "parallel" for loop in kept)
    attributes: dict[str, str | None] = {
        name: None for name in copy.attributes if "irwb." not in name
    }
    attributes |= {
        "indexing_maps": f"[{', '.join(map(str, maps))}]",
        "iterator_types": f"[{', '.join(f'#linalg.iterator_type<{kind}>' for kind in kinds)}]",
        "operandSegmentSizes": f"array<i32: {len(view.inputs)}, {len(view.inits)}>",
    }
    recreate(
        builder.editor,
        copy,
        copy.operands,
        copy.results,
        name="linalg.generic",
        attributes=attributes,
    )


def _without(expr: Expr, dropped: set[int]) -> Expr:
    if isinstance(expr, Binary):
        return Binary(expr.operator, _without(expr.left, dropped), _without(expr.right, dropped))
    if isinstance(expr, Dim):
        return 0 if expr.position in dropped else Dim(_renumbered(expr.position, dropped))
    return expr


def _renumbered(loop: int, dropped: set[int]) -> int:
    return loop - sum(other < loop for other in dropped)
