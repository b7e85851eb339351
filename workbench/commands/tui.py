"""`irwb [FILE]`."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import click

from ir.errors import InputError
from workbench.commands import _options
from workbench.tui.request import Request


@click.command("tui")
@click.argument("file", default="")
@_options.pipeline
@_options.against
@_options.backend
@_options.seed
@_options.function
@_options.inputs
@click.option("--watch", is_flag=True, help="Run again when FILE or a pass's file is saved.")
def command(**arguments: object) -> None:
    """Open the terminal UI; with no FILE, on a picker. This is the default command."""
    request = Request(**arguments)  # type: ignore[arg-type]
    if request.against and not request.file:
        raise InputError("--against needs a FILE to compare with")
    piped = "-" in (request.file, request.against)
    if request.watch and piped:
        raise InputError("--watch needs a file; standard input cannot be watched")
    if piped or (request.file and not Path(request.file).exists()):
        request = replace(request, trace=request.open())
    if not _has_terminal(reopen=piped):
        if request.file:
            request.open(strict=True)  # A fault in the file is the more useful thing to hear.
        raise InputError("the UI needs a terminal; without one, use opt, verify, diff or report")

    from workbench.tui.app import WorkbenchApp, run

    run(WorkbenchApp(request))


def _has_terminal(*, reopen: bool) -> bool:
    """Textual reads keys from standard input, so after a pipe that must be the terminal again."""
    if not (sys.stdout.isatty() and sys.stderr.isatty()):
        return False
    if reopen:
        try:
            os.dup2(os.open(os.ttyname(sys.stdout.fileno()), os.O_RDWR), 0)
        except OSError:
            return False
    return sys.stdin.isatty()
