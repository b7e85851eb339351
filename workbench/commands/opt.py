"""`irwb opt`."""

from pathlib import Path

import click

from workbench.commands import _options
from workbench.files import refuse_input, write_output
from workbench.trace import Trace


@click.command("opt")
@_options.file
@_options.pipeline
@click.option("-o", "--output", help="Write the IR here instead of to standard output.")
@click.option("--log", metavar="FILE", help="Also write the IR after each step, as a dump log.")
def command(file: str, pipeline: str | None, output: str | None, log: str | None) -> None:
    """Apply a pipeline: the IR goes to stdout, remarks to stderr."""
    trace = Trace.open(file, pipeline)
    for path in filter(None, [output, log]):
        refuse_input(path, trace.files)
    if log and output and Path(log).resolve() == Path(output).resolve():
        raise click.UsageError("--log and --output need a file each")
    for step in trace:
        for remark in step.remarks:
            click.echo(f"{remark} [{step.name}]", err=True)
        # A dump in the middle of a log that cannot be read does not affect the result.
        if step.error and (step.stage or step.index == len(trace) - 1 or pipeline):
            raise step.error
    if log:
        dumps = (f"// -----// IR Dump After {s.name} //----- //\n{s.after.text}\n" for s in trace)
        write_output(log, "".join(dumps))
    if output in (None, "-"):
        click.echo(trace[-1].after.text, nl=False)
    else:
        write_output(str(output), trace[-1].after.text)
