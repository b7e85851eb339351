"""A transform-dialect script as a step."""

from dataclasses import dataclass
from pathlib import Path

from ir.bindings import apply_transform, mlir, walk
from ir.errors import InputError, PassError, Source
from ir.load import load
from passes.base import Pass, Rewriter

_ENTRY = "__transform_main"


@dataclass(frozen=True)
class TransformScript(Pass):
    """Apply the named sequence `@__transform_main` of another file to the module."""

    file: str
    text: str
    name = "transform"
    isolated = True

    @classmethod
    def read(cls, file: str) -> "TransformScript":
        script = load(file)
        if not any(op.attributes.get("sym_name") == _ENTRY for op in script.ops):
            raise InputError(f"there is no transform.named_sequence @{_ENTRY}", Source(file))
        return cls(file, script.text)

    @property
    def title(self) -> str:
        return Path(self.file).name

    def run(self, rewriter: Rewriter) -> None:
        context = rewriter.handle.context
        context.load_all_available_dialects()
        script = mlir.Module.parse(self.text, context).operation
        entry = next(
            op
            for op in walk(script)
            if "sym_name" in op.attributes and op.attributes["sym_name"].value == _ENTRY
        )
        try:
            apply_transform(rewriter.handle, entry)
        except (ValueError, mlir.MLIRError) as error:
            raise PassError(" ".join(str(error).split()), Source(self.file)) from None
