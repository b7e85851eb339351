"""Any pass registered in the bindings, as a step."""

from dataclasses import dataclass

from passes.base import Pass, Rewriter


@dataclass(frozen=True)
class NativePass(Pass):
    """`element` is one element of a pipeline, such as `cse` or `func.func(cse)`."""

    element: str
    isolated = True

    def run(self, rewriter: Rewriter) -> None:
        rewriter.run_pipeline(f"builtin.module({self.element})")
