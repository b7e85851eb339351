"""Calls are followed where they stand, so a callee's ops become kernels like any others."""

from dataclasses import replace

from gpu.lower.aliasing import Donation, marks_of, run_marked
from gpu.lower.ops.state import READS, WRITES, cell_of, put
from gpu.lower.ownership import hand_over, is_spare
from gpu.lower.tensors import Tensor
from gpu.lower.values import Cell, Datum
from gpu.lower.walker import Walker, handles
from ir.errors import Unsupported
from ir.model import Op, Value

_CALLS = ("func.call", "util.call", "tf_device.cluster_func")


@handles(*_CALLS)
def _call(walker: Walker, op: Op) -> list[Datum]:
    callee = _callee(walker, op)
    name = callee.attributes["sym_name"]
    if not callee.regions or not callee.regions[0]:
        raise Unsupported(f"@{name} has no body in this file")
    if len(callee.body.arguments) != len(op.operands):
        raise Unsupported(f"@{name} does not take {len(op.operands)} arguments")
    walker.count_step()
    if any(frame.liveness.ops[0].parent is callee for frame in walker.frames):
        walker.need_host("recursion")
    marks = {} if walker.builder else marks_of(callee)
    donated = {number: _donate(walker, op, op.operands[number]) for number in marks}
    arguments = hand_over(walker, op, op.operands, ())
    donations = []
    for number, result in marks.items():
        arguments[number] = donated[number] or arguments[number]
        given = arguments[number]
        donations.append(Donation(number, result, given if isinstance(given, Tensor) else None))
    homes = {
        result.index: home
        for result in op.results
        if (home := walker.frame.homes.get(result)) and is_spare(walker, op, home)
    }
    results = run_marked(walker, callee, arguments, donations, homes)
    if len(results) != len(op.results):
        raise Unsupported(f"@{name} does not give {len(op.results)} results")
    return results


def _donate(walker: Walker, call: Op, value: Value) -> Tensor | None:
    """Take a tensor away from the variable it was read from, if nothing can miss it."""
    tensor, read = walker[value], value.producer
    if not isinstance(tensor, Tensor) or read is None or read.name not in READS:
        return None
    cell = cell_of(walker, read)
    holders = {v for frame in walker.frames for v in frame.holders.get(tensor.memory, ())}
    is_alone = holders == {value} and len(value.uses) == 1 and walker.kept[tensor.memory] == 1
    if not is_alone or walker.cells[cell] != tensor or not _is_replaced(walker, cell, read, call):
        return None
    if any(
        stride == 0 and size != 1 for size, stride in zip(tensor.shape, tensor.strides, strict=True)
    ):
        tensor = walker.clone(call, tensor)  # A splat, which was kept as one element.
    put(walker, cell, None)
    return replace(tensor, writable=True)


def _is_replaced(walker: Walker, cell: Cell, read: Op, call: Op) -> bool:
    """Whether the cell is written after the call, before anything can read it."""
    op: Op | None = call
    if call.parent and call.parent.name == "tf_device.parallel_execute":
        op = call.parent
    if op is None or op.block is not read.block:
        return False
    while op:
        if op.name in WRITES and _may_name(walker, op, cell, otherwise=False):
            return True
        if _may_read(walker, op, cell, set()):
            return False
        op = op.next
    return False


def _may_read(walker: Walker, op: Op, cell: Cell, seen: set[Op]) -> bool:
    for inner in op.walk():
        if inner.name in READS and _may_name(walker, inner, cell, otherwise=True):
            return True
        if inner.name in _CALLS:
            callee = _callee(walker, inner)
            if callee not in seen:
                seen.add(callee)
                if _may_read(walker, callee, cell, seen):
                    return True
    return False


def _may_name(walker: Walker, op: Op, cell: Cell, *, otherwise: bool) -> bool:
    try:
        return cell_of(walker, op) is cell
    except KeyError:  # It names a variable through a value that is not known yet.
        return otherwise


def _callee(walker: Walker, call: Op) -> Op:
    return walker.symbols.find(
        call, call.attributes["func" if call.dialect == "tf_device" else "callee"]
    )
