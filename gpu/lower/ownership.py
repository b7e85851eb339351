"""When a tensor may be updated in place.

It may if it is writable, and no value that overlaps it is still to be read. One exception makes
tiled loops work without copies: the old contents of `%all` are not needed here, as the only use
left replaces the very part that is being written.

    %old = tensor.extract_slice %all[%i] [16] [1]
    %new = linalg.generic … outs(%old)
    %next = tensor.insert_slice %new into %all[%i] [16] [1]
"""

from collections.abc import Collection, Sequence

from gpu.codegen.bounds import highest
from gpu.codegen.index import Index, product
from gpu.lower.slices import slice_numbers
from gpu.lower.tensors import Tensor, same_shape, shape_text
from gpu.lower.values import Datum
from gpu.lower.walker import Walker
from ir.errors import Fault
from ir.model import Op, Value

_INSERTS = ("tensor.insert_slice", "tensor.parallel_insert_slice")
_INDEX_OPS = (
    "affine.apply",
    "affine.min",
    "affine.max",
    "arith.constant",
    "tensor.dim",
    "arith.addi",
    "arith.subi",
    "arith.muli",
    "arith.minsi",
    "arith.maxsi",
)
_LOOK_AHEAD = 8


def is_spare(walker: Walker, op: Op, tensor: Tensor, reading: Sequence[Datum] = ()) -> bool:
    """Whether `op` may overwrite `tensor` while it reads those others."""
    if not tensor.writable or walker.kept[tensor.memory] or overlaps_any(tensor, reading):
        return False
    return not _blockers(walker, op, tensor)


def overlaps_any(tensor: Tensor, others: Sequence[Datum]) -> bool:
    return any(isinstance(other, Tensor) and tensor.may_overlap(other) for other in others)


def _blockers(walker: Walker, op: Op, tensor: Tensor) -> dict[Value, Tensor]:
    frame = walker.frame
    return {
        value: held
        for value, held in list(frame.holders.get(tensor.memory, {}).items())
        if frame.liveness.is_needed_after(value, op)
        and tensor.may_overlap(held)
        and not _is_replaced_later(walker, op, value, tensor)
    }


def _is_replaced_later(walker: Walker, op: Op, value: Value, part: Tensor) -> bool:
    user = walker.frame.liveness.only_user_after(value, op)
    if user is None:
        return False
    users = user.body.ops if user.name == "scf.forall.in_parallel" else [user]
    inserts = [insert for insert in users if value in insert.operands]
    if not all(insert.name in _INSERTS and insert.operands[0] is not value for insert in inserts):
        return False
    for insert in inserts:
        if all(_work_out(walker, number, _LOOK_AHEAD) for number in insert.operands[2:]):
            replaced = walker.tensor(value).slice(*slice_numbers(insert, walker.index))
            if part.lies_within(replaced):
                return True
    return False


def _work_out(walker: Walker, value: Value, reach: int) -> bool:
    """Make a value available ahead of its place, if that takes only index arithmetic."""
    try:
        walker[value]
    except KeyError:
        op = value.producer
        if not reach or op is None or op.name not in _INDEX_OPS or value.type.text != "index":
            return False
        if not all(_work_out(walker, operand, reach - 1) for operand in op.operands):
            return False
        walker.frame.bind(value, walker.run(op)[0])
    return True


def home_for(walker: Walker, result: Value, shape: Sequence[Index]) -> Tensor | None:
    """The donated buffer that this result should end up in, if there is one."""
    home = walker.frame.homes.get(result)
    if home and home.element == result.type.element and home.size == product(shape):
        return home.reshape(shape)
    return None


def place_for(walker: Walker, op: Op, result: Value, shape: Sequence[Index]) -> Tensor:
    """Memory for a result that the op writes in full."""
    home = home_for(walker, result, shape)
    if home and is_spare(walker, op, home, walker.all(walker.frame.liveness.used[op])):
        return home
    return walker.allocate(shape, result.type.element)


def for_update(walker: Walker, op: Op, whole: Tensor, part: Tensor) -> Tensor:
    """`whole` itself if its `part` may be overwritten, and otherwise a copy.

    Smaller tensors that are in the way are moved out of it, rather than copy the large one.
    """
    if whole.writable and not walker.kept[whole.memory]:
        blockers = _blockers(walker, op, part)
        if sum(highest(held.size) for held in blockers.values()) < max(1, highest(whole.size)):
            for value, held in blockers.items():
                walker.frame.bind(value, walker.clone(op, held))
            return whole
    return walker.copy(op, whole, place_for(walker, op, op.result, whole.shape))


def hand_over(
    walker: Walker, op: Op, values: Collection[Value], others: Sequence[Value]
) -> list[Datum]:
    """The values as a region or a callee gets them: writable only if nothing outside needs them.

    `others` are what the op uses besides.
    """
    reading = walker.all(others)
    return [
        datum.read_only()
        if isinstance(datum, Tensor) and not is_spare(walker, op, datum, reading)
        else datum
        for datum in walker.all(list(values))
    ]


def assign(walker: Walker, op: Op, moves: Sequence[tuple[Tensor, Tensor]]) -> None:
    """Copy each source to its target as if all at once."""
    for source, target in moves:
        if not same_shape(source.shape, target.shape):
            shapes = shape_text(source.shape), shape_text(target.shape)
            raise Fault("a value of {} is put in a place of {}".format(*shapes))
    needed = [(source, target) for source, target in moves if not source.is_same(target)]
    targets = [target for _, target in needed]
    sources = [walker.clone(op, s) if overlaps_any(s, targets) else s for s, _ in needed]
    for source, target in zip(sources, targets, strict=True):
        walker.copy(op, source, target)
