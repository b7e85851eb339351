"""`irwb opt`."""

import click

from workbench.commands import _options
from workbench.files import write_output
from workbench.trace import Trace


@click.command("opt")
@_options.file
@_options.pipeline
@click.option("-o", "--output", help="Write the IR here instead of to standard output.")
def command(file: str, pipeline: str | None, output: str | None) -> None:
    """Apply a pipeline: the IR goes to stdout, remarks to stderr."""
    trace = Trace.open(file, pipeline)
    for step in trace:
        for remark in step.remarks:
            click.echo(f"{remark} [{step.name}]", err=True)
        if step.error:
            raise step.error
    if output in (None, "-"):
        click.echo(trace[-1].after.text, nl=False)
    else:
        write_output(str(output), trace[-1].after.text, [file])
