"""Move producers and consumers into loop nests, to the deepest level that is legal.

    %p = exp(%a)                          for %i {
    for %i {                                %s = slice %a[%i]
      %s = slice %p[%i]                     for %j {
      for %j {                   ──▶          %t = slice %s[%j]
        %t = slice %s[%j]                     %p = exp(%t)
        use(%t)                               use(%p)
      }                                     }
    }                                     }

MLIR's `fuse_into_containing_op` makes one such move when told which. This pass finds the chain
of slices, and proves each move right and worthwhile before it makes it.
"""

from dataclasses import dataclass

from ir.model import Op
from passes.base import Pass, Rewriter
from passes.nested_slices.consumers import fuse_consumer
from passes.nested_slices.moves import computes
from passes.nested_slices.producers import ProducerFusion


@dataclass(frozen=True)
class FuseNestedSlices(Pass):
    """Move producers and consumers into scf.for and scf.forall nests, as deep as is legal."""

    name = "fuse-nested-slices"

    def run(self, rewriter: Rewriter) -> None:
        if not {"scf", "linalg"} <= rewriter.start.dialects:
            return
        # Consumers go first, since the operands that they bring along have producers too.
        for op in _tensor_ops(rewriter.root):
            if op.block and computes(op):
                fuse_consumer(rewriter, op)
        producers = ProducerFusion(rewriter)
        for op in reversed(_tensor_ops(rewriter.root)):
            if op.block:
                producers.fuse(op)


def _tensor_ops(root: Op) -> list[Op]:
    """The ops that compute or view tensors, in program order."""
    found = (op for op in root.walk() if op.results and (computes(op) or op.dialect == "tensor"))
    return [op for op in found if op.results[0].type.kind == "tensor"]
