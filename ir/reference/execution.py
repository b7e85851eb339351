"""Run a function, and gather what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ir.errors import InputError, Unsupported, WorkbenchError
from ir.functions import Function, Parameter
from ir.model import Op
from ir.reference import limits
from ir.reference.buffers import MemRef, buffer_of
from ir.reference.checks import Check
from ir.reference.interpreter import Around, Interpreter, Observer
from ir.reference.ops.variables import read_global, variable_type
from ir.reference.registry import find_handler
from ir.reference.shapes import fits
from ir.reference.symbols import Symbols, mutable_globals
from ir.reference.unset import Partial, as_dtype, data_of, settled
from ir.types import Array, Type

_CALLEE_ATTRIBUTES = ("callee", "func", "decomposition")
_prepared: WeakKeyDictionary[Function, dict[Any, Any]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Execution:
    """The outputs are the results, then the final contents of variable arguments, of mutable
    globals and of memref arguments."""

    outputs: list[Array]
    unset: list[Array | None]
    """For each output, the elements that depend on memory never written, or on an op with no
    defined result, such as an integer division by zero. None if there are none."""
    checks: list[Check]
    names: list[str]
    """For each output: `result 0`, `argument 1` or `global @name`."""


def run(
    function: Function,
    inputs: Sequence[Array],
    *,
    wide: bool = False,
    observer: Observer | None = None,
    around: Around | None = None,
    limit: int = limits.MAX_OPS,
    calls: int = 1,
) -> Execution:
    """Run a function of a snapshot on one array per parameter. The arrays are not changed.

    A `wide` run computes every float as an f64. At most `limit` ops are executed.
    Of several `calls`, each finds the globals as the one before left them; the last is reported.

    `observer(op, operands, results)` is called after each op outside scalar bodies. An array
    that is writeable may be updated in place later; an operand that this op updated is None.
    In a long loop of loads and stores, a scalar may be an array of many iterations.

    `around(op, operands, compute)` stands in for each op that computes, also in scalar bodies,
    and returns its results.
    """
    interpreter = Interpreter(wide, observer, around, limit, _prepared.setdefault(function, {}))
    try:
        with np.errstate(all="ignore"):
            for _ in range(calls - 1):
                _execute(interpreter, function, inputs)
            return _execute(interpreter, function, inputs)
    except WorkbenchError as error:
        error.source = error.source or function.op.source
        raise
    except RecursionError:
        raise Unsupported("regions and calls nest too deeply", function.op.source) from None
    except MemoryError:
        raise Unsupported(
            "the inputs or outputs do not fit in memory", function.op.source
        ) from None


def unsupported_ops(function: Function) -> list[Op]:
    """The ops with no handler, in the function and in those that it calls."""
    symbols, found, reached = Symbols(), [], [function.op]
    seen = set(reached)
    for current in reached:
        for op in current.walk():
            is_ending = op.next is None or op.name == "tensor.parallel_insert_slice"
            if not is_ending and op is not current and find_handler(op) is None:
                found.append(op)
            elif op.name.endswith(("call", "cluster_func", "composite")):
                callees = {_callee(symbols, op, name) for name in _CALLEE_ATTRIBUTES} - {None}
                reached += [callee for callee in callees if callee and callee not in seen]
                seen.update(reached[len(seen) :])
    return found


def _callee(symbols: Symbols, op: Op, attribute: str) -> Op | None:
    try:
        return symbols.find(op, op.attributes[attribute]) if attribute in op.attributes else None
    except Unsupported:
        return None


def _execute(run: Interpreter, function: Function, inputs: Sequence[Array]) -> Execution:
    parameters = function.parameters
    if len(inputs) != len(parameters):
        raise InputError(f"@{function.name} takes {len(parameters)} inputs, not {len(inputs)}")
    given = {p.value: _argument(run, p, array) for p, array in zip(parameters, inputs, strict=True)}
    results = run.call(function.op, [given.get(value) for value in function.op.body.arguments])

    outputs = {f"result {n}": value for n, value in enumerate(results) if value is not None}
    buffers = [(n, p) for n, p in enumerate(parameters) if isinstance(given[p.value], MemRef)]
    outputs |= {f"argument {n}": given[p.value] for n, p in buffers if p.type.kind != "memref"}
    for variable in mutable_globals(function.op):
        if (value := read_global(run, variable)) is not None:
            name = f"global @{variable.attributes['sym_name']}"
            outputs[name] = value
    outputs |= {f"argument {n}": given[p.value] for n, p in buffers if p.type.kind == "memref"}

    finals = [_final(run, name, value) for name, value in outputs.items()]
    unset = [np.array(value.unset) if isinstance(value, Partial) else None for value in finals]
    arrays = [np.asarray(data_of(value), order="C") for value in finals]
    return Execution(arrays, unset, run.checks, list(outputs))


def _argument(run: Interpreter, parameter: Parameter, value: Any) -> Any:
    contents = variable_type(parameter.type)
    type: Type = contents or parameter.type
    if type.kind == "other":
        return np.asarray(value).view() if isinstance(value, np.ndarray) else value
    array = np.asarray(value)
    if not fits(array.shape, type):
        shape = limits.spell_shape(array.shape)
        raise InputError(f"argument {parameter.value.index} is a {type}, but was given {shape}")
    if array.dtype not in (type.dtype, run.dtype(type)):
        array = array.astype(type.dtype)
    if contents or type.kind == "memref":
        return buffer_of(array, run.dtype(type), type)
    array = array.view()
    array.setflags(write=False)
    return array


def _final(run: Interpreter, name: str, value: Any) -> Any:
    value = settled(value.read() if isinstance(value, MemRef) else value)
    if isinstance(value, int | float):
        return np.asarray(value)
    if not isinstance(value, np.ndarray | np.generic | Partial):
        raise Unsupported(f"{name} is not a number or an array")
    dtype = data_of(value).dtype
    if run.wide and dtype.kind not in "biu":
        return as_dtype(value, np.dtype(np.complex128 if dtype.kind == "c" else np.float64))
    return value
