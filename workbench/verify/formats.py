"""Verdicts as text for people, as JSON and as JUnit."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ir.compare import Comparison
from workbench.verify.files import LONG_TRACE, FileVerdict
from workbench.verify.results import UNCHANGED, OutputReport, StepVerdict, Verdict

JSON_VERSION = 1
_WIDEST_NAME = 40
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def as_text(file: FileVerdict) -> str:
    """A line for the file and one for each step. In a long trace, dull steps are folded away."""
    is_long = len(file.steps) > LONG_TRACE
    shown = [step for step in file.steps if not (is_long and step.reason == UNCHANGED)]
    width = min(max((len(step.name) for step in shown), default=0), _WIDEST_NAME)
    lines = [f"{file.path}: {file.verdict}"]
    for is_unchecked, group in itertools.groupby(shown, lambda s: s.verdict is Verdict.UNCHECKED):
        steps = list(group)
        is_folded = is_long and is_unchecked and len(steps) > 2
        for step in steps[:1] if is_folded else steps:
            head = f"{step.index:3} {step.name:{width}}  {step.verdict:9}"
            lines.append(f"{head}  {_remark(step)}".rstrip())
            lines += [f"      {detail}" for detail in _details(step)]
        if is_folded:
            lines.append(f"    … and {len(steps) - 1} more unchecked, up to step {steps[-1].index}")
    if len(shown) < len(file.steps):
        lines.append(f"    {len(file.steps) - len(shown)} of the steps changed nothing")
    return _printable("\n".join(lines))


def summary(files: Sequence[FileVerdict]) -> str:
    counts = Counter("error" if file.is_bad_input else str(file.verdict) for file in files)
    parts = [f"{counts[kind]} {kind}" for kind in (*Verdict, "error") if counts[kind]]
    return f"{len(files)} files: {', '.join(parts)}"


def as_json(files: Sequence[FileVerdict]) -> dict[str, Any]:
    return {
        "version": JSON_VERSION,
        "files": [
            {
                "path": file.path,
                "verdict": file.verdict,
                "error": file.error or None,
                "steps": [_step_json(step) for step in file.steps],
            }
            for file in files
        ],
    }


def as_junit(files: Sequence[FileVerdict]) -> bytes:
    """A suite for each file and a case for each step. What is unchecked counts as skipped."""
    from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

    report: Any = JUnitXml("irwb verify")
    for file in files:
        path = _printable(file.path)
        suite = TestSuite(path)
        if file.error:
            case = TestCase("load", path, file.seconds)
            case.result = [(Error if file.is_bad_input else Skipped)(_printable(file.error))]
            suite.add_testcase(case)
        for step in file.steps:
            case = TestCase(_printable(f"{step.index} {step.name}"), path)
            message = _printable("\n".join([step.reason, *_details(step)]).strip())
            if step.verdict is Verdict.MISMATCH or step.backend_fault:
                case.result = [Failure(message)]
            elif step.verdict is Verdict.UNCHECKED:
                case.result = [Skipped(message)]
            suite.add_testcase(case)
        report.add_testsuite(suite)
    report.update_statistics()
    return bytes(report.tostring())


def _remark(step: StepVerdict) -> str:
    if step.reason or step.verdict is not Verdict.ROUNDING:
        return step.reason
    before, after = (
        max((error for error in errors if math.isfinite(error)), default=0.0)
        for errors in zip(*((o.error_before, o.error_after) for o in step.outputs), strict=True)
    )
    return f"largest distance from f64: {before:.2g} before, {after:.2g} after"


def _details(step: StepVerdict) -> Iterator[str]:
    if step.first_bad_op:
        yield f"first bad op: {step.first_bad_op.label}"
    if step.inputs:
        yield f"on: {step.inputs}"
    if step.command:
        yield f"repeat: {step.command}"
    if step.backend_fault:
        yield f"backend fault: {step.backend_fault}"


def _step_json(step: StepVerdict) -> dict[str, Any]:
    op = step.first_bad_op
    return {
        "index": step.index,
        "pass": step.name,
        "verdict": step.verdict,
        "reason": step.reason or None,
        "backend": step.backend,
        "backend_fault": step.backend_fault or None,
        "function": step.function,
        "first_bad_op": op and {"name": op.name, "line": op.line, "label": op.label},
        "inputs": step.inputs or None,
        "command": step.command or None,
        "outputs": [_output_json(output) for output in step.outputs],
    }


def _output_json(output: OutputReport) -> dict[str, Any]:
    return {
        "function": output.function,
        "name": output.name,
        "type": output.type,
        "verdict": output.verdict,
        "case": output.case,
        "error_before": _number(output.error_before),
        "error_after": _number(output.error_after),
        "worst": _worst_json(output.worst),
    }


def _worst_json(worst: Comparison) -> dict[str, Any]:
    values = {name: _number(getattr(worst, name)) for name in ("actual", "expected", "allowed")}
    return {"index": list(worst.index), **values, "wrong": worst.wrong, "size": worst.size}


def _number(value: complex) -> complex | str:
    """JSON has no NaN, infinity or complex number, so those become strings."""
    return str(value) if isinstance(value, complex) or not math.isfinite(value) else value


def _printable(text: str) -> str:
    """Names from the user's IR must not reach a terminal as escape codes, or XML as bad bytes."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)
