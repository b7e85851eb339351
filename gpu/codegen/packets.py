"""Which loads and stores of an innermost loop can move 16 aligned bytes at a time."""

from gpu.codegen.index import constant_of, terms_of
from gpu.codegen.statements import Access, Load, Loop, Memory, Store, accesses, children
from ir.types import dtype_of

_PACKET_BYTES = 16


def packets(loop: Loop, tiles: set[Memory]) -> tuple[int, list[Access]]:
    """How many iterations one thread should take, and the accesses that it can do at once."""
    if not isinstance(loop.limit, int) or any(map(children, loop.body)):
        return 1, []
    candidates = [
        access
        for memory, touches in accesses(loop.body).items()
        if memory not in tiles and not any(isinstance(early, Store) for early in touches[:-1])
        for access in touches
        if _is_consecutive(access, loop)
    ]
    sizes = [dtype_of(access.memory.element).itemsize for access in candidates]
    lanes = _PACKET_BYTES // max(sizes, default=_PACKET_BYTES)
    aligned = [access for access in candidates if _is_aligned(access, loop, lanes)]
    return (lanes, aligned) if lanes > 1 and aligned and loop.limit % lanes == 0 else (1, [])


def _is_consecutive(access: Access, loop: Loop) -> bool:
    terms = terms_of(access.index)
    if terms.pop(loop.counter, 0) != 1 or (isinstance(access, Load) and access.guard):
        return False
    return all(atom.serial < loop.counter.serial for atom in terms)


def _is_aligned(access: Access, loop: Loop, lanes: int) -> bool:
    """Buffers start aligned, so it is enough that the first lane's index is a multiple."""
    weights = [w for atom, w in terms_of(access.index).items() if atom is not loop.counter]
    return all(number % lanes == 0 for number in [*weights, constant_of(access.index)])
