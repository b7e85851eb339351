"""Let the reference look for what kernels cannot see: values that were never set, or were freed.

Kernels test their own indices, but to them unset memory looks like any other number.
"""

from ir.model import Op, Value
from ir.scalar import Signature, is_scalar_op
from ir.snapshot import Snapshot
from ir.structured import structured

MOST_OPS = 500_000
MOST_SECONDS = 10
"""The reference is not asked about a run that is estimated to take it longer."""

_BLANKS = ("tensor.empty", "bufferization.alloc_tensor", "flow.tensor.empty", "flow.tensor.alloca")
_RISKS = (
    "memref.alloc",
    "memref.alloca",
    "memref.realloc",
    "memref.dealloc",
    "memref.global",
    "bufferization.dealloc",
    "ub.poison",
)
_FILLING = ("linalg.softmax", "linalg.pack", "linalg.unpack")


def may_read_unset(snapshot: Snapshot) -> bool:
    """False only if the IR shows that every value is defined, whatever the inputs."""
    return any(map(_is_risky, snapshot.ops))


def _is_risky(op: Op) -> bool:
    if op.name in _BLANKS:
        return not _is_never_read(op.result)
    if op.name in ("util.global", "ml_program.global"):
        start = op.attributes.get("initial_value", op.attributes.get("value"))
        return start is None or isinstance(start, str)
    if is_scalar_op(op) and op.results[0].type.is_integer:
        return Signature.of(op).undefined() is not None
    return op.name in _RISKS


def _is_never_read(blank: Value) -> bool:
    return all(_ignores_contents(user, position) for user, position in blank.uses)


def _ignores_contents(op: Op, position: int) -> bool:
    """Whether the op takes only the operand's shape, and leaves none of its elements showing."""
    if op.name == "tensor.dim" or (op.name in _FILLING and position == 1):
        return True
    view = structured(op)
    if view is None or view.body.arguments[position].uses:
        return False
    loops = view.maps[position].positions
    return loops is not None and sorted(loops) == list(range(view.loops))
