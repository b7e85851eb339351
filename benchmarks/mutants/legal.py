"""Rewrites that keep a program's meaning. Each gives the passes to run, for one program."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ir.snapshot import Snapshot
from ir.structured import Structured, structured
from passes.base import Pass, Rewriter
from passes.pipeline import parse_pipeline
from passes.transform_script import TransformScript

Rewrite = Callable[[Random, Snapshot], list[Pass]]
_ANY = "!transform.any_op"
_BUFFERIZE = "one-shot-bufferize{bufferize-function-boundaries}"
_GENERALIZE = "linalg-generalize-named-ops"


def pipeline(text: str) -> Rewrite:
    return lambda rng, program: [stage.transform for stage in parse_pipeline(text)]


@dataclass(frozen=True)
class _Mark(Pass):
    """Put an attribute on one op, by which a transform script finds it."""

    id: int
    name = "mark"

    def run(self, rewriter: Rewriter) -> None:
        op = next(op for op in rewriter.root.walk() if op.id == self.id)
        rewriter.set_attribute(op, "chosen", "unit")


def _transform(view: Structured, line: str, results: int) -> list[Pass]:
    types = ", ".join([_ANY] * results)
    script = f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {_ANY}) {{
        %op = transform.structured.match attributes {{chosen}} in %root : ({_ANY}) -> {_ANY}
        %new:{results} = transform.structured.{line} : ({_ANY}) -> ({types})
        transform.yield
      }}
    }}"""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "tiling.mlir")).write_text(script)
        return [_Mark(view.op.id), TransformScript.read(str(path))]


def _choose(rng: Random, program: Snapshot, *, reducing: bool = False) -> Structured:
    views = [view for op in program.ops if (view := structured(op)) and view.inputs]
    views = [view for view in views if view.op.name != "linalg.fill"]
    return rng.choice([view for view in views if view.reductions or not reducing] or views)


def _tile_sizes(rng: Random, view: Structured, loops: list[int]) -> list[int]:
    """Tiles for one or two of `loops`: a few to a few dozen, whether or not they divide it."""
    chosen = rng.sample(loops, min(len(loops), rng.choice([1, 2])))
    is_long = any((size or 0) > 1000 for value in view.inputs for size in value.type.shape)
    sizes = [500, 700] if is_long else [2, 4, 5, 7]
    return [rng.choice(sizes) if loop in chosen else 0 for loop in range(view.loops)]


def tile_with_for(rng: Random, program: Snapshot) -> list[Pass]:
    view = _choose(rng, program)
    sizes = _tile_sizes(rng, view, list(range(view.loops)))
    return _transform(view, f"tile_using_for %op tile_sizes {sizes}", 1 + sum(map(bool, sizes)))


def tile_with_forall(rng: Random, program: Snapshot) -> list[Pass]:
    view = _choose(rng, program)
    sizes = _tile_sizes(rng, view, [n for n in range(view.loops) if n not in view.reductions])
    return _transform(view, f"tile_using_forall %op tile_sizes {sizes}", 2)


def split_reduction(rng: Random, program: Snapshot) -> list[Pass]:
    options = f"split_factor = {rng.choice([2, 3, 6])}, insert_split_dimension = 0"
    options += rng.choice(["", ", inner_parallel"])
    return _transform(_choose(rng, program, reducing=True), f"split_reduction %op <{options}>", 4)


def partial_sums(rng: Random, program: Snapshot) -> list[Pass]:
    view = _choose(rng, program, reducing=True)
    sizes = _tile_sizes(rng, view, list(view.reductions[:1]))
    return _transform(view, f"tile_reduction_using_for %op by tile_sizes = {sizes}", 4)


@dataclass(frozen=True)
class FastMath(Pass):
    """Multiply by rounded reciprocals of constants, and fuse multiplications into additions."""

    name = "fast-math"

    def run(self, rewriter: Rewriter) -> None:
        for op in list(rewriter.root.walk()):
            last = op.operands[-1].producer if op.operands else None
            if op.name == "arith.divf" and last and last.name == "arith.constant":
                text = "%c = arith.constant {inverse:.17e} : {t}\n%r = arith.mulf %a, %c : {t}"
                uses, inverse = {"a": op.operands[0]}, 1 / last.attributes["value"]
            elif op.name == "arith.addf" and last and last.name == "arith.mulf":
                text, inverse = "%r = math.fma %a, %b, %c : {t}", 0.0
                uses = dict(zip("abc", [*last.operands, op.operands[0]], strict=True))
            else:
                continue
            type = op.result.type
            text = text.format(t=type, inverse=inverse)
            rewriter.replace(
                op.result, *rewriter.insert(text, before=op, uses=uses, gives={"r": type})
            )
            rewriter.erase_unused([op])


def _then(first: Rewrite, text: str) -> Rewrite:
    return lambda rng, program: first(rng, program) + pipeline(text)(rng, program)


generalize, bufferize = pipeline(_GENERALIZE), pipeline(_BUFFERIZE)
REWRITES: dict[str, Rewrite] = {
    "canonicalize and cse": pipeline("canonicalize,cse"),
    "fuse element-wise": pipeline(f"{_GENERALIZE},linalg-fuse-elementwise-ops"),
    "bufferize": bufferize,
    "loops": pipeline(f"{_BUFFERIZE},convert-linalg-to-loops"),
    "tile with for": tile_with_for,
    "tile with forall": tile_with_forall,
    "tile and bufferize": _then(tile_with_for, f"canonicalize,{_BUFFERIZE}"),
    "split reduction": split_reduction,
    "partial sums": partial_sums,
    "reciprocal and fma": lambda rng, program: [*generalize(rng, program), FastMath()],
    "built-in passes": pipeline("fuse-var-mean,fuse-nested-slices,reorder-exprs"),
}
