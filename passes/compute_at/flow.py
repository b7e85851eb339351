"""Which op of a block needs which, and through what operand."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ir.editor import is_pure
from ir.model import Block, Op, Value
from ir.structured import Structured, structured
from passes.tiling.loops import ancestor_in, uses_within
from passes.tiling.tiles import is_overwritten, is_tileable

ATTRIBUTE = "irwb.compute_at"
_VIEWS = ("cast", "collapse_shape", "empty", "expand_shape", "extract_slice")


class Use(NamedTuple):
    """`position` is None unless `user` is a structured op that takes `value` as an operand."""

    value: Value
    maker: Op
    user: Op
    position: int | None


class Flow:
    """The dependences between the ops of one block.

    What a region uses, its op uses; what a later block uses, the terminator uses.
    Asking for a result's shape is no use of the op that computes it: its init has that shape too.
    """

    def __init__(self, block: Block) -> None:
        self.ops = block.ops
        self.views: dict[Op, Structured] = {}
        self.uses_of: dict[Op, list[Use]] = defaultdict(list)
        self.uses_by: dict[Op, list[Use]] = defaultdict(list)
        self.shape_origins: dict[Value, Value] = {}
        for op in self.ops:
            if is_tileable(op) and (view := structured(op)):
                self.views[op] = view
                for result, init in zip(op.results, view.inits, strict=True):
                    self.shape_origins[result] = self.shape_origins.get(init, init)
            self._add_uses(op)
        for op in self.views:
            for result in op.results:
                if any(ancestor_in(block, user) is None for user in result.users):
                    self._add(Use(result, op, block.terminator, None))

    def _add_uses(self, op: Op) -> None:
        for user, position, value in uses_within(op):
            is_operand = user is op and op in self.views
            if value in self.shape_origins and is_shape_use(user, position):
                value, is_operand = self.shape_origins[value], False
            if (maker := value.producer) and maker.block is op.block:
                self._add(Use(value, maker, op, position if is_operand else None))

    def _add(self, use: Use) -> None:
        self.uses_of[use.maker].append(use)
        self.uses_by[use.user].append(use)

    def consumers(self, op: Op) -> list[Use]:
        """The uses of `op` by ops that could share a loop with it."""
        return [use for use in self.uses_of[op] if use.position is not None]

    def only_prepares(self, op: Op) -> bool:
        """Whether `op` is a constant, a scalar, a view or an accumulator's start: no loop nest."""
        if op.name == "linalg.fill" and op in self.views:
            return all(
                use.position is not None and use.position >= len(self.views[use.user].inputs)
                for use in self.uses_of[op]
            )
        is_view = op.dialect == "tensor" and op.name.removeprefix("tensor.") in _VIEWS
        is_scalar = all(result.type.kind == "scalar" for result in op.results)
        return is_pure(op) and (is_view or is_scalar or op.name == "arith.constant")


def is_shape_use(user: Op, position: int) -> bool:
    return user.name == "tensor.dim" or (bool(user.results) and is_overwritten(user, position))


def blocks_in(root: Op) -> Iterator[Block]:
    """The blocks that hold linalg ops, inner ones before those around them."""
    found = dict.fromkeys(op.block for op in root.walk() if op.dialect == "linalg")
    blocks = [block for block in found if block and block.parent.dialect != "linalg"]
    blocks.sort(key=lambda block: -len(list(block.parent.ancestors())))
    return filter(_defines_before_use, blocks)


def _defines_before_use(block: Block) -> bool:
    """A graph region, such as a module's body, need not; it then has no program order."""
    later = set(block.ops)
    for op in block.ops:
        if any(value.producer in later for _, _, value in uses_within(op)):
            return False
        later.remove(op)
    return True


def is_annotated(block: Block) -> bool:
    return any(ATTRIBUTE in op.attributes for op in block.ops)
