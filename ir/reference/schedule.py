"""What is worked out once per block: each op's handler, and where each value is last used."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ir.model import Block, Op, Value
from ir.reference.registry import Handler, Mode, find_handler

_CONTROL_DIALECTS = ("builtin", "func", "util", "flow", "scf", "affine", "memref", "tf_device")
_CONTROL_OPS = (
    "stablehlo.while",
    "stablehlo.if",
    "stablehlo.case",
    "torch.prim.If",
    "torch.prim.Loop",
    "tosa.cond_if",
    "tosa.while_loop",
)


@dataclass(slots=True)
class Step:
    op: Op
    handler: Handler | None
    shared: list[Value]
    """The tensor operands that must no longer be updated in place once the op has seen them."""
    dead: list[Value]
    """The values that nothing uses after this op."""


@dataclass(slots=True)
class Schedule:
    """Ops to run in order, and the values that are wanted from them."""

    steps: list[Step]
    terminator: Op
    outputs: Sequence[Value]
    shared: list[Value]
    dead: list[Value]
    is_observed: bool


def schedule(
    block: Block, outputs: Sequence[Value] | None = None, skipped: Collection[Op] = ()
) -> Schedule:
    """The schedule of a block up to its terminator, whose operands are the default outputs."""
    *ops, end = block.ops
    ops = [op for op in ops if op not in skipped]
    outputs = end.operands if outputs is None else outputs
    uses = [Counter(value for inner in op.walk() for value in inner.operands) for op in ops]
    uses.append(Counter([*outputs, *(v for op in list(end.walk())[1:] for v in op.operands)]))

    last_use = dict.fromkeys(block.arguments, 0)
    for position, op in enumerate(ops):
        last_use |= dict.fromkeys(op.results, position)
    for position, used in enumerate(uses):
        last_use |= {value: position for value in used if value in last_use}
    dead: list[list[Value]] = [[] for _ in uses]
    has_other_blocks = any(len(region) > 1 for region in block.parent.regions)
    for value, position in last_use.items():
        if not (has_other_blocks and _leaves(value, block)):
            dead[position].append(value)

    steps = []
    for op, used, dying in zip(ops, uses, dead, strict=False):
        handler = find_handler(op)
        mode = handler.mode if handler else Mode.PLAIN
        steps.append(Step(op, handler, _shared(op.operands, mode, used, dying), dying))
    shared = _shared(outputs, Mode.OWNS, uses[-1], dead[-1])
    return Schedule(steps, end, outputs, shared, dead[-1], not _is_scalar_body(block))


def _shared(
    operands: Sequence[Value], mode: Mode, used: Counter[Value], dying: list[Value]
) -> list[Value]:
    if mode == Mode.PEEKS:
        return []
    owned = {value for value in dying if used[value] == 1} if mode == Mode.OWNS else set()
    return [value for value in operands if value.type.kind != "scalar" and value not in owned]


def _leaves(value: Value, block: Block) -> bool:
    """Whether another block of the same region uses the value."""
    return any(
        all(op.block is not block for op in (user, *user.ancestors())) for user in value.users
    )


def _is_scalar_body(block: Block) -> bool:
    owners = (block.parent, *block.parent.ancestors())
    return any(op.dialect not in _CONTROL_DIALECTS and op.name not in _CONTROL_OPS for op in owners)
