"""The three ways to run a function, and how `auto` chooses among them."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gpu.devices.base import Device, DeviceError
from gpu.plan import Launch, Plan, Target
from ir import reference
from ir.errors import InputError, Unsupported
from ir.functions import Function, entry_points
from ir.reference.limits import MAX_OPS
from ir.reference.registry import UnknownForm
from ir.snapshot import Snapshot
from ir.types import Array
from passes.to_linalg import runnable
from workbench import screening
from workbench.effort import estimated_seconds, is_worth_compiling

BACKENDS = ("auto", "reference", "cpu", "cuda")


@dataclass(frozen=True)
class Result:
    """What a function gave, and which backend ran it."""

    backend: str
    outputs: list[Array]
    names: list[str]
    checks: list[reference.Check]
    unset: list[Array | None]
    """For each output, the elements that were never written, as far as the reference saw."""
    plan: Plan | None = None


def device(backend: str) -> Device:
    """The device behind `cpu` or `cuda`. If it is missing, an `InputError` says why."""
    try:
        return _open(backend)
    except DeviceError as error:
        raise InputError(f"the {backend} backend is not available: {error}") from None


def why_missing(backend: str) -> str | None:
    """None if the backend can be used."""
    try:
        _open(backend)
    except DeviceError as error:
        return str(error)
    return None


def resolve(backend: str, timing: bool = False) -> str:
    """The name of the backend to use. For outputs with no GPU, `auto` stays open: see `execute`."""
    if backend not in BACKENDS:
        raise InputError(f"no backend is named {backend!r}; there are: {', '.join(BACKENDS)}")
    if backend == "reference" and timing:
        raise InputError("the reference has no kernels to time; choose the cpu or cuda backend")
    if backend == "auto" and not why_missing("cuda"):
        return "cuda"
    if backend == "auto" and timing:
        backend = "cpu"
    if backend in ("cpu", "cuda"):
        device(backend)
    return backend


def execute(
    snapshot: Snapshot, function_name: str | None, inputs: Sequence[Array], backend: str = "auto"
) -> Result:
    """Run a function. Raises `Unsupported` if it cannot be run, and `Fault` if it goes wrong.

    `auto` tries the backend that should answer soonest, and then the others.
    """
    function = choose_function(snapshot, function_name)
    refusals = []
    for candidate in _candidates(backend, function, inputs):
        try:
            if candidate == "reference":
                return _interpret(snapshot, function, inputs)
            return _screen_and_launch(snapshot, function, inputs, candidate)
        except Unsupported as refusal:
            refusals.append(refusal)
    raise refusals[0]


def launch(snapshot: Snapshot, function: Function, inputs: Sequence[Array], backend: str) -> Result:
    """Run kernels with no word from the reference, for a caller who has asked it already."""
    from gpu import lower
    from gpu.recorder import Recorder

    function, recorder = _lowered(snapshot, function), Recorder(device(backend))
    with device_errors(backend, function):
        run = lower.execute(function, inputs_for(function, inputs), recorder)
    unset: list[Array | None] = [None] * len(run.outputs)
    return Result(backend, run.outputs, recorder.plan.names, run.checks, unset, recorder.plan)


def kernel_source(
    snapshot: Snapshot, function_name: str | None, inputs: Sequence[Array], target: Target = "cuda"
) -> Plan:
    """The plan, with the text of its kernels. It needs no GPU, and mostly runs nothing."""
    from gpu import lower
    from gpu.recorder import DryRecorder, Recorder

    function = _lowered(snapshot, choose_function(snapshot, function_name))

    def record(recorder: Recorder) -> None:
        lower.record(function, inputs_for(function, inputs), recorder)

    def stand_in() -> Device:
        return _open_cuda() if target == "cuda" and not why_missing("cuda") else _open_host()

    recorder = DryRecorder(target, record, stand_in)
    with device_errors(target, function):
        record(recorder)
    if runnable(snapshot) is not snapshot:
        _renumber(recorder.plan, runnable(snapshot), snapshot)
    return recorder.plan


def choose_function(snapshot: Snapshot, name: str | None) -> Function:
    """The function called `name`; otherwise `main`, or else the longest public one."""
    candidates = entry_points(snapshot.root, name)
    if not candidates:
        raise Unsupported("there is no function to run", snapshot.root.source)
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda f: (f.name == "main", sum(1 for _ in f.op.walk())))


def inputs_for(function: Function, inputs: Sequence[Array]) -> list[Array]:
    """A lowering may hold the same integers signed instead of unsigned."""
    if len(inputs) != len(function.parameters):
        return list(inputs)  # Whichever backend runs it will say so.
    return [
        array.view(parameter.type.dtype)
        if parameter.type.is_integer and array.dtype.itemsize == parameter.type.dtype.itemsize
        else array
        for array, parameter in zip(inputs, function.parameters, strict=True)
    ]


@contextlib.contextmanager
def device_errors(backend: str, function: Function) -> Iterator[None]:
    """A device's failure says nothing about the program, which stays unchecked."""
    try:
        yield
    except DeviceError as error:
        raise Unsupported(f"the {backend} backend failed: {error}", function.op.source) from None


def _candidates(backend: str, function: Function, inputs: Sequence[Array]) -> Iterator[str]:
    chosen = resolve(backend)
    if chosen != "auto":
        yield from [chosen, "reference"] if backend == "auto" else [chosen]
        return
    order = ["cpu", "reference"] if is_worth_compiling(function, inputs) else ["reference", "cpu"]
    yield from (name for name in order if name == "reference" or not why_missing(name))


def _interpret(
    snapshot: Snapshot, function: Function, inputs: Sequence[Array], limit: int = MAX_OPS
) -> Result:
    """Framework ops run directly, unless one has no handler or takes a form that it lacks."""

    def run(function: Function) -> Result:
        done = reference.run(function, inputs_for(function, inputs), limit=limit)
        return Result("reference", done.outputs, done.names, done.checks, done.unset)

    def lowered_if_possible() -> Function:
        with contextlib.suppress(Unsupported):
            return _lowered(snapshot, function)
        return function

    if not reference.unsupported_ops(function):
        with contextlib.suppress(UnknownForm):
            return run(function)
    return run(lowered_if_possible())


def _screen_and_launch(
    snapshot: Snapshot, function: Function, inputs: Sequence[Array], backend: str
) -> Result:
    """Where unset memory may be read, the reference goes first, and its faults end the run."""
    if not screening.may_read_unset(snapshot):
        return launch(snapshot, function, inputs, backend)
    try:
        if estimated_seconds(function, inputs)[0] > screening.MOST_SECONDS:
            raise Unsupported("the run is too long")
        seen = _interpret(snapshot, function, inputs, screening.MOST_OPS)
    except Unsupported as error:
        result = launch(snapshot, function, inputs, backend)
        assert result.plan
        result.plan.notes.append(f"the reference did not look for unset values: {error.cause}")
        return result
    return _with_unset(launch(snapshot, function, inputs, backend), seen)


def _with_unset(result: Result, seen: Result) -> Result:
    """Unset elements read as on the reference, and a check on them fails, whatever memory held."""
    outputs = list(result.outputs)
    for position, unset in enumerate(seen.unset):
        if unset is not None and unset.shape == outputs[position].shape:
            filler = seen.outputs[position].view(outputs[position].dtype)
            outputs[position] = np.where(unset, filler, outputs[position])
    spoilt = {check.source: check for check in seen.checks if check.is_unset}
    checks = [spoilt.get(check.source, check) for check in result.checks]
    return replace(result, outputs=outputs, checks=checks, unset=seen.unset)


def _lowered(snapshot: Snapshot, function: Function) -> Function:
    lowered = runnable(snapshot)
    return function if lowered is snapshot else entry_points(lowered.root, function.name)[0]


def _renumber(plan: Plan, lowered: Snapshot, snapshot: Snapshot) -> None:
    """Make launches name the ops of the caller's snapshot, rather than those of its lowering."""
    # Of the ops that share a source, the last to make a tensor is the one that does the work.
    ranked = sorted(snapshot.ops, key=lambda op: any(v.type.kind == "tensor" for v in op.results))
    ids = {op.source: op.id for op in ranked}
    for position, action in enumerate(plan.actions):
        if isinstance(action, Launch) and action.op_id is not None:
            op_id = ids.get(lowered.sources[action.op_id])
            plan.actions[position] = replace(action, op_id=op_id)


def _open(backend: str) -> Device:
    return _open_cuda() if backend == "cuda" else _open_host()


def _open_host() -> Device:
    from gpu.devices.host import host_device

    return host_device()


@cache
def _open_cuda() -> Device:
    from gpu.devices.cache import kept
    from gpu.devices.cuda import CudaDevice

    return CudaDevice(kept)
