"""Run torch, StableHLO and TOSA ops as their specifications say, without lowering them.

That independence is the point: a lowering can only be checked against something that does not
use it. An op or an option that is missing here is `Unsupported`, never guessed at.
"""

from ir.reference.frontends import (
    stablehlo_elementwise,
    stablehlo_indexing,
    stablehlo_products,
    stablehlo_regions,
    stablehlo_shapes,
    torch_elementwise,
    torch_indexing,
    torch_layers,
    torch_reductions,
    torch_scalars,
    torch_shapes,
    tosa,
)

__all__ = [
    "stablehlo_elementwise",
    "stablehlo_indexing",
    "stablehlo_products",
    "stablehlo_regions",
    "stablehlo_shapes",
    "torch_elementwise",
    "torch_indexing",
    "torch_layers",
    "torch_reductions",
    "torch_scalars",
    "torch_shapes",
    "tosa",
]
