"""`irwb doctor`."""

import platform
from collections.abc import Callable
from importlib import metadata

import click
import numpy as np

from gpu.devices.cache import cache_folder
from ir.errors import WorkbenchError
from ir.parse import parse
from workbench import backends
from workbench.status import Status

_SUM = """
func.func @sum(%x: tensor<4096xf32>, %start: tensor<f32>) -> tensor<f32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4096xf32>) outs(%start : tensor<f32>)
         dimensions = [0]
  return %sum : tensor<f32>
}
"""


@click.command("doctor")
def command() -> Status:
    """Try each part of the installation, and say what is missing."""
    trials: dict[str, Callable[[], str]] = {
        "MLIR": lambda: f"iree-base-compiler {metadata.version('iree-base-compiler')}",
        "Graphviz": _try_graphviz,
        "Textual": lambda: metadata.version("textual"),
        "reference": lambda: _try_backend("reference"),
        "cpu": lambda: _try_backend("cpu"),
        "cuda": lambda: _try_backend("cuda"),
        "cache": lambda: str(cache_folder()),
    }
    status = Status.FINE
    click.echo(f"irwb {metadata.version('ir-workbench')}, Python {platform.python_version()}")
    for name, trial in trials.items():
        if name in ("cpu", "cuda") and (why := backends.why_missing(name)):
            state, detail = "absent", why
        else:
            try:
                state, detail = "ok", trial()
            except (WorkbenchError, ImportError, OSError, ValueError) as error:
                state, detail, status = "broken", str(error), Status.WRONG
        click.echo(f"{name:<10} {state:<7} {detail}")
    return status


def _try_backend(backend: str) -> str:
    x = np.arange(4096, dtype=np.float32)
    (total,) = backends.execute(parse(_SUM), None, [x, np.zeros((), x.dtype)], backend).outputs
    if total != x.sum():
        raise ValueError(f"a trial sum gave {total}, not {x.sum()}")
    if backend == "reference":
        return f"NumPy {np.__version__}"
    return backends.device(backend).description


def _try_graphviz() -> str:
    from workbench.draw.dot import lay_out

    lay_out("digraph { a -> b }", "svg")
    return f"pygraphviz {metadata.version('pygraphviz')}"
