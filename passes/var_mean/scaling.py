"""The division that follows a sum. Done in f64, it rounds once and keeps an f16 mean finite."""

from dataclasses import dataclass

from ir.model import Op, Value
from ir.structured import structured
from passes.generic_text import picking
from passes.var_mean.single_pass import widened


@dataclass(frozen=True)
class Scaling:
    """An op that does nothing but divide or multiply a sum by a scalar."""

    op: Op
    name: str
    scalar: Value


def scaling_of(total: Value) -> Scaling | None:
    view = structured(total.users[0]) if len(total.uses) == 1 else None
    if view is None or view.inputs != (total,) or len(view.inits) != 1:
        return None
    same = picking(total.type.rank, range(total.type.rank))
    if view.maps != (same, same) or view.inits[0].type != total.type or len(view.body.ops) != 2:
        return None
    op, ending = view.body.ops
    if op.name not in ("arith.divf", "arith.mulf") or ending.operands != op.results:
        return None
    value, scalar = op.operands
    if op.name == "arith.mulf" and scalar is view.body.arguments[0]:
        value, scalar = scalar, value
    if value is not view.body.arguments[0] or scalar.owner is view.body:
        return None
    return Scaling(view.op, op.name, scalar)


def finished(name: str, scaling: Scaling | None, element: str, stem: str) -> tuple[list[str], str]:
    """Lines that scale the f64 `name` by `{stem}_scalar` and narrow it, and the result's name."""
    lines: list[str] = []
    if scaling:
        lines, scalar = widened(f"{stem}_scalar", element)
        lines.append(f"{stem}_scaled = {scaling.name} {name}, {scalar} : f64")
        name = f"{stem}_scaled"
    if element != "f64":
        lines.append(f"{stem}_narrow = arith.truncf {name} : f64 to {element}")
        name = f"{stem}_narrow"
    return lines, name
