"""What outlives an op: globals, TensorFlow's variables, and the operands of checks."""

import numpy as np

from gpu.lower.buffers import concrete, from_host
from gpu.lower.ops.scalars import constant
from gpu.lower.tensors import Tensor
from gpu.lower.values import Cell, Datum
from gpu.lower.walker import Walker, handles
from ir.errors import Unsupported
from ir.model import Op
from ir.reference.checks import CHECK_OPS
from ir.reference.shapes import require_same
from ir.reference.symbols import global_type, initial_value, is_mutable

GLOBAL_LOADS = ("util.global.load", "ml_program.global_load", "ml_program.global_load_const")
READS = (*GLOBAL_LOADS, "memref.get_global", "util.global.load.indirect", "tf.ReadVariableOp")
WRITES = (
    "util.global.store",
    "ml_program.global_store",
    "util.global.store.indirect",
    "tf.AssignVariableOp",
)


def put(walker: Walker, cell: Cell, datum: Datum) -> None:
    walker.keep(walker.cells.get(cell), -1)
    walker.cells[cell] = datum.read_only() if isinstance(datum, Tensor) else datum
    walker.keep(datum)


def global_cell(walker: Walker, variable: Op) -> Cell:
    if variable not in walker.globals:
        walker.globals[variable] = Cell(f"@{variable.attributes['sym_name']}")
        put(walker, walker.globals[variable], _first_contents(variable))
    return walker.globals[variable]


def _first_contents(variable: Op) -> Datum:
    type = global_type(variable)
    data = None if type.kind == "other" else initial_value(variable)
    if data is None:
        if type.kind == "other" or not type.is_static:
            return None
        data = np.broadcast_to(np.zeros((), type.dtype), [size or 0 for size in type.shape])
    if type.kind == "memref" or (type.kind != "scalar" and is_mutable(variable)):
        return from_host(np.array(data, order="C"), type.element)  # Even a splat takes full space.
    return constant(data, type)


def cell_of(walker: Walker, op: Op) -> Cell:
    """The place that a read or a write names."""
    if op.dialect == "tf" or op.name.endswith("indirect"):
        cell = walker[op.operands[0 if op.dialect == "tf" else -1]]
        if not isinstance(cell, Cell):
            raise Unsupported("the variable's type does not say what it holds")
        return cell
    name = op.attributes["name" if op.dialect == "memref" else "global"]
    return global_cell(walker, walker.symbols.find(op, name))


@handles("util.global.address")
def _address(walker: Walker, op: Op) -> list[Datum]:
    return [cell_of(walker, op)]


@handles(*READS)
def _read(walker: Walker, op: Op) -> list[Datum]:
    cell = cell_of(walker, op)
    if walker.cells[cell] is None and op.result.type.kind != "other":
        raise Unsupported(f"{cell.name} has no value in this file")
    return [walker.cells[cell]]


@handles(*WRITES)
def _write(walker: Walker, op: Op) -> list[Datum]:
    """The cell now refers to the new tensor, so nothing is copied."""
    walker.need_host("replacing a variable")
    cell, new = cell_of(walker, op), walker[op.operands[1 if op.dialect == "tf" else 0]]
    old = walker.cells[cell]
    if op.dialect == "tf" and isinstance(old, Tensor) and isinstance(new, Tensor):
        require_same(concrete(old.shape), concrete(new.shape))
    put(walker, cell, new)
    return []


@handles(*CHECK_OPS)
def _check(walker: Walker, op: Op) -> list[Datum]:
    """It is judged after the run, so that the kernels can be compiled in one batch."""
    walker.need_host("a check")
    operands: list[Datum] = [datum for datum in walker.all(op.operands) if datum is not None]
    for datum in operands:
        walker.keep(datum)
    walker.checks.append((op, operands))
    return []


@handles("hal.devices.get", "hal.fence.create", "hal.fence.join", "hal.fence.signal", "util.null")
@handles("flow.tensor.trace", "hal.buffer_view.trace", "memref.prefetch", "affine.prefetch")
def _nothing(walker: Walker, op: Op) -> list[Datum]:
    return [None] * len(op.results)


@handles("hal.fence.await")
def _await(walker: Walker, op: Op) -> list[Datum]:
    return [constant(0, op.result.type)]
