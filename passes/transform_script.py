"""A transform-dialect script as a step."""

import re
from dataclasses import dataclass
from pathlib import Path

from ir.bindings import apply_transform, mlir, walk
from ir.errors import InputError, PassError, Source
from ir.load import load
from ir.locations import first_place, tags_in
from passes.base import Pass, Rewriter

_ENTRY = "__transform_main"
_DIAGNOSTIC = re.compile(r"(?:Diagnostic message )?\bat (loc\(.*?\)): ")


@dataclass(frozen=True)
class TransformScript(Pass):
    """Apply the named sequence `@__transform_main` of another file to the module."""

    file: str
    text: str
    sources: tuple[Source, ...]
    name = "transform"
    isolated = True

    @classmethod
    def read(cls, file: str) -> "TransformScript":
        script = load(file)
        if not any(op.attributes.get("sym_name") == _ENTRY for op in script.ops):
            raise InputError(f"there is no transform.named_sequence @{_ENTRY}", Source(file))
        return cls(file, script.text, tuple(script.sources))

    @property
    def title(self) -> str:
        return Path(self.file).name

    def run(self, rewriter: Rewriter) -> None:
        context = rewriter.handle.context
        context.load_all_available_dialects()
        script = mlir.Module.parse(self.text, context).operation
        for op, source in zip(walk(script), self.sources, strict=True):
            op.location = mlir.Location.file(self.file, source.line, source.column, context)
        entry = next(
            op
            for op in walk(script)
            if "sym_name" in op.attributes and op.attributes["sym_name"].value == _ENTRY
        )
        try:
            apply_transform(rewriter.handle, entry)
        except (ValueError, mlir.MLIRError) as error:
            raise self._failure(" ".join(str(error).split()), rewriter) from None

    def _failure(self, message: str, rewriter: Rewriter) -> PassError:
        """MLIR's message is a series of `at loc(…): text`, in the script or in the module."""
        _, *parts = _DIAGNOSTIC.split(message)
        if not parts:
            return PassError(message, Source(self.file))
        places = [
            rewriter.start.sources[ids[0]] if (ids := tags_in(location)) else first_place(location)
            for location in parts[::2]
        ]
        cause, *notes = (text.strip() for text in parts[1::2])
        more = (f"; {note} at {place}" for note, place in zip(notes, places[1:], strict=True))
        return PassError(cause + "".join(more), places[0] or Source(self.file))
