"""Lower torch, StableHLO and TOSA to linalg on tensors, with each project's own pipeline."""

from dataclasses import dataclass

from ir.snapshot import Snapshot
from passes.base import Pass, Rewriter

_STABLEHLO = "iree-stablehlo-input-transformation-pipeline"
PIPELINES = {
    "torch": "func.func(torch-decompose-complex-ops),"
    "torch-backend-to-linalg-on-tensors-backend-pipeline",
    "stablehlo": _STABLEHLO,
    "chlo": _STABLEHLO,
    "tosa": "iree-tosa-input-transformation-pipeline",
}


def needs_lowering(snapshot: Snapshot) -> bool:
    return not snapshot.dialects.isdisjoint(PIPELINES)


@dataclass(frozen=True)
class ToLinalg(Pass):
    """Lower torch, StableHLO and TOSA ops to linalg."""

    name = "to-linalg"

    def run(self, rewriter: Rewriter) -> None:
        present = rewriter.start.dialects
        chosen = {pipeline: name for name, pipeline in PIPELINES.items() if name in present}
        for pipeline, dialect in chosen.items():
            with rewriter.rewrite(f"lowered {dialect} with {pipeline}", rewriter.root):
                rewriter.run_pipeline(f"builtin.module({pipeline})")
