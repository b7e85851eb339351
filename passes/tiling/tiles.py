"""Given the part of one operand, find the part of every other that an op needs or makes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ir.affine import AffineMap, Binary, Dim, Expr, linear_form
from ir.editor import is_pure
from ir.model import Op, Value
from ir.structured import Structured, structured
from ir.types import tensor_type
from passes.tiling.analysis import size_of
from passes.tiling.index import Index
from passes.tiling.regions import ONE, Region, Span, clipped, shape_text, span, whole_axis

PACKING_OPS = ("linalg.pack", "linalg.unpack")


class Obstacle(Exception):
    """Why a rewrite would be wrong or wasteful, worded for a remark."""


@dataclass(frozen=True)
class Tile:
    """A piece of an op's work: a region of each operand, and the loops that are cut."""

    op: Op
    regions: tuple[Region, ...]
    loops: Mapping[int, Span] = field(default_factory=dict)

    @property
    def result_regions(self) -> list[Region]:
        return [self.regions[init_position(result)] for result in self.op.results]


def is_tileable(op: Op) -> bool:
    """Whether `op` is a structured or packing op on plain tensors, with no side effects."""
    if op.dialect != "linalg" or not op.results:
        return False
    tensors = [value.type for value in op.operands if value.type.kind != "scalar"]
    if any(
        type.kind != "tensor" or type != tensor_type(type.shape, type.element) for type in tensors
    ):
        return False
    return is_pure(op) and (op.name in PACKING_OPS or structured(op) is not None)


def init_position(result: Value) -> int:
    """The operand that a result of a tileable op is an updated version of."""
    op = result.producer
    assert op is not None
    return 1 if op.name in PACKING_OPS else len(op.operands) - len(op.results) + result.index


def is_overwritten(op: Op, position: int) -> bool:
    """Whether the operand is an init of which the op uses only the shape."""
    if op.name in PACKING_OPS:
        return position == 1
    view = structured(op)
    if view is None or view.reductions or position < len(view.inputs):
        return False
    return view.maps[position].positions is not None and not view.body.arguments[position].uses


def loops_in(expr: Expr) -> set[int]:
    if isinstance(expr, Binary):
        return loops_in(expr.left) | loops_in(expr.right)
    return {expr.position} if isinstance(expr, Dim) else set()


def axis_of(map: AffineMap, loop: int) -> int | None:
    """The axis that `loop` alone indexes, if it plays no other part in the map."""
    axes = [axis for axis, expr in enumerate(map.results) if loop in loops_in(expr)]
    return axes[0] if len(axes) == 1 and map.results[axes[0]] == Dim(loop) else None


def loop_size(view: Structured, loop: int) -> Index:
    sizes = [
        size_of(operand, axis)
        for operand, map in zip(view.op.operands, view.maps, strict=True)
        for axis, expr in enumerate(map.results)
        if expr == Dim(loop)
    ]
    return min(sizes, key=lambda size: size.static is None)


def check_can_cut(view: Structured, loop: int) -> None:
    """Raise unless a range of `loop` touches a box of every operand, and its own results."""
    for expr in (expr for map in view.maps for expr in map.results if loop in loops_in(expr)):
        form = linear_form(expr)
        if form is None or min(form[1], *form[0].values()) < 0:
            raise Obstacle(f"the index {expr} does not turn a range of d{loop} into a slice")
    if loop not in view.reductions and any(axis_of(map, loop) is None for map in view.init_maps):
        raise Obstacle(f"its loop d{loop} is not one axis of each of its results")


def structured_tile(view: Structured, position: int, region: Region) -> Tile:
    """The tile of a structured op that has `region` as its part of operand `position`."""
    operands, loops = view.op.operands, dict[int, Span]()
    for axis, (expr, part) in enumerate(zip(view.maps[position].results, region, strict=True)):
        full = whole_axis(operands[position], axis)
        if part != full:
            loops[_loop_to_cut(view, expr, part, full, region)] = part
        elif part.dropped and isinstance(expr, Dim):
            check_can_cut(view, expr.position)
            loops[expr.position] = part
    regions = tuple(
        operand_region(view, index, operand, loops) for index, operand in enumerate(operands)
    )
    if regions[position] != region:
        raise Obstacle(f"its map {view.maps[position]} ties one axis of the tile to another")
    return Tile(view.op, regions, loops)


def _loop_to_cut(view: Structured, expr: Expr, part: Span, full: Span, region: Region) -> int:
    if not isinstance(expr, Dim):
        raise Obstacle(f"the {shape_text(region)} tile cuts an axis that it indexes with {expr}")
    if expr.position in view.reductions:
        raise Obstacle(
            f"the {shape_text(region)} tile holds {shape_text((part,))} of the "
            f"{shape_text((full,))} elements of the reduced dimension d{expr.position}, "
            "so the reduction would be partial"
        )
    check_can_cut(view, expr.position)
    return expr.position


def operand_region(
    view: Structured, position: int, operand: Value, loops: Mapping[int, Span]
) -> Region:
    """What the op touches of `operand` when each of `loops` covers only its span."""
    region = []
    for axis, expr in enumerate(view.maps[position].results):
        if loops_in(expr).isdisjoint(loops):
            region.append(whole_axis(operand, axis))
        elif isinstance(expr, Dim):
            region.append(loops[expr.position])
        else:
            window = _window(view, expr, loops)
            clip = any(loops[loop].may_be_empty for loop in loops_in(expr) & loops.keys())
            region.append(clipped(window, size_of(operand, axis)) if clip else window)
    return tuple(region)


def _window(view: Structured, expr: Expr, loops: Mapping[int, Span]) -> Span:
    """The span under an index such as `2*d0 + d1`. The map keeps its constant term."""
    form = linear_form(expr)
    assert form is not None
    offset, last = Index(0), Index(form[1])
    for loop, weight in form[0].items():
        part = loops.get(loop) or span(Index(0), loop_size(view, loop))
        if part.stride != ONE:
            raise Obstacle(f"a strided tile leaves gaps in the window {expr}")
        offset += part.offset * weight
        last += (part.size - 1) * weight
    return span(offset, last + 1)
