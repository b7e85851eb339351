"""A step as Jupyter shows it."""

from html import escape

import click

from ir.diff import diff
from ir.diff.text import plain_diff, text_diff
from workbench.draw.export import render
from workbench.draw.picture import picture
from workbench.draw.terminal import diff_lines
from workbench.step import Step

_CONTEXT_LINES = 3


def as_html(step: Step) -> str:
    """The remarks, the graph diff and the text diff."""
    if step.texts:
        graph, rows = "", plain_diff(*step.texts)
    else:
        changes = diff(step.before, step.after)
        svg = render(picture(changes), "svg", title=step.name).decode()
        graph, rows = svg[svg.index("<svg") :], text_diff(changes)
    messages = "\n".join(map(str, [*filter(None, [step.error]), *step.remarks]))
    text = click.unstyle("\n".join(diff_lines(rows, _CONTEXT_LINES)))
    return f"<pre>{escape(messages)}</pre>{graph}<pre>{escape(text)}</pre>"
