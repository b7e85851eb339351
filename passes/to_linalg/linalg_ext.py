"""Expand the ops that IREE keeps beside linalg into plain loops, so that every backend runs them.

The expansions are simple rather than fast; the sort takes quadratic time.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ir.model import Op, Value
from ir.types import Type
from passes.base import Pass, Rewriter
from passes.splice import fill_hole, hole
from passes.to_linalg import linalg_ext_search as search
from passes.to_linalg.spelling import at, loop_indices, size_of, tabulate

DIALECT = "iree_linalg_ext"
_CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(3))
# The ops that IREE's own passes take apart.
_DECOMPOSITIONS = {
    "attention": "iree-linalg-ext-convert-attention-to-online-attention,"
    "iree-linalg-ext-decompose-attention",
    "online_attention": "iree-linalg-ext-decompose-attention",
    "im2col": "iree-linalg-ext-decompose-im2col",
}


@dataclass(frozen=True)
class ExpandLinalgExt(Pass):
    """An op of another form is left as it is, and the backend then names it."""

    name = "expand-linalg-ext"

    def run(self, rewriter: Rewriter) -> None:
        for op in list(rewriter.root.walk()):
            if op.name in _EXPANSIONS and op.results and (lines := _EXPANSIONS[op.name](op)):
                _replace(rewriter, op, lines)
        present = {op.name.removeprefix(f"{DIALECT}.") for op in rewriter.root.walk()}
        if passes := ",".join(text for name, text in _DECOMPOSITIONS.items() if name in present):
            rewriter.run_pipeline(f"builtin.module(func.func({passes}),util.func({passes}))")


def _replace(rewriter: Rewriter, op: Op, lines: list[str]) -> None:
    """The text calls the operands `%a0`, `%a1`, … and gives the results in use as `%r#0`, …."""
    used = [result for result in op.results if result.uses or not result.index]
    values = rewriter.insert(
        "\n".join([_CONSTANTS, *lines]),
        before=op,
        uses={f"a{position}": value for position, value in enumerate(op.operands)},
        gives={f"r#{result.index}": result.type for result in used},
    )
    if op.regions:
        assert values[0].producer is not None
        fill_hole(rewriter, values[0].producer, op.body)
    for old, new in zip(used, values, strict=True):
        rewriter.replace(old, new)
    rewriter.erase(op)


def _update_loops(over: tuple[str, Type], target: Value, name: str, body: list[str]) -> list[str]:
    """Visit each index of `over` in order. The body turns `%current` into `%updated`."""
    rank, type = over[1].rank, target.type
    sizes = [line for axis in range(rank) for line in size_of(f"%n{axis}", *over, axis)]
    for axis in reversed(range(rank)):
        innermost = axis == rank - 1
        carried = "%current" if innermost else f"%carried{axis}"
        start = f"%carried{axis - 1}" if axis else name
        result = f"%loop{axis}" if axis else "%r"
        body = [
            f"{result} = scf.for %i{axis} = %c0 to %n{axis} step %c1",
            f"iter_args({carried} = {start}) -> ({type}) {{",
            *body,
            f"scf.yield {'%updated' if innermost else f'%loop{axis + 1}'} : {type}",
            "}",
        ]
    return sizes + body


def _sort(op: Op) -> list[str]:
    """Odd-even transposition: in each of n rounds, neighbours that are out of order swap."""
    types, axis = [result.type for result in op.results], op.attributes["dimension"]
    rank, count = types[0].rank, len(types)
    body = [
        f"%phase = arith.addi %i{axis}, %round : index",
        "%back = arith.remui %phase, %c2 : index",
        f"%left = arith.subi %i{axis}, %back : index",
        "%right = arith.addi %left, %c1 : index",
        "%low = arith.maxsi %left, %c0 : index",
        "%high = arith.minsi %right, %last : index",
        f"%is_low = arith.cmpi eq, %i{axis}, %low : index",
    ]
    for n, type in enumerate(types):
        for side in ("%low", "%high"):
            place = loop_indices(rank, axis, side)
            body.append(f"{side}{n} = tensor.extract {at(f'%x{n}', type, place)}")
    reversed_pairs = [f"%{side}{n}" for n in range(count) for side in ("high", "low")]
    body += [hole("%swap", reversed_pairs, op.body), "%takes_low = arith.xori %swap, %is_low : i1"]
    for n, type in enumerate(types):
        body.append(f"%new{n} = arith.select %takes_low, %low{n}, %high{n} : {type.element}")
    listed = ", ".join(map(str, types))
    return [
        *size_of("%n", "%a0", types[0], axis),
        "%last = arith.subi %n, %c1 : index",
        f"%r:{count} = scf.for %round = %c0 to %n step %c1",
        f"iter_args({', '.join(f'%x{n} = %a{n}' for n in range(count))}) -> ({listed}) {{",
        tabulate("%next", [(f"%x{n}", type) for n, type in enumerate(types)], body),
        f"scf.yield {', '.join(f'%next#{n}' for n in range(count))} : {listed}",
        "}",
    ]


def _scatter(op: Op) -> list[str]:
    """Each update goes to the trailing dimensions of the target, offset by its index vector."""
    if len(op.operands) != 3:
        return []
    updates, indices, target = (value.type for value in op.operands)
    axes = op.attributes["dimension_map"]
    has_vector_axis = len(axes) > 1 or indices.shape[-1:] == (1,)
    batch = indices.rank - has_vector_axis
    window = loop_indices(updates.rank)[batch:]
    if not updates.rank or len(window) > target.rank:
        return []
    place = ["%c0"] * (target.rank - len(window)) + window
    body = []
    for n, axis in enumerate(axes):
        position = loop_indices(batch) + [f"%component{n}"] * has_vector_axis
        body += [
            f"%component{n} = arith.constant {n} : index",
            f"%stored{n} = tensor.extract {at('%a1', indices, position)}",
            f"%start{n} = arith.index_cast %stored{n} : {indices.element} to index",
            f"%place{n} = arith.addi %start{n}, {place[axis]} : index",
        ]
        place[axis] = f"%place{n}"
    body += [
        f"%update = tensor.extract {at('%a0', updates, loop_indices(updates.rank))}",
        f"%old = tensor.extract {at('%current', target, place)}",
        hole("%new", ["%update", "%old"], op.body),
        f"%updated = tensor.insert %new into {at('%current', target, place)}",
    ]
    return _update_loops(("%a0", updates), op.operands[2], "%a2", body)


def _scan(op: Op) -> list[str]:
    """Each element but the first is combined with the finished one before it."""
    type, axis = op.operands[0].type, op.attributes["dimension"]
    if not op.attributes["inclusive"] or op.results[1].uses or op.results[0].type != type:
        return []
    here = at("%current", type, loop_indices(type.rank))
    before = at("%current", type, loop_indices(type.rank, axis, "%previous"))
    body = [
        f"%is_first = arith.cmpi eq, %i{axis}, %c0 : index",
        f"%back = arith.subi %i{axis}, %c1 : index",
        "%previous = arith.maxsi %back, %c0 : index",
        f"%total = tensor.extract {before}",
        f"%own = tensor.extract {here}",
        hole("%combined", ["%total", "%own"], op.body),
        f"%new = arith.select %is_first, %own, %combined : {type.element}",
        f"%updated = tensor.insert %new into {here}",
    ]
    return _update_loops(("%a0", type), op.operands[0], "%a0", body)


def _fft(op: Op) -> list[str]:
    """One stage of butterflies: `u + w * t` in the lower half of a block, `u - w * t` above."""
    if len(op.operands) != 5:
        return []
    twiddles, type = op.operands[1].type, op.results[0].type
    axis, element = type.rank - 1, type.element
    body = [
        "%block = arith.shli %c1, %a0 : index",
        "%half = arith.shrui %block, %c1 : index",
        f"%j = arith.remui %i{axis}, %half : index",
        f"%high = arith.ori %i{axis}, %half : index",
        "%low = arith.subi %high, %half : index",
        f"%is_low = arith.cmpi eq, %i{axis}, %low : index",
    ]
    for part in range(2):  # The real part, then the imaginary.
        data = f"%a{3 + part}"
        body += [
            f"%w{part} = tensor.extract {at(f'%a{1 + part}', twiddles, ['%j'])}",
            f"%u{part} = tensor.extract {at(data, type, loop_indices(type.rank, axis, '%low'))}",
            f"%t{part} = tensor.extract {at(data, type, loop_indices(type.rank, axis, '%high'))}",
        ]
    for part, combine in enumerate(("arith.subf", "arith.addf")):
        body += [
            f"%p{part} = arith.mulf %w0, %t{part} : {element}",
            f"%q{part} = arith.mulf %w1, %t{1 - part} : {element}",
            f"%wt{part} = {combine} %p{part}, %q{part} : {element}",
            f"%sum{part} = arith.addf %u{part}, %wt{part} : {element}",
            f"%difference{part} = arith.subf %u{part}, %wt{part} : {element}",
            f"%new{part} = arith.select %is_low, %sum{part}, %difference{part} : {element}",
        ]
    return [tabulate("%r", [("%a3", type), ("%a4", type)], body)]


_EXPANSIONS: dict[str, Callable[[Op], list[str]]] = {
    f"{DIALECT}.sort": _sort,
    f"{DIALECT}.scatter": _scatter,
    f"{DIALECT}.scan": _scan,
    f"{DIALECT}.fft": _fft,
    f"{DIALECT}.gather": search.gather,
    f"{DIALECT}.arg_compare": search.arg_compare,
    f"{DIALECT}.topk": search.top_k,
    f"{DIALECT}.topk_v2": search.top_k,
}
