"""Measure irwb beside its peers, and print the tables of docs/performance.md.

Run it from the repository's root on a quiet machine, after `pip install -e '.[peers]'`.
With no ROW, every row is measured. A wrong output fails the run; a missed target does not.
"""

import importlib
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import click

from benchmarks.speed.harness import Settings

ROWS = {
    "var-mean": "benchmarks.speed.kernels:var_mean",
    "nests": "benchmarks.speed.kernels:nests",
    "matmul": "benchmarks.speed.matmul:measure",
    "examples": "benchmarks.speed.examples:measure",
    "tui": "benchmarks.speed.tui:first_frames",
    "keys": "benchmarks.speed.tui:keys",
    "log": "benchmarks.speed.tui:log",
    "diff": "benchmarks.speed.diff:measure",
    "reference": "benchmarks.speed.reference:measure",
    "batch": "benchmarks.speed.verify:small_files",
    "verify": "benchmarks.speed.verify:large_input",
    "scaling": "benchmarks.speed.scaling:measure",
}
_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
# Our kernels are timed with their buffers in place. This lets the peers reuse theirs too, where
# glibc would otherwise hand them fresh pages on every call.
_POOLED_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_TRIM_THRESHOLD_": str(2**34),
}
_KERNEL_ROWS = ("var-mean", "nests")


@click.command(help=__doc__)
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
@click.option("--seed", type=int, help="For the random shapes. Default: a new one, printed.")
@click.option("--only", default="", help="Just the cases whose name has this text.")
@click.option("--large", is_flag=True, help="Scale up to 100,000 ops, and wait 120 s for dot.")
@click.option("--bundle", type=Path, help="Instead, write this folder to measure the cuda rows.")
@click.option("--in-process", is_flag=True, hidden=True)
def main(rows, seed, only, large, bundle, in_process):
    settings = Settings(random.randrange(1000) if seed is None else seed, only, large)
    if bundle:
        from benchmarks.speed.bundle import write

        write(bundle, settings)
    elif in_process:
        module, function = ROWS[rows[0]].split(":")
        getattr(importlib.import_module(module), function)(settings)
    else:
        from gpu.devices.hardware import cores, processor

        print(f"{processor().name}, {cores()} cores, load {os.getloadavg()[0]:.1f}, {settings}")
        if failed := [row for row in rows or ROWS if not _run_alone(row, settings)]:
            sys.exit(f"failed: {', '.join(failed)}")


def _run_alone(row, settings):
    """A process for each row keeps one library's threads and memory away from the next."""
    print(f"\n## {row}\n", flush=True)
    environment = {name: text for name, text in os.environ.items() if name not in _HANDICAPS}
    environment |= _POOLED_MEMORY if row in _KERNEL_ROWS else {}
    options = [f"--seed={settings.seed}", f"--only={settings.only}", *["--large"] * settings.large]
    command = [sys.executable, "-m", "benchmarks", row, "--in-process", *options]
    start = time.monotonic()
    status = subprocess.run(command, env=environment).returncode
    print(f"({row} took {time.monotonic() - start:.0f} s)", file=sys.stderr)
    return status == 0


if __name__ == "__main__":
    main()
