"""Functions and globals, found by name."""

from ir.errors import Unsupported
from ir.model import Op
from ir.reference.literals import literal
from ir.types import Array, Type

GLOBAL_OPS = ("util.global", "ml_program.global", "memref.global")


class Symbols:
    """Looks names up in the nearest module, and keeps each module's table."""

    def __init__(self) -> None:
        self._tables: dict[Op, dict[str, Op]] = {}

    def find(self, user: Op, name: str) -> Op:
        """`name` is a plain name, or a path such as `@executable::@entry`."""
        scope = next(op for op in user.ancestors() if op.name == "builtin.module")
        for part in name.split("::"):
            if scope not in self._tables:
                named = (op for op in scope.body.ops if "sym_name" in op.attributes)
                self._tables[scope] = {op.attributes["sym_name"]: op for op in named}
            found = self._tables[scope].get(part.removeprefix("@").strip('"'))
            if found is None:
                raise Unsupported(f"{name} is not defined in this file", user.source)
            scope = found
        return scope


def global_type(variable: Op) -> Type:
    type: Type = variable.attributes["type"]
    return type


def is_mutable(variable: Op) -> bool:
    if variable.name == "memref.global":
        return "constant" not in variable.attributes
    return "is_mutable" in variable.attributes


def mutable_globals(function: Op) -> list[Op]:
    """The globals whose final contents are among a function's outputs, in the module's order."""
    module = function.parent
    variables = [op for op in module.body.ops if op.name in GLOBAL_OPS] if module else []
    return [op for op in variables if is_mutable(op) and global_type(op).kind != "other"]


def initial_value(variable: Op) -> Array | None:
    """What a global starts as; None if that is left open, or left to an initializer."""
    name = "value" if variable.name == "ml_program.global" else "initial_value"
    value = variable.attributes.get(name)
    if value is None or (value is True and variable.name == "memref.global"):
        return None
    if isinstance(value, str) and value.startswith("#util.uninitialized"):
        return None
    return literal(value, global_type(variable))
