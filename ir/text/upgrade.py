"""Respell ops that today's parser rejects, keeping every line where it is."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ir.affine import AffineMap, Dim
from ir.text.lexing import STRING, balanced, split_list, without_comments
from ir.types import parse_type, tensor_type

_VALUE = r"%[\w$.#-]+"
_RESULTS = r"(?P<results>%[\w$.-]+\s*=\s*)"
_SHAPED = r"(?:tensor|memref)<(?:->|[^<>]|<(?:->|[^<>]|<[^<>]*>)*>)*+>"
_ATTRIBUTES = r"(?P<attributes>\s*\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*+\})*+\})?"
_OPERANDS = rf"(?P<operands>\s*ins\s*(?P<ins>{balanced(4)})\s*outs\s*(?P<outs>{balanced(4)}))"
_TYPE_ALIAS = re.compile(r"\s*(![\w$-]+)\s*=\s*((?:tensor|memref|vector)<.*>|\w+)\s*")
_ALIAS_USE = re.compile(rf"{STRING}|![\w$.-]+")
_LONGEST_ALIAS = 1000
_NEGATIVE = re.compile(r"(?<![\w%])-(\d+)")

_UNARY = "exp|log|abs|ceil|floor|negf|reciprocal|round|sqrt|rsqrt|square|tanh|erf"
_OTHERS = "add|sub|mul|div|div_unsigned|max|min|powf|select"
_KINDS = {"max": "max_signed", "min": "min_signed"}
_RENAMED = {
    "tensor.pack": "linalg.pack",
    "tensor.unpack": "linalg.unpack",
    "arith.maxf": "arith.maximumf",
    "arith.minf": "arith.minimumf",
    "math.abs": "math.absf",
    "bufferization.to_memref": "bufferization.to_buffer",
}


@dataclass(frozen=True)
class Spelling:
    """`respell` gives the new text for a match, or None to leave it."""

    what: str
    pattern: str
    respell: Callable[[re.Match[str]], str | None]


@dataclass(frozen=True)
class Upgraded:
    """One row of the table that was used: how often, and first on which line."""

    what: str
    line: int
    times: int


def upgrade(text: str) -> tuple[str, list[Upgraded]]:
    text, used = _without_type_aliases(without_comments(text)), []
    for spelling in SPELLINGS:
        pieces, lines, done, line = [], [], 0, 1
        for match in re.finditer(rf"(?<![\w.$%@#!])(?P<op>{spelling.pattern})|{STRING}", text):
            new = spelling.respell(match) if match["op"] else None
            if new is not None:
                line += text.count("\n", done, match.start())
                lines.append(line)
                line += match[0].count("\n")
                lost_lines = "\n" * (match[0].count("\n") - new.count("\n"))
                pieces += [text[done : match.start()], new, lost_lines]
                done = match.end()
        if lines:
            text = "".join([*pieces, text[done:]])
            used.append(Upgraded(spelling.what, lines[0], len(lines)))
    return text, used


def _without_type_aliases(text: str) -> str:
    """Write them out, since the new spelling of an op often depends on its types."""
    aliases: dict[str, str] = {}

    def written_out(code: str) -> str:
        return _ALIAS_USE.sub(lambda use: aliases.get(use[0], use[0]), code)

    lines = []
    for line in text.split("\n"):
        if alias := _TYPE_ALIAS.fullmatch(line):
            if len(type := written_out(alias[2])) <= _LONGEST_ALIAS:
                aliases[alias[1]] = type
            lines.append(line)
        else:
            lines.append(written_out(line) if aliases else line)
    return "\n".join(lines)


def _renaming(old: str, new: str) -> Spelling:
    pattern = rf'{re.escape(old)}\b|"{re.escape(old)}"(?=\s*\()'
    return Spelling(f"{old} as {new}", pattern, lambda match: match[0].replace(old, new))


def _types(operands: str) -> list[str]:
    return split_list(operands[1:-1].partition(":")[2])


def _maps(loops: int, *picked: tuple[int, ...]) -> str:
    maps = (AffineMap(loops, tuple(map(Dim, results))) for results in picked)
    return f"indexing_maps = [{', '.join(map(str, maps))}]"


def _elementwise(match: re.Match[str]) -> str | None:
    kind, attributes = match["kind"], match["attributes"] or ""
    if kind.startswith("elemwise"):
        chosen = re.search(r"fun\s*=\s*#linalg\.\w+<(\w+)>", attributes)
        kind = chosen[1] if chosen else {"elemwise_unary": "exp", "elemwise_binary": "add"}[kind]
        others = (a for a in split_list(attributes.strip()[1:-1]) if "#linalg." not in a)
        attributes = f" {{{', '.join(filter(None, others))}}}"
    *inputs, output = (parse_type(t) for t in [*_types(match["ins"]), *_types(match["outs"])])
    if any(type.element != output.element for type in inputs[kind == "select" :]):
        return None  # These converted their operands, which linalg.elementwise does not.
    maps = ""
    if any(type.rank != output.rank for type in inputs):
        maps = " " + _maps(output.rank, *(tuple(range(t.rank)) for t in (*inputs, output)))
    return f"linalg.elementwise <{_KINDS.get(kind, kind)}>{maps}{attributes}{match['operands']}"


def _transposed_matmul(match: re.Match[str]) -> str:
    batch = (0,) if match["batch"] else ()
    m, n, k = range(len(batch), len(batch) + 3)
    left, right = ((k, m), (k, n)) if match["side"] == "a" else ((m, k), (n, k))
    maps = _maps(k + 1, *((*batch, *loops) for loops in (left, right, (m, n))))
    return f"linalg.{match['batch'] or ''}matmul {maps}"


def _map_with_init_argument(match: re.Match[str]) -> str | None:
    arguments = split_list(match["arguments"][1:-1]) if match["arguments"][1:-1].strip() else []
    if len(arguments) != (len(_types(match["ins"])) if match["ins"] else 0):
        return None
    init = f"%_init{match.start()}: {parse_type(_types(match['outs'])[0]).element}"
    return f"{match[0][:-1]}{', ' if arguments else ''}{init})"


def _output_shape(match: re.Match[str]) -> str | None:
    """Work each group's one dynamic size out of the source's size."""
    source, shape = match["source"], parse_type(match["type"]).shape
    if match["given"] and (None in shape or split_list(match["given"]) == list(map(str, shape))):
        return None
    groups = [list(map(int, re.findall(r"\d+", g))) for g in split_list(match["groups"][1:-1])]
    sizes, setup = [str(size) for size in shape], ""
    for position, group in enumerate(groups):
        dynamic = [axis for axis in group if axis < len(shape) and shape[axis] is None]
        if len(dynamic) > 1:
            return None
        for axis in dynamic:
            name = sizes[axis] = f"%_size{match.start()}_{axis}"
            rest = " * ".join(str(size or 1) for size in shape[group[0] : group[-1] + 1])
            setup += (
                f"{name}_axis = arith.constant {position} : index "
                f"{name}_all = {match['dialect']}.dim {source}, {name}_axis : {match['from']} "
                f"{name} = affine.apply affine_map<()[n] -> (n floordiv ({rest}))>()[{name}_all] "
            )
    head, tail = match[0][: match.end("groups") - match.start()], match["tail"]
    return f"{setup}{head} output_shape [{', '.join(sizes)}]{tail}"


def _converting_fill(match: re.Match[str]) -> str | None:
    old, new = parse_type(match["scalar"]), parse_type(parse_type(_types(match["outs"])[0]).element)
    if old == new or not all(type.is_float or type.is_integer for type in (old, new)):
        return None
    if old.is_float != new.is_float:
        cast = "fptosi" if old.is_float else "sitofp"
    elif "index" in (old.text, new.text):
        cast = "index_cast"
    else:
        cast = (("trunci", "extsi"), ("truncf", "extf"))[old.is_float][new.bits > old.bits]
    name = f"%_fill{match.start()}"
    return (
        f"{name} = arith.{cast} {match['value']} : {old} to {new} "
        f"{match['head']}({name} : {new}) outs{match['outs']}"
    )


def _init_tensor(match: re.Match[str]) -> str:
    return f"tensor.empty({', '.join(re.findall(_VALUE, match['sizes']))})"


def _both_types(match: re.Match[str]) -> str:
    memref = parse_type(match["type"])
    types = [memref, tensor_type(memref.shape, memref.element)]
    first, second = types if match["to"] == "tensor" else reversed(types)
    return f"{match['head']}{first} to {second}"


def _negative_widths(match: re.Match[str]) -> str | None:
    """The verifier rejects a negative literal, yet accepts the same width as a value."""
    names = {width: f"%_crop{match.start()}_{width}" for width in _NEGATIVE.findall(match["pads"])}
    setup = "".join(f"{name} = arith.constant -{width} : index " for width, name in names.items())
    pads = _NEGATIVE.sub(lambda width: names[width[1]], match["pads"])
    return f"{setup}{match['results']}{match['head']}{pads}" if names else None


def _generic_terminator(match: re.Match[str]) -> str:
    return f'"tf_device.return"({match["values"] or ""}) : ({match["types"] or ""}) -> ()'


SPELLINGS = (
    *(_renaming(old, new) for old, new in _RENAMED.items()),
    Spelling(
        "linalg.add, linalg.exp, linalg.elemwise_binary and their like as linalg.elementwise",
        rf"linalg\.(?P<kind>{_UNARY}|{_OTHERS}|elemwise_unary|elemwise_binary)"
        rf"{_ATTRIBUTES}{_OPERANDS}",
        _elementwise,
    ),
    Spelling(
        "linalg.elementwise kind=… as linalg.elementwise <…>",
        r"linalg\.elementwise(?P<gap>\s+)kind\s*=\s*#linalg\.elementwise_kind",
        lambda match: f"linalg.elementwise{match['gap']}",
    ),
    Spelling(
        "a transposed matmul as a matmul with indexing maps",
        r"linalg\.(?P<batch>batch_)?matmul_transpose_(?P<side>[ab])\b",
        _transposed_matmul,
    ),
    Spelling(
        "linalg.matmul_unsigned as a matmul that casts unsigned",
        r"linalg\.matmul_unsigned(?=\s*ins)",
        lambda _: "linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}",
    ),
    Spelling(
        "linalg.map with a block argument for its init",
        rf"linalg\.map\s*(?:ins\s*(?P<ins>{balanced(4)}))?\s*outs\s*(?P<outs>{balanced(4)})"
        rf"{_ATTRIBUTES}\s*(?P<arguments>{balanced(2)})",
        _map_with_init_argument,
    ),
    Spelling(
        "expand_shape with the output_shape that its type has",
        rf"{_RESULTS}(?P<dialect>tensor|memref)\.expand_shape\s+(?P<source>{_VALUE})\s*"
        rf"(?P<groups>\[[\d\s,\[\]]*\])(?:\s*output_shape\s*\[(?P<given>[^\]]*)\])?"
        rf"(?P<tail>{_ATTRIBUTES}\s*:\s*(?P<from>{_SHAPED})\s*into\s*(?P<type>{_SHAPED}))",
        _output_shape,
    ),
    Spelling(
        "a linalg.fill that converts its value as a cast and a fill",
        rf"(?P<head>{_RESULTS}?linalg\.fill{_ATTRIBUTES}\s*ins)\s*\(\s*(?P<value>{_VALUE})\s*:\s*"
        rf"(?P<scalar>\w+)\s*\)\s*outs\s*(?P<outs>{balanced(4)})",
        _converting_fill,
    ),
    Spelling(
        "linalg.init_tensor as tensor.empty",
        r"linalg\.init_tensor\s*\[(?P<sizes>[^\]]*)\]",
        _init_tensor,
    ),
    Spelling(
        "to_tensor and to_buffer with both types",
        rf"(?P<head>bufferization\.to_(?P<to>tensor|buffer)\s[^:]*:\s*)(?=memref)"
        rf"(?P<type>{_SHAPED})(?!\s*to\b)",
        _both_types,
    ),
    Spelling(
        "vector.splat as vector.broadcast",
        rf"vector\.splat\s+(?P<value>{_VALUE})\s*:\s*(?P<type>vector<(?:\d+x)*(?P<element>\w+)>)",
        lambda m: f"vector.broadcast {m['value']} : {m['element']} to {m['type']}",
    ),
    Spelling(
        "negative tensor.pad widths as constants",
        rf"{_RESULTS}(?P<head>tensor\.pad\s+{_VALUE}\s*(?:nofold\s*)?)"
        r"(?P<pads>low\s*\[[^\]]*\]\s*high\s*\[[^\]]*\])",
        _negative_widths,
    ),
    Spelling(
        "tf_device.return in generic form",
        rf"tf_device\.return\b(?: +(?P<values>{_VALUE}(?:\s*,\s*{_VALUE})*)\s*:\s*"
        r"(?P<types>[^\n}]+))?",
        _generic_terminator,
    ),
)
