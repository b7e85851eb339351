"""Any pass registered in the bindings, as a step."""

from dataclasses import dataclass

from ir.bindings import walk
from ir.parse import SPLIT_FILE
from passes.base import Pass, Rewriter


@dataclass(frozen=True)
class NativePass(Pass):
    """`element` is one element of a pipeline, such as `cse` or `func.func(cse)`.

    `anchors` are the ops that the user nested it under.
    """

    element: str
    anchors: tuple[str, ...] = ()
    isolated = True

    def run(self, rewriter: Rewriter) -> None:
        present = {"any", *(op.name for op in walk(rewriter.handle))} if self.anchors else ()
        if missing := [anchor for anchor in self.anchors if anchor not in present]:
            rewriter.decline(f"there is no {missing[0]} to run on", rewriter.root)
        pipeline = f"builtin.module({self.element})"
        on_each_case = SPLIT_FILE in rewriter.handle.attributes
        rewriter.run_pipeline(f"builtin.module({pipeline})" if on_each_case else pipeline)
