"""The only door to the MLIR Python bindings."""

from typing import Any

from iree.compiler import ir as mlir
from iree.compiler import passmanager
from iree.compiler._mlir_libs import _mlir
from iree.compiler.tools.binaries import find_tool

__all__ = [
    "apply_transform",
    "indexing_maps",
    "mlir",
    "new_context",
    "opt_tool",
    "passmanager",
    "walk",
]

# Otherwise the first sight of a dialect imports its generated op classes. We use none of them,
# and importing them takes longer than loading most files.
_mlir.globals.dialect_search_modules = []


def new_context() -> Any:
    context = mlir.Context(load_on_create_dialects=[])  # The parser loads those it meets.
    context.allow_unregistered_dialects = True
    # Without a thread pool, diagnostics come in order and the process is safe to fork.
    context.enable_multithreading(False)
    return context


def opt_tool() -> str:
    """The path of the `iree-opt` that comes with the bindings."""
    return str(find_tool("iree-opt"))


def walk(root: Any) -> list[Any]:
    """An operation and all inside it, in pre-order."""
    found: list[Any] = []
    advance = mlir.WalkResult.ADVANCE

    def visit(operation: Any) -> Any:
        found.append(operation)
        return advance

    root.walk(visit, mlir.WalkOrder.PRE_ORDER)
    return found


def indexing_maps(operation: Any) -> Any:
    """The indexing maps of any structured linalg op, named or generic; None for other ops."""
    from iree.compiler._mlir_libs import _mlirDialectsLinalg

    return _mlirDialectsLinalg.get_indexing_maps(operation)


def apply_transform(payload: Any, sequence: Any) -> None:
    """Run a `transform.named_sequence` on `payload`; ValueError if it fails."""
    from iree.compiler._mlir_libs import _mlirTransformInterpreter

    _mlirTransformInterpreter.apply_named_sequence(payload, sequence, sequence.parent)
