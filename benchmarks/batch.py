"""Verify a folder with hostile files in it, and time `irwb verify` beside IREE's own tools.

python -m benchmarks.batch [--files 1000] [--repeats 3]

Exits with 1 unless every file gets the result that its kind calls for.
"""

import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import click
import numpy as np

PASSES = ("cse", "linalg-generalize-named-ops", "linalg-fuse-elementwise-ops", "canonicalize")
TIMED_BATCH = 100
_COMPILE_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
)


def program(rows: int, columns: int) -> str:
    """Each of the four passes has something to change in it."""
    matrix, vector = f"tensor<{rows}x{columns}xf32>", f"tensor<{rows}xf32>"
    return f"""func.func @main(%x: {matrix}) -> {vector} {{
  %zeros = arith.constant dense<0.0> : {vector}
  %empty = tensor.empty() : {matrix}
  %a = linalg.map {{ math.tanh }} ins(%x : {matrix}) outs(%empty : {matrix})
  %b = linalg.map {{ math.tanh }} ins(%x : {matrix}) outs(%empty : {matrix})
  %c = linalg.map {{ arith.mulf }} ins(%a, %b : {matrix}, {matrix}) outs(%empty : {matrix})
  %d = linalg.reduce {{ arith.addf }} ins(%c : {matrix}) outs(%zeros : {vector}) dimensions = [1]
  %yes = arith.constant true
  %e = scf.if %yes -> {vector} {{ scf.yield %d : {vector} }} else {{ scf.yield %zeros : {vector} }}
  return %e : {vector}
}}
"""


def _good(random: Random) -> bytes:
    return program(random.randint(1, 32), random.randint(1, 32)).encode()


def _truncated(random: Random) -> bytes:
    whole = _good(random)
    return whole[: random.randrange(whole.index(b"{") + 1, whole.rindex(b"}"))]


@dataclass(frozen=True)
class Kind:
    """`expected` is a pattern for the verdict, followed by the error or the steps' reasons."""

    make: Callable[[Random], bytes]
    expected: str


GOOD = "good"
KINDS = {
    GOOD: Kind(_good, "exact|rounding"),
    "truncated": Kind(_truncated, r"unchecked .*\.mlir:\d+:\d+: error: \w"),
    "binary": Kind(lambda random: b"\0" + random.randbytes(4096), "unchecked .*not UTF-8"),
    "empty": Kind(lambda _: b"", "unchecked .*no operations"),
    "deep": Kind(lambda _: b"module {" * 20_000 + b"}" * 20_000, "unchecked .*nested more than"),
    "petabyte": Kind(lambda _: program(2**24, 2**24).encode(), "unchecked .*need [\\d,.]+ GB"),
}


def make_files(folder: Path, kinds: list[str]) -> dict[str, str]:
    """Write a file of each kind; return the kinds by path."""
    folder.mkdir()
    made = {}
    for number, kind in enumerate(kinds):
        path = folder / f"{number:05}.mlir"
        path.write_bytes(KINDS[kind].make(Random(number)))
        made[str(path)] = kind
    return made


def tool(name: str) -> str:
    found = shutil.which(name, path=str(Path(sys.executable).parent)) or shutil.which(name)
    if found is None:
        raise click.ClickException(f"{name} is missing; install the `dev` extra")
    return found


def verify(made: dict[str, str], path: Path) -> tuple[float, list[str]]:
    """The seconds that one command takes, and the files whose result is not the expected one."""
    command = [tool("irwb"), "verify", str(path), "-p", ",".join(PASSES), "--json"]
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if "Traceback" in done.stderr:
        raise click.ClickException(done.stderr)
    results = {file["path"]: _described(file) for file in json.loads(done.stdout)["files"]}
    wrong = [
        p for p, kind in made.items() if not re.match(KINDS[kind].expected, results.get(p, ""))
    ]
    for file in wrong:
        click.echo(f"{file} ({made[file]}): {results.get(file, 'no result')}", err=True)
    return seconds, wrong


def _described(file: dict) -> str:
    reasons = (step.get("reason") or "" for step in file["steps"])
    return " ".join([file["verdict"], file.get("error") or "", *reasons])


def with_iree_tools(file: Path, shape: tuple[int, int]) -> float:
    """The seconds to run the input and each step's result on one input, and compare them."""
    folder = file.parent
    np.save(folder / "x.npy", np.random.default_rng(0).normal(size=shape).astype(np.float32))

    def output_of(module: Path) -> np.ndarray:
        binary, result = folder / "module.vmfb", folder / "result.npy"
        run("iree-compile", str(module), *_COMPILE_FLAGS, "-o", str(binary))
        arguments = (f"--module={binary}", f"--input=@{folder}/x.npy", f"--output=@{result}")
        run("iree-run-module", "--device=local-sync", "--function=main", *arguments)
        return np.load(result)

    def run(name: str, *arguments: str) -> None:
        subprocess.run([tool(name), *arguments], check=True, capture_output=True)

    started = time.perf_counter()
    expected = output_of(file)
    for name in PASSES:
        before, file = file, folder / f"after-{name}.mlir"
        run("iree-opt", str(before), f"--{name}", "-o", str(file))
        np.testing.assert_allclose(output_of(file), expected, rtol=1e-4)
    return time.perf_counter() - started


def compare_times(scratch: Path, repeats: int) -> list[str]:
    """Print the timings; return the files with an unexpected result."""
    shape, file = (8, 16), scratch / "small.mlir"
    file.write_text(program(*shape))
    alone = [verify({str(file): GOOD}, file) for _ in range(repeats + 1)][1:]
    peer = statistics.median(with_iree_tools(file, shape) for _ in range(repeats))
    seconds, wrong = verify(make_files(scratch / "good", [GOOD] * TIMED_BATCH), scratch / "good")
    rows = {
        "Verify four passes on a small file": (statistics.median(s for s, _ in alone), 4),
        f"The same, per file in a batch of {TIMED_BATCH}": (seconds / TIMED_BATCH, 20),
    }
    click.echo("| Work | irwb | iree-opt, -compile and -run-module | Ratio | Target |")
    click.echo("|---|---|---|---|---|")
    for work, (ours, target) in rows.items():
        click.echo(f"| {work} | {ours:.3f} s | {peer:.2f} s | {peer / ours:.1f}x | {target}x |")
    return wrong + alone[0][1]


def mixed_batch(scratch: Path, files: int) -> list[str]:
    """Half of the files are bad. Print a table; return the files with an unexpected result."""
    bad = [kind for kind in KINDS if kind != GOOD]
    kinds = [GOOD if number % 2 else bad[number // 2 % len(bad)] for number in range(files)]
    made = make_files(scratch / "mixed", kinds)
    seconds, wrong = verify(made, scratch / "mixed")
    missed = Counter(made[path] for path in wrong)
    click.echo(f"| {files:,} files in {seconds:.1f} s | Files | With the expected result |")
    click.echo("|---|---|---|")
    for kind, count in Counter(kinds).items():
        click.echo(f"| {kind} | {count} | {count - missed[kind]} |")
    return wrong


@click.command(help=__doc__)
@click.option("--files", type=click.IntRange(1), default=1000, help="Files in the mixed batch.")
@click.option("--repeats", type=click.IntRange(1), default=3, help="Runs of each single timing.")
def main(files: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        wrong = compare_times(Path(scratch), repeats)
        click.echo()
        wrong += mixed_batch(Path(scratch), files)
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
