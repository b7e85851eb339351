"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

file = click.argument("file")
pipeline = click.option(
    "-p", "--pipeline", help="Passes in MLIR's syntax: a,b{opt=1},func.func(c). Default: all ours."
)
against = click.option("--against", metavar="OTHER", help="Take FILE as before and OTHER as after.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
backend = click.option(
    "--backend",
    type=click.Choice(["auto", "reference", "cpu", "cuda"]),
    default="auto",
    help="Where to run. auto takes a GPU if there is one.",
)
seed = click.option("--seed", type=click.IntRange(0), default=0, help="Seed for generated inputs.")
function = click.option("--function", help="The function to run.")
inputs = click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="VALUE",
    help="One per argument: 2x2xf32=1,2,3,4, 2x2xf32=0.5, 7, @x.npy, or a bare shape 8x5xf32.",
)
_rtol = click.option(
    "--rtol", type=click.FloatRange(0), help="Allow this relative error instead of the estimate."
)
_atol = click.option(
    "--atol", type=click.FloatRange(0), help="Allow this absolute error instead of the estimate."
)


def verification(command: Callable[..., Any]) -> Callable[..., Any]:
    """An option for each field of `workbench.verify.Options`."""
    for option in reversed((_rtol, _atol, backend, seed, function, inputs)):
        command = option(command)
    return command
