"""Expansions of the IREE ops that look elements up: `gather`, `arg_compare` and `topk`.

Each gives lines of text, in which the operands are `%a0`, `%a1`, … and the results `%r#0`, ….
"""

from collections.abc import Iterator

from ir.model import Op
from ir.types import Type, tensor_type
from passes.generic_text import Operand, generic, picking
from passes.splice import hole
from passes.to_linalg.spelling import at, loop_indices, size_of, tabulate

Named = tuple[str, Type]


def gather(op: Op) -> list[str]:
    """The inverse of `scatter`: a slice of the source for each index vector."""
    if len(op.operands) != 3:
        return []
    source, indices, output = (value.type for value in op.operands)
    axes = op.attributes["dimension_map"]
    batch = output.rank - source.rank + len(axes)
    place = ["%c0"] * len(axes) + loop_indices(output.rank)[batch:]
    body = []
    for n, axis in enumerate(axes):
        position = loop_indices(batch) + [f"%component{n}"] * (indices.rank - batch)
        body += [
            f"%component{n} = arith.constant {n} : index",
            f"%stored{n} = tensor.extract {at('%a1', indices, position)}",
            _cast(f"%start{n}", f"%stored{n}", indices.element, "index"),
            f"%place{n} = arith.addi %start{n}, {place[axis]} : index",
        ]
        place[axis] = f"%place{n}"
    body.append(f"%new0 = tensor.extract {at('%a0', source, place)}")
    return [tabulate("%r", [("%a2", output)], body)]


def arg_compare(op: Op) -> list[str]:
    """A reduction that keeps the first element to beat all others, and its index."""
    values, given, best, where, base = _operands(op)
    assert values and best and where
    axis, rank, index = op.attributes["dimension"], values[1].rank, where[1].element
    whole = picking(rank, range(rank))
    reduced = picking(rank, [n for n in range(rank) if n != axis])
    body = [
        f"%local = linalg.index {axis} : index",
        f"%position = arith.addi %local, {base[0] if base else '%c0'} : index",
        _cast("%index", "%position", "index", index),
        hole("%wins", ["%in0", "%out0"], op.body),
        f"%best = arith.select %wins, %in0, %out0 : {best[1].element}",
        f"%where = arith.select %wins, {'%in1' if given else '%index'}, %out1 : {index}",
        f"linalg.yield %best, %where : {best[1].element}, {index}",
    ]
    ins = [Operand(*operand, whole) for operand in (values, given) if operand]
    return [generic("%r:2", ins, [Operand(*best, reduced), Operand(*where, reduced)], body)]


def top_k(op: Op) -> list[str]:
    """Selection: each of k rounds finds the best element that is not yet taken.

    In the older `topk`, an element must also beat the init, which is taken to be a fill.
    """
    values, given, *outputs = _operands(op)
    assert values
    results = [output for output in outputs if output]
    type, axis = values[1], op.attributes["dimension"]
    if _is_older(op) and not _is_fill(op, len(op.operands) - 2):
        return []
    flags = tensor_type(type.shape, "i1")
    carried = [*results, ("%none_taken", flags)]
    listed = ", ".join(str(operand[1]) for operand in carried)
    starts = ", ".join(f"%x{n} = {name}" for n, (name, _) in enumerate(carried))
    taken = (f"%x{len(results)}", flags)
    return [
        *(line for n in range(type.rank) for line in size_of(f"%n{n}", *values, n)),
        *size_of("%k", *results[0], axis),
        *_filled("%none_taken", type, "false", "i1"),
        f"%r:{len(carried)} = scf.for %round = %c0 to %k step %c1",
        f"iter_args({starts}) -> ({listed}) {{",
        *_best_left(op, values, taken),
        tabulate("%marked", [taken], _mark(type, axis)),
        tabulate(
            "%next",
            [(f"%x{n}", result[1]) for n, result in enumerate(results)],
            _place(values, given, results, axis),
        ),
        f"scf.yield {', '.join(f'%next#{n}' for n in range(len(results)))}, %marked : {listed}",
        "}",
    ]


def _best_left(op: Op, values: Named, taken: Named) -> list[str]:
    """`%found#1` is where the best element of each row stands."""
    type, axis = values[1], op.attributes["dimension"]
    whole = picking(type.rank, range(type.rank))
    reduced = picking(type.rank, [n for n in range(type.rank) if n != axis])
    zero = f"{'0.0' if type.is_float else '0'} : {type.element}"
    body = [
        f"%position = linalg.index {axis} : index",
        hole("%beats", ["%in0", "%out0"], op.body),
        "%is_first = arith.cmpi slt, %out1, %c0 : index",
        f"%is_better = arith.ori %beats, {'%beats' if _is_older(op) else '%is_first'} : i1",
        "%wins = arith.cmpi ugt, %is_better, %in1 : i1",
        f"%best = arith.select %wins, %in0, %out0 : {type.element}",
        "%where = arith.select %wins, %position, %out1 : index",
        f"linalg.yield %best, %where : {type.element}, index",
    ]
    outs = [
        Operand("%to_beat", _rows(type, axis, type.element), reduced),
        Operand("%nowhere", _rows(type, axis, "index"), reduced),
    ]
    row = loop_indices(type.rank - 1)
    init = at("%x0", op.results[0].type, [*row[:axis], "%round", *row[axis:]])
    start = f"tensor.extract {init}" if _is_older(op) else f"arith.constant {zero}"
    return [
        *_filled("%rows", type, zero, type.element, axis),
        tabulate("%to_beat", [("%rows", outs[0].type)], [f"%new0 = {start}"]),
        *_filled("%nowhere", type, "-1 : index", "index", axis),
        generic("%found:2", [Operand(*values, whole), Operand(*taken, whole)], outs, body),
    ]


def _winner(type: Type, axis: int) -> str:
    row = [index for n, index in enumerate(loop_indices(type.rank)) if n != axis]
    return f"%winner = tensor.extract {at('%found#1', _rows(type, axis, 'index'), row)}"


def _mark(type: Type, axis: int) -> list[str]:
    return [
        _winner(type, axis),
        f"%is_winner = arith.cmpi eq, %i{axis}, %winner : index",
        "%new0 = arith.ori %out0, %is_winner : i1",
    ]


def _place(values: Named, given: Named | None, results: list[Named], axis: int) -> list[str]:
    source = loop_indices(values[1].rank, axis, "%source")
    body = [
        _winner(values[1], axis),
        "%source = arith.maxsi %winner, %c0 : index",
        "%is_found = arith.cmpi sge, %winner, %c0 : index",
        f"%is_round = arith.cmpi eq, %i{axis}, %round : index",
        "%is_due = arith.andi %is_round, %is_found : i1",
        f"%won0 = tensor.extract {at(*values, source)}",
        f"%won1 = tensor.extract {at(*given, source)}"
        if given
        else _cast("%won1", "%winner", "index", results[1][1].element if results[1:] else "index"),
    ]
    for n, (_, type) in enumerate(results):
        body.append(f"%new{n} = arith.select %is_due, %won{n}, %out{n} : {type.element}")
    return body


def _rows(type: Type, axis: int, element: str) -> Type:
    return tensor_type(tuple(size for n, size in enumerate(type.shape) if n != axis), element)


def _filled(name: str, like: Type, constant: str, element: str, without: int = -1) -> list[str]:
    """A tensor of the shape `like`, whose sizes are `%n0`, …, but for one axis."""
    sizes = [f"%n{n}" for n, size in enumerate(like.shape) if size is None and n != without]
    dynamic = f"[{', '.join(sizes)}]" if sizes else ""
    return [
        f"{name}_value = arith.constant {constant}",
        f"{name} = tensor.splat {name}_value{dynamic} : {_rows(like, without, element)}",
    ]


def _cast(result: str, value: str, source: str, target: str) -> str:
    if source == target:
        return f"{result} = arith.ori {value}, {value} : {source}"
    return f"{result} = arith.index_cast {value} : {source} to {target}"


def _is_older(op: Op) -> bool:
    return op.name.endswith(".topk")


def _is_fill(op: Op, position: int) -> bool:
    producer = op.operands[position].producer
    return producer is not None and producer.name == "linalg.fill"


def _operands(op: Op) -> Iterator[Named | None]:
    """The operands by name, with None for each optional one that is left out."""
    sizes = op.attributes.get("operandSegmentSizes") or (1, len(op.operands) - 3, 1, 1)
    named = iter((f"%a{n}", value.type) for n, value in enumerate(op.operands))
    return (next(named) if size else None for size in sizes)
