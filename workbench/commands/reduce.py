"""`irwb reduce`."""

import click

from workbench.commands import _options
from workbench.files import refuse_input, value_files, write_output
from workbench.reduce import Reducer, as_file, progress
from workbench.status import Status
from workbench.trace import Trace
from workbench.verify import Options


@click.command("reduce")
@_options.file
@_options.pipeline
@click.option("-o", "--output", help="Write the reproducer here instead of to standard output.")
@_options.verification
def command(
    file: str,
    pipeline: str | None,
    output: str | None,
    rtol: float | None,
    atol: float | None,
    backend: str,
    seed: int,
    function: str | None,
    inputs: tuple[str, ...],
) -> Status:
    """Shrink a mismatch to one pass, a few ops and small shapes.

    Ctrl-C writes the smallest reproducer found so far.
    """
    if backend not in ("auto", "reference"):
        raise click.UsageError("a pass is judged by the reference, so reduce uses no other backend")
    trace = Trace.open(file, pipeline)
    if output is not None:
        refuse_input(output, [*trace.files, *value_files(inputs)])
    reducer = Reducer(trace, Options(backend, seed, function, inputs, rtol, atol))
    found, status = reducer.found, Status.FINE
    place = f", first at {found.first_bad_op.label}" if found.first_bad_op else ""
    click.echo(f"step {found.index} ({found.name}) is wrong{place}", err=True)
    try:
        reducer.shrink()
    except KeyboardInterrupt:
        status = Status.INTERRUPTED
    click.echo(progress(len(trace) - 1, reducer.first, reducer.best), err=True)
    if output is None or output == "-":
        click.echo(as_file(reducer.best, "reduced.mlir"), nl=False)
    else:
        write_output(output, as_file(reducer.best, output))
    return status
