"""Modules of any number of ops."""

from random import Random

_BINARY = ("arith.addf", "arith.mulf", "arith.subf")
_GENERIC = """%v{n} = linalg.generic
    {{indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]}}
    ins({a}, {b} : {type}, {type}) outs(%v0 : {type}) {{
  ^bb0(%a: {element}, %b: {element}, %out: {element}):
    %r = {name} %a, %b : {element}
    linalg.yield %r : {element}
}} -> {type}"""
WHOLE, _TILE = "tensor<64xf32>", "tensor<8xf32>"


def tangle(ops, seed=0, *, element="f32", prefix="v", insert=False, generic=False, fastmath=""):
    """A chain in which each op also reads one of the few before it."""
    rng, type = Random(seed), f"tensor<64x{element}>"
    count = ops // 3 if generic else ops
    names, lines = ["%v0"], []
    for n in range(1, count):
        name, a, b = rng.choice(_BINARY), names[-1], rng.choice(names[-5:])
        plain = f"%v{n} = {name} {a}, {b} {fastmath} : {type}"
        fields = {"n": n, "a": a, "b": b, "name": name, "type": type, "element": element}
        lines.append(_GENERIC.format(**fields) if generic else plain)
        names.append(f"%v{n}")
        if insert and n == count // 2:
            lines.append(f"%new = math.exp %v{n} : {type}")
            names[-1] = "%new"
    head = f"#id = affine_map<(i) -> (i)>\nfunc.func @chain(%v0: {type}) -> {type} {{"
    text = "\n".join([head, *lines, f"return {names[-1]} : {type}", "}"])
    return text.replace("%v", f"%{prefix}")


def repeated(piece, count, type=WHOLE):
    """`piece(n)` makes `%v{n + 1}` from `%v{n}`. It may use `%x`, `%empty` and `%one`."""
    lines = [
        f"func.func @chain(%x: {type}, %v0: {type}) -> {type} {{",
        f"%empty = tensor.empty() : {type}",
        f"%one = arith.constant dense<1.0> : {type}",
        *map(piece, range(count)),
        f"return %v{count} : {type}",
    ]
    return "\n".join([*lines, "}", ""])


def sums(n):
    """`canonicalize` removes one in ten."""
    name, other = ("addf", "%x") if n % 10 != 9 else ("mulf", "%one")
    return f"%v{n + 1} = arith.{name} %v{n}, {other} : {WHOLE}"


def link(n):
    return _map(f"%v{n + 1}", f"%v{n}", "%x")


def blocked(n):
    """Three ops in an order that compute-at cannot lower."""
    inlined, blocker = _map(f"%a{n}", f"%v{n}", at=1), _map(f"%b{n}", f"%v{n}")
    return "\n".join([inlined, blocker, _map(f"%v{n + 1}", f"%a{n}", f"%b{n}")])


def nest(n):
    """A producer, a loop and a consumer."""
    return f"""{_map(f"%p{n}", "%x")}
    %r{n} = scf.forall (%i) = (0) to (64) step (8) shared_outs(%o = %empty) -> {WHOLE} {{
      %s = tensor.extract_slice %p{n}[%i] [8] [1] : {WHOLE} to {_TILE}
      %t = tensor.extract_slice %v{n}[%i] [8] [1] : {WHOLE} to {_TILE}
      {_map("%m", "%s", "%t", type=_TILE, into="%t")}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %m into %o[%i] [8] [1] : {_TILE} into {WHOLE}
      }}
    }}
    {_map(f"%v{n + 1}", f"%r{n}")}"""


def padded(n):
    """A pad that crops one end and extends the other."""
    return f"""%cut{n} = arith.constant -1 : index
    %fill{n} = arith.constant 0.0 : f32
    %p{n} = tensor.pad %v{n} low[%cut{n}] high[1] {{
      ^bb0(%i: index):
        tensor.yield %fill{n} : f32
    }} : {WHOLE} to {WHOLE}
    %v{n + 1} = arith.addf %p{n}, %x : {WHOLE}"""


def stablehlo(n):
    return f"%v{n + 1} = stablehlo.add %v{n}, %x : {WHOLE}"


def update(n):
    """An optimiser's step on a global of its own, which can be done in place."""
    return f"""util.global private mutable @w{n} = dense<1.0> : {WHOLE}
    func.func @train{n}(%x: {WHOLE}) {{
      %old = util.global.load @w{n} : {WHOLE}
      %new = call @update{n}(%old, %x) : ({WHOLE}, {WHOLE}) -> {WHOLE}
      util.global.store %new, @w{n} : {WHOLE}
      return
    }}
    func.func private @update{n}(%w: {WHOLE}, %x: {WHOLE}) -> {WHOLE} {{
      {_map("%new", "%w", "%x", into="%w")}
      return %new : {WHOLE}
    }}
    """


def _map(result, *inputs, type=WHOLE, into="%empty", at=0):
    op = "negf" if len(inputs) == 1 else "addf"
    ins = f"{', '.join(inputs)} : {', '.join([type] * len(inputs))}"
    position = f" {{irwb.compute_at = {at}}}" if at else ""
    return f"{result} = linalg.map {{ arith.{op} }} ins({ins}) outs({into} : {type}){position}"
