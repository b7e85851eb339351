"""Write a tree of shared loops as `scf` loops over tiles that are one iteration wide."""

from ir.editor import Editor
from ir.model import Op, Value
from passes.compute_at.flow import ATTRIBUTE, is_shape_use
from passes.compute_at.nests import Loop, Nests
from passes.compute_at.sharing import common_depth
from passes.tiling.builder import Builder
from passes.tiling.cloning import emit_copy
from passes.tiling.index import Index
from passes.tiling.loops import Carried, carry_through
from passes.tiling.regions import ONE, Region, Span, span
from passes.tiling.tiles import init_position, is_overwritten, loop_size, operand_region

Buffers = dict[Value, Carried]
"""For results of the original ops, the entry of the enclosing loop that collects each."""


class NestEmitter:
    """Lowers the ops of one nest. Code "at depth n" stands inside n of its loops.

    The tile of a value at depth n has size 1 along the op's first n shared loops. A value is
    assembled only as far out as its uses need, so an inlined one never exists whole.
    """

    def __init__(self, editor: Editor, nests: Nests, members: list[Op]) -> None:
        self._editor = editor
        self._nests = nests
        self._sharing = nests.sharing
        self._flow = nests.sharing.flow
        self._members = members
        self._counters: list[Value] = []
        self._tiles: dict[tuple[Value, int], Value] = {}
        self._stale_tiles: dict[tuple[Value, int], Value] = {}
        self._needed_at: dict[Value, int] = {}
        self._stale_at: dict[Value, int] = {}
        for op in members:
            self._note_uses(op)

    def _note_uses(self, op: Op) -> None:
        self._needed_at |= dict.fromkeys(op.results, self._start_depth(op))
        for use in self._flow.uses_of[op]:
            depth = self._nests.common_depth(use)
            if self._nests.is_stale(use):
                self._stale_at[use.value] = min(depth, self._stale_at.get(use.value, depth))
                depth = self._sharing.positions[op]
            self._needed_at[use.value] = min(depth, self._needed_at[use.value])

    def _start_depth(self, op: Op) -> int:
        """Where the op reads its init: outside the first shared loop that it reduces over."""
        path, reductions = self._sharing.paths[op], self._flow.views[op].reductions
        return next((depth for depth, loop in enumerate(path) if loop in reductions), len(path))

    def emit(self) -> None:
        editor, results = self._editor, list(self._needed_at)
        for result in results:
            for user, position in list(result.uses):
                if is_shape_use(user, position):
                    editor.set_operand(user, position, self._origin(result))
        for loop in dict.fromkeys(self._nests.around[op][0] for op in self._members):
            last = loop.members[-1]
            self._emit_loop(loop, Builder(editor, last, last), {})
            for result in (result for op in loop.members for result in op.results):
                self._hand_over(result)
        feeders = [
            value.producer for op in self._members for value in op.operands if value.producer
        ]
        for op in reversed(self._members):
            editor.erase(op)
        editor.erase_unused(op for op in feeders if op.name == "tensor.empty")

    def _origin(self, tensor: Value) -> Value:
        """The nearest tensor of the same shape that this nest does not compute."""
        while tensor in self._needed_at and tensor.producer:
            tensor = tensor.producer.operands[init_position(tensor)]
        return tensor

    def _hand_over(self, result: Value) -> None:
        """Let the ops outside the nest use the assembled result."""
        for user, position in list(result.uses):
            if not (user.results and user.results[0] in self._needed_at):
                self._editor.set_operand(user, position, self._tiles[result, 0])

    def _emit_loop(self, loop: Loop, outside: Builder, enclosing: Buffers) -> None:
        depth, positions = loop.depth, self._sharing.positions
        made = [(op, result) for op in loop.members for result in op.results]
        inits = {
            result: self._destination(outside, op, result, enclosing)
            for op, result in made
            if self._needed_at[result] <= depth
        }
        stale = {
            result: outside.empty(
                self._result_region(op, result, positions[op]), result.type.element
            )
            for op, result in made
            if self._stale_at.get(result, positions[op]) <= depth < positions[op]
        }
        sequential = bool(stale) or any(self._reduces(op, depth) for op in loop.members)
        scf = self._open(loop, outside, sequential)
        buffers = {
            result: carry_through(self._editor, [scf], init)[0] for result, init in inits.items()
        }
        leftovers = {
            result: carry_through(self._editor, [scf], init)[0] for result, init in stale.items()
        }
        inside = Builder(self._editor, scf.body.terminator, loop.members[-1])
        self._counters.append(scf.body.arguments[0])
        for child in loop.children:
            if isinstance(child, Loop):
                self._emit_loop(child, inside, buffers)
            else:
                self._emit_op(child, inside, buffers)
        for op, result in made:
            if result in buffers:
                self._collect(inside, op, result, buffers[result])
            if result in leftovers:
                tiles = self._tiles if depth + 1 == positions[op] else self._stale_tiles
                leftovers[result].set_yielded(self._editor, tiles[result, depth + 1])
                self._stale_tiles[result, depth] = leftovers[result].result
        self._counters.pop()

    def _reduces(self, op: Op, depth: int) -> bool:
        return self._sharing.paths[op][depth] in self._flow.views[op].reductions

    def _open(self, loop: Loop, builder: Builder, sequential: bool) -> Op:
        """An empty loop over the extent that the members have in common."""
        sizes = [
            loop_size(self._flow.views[op], self._sharing.paths[op][loop.depth])
            for op in loop.members
        ]
        size = min(sizes, key=lambda size: size.static is None)
        builder.origin = loop.members[-1]
        if sequential:
            text = "scf.for %i = %first to %size step %step {}"
            indices = {"first": Index(0), "size": size, "step": ONE}
        elif size.static is None:
            text, indices = "scf.forall (%i) in (%size) {}", {"size": size}
        else:
            text, indices = f"scf.forall (%i) in ({size.static}) {{}}", {}
        uses = {name: builder.index(index) for name, index in indices.items()}
        self._editor.insert(
            text, before=builder.before, uses=uses, gives={}, origins=[builder.origin]
        )
        assert builder.before.previous is not None
        return builder.before.previous

    def _emit_op(self, op: Op, builder: Builder, enclosing: Buffers) -> None:
        builder.origin = op
        inputs = range(len(self._flow.views[op].inputs))
        operands = [self._read(builder, op, position) for position in inputs]
        operands += [self._destination(builder, op, result, enclosing) for result in op.results]
        copy = emit_copy(builder, op, operands, self._spans(op, 0))
        if ATTRIBUTE in copy.attributes:
            self._editor.set_attribute(copy, ATTRIBUTE, None)
        for result, tile in zip(op.results, copy.results, strict=True):
            self._tiles[result, len(self._counters)] = tile

    def _collect(self, builder: Builder, op: Op, result: Value, buffer: Carried) -> None:
        """End an iteration by putting its tile of `result` into the loop's buffer."""
        depth = len(self._counters)
        builder.origin = op
        if self._reduces(op, depth - 1):
            buffer.set_yielded(self._editor, self._tiles[result, depth])
        else:
            builder.store(self._tiles[result, depth], buffer, self._part(op, result, buffer))
        self._tiles[result, depth - 1] = buffer.result

    def _read(self, builder: Builder, op: Op, position: int) -> Value:
        """The tile of an operand at the current depth."""
        source, depth = op.operands[position], 0
        if source in self._needed_at and (maker := source.producer):
            depth = common_depth(self._nests.around[maker], self._nests.around[op])
            if depth < self._sharing.positions[maker]:
                source, depth = self._stale_tiles[source, depth], self._sharing.positions[maker]
            else:
                source = self._tiles[source, depth]
        spans = self._spans(op, depth)
        return builder.extract(
            source, operand_region(self._flow.views[op], position, source, spans)
        )

    def _destination(self, builder: Builder, op: Op, result: Value, enclosing: Buffers) -> Value:
        """The tensor in which to compute the tile of `result` at the current depth."""
        depth, position = len(self._counters), init_position(result)
        builder.origin = op
        if depth == self._start_depth(op) and not is_overwritten(op, position):
            return self._read(builder, op, position)
        if buffer := enclosing.get(result):
            return builder.extract(buffer.argument, self._part(op, result, buffer))
        return builder.empty(self._result_region(op, result, depth), result.type.element)

    def _part(self, op: Op, result: Value, buffer: Carried) -> Region:
        """This iteration's region of the innermost loop's buffer."""
        spans = self._spans(op, len(self._counters) - 1)
        return operand_region(self._flow.views[op], init_position(result), buffer.argument, spans)

    def _result_region(self, op: Op, result: Value, depth: int) -> Region:
        """A region with the shape of the tile at `depth`."""
        spans = dict.fromkeys(self._sharing.paths[op][:depth], span(Index(0), ONE))
        return operand_region(self._flow.views[op], init_position(result), result, spans)

    def _spans(self, op: Op, first: int) -> dict[int, Span]:
        """The current iteration of each open loop from depth `first` on, by the op's own loops."""
        pairs = zip(self._sharing.paths[op][first:], self._counters[first:], strict=False)
        return {loop: span(Index.of(counter), ONE) for loop, counter in pairs}
