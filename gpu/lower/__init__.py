"""From a function and concrete inputs to a plan of kernels. `docs/kernels.md` tells the story.

entry.py      the arguments and the outputs
walker.py     runs blocks and opens kernels; ops/ has a handler for each op
tensors.py    tensors as strided views; buffers.py gives them memory, frames.py their lifetimes
ownership.py  when a tensor may be updated in place; aliasing.py honours marks that ask for it
nests.py      a loop nest as one kernel; carried.py has the values that its loops carry
builder.py    writes a kernel's statements, which `gpu.codegen` maps to CUDA or the host
"""

from gpu.lower.entry import Outcome, execute, record

__all__ = ["Outcome", "execute", "record"]
