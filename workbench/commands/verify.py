"""`irwb verify`."""

import json

import click

from passes.pipeline import parse_pipeline
from workbench.commands import _options
from workbench.files import write_output
from workbench.status import Status
from workbench.verify import Options, formats, verify_file
from workbench.verify.files import expand_paths, overall_status


@click.command("verify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@_options.pipeline
@_options.against
@_options.as_json
@click.option("--junit", metavar="FILE", help="Also write the results as JUnit XML.")
@click.option("--every-step", is_flag=True, help="Run every step of a long trace; do not bisect.")
@_options.rtol
@_options.atol
@_options.backend
@_options.seed
@_options.function
@_options.inputs
def command(
    paths: tuple[str, ...],
    pipeline: str | None,
    against: str | None,
    as_json: bool,
    junit: str | None,
    every_step: bool,
    rtol: float | None,
    atol: float | None,
    backend: str,
    seed: int,
    function: str | None,
    inputs: tuple[str, ...],
) -> Status:
    """Check that each step still computes what the input computed.

    Exits with 0 if so, 1 on a mismatch, 2 on bad input, and 3 if something was left unchecked.
    """
    files = expand_paths(list(paths))
    if against is not None and len(files) > 1:
        raise click.UsageError("--against takes one file as before")
    parse_pipeline(pipeline or "")
    options = Options(backend, seed, function, inputs, rtol, atol)
    results = []
    for path in files:
        results.append(verify_file(path, pipeline, against, options, every_step=every_step))
        if results[-1].error:
            click.echo(results[-1].error, err=True)
        elif not as_json:
            click.echo(formats.as_text(results[-1]))
    if as_json:
        click.echo(json.dumps(formats.as_json(results), indent=2))
    elif len(results) > 1:
        click.echo(formats.summary(results))
    if junit:
        write_output(junit, formats.as_junit(results), [*files, *filter(None, [against])])
    return overall_status(results)
