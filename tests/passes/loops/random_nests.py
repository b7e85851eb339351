"""Seeded loop nests with producers and consumers, both fusable and not."""

import random

from tests.passes.loops.writer import Tensor, Writer, listed

CUTS = ["even"] * 6 + ["ragged"] * 4 + ["row"] * 3 + ["interleaved", "gaps", "revisit", "reversed"]


def random_nest(seed):
    """The text of a function, and the shapes of its arguments."""
    writer = _NestWriter(random.Random(seed))
    return writer.function(writer.program()), writer.shapes


class _NestWriter(Writer):
    def chance(self, probability):
        return self.random.random() < probability

    def program(self):
        sizes = [self.random.choice([2, 4, 6, 8]) for _ in range(self.random.randint(1, 3))]
        sizes = tuple(self.dynamic(size) if self.chance(0.15) else size for size in sizes)
        self.made = []
        source = self.producer(sizes, 3)
        init = self.random.choice([self.fill, self.argument, lambda s: self.producer(s, 2)])(sizes)
        self.made.append(self.nest(source, init, {}, self.random.randint(1, 4)))
        finished = [self.made[-1]]
        for _ in range(self.random.randint(0, 3)):
            finished.append(self.consumer(self.random.choice(finished[-2:])))
        return [
            finished[-1],
            *(tensor for tensor in self.made + finished[1:-1] if self.chance(0.15)),
        ]

    def operand(self, sizes, height):
        alike = [tensor for tensor in self.made if tensor.sizes == tuple(sizes)]
        if alike and self.chance(0.4):
            return self.random.choice(alike)
        return self.producer(sizes, height) if height and self.chance(0.6) else self.argument(sizes)

    def producer(self, sizes, height):
        sizes, rank = tuple(sizes), len(sizes)
        if rank and isinstance(sizes[0], int) and self.chance(0.1):
            return self.packed_producer(sizes, height)
        loops = [*sizes, 3] if self.chance(0.25) else list(sizes)
        inputs = []
        for number in range(self.random.randint(1, 2)):
            picked = self.random.sample(
                range(len(loops)), self.random.randint(0, len(loops)) if number else len(loops)
            )
            inputs.append((self.operand([loops[i] for i in picked], height - 1), picked))
        if len(loops) > rank > 0 and isinstance(sizes[0], int) and self.chance(0.5):
            inputs.append((self.operand([2 * sizes[0] + 2], height - 1), [f"d0 * 2 + d{rank} + 1"]))
        reads_init = len(loops) > rank or self.chance(0.2)
        start = self.fill if reads_init else self.empty
        inits = [(start(sizes), list(range(rank))) for _ in range(1 + self.chance(0.15))]
        self.made += self.generic(len(loops), inputs, inits, reads_init=reads_init)
        return self.made[-1]

    def packed_producer(self, sizes, height):
        inner = self.random.choice([2, 3, 4])
        source = self.operand([-(-sizes[0] // inner), *sizes[1:], inner], height - 1)
        into = self.empty(sizes)
        text = f"inner_dims_pos = [0] inner_tiles = [{inner}] into {into.name} : {source.type} -> {into.type}"
        return Tensor(self.op(f"linalg.unpack {source.name} {text}"), sizes)

    def consumer(self, tensor):
        sizes, rank = tensor.sizes, len(tensor.sizes)
        if rank and isinstance(sizes[0], int) and self.chance(0.15):
            inner, zero = self.random.choice([2, 3, 4]), self.op("arith.constant 0 : i32")
            into = self.empty([-(-sizes[0] // inner), *sizes[1:], inner])
            text = f"inner_dims_pos = [0] inner_tiles = [{inner}] into {into.name} : {tensor.type} -> {into.type}"
            self.made.append(
                Tensor(
                    self.op(f"linalg.pack {tensor.name} padding_value({zero} : i32) {text}"),
                    into.sizes,
                )
            )
            return self.made[-1]
        axes = list(range(rank))
        inputs = [(tensor, axes)]
        for _ in range(self.random.randint(0, 2)):
            picked = self.random.sample(
                axes, rank if self.chance(0.7) else self.random.randint(0, rank)
            )
            inputs.append((self.operand([sizes[i] for i in picked], 1), picked))
        kept = self.random.sample(axes, rank - (rank > 0 and self.chance(0.3)))
        shape = [self.size_of(tensor, axis) for axis in kept]
        init = (
            tensor
            if kept == axes and self.chance(0.3)
            else self.fill(shape)
            if len(kept) < rank
            else self.empty(shape)
        )
        (result,) = self.generic(
            rank, inputs, [(init, kept)], reads_init=init is tensor and self.chance(0.5)
        )
        self.made.append(Tensor(result.name, tuple(sizes[axis] for axis in kept)))
        return self.made[-1]

    def size_of(self, tensor, axis):
        size = tensor.sizes[axis]
        return size if isinstance(size, int) else self.dynamic(self.known[size], tensor, axis)

    def nest(self, source, target, pending, depth):
        """Update `target` from `source`. `pending` holds cuts that no slice has made yet."""
        free = [axis for axis in range(len(target.sizes)) if axis not in pending]
        if depth == 0 or not free:
            return self.sliced(source, target, pending, self.update)
        axis = self.random.choice(free)
        size, cut = target.sizes[axis], self.random.choice(CUTS)
        if isinstance(size, str) and cut not in ("row", "revisit"):
            cut = "ragged"
        is_forall = not pending and cut != "revisit" and self.chance(0.4)
        result, counter, carried = self.name(), self.name(), Tensor(self.name(), target.sizes)
        upper, step, place = self.cut(cut, size, counter)
        if is_forall:
            self.lines.append(
                f"{result} = scf.forall ({counter}) = (0) to ({upper}) step ({step}) shared_outs({carried.name} = {target.name}) -> {target.type} {{"
            )
        else:
            range_ = f"{self.value(0)} to {self.value(upper)} step {self.value(step)}"
            self.lines.append(
                f"{result} = scf.for {counter} = {range_} iter_args({carried.name} = {target.name}) -> {target.type} {{"
            )
        pending = pending | ({axis: place()} if place else {})
        if is_forall or self.chance(0.6):
            updated = self.sliced(
                source, carried, pending, lambda s, t: self.nest(s, t, {}, depth - 1), is_forall
            )
        else:
            updated = self.nest(source, carried, pending, depth - 1)
        self.lines.append("}" if is_forall else f"scf.yield {updated.name} : {updated.type} }}")
        return Tensor(result, target.sizes)

    def update(self, source, target):
        axes = list(range(len(target.sizes)))
        return self.generic(
            len(axes), [(source, axes)], [(target, axes)], reads_init=self.chance(0.7)
        )[0]

    def cut(self, cut, size, counter):
        """A loop's bound and step, and a function that writes its offset, size and stride."""

        def apply(expr):
            return self.op(f"affine.apply affine_map<(d0) -> ({expr})>({counter})")

        if cut == "ragged":
            tile = self.random.choice([2, 3, 4])
            least = f"affine.min affine_map<(d0)[s0] -> ({tile}, s0 - d0)>({counter})"
            return size, tile, lambda: (counter, self.op(f"{least}[{self.value(size)}]"), 1)
        if cut == "row":
            return size, 1, lambda: (counter, 1, 1)
        if cut == "revisit":
            return 2, 1, None
        tile = self.random.choice([n for n in range(1, size + 1) if size % n == 0])
        count = size // tile
        if cut == "interleaved":
            return count, 1, lambda: (counter, tile, count)
        if cut == "gaps":
            return size, 2 * tile, lambda: (counter, tile, 1)
        if cut == "reversed":
            return count, 1, lambda: (apply(f"{size - tile} - d0 * {tile}"), tile, 1)
        if self.chance(0.5):
            return count, 1, lambda: (apply(f"d0 * {tile}"), tile, 1)
        return size, tile, lambda: (counter, tile, 1)

    def sliced(self, source, target, cuts, compute, in_parallel=False):
        if not cuts:
            return compute(source, target)
        parts = [cuts.get(axis, (0, size, 1)) for axis, size in enumerate(target.sizes)]
        place = " ".join(f"[{listed(column)}]" for column in zip(*parts, strict=True))
        drops = self.chance(0.6)
        shape = tuple(size for _, size, _ in parts if not (drops and size == 1))
        type = Tensor("", shape).type
        tiles = [
            Tensor(self.op(f"tensor.extract_slice {t.name}{place} : {t.type} to {type}"), shape)
            for t in (source, target)
        ]
        insertion = f"{compute(*tiles).name} into {target.name}{place} : {type} into {target.type}"
        if in_parallel:
            self.lines.append(
                f"scf.forall.in_parallel {{ tensor.parallel_insert_slice {insertion} }}"
            )
            return None
        return Tensor(self.op(f"tensor.insert_slice {insertion}"), target.sizes)
