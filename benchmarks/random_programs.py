"""Run seeded random programs on several backends, and compare each with the reference.

python -m benchmarks.random_programs [--count 100] [--first 0] [--on cpu --on emulated --on iree]

The programs are built so that nothing rounds: outputs must be equal, not close. `--show SEED`
prints a program. `--pipeline` lowers each one first, for all but the expected outputs.
"""

import sys
from collections import Counter
from collections.abc import Callable

import click
import numpy as np

from gpu import lower
from gpu.recorder import Recorder
from ir.errors import Unsupported
from ir.functions import entry_points
from ir.load import parse
from ir.snapshot import Snapshot
from ir.types import Array
from tests.gpu.emulation import emulated_device
from tests.iree_oracle import run_with_iree
from tests.random_programs import lowered, program
from workbench import backends


def on_emulated_cuda(snapshot: Snapshot, inputs: list[Array]) -> list[Array]:
    function = entry_points(snapshot.root)[0]
    return lower.execute(function, inputs, Recorder(emulated_device())).outputs


def on_iree(snapshot: Snapshot, inputs: list[Array]) -> list[Array]:
    import iree.compiler

    try:
        return run_with_iree(snapshot.text, "main", inputs)
    except iree.compiler.CompilerToolError as error:
        lines = [line for line in str(error).splitlines() if "error:" in line]
        raise Unsupported(f"IREE does not compile it: {(lines or ['it crashed'])[0]}") from None


def on(backend: str) -> Callable[[Snapshot, list[Array]], list[Array]]:
    return lambda snapshot, inputs: backends.execute(snapshot, "main", inputs, backend).outputs


RUNNERS = {
    "reference": on("reference"),
    "cpu": on("cpu"),
    "cuda": on("cuda"),
    "emulated": on_emulated_cuda,
    "iree": on_iree,
}


def judge(
    name: str, snapshot: Snapshot, inputs: list[Array], expected: list[Array]
) -> tuple[str, str]:
    try:
        outputs = RUNNERS[name](snapshot, [array.copy() for array in inputs])
    except Unsupported as error:
        return "unchecked", str(error)
    except Exception as error:
        return "crashed", repr(error)
    for number, (wanted, got) in enumerate(zip(expected, outputs, strict=False)):
        if not np.array_equal(wanted, got):
            return "differs", f"in result {number}"
    return ("agrees", "") if len(outputs) >= len(expected) else ("differs", "results are missing")


@click.command(help=__doc__)
@click.option("--count", default=100)
@click.option("--first", default=0)
@click.option("--on", "names", multiple=True, type=click.Choice(list(RUNNERS)))
@click.option("--pipeline", default="")
@click.option("--show", type=int)
def main(count: int, first: int, names: tuple[str, ...], pipeline: str, show: int | None) -> None:
    if show is not None:
        print(lowered(parse(program(show).text), pipeline).text)
        return
    counts: dict[str, Counter[str]] = {
        name: Counter() for name in names or ("cpu", "emulated", "iree")
    }
    for seed in range(first, first + count):
        text, inputs = program(seed)
        expected = RUNNERS["reference"](parse(text), inputs)
        for name, counter in counts.items():
            snapshot = lowered(parse(program(seed, foralls=name != "iree").text), pipeline)
            outcome, reason = judge(name, snapshot, inputs, expected)
            counter[outcome] += 1
            if reason:
                print(f"seed {seed} on {name}: {outcome}: {reason[:200]}", flush=True)
    for name, counter in counts.items():
        print(f"{name}: {', '.join(f'{n} {outcome}' for outcome, n in counter.most_common())}")
    sys.exit(any(counter["differs"] or counter["crashed"] for counter in counts.values()))


if __name__ == "__main__":
    main()
