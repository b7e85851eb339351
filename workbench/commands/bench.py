"""`irwb bench`."""

import json

import click

from gpu.timings import exit_status, problems, report_json, table
from workbench.bench import Bench
from workbench.commands import _options, _progress
from workbench.status import Status
from workbench.trace import Trace


@click.command("bench")
@_options.file
@_options.pipeline
@_options.against
@_options.function
@_options.inputs
@_options.backend
@_options.seed
@_options.as_json
def command(
    file: str,
    pipeline: str | None,
    against: str | None,
    function: str | None,
    inputs: tuple[str, ...],
    backend: str,
    seed: int,
    as_json: bool,
) -> Status:
    """Time the input and every step, kernel by kernel, and check what each computed."""
    bench = Bench(Trace.open(file, pipeline, against), backend, function, inputs, seed)
    with _progress.line() as show:
        steps, name = bench.steps(show), bench.workload.function.name
    if as_json:
        report = report_json(steps, bench.device.description, bench.bandwidth, name)
        click.echo(json.dumps(report, indent=2))
    else:
        click.echo(f"@{name} on {bench.backend} ({bench.device.description})")
        click.echo(table(steps, bench.bandwidth))
    for line in problems(steps):
        click.echo(line, err=True)
    return Status(exit_status(steps))
