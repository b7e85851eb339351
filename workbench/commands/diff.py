"""`irwb diff`."""

import gc
import json
import shutil
import sys
from pathlib import Path

import click

from ir.diff.data import as_data
from ir.errors import InputError, Source
from workbench.commands import _options
from workbench.draw.cells import cells
from workbench.draw.export import FORMATS, render
from workbench.draw.picture import Picture, picture
from workbench.draw.selection import MOST_CHANGES
from workbench.draw.shapes import VIEWS, View
from workbench.draw.terminal import diff_lines, graph_lines
from workbench.files import write_output
from workbench.lineage import Lineage
from workbench.logged import Logged
from workbench.trace import Trace

_WIDE_TERMINAL = 160
_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000
"""Nearly all that this command makes is needed until it ends."""


@click.command("diff")
@_options.file
@_options.pipeline
@_options.against
@click.option("-o", "--output", help="Draw the graph into this .svg, .png or .dot file.")
@_options.as_json
@click.option("--graph", is_flag=True, help="Draw the graph in the terminal.")
@click.option("--step", metavar="STEP", help="Compare just one step, by number or name.")
@click.option(
    "--from", "start", metavar="STEP", help="Start after this step. Default: 0, the input."
)
@click.option("--to", "end", metavar="STEP", help="End after this step. Default: the last.")
@click.option("--view", type=click.Choice(VIEWS), default="overlay", help="What the graph shows.")
@click.option(
    "--limit",
    type=click.IntRange(1, MOST_CHANGES),
    help="Changed ops to draw. Default: all if they are few, else a sample.",
)
@click.option("--context", type=click.IntRange(0), default=3, help="Lines around each change.")
@click.option(
    "--side-by-side/--stacked", default=None, help="Default: side by side in a wide terminal."
)
def command(
    file: str,
    pipeline: str | None,
    against: str | None,
    output: str | None,
    as_json: bool,
    graph: bool,
    step: str | None,
    start: str | None,
    end: str | None,
    view: View,
    limit: int | None,
    context: int,
    side_by_side: bool | None,
) -> None:
    """Show what changed, op by op. Renumbered values do not count."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    format = _format_of(output) if output is not None else ""
    trace = Trace.open(file, pipeline, against)
    first, last = _chosen_steps(trace, step, start, end)
    _require_results(trace, first, last, structure=bool(format or as_json or graph))
    lineage, title = Lineage(trace), _title(trace, first, last)
    if output is not None:
        drawn = picture(lineage.diff(first, last), limit=limit)
        write_output(output, render(drawn, format, view, title), trace.files)
        click.echo(f"{output}: {drawn.caption}", err=True)
    if as_json:
        steps = {"from_step": first, "to_step": last}
        click.echo(json.dumps(as_data(lineage.diff(first, last)) | steps, indent=2))
    elif graph:
        _print_graph(picture(lineage.diff(first, last), limit=limit), view, title)
    elif output is None:
        _print_text(lineage, first, last, context, side_by_side)


def _format_of(output: str) -> str:
    format = Path(output).suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise InputError("the name must end in .svg, .png or .dot", Source(output))
    return format


def _chosen_steps(
    trace: Trace, step: str | None, start: str | None, end: str | None
) -> tuple[int, int]:
    if step is None:
        return _find(trace, start or "0"), _find(trace, end) if end else len(trace) - 1
    if start or end:
        raise InputError("give --step, or --from and --to, not both")
    index = _find(trace, step)
    return max(0, index - 1), index


def _find(trace: Trace, step: str) -> int:
    names = trace.names
    found = [i for i, name in enumerate(names) if step in (str(i), name, name.partition("{")[0])]
    if len(found) > 1:
        raise InputError(f"{step!r} is the name of steps {', '.join(map(str, found))}; give one")
    if not found:
        listed = ", ".join(f"{index} {name}" for index, name in enumerate(names[:12]))
        more = f", … {len(names) - 1} {names[-1]}" if len(names) > 12 else ""
        raise InputError(f"there is no step {step!r}; the steps are {listed}{more}")
    return found[0]


def _require_results(trace: Trace, first: int, last: int, *, structure: bool) -> None:
    """A pass that failed has no result to compare. A dump that does not parse has only text."""
    for index in range(max(first, last) + 1):
        is_logged = index == 0 or isinstance(trace.stages[index - 1], Logged)
        if is_logged and index not in (first, last):
            continue
        step = trace[index]
        if step.error and (not is_logged or (structure and step.texts)):
            raise step.error
        if step.error:
            click.echo(f"{step.error.source}: note: {step.error.cause}", err=True)
        for remark in step.remarks if step.stage is None else ():
            click.echo(remark, err=True)


def _title(trace: Trace, first: int, last: int) -> str:
    names = [Path(trace.path).name, *trace.names[1:]]
    if last == first + 1 and trace[last].stage:
        return names[last]
    while last > first + 1 and not trace.changed(last):
        last -= 1  # Name the last step that did something.
    return f"{names[first]} → {names[last]}"


def _print_graph(drawn: Picture, view: View, title: str) -> None:
    click.secho(f"{title}: {drawn.caption}", bold=True)
    click.echo("\n".join(graph_lines(cells(drawn, view, width=shutil.get_terminal_size().columns))))


def _print_text(
    lineage: Lineage, first: int, last: int, context: int, side_by_side: bool | None
) -> None:
    is_structural = lineage.is_readable(first) and lineage.is_readable(last)
    summary = lineage.diff(first, last).sentence if is_structural else "compared as plain text"
    click.secho(f"{_title(lineage.trace, first, last)}: {summary}", bold=True)
    width = shutil.get_terminal_size((_WIDE_TERMINAL, 0)).columns
    if side_by_side is None:
        side_by_side = sys.stdout.isatty() and width >= _WIDE_TERMINAL
    lines = diff_lines(lineage.rows(first, last), context, width if side_by_side else None)
    click.echo("".join(f"{line}\n" for line in lines), nl=False)
