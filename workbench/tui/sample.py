"""One ordinary run of the IR after a step, so that the user sees some real numbers."""

from dataclasses import dataclass, field

from ir.errors import WorkbenchError
from ir.inputs.cases import first_case
from ir.values import format_value
from passes.pad import resolve
from workbench.backends import choose_function, execute
from workbench.trace import Step
from workbench.tui.session import Session

_MOST_ELEMENTS = 32


@dataclass(frozen=True)
class Sample:
    title: str = "Results"
    values: list[tuple[str, str]] = field(default_factory=list)
    """The name and the spelling of each output."""
    remarks: list[tuple[str, str]] = field(default_factory=list)
    """Each with its role."""


def sample(session: Session, step: Step) -> Sample:
    if step.error:
        return Sample()
    asked = session.request
    try:
        with session.running:
            function = choose_function(step.after, asked.function)
            case = first_case(function, asked.inputs, asked.seed)
            inputs = case.arrays()
            result = execute(step.after, function.name, inputs, asked.backend)
            dimensions = resolve(function, inputs)
    except WorkbenchError as error:
        return Sample(remarks=[(str(error), "warning")])
    spelled = (format_value(array, limit=_MOST_ELEMENTS) for array in result.outputs)
    remarks = [(sentence, "info") for _, sentence in dimensions]
    for check in result.checks:
        said = f"the check on line {check.source.line}"
        remarks.append(
            (f"✓ {said} passes", "good") if check.passed else (f"✗ {said}: {check.message}", "bad")
        )
    title = f"Results on {case.label}, from {result.backend}"
    return Sample(title, list(zip(result.names, spelled, strict=True)), remarks)
