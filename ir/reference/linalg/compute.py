"""Choose how to walk a structured op's iteration space."""

from typing import Any

from ir.reference.linalg import sequential
from ir.reference.linalg.nest import Nest


def compute(nest: Nest) -> list[Any]:
    analysis = nest.analysis
    if results := nest.at_once():
        return results
    nest.open_targets()
    if not analysis.is_lanewise or nest.reads_what_it_writes():
        sequential.point_by_point(nest)
    elif analysis.outputs is None or any(target.may_overlap for target in nest.targets):
        sequential.in_order(nest)
    else:
        nest.in_chunks(analysis.outputs)
    return [target.result() for target in nest.targets] if nest.view.op.results else []
