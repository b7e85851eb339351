"""IREE's dispatches, up to the point where they are cut into workgroups."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ir.model import Op
from ir.reference.interpreter import Interpreter, integer
from ir.reference.ops import control, tensors
from ir.reference.registry import Mode, handles
from ir.reference.shapes import filled_shape
from ir.reference.unset import Tracked, blank, freeze

handles("flow.dispatch.region", mode=Mode.OWNS)(control.execute_region)


@dataclass
class _Binding:
    """A `dispatch.tensor`: a place that holds a tensor."""

    value: Tracked


def _dispatch(run: Interpreter, op: Op, body: Callable[[list[Any]], object]) -> list[Any]:
    """The body takes the arguments, then a binding for each result that is not tied to one."""
    _, values, _, sizes = run.operand_groups(op)
    pairs = zip(values, op.operand_groups()[1], strict=True)
    arguments = [_Binding(x) if operand.type.kind == "tensor" else x for x, operand in pairs]
    tied = op.attributes.get("tied_operands") or [-1] * len(op.results)
    rest, results = map(integer, sizes), []
    for result, position in zip(op.results, tied, strict=True):
        shape = filled_shape(result.type, rest)
        if position < 0:
            arguments.append(_Binding(blank(shape, run.dtype(result.type))))
        results.append(arguments[position if position >= 0 else -1])
    body(arguments)
    return [binding.value for binding in results]


@handles("flow.dispatch.workgroups", mode=Mode.TRACKS)
def _workgroups(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    return _dispatch(run, op, lambda arguments: run.region(op.regions[0], arguments))


@handles("flow.dispatch", mode=Mode.TRACKS)
def _outlined(run: Interpreter, op: Op, *operands: Any) -> list[Any]:
    export = run.symbols.find(op, op.attributes["entry_points"][0])
    module = next(inner for inner in export.block.ops if inner.name == "builtin.module")  # type: ignore[union-attr]
    function = run.symbols.find(module.body.terminator, export.attributes["function_ref"])
    return _dispatch(run, op, lambda arguments: run.call(function, arguments))


@handles("iree_tensor_ext.dispatch.workgroup_count_from_slice")
@handles("iree_tensor_ext.dispatch.workgroup_count_split_reduction_modifier")
def _workgroup_count(run: Interpreter, op: Op, *workload: Any) -> list[Any]:
    """A body that is not yet cut up does all the work in one workgroup."""
    return [np.int64(1)] * len(op.results)


@handles("iree_tensor_ext.dispatch.tensor.load", mode=Mode.TRACKS)
def _load(run: Interpreter, op: Op, source: _Binding, *rest: Any) -> Tracked:
    freeze(source.value)
    return tensors.extract_slice(run, op, source.value, *rest[len(op.operand_groups()[1]) :])


@handles("iree_tensor_ext.dispatch.tensor.store", mode=Mode.TRACKS)
def _store(run: Interpreter, op: Op, value: Tracked, target: _Binding, *rest: Any) -> None:
    dynamic = rest[len(op.operand_groups()[2]) :]
    target.value = tensors.insert_slice(run, op, value, target.value, *dynamic)
