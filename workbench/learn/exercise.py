"""An exercise, checked by running the answer."""

import re
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from ir.errors import InputError, Source, WorkbenchError

T = TypeVar("T")


@dataclass(frozen=True)
class Requirement:
    """A pattern that the final IR or the remarks must have, `times` times if that is given."""

    pattern: str
    otherwise: str
    within: str = "ir"
    times: int | None = None

    def holds(self, texts: dict[str, str]) -> bool:
        found = len(re.findall(self.pattern, texts[self.within]))
        return found > 0 if self.times is None else found == self.times


@dataclass(frozen=True)
class Exercise:
    """The student edits `answer`: IR, or a Python pass that is then run on `input`.

    Every step of `pipeline` must verify, the program must equal `same_as`, and all of `require`
    must hold.
    """

    answer: str
    input: str = ""
    pipeline: str = ""
    same_as: str = ""
    require: tuple[Requirement, ...] = ()

    @property
    def program(self) -> str:
        return self.input or self.answer

    def pipeline_for(self, answer: str) -> str:
        return self.pipeline.replace(self.answer, answer) if self.input else self.pipeline


@dataclass(frozen=True)
class Feedback:
    solved: bool
    text: str


def parse_exercise(text: str, source: Source) -> Exercise:
    try:
        table = tomllib.loads(text)
        required = tuple(_build(Requirement, entry) for entry in table.pop("require", []))
        for requirement in required:
            requirement.holds({"ir": "", "remarks": ""})
        return _build(Exercise, {**table, "require": required})
    except (ValueError, TypeError, KeyError, re.error) as error:
        raise InputError(f"this exercise cannot be read: {error}", source) from None


def _build(kind: type[T], table: dict[str, Any]) -> T:
    known = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if unknown := table.keys() - known:
        raise ValueError(f"{min(unknown)!r} is none of: {', '.join(known)}")
    for key, value in table.items():
        if key != "require" and not isinstance(value, int if key == "times" else str):
            raise ValueError(f"{key!r} must be {'a number' if key == 'times' else 'a string'}")
    return kind(**table)


def check(exercise: Exercise, originals: Path, answer: str | None = None) -> Feedback:
    """Check the answer in the current folder against the lesson's own, unedited, files."""
    try:
        fault = _first_fault(exercise, originals, answer or exercise.answer)
    except WorkbenchError as error:
        fault = str(error)
    return Feedback(False, f"Not yet. {fault}") if fault else Feedback(True, "Solved.")


def _first_fault(exercise: Exercise, originals: Path, answer: str) -> str | None:
    from workbench.trace import Trace
    from workbench.verify import Verdict, verify_trace

    program = originals / exercise.input if exercise.input else answer
    trace = Trace.open(program, exercise.pipeline_for(answer))
    comparisons = [(trace, "After {step}, the results are not what they were")]
    if exercise.same_as:
        wanted = Trace.open(originals / exercise.same_as, against=program)
        comparisons.insert(0, (wanted, "It does not compute what was asked for"))
    for steps, complaint in comparisons:
        for step in verify_trace(steps):
            if error := steps[step.index].error:
                return str(error)
            if step.verdict in (Verdict.MISMATCH, Verdict.UNCHECKED):
                return f"{complaint.format(step=step.name)}: {step.reason}"
    remarks = (f"{remark.kind}: {remark.message}" for step in trace for remark in step.remarks)
    texts = {"ir": trace[-1].after.text, "remarks": "\n".join(remarks)}
    unmet = next((rule for rule in exercise.require if not rule.holds(texts)), None)
    if unmet is None:
        return None
    refusals = [str(r) for step in trace for r in step.remarks if r.kind == "declined"]
    return "\n".join([unmet.otherwise, *(refusals[:1] if unmet.within == "remarks" else [])])
