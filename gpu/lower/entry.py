"""Lower one function for one set of inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

import gpu.lower.ops  # noqa: F401  Registers the handlers.
from gpu.lower.aliasing import Donation, marks_of, run_marked
from gpu.lower.buffers import from_host
from gpu.lower.ops.memrefs import new_memref
from gpu.lower.ops.state import global_cell, put
from gpu.lower.tensors import Tensor
from gpu.lower.values import Cell, Datum
from gpu.lower.walker import Walker, in_memory, known
from gpu.recorder import Recorder
from ir.errors import InputError, Unsupported, WorkbenchError
from ir.functions import Function, Parameter
from ir.model import Op
from ir.reference.checks import Check, evaluate_check
from ir.reference.limits import spell_shape
from ir.reference.ops.variables import variable_type
from ir.reference.shapes import fits
from ir.reference.symbols import mutable_globals
from ir.types import Array


@dataclass(frozen=True)
class Outcome:
    """The outputs are those of `ir.reference.run`, in the same order."""

    outputs: list[Array]
    checks: list[Check]


def record(function: Function, inputs: Sequence[Array], recorder: Recorder) -> None:
    """Fill the recorder's plan. Kernels run only if a branch or a shape needs their results."""
    _walk(function, inputs, recorder)


def execute(function: Function, inputs: Sequence[Array], recorder: Recorder) -> Outcome:
    """Fill the recorder's plan, run it, and fetch the outputs. The inputs are not changed."""
    walker = _walk(function, inputs, recorder)
    walker.raise_any_fault()
    outputs = [recorder.read(view) for view in recorder.plan.outputs]
    checks = [evaluate_check(op, list(map(walker.fetch, data))) for op, data in walker.checks]
    return Outcome(outputs, checks)


def _walk(function: Function, inputs: Sequence[Array], recorder: Recorder) -> Walker:
    walker = Walker(recorder)
    try:
        outputs = _outputs(walker, function, inputs)
    except WorkbenchError as error:
        error.source = error.source or function.op.source
        raise
    except RecursionError:
        raise Unsupported("regions and calls nest too deeply", function.op.source) from None
    recorder.plan.names = list(outputs)
    recorder.plan.outputs = [walker.buffers.view(in_memory(datum)) for datum in outputs.values()]
    return walker


def _outputs(walker: Walker, function: Function, inputs: Sequence[Array]) -> dict[str, Datum]:
    parameters = function.parameters
    if len(inputs) != len(parameters):
        raise InputError(f"@{function.name} takes {len(parameters)} inputs, not {len(inputs)}")
    given = {
        p.value: _argument(walker, function.op, p, n, inputs[n]) for n, p in enumerate(parameters)
    }
    arguments = [given.get(value) for value in function.op.body.arguments]
    donations = []
    for number, result in marks_of(function.op).items():
        datum = arguments[number]
        tensor = replace(datum, writable=True) if isinstance(datum, Tensor) else None
        if tensor and function.op.body.arguments[number].type.kind != "memref":
            arguments[number] = tensor
            donations.append(Donation(number, result, tensor))
    variables = [global_cell(walker, variable) for variable in mutable_globals(function.op)]
    for cell in variables:
        if isinstance(contents := walker.cells[cell], Tensor):
            walker.buffers.view(contents)  # Like inputs, they take up memory from the start.
    for op in function.op.parent.body.ops if function.op.parent else []:
        if op.name == "util.initializer":
            run_marked(walker, op, [])
    results = run_marked(walker, function.op, arguments, donations)
    outputs = {f"result {number}": datum for number, datum in enumerate(results)}
    named = {f"argument {number}": parameter for number, parameter in enumerate(parameters)}
    for name, parameter in named.items():
        if isinstance(argument := given[parameter.value], Cell):
            outputs[name] = walker.cells[argument]
    outputs |= {f"global {cell.name}": walker.cells[cell] for cell in variables}
    outputs |= {name: given[p.value] for name, p in named.items() if p.type.kind == "memref"}
    return {name: datum for name, datum in outputs.items() if datum is not None}


def _argument(walker: Walker, op: Op, parameter: Parameter, number: int, value: Array) -> Datum:
    contents = variable_type(parameter.type)
    type = contents or parameter.type
    if type.kind == "other":
        raise Unsupported(f"an argument of type {type} cannot be given to kernels")
    array = np.asarray(value, type.dtype)
    if not fits(array.shape, type):
        shape = spell_shape(array.shape)
        raise InputError(f"argument {parameter.value.index} is a {type}, but was given {shape}")
    if type.kind == "scalar":
        return known(array, type.element)
    tensor = from_host(array, type.element, number)
    walker.buffers.view(tensor)  # Inputs take up memory from the start.
    if contents:
        cell = Cell(f"argument {parameter.value.index}")
        put(walker, cell, tensor)
        return cell
    if type.kind == "memref":
        laid_out = new_memref(walker, tensor.shape, type)
        if (laid_out.strides, laid_out.offset) != (tensor.strides, 0):
            tensor = walker.copy(op, tensor, laid_out)
    walker.buffers.hold(tensor)  # The caller keeps it to the end.
    return tensor
