"""On the host, SIMD loops in which each iteration reads a few neighbours: `x[7*i]` … `x[7*i + 6]`.

A C compiler sorts such records into vectors with shuffles, but only if their size is a power of
two, or three. So the loop goes in strips, and a strip of other records is first copied to a
padded array. The shuffles also keep the processor from reading ahead, so each strip prefetches.

A loop that goes over a row once more, as in a softmax, goes in strips too. Memory would be idle
meanwhile, so it prefetches the next row.
"""

from collections import defaultdict
from dataclasses import dataclass

from gpu.codegen.index import Index, constant_of, index_of, terms_of, variables
from gpu.codegen.statements import Let, Load, Loop, Memory, walk

STRIP_RECORDS = 64
_MOST_FIELDS = 16
_FEWEST_RECORDS = 512
_FEWEST_ELEMENTS = 1 << 14


@dataclass(frozen=True)
class Records:
    """One iteration reads the elements from `first` to `first + span - 1`, or some of them."""

    memory: Memory
    first: Index
    stride: int
    span: int
    next_row: int = 0
    """How many elements further on the next row lies, if that is what to prefetch."""


def records_of(loop: Loop, already_read: set[Memory]) -> list[Records]:
    """The records that every iteration of an innermost loop reads, end to end."""
    defined = {s.name for s in walk(loop.body) if isinstance(s, Let | Load)} | {loop.counter.name}
    fields: dict[tuple[Memory, Index], set[int]] = defaultdict(set)
    for load in loop.body if loop.trips >= _FEWEST_RECORDS else ():
        if isinstance(load, Load) and not load.guard and load.memory.size >= _FEWEST_ELEMENTS:
            offset = constant_of(load.index)
            fields[load.memory, load.index - offset].add(offset)
    found = []
    for (memory, moving), offsets in fields.items():
        terms = terms_of(moving)
        stride, span = terms.pop(loop.counter, 0), max(offsets) - min(offsets) + 1
        others = {v.name for atom in terms for v in variables(index_of(atom))}
        if others & defined:
            continue
        if 2 <= span <= stride <= _MOST_FIELDS:
            found.append(Records(memory, moving + min(offsets), stride, span))
        elif span == stride == 1 and memory in already_read and terms:
            found.append(Records(memory, moving + min(offsets), 1, 1, min(terms.values(), key=abs)))
    return found


def padded_stride(stride: int) -> int:
    return stride if stride == 3 else 1 << (stride - 1).bit_length()


def padded_copy(type: str, name: str, source: str, count: str, stride: int, span: int) -> list[str]:
    """C that declares the array `name`, and copies `count` records to it from a pointer."""
    padded = padded_stride(stride)
    return [
        f"{type} {name}[{STRIP_RECORDS * padded}];",
        f"for (int r = 0; r < {count}; r++) __builtin_memcpy("
        f"{name} + r * {padded}, {source} + r * {stride}, {span} * sizeof({type}));",
    ]
