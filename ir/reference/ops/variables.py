"""State that outlives a call: globals, and TensorFlow's resource variables."""

import re
from typing import Any

from ir.errors import Unsupported
from ir.model import Op
from ir.reference.buffers import MemRef, buffer_of
from ir.reference.interpreter import Interpreter
from ir.reference.registry import Mode, handles
from ir.reference.shapes import require_same
from ir.reference.symbols import global_type, initial_value, is_mutable
from ir.reference.unset import Tracked, blank
from ir.types import Type, parse_type

_RESOURCE = re.compile(r"!tf_type\.resource<(tensor<.*?>)>")


def read_global(run: Interpreter, variable: Op) -> Any:
    if variable not in run.globals:
        _initialize(run, variable)
    return run.globals[variable]


def _initialize(run: Interpreter, variable: Op) -> None:
    """Globals come to life when first touched; the module's initializers run with the first."""
    type = global_type(variable)
    value: Any = None if type.kind == "other" else initial_value(variable)
    if value is None and type.kind != "other" and type.is_static:
        value = blank([size or 0 for size in type.shape], run.dtype(type))
        if variable.name == "util.global" and "initial_value" not in variable.attributes:
            value = value.data  # IREE starts these at zero.
    if type.kind == "memref":
        value = buffer_of(value, run.dtype(type))
        value.storage.is_constant = not is_mutable(variable)
    run.globals[variable] = value
    module = variable.parent
    if module and module not in run.globals:
        run.globals[module] = True
        for op in module.body.ops:
            if op.name == "util.initializer":
                run.call(op, [])


def _named_global(run: Interpreter, op: Op) -> Op:
    return run.symbols.find(op, op.attributes["name" if op.dialect == "memref" else "global"])


@handles("util.global.load", "ml_program.global_load", mode=Mode.TRACKS)
@handles("memref.get_global", "ml_program.global_load_const", mode=Mode.TRACKS)
def _load(run: Interpreter, op: Op) -> Any:
    return _load_indirect(run, op, _named_global(run, op))


@handles("util.global.store", "ml_program.global_store", mode=Mode.TRACKS)
def _store(run: Interpreter, op: Op, value: Any) -> None:
    _store_indirect(run, op, value, _named_global(run, op))


handles("util.global.address")(_named_global)


@handles("util.global.load.indirect", mode=Mode.TRACKS)
def _load_indirect(run: Interpreter, op: Op, variable: Op) -> Any:
    value = read_global(run, variable)
    if value is None and op.result.type.kind != "other":
        raise Unsupported(f"@{variable.attributes['sym_name']} has no value in this file")
    return value


@handles("util.global.store.indirect", mode=Mode.TRACKS)
def _store_indirect(run: Interpreter, op: Op, value: Any, variable: Op) -> None:
    read_global(run, variable)
    run.globals[variable] = value


def variable_type(type: Type) -> Type | None:
    """The type of the contents, if `type` is a resource variable."""
    found = _RESOURCE.search(type.text)
    return parse_type(found[1]) if found else None


@handles("tf.ReadVariableOp", mode=Mode.TRACKS)
def _read_variable(run: Interpreter, op: Op, variable: MemRef) -> Tracked:
    return _checked(variable).read()


@handles("tf.AssignVariableOp", mode=Mode.TRACKS)
def _assign_variable(run: Interpreter, op: Op, variable: MemRef, value: Tracked) -> None:
    require_same(_checked(variable).shape, value.shape)
    variable.write(value)


def _checked(variable: Any) -> MemRef:
    if not isinstance(variable, MemRef):
        raise Unsupported("the variable's type does not say what it holds")
    return variable


@handles("tf_device.cluster_func", mode=Mode.OWNS)
def _cluster(run: Interpreter, op: Op, *arguments: Any) -> list[Any]:
    return run.call(run.symbols.find(op, op.attributes["func"]), arguments)


@handles("tf_device.parallel_execute", "tf_device.launch", "tf_device.cluster", mode=Mode.OWNS)
def _execute(run: Interpreter, op: Op) -> list[Any]:
    return [result for region in op.regions for result in run.region(region, [])]
