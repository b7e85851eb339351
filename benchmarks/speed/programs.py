"""The programs whose kernels race against other libraries."""

import math
from dataclasses import dataclass
from random import Random

from benchmarks.mutants.builder import Builder
from benchmarks.speed.peers import Formula
from ir.parse import parse
from passes.pipeline import parse_pipeline
from workbench.trace import Trace

HEADLINE = "batch norm, NHWC"
_LAYOUTS = {
    HEADLINE: ((128, 24, 48, 384), (0, 1, 2)),
    "layer norm": ((32768, 1024), (1,)),
    "batch norm, NCHW": ((48, 256, 56, 56), (0, 2, 3)),
    "NCHW, 7x7 images": ((256, 2048, 7, 7), (0, 2, 3)),
    "one long vector": ((40_000_000,), (0,)),
    "tiny rows": ((2_000_000, 16), (1,)),
    "odd sizes": ((1009, 173, 193), (0, 1)),
    "bf16": ((128, 24, 48, 384), (0, 1, 2), "bf16"),
}
_RANDOM_LAYOUTS = 2
_RANDOM_ELEMENTS = 30_000_000
_PRODUCERS = {"blend": "math.absf", "gated": "math.exp"}


@dataclass(frozen=True)
class Case:
    """`plain` is the same computation without loops or marks, for a compiler that tiles itself."""

    text: str
    pipeline: str
    formula: Formula
    plain: str

    def trace(self, name):
        return Trace(parse(self.text, name), parse_pipeline(self.pipeline))


def var_mean_cases(seed):
    rng, layouts = Random(seed), dict(_LAYOUTS)
    for number in range(1, _RANDOM_LAYOUTS + 1):
        shape = [int(2 ** rng.uniform(2, 7)) for _ in range(rng.randint(1, 3))]
        shape.insert(0, _RANDOM_ELEMENTS // math.prod(shape))
        axes = sorted(rng.sample(range(len(shape)), rng.randrange(1, len(shape))))
        layouts[f"random {number}"] = shape, axes
    return {
        f"{name}: {'x'.join(map(str, shape))} over {list(axes)}": var_mean(shape, axes, *element)
        for name, (shape, axes, *element) in layouts.items()
    }


def nest_cases(seed):
    rng = Random(seed)
    rows, columns = 128 * rng.randint(8, 32), rng.randint(1000, 4000)
    return {
        "nest, abs(x - y) * x + y: 2048x2048": nest("blend", 2048, 2048),
        "nest, exp(x - y) * x + y: 8192x2048": nest("gated", 8192, 2048),
        f"nest, exp, random: {rows}x{columns}": nest("gated", rows, columns),
        "softmax: 2048x2048": softmax(2048, 2048),
        "softmax: 65536x128": softmax(65536, 128),
        f"softmax, random: {columns}x{rows + 1}": softmax(columns, rows + 1),
    }


def var_mean(shape, axes, element="f32"):
    letters = "ijkl"[: len(shape)]
    kept = "".join(letter for axis, letter in enumerate(letters) if axis not in axes)
    b = Builder(element, **dict(zip(letters, shape, strict=True)))
    x = b.argument(letters)
    mean = b.mean([x], kept)
    variance = b.mean([x, mean], kept, "arith.subf %in0, %in1", "arith.mulf %s0, %s0")
    text = b.finish(variance, mean)
    return Case(text, "fuse-var-mean", Formula("var_mean", element, {"axes": list(axes)}), text)


def softmax(rows, columns):
    b = Builder("f32", i=rows, j=columns)
    x = b.argument("ij")
    most = b.map([x], "arith.maximumf %out0, %in0", into=b.filled("i", -math.inf))
    terms = b.map([x, most], "arith.subf %in0, %in1", "math.exp %s0")
    text = b.finish(b.map([terms, b.sum([terms], "i")], "arith.divf %in0, %in1"))
    pipeline = "reorder-exprs{inline=true},lower-compute-at"
    return Case(text, pipeline, Formula("softmax", "f32", {}), text)


def nest(formula, rows, columns):
    """Two producers, a product in a two-level nest of loops, and a consumer."""
    whole, band, tile = (f"tensor<{height}x{columns}xf32>" for height in (rows, 128, 4))
    in_whole, in_band = f"[%i, 0] [128, {columns}] [1, 1]", f"[%j, 0] [4, {columns}] [1, 1]"

    def mapped(op, *inputs, into="%empty", type=whole):
        types = ", ".join([type] * len(inputs))
        return f"linalg.map {{ {op} }} ins({', '.join(inputs)} : {types}) outs({into} : {type})"

    def function(product):
        return f"""func.func @main(%x: {whole}, %y: {whole}) -> {whole} {{
          %empty = tensor.empty() : {whole}
          %gap = {mapped("arith.subf", "%x", "%y")}
          %p = {mapped(_PRODUCERS[formula], "%gap")}
          %product = {product}
          %sum = {mapped("arith.addf", "%product", "%y")}
          return %sum : {whole}
        }}"""

    loops = f"""scf.forall (%i) = (0) to ({rows}) step (128) shared_outs(%o = %empty) -> {whole} {{
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      %c128 = arith.constant 128 : index
      %p_band = tensor.extract_slice %p{in_whole} : {whole} to {band}
      %x_band = tensor.extract_slice %x{in_whole} : {whole} to {band}
      %o_band = tensor.extract_slice %o{in_whole} : {whole} to {band}
      %done = scf.for %j = %c0 to %c128 step %c4 iter_args(%so_far = %o_band) -> {band} {{
        %p_tile = tensor.extract_slice %p_band{in_band} : {band} to {tile}
        %x_tile = tensor.extract_slice %x_band{in_band} : {band} to {tile}
        %o_tile = tensor.extract_slice %so_far{in_band} : {band} to {tile}
        %new = {mapped("arith.mulf", "%p_tile", "%x_tile", into="%o_tile", type=tile)}
        %next = tensor.insert_slice %new into %so_far{in_band} : {tile} into {band}
        scf.yield %next : {band}
      }}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %done into %o{in_whole} : {band} into {whole}
      }}
    }}"""
    plain = function(mapped("arith.mulf", "%p", "%x"))
    return Case(function(loops), "fuse-nested-slices", Formula(formula, "f32", {}), plain)
