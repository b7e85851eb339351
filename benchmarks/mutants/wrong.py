"""Eight kinds of wrong rewrite. Each lists the places where it could be planted, as edits.

A place is left out only where the IR itself shows that the edit would change nothing; each such
argument is given beside its test. No verdict is ever consulted.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from ir.affine import AffineMap, Dim
from ir.editor import Editor
from ir.model import Op, Value
from ir.structured import Structured, structured
from passes.base import Pass, Rewriter

Edit = Callable[[], None]
Kind = Callable[[Editor, Op], Iterator[Edit]]
_ORDERED = ("arith.subf", "arith.divf", "arith.subi", "arith.divsi", "linalg.matmul")
_NARROWER = {"f64": ["f32"], "f32": ["f16", "bf16"], "i32": ["i16"]}
_LINEAR = {"linalg.generic", "linalg.yield", "tensor.expand_shape", "arith.addf", "arith.divf"}
_SLICES = ("tensor.extract_slice", "tensor.insert_slice", "tensor.parallel_insert_slice")


def _rewire(editor: Editor, op: Op, position: int, text: str, **uses: Value) -> None:
    """Put `%new`, which `text` makes from `%old`, in place of an operand."""
    old = op.operands[position]
    assert op.parent
    at = op.parent if op.parent.name == "scf.forall.in_parallel" else op
    text, uses = text.replace("{type}", old.type.text), {"old": old, **uses}
    (new,) = editor.insert(text, before=at, uses=uses, gives={"new": old.type}, origins=[op])
    editor.set_operand(op, position, new)


def _plus(amount: object, add: str) -> str:
    return f"%k = arith.constant {amount} : {{type}}\n%new = {add} %old, %k : {{type}}"


def slice_off_by_one(editor: Editor, op: Op) -> Iterator[Edit]:
    if op.name not in _SLICES or _is_unread(op):
        return
    sizes = op.attributes["operandSegmentSizes"]
    first = sum(sizes[:-3])
    for position in range(first, first + sizes[-3]):
        yield partial(_rewire, editor, op, position, _plus(1, "arith.addi"))
        # Clamped, the slice stays in bounds and only the values give it away.
        clamp = "%new = affine.max affine_map<(d0) -> (d0 - 1, 0)>(%old)"
        if _takes_two_tiles(op.operands[position]):
            yield partial(_rewire, editor, op, position, clamp)
    offsets = op.attributes["static_offsets"]
    if op.name == "tensor.extract_slice" and not sizes[-3]:
        for axis in range(len(offsets)):
            moved = ", ".join(str(offset + (n == axis)) for n, offset in enumerate(offsets))
            yield partial(editor.set_attribute, op, "static_offsets", f"array<i64: {moved}>")


def _is_unread(op: Op) -> bool:
    """Any slice of a destination that starts out uniform is as good as another."""
    views = [structured(user) for result in op.results for user in result.users]
    return op.name == "tensor.extract_slice" and all(v and op.result in v.inits for v in views)


def _takes_two_tiles(offset: Value) -> bool:
    """With a single tile the offset is always 0, which clamping leaves as it is."""
    loop = offset.owner.parent if offset.producer is None else None
    if loop is None or loop.name != "scf.for":
        return False
    bounds = [value.producer for value in loop.operands[1:3]]
    known = [op.attributes["value"] for op in bounds if op and op.name == "arith.constant"]
    return len(known) == 2 and known[0] > known[1]


def swapped_operands(editor: Editor, op: Op) -> Iterator[Edit]:
    if op.name not in _ORDERED:
        return
    left, right = op.operands[:2]
    # (a - b)² is (b - a)².
    is_squared = all(u.name == "arith.mulf" and len(set(u.operands)) == 1 for u in op.result.users)
    if left is not right and left.type == right.type and not is_squared:

        def swap() -> None:
            editor.set_operand(op, 0, right)
            editor.set_operand(op, 1, left)

        yield swap


def dropped_last_tile(editor: Editor, op: Op) -> Iterator[Edit]:
    if op.name == "scf.for":
        text = "%new = arith.subi %old, %step : index"
        yield partial(_rewire, editor, op, 1, text, step=op.operands[2])
    elif op.name == "scf.forall" and min(bounds := op.attributes["staticUpperBound"]) > 0:
        fewer = ", ".join(map(str, (*bounds[:-1], bounds[-1] - 1)))
        yield partial(editor.set_attribute, op, "staticUpperBound", f"array<i64: {fewer}>")


def wrong_divisor(editor: Editor, op: Op) -> Iterator[Edit]:
    divisor = op.operands[1].producer if op.name in ("arith.divf", "arith.divsi") else None
    if divisor and divisor.name == "arith.constant":
        one, subtract = ("1.0", "arith.subf") if op.name == "arith.divf" else (1, "arith.subi")
        yield partial(_rewire, editor, op, 1, _plus(one, subtract))


def wrong_initial_value(editor: Editor, op: Op) -> Iterator[Edit]:
    start = op.operands[0].producer if op.name == "linalg.fill" else None
    if start is None or start.name != "arith.constant" or not op.results:
        return
    if start.attributes["value"] == 0 and not (_starts_an_argmax(op) or _starts_scores(op)):
        for value in ["1.0", "0.125"] if start.result.type.is_float else [1]:
            yield partial(_rewire, editor, op, 0, f"%new = arith.constant {value} : {{type}}")
    elif start.attributes["value"] != 0 and not _only_shifts(op.result):
        yield partial(_rewire, editor, op, 0, "%new = arith.constant 0.0 : {type}")


def _starts_an_argmax(fill: Op) -> bool:
    """The first index is replaced by that of any element that is more than -inf."""
    return fill.result.type.is_integer and any(len(u.results) > 1 for u in fill.result.users)


def _starts_scores(fill: Op) -> bool:
    """Neither an argmax nor a softmax changes when all its scores rise by the same amount."""
    pending, readers = [fill], []
    while pending:
        for user in (user for result in pending.pop().results for user in result.users):
            is_own_sum = user.operands[-1].producer is fill
            is_linear = len(user.operands) <= 2 and _names_in(user) <= _LINEAR
            (pending if is_own_sum or is_linear else readers).append(user)
    inside = {name for reader in readers for name in _names_in(reader)}
    return "arith.cmpf" in inside or {"arith.maximumf", "math.exp"} <= inside


def _names_in(op: Op) -> set[str]:
    return {inner.name for inner in op.walk()}


def _only_shifts(start: Value) -> bool:
    """A softmax is the same whatever is subtracted from a whole row."""
    readers = [reader for user in start.users for r in user.results for reader in r.users]
    return any("math.exp" in _names_in(reader) for reader in readers)


def transposed_map(editor: Editor, op: Op) -> Iterator[Edit]:
    view = structured(op) if op.name == "linalg.generic" else None
    if view is None:
        return
    for position, (value, indexing) in enumerate(zip(view.inputs, view.maps, strict=False)):
        for first, second in itertools.combinations(range(value.type.rank), 2):
            sizes = value.type.shape[first], value.type.shape[second]
            is_read = bool(view.body.arguments[position].uses)
            if is_read and sizes[0] == sizes[1] and (sizes[0] or 0) > 1:
                results = list(indexing.results)
                results[first], results[second] = results[second], results[first]
                swapped = replace(indexing, results=tuple(results))
                if not _only_reorders(view, position, swapped):
                    maps = [swapped if n == position else m for n, m in enumerate(view.maps)]
                    text = f"[{', '.join(map(str, maps))}]"
                    yield partial(editor.set_attribute, op, "indexing_maps", text)


def _only_reorders(view: Structured, position: int, swapped: AffineMap) -> bool:
    """Swapping two reduced loops that no other operand has changes only the order of terms."""
    pairs = zip(view.maps[position].results, swapped.results, strict=True)
    moved = {str(old) for old, new in pairs if old != new}
    others = " ".join(str(r) for n, m in enumerate(view.maps) if n != position for r in m.results)
    reduced = {str(Dim(loop)) for loop in view.reductions}
    return moved <= reduced and moved.isdisjoint(re.findall(r"d\d+", others))


def narrowed_accumulator(editor: Editor, op: Op) -> Iterator[Edit]:
    view = structured(op) if op.name == "linalg.generic" else None
    total = view.body.terminator.operands[0].producer if view and view.reductions else None
    if total and total.name in ("arith.addf", "arith.addi"):
        down, up = ("truncf", "extf") if total.name == "arith.addf" else ("trunci", "extsi")
        for narrow in _NARROWER.get(total.result.type.element, ()):
            text = f"%less = arith.{down} %old : {{type}} to {narrow}\n"
            text += f"%new = arith.{up} %less : {narrow} to {{type}}"
            yield partial(_rewire, editor, op.body.terminator, 0, text)


def stale_buffer(editor: Editor, op: Op) -> Iterator[Edit]:
    """Read a value as it was before the last op wrote it, or before the loop began."""
    view = structured(op)
    for position, value in enumerate(view.inputs if view else ()):
        writer = structured(value.producer) if value.producer else None
        for older in writer.op.operands if writer and op.body.arguments[position].uses else ():
            if older.type == value.type:
                yield partial(editor.set_operand, op, position, older)
    if op.name == "scf.for" and op.results and _takes_two_tiles(op.body.arguments[0]):
        yield partial(_forget_iterations, editor, op)
    if view and not op.results:
        yield partial(editor.erase, op)


def _forget_iterations(editor: Editor, loop: Op) -> None:
    for carried, initial in zip(loop.body.arguments[1:], loop.operands[3:], strict=True):
        editor.replace(carried, initial)


KINDS: dict[str, Kind] = {
    kind.__name__.replace("_", " "): kind
    for kind in (
        slice_off_by_one,
        swapped_operands,
        dropped_last_tile,
        wrong_divisor,
        wrong_initial_value,
        transposed_map,
        narrowed_accumulator,
        stale_buffer,
    )
}


@dataclass(frozen=True)
class Plant(Pass):
    """Make one wrong edit, chosen by `seed`. Its remark stands at the op that it spoils."""

    kind: str
    seed: int
    name = "planted"

    def run(self, rewriter: Rewriter) -> None:
        ops = list(rewriter.root.walk())
        places = [(op, edit) for op in ops for edit in KINDS[self.kind](rewriter, op)]
        if places:
            op, edit = Random(self.seed).choice(places)
            with rewriter.rewrite(self.kind, op):
                edit()
