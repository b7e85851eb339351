"""The values that a loop carries from one iteration to the next, when it is part of a kernel.

Each gets a slot that the loop owns and updates in place: the first value's own memory if that is
spare, and otherwise a copy. A scalar's slot is a tile of one element.
"""

from collections.abc import Sequence

from gpu.lower.frames import captured_by
from gpu.lower.ownership import assign, home_for, is_spare
from gpu.lower.tensors import Tensor
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, in_register
from ir.errors import Unsupported
from ir.model import Op, Value


class Carried:
    def __init__(
        self, walker: Walker, op: Op, inits: Sequence[Value], unchanged: Sequence[bool]
    ) -> None:
        """Choose the slots of tensors. Nothing is written yet: `copies` says what must be."""
        self.walker, self.op, self.inits = walker, op, inits
        self.slots = walker.all(inits)
        self.copies: list[tuple[Tensor, Tensor]] = []
        self._scalars: dict[int, Tensor] = {}
        self._unchanged = unchanged
        reading = walker.all(captured_by(op))
        for number, value in enumerate(inits):
            if value.type.kind in ("tensor", "vector"):
                others = self.slots[:number] + self.slots[number + 1 :] + reading
                sources = [source for source, _ in self.copies]
                self.slots[number] = self._claim(number, others, sources)

    def _claim(self, number: int, others: list[Datum], sources: list[Tensor]) -> Tensor:
        walker, op = self.walker, self.op
        first = walker.tensor(self.inits[number])
        if self._unchanged[number]:
            return first.read_only()
        if is_spare(walker, op, first, others):
            return first
        slot = home_for(walker, op.results[number], first.shape) if op.results[number:] else None
        if not slot or not is_spare(walker, op, slot, [first, *others, *sources]):
            slot = walker.allocate(first.shape, first.element)
        self.copies.append((first, slot))
        return slot

    def start_scalars(self) -> None:
        assert self.walker.builder
        for number, value in enumerate(self.inits):
            if value.type.kind == "scalar" and not self._unchanged[number]:
                slot = self._scalars[number] = self.walker.allocate((), value.type.element)
                self.walker.builder.store(slot, (), self.walker.text(self.slots[number]))

    def current(self) -> list[Datum]:
        assert self.walker.builder
        values = list(self.slots)
        for number, slot in self._scalars.items():
            values[number] = in_register(self.walker.builder.load(slot), slot.element)
        return values

    def update(self, values: Sequence[Datum]) -> None:
        assert self.walker.builder
        moves = []
        for number, (value, slot) in enumerate(zip(values, self.slots, strict=True)):
            kind = self.inits[number].type.kind
            if number in self._scalars:
                self.walker.builder.store(self._scalars[number], (), self.walker.text(value))
            elif isinstance(value, Tensor) and isinstance(slot, Tensor) and kind != "scalar":
                if kind not in ("tensor", "vector") and not value.is_same(slot):
                    raise Unsupported("a loop in a kernel cannot swap one memref for another")
                moves.append((value, slot))
            elif not self._unchanged[number] and value is not slot:
                raise Unsupported(f"a loop in a kernel cannot carry a {self.inits[number].type}")
        assign(self.walker, self.op, moves)
