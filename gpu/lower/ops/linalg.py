"""Every structured op, named or generic, as loops around its scalar body."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpu.codegen.bounds import highest
from gpu.codegen.index import Index
from gpu.lower.builder import Builder, by_stride
from gpu.lower.frames import captured_by
from gpu.lower.operands import Mapped, loop_sizes
from gpu.lower.ownership import assign, home_for, is_spare, overlaps_any
from gpu.lower.tensors import Tensor
from gpu.lower.tuned import run_tuned, wanted_results
from gpu.lower.values import Datum
from gpu.lower.walker import Walker, handles, in_memory, in_register
from ir.errors import Unsupported
from ir.model import Op, Value
from ir.structured import Structured, structured

_BLOCK_COLUMNS = (64, 48, 32, 16)
_BLOCK_ROWS = (4, 2)
"""On the host, a block of results this large accumulates in vector registers."""


@handles("linalg.*")
def _structured(walker: Walker, op: Op) -> list[Datum]:
    view = structured(op)
    if view is None:
        raise Unsupported(f"{op.name} cannot be turned into kernels")
    if walker.builder is None and _only_starts_reductions(op):
        return [in_memory(walker[view.inputs[0]]).repeated(walker.tensor(view.inits[0]).shape)]
    nest = _Nest.of(walker, view)
    nest.run()
    return [output.tensor for output in nest.outputs] if op.results else []


@handles("linalg.index")
def _index(walker: Walker, op: Op) -> list[Datum]:
    frame = next(frame for frame in reversed(walker.frames) if frame.iteration is not None)
    assert frame.iteration is not None
    return [frame.iteration[op.attributes["dim"]]]


def _only_starts_reductions(op: Op) -> bool:
    """Such a fill becomes the accumulators' first value, and needs no kernel."""
    if op.name != "linalg.fill" or not op.results or not op.result.uses:
        return False
    if op.operands[0].type.text != op.result.type.element:
        return False
    users = [(structured(user), position) for user, position in op.result.uses]
    return all(view and view.reductions and number >= len(view.inputs) for view, number in users)


@dataclass
class _Nest:
    """`inputs` leaves out the scalar operands, which are the same in every iteration."""

    walker: Walker
    view: Structured
    sizes: tuple[Index, ...]
    inputs: dict[Value, Mapped]
    inits: list[Mapped]
    outputs: list[Mapped]

    @classmethod
    def of(cls, walker: Walker, view: Structured) -> "_Nest":
        operands = zip(view.body.arguments, view.op.operands, view.maps, strict=False)
        shaped = [(a, walker.tensor(v), map) for a, v, map in operands if v.type.kind != "scalar"]
        count = len(view.inits)
        if len(view.body.arguments) < len(view.op.operands):  # `linalg.map` may not name its init.
            shaped.append((view.inits[0], walker.tensor(view.inits[0]), view.maps[-1]))
        sizes = loop_sizes([map for *_, map in shaped], [tensor.shape for _, tensor, _ in shaped])
        inputs = {argument: Mapped(t, map, sizes) for argument, t, map in shaped[:-count]}
        inits = [Mapped(tensor, map, sizes) for _, tensor, map in shaped[-count:]]
        nest = cls(walker, view, sizes, inputs, inits, [])
        for number, init in enumerate(inits):
            tensor = nest._place(number) if view.op.results else init.tensor
            nest.outputs.append(Mapped(tensor, init.map, sizes))
        return nest

    @property
    def parallel(self) -> list[int]:
        return [loop for loop in range(len(self.sizes)) if loop not in self.view.reductions]

    @property
    def is_regular(self) -> bool:
        """Whether each element of each output comes from one iteration of the parallel loops."""
        return all(init.covers(self.parallel) for init in self.inits)

    @property
    def reductions(self) -> list[int]:
        return [loop for loop in self.view.reductions if self.sizes[loop] != 1]

    def _place(self, number: int) -> Tensor:
        """A donated buffer if one is wanted, else the init's own memory, else new memory."""
        op, init = self.view.op, self.inits[number]
        result = op.results[number]
        others = [output.tensor for output in self.outputs]
        for candidate in (home_for(self.walker, result, init.tensor.shape), init.tensor):
            if candidate:
                reading = self._disturbed_by(Mapped(candidate, init.map, self.sizes), number)
                if is_spare(self.walker, op, candidate, [*others, *reading]):
                    return candidate
        return self.walker.allocate(init.tensor.shape, result.type.element)

    def _disturbed_by(self, output: Mapped, number: int) -> list[Datum]:
        """What the op reads, less what each iteration reads only where it then writes."""
        is_elementwise = self.is_regular and not self.reductions
        scalars = [value for value in self.view.inputs if value.type.kind == "scalar"]
        found = self.walker.all(captured_by(self.view.op) + scalars)
        for operand in [*self.inputs.values(), *self.inits]:
            is_in_step = operand.map == output.map and operand.tensor.is_same(output.tensor)
            if not is_in_step and operand.by_loop and output.by_loop:
                is_in_step = is_elementwise and operand.by_loop.is_same(output.by_loop)
            if not (is_in_step and (is_elementwise or operand is self.inits[number])):
                found.append(operand.tensor)
        return found

    def run(self) -> None:
        op = self.view.op
        is_aliased = not op.results and any(
            overlaps_any(output.tensor, self._disturbed_by(output, number))
            for number, output in enumerate(self.outputs)
        )
        if is_aliased or not self.is_regular:
            self._in_written_order()
        elif not self.reductions:
            self._elementwise()
        elif self.walker.builder and all(self.sizes[loop] == 1 for loop in self.parallel):
            self._in_written_order()  # So that a loop around it is seen to reduce, too.
        elif not run_tuned(self.walker, self.view, self.inputs, self.inits, self.outputs):
            self._accumulating()

    def _in_written_order(self) -> None:
        pairs = zip(self.inits, self.outputs, strict=True)
        assign(self.walker, self.view.op, [(init.tensor, out.tensor) for init, out in pairs])
        order = range(len(self.sizes))
        with self.walker.kernel(self.view.op) as kernel, kernel.loops(self.sizes, order) as at:
            self._update(kernel, at, self.outputs)

    def _elementwise(self) -> None:
        target, sources = self.outputs[0].by_loop, self._input_views()
        assert target
        with self.walker.kernel(self.view.op) as kernel, kernel.each(target, sources) as at:
            self._update(kernel, at, self.inits)

    def _update(self, kernel: Builder, at: list[Index], old: list[Mapped]) -> None:
        arguments = self.view.body.arguments[len(self.view.inputs) :]
        pairs = zip(arguments, old, strict=False)
        current = [operand.load(kernel, at) if argument.uses else "" for argument, operand in pairs]
        for output, value in zip(self.outputs, self._body(kernel, at, current), strict=True):
            output.store(kernel, at, value)

    def _accumulating(self) -> None:
        """Parallel loops outside, and inside them a block of results held in a tile."""
        target = self.outputs[0].by_loop
        assert target
        order = by_stride(target, self.parallel)
        blocks = self._register_block(order) if self.walker.recorder.target == "cpu" else {}
        with (
            self.walker.kernel(self.view.op) as kernel,
            kernel.blocks(self.sizes, order, blocks) as (start, extents),
        ):
            shape = list(extents.values())
            tiles = [self.walker.allocate(shape, init.tensor.element) for init in self.inits]

            def placed(origin: list[Index], within: list[Index]) -> list[Index]:
                shifts = dict(zip(extents, within, strict=True))
                return [index + shifts.get(loop, 0) for loop, index in enumerate(origin)]

            with kernel.each(tiles[0]) as within:
                for tile, init in zip(tiles, self.inits, strict=True):
                    kernel.store(tile, within, init.load(kernel, placed(start, within)))
            with kernel.loops(self.sizes, self.reductions) as step, kernel.each(tiles[0]) as within:
                at = placed([a + b for a, b in zip(start, step, strict=True)], within)
                values = self._body(kernel, at, [kernel.load(tile, within) for tile in tiles])
                for tile, value in zip(tiles, values, strict=True):
                    kernel.store(tile, within, value)
            with kernel.each(tiles[0]) as within:
                for number in wanted_results(self.view.op, len(tiles)):
                    value = kernel.load(tiles[number], within)
                    self.outputs[number].store(kernel, placed(start, within), value)

    def _register_block(self, order: list[int]) -> dict[int, int]:
        """Block the innermost parallel loop if inputs are contiguous along it, and another loop
        too if that lets a loaded vector be used again."""
        views = self._input_views()
        if not order or any(view.strides[order[-1]] not in (0, 1) for view in views):
            return {}
        column = order[-1]
        columns = {column: _block_size(self.sizes[column], _BLOCK_COLUMNS) or _BLOCK_COLUMNS[0]}
        for row in reversed(order[:-1]):
            is_reused = any(view.strides[row] == 0 != view.strides[column] for view in views)
            if is_reused and (rows := _block_size(self.sizes[row], _BLOCK_ROWS)):
                return {row: rows} | columns
        return columns

    def _input_views(self) -> list[Tensor]:
        return [operand.by_loop for operand in self.inputs.values() if operand.by_loop]

    def _body(self, kernel: Builder, at: list[Index], current: Sequence[str]) -> list[str]:
        """From the current value of each output, to its next."""
        walker, body = self.walker, self.view.body
        values: dict[Value, Datum] = {}
        for argument, operand in zip(body.arguments, self.view.inputs, strict=False):
            if argument not in self.inputs:
                values[argument] = walker[operand]
            elif argument.uses:
                name = self.inputs[argument].load(kernel, at)
                values[argument] = in_register(name, argument.type.element)
        for argument, name in zip(body.arguments[len(self.view.inputs) :], current, strict=False):
            values[argument] = in_register(name, argument.type.element)
        with walker.entering(body, values, walker.frame) as frame:
            frame.iteration = at
            return [walker.text(datum) for datum in walker.all(walker.run_body().operands)]


def _block_size(size: Index, choices: Sequence[int]) -> int | None:
    return next((choice for choice in choices if highest(size) % choice == 0), None)
