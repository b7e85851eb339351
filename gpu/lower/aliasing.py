"""Honour `tf.aliasing_output = N`: result N ends up in the buffer of the marked argument.

The op that makes the result is asked to write there. It does if nothing still needs the old
contents. If not, the result is copied there at the end, and the plan gets a note.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpu.lower.ops.branches import run_region
from gpu.lower.ownership import overlaps_any
from gpu.lower.tensors import Tensor, shape_text
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, in_memory
from ir.model import Op, Value

_MARK = "tf.aliasing_output"
_VIEWS = (
    "tensor.cast",
    "tensor.collapse_shape",
    "tensor.expand_shape",
    "flow.tensor.reshape",
    "hal.tensor.export",
    "hal.tensor.barrier",
    "util.optimization_barrier",
)


@dataclass(frozen=True)
class Donation:
    argument: int
    result: int
    tensor: Tensor | None


def marks_of(function: Op) -> dict[int, int]:
    """For each marked argument, the result that should take its place."""
    attributes = enumerate(function.attributes.get("arg_attrs", ()))
    return {n: found[_MARK] for n, found in attributes if isinstance(found.get(_MARK), int)}


def run_marked(
    walker: Walker,
    function: Op,
    arguments: Sequence[Datum],
    donations: Sequence[Donation] = (),
    wishes: Mapping[int, Tensor] | None = None,
) -> list[Datum]:
    """Run a function. `wishes` are the places where the caller would like some of the results."""
    returned = function.regions[0][-1].terminator.operands
    homes: dict[int, Tensor] = {}
    for donation in donations:
        if problem := _problem(donation, homes, len(returned)):
            _note(walker, function, donation, f"it was not used, as {problem}")
        elif donation.tensor:
            homes[donation.result] = donation.tensor
    for home in homes.values():
        walker.buffers.hold(home)
    places = {
        value: home
        for number, home in {**(wishes or {}), **homes}.items()
        for value in _made_as(returned[number] if returned[number:] else None)
    }
    values = dict(zip(function.body.arguments, arguments, strict=True))
    results = run_region(walker, function.regions[0], values, None, places)
    if homes:
        _bring_home(
            walker, function, results, [d for d in donations if homes.get(d.result) is d.tensor]
        )
    for home in homes.values():
        walker.buffers.release(home)
    return results


def _problem(donation: Donation, taken: Mapping[int, Tensor], results: int) -> str:
    if not 0 <= donation.result < results:
        return "there is no such result"
    if donation.tensor is None:
        return "the argument is not a tensor"
    if not donation.tensor.writable:
        return "the caller still needs the argument"
    if donation.result in taken or overlaps_any(donation.tensor, list(taken.values())):
        return "another mark has the same result or the same buffer"
    return ""


def _made_as(value: Value | None) -> list[Value]:
    """A value, and those before it whose memory it may take over."""
    found = []
    while value:
        found.append(value)
        op = value.producer
        if op and op.name in _VIEWS:
            value = op.operands[value.index]
        elif op and op.name in ("tensor.insert_slice", "tensor.insert"):
            value = op.operands[1]
        elif op and op.name in ("scf.for", "scf.forall"):
            value = op.operands[value.index - len(op.results)]
        else:
            value = None
    return found


def _bring_home(
    walker: Walker, function: Op, results: list[Datum], donations: Sequence[Donation]
) -> None:
    moves: dict[int, Tensor] = {}
    for donation in donations:
        result, home = results[donation.result], donation.tensor
        if home is None:
            continue
        if not isinstance(result, Tensor) or (result.element, result.size) != (
            home.element,
            home.size,
        ):
            _note(walker, function, donation, "it was not used, as the two differ in size or type")
        elif (target := home.reshape(result.shape) if home.shape != result.shape else home) is None:
            _note(walker, function, donation, "it was not used, as the argument is not contiguous")
        elif walker.kept[home.memory] and not result.is_same(target):
            _note(walker, function, donation, "it was not used, as the argument is still needed")
        elif not result.is_same(target):
            moves[donation.result] = target
            size = f"{shape_text(result.shape)}x{result.element}"
            cause = _why_not_in_place(function, donation.result)
            _note(walker, function, donation, f"it cost a copy of {size}, as {cause}")
    op = function.regions[0][-1].terminator
    for number, result in enumerate(results):
        if isinstance(result, Tensor) and overlaps_any(result, list(moves.values())):
            results[number] = walker.clone(op, result)
    for number, target in moves.items():
        results[number] = walker.copy(op, in_memory(results[number]), target)


def _why_not_in_place(function: Op, result: int) -> str:
    op = _made_as(function.regions[0][-1].terminator.operands[result])[-1].producer
    if op is None:
        return "the result is made from an argument that lies elsewhere"
    if op.dialect == "linalg":
        return f"{op.label} would overwrite elements that are still to be read"
    return f"{op.label} could not put its result there"


def _note(walker: Walker, function: Op, donation: Donation, outcome: str) -> None:
    name = function.attributes["sym_name"]
    mark = f"argument {donation.argument} is marked to hold result {donation.result}"
    note = f"@{name}: {mark}; {outcome}"
    if note not in walker.recorder.plan.notes:
        walker.recorder.plan.notes.append(note)
