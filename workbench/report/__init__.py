"""One HTML file that tells what a pipeline did, and needs no network to be read."""

from pathlib import Path

import jinja2

from gpu.units import milliseconds, size
from ir.diff import MARKS
from ir.diff.rows import runs
from workbench.report.content import Report, gather

__all__ = ["Report", "gather", "to_html"]


def to_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"milliseconds": milliseconds, "size": size}
    page = environment.get_template("page.html").render(report=report, MARKS=MARKS, runs=runs)
    return page.encode(errors="replace").decode()  # A file's name need not be valid UTF-8.
