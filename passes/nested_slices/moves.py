"""What the moves of producers and of consumers have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ir.editor import Editor
from ir.model import Op, Value
from ir.structured import structured
from passes.base import Rewriter
from passes.nested_slices.footprints import Level
from passes.nested_slices.wording import describe, level_name, place_name
from passes.tiling.analysis import shape_source
from passes.tiling.loops import Carried, stop_carrying
from passes.tiling.packs import packing_tile
from passes.tiling.regions import Region, compose, whole
from passes.tiling.tiles import Obstacle, Tile, structured_tile

Plan = TypeVar("Plan")
RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape")
_COMPUTING_TENSOR_OPS = ("tensor.pad", "tensor.concat", "tensor.generate")


@dataclass(frozen=True)
class Piece:
    """An op on its way into a nest. `regions` places each of its results in the original's."""

    op: Op
    regions: tuple[Region, ...]
    is_original: bool = False

    @staticmethod
    def original(op: Op) -> "Piece":
        return Piece(op, tuple(whole(result) for result in op.results), is_original=True)

    def narrowed(self, tile: Tile, op: Op) -> "Piece":
        """The piece that `op`, emitted for `tile`, is."""
        return Piece(op, tuple(map(compose, self.regions, tile.result_regions)))

    def combined(self, tile: Tile) -> str:
        return describe(compose(self.regions[0], tile.result_regions[0]))


@dataclass(frozen=True)
class Stop:
    """The loop that an op cannot enter, and the cause."""

    loop: Op
    cause: str

    def report(self, rewriter: Rewriter, op: Op) -> None:
        place = f"stays {place_name(op)} and does not enter {level_name(self.loop)}"
        rewriter.decline(f"{op.label} {place}: {self.cause}", op, self.loop)


def computes(op: Op) -> bool:
    """Whether `op` makes new elements, rather than a view, a constant or an updated tensor."""
    is_elementwise = op.dialect in ("arith", "math") and bool(op.operands)
    return op.dialect == "linalg" or is_elementwise or op.name in _COMPUTING_TENSOR_OPS


def tile_of(op: Op, position: int, region: Region) -> Tile:
    """The tile of `op` that has `region` as its part of operand `position`."""
    view = structured(op)
    return structured_tile(view, position, region) if view else packing_tile(op, position, region)


def deepest(
    levels: Sequence[Level], plan: Callable[[Level], Plan]
) -> tuple[Plan | None, Stop | None]:
    """The plan for the deepest level that has one, and why the next level has none."""
    stop = None
    for level in reversed(levels):
        try:
            return plan(level), stop
        except Obstacle as obstacle:
            stop = Stop(level.carried.loop, str(obstacle))
    return None, stop


def release_shape(editor: Editor, tensor: Value) -> None:
    """Let each `tensor.dim` of `tensor` ask the tensor that it was made from."""
    for user in tensor.users:
        if user.name == "tensor.dim" and (source := shape_source(tensor)):
            editor.set_operand(user, 0, source)


def erase_with_feeders(editor: Editor, op: Op) -> None:
    """Erase `op`, whose results are unused, and whatever served only it."""
    feeders = [operand.producer for operand in op.operands if operand.producer]
    editor.erase(op)
    editor.erase_unused(feeders)


def remove_carried(editor: Editor, chain: Sequence[Carried], write: Op) -> None:
    """Stop carrying a tensor that nothing reads, and that only `write` updates."""
    for carried in reversed(chain):
        release_shape(editor, carried.result)
        release_shape(editor, carried.argument)
    if not chain[-1].is_shared:
        chain[-1].set_yielded(editor, chain[-1].argument)
    erase_with_feeders(editor, write)
    stop_carrying(editor, chain)
