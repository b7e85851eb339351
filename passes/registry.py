"""The built-in transforms by name."""

from passes.base import Pass
from passes.to_linalg import ToLinalg

_IN_DEFAULT_ORDER: tuple[type[Pass], ...] = (
    ToLinalg,
)  # fmt: skip

BUILT_IN = {transform.name: transform for transform in _IN_DEFAULT_ORDER}
DEFAULT_PIPELINE = ",".join(BUILT_IN)
