"""Tiles of `linalg.pack` and `linalg.unpack`, which must never split an inner tile."""

from dataclasses import replace

from ir.model import Op
from passes.tiling.analysis import divide, is_multiple
from passes.tiling.index import minimum
from passes.tiling.regions import ONE, Region, Span, clipped, shape_text, span, whole
from passes.tiling.tiles import Obstacle, Tile


def packing_tile(op: Op, position: int, region: Region) -> Tile:
    """The tile that has `region` as its part of the source (0) or of the destination (1)."""
    packing = _Packing(op)
    region = tuple(replace(part, dropped=False) for part in region)
    if position == packing.plain_position:
        plain, packed = region, packing.packed_region(region)
    else:
        plain, packed = packing.plain_region(region), region
    pair = (plain, packed) if packing.plain_position == 0 else (packed, plain)
    return Tile(op, (*pair, *(() for _ in op.operands[2:])))


class _Packing:
    """`outer[n]` is the plain axis behind packed axis n; `inner` gives plain axes' tile sizes."""

    def __init__(self, op: Op) -> None:
        self.plain_position = 0 if op.name == "linalg.pack" else 1
        self.plain = whole(op.operands[self.plain_position])
        self.packed = whole(op.operands[1 - self.plain_position])
        self.outer = op.attributes.get("outer_dims_perm") or range(len(self.plain))
        sizes = op.attributes["static_inner_tiles"]
        self.inner = dict(zip(op.attributes["inner_dims_pos"], sizes, strict=True))
        if any(size <= 0 for size in sizes):
            raise Obstacle("its inner tiles are dynamic, so no tile is known to be a multiple")

    def packed_region(self, plain: Region) -> Region:
        region = list(self.packed)
        for packed_axis, axis in enumerate(self.outer):
            part, full, inner = plain[axis], self.plain[axis], self.inner.get(axis)
            if inner is None:
                region[packed_axis] = part
            elif part != full:
                if not _is_aligned(part, full, inner):
                    raise self._split(plain, f"on axis {axis}")
                size = divide("ceildiv", part.size, inner)
                region[packed_axis] = span(divide("floordiv", part.offset, inner), size)
        return tuple(region)

    def plain_region(self, packed: Region) -> Region:
        rank = len(self.plain)
        if packed[rank:] != self.packed[rank:]:
            raise self._split(packed, "on its inner axes")
        region = list(self.plain)
        for packed_axis, axis in enumerate(self.outer):
            part, full, inner = packed[packed_axis], self.plain[axis], self.inner.get(axis)
            if inner is None:
                region[axis] = part
            elif part != self.packed[packed_axis]:
                if part.stride != ONE:
                    raise Obstacle("a strided tile skips inner tiles, which no slice can do")
                offset, size = part.offset * inner, part.size * inner
                if is_multiple(full.size, inner):
                    region[axis] = span(offset, size)
                elif part.may_be_empty:
                    region[axis] = clipped(span(offset, size), full.size)
                else:
                    region[axis] = span(offset, minimum([*size.options(), full.size - offset]))
        return tuple(region)

    def _split(self, region: Region, where: str) -> Obstacle:
        inner = "x".join(map(str, self.inner.values()))
        return Obstacle(
            f"the {shape_text(region)} tile is not an aligned multiple of the {inner} inner tile "
            f"{where}, so it would split inner tiles"
        )


def _is_aligned(part: Span, full: Span, inner: int) -> bool:
    """Whether the span starts at an inner tile, and ends with one or with the tensor."""
    sizes = part.size.unclamped().options()
    ends = (is_multiple(size, inner) or part.offset + size == full.size for size in sizes)
    return part.stride == ONE and is_multiple(part.offset, inner) and all(ends)
