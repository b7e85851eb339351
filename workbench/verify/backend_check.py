"""Hold a backend to the reference on one and the same IR."""

from collections.abc import Sequence
from dataclasses import dataclass

from ir.compare import compare, distance, is_integer
from ir.errors import Fault
from ir.functions import Function, entry_points
from ir.inputs.cases import Case
from ir.snapshot import Snapshot
from ir.types import Array
from workbench.verify.judge import Judge, Original
from workbench.verify.trials import Memory, Trial
from workbench.verify.versions import interpretable

_SAMPLES_WITHOUT_A_TARGET = 8


@dataclass(frozen=True)
class Expectation:
    """An output's f64 value, and how far from it any faithful way of running may land."""

    expected: Array
    allowed: Array


def expectations(
    snapshot: Snapshot, function_name: str | None, inputs: list[Array]
) -> list[Expectation]:
    """One for each output, to be used with `ir.compare.compare` where there is no reference."""
    snapshot = interpretable(snapshot)
    function = entry_points(snapshot.root, function_name)[0]
    trial = Trial(Case("given", tuple(inputs), "given inputs"), Memory())
    original, found = Original(snapshot, function), []
    for name in _output_names(trial, function):
        judge = Judge(trial, original, name)
        judge.allow_any_order(samples=_SAMPLES_WITHOUT_A_TARGET)
        found.append(Expectation(judge.expected, judge.allowed))
    return found


def chosen_backend(name: str) -> str:
    """The reference runs in any case, so without a GPU nothing else answers sooner."""
    if name == "reference":
        return name
    from workbench.backends import resolve

    backend = resolve(name)
    return "reference" if name == "auto" and backend != "cuda" else backend


def backend_fault(trial: Trial, snapshot: Snapshot, function: Function, backend: str) -> str:
    """What the backend gets wrong, if anything. Raises `Unsupported` if it cannot run the IR."""
    from workbench.backends import launch

    try:
        trial.outputs(function)
        trial.outputs(function, wide=True)
    except Fault:
        return ""  # Generated code runs only on inputs that the reference accepts.
    try:
        result = launch(snapshot, function, trial.inputs_for(function), backend)
        wrong = disagreement(trial, snapshot, function, result.outputs)
    except Fault as fault:
        wrong = str(fault)
    blame = f"the {backend} backend disagrees with the reference on this IR ({trial.case.label})"
    return wrong and f"{blame}: {wrong}"


def disagreement(
    trial: Trial, snapshot: Snapshot, function: Function, outputs: Sequence[Array]
) -> str:
    """Where a backend's outputs are not what the function gives; empty if they are."""
    original = Original(snapshot, function)
    for name, actual in zip(_output_names(trial, function), outputs, strict=True):
        judge = Judge(trial, original, name)
        if actual.shape != judge.expected.shape:
            return f"{name} has the shape {list(actual.shape)}"
        actual = actual.view(judge.expected.dtype) if is_integer(actual) else actual
        judge.allow_any_order(errors=distance(actual, judge.expected))
        if not (worst := compare(actual, judge.expected, judge.allowed)).ok:
            return f"in {name}, {worst}"
    return ""


def _output_names(trial: Trial, function: Function) -> list[str]:
    return [name for name in trial.outputs(function, wide=True) if not name.startswith("check")]
