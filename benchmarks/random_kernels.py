"""Compare generated kernels with the reference on seeded random programs.

    python -m benchmarks.random_kernels --target cuda --count 300

`cuda` runs the CUDA text in the host emulation of the tests.
"""

import click
import numpy as np

from gpu.devices.host import host_device
from gpu.lower import execute
from gpu.recorder import Recorder
from ir import reference
from ir.functions import entry_points
from ir.load import parse
from tests.gpu.emulation import emulated_device
from tests.gpu.lower.programs import random_program


@click.command()
@click.option("--target", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--first", default=0, help="The first seed.")
@click.option("--count", default=300)
@click.option("--backwards", is_flag=True, help="Emulate the last block and thread first.")
def main(target: str, first: int, count: int, backwards: bool) -> None:
    device = host_device() if target == "cpu" else emulated_device(backwards)
    wrong = []
    for seed in range(first, first + count):
        text, inputs = random_program(seed)
        (function,) = entry_points(parse(text, f"seed {seed}").root)
        expected = reference.run(function, inputs).outputs
        if not all(
            map(np.array_equal, execute(function, inputs, Recorder(device)).outputs, expected)
        ):
            wrong.append(seed)
    click.echo(f"{count - len(wrong)} of {count} programs agree on {target}; wrong seeds: {wrong}")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
