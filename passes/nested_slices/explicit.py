"""Give a level the slices that it lacks, so that the loops below it carry only its tile.

for %i iter_args(%a) {                  for %i iter_args(%a) {
  for %j iter_args(%b = %a) {             %row = slice %a[%i, :]
    update %b[%i, %j]           ──▶       for %j iter_args(%b = %row) { update %b[0, %j] }
  }                                       insert into %a[%i, :]
}                                       }
"""

from dataclasses import replace

from ir.editor import Editor
from passes.nested_slices.footprints import Level, levels
from passes.nested_slices.moves import erase_with_feeders, remove_carried
from passes.tiling.builder import Builder
from passes.tiling.loops import carry_through
from passes.tiling.regions import ONE, ZERO, Region, region_of, whole


def make_explicit(editor: Editor, level: Level) -> Level:
    """The level with a `write` of its own, or unchanged where the inner loops are not plain."""
    deep = levels(level.chain[0], with_reads=True)[-1]
    inner, reads = deep.chain[len(level.chain) :], deep.tile_reads()
    if not inner or reads is None or level.region == whole(level.carried.result):
        return level
    local = _relative(deep.region, level.region)
    if local is None:
        return level
    assert deep.write is not None
    outside = Builder(editor, inner[0].loop, deep.write)
    tile = outside.extract(level.carried.argument, level.region)
    chain = carry_through(editor, [carried.loop for carried in inner], tile)
    for read in reads:
        builder = Builder(editor, read, read)
        part = builder.extract(chain[-1].argument, local)
        editor.replace(read.result, builder.retype(part, deep.region, region_of(read)))
        erase_with_feeders(editor, read)
    inside = Builder(editor, chain[-1].loop.body.terminator, deep.write)
    inside.store(deep.write.operands[0], chain[-1], local)
    outside.before = level.carried.loop.body.terminator
    outside.store(chain[0].result, level.carried, level.region)
    remove_carried(editor, inner, deep.write)
    return levels(level.chain[0], with_reads=False)[len(level.chain) - 1]


def _relative(inner: Region, outer: Region) -> Region | None:
    """`inner` as a region of the tile `outer`."""
    parts = []
    for part, around in zip(inner, outer, strict=True):
        if part != around and around.stride != ONE:
            return None
        if part != around:
            parts.append(replace(part, offset=part.offset - around.offset))
        elif not around.dropped:
            parts.append(replace(part, offset=ZERO, stride=ONE))
    return tuple(parts)
