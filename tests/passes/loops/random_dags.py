"""Seeded graphs of linalg ops with compute-at positions, and a brute-force search for an order."""

import random

from passes.compute_at.nests import Nests
from tests.passes.loops.writer import Tensor, Writer


def random_dag(seed, ops=6, annotated=True, plain=False):
    """The text of a function, and the shapes of its arguments.

    A `plain` graph has static sizes, and only its computing ops depend on each other.
    """
    writer = Writer(random.Random(seed))
    choose, chance = writer.random.choice, writer.random.random
    extents = [writer.dynamic(n) if not plain and chance() < 0.2 else n for n in (2, 3, 4)]
    axes_of = {
        writer.argument([extents[a] for a in axes]): axes for axes in ((0, 1, 2), (0, 1), ())
    }
    unused = []

    def position(most):
        wanted = choose([0, most, most, writer.random.randint(0, 3)])
        return f"{{irwb.compute_at = {wanted} : i64}}" if annotated and wanted else ""

    for _ in range(ops):
        inputs = [choose(list(axes_of)[-4:]) for _ in range(choose([1, 2, 2, 3]))]
        loops = sorted(
            {axis for tensor in inputs for axis in axes_of[tensor]}
            | ({choose([0, 1])} if chance() < 0.3 else set())
        )
        if chance() < 0.1:
            writer.random.shuffle(loops)
        read = {axis for tensor in inputs for axis in axes_of[tensor]}
        kept = tuple(axis for axis in loops if axis not in read or chance() < 0.8)
        reduces = len(kept) < len(loops)
        sizes = [extents[axis] for axis in kept]
        alike = [tensor for tensor, axes in axes_of.items() if axes == kept]
        if plain:
            init = writer.argument(sizes)
        elif alike and chance() < 0.2:
            init = choose(alike)
        elif reduces:
            init = writer.fill(sizes, position(len(kept)))
        else:
            like = choose(alike) if alike else None
            init = writer.empty(
                [
                    writer.dynamic(0, like, n) if like and isinstance(size, str) else size
                    for n, size in enumerate(sizes)
                ]
            )
        inits = [init] if plain or chance() < 0.9 else [init, writer.fill(sizes)]
        results = writer.generic(
            len(loops),
            [(tensor, [loops.index(axis) for axis in axes_of[tensor]]) for tensor in inputs],
            [(tensor, [loops.index(axis) for axis in kept]) for tensor in inits],
            reads_init=init in axes_of and chance() < 0.5,
            attributes=position(len(kept)),
        )
        results = [Tensor(result.name, tuple(sizes)) for result in results]
        axes_of |= dict.fromkeys(results, kept)
        unused = [tensor for tensor in unused if tensor not in inputs or chance() < 0.15] + results
    return writer.function(unused), writer.shapes


def topological_orders(ops):
    if not ops:
        yield []
    for op in ops:
        if not any(operand.producer in ops for operand in op.operands):
            for rest in topological_orders([other for other in ops if other is not op]):
                yield [op, *rest]


def has_good_order(sharing):
    """Try every order of a plain graph, asking only whether its lowering has a stale read."""
    flow = sharing.flow
    written = flow.ops
    try:
        for flow.ops in topological_orders(written[:-1]):
            if not Nests(sharing).stale_uses(written):
                return True
    finally:
        flow.ops = written
    return False
