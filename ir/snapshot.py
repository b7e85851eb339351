"""An immutable module, and where each of its ops came from."""

from __future__ import annotations

import io
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ir.bindings import mlir, new_context, walk
from ir.errors import PassError, Source
from ir.graph import GraphBuilder
from ir.locations import first_diagnostic, tag_in_order, tagged_ids
from ir.model import Op


class Snapshot:
    """A verified module that nothing changes; `Editor` works on a copy.

    Ops are numbered in pre-order. By that id, `sources` holds each op's place in the user's
    file, and `origins` the ops of the snapshot before that it was made from. `notes` tell of
    anything that the loader read differently from how it was written.
    """

    def __init__(
        self,
        handle: Any,
        sources: Sequence[Source],
        origins: Sequence[tuple[int, ...]] = (),
        notes: Sequence[tuple[Source, str]] = (),
    ) -> None:
        """Take over a `builtin.module` operation."""
        self.handle = handle
        self.sources = sources
        self.notes = notes
        self.origins = origins or [()] * len(sources)
        self.located_text = ""
        """The text it was read from, if that has `loc(…)` annotations, which the diff can use."""
        operations = walk(handle)
        tag_in_order(operations, handle.context)
        self.dialects = {name.partition(".")[0] for name in {op.name for op in operations}}

    def derive(self, handle: Any) -> Snapshot:
        """The snapshot for a changed copy of this module."""
        origins = [tagged_ids(operation.location) for operation in walk(handle)]
        unknown = Source(self.sources[0].file)
        sources = [self.sources[ids[0]] if ids else unknown for ids in origins]
        return Snapshot(handle, sources, origins)

    @cached_property
    def ops(self) -> list[Op]:
        return GraphBuilder(self.sources).build(self.handle)

    @property
    def root(self) -> Op:
        return self.ops[0]

    @cached_property
    def text(self) -> str:
        """The whole module, as `mlir-opt` would print it."""
        return str(self.handle.get_asm(assume_verified=True))

    def __reduce__(self) -> tuple[Any, ...]:
        bytecode = io.BytesIO()
        self.handle.write_bytecode(bytecode)
        return _restore, (bytecode.getvalue(), self.sources, self.origins)


def _restore(
    bytecode: bytes, sources: Sequence[Source], origins: Sequence[tuple[int, ...]]
) -> Snapshot:
    try:
        module = mlir.Module.parse(bytecode, new_context())
    except mlir.MLIRError as error:
        # The verifier does not check types, so a pass can make one that the reader refuses.
        cause, source = first_diagnostic(error, lambda _: Source(sources[0].file))
        raise PassError(f"the result is invalid IR: {cause}", source) from None
    return Snapshot(module.operation, sources, origins)
