"""Export PyTorch and JAX programs as MLIR text, the way docs/frameworks.md shows."""

import jax
import torch
from iree.compiler.extras.fx_importer import FxImporter


class _Wrapper(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return self.function(*arguments)


def from_torch(model, *arguments, dynamic_shapes=None, core=False) -> str:
    """`model` is a module or a plain function. A module's weights become constants.

    With `core`, PyTorch first decomposes the program into its Core ATen ops.
    """
    if not isinstance(model, torch.nn.Module):
        model, dynamic_shapes = _Wrapper(model), dynamic_shapes and (dynamic_shapes,)
    program = torch.export.export(model, arguments, dynamic_shapes=dynamic_shapes)
    importer = FxImporter()
    importer.import_frozen_program(program.run_decompositions(None if core else {}))
    return str(importer.module_op)


def from_jax(function, *arguments, donate=()) -> str:
    return jax.jit(function, donate_argnums=donate, keep_unused=True).lower(*arguments).as_text()
