"""Plant wrong rewrites and apply legal ones, and count what the verdicts say.

python -m benchmarks.mutations [--count 320] [--seed 0] [--only wrong|legal] [--keep FOLDER]

Exits with 1 if under 99% of the wrong rewrites are a mismatch, or if any legal one is.
"""

import itertools
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import click

from benchmarks.mutants import legal
from benchmarks.mutants.programs import PROGRAMS
from benchmarks.mutants.wrong import KINDS, Plant
from ir.errors import PassError
from ir.load import parse
from ir.snapshot import Snapshot
from passes.base import Pass, apply
from workbench.trace import Trace
from workbench.verify import Options, StepVerdict, Verdict, Verifier

_ATTEMPTS = 200
_LONGEST_SCALAR_LOOP = 5000
"""The reference takes a minute to judge ten times as many terms, taken one by one."""
_PREPARATIONS: dict[str, list[legal.Rewrite]] = {
    "slice off by one": [legal.generalize, legal.tile_with_for, legal.tile_with_forall],
    "dropped last tile": [legal.tile_with_for, legal.tile_with_forall, legal.partial_sums],
    "transposed map": [legal.generalize],
    "narrowed accumulator": [legal.generalize],
    "stale buffer": [legal.generalize, legal.tile_with_for, legal.bufferize],
    "swapped operands": [lambda rng, program: [], legal.tile_with_for],
    "wrong divisor": [lambda rng, program: [], legal.split_reduction],
    "wrong initial value": [lambda rng, program: [], legal.split_reduction],
}
"""Legal rewrites that a wrong one is hidden in, and that give it something to spoil."""


@dataclass(frozen=True)
class Rewritten:
    kind: str
    program: str
    before: Snapshot
    after: Snapshot

    def verdict(self, seed: int = 0) -> StepVerdict:
        return Verifier(Trace(self.before, [self.after]), Options("reference", seed)).step(1)


def wrong_rewrite(kind: str, seed: int) -> Rewritten:
    def rewrite(rng: Random, program: Snapshot) -> Snapshot | None:
        prepared = _apply_all(rng.choice(_PREPARATIONS[kind])(rng, program), program)
        planted = apply(Plant(kind, rng.getrandbits(32)), prepared).after
        return None if planted is prepared else planted

    return _first_that_applies(kind, seed, rewrite)


def legal_rewrite(kind: str, seed: int) -> Rewritten:
    def rewrite(rng: Random, program: Snapshot) -> Snapshot | None:
        sizes = [size or 0 for value in program.ops[1].body.arguments for size in value.type.shape]
        if kind in ("loops", "reciprocal and fma") and max(sizes) > _LONGEST_SCALAR_LOOP:
            return None
        after = _apply_all(legal.REWRITES[kind](rng, program), program)
        return None if after.text == program.text else after

    return _first_that_applies(kind, seed, rewrite)


def _first_that_applies(
    kind: str, seed: int, rewrite: Callable[[Random, Snapshot], Snapshot | None]
) -> Rewritten:
    """A rewrite that MLIR refuses, or that leaves the IR as it is, does not count."""
    rng = Random(f"{kind} {seed}")
    for _ in range(_ATTEMPTS):
        make = rng.choice(PROGRAMS)
        program = parse(make(rng))
        try:
            if after := rewrite(rng, program):
                return Rewritten(kind, make.__name__, program, after)
        except PassError:
            continue
    raise RuntimeError(f"{kind} applies to no program")


def _apply_all(passes: list[Pass], program: Snapshot) -> Snapshot:
    for transform in passes:
        program = apply(transform, program).after
    return program


def _seeded(kinds: list[str], count: int, seed: int) -> Iterator[tuple[str, int]]:
    return zip(itertools.cycle(kinds), range(seed * count, (seed + 1) * count))


def _measure(
    rewrites: Iterator[Rewritten], is_expected: Callable[[Verdict], bool], keep: Path | None
) -> Counter[Verdict]:
    counts: dict[str, Counter[Verdict]] = defaultdict(Counter)
    started = time.process_time()
    for number, rewritten in enumerate(rewrites):
        step = rewritten.verdict(seed=number)
        counts[rewritten.kind][step.verdict] += 1
        if not is_expected(step.verdict):
            print(f"  {number} {rewritten.kind}, {rewritten.program}: {step.verdict} {step.reason}")
            if keep:
                keep.mkdir(parents=True, exist_ok=True)
                (keep / f"{number}.before.mlir").write_text(rewritten.before.text)
                (keep / f"{number}.after.mlir").write_text(rewritten.after.text)
    counts["all"] = sum(counts.values(), Counter[Verdict]())
    print(f"{'':24}" + "".join(f"{verdict:>10}" for verdict in Verdict))
    for kind, count in counts.items():
        print(f"{kind:24}" + "".join(f"{count[verdict]:10}" for verdict in Verdict))
    print(f"{time.process_time() - started:.0f} s of CPU\n")
    return counts["all"]


@click.command(help=__doc__)
@click.option("--count", default=320, help="How many wrong rewrites, and how many legal ones.")
@click.option("--seed", default=0)
@click.option("--only", type=click.Choice(["wrong", "legal"]))
@click.option("--keep", type=Path, help="Write the IR of each surprise to this folder.")
def main(count: int, seed: int, only: str | None, keep: Path | None) -> None:
    has_failed = False
    if only != "legal":
        rewrites = itertools.starmap(wrong_rewrite, _seeded(list(KINDS), count, seed))
        found = _measure(rewrites, lambda v: v is Verdict.MISMATCH, keep and keep / "wrong")
        has_failed = found[Verdict.MISMATCH] < 0.99 * count
    if only != "wrong":
        fine = (Verdict.EXACT, Verdict.ROUNDING)
        rewrites = itertools.starmap(legal_rewrite, _seeded(list(legal.REWRITES), count, seed))
        found = _measure(rewrites, lambda v: v in fine, keep and keep / "legal")
        has_failed |= found[Verdict.MISMATCH] > 0
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
