"""`irwb verify`."""

import json
import signal
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial

import click

from passes.pipeline import parse_pipeline
from workbench.batch import Limits, in_order, run_batch
from workbench.commands import _options, _progress
from workbench.files import refuse_input, value_files, write_output
from workbench.status import Status
from workbench.verify import FileVerdict, Options, formats, verify_file
from workbench.verify.files import expand_paths, overall_status

_POSITIVE = click.FloatRange(0, 1e8, min_open=True)


@click.command("verify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@_options.pipeline
@_options.against
@_options.as_json
@click.option("--junit", metavar="FILE", help="Also write the results as JUnit XML.")
@click.option("--every-step", is_flag=True, help="Run every step of a long trace; do not bisect.")
@click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Files at a time. Default: one per core."
)
@click.option(
    "--timeout",
    type=_POSITIVE,
    default=Limits.seconds,
    show_default=True,
    help="Seconds for each file.",
)
@click.option(
    "--memory", type=_POSITIVE, help="GB for each file. Default: its share of the machine's."
)
@_options.verification
def command(
    paths: tuple[str, ...],
    pipeline: str | None,
    against: str | None,
    as_json: bool,
    junit: str | None,
    every_step: bool,
    jobs: int | None,
    timeout: float,
    memory: float | None,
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
    others = [against, *(stage.file for stage in parse_pipeline(pipeline or ""))]
    if junit:
        refuse_input(junit, [*files, *filter(None, others), *value_files(inputs)])
    options = Options(backend, seed, function, inputs, rtol, atol)
    verify = partial(
        verify_file, pipeline=pipeline, against=against, options=options, every_step=every_step
    )
    batch = run_batch(files, verify, Limits(jobs, timeout, memory))
    finished = _watch(batch, len(files), quiet=as_json)
    results = in_order(files, finished)
    if as_json:
        click.echo(json.dumps(formats.as_json(results), indent=2))
    elif len(results) > 1:
        click.echo(formats.summary(results))
    if junit:
        write_output(junit, formats.as_junit(results))
    return overall_status(results) if len(finished) == len(files) else Status.INTERRUPTED


def _watch(
    batch: Generator[FileVerdict, None, None], total: int, *, quiet: bool
) -> list[FileVerdict]:
    """Print results as they come, until the last one or until Ctrl-C."""
    finished: list[FileVerdict] = []
    handlers = {end: signal.signal(end, signal.default_int_handler) for end in _ends()}
    with suppress(KeyboardInterrupt), closing(batch):
        _progress.show(_progress.bar(0, total))
        for result in batch:
            finished.append(result)
            _progress.show("")
            if result.error:
                click.echo(result.error, err=True)
            elif not quiet:
                click.echo(formats.as_text(result))
            _progress.show(_progress.bar(len(finished), total))
    _progress.show("")
    for end, handler in handlers.items():
        signal.signal(end, handler)
    return finished


def _ends() -> list[signal.Signals]:
    """Being killed or losing the terminal counts as Ctrl-C, unless it is ignored, as by nohup."""
    ends = (end for end in signal.Signals if end.name in ("SIGTERM", "SIGHUP"))
    return [end for end in ends if signal.getsignal(end) != signal.SIG_IGN]
