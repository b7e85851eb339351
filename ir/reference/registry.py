"""The handler of each op: a function `(run, op, *operands)` that returns the result.

For several results it returns a list, and for none, None.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from ir.errors import Unsupported
from ir.model import Op

ANY_STRUCTURED_OP = "linalg.*"
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Handlers are imported when their dialect is first met, to keep start-up short.
_MODULES = {
    **dict.fromkeys(("arith", "math", "index", "complex", "ub"), "ops.scalars"),
    **dict.fromkeys(("scf", "cf", "func", "builtin"), "ops.control"),
    **dict.fromkeys(("memref", "bufferization"), "ops.memrefs ops.variables"),
    **dict.fromkeys(("hal", "check", "iree_encoding"), "ops.iree"),
    **dict.fromkeys(("flow", "iree_tensor_ext"), "ops.iree ops.dispatches"),
    **dict.fromkeys(("ml_program", "tf", "tf_device"), "ops.variables"),
    **dict.fromkeys(("torch", "torch_c", "stablehlo", "chlo", "tosa"), "frontends"),
    "vector": "ops.vectors",
    "util": "ops.iree ops.variables",
    "affine": "ops.affine",
    "linalg": "linalg.ops",
    "tensor": "ops.tensors",
}


class UnknownForm(Unsupported):
    """A framework op has a handler, but not for these attributes. Its lowering may still run."""


class Mode(Enum):
    """What a handler is given."""

    PLAIN = auto()
    """Read-only arrays, f64 in a wide run. If any element is unset, all of the result is."""
    TRACKS = auto()
    """Values as they are: a `Partial`, a `MemRef`, or an input that is not yet widened."""
    PEEKS = auto()
    """As TRACKS, but it keeps no view of an operand, which may thus be updated in place later."""
    OWNS = auto()
    """As TRACKS, and an operand that is writeable is its own, to update or to pass on."""


@dataclass(frozen=True)
class Handler:
    function: Callable[..., Any]
    mode: Mode
    lanewise: bool
    """It can take an array in place of each scalar, and has no effect but its results."""


HANDLERS: dict[str, Handler] = {}


def handles(
    *names: str, mode: Mode = Mode.PLAIN, lanewise: bool = False
) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        HANDLERS.update(dict.fromkeys(names, Handler(function, mode, lanewise)))
        return function

    return register


def find_handler(op: Op) -> Handler | None:
    _import_handlers(op.dialect)
    if op.dialect == "linalg" and op.regions and op.regions[0]:
        return HANDLERS.get(ANY_STRUCTURED_OP)
    return HANDLERS.get(op.name)


@cache
def _import_handlers(dialect: str) -> None:
    for module in _MODULES.get(dialect, "").split():
        import_module(f"ir.reference.{module}")
