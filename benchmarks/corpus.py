"""Run a folder of files with `check.expect_*` ops through `irwb run`, and count the outcomes.

python -m benchmarks.corpus FOLDER [--backend reference|cpu|cuda|emulated]

`emulated` runs the generated CUDA text on the host, with the tests' emulation.
Exits with 1 if any file gives a wrong value or crashes.
"""

import multiprocessing
import sys
import time
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path

import click
from click.testing import CliRunner

from workbench import backends
from workbench.cli import main as irwb

OUTCOMES = {0: "pass", 1: "wrong", 2: "unchecked", 3: "unchecked"}


def run_file(path: Path, backend: str, answer: Connection) -> None:
    if backend == "emulated":
        from tests.gpu.emulation import emulated_device

        backends.device = lambda name: emulated_device()
        backends.why_missing = lambda name: None
        backend = "cuda"
    result = CliRunner().invoke(irwb, ["run", str(path), "--backend", backend])
    if not isinstance(result.exception, SystemExit | None):
        answer.send(("crashed", repr(result.exception)))
    else:
        problems = [line for line in result.stderr.splitlines() if "note:" not in line]
        answer.send((OUTCOMES[result.exit_code], problems[0] if result.exit_code else ""))


def outcome(path: Path, backend: str, seconds: float) -> tuple[str, str]:
    """Each file gets a process, so that a crash or a hang costs only that file."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.Process(target=run_file, args=(path, backend, sender))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else ("unchecked", f"over {seconds:g} s")
    except EOFError:
        return "crashed", "the process died"
    finally:
        process.kill()
        process.join()


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--backend", type=click.Choice(["reference", "cpu", "cuda", "emulated"]), default="reference"
)
@click.option("--timeout", default=120.0, help="Seconds for each file.")
def main(folder: Path, backend: str, timeout: float) -> None:
    counts: Counter[str] = Counter()
    for path in sorted(folder.rglob("*.mlir")):
        start = time.perf_counter()
        result, reason = outcome(path, backend, timeout)
        counts[result] += 1
        reason = reason and ": " + reason.removeprefix(f"{path}:")[:200]
        print(
            f"{result:9} {time.perf_counter() - start:5.1f} s  {path.relative_to(folder)}{reason}"
        )
        sys.stdout.flush()
    totals = ", ".join(
        f"{counts[name]} {name}" for name in ("pass", "unchecked", "wrong", "crashed")
    )
    print(f"{backend}: {totals}; {counts['pass'] / max(1, counts.total()):.1%} pass")
    sys.exit(bool(counts["wrong"] or counts["crashed"]))


if __name__ == "__main__":
    main()
