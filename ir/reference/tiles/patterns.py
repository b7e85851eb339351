"""Which nests can run in lanes, and how each `scf.for` treats the tensors that it carries."""

from dataclasses import dataclass, field

from ir.model import Op, Value
from ir.reference.registry import find_handler
from ir.structured import structured

LOOPS = ("scf.for", "scf.forall")
_INSERTS = ("tensor.insert_slice", "tensor.parallel_insert_slice")
_PLACE = ("static_offsets", "static_sizes", "static_strides")


@dataclass
class Pattern:
    lanes: dict[Value, int] = field(default_factory=dict)
    """The lane of each counter. Loops that stand side by side use the same."""
    scatters: dict[Op, Op] = field(default_factory=dict)
    """For each insertion by which the iterations of a loop fill one tensor, that loop."""
    accumulates: dict[Op, dict[int, int]] = field(default_factory=dict)
    """For each op whose inits pass from one iteration to the next: by lane, how many do."""

    @property
    def rank(self) -> int:
        return max(self.lanes.values()) + 1


def counters(loop: Op) -> list[Value]:
    return loop.body.arguments[: len(loop.body.arguments) - len(loop.results)]


def find_pattern(nest: Op) -> Pattern | None:
    pattern = Pattern()
    return pattern if _add_loop(pattern, nest, 0) and pattern.lanes else None


def _add_loop(pattern: Pattern, loop: Op, lane: int) -> bool:
    own = counters(loop)
    pattern.lanes |= {counter: lane + number for number, counter in enumerate(own)}
    if "unsignedCmp" in loop.attributes or any(value.type.text != "index" for value in own):
        return False
    if not loop.results or any(result.type.kind != "tensor" for result in loop.results):
        return False
    if loop.name == "scf.forall":
        writes = loop.body.terminator.body.ops
        pattern.scatters |= dict.fromkeys(writes, loop)
        targets = [write.operands[1] for write in writes if write.name in _INSERTS]
        if len(set(targets)) < len(writes):
            return False
    else:
        pairs = zip(loop.body.arguments[1:], loop.body.terminator.operands, strict=True)
        if not all(_add_carried(pattern, loop, *pair) for pair in pairs):
            return False
    return all(
        _add_loop(pattern, op, lane + len(own)) if op.name in LOOPS else _takes_lanes(op)
        for op in loop.body.ops[:-1]
    )


def _takes_lanes(op: Op) -> bool:
    if op.name in ("tensor.empty", "tensor.extract_slice", "tensor.insert_slice"):
        return True
    if view := structured(op):
        return bool(op.results) and all(map(_is_scalar, view.body.ops[:-1]))
    return _is_scalar(op)


def _is_scalar(op: Op) -> bool:
    """Whether the op computes scalars, from scalars or from tensors that are not tiles."""
    handler = find_handler(op)
    if op.regions or not op.results or not handler or not handler.lanewise:
        return False
    tensors = [value for value in op.operands if value.type.kind != "scalar"]
    is_tile = any(v.type.kind != "tensor" or _is_in_a_loop(v) for v in tensors)
    return not is_tile and all(result.type.kind == "scalar" for result in op.results)


def _is_in_a_loop(value: Value) -> bool:
    holder = value.owner.parent
    return holder is not None and holder.name in LOOPS


def _add_carried(pattern: Pattern, loop: Op, argument: Value, yielded: Value) -> bool:
    """It must be overwritten whole, filled tile by tile, or added to by a single op."""
    if not argument.uses:
        return True
    update = _tile_update(argument)
    if update and update[1].results == [yielded] and len(yielded.uses) == 1:
        write = update[1]
        if any(_depends_on(index, loop.body.arguments[0]) for index in write.operands[2:]):
            pattern.scatters[write] = loop
            return True
    op = _accumulating_op(argument, yielded)
    if op:
        counts = pattern.accumulates.setdefault(op, {})
        lane = pattern.lanes[loop.body.arguments[0]]
        counts[lane] = counts.get(lane, 0) + 1
    return op is not None


def _tile_update(tensor: Value) -> tuple[Op | None, Op] | None:
    """The read, if any, and the write of one place, if they are all that uses `tensor`."""
    reads = [op for op, _ in tensor.uses if op.name == "tensor.extract_slice"]
    writes = [op for op, position in tensor.uses if op.name in _INSERTS and position == 1]
    if len(writes) != 1 or len(reads) > 1 or len(reads) + 1 != len(tensor.uses):
        return None
    if not reads:
        return None, writes[0]
    (read,), (write,) = reads, writes
    same = all(read.attributes[name] == write.attributes[name] for name in _PLACE)
    return (read, write) if same and read.operands[1:] == write.operands[2:] else None


def _depends_on(index: Value, counter: Value) -> bool:
    found = [index]
    for value in found:
        if value.producer and _is_in_a_loop(value):
            found += [operand for operand in value.producer.operands if operand not in found]
    return counter in found


def _accumulating_op(start: Value, end: Value | None) -> Op | None:
    """The op that takes `start` to `end`, perhaps through loops and slices, with no other reader.

    With no `end`, `start` is a shared output.
    """
    if end and len(end.uses) != 1:
        return None
    if update := _tile_update(start):
        read, write = update
        leads_there = write.results == ([end] if end else [])
        return _accumulating_op(read.result, write.operands[0]) if read and leads_there else None
    if len(start.uses) != 1 or end is None:
        return None
    ((op, position),) = start.uses
    number = position - (len(op.operands) - len(op.results))
    if number < 0 or op.results[number] is not end or op.block is not _block_of(start):
        return None
    if op.name in LOOPS:
        yielded = op.body.terminator.operands[number] if op.name == "scf.for" else None
        return _accumulating_op(op.body.arguments[number - len(op.results)], yielded)
    return op if structured(op) else None


def _block_of(value: Value) -> object:
    return value.producer.block if value.producer else value.owner
