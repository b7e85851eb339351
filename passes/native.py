"""Any pass registered in the bindings, as a step."""

import io
from dataclasses import dataclass
from functools import cache
from typing import Any

from ir.bindings import mlir, new_context, walk
from ir.isolation import CAN_FORK
from ir.parse import SPLIT_FILE
from passes.base import Pass, Rewriter

_SMALL_MODULE_OPS = 500


@cache
def loaded_context() -> Any:
    """A context with every dialect, which each child process gets a free copy of.

    Loading them takes longer than most passes do on a small module.
    """
    context = new_context()
    context.load_all_available_dialects()
    return context


@dataclass(frozen=True)
class NativePass(Pass):
    """`element` is one element of a pipeline, such as `cse` or `func.func(cse)`.

    `anchors` are the ops that the user nested it under.
    """

    element: str
    anchors: tuple[str, ...] = ()
    isolated = True

    def run(self, rewriter: Rewriter) -> None:
        if CAN_FORK and len(rewriter.start.sources) <= _SMALL_MODULE_OPS:
            bytecode = io.BytesIO()
            rewriter.start.handle.write_bytecode(bytecode)
            rewriter.handle = mlir.Module.parse(bytecode.getvalue(), loaded_context()).operation
        present = {"any", *(op.name for op in walk(rewriter.handle))} if self.anchors else ()
        if missing := [anchor for anchor in self.anchors if anchor not in present]:
            rewriter.decline(f"there is no {missing[0]} to run on", rewriter.root)
        pipeline = f"builtin.module({self.element})"
        on_each_case = SPLIT_FILE in rewriter.handle.attributes
        rewriter.run_pipeline(f"builtin.module({pipeline})" if on_each_case else pipeline)
