"""Which of MLIR's passes lower each frontend. None of them narrows a 64-bit type."""

import re

from ir.editor import Editor
from ir.errors import PassError, Unsupported
from ir.torch_ops import torch_name
from passes.to_linalg.stablehlo_bounds import bound_indices
from passes.to_linalg.stablehlo_forms import respell
from passes.to_linalg.stablehlo_top_k import keep_ties_in_order
from passes.to_linalg.torch_decompositions import decompose
from passes.to_linalg.torch_scalar_code import mend_scalar_code
from passes.to_linalg.torch_types import spell_out_conversions
from passes.to_linalg.tosa_limits import use_infinities

FRONTENDS = {
    "torch": "torch",
    "torch_c": "torch",
    "stablehlo": "StableHLO",
    "chlo": "StableHLO",
    "vhlo": "StableHLO",
    "tosa": "TOSA",
}
"""The frontend that each dialect belongs to."""

# torch-backend-to-linalg-on-tensors-backend-pipeline, led by the steps that raw FX output needs,
# and without its closing check, which rejects util, flow and check ops.
_TORCH_OPS = """
    func.func(
        canonicalize, torch-recompose-complex-ops, torch-reduce-op-variants,
        torch-maximize-value-semantics, torch-decompose-complex-ops, canonicalize,
        torch-restructure-non-constant-axes, torch-fuse-quantized-ops,
        convert-torch-to-tmtensor, torch-iree-tm-tensor-to-linalg-ext, canonicalize,
        convert-torch-to-linalg, canonicalize,
        convert-torch-to-scf, convert-torch-to-arith, convert-torch-to-tensor),
    convert-torch-conversion-to-mlprogram,
    func.func(memref-expand, canonicalize, resolve-shaped-type-result-dims, cse)
"""
_TORCH_TYPES = """
    torch-func-backend-type-conversion,
    func.func(canonicalize, torch-finalizing-backend-type-conversion)
"""

_STABLEHLO = "iree-stablehlo-input-transformation-pipeline"
_TOSA = "iree-tosa-input-transformation-pipeline"

_REFUSAL = re.compile(r"failed to legalize|illegal|unimplemented|unsupported|not supported", re.I)


def lower(editor: Editor, frontend: str) -> None:
    """Lower one frontend's ops. An op that has no lowering is `Unsupported`, not a wrong result."""
    if frontend == "torch":
        decompose(editor)
        spell_out_conversions(editor)
        _run(editor, _TORCH_OPS)
        _refuse_leftovers(editor, ("torch.aten.", "torch.prims.", "torch.operator"))
        _run(editor, _TORCH_TYPES)
        mend_scalar_code(editor)
    elif frontend == "StableHLO":
        respell(editor)
        bound_indices(editor)
        _run(editor, _STABLEHLO)
        keep_ties_in_order(editor)
    else:
        _run(editor, _TOSA)
        editor.set_attribute(editor.root, "tosa.target_env", None)
        use_infinities(editor)
    _refuse_leftovers(editor, tuple(f"{d}." for d, name in FRONTENDS.items() if name == frontend))


def _run(editor: Editor, pipeline: str) -> None:
    try:
        editor.run_pipeline(f"builtin.module({' '.join(pipeline.split())})")
    except PassError as error:
        if _REFUSAL.search(error.cause):
            names = (torch_name(op) for op in editor.start.ops if op.source == error.source)
            reason = error.cause.partition(": %")[0]
            cause = f"{next(names, 'an op')} has no lowering to linalg ({reason})"
            raise Unsupported(cause, error.source) from None
        raise


def _refuse_leftovers(editor: Editor, prefixes: tuple[str, ...]) -> None:
    for op in editor.root.walk():
        if op.name.startswith(prefixes):
            raise Unsupported(f"{torch_name(op)} has no lowering to linalg", op.source)
