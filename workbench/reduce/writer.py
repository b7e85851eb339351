"""A reproducer as one file: the IR, under comments that say what fails and how to see it."""

from contextlib import suppress
from dataclasses import replace

from ir.errors import WorkbenchError
from ir.functions import entry_points
from ir.inputs.cases import input_types
from ir.load import parse
from ir.values import spell_value
from workbench.reduce.reproducer import Reproducer
from workbench.verify.repeat import verify_command

_HEADER_LINES = 4
_MOST_SPELLED = 512


def as_file(reproducer: Reproducer, path: str) -> str:
    """`path` is the name that the file will have."""
    text = reproducer.program.text.rstrip() + "\n"
    reproducer = _with_spelled_inputs(_as_if_read(reproducer, "\n" * _HEADER_LINES + text, path))
    step, options = reproducer.verifier.step(-1), reproducer.options
    has_choice = len(entry_points(reproducer.program.root)) > 1
    function = options.function if has_choice else None
    inputs = "those in the command" if options.inputs else step.inputs or "any"
    header = [
        f"{step.name} goes wrong here: {step.reason}",
        f"First bad op: {step.first_bad_op.label if step.first_bad_op else 'none in particular'}",
        f"Inputs: {inputs}",
        verify_command(path, ["-p", reproducer.pipeline], options, function),
    ]
    return "".join(f"// {' '.join(line.splitlines())}\n" for line in header) + text


def progress(passes: int, first: Reproducer, best: Reproducer) -> str:
    return (
        f"passes: {passes} → {len(best.stages)} ({best.pipeline}); "
        f"tensor ops: {first.tensor_ops} → {best.tensor_ops}"
    )


def _with_spelled_inputs(reproducer: Reproducer) -> Reproducer:
    """Small inputs are written out, so that the file does not rest on how inputs are generated."""
    trace = reproducer.verifier.trace
    check = None if trace[-1].error else reproducer.verifier.checker.decisive(len(trace) - 1)
    if check is None or check.pair is None or check.agreement.case is None:
        return reproducer
    arrays = check.agreement.case.arrays()
    if sum(array.size for array in arrays) > _MOST_SPELLED:
        return reproducer
    elements = [type.element for type in input_types(check.pair.baseline.function)]
    inputs = tuple(map(spell_value, arrays, elements))
    spelled = replace(reproducer, options=replace(reproducer.options, inputs=inputs, seed=0))
    return spelled if spelled.failure == reproducer.failure else reproducer


def _as_if_read(reproducer: Reproducer, text: str, path: str) -> Reproducer:
    """So that messages point into the new file."""
    with suppress(WorkbenchError):
        if (read := replace(reproducer, program=parse(text, path))).failure:
            return read
    return reproducer
