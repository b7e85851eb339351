"""Move a producer into the loops that slice its result."""

from dataclasses import dataclass, field

from ir.editor import Editor
from ir.model import Op, Value
from passes.base import Rewriter
from passes.nested_slices.explicit import make_explicit
from passes.nested_slices.moves import (
    RESHAPES,
    Piece,
    Stop,
    computes,
    erase_with_feeders,
    release_shape,
)
from passes.nested_slices.producer_plans import plan_producer
from passes.nested_slices.sites import CarriedSite, SliceSite, find_uses, loops_between
from passes.nested_slices.wording import level_name
from passes.tiling.builder import Builder
from passes.tiling.cloning import emit_tile
from passes.tiling.loops import ancestor_in, carry_through
from passes.tiling.regions import region_of
from passes.tiling.tiles import init_position, is_tileable


@dataclass
class ProducerFusion:
    rewriter: Rewriter
    copied: set[Op] = field(default_factory=set)

    def fuse(self, op: Op) -> None:
        """Move `op` inward, one level of slices at a time, for as long as that is legal."""
        if not is_tileable(op):
            self._report_untileable(op)
            return
        pending = [Piece.original(op)]
        while pending:
            piece = pending.pop()
            plan = plan_producer(piece, self.copied)
            for stop in dict.fromkeys(plan.stops):
                stop.report(self.rewriter, piece.op)
            for site in plan.sites:
                moved = self._move(piece, site, plan.yields_result)
                if moved.op.block and site.stop:
                    site.stop.report(self.rewriter, moved.op)
                elif moved.op.block:
                    pending.append(moved)
            if plan.sites and piece.op.block:
                self.copied.add(piece.op)

    def _move(self, piece: Piece, site: SliceSite | CarriedSite, yields_result: bool) -> Piece:
        op, editor = piece.op, self.rewriter
        action = (
            f"moved producer {op.label} into {level_name(site.loops[-1])}"
            if site.loops
            else f"narrowed producer {op.label} to its slice"
        )
        note = "; the nest also yields it whole, for its other users" if yields_result else ""
        with editor.rewrite(f"{action}: {piece.combined(site.tile)}{note}", op, *site.loops[-1:]):
            for result in op.results:
                release_shape(editor, result)
            if isinstance(site, CarriedSite):
                copy = _enter_carried(editor, site)
            else:
                copy = _replace_slices(editor, site, yields_result)
            editor.erase_unused([op, copy])
        return piece.narrowed(site.tile, copy)

    def _report_untileable(self, op: Op) -> None:
        source = op.operands[0].producer if op.name in RESHAPES else op
        if (
            source
            and computes(source)
            and all(result.type.kind == "tensor" for result in op.results)
        ):
            loops = [loop for read in find_uses(op).reads for loop in loops_between(op, read.op)]
            if loops:
                Stop(loops[0], f"there is no rule for tiling this {op.name}").report(
                    self.rewriter, op
                )


def _replace_slices(editor: Editor, site: SliceSite, yields_result: bool) -> Op:
    op, regions = site.tile.op, site.tile.result_regions
    builder = Builder(editor, site.anchor, op)
    if site.anchor.name == "tensor.extract_slice":
        builder.reuse_indices_of(site.anchor)
    given: dict[int, Value] = {}
    if yields_result:
        position = init_position(op.result)
        chain = carry_through(editor, site.loops, op.operands[position])
        given[position] = builder.extract(chain[-1].argument, regions[0])
    copy = emit_tile(builder, site.tile, given)
    for read in site.reads:
        index = read.result.index
        editor.replace(
            read.op.result, builder.retype(copy.results[index], regions[index], read.region)
        )
    if yields_result:
        builder.before = site.loops[-1].body.terminator
        builder.store(copy.result, chain[-1], regions[0])
    for read in site.reads:
        erase_with_feeders(editor, read.op)
    if yields_result:
        editor.replace(op.result, chain[0].result)
    return copy


def _enter_carried(editor: Editor, site: CarriedSite) -> Op:
    """Start the loop from the producer's own init, and apply the producer to each tile."""
    op, level = site.tile.op, make_explicit(editor, site.level)
    outer, argument = level.chain[0], level.carried.argument
    result, body = outer.init, level.carried.loop.body
    position, region = init_position(result), site.tile.result_regions[result.index]
    reads = level.tile_reads()
    uses = list(argument.uses)
    users = {ancestor_in(body, user) for user, _ in uses if user.name != "tensor.dim"}
    anchor = next((inner for inner in body.ops if inner in users), body.terminator)
    builder = Builder(editor, anchor, op)
    if anchor.name == "tensor.extract_slice":
        builder.reuse_indices_of(anchor)
    editor.set_operand(outer.loop, outer.init_position, op.operands[position])
    copy = emit_tile(builder, site.tile, {position: builder.extract(argument, region)})
    tile = copy.results[result.index]
    if reads is None:
        started = builder.insert(tile, argument, region)
        for user, operand in uses:
            if user.name != "tensor.dim":
                editor.set_operand(user, operand, started)
    for read in reads or []:
        editor.replace(read.result, builder.retype(tile, region, region_of(read)))
    for read in reads or []:
        erase_with_feeders(editor, read)
    return copy
