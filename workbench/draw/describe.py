"""Say in a few words what an op does: `reduce add`, `128x24x48x384 → 384`."""

import re
from collections.abc import Sequence
from itertools import dropwhile
from string import ascii_lowercase
from typing import NamedTuple

from ir.affine import Dim
from ir.diff.outline import blocks_of, has_scalar_body
from ir.listing import VALUE_NAME, Listing
from ir.model import Op, Value
from ir.structured import Structured, structured
from ir.types import Type
from workbench.draw.formula import Term, is_cast, is_constant, number, terms, verb

_FAMILIAR_DIALECTS = ("arith", "builtin", "func", "linalg", "math", "scf", "tensor", "torch")
_LOOPS = ("scf.for", "scf.forall", "scf.parallel", "affine.for", "affine.parallel")
_SLICES = {
    "tensor.extract_slice": "slice",
    "tensor.insert_slice": "insert",
    "tensor.parallel_insert_slice": "insert",
    "memref.subview": "subview",
}
_INDEXED = re.compile(r"\w+\.(extract|insert|load|store)")
_AFTER_BOUNDS = re.compile(r" (iter_args|shared_outs|init|->|:|\{).*")
_BRACKETS = re.compile(r"\[[^\]]*\]")
_LITERAL = re.compile(r"= \S+ (?:dense<)?([^:>]+)")
_MOST_LITERAL = 16
_MOST_LISTED = 4


class Label(NamedTuple):
    title: str
    detail: str = ""


def describe(op: Op, listing: Listing) -> Label:
    """The title says what is computed, and the detail on what shapes."""
    view = structured(op)
    if view:
        return Label(
            _structured_title(view, listing), _shapes(view.inputs, op.results or view.inits)
        )
    if op.name in _LOOPS:
        return Label(_AFTER_BOUNDS.sub("", _spelled(op, listing)).partition(".")[2])
    if op.name in _SLICES:
        return Label(f"{_SLICES[op.name]} at {_brackets(op, listing)[0]}", _slice_shapes(op))
    data = [value for value in op.operands if value.type.kind in ("tensor", "memref", "vector")]
    return Label(_title(op, listing), _shapes(data, op.results))


def is_quiet(op: Op) -> bool:
    """Whether an op only names a literal or an uninitialised buffer."""
    if op.name == "torch.prim.ListConstruct":
        return all(value.producer and is_constant(value.producer) for value in op.operands)
    return op.name == "tensor.empty" or (is_constant(op) and not op.operands)


def type_text(type: Type, element: bool = True) -> str:
    """`4x?x8 f32`."""
    if type.kind == "other":
        return type.text
    shape = "x".join("?" if size is None else str(size) for size in type.shape)
    text = f"{shape} {type.element}".strip() if element or not shape else shape
    return text if type.kind in ("tensor", "scalar") else f"{type.kind} {text}"


def _title(op: Op, listing: Listing) -> str:
    name = op.name.partition(".")[2] if op.dialect in _FAMILIAR_DIALECTS else op.name
    if is_constant(op) and op.results:
        return f"constant {literal(op.results[0], listing) or ''}".strip()
    if op.name == "tensor.pad":
        return "pad low{} high{}".format(*_brackets(op, listing))
    if _INDEXED.fullmatch(op.name) and listing.is_printed(op.id):
        return f"{name} {_brackets(op, listing)[0]}".strip()
    if op.name in ("affine.apply", "affine.min", "affine.max"):
        return f"{name} {', '.join(map(str, op.attributes['map'].results))}"
    for attribute in ("sym_name", "callee", "func", "global"):
        if attribute in op.attributes:
            return f"{name} @{op.attributes[attribute]}"
    if has_scalar_body(op):
        steps = [inner for block in blocks_of(op) for inner in block.ops[:-1]]
        return f"{name} {_verbs(steps)}".strip()
    return f"{name} {_literal_operands(op, listing)}".strip()


def _literal_operands(op: Op, listing: Listing) -> str:
    """The operands from the first literal on. `_` stands for one that comes along an edge."""
    texts = (literal(value, listing) or "_" for value in op.operands)
    return ", ".join(dropwhile("_".__eq__, texts))


def literal(value: Value, listing: Listing) -> str | None:
    """The value as a number or a list of numbers, if it is a short constant."""
    op = value.producer
    if op is None or not is_quiet(op) or op.name == "tensor.empty":
        return None
    if op.name == "torch.prim.ListConstruct":
        return f"[{','.join(literal(item, listing) or '…' for item in op.operands)}]"
    if op.name == "torch.constant.none":
        return "none"
    if value.type.kind == "scalar" and isinstance(found := op.attributes.get("value"), int | float):
        return str(found).lower() if isinstance(found, bool) else number(found)
    printed = _LITERAL.search(listing.lines[listing.span(op.id).start])
    if printed is None or len(text := printed[1].strip()) > _MOST_LITERAL:
        return None
    return number(float(text)) if re.fullmatch(r"-?\d\.\d+e[+-]\d+", text) else text


def _spelled(op: Op, listing: Listing) -> str:
    """The op's first line from its name on, with constants in place of their names."""
    line = listing.lines[listing.span(op.id).start]
    literals = {listing.name(value): literal(value, listing) for value in op.operands}
    text = line[max(0, line.find(op.name)) :]
    return re.sub(VALUE_NAME, lambda name: literals.get(name[0]) or name[0], text)


def _brackets(op: Op, listing: Listing) -> list[str]:
    return [*_BRACKETS.findall(_spelled(op, listing).replace(", ", ",")), "", ""]


def _slice_shapes(op: Op) -> str:
    if "insert" in op.name:
        return " into ".join(type_text(value.type, element=False) for value in op.operands[:2])
    return _shapes(op.operands[:1], op.results)


def _shapes(inputs: Sequence[Value], outputs: Sequence[Value]) -> str:
    """Shapes go in the order of the operands. Element types are named only where they change."""
    shaped = [value.type for value in inputs if value.type.kind != "scalar"]
    results = [value.type for value in outputs]
    converts = len({type.element for type in shaped + results}) > 1
    right = ", ".join(dict.fromkeys(type_text(type, converts) for type in results))
    if not shaped or {type.text for type in shaped} == {type.text for type in results}:
        return ", ".join(dict.fromkeys(map(type_text, results)))
    if converts and results and len({type.shape for type in shaped + results}) == 1:
        return f"{type_text(shaped[0])} → {', '.join(dict.fromkeys(t.element for t in results))}"
    left = ", ".join(dict.fromkeys(type_text(type, element=not results) for type in shaped))
    return f"{left} → {right}" if results else left


def _structured_title(view: Structured, listing: Listing) -> str:
    op = view.op
    if op.name == "linalg.fill":
        return f"fill {literal(view.inputs[0], listing) or ''}".strip()
    if op.name == "linalg.transpose":
        return _movement(view)
    if op.name not in ("linalg.generic", "linalg.map", "linalg.reduce", "linalg.elementwise"):
        return op.name.partition(".")[2]
    arguments, count = view.body.arguments, len(view.inputs)
    names = dict(zip(arguments[:count], _input_names(view, listing), strict=True))
    names |= dict.fromkeys(arguments[count:], "out")

    def outside(value: Value) -> str:
        return literal(value, listing) or listing.name(value)

    known = terms(view.body, names, outside)
    results = view.body.terminator.operands
    if view.reductions:
        return _reduction_title(view, known)
    formulas = [known[value] if value in known else Term(outside(value)) for value in results]
    if all(map(is_cast, view.body.ops[:-1])) and count == len(results) == 1:
        return _movement(view)
    if all(formulas):
        return f"map {', '.join(term.text for term in formulas if term)}"
    return f"map {_verbs(view.body.ops[:-1])}"


def _input_names(view: Structured, listing: Listing) -> list[str]:
    """Inputs are `a`, `b`, … in order. The same tensor, read the same way, keeps its letter."""
    letters: dict[object, str] = {}
    names = []
    for value, map in zip(view.inputs, view.input_maps, strict=True):
        letter = ascii_lowercase[len(letters) % len(ascii_lowercase)]
        names.append(literal(value, listing) or letters.setdefault((value, map), letter))
    return names


def _reduction_title(view: Structured, known: dict[Value, Term | None]) -> str:
    """Each result of a plain reduction is `combine(out, term)`."""
    combiners, summands = [], []
    accumulators = view.body.arguments[len(view.inputs) :]
    for result, accumulator in zip(view.body.terminator.operands, accumulators, strict=False):
        step = result.producer
        if step is None or len(step.operands) != 2 or step.operands.count(accumulator) != 1:
            return f"reduce {_verbs(view.body.ops[:-1])}"
        combiners.append(verb(step))
        term = known.get(step.operands[1 - step.operands.index(accumulator)])
        summands.append(term.text if term else "…")
    what = "" if summands == ["a"] else f" {', '.join(summands)}"
    return f"reduce {', '.join(dict.fromkeys(combiners))}{what}"


def _movement(view: Structured) -> str:
    """The name for an op that computes nothing."""
    source, target = view.maps
    if view.body.ops[:-1]:
        return "convert"
    if source == target:
        return "copy"
    read = [index for index in source.results if index != 0]
    if all(isinstance(index, Dim) for index in read) and len(set(read)) < view.loops:
        return "broadcast"
    if source.positions and set(source.results) == set(target.results):
        return f"transpose [{','.join(str(read.index(index)) for index in target.results)}]"
    return "copy, reindexed"


def _verbs(ops: Sequence[Op]) -> str:
    verbs = list(dict.fromkeys(verb(op) for op in ops if not is_cast(op) and not is_constant(op)))
    return ", ".join(verbs[:_MOST_LISTED] + ["…"] * (len(verbs) > _MOST_LISTED))
