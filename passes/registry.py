"""The built-in transforms by name."""

from passes.aliases import MarkAliases
from passes.base import Pass
from passes.pad import LegalizePad
from passes.to_linalg import ToLinalg
from passes.var_mean import FuseVarMean

_IN_DEFAULT_ORDER: tuple[type[Pass], ...] = (
    LegalizePad,
    ToLinalg,
    FuseVarMean,
    MarkAliases,
)  # fmt: skip

BUILT_IN = {transform.name: transform for transform in _IN_DEFAULT_ORDER}
DEFAULT_PIPELINE = ",".join(BUILT_IN)
