"""The built-in transforms by name."""

from passes.aliases import MarkAliases
from passes.base import Pass
from passes.compute_at import LowerComputeAt, ReorderExprs
from passes.nested_slices import FuseNestedSlices
from passes.pad import LegalizePad
from passes.to_linalg import ToLinalg
from passes.var_mean import FuseVarMean

_IN_DEFAULT_ORDER: tuple[type[Pass], ...] = (
    LegalizePad,
    ToLinalg,
    FuseVarMean,
    FuseNestedSlices,
    ReorderExprs,
    LowerComputeAt,
    MarkAliases,
)  # fmt: skip

BUILT_IN = {transform.name: transform for transform in _IN_DEFAULT_ORDER}
DEFAULT_PIPELINE = ",".join(BUILT_IN)
