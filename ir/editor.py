"""Edit a copy of a snapshot, writing new ops as MLIR text."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from ir.attributes import Attributes
from ir.bindings import mlir, passmanager, walk
from ir.errors import PassError, Source
from ir.graph import GraphBuilder
from ir.locations import first_diagnostic, tag, tagged_ids
from ir.model import Op, Value
from ir.snapshot import Snapshot
from ir.types import Type

_PURE_DIALECTS = frozenset({"arith", "math", "complex", "index", "tensor"})


class Editor:
    """A working copy of a module. Its op graph, `root`, follows every edit made here."""

    def __init__(self, start: Snapshot) -> None:
        self.start = start
        self._builder = GraphBuilder(start.sources)

    @cached_property
    def handle(self) -> Any:
        """The copy as a live MLIR operation, made when first needed."""
        return self.start.handle.clone(ip=False).operation

    @cached_property
    def root(self) -> Op:
        return self._builder.build(self.handle)[0]

    def insert(
        self,
        text: str,
        *,
        before: Op,
        uses: Mapping[str, Value],
        gives: Mapping[str, Type | str],
        origins: Sequence[Op] = (),
    ) -> list[Value]:
        """Insert the ops in `text`, and return the values that `gives` names and types.

        `uses` says which existing value each free name stands for. The new ops descend from
        `origins`, by default from `before`.

            (y,) = editor.insert(
                "%y = arith.negf %x : f32", before=op, uses={"x": value}, gives={"y": "f32"}
            )
        """
        assert before.block is not None
        module = self._parse_fragment(text, uses, gives, before)
        _, holder, *inside = walk(module)
        body = holder.regions[0].blocks[0]
        for argument, value in zip(body.arguments, uses.values(), strict=True):
            argument.replace_all_uses_with(value.handle)
        ids = [id for op in origins or [before] for id in tagged_ids(op.handle.location)]
        location = tag(self.handle.context, dict.fromkeys(ids or [before.id]))
        for handle in inside:
            handle.location = location
        *created, ending = [handle for handle in inside if handle.block == body]
        known = {value.handle: value for value in uses.values()}
        for handle in created:
            handle.move_before(before.handle)
            op = self.adopt(handle, before)
            known |= {result.handle: result for result in op.results}
        given = [known[operand] for operand in ending.operands]
        ending.erase()
        return given

    def adopt(self, handle: Any, before: Op) -> Op:
        """Add to the graph a new operation that already stands in front of `before`."""
        assert before.block is not None
        op = self._builder.build(handle)[0]
        before.block.link(op, before)
        return op

    def rebind(self, value: Value, handle: Any) -> None:
        """Let `value` stand for another MLIR value, as when its owner is recreated."""
        value.handle = handle
        self._builder.remember(value)

    def _parse_fragment(
        self, text: str, uses: Mapping[str, Value], gives: Mapping[str, Type | str], at: Op
    ) -> Any:
        arguments = ", ".join(f"%{name}: {value.type}" for name, value in uses.items())
        names = ", ".join(f"%{name}" for name in gives)
        types = ", ".join(str(type) for type in gives.values())
        ending = f'"irwb.gives"({names}) : ({types}) -> ()'
        fragment = f"func.func @fragment({arguments}) {{\n{text}\n{ending}\n}}"
        try:
            return mlir.Module.parse(fragment, self.handle.context).operation
        except mlir.MLIRError as error:
            cause, _ = first_diagnostic(error, self._locate)
            raise PassError(f"the inserted IR is invalid: {cause}", at.source) from None

    def set_operand(self, op: Op, position: int, value: Value) -> None:
        del op.operands[position].uses[op, position]
        op.operands[position] = value
        op.handle.operands[position] = value.handle
        value.uses[op, position] = None

    def replace(self, old: Value, new: Value) -> None:
        """Make every user of `old` use `new`, except the op that makes `new`."""
        for op, position in list(old.uses):
            if op is not new.owner:
                self.set_operand(op, position, new)

    def set_attribute(self, op: Op, name: str, text: str | None) -> None:
        """Set an attribute from its MLIR text, or remove it with None."""
        if text is None:
            del op.handle.attributes[name]
        else:
            op.handle.attributes[name] = mlir.Attribute.parse(text, self.handle.context)
        op.attributes = Attributes(op.handle)

    def set_type(self, value: Value, type: Type) -> None:
        value.handle.set_type(mlir.Type.parse(type.text, self.handle.context))
        value.type = type

    def move(self, op: Op, *, before: Op) -> None:
        assert op.block is not None and before.block is not None
        if op is not before:
            op.handle.move_before(before.handle)
            op.block.unlink(op)
            before.block.link(op, before)

    def erase(self, op: Op) -> None:
        if any(result.uses for result in op.results):
            raise PassError(f"cannot erase {op.label}: its result is still used", op.source)
        assert op.block is not None
        for inner in op.walk():
            for position, operand in enumerate(inner.operands):
                del operand.uses[inner, position]
        op.block.unlink(op)
        op.handle.erase()

    def erase_unused(self, ops: Iterable[Op]) -> None:
        """Erase those of `ops` that are unused and free of effects, then what only fed them."""
        pending = list(ops)
        while pending:
            op = pending.pop()
            if op.block and op.results and not any(r.uses for r in op.results) and is_pure(op):
                inside = set(op.walk())
                producers = (value.producer for inner in op.walk() for value in inner.operands)
                pending += [found for found in producers if found and found not in inside]
                self.erase(op)

    def run_pipeline(self, pipeline: str) -> None:
        """Run MLIR's own passes. Ops and values taken from `root` before this are void."""
        self.handle.context.load_all_available_dialects()
        try:
            manager = passmanager.PassManager.parse(pipeline, self.handle.context)
        except ValueError as error:
            raise PassError(str(error).strip()) from None
        try:
            manager.run(self.handle)
        except mlir.MLIRError as error:
            raise PassError(*first_diagnostic(error, self._locate)) from None
        finally:
            self.refresh()

    def refresh(self) -> None:
        """Rebuild `root` when next read; needed after changing `handle` directly."""
        self.__dict__.pop("root", None)
        self._builder = GraphBuilder(self.start.sources)

    def finish(self) -> Snapshot:
        """Verify the module and freeze it. The editor is not to be used afterwards."""
        if "handle" not in self.__dict__:
            return self.start
        try:
            self.handle.verify()
        except mlir.MLIRError as error:
            cause, source = first_diagnostic(error, self._locate)
            raise PassError(f"the result is invalid IR: {cause}", source) from None
        return self.start.derive(self.handle)

    def _locate(self, location: Any) -> Source | None:
        ids = tagged_ids(location)
        return self.start.sources[ids[0]] if ids else None


def is_pure(op: Op) -> bool:
    """Whether the op is known to do nothing but compute its results."""
    return all(
        inner.dialect in _PURE_DIALECTS
        or inner.name in ("affine.apply", "affine.min", "affine.max")
        or (inner.dialect == "linalg" and all(v.type.kind != "memref" for v in inner.operands))
        for inner in op.walk()
    )
