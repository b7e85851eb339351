"""`irwb bundle`."""

import shlex
from pathlib import Path

import click

from workbench.bundle import write_bundle
from workbench.commands import _options
from workbench.status import Status
from workbench.trace import Trace


@click.command("bundle")
@click.argument("files", nargs=-1, required=True)
@_options.pipeline
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@_options.function
@_options.inputs
@_options.seed
def command(
    files: tuple[str, ...],
    pipeline: str | None,
    output: str,
    function: str | None,
    inputs: tuple[str, ...],
    seed: int,
) -> Status:
    """Write a folder that verifies and times every step on a GPU host, with NumPy and CuPy only."""
    traces = [Trace.open(file, pipeline) for file in files]
    manifest = write_bundle(traces, output, function, inputs, seed)
    status = Status.FINE
    for program in manifest["programs"]:
        for index, step in enumerate(program["steps"]):
            if step["problem"] and "same_as" not in step:
                kind = "mismatch" if step["wrong"] else "unchecked"
                place = f"{program['path']}: step {index} ({step['pass']})"
                click.echo(f"{place}: {kind}: {step['problem']}", err=True)
                is_wrong = step["wrong"] or status is Status.WRONG
                status = Status.WRONG if is_wrong else Status.UNCHECKED
    runner = shlex.quote(str(Path(output, "run.py")))
    click.echo(f"Wrote {output}. On the GPU host: python {runner}", err=True)
    return status
