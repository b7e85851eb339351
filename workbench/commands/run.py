"""`irwb run`."""

import io
from collections.abc import Sequence

import click
import numpy as np

from ir.errors import Fault, InputError, Unsupported
from ir.functions import Function, entry_points
from ir.inputs.cases import first_case
from ir.snapshot import Snapshot
from ir.types import Array
from ir.values import format_value
from passes import pad
from workbench import backends
from workbench.commands import _options
from workbench.files import value_files, write_output
from workbench.status import Status
from workbench.trace import Trace

_ELEMENTS_SHOWN = 1024


@click.command("run")
@_options.file
@click.option("-p", "--pipeline", default="", help="Apply these passes first. Default: none.")
@_options.function
@_options.inputs
@click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="@F.npy",
    help="One per output, in order: a file to save it in, or - to print it.",
)
@_options.backend
@_options.seed
def command(
    file: str,
    pipeline: str,
    function: str | None,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    backend: str,
    seed: int,
) -> Status:
    """Run a function and print its outputs, or evaluate a file's check.expect_* ops."""
    for output in outputs:
        if output != "-" and not (output.startswith("@") and output[1:]):
            raise InputError(f"--output takes @FILE.npy or -, not {output!r}")
    backends.resolve(backend)
    trace = Trace.open(file, pipeline)
    for step in trace if pipeline else dict.fromkeys([trace[0], trace[-1]]):
        for remark in step.remarks:
            click.echo(str(remark), err=True)
        if step.error:
            raise step.error
    snapshot = trace[-1].after
    sources = [*map(str, trace.files), *value_files(inputs)]
    statuses = []
    for chosen in _functions_to_run(snapshot, function, len(inputs), len(outputs)):
        try:
            result = _run(snapshot, chosen, inputs, seed, backend)
        except (Fault, Unsupported) as error:
            is_fault = isinstance(error, Fault)
            kind = "error" if is_fault else "unchecked"
            click.echo(f"{error.source or file}: {kind}: {error.cause} [@{chosen.name}]", err=True)
            statuses.append(Status.WRONG if is_fault else Status.UNCHECKED)
        else:
            _deliver(chosen, result, outputs, sources)
            statuses.append(_report_problems(chosen, result))
    return Status.WRONG if Status.WRONG in statuses else max(statuses)


def _functions_to_run(
    snapshot: Snapshot, name: str | None, inputs: int, outputs: int
) -> list[Function]:
    candidates = entry_points(snapshot.root, name)
    if len(candidates) <= 1:
        return [backends.choose_function(snapshot, name)]
    tests = [function for function in candidates if not function.parameters]
    if "check" in snapshot.dialects and tests and not (inputs or outputs):
        return tests
    fitting = [f for f in candidates if len(f.parameters) == inputs or not inputs]
    fitting = [function for function in fitting if function.name == "main"] or fitting
    if len(fitting) == 1 or not (inputs or outputs):
        return fitting
    names = ", ".join(function.name for function in candidates)
    raise InputError(f"choose one with --function: {names}", snapshot.root.source)


def _run(
    snapshot: Snapshot, function: Function, given: Sequence[str], seed: int, backend: str
) -> backends.Result:
    case = first_case(function, given, seed)
    arrays = case.arrays()
    if not all(isinstance(source, np.ndarray) for source in case.sources) or (arrays and not given):
        click.echo(f"@{function.name}: generated {case.label}, seed {seed}", err=True)
    for op, sentence in pad.resolve(function, arrays):
        click.echo(f"{op.source}: note: {sentence}", err=True)
    result = backends.execute(snapshot, function.name, arrays, backend)
    for note in result.plan.notes if result.plan else ():
        click.echo(f"@{function.name}: note: {note}", err=True)
    return result


def _deliver(
    function: Function, result: backends.Result, places: Sequence[str], sources: list[str]
) -> None:
    if len(places) > len(result.outputs):
        cause = (
            f"@{function.name} has {len(result.outputs)} outputs, but --output names {len(places)}"
        )
        raise InputError(cause, function.op.source)
    checks = f", {sum(c.passed for c in result.checks)} of {len(result.checks)} checks passed"
    click.echo(f"@{function.name} on {result.backend}{checks if result.checks else ''}")
    for position, (name, array) in enumerate(zip(result.names, result.outputs, strict=True)):
        place = places[position] if position < len(places) else "-"
        if place == "-":
            click.echo(f"{name}: {format_value(array, limit=_ELEMENTS_SHOWN)}")
        else:
            write_output(place[1:], _npy(array), sources)


def _report_problems(function: Function, result: backends.Result) -> Status:
    status = Status.FINE
    for name, unset in zip(result.names, result.unset, strict=True):
        if unset is not None:
            count = f"{np.count_nonzero(unset)} of {unset.size} elements of {name}"
            cause = f"{count} are unset, so their values mean nothing"
            click.echo(f"{function.op.source}: unchecked: {cause} [@{function.name}]", err=True)
            status = Status.UNCHECKED
    failed = [check for check in result.checks if not check.passed]
    for check in failed:
        click.echo(f"{check.source}: failed: {check.message}", err=True)
    return Status.WRONG if failed else status


def _npy(array: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()
