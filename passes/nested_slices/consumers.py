"""Move a consumer of a loop's result into the loop, next to the insertion of each tile."""

from ir.editor import Editor
from ir.model import Op, Value
from passes.base import Rewriter
from passes.nested_slices.consumer_plans import ConsumerPlan, feeding_loop, plan_consumer
from passes.nested_slices.explicit import make_explicit
from passes.nested_slices.footprints import Level, levels
from passes.nested_slices.moves import (
    RESHAPES,
    Piece,
    Stop,
    erase_with_feeders,
    release_shape,
    remove_carried,
)
from passes.nested_slices.wording import level_name
from passes.tiling.builder import Builder
from passes.tiling.cloning import emit_tile
from passes.tiling.loops import Carried, carry_through, is_loop
from passes.tiling.regions import Region, region_of, whole
from passes.tiling.tiles import init_position, is_tileable


def fuse_consumer(rewriter: Rewriter, op: Op) -> None:
    """Move `op` inward, one level of slices at a time, for as long as that is legal."""
    loop = feeding_loop(op)
    if loop is None:
        _report_views(rewriter, op)
        return
    if not is_tileable(op):
        Stop(loop, f"there is no rule for tiling this {op.name}").report(rewriter, op)
        return
    piece = Piece.original(op)
    while loop:
        plan, stop = plan_consumer(piece.op, loop)
        if plan:
            where = f"{level_name(plan.loops[-1])}: {piece.combined(plan.tile)}"
            with rewriter.rewrite(f"moved consumer {op.label} into {where}", op, plan.loops[-1]):
                piece = piece.narrowed(plan.tile, _move(rewriter, plan))
        if stop:
            stop.report(rewriter, piece.op)
            return
        loop = feeding_loop(piece.op)


def _report_views(rewriter: Rewriter, op: Op) -> None:
    for view in dict.fromkeys(operand.producer for operand in op.operands):
        if view and view.name in (*RESHAPES, "tensor.extract_slice", "tensor.cast"):
            loop = view.operands[0].producer
            if loop and is_loop(loop) and loop.block is op.block:
                cause = f"it reads the loop's result through {view.label}, which is not tiled"
                Stop(loop, cause).report(rewriter, op)


def _move(editor: Editor, plan: ConsumerPlan) -> Op:
    op, nest = plan.tile.op, plan.loops[0]
    for result in nest.results:
        release_shape(editor, result)
    for needed in plan.hoisted:
        editor.move(needed, before=nest)
    consumed = {level.chain[0]: level for level in plan.fed.values()}
    consumed = {carried: make_explicit(editor, level) for carried, level in consumed.items()}
    builder = Builder(editor, plan.loops[-1].body.terminator, op)
    given = {
        position: _finished_tile(builder, consumed[level.chain[0]], plan.tile.regions[position])
        for position, level in plan.fed.items()
    }
    chains = []
    for result, region in zip(op.results, plan.tile.result_regions, strict=True):
        chains.append(carry_through(editor, plan.loops, _start(editor, result, nest)))
        if init_position(result) not in given:
            given[init_position(result)] = builder.extract(chains[-1][-1].argument, region)
    copy = emit_tile(builder, plan.tile, given)
    for result, chain, region in zip(op.results, chains, plan.tile.result_regions, strict=True):
        builder.store(copy.results[result.index], chain[-1], region)
        editor.replace(result, chain[0].result)
    erase_with_feeders(editor, op)
    for carried, level in consumed.items():
        if not carried.result.uses:
            _drop_intermediate(editor, carried, level.loops)
    return copy


def _finished_tile(builder: Builder, level: Level, wanted: Region) -> Value:
    if level.write is None:
        return builder.extract(level.carried.yielded, wanted)
    builder.reuse_indices_of(level.write)
    return builder.retype(level.write.operands[0], level.region, wanted)


def _start(editor: Editor, result: Value, nest: Op) -> Value:
    """The tensor that the nest is to collect the tiles of `result` in."""
    op = result.producer
    assert op is not None
    init = op.operands[init_position(result)]
    if init.producer is not nest:
        return init
    return Builder(editor, nest, op).empty(whole(init), init.type.element)


def _drop_intermediate(editor: Editor, carried: Carried, loops: list[Op]) -> None:
    """Stop assembling a tensor whose tiles are now used up as they are made."""
    level = levels(carried, with_reads=True)[-1]
    reads = level.tile_reads()
    if level.loops != loops or level.write is None or reads is None:
        return
    init = carried.init
    for read in reads:
        builder = Builder(editor, read, read)
        builder.reuse_indices_of(read)
        editor.replace(read.result, builder.extract(init, region_of(read)))
        erase_with_feeders(editor, read)
    remove_carried(editor, level.chain, level.write)
    editor.erase_unused([init.producer] if init.producer else [])
