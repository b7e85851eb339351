"""Many groups of a few elements each: one element-wise op does everything.

Here a shift and two f64 sums for each group would move more memory than the second pass did. But
a whole group fits in registers, so it can be read once and still be gone over twice:

    %mean, %var = map(%x[i, 0], %x[i, 1], %x[i, 2])
"""

import itertools
import math
from collections.abc import Sequence

from ir.affine import AffineMap, Dim, Expr
from ir.model import Op, Value
from passes.base import Rewriter
from passes.generic_text import Operand, generic
from passes.tiling.loops import comes_before
from passes.var_mean.match import Group
from passes.var_mean.scaling import Scaling, finished, scaling_of
from passes.var_mean.single_pass import widened
from passes.var_mean.sums import Data

MOST_ELEMENTS = 16
FEWEST_GROUPS = 2**16
"""With fewer, the sums stay in the cache, and a reduction is easier to read."""


def has_many_short_groups(group: Group) -> bool:
    data = group.members[0]
    types = [data.readable.value.type, *(member.sum.init.type for member in group.members)]
    if not all(size for type in types for size in type.shape):
        return False
    sizes = [size or 0 for size in types[0].shape]
    groups = math.prod(sizes[axis] for axis in data.kept_axes)
    return groups >= FEWEST_GROUPS and math.prod(sizes) <= MOST_ELEMENTS * groups


def fuse_in_registers(rewriter: Rewriter, group: Group) -> None:
    data = group.members[0]
    ins = _each_element(data)
    body = _two_passes(len(ins), data.readable.value.type.element)
    uses = {"x": data.readable.value}
    olds: list[Value] = []
    outs, names = [], []
    for n, member in enumerate(group.members):
        total = member.sum.result.value
        scaling = _usable_scaling(rewriter, total, data.sum.op)
        if scaling:
            uses[f"result{n}_scalar"] = scaling.scalar
        start = "%squares" if total in group.variances else "%sum"
        lines, name = finished(start, scaling, total.type.element, f"%result{n}")
        body += lines
        names.append(name)
        olds.append(scaling.op.result if scaling else total)
        outs.append(Operand(f"%empty{n}", total.type, _result_map(data, member)))
    body.append(f"linalg.yield {', '.join(names)} : {', '.join(o.type.element for o in outs)}")
    empties = [f"{out.name} = tensor.empty() : {out.type}" for out in outs]
    replaced = [old.producer for old in olds if old.producer]
    news = rewriter.insert(
        "\n".join([*empties, generic(f"%results:{len(outs)}", ins, outs, body)]),
        before=data.sum.op,
        uses=uses,
        gives={f"results#{n}": out.type for n, out in enumerate(outs)},
        origins=[*(member.sum.op for member in group.members), *replaced],
    )
    for old, new in zip(olds, news, strict=True):
        rewriter.replace(old, new)
    rewriter.erase_unused(replaced)


def _each_element(data: Data) -> list[Operand]:
    """The data, once for each place in a group. The loops run over the groups."""
    type, kept = data.readable.value.type, data.kept_axes
    choices: list[Sequence[Expr]] = [
        [Dim(kept.index(axis))] if axis in kept else range(size or 0)
        for axis, size in enumerate(type.shape)
    ]
    return [Operand("%x", type, AffineMap(len(kept), at)) for at in itertools.product(*choices)]


def _result_map(data: Data, member: Data) -> AffineMap:
    """A result's axes are the kept ones in any order, and perhaps some of size 1."""
    place = data.place(data.readable)
    kept = [place[axis] for axis in data.kept_axes]
    axes = member.place(member.sum.result)
    return AffineMap(len(kept), tuple(Dim(kept.index(a)) if a in kept else 0 for a in axes))


def _two_passes(count: int, element: str) -> list[str]:
    """Lines that define `%sum` and `%squares`, in f64."""
    widenings = [widened(f"%in{n}", element) for n in range(count)]
    lines = [line for widening, _ in widenings for line in widening]
    values = [name for _, name in widenings]
    lines += _added_up("%sum", values)
    lines += [f"%count = arith.constant {count}.0 : f64", "%mean = arith.divf %sum, %count : f64"]
    for n, value in enumerate(values):
        lines.append(f"%d{n} = arith.subf {value}, %mean : f64")
        lines.append(f"%square{n} = arith.mulf %d{n}, %d{n} : f64")
    return lines + _added_up("%squares", [f"%square{n}" for n in range(count)])


def _added_up(name: str, terms: list[str]) -> list[str]:
    """In pairs, so that few additions have to wait for one another."""
    lines = [f"{name}_zero = arith.constant 0.0 : f64"]
    waiting = [*terms, f"{name}_zero"]
    while len(waiting) > 1:
        result = name if len(waiting) == 2 else f"{name}_{len(lines)}"
        lines.append(f"{result} = arith.addf {waiting[0]}, {waiting[1]} : f64")
        waiting = [*waiting[2:], result]
    return lines


def _usable_scaling(rewriter: Rewriter, total: Value, first: Op) -> Scaling | None:
    """The sum's division, if its divisor is known before `first`. A constant is moved there."""
    scaling = scaling_of(total)
    if scaling is None or scaling.op.block is not first.block:
        return None
    maker = scaling.scalar.producer
    if maker is None or maker.block is not first.block or comes_before(maker, first):
        return scaling
    if maker.name != "arith.constant":
        return None
    rewriter.move(maker, before=first)
    return scaling
