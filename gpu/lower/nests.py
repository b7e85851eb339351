"""Turn a loop, with everything inside it, into one kernel; or say that the host must drive it."""

from collections.abc import Callable

from gpu.codegen.dependence import accumulators, overwrites, parallel_loops
from gpu.codegen.index import Sum
from gpu.codegen.statements import Forever, Loop, Memory, Statement, children, work
from gpu.lower.carried import Carried
from gpu.lower.tensors import Tensor
from gpu.lower.values import Datum, Register
from gpu.lower.walker import Walker, kernel_name
from ir.errors import Fault, Unsupported
from ir.model import Op

MAX_WORK = 1 << 42
"""A nest of more statements than this would run for hours, and is refused."""
MAX_SERIAL_ITERATIONS = 1 << 33
"""So is one with more iterations than this that must run one after another."""
_SERIAL_ITERATION = {"cpu": 1 << 24, "cuda": 1 << 20}
"""Where the iterations of a loop must run in order and each has more work than this, it is better
to launch the ops of each one on the whole device than to run the loop on a small part of it."""


def as_kernel(
    walker: Walker, op: Op, carried: Callable[[], Carried], emit: Callable[[Carried], list[Datum]]
) -> list[Datum] | None:
    """The loop's results, or None if nothing was done and the host should run it."""
    if walker.builder:
        state = carried()
        for source, slot in state.copies:
            walker.copy(op, source, slot)
        return emit(state)
    if op in walker.host_driven:
        return None
    state = carried()
    try:
        with walker.drafting() as kernel:
            results = [  # An affine.parallel carries none of its results.
                _exported(walker, datum, result.type.element)
                for datum, result in zip(emit(state), op.results, strict=False)
            ]
    except (Unsupported, Fault):  # The host meets the same error only if that op really runs.
        walker.host_driven.add(op)
        return None
    if work(kernel.current) > MAX_WORK:
        raise Unsupported(f"the loop would run more than {MAX_WORK:,} statements")
    is_long = work(kernel.current) > MAX_SERIAL_ITERATIONS
    if is_long and _serial_iterations(kernel.current) > MAX_SERIAL_ITERATIONS:
        raise Unsupported(f"the loop would run more than {MAX_SERIAL_ITERATIONS:,} times in order")
    if _is_serial_and_heavy(kernel.current, _SERIAL_ITERATION[kernel.target]):
        walker.host_driven.add(op)
        return None
    for source, slot in state.copies:
        if not overwrites(kernel.current, slot.memory):
            walker.copy(op, source, slot)
    walker.buffers.launch(kernel.parts, kernel_name(op), op)
    return results


def _exported(walker: Walker, datum: Datum, element: str) -> Datum:
    """A scalar leaves a kernel through memory."""
    if not isinstance(datum, Register | Sum):
        return datum
    assert walker.builder
    result = Tensor(Memory(element, 1), (), ())
    walker.builder.store(result, (), walker.text(datum))
    return result


def _serial_iterations(statements: list[Statement]) -> int:
    """The longest chain of iterations that no number of threads could shorten."""
    longest = 1
    for statement in statements:
        inner = _serial_iterations(children(statement))
        if isinstance(statement, Loop) and accumulators(statement) is None:
            inner *= statement.trips
        longest = max(longest, inner)
    return longest


def _is_serial_and_heavy(statements: list[Statement], limit: int) -> bool:
    loops = [statement for statement in statements if isinstance(statement, Loop | Forever)]
    if all(work(loop.body) <= limit for loop in loops) or parallel_loops(statements):
        return False
    return not any(isinstance(loop, Loop) and accumulators(loop) for loop in loops)
