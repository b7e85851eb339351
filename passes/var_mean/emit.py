"""Put the single pass in place, and recover each old sum from what it leaves."""

from dataclasses import dataclass

from ir.model import Op, Value
from ir.structured import structured
from passes.base import Rewriter
from passes.generic_text import Operand, generic, picking
from passes.var_mean.match import Group
from passes.var_mean.scaling import finished, scaling_of
from passes.var_mean.short_groups import fuse_in_registers, has_many_short_groups
from passes.var_mean.single_pass import INFINITY, SinglePass, is_finite
from passes.var_mean.sums import Data


@dataclass(frozen=True)
class _Moments:
    """What the single pass leaves. `axes` holds each axis as `Data.place` numbers it."""

    shift: Value
    first: Value
    second: Value
    count: Value
    axes: list[tuple[int, ...]]
    can_overflow: bool


def fuse(rewriter: Rewriter, group: Group) -> None:
    if has_many_short_groups(group):
        fuse_in_registers(rewriter, group)
        return
    moments = _single_pass(rewriter, group)
    rewriter.erase_unused(
        [
            _recover(rewriter, member, moments, member.sum.result.value in group.variances)
            for member in group.members
        ]
    )


def _single_pass(rewriter: Rewriter, group: Group) -> _Moments:
    data = group.members[0]
    source, place = data.readable.value, data.place(data.readable)
    kept = data.kept_axes
    single = SinglePass(source.type, kept)
    shift, first, second, count = rewriter.insert(
        single.write(),
        before=data.sum.op,
        uses={"x": source},
        gives={**dict.fromkeys(["shift", "moments#0", "moments#1"], single.stats), "count": "f64"},
        origins=[member.sum.op for member in group.members],
    )
    axes = [place[axis] for axis in kept]
    return _Moments(shift, first, second, count, axes, source.type.element == "f64")


def _recover(rewriter: Rewriter, data: Data, moments: _Moments, is_variance: bool) -> Op:
    """Replace a sum, and its division if that follows at once. Returns the op made unused."""
    total = data.sum.result.value
    scaling = scaling_of(total)
    old = scaling.op.result if scaling else total
    place = data.place(data.sum.result)
    per_group = picking(len(place), map(place.index, moments.axes))
    uses = {"count": moments.count, "destination": _behind_fill(data.sum.init)}
    if is_variance:
        inputs, body = [moments.first, moments.second], _squared_deviations(moments.can_overflow)
    else:
        inputs, body = [moments.shift, moments.first], list(_PLAIN_SUM)
    if scaling:
        uses["sum_scalar"] = scaling.scalar
    ending, name = finished("%sum", scaling, total.type.element, "%sum")
    body += [*ending, f"linalg.yield {name} : {total.type.element}"]
    ins = [Operand(f"%moment{n}", value.type, per_group) for n, value in enumerate(inputs)]
    outs = [Operand("%destination", total.type, picking(len(place), range(len(place))))]
    uses |= {f"moment{n}": value for n, value in enumerate(inputs)}
    replaced = scaling.op if scaling else data.sum.op
    (new,) = rewriter.insert(
        generic("%result", ins, outs, body), before=replaced, uses=uses, gives={"result": old.type}
    )
    rewriter.replace(old, new)
    return replaced


_PLAIN_SUM = ("%base = arith.mulf %in0, %count : f64", "%sum = arith.addf %base, %in1 : f64")


def _squared_deviations(can_overflow: bool) -> list[str]:
    """Σd² - (Σd)²/n, never below zero. `maximumf` lets a NaN through."""
    lines = [
        "%zero = arith.constant 0.0 : f64",
        "%offset = arith.divf %in0, %count : f64",
        "%excess = arith.mulf %offset, %in0 : f64",
    ]
    excess = "%excess"
    if can_overflow:
        # Finite data whose squares overflow must give Inf as before, not Inf - Inf.
        lines += [
            INFINITY,
            *is_finite("%in0"),
            "%huge = arith.cmpf oeq, %in1, %infinity : f64",
            "%overflow = arith.andi %finite, %huge : i1",
            "%guarded = arith.select %overflow, %zero, %excess : f64",
        ]
        excess = "%guarded"
    return [
        *lines,
        f"%centred = arith.subf %in1, {excess} : f64",
        "%sum = arith.maximumf %centred, %zero : f64",
    ]


def _behind_fill(init: Value) -> Value:
    """Nothing accumulates into the old zeros any more, so write where they were written."""
    view = structured(init.producer) if init.producer else None
    return view.inits[init.index] if view else init
