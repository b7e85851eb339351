"""`irwb report`."""

import click

from workbench.commands import _options, _progress
from workbench.files import value_files, write_output
from workbench.report import gather, to_html
from workbench.status import Status
from workbench.trace import Trace
from workbench.verify import Options


@click.command("report")
@_options.file
@_options.pipeline
@_options.against
@click.option("-o", "--output", required=True, help="The HTML file to write.")
@click.option("--no-verify", is_flag=True, help="Leave out the verdicts.")
@click.option("--no-timings", is_flag=True, help="Leave out the timings.")
@_options.verification
def command(
    file: str,
    pipeline: str | None,
    against: str | None,
    output: str,
    no_verify: bool,
    no_timings: bool,
    rtol: float | None,
    atol: float | None,
    backend: str,
    seed: int,
    function: str | None,
    inputs: tuple[str, ...],
) -> Status:
    """Write one offline HTML file: steps, diffs, remarks, verdicts and timings.

    Once the file is written, the exit status is that of `irwb verify`.
    """
    trace = Trace.open(file, pipeline, against)
    options = Options(backend, seed, function, inputs, rtol, atol)
    with _progress.line() as show:
        report = gather(trace, options, verify=not no_verify, timings=not no_timings, progress=show)
    write_output(output, to_html(report), [*trace.files, *value_files(inputs)])
    click.echo(
        f"{output}: {report.verdict.verdict if report.verdict else 'not verified'}", err=True
    )
    if any(timing.is_wrong for timing in report.timed):
        return Status.WRONG
    return report.verdict.status if report.verdict else Status.FINE
