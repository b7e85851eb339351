"""Seeded random programs on tensors: `program(seed)` gives the text of `@main` and its inputs.

Every backend must give *exactly* the same outputs. Integers wrap around, and floats are kept to
quarters between -4 and 4, so that no sum or product rounds, whatever its order.
"""

import math
from typing import NamedTuple

from ir.affine import AffineMap, Binary, Dim
from ir.editor import Editor
from passes.generic_text import picking
from tests.program_builder import INTEGER_OPS, Builder, is_float, listed

ELEMENTS = ("f32", "f32", "f32", "f64", "f16", "i8", "i32", "i32", "i64")
SIZES = (1, 2, 3, 4, 5, 7, 8, 13, 16, 33)
MAX_ELEMENTS = 4096
BUFFERIZE = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"


class Program(NamedTuple):
    text: str
    inputs: list


def program(seed, length=6, foralls=True):
    """Without `foralls`, on which IREE crashes, the same program has an `scf.for` for each."""
    builder = Builder(seed, foralls)
    for _ in range(length):
        grow(builder)
    return finish(builder)


def lowered(snapshot, pipeline):
    """The same program after some of MLIR's own passes."""
    if not pipeline:
        return snapshot
    editor = Editor(snapshot)
    editor.run_pipeline(f"builtin.module({pipeline})")
    return editor.finish()


def grow(b):
    pick = b.random.choice
    if b.pool and b.random.random() < 0.85:
        x = pick(b.pool[-3:])
    else:
        x = b.argument(
            [pick(SIZES[:8]) for _ in range(pick((0, 1, 2)))] + [pick(SIZES)], pick(ELEMENTS)
        )
    is_plain = x.rank == 0 or math.prod(x.shape) > MAX_ELEMENTS
    b.used.add(x)
    b.pool.append((elementwise if is_plain else pick(RULES))(b, x))


def finish(b):
    results = [x for x in b.pool if x not in b.used]
    types = ", ".join(str(x.type) for x in results)
    head = f"func.func @main({', '.join(map(str, b.arguments))}) -> ({types}) {{"
    end = f"return {', '.join(x.name for x in results)} : {types}"
    return Program("\n".join([head, *b.lines, end, "}"]), b.inputs)


def elementwise(b, x):
    order = b.random.sample(range(x.rank), x.rank)
    shape = [x.shape[order.index(loop)] for loop in range(x.rank)]
    axes = b.random.sample(range(x.rank), b.random.randint(0, x.rank))
    other, target = (
        b.like([shape[axis] for axis in axes], x.element),
        b.random.choice((x.element, *ELEMENTS[2:])),
    )

    def body():
        value = b.combined("%in0", "%in1", x.element)
        if x.rank and b.random.random() < 0.4:
            value = b.combined(value, b.index(b.random.randrange(x.rank), x.element), x.element)
        return b.converted(value, x.element, target)

    return b.mapped(
        [(x, picking(x.rank, order)), (other, picking(x.rank, axes))], shape, target, body
    )


def reduction(b, x):
    x = b.summable(x)
    kept = sorted(b.random.sample(range(x.rank), b.random.randrange(x.rank)))
    names = ("addf", "addf", "maximumf", "minnumf") if is_float(x.element) else INTEGER_OPS
    combiner = b.random.choice([name for name in names if name != "subi"])
    out = (b.filled([x.shape[axis] for axis in kept], x.element), picking(x.rank, kept))

    def body():
        term = b.combined("%in0", "%in0", x.element) if b.random.random() < 0.3 else "%in0"
        return [b.emit(f"arith.{combiner} {term}, %out0 : {x.element}")]

    return b.tamed_tensor(b.generic([(x, picking(x.rank, range(x.rank)))], [out], body)[0])


def argmax(b, x):
    axis = b.random.randrange(x.rank)
    kept = [n for n in range(x.rank) if n != axis]
    outs = [
        (b.filled([x.shape[n] for n in kept], element), picking(x.rank, kept))
        for element in (x.element, "i32")
    ]

    def body():
        wins = b.emit(
            f"arith.{'cmpf ogt' if is_float(x.element) else 'cmpi sgt'}, %in0, %out0 : {x.element}"
        )
        best = b.emit(f"arith.select {wins}, %in0, %out0 : {x.element}")
        return [best, b.emit(f"arith.select {wins}, {b.index(axis, 'i32')}, %out1 : i32")]

    best, where = b.generic([(x, picking(x.rank, range(x.rank)))], outs, body)
    b.pool.append(best)
    return where


def matmul(b, x):
    x = b.summable(x)
    *batch, m, k = b.factors(math.prod(x.shape), b.random.choice((2, 2, 3)))
    n, name = b.random.choice(SIZES[:8]), "batch_matmul" if batch else "matmul"
    left, right = b.reshaped(x, [*batch, m, k]), b.like([*batch, k, n], x.element)
    out = b.filled([*batch, m, n], "i32" if x.element == "i8" else x.element)
    text = f"linalg.{name} ins({left.name}, {right.name} : {left.type}, {right.type}) outs({out}) -> {{type}}"
    return b.tamed_tensor(b.define(out.shape, out.element, text))


def convolution(b, x):
    x = b.summable(x)
    height, width, channels = b.factors(math.prod(x.shape), 3)
    image = b.reshaped(x, [1, height, width, channels])
    stride, dilation = b.random.choice((1, 2)), b.random.choice((1, 1, 2))
    window = [b.random.randint(1, min(3, (size - 1) // dilation + 1)) for size in (height, width)]
    sizes = [
        (size - (w - 1) * dilation - 1) // stride + 1
        for size, w in zip((height, width), window, strict=True)
    ]
    name, extra = b.random.choice(
        [
            ("conv_2d_nhwc_hwcf", [channels, 3]),
            ("depthwise_conv_2d_nhwc_hwc", [channels]),
            ("pooling_nhwc_max", []),
        ]
    )
    weights = b.like(window + extra, x.element) if extra else b.empty(window, x.element)
    out = b.filled([1, *sizes, (extra or [channels])[-1]], x.element)
    steps = f"{{strides = dense<{stride}> : tensor<2xi64>, dilations = dense<{dilation}> : tensor<2xi64>}}"
    text = f"linalg.{name} {steps} ins({image.name}, {weights.name} : {image.type}, {weights.type}) outs({out}) -> {{type}}"
    return b.tamed_tensor(b.define(out.shape, out.element, text))


def strided_read(b, x):
    half, size = Binary("floordiv", Dim(0), 2), x.shape[0]
    first, size = b.random.choice([(half, 2 * size), (Binary("*", Dim(0), 2), (size + 1) // 2)])
    map = AffineMap(x.rank, (first, *(Dim(n) for n in range(1, x.rank))))
    return b.mapped([(x, map)], [size, *x.shape[1:]], x.element, lambda: "%in0")


def reshape(b, x):
    return b.reshaped(
        x, b.factors(math.prod(x.shape), b.random.choice([n for n in (1, 2, 3) if n != x.rank]))
    )


def extract_slice(b, x):
    sizes, text = b.window(x.shape)
    return b.define(sizes, x.element, f"tensor.extract_slice {x.name}{text} : {x.type} to {{type}}")


def insert_slice(b, x):
    sizes, text = b.window(x.shape)
    part = b.like(sizes, x.element)
    if b.random.random() < 0.5:
        b.used.discard(x)  # The old value is returned too, so the insert cannot be in place.
    return b.define(
        x.shape,
        x.element,
        f"tensor.insert_slice {part.name} into {x.name}{text} : {part.type} into {{type}}",
    )


def pad(b, x):
    low, high = ([b.random.randrange(3) for _ in x.shape] for _ in range(2))
    indices = ", ".join(f"%i{n}: index" for n in range(x.rank))
    body = f"{{ ^bb0({indices}): tensor.yield {b.constant(3, x.element)} : {x.element} }}"
    shape = list(map(sum, zip(low, x.shape, high, strict=True)))
    return b.define(
        shape,
        x.element,
        f"tensor.pad {x.name} low{listed(low)} high{listed(high)} {body} : {x.type} to {{type}}",
    )


def concat(b, x):
    axis, other = b.random.randrange(x.rank), b.like(x.shape, x.element)
    shape = [size * (1 + (n == axis)) for n, size in enumerate(x.shape)]
    return b.define(
        shape,
        x.element,
        f"tensor.concat dim({axis}) {x.name}, {other.name} : ({x.type}, {x.type}) -> {{type}}",
    )


def gather(b, x):
    shape = [b.random.choice(SIZES[:6]), *x.shape[1:]]

    def body():
        row = b.emit(f"arith.remui %in0, {b.constant(x.shape[0], 'i32')} : i32")
        indices = [b.emit(f"arith.index_cast {row} : i32 to index")]
        indices += [b.emit(f"linalg.index {axis} : index") for axis in range(1, x.rank)]
        return b.emit(f"tensor.extract {x.name}{listed(indices)} : {x.type}")

    return b.mapped([(b.like(shape[:1], "i32"), picking(x.rank, [0]))], shape, x.element, body)


def pack(b, x):
    axis, tile = b.random.randrange(x.rank), b.random.choice((2, 3, 4))
    out = b.empty(
        [-(-size // tile) if n == axis else size for n, size in enumerate(x.shape)] + [tile],
        x.element,
    )
    layout = f"inner_dims_pos = [{axis}] inner_tiles = [{tile}]"
    padding = f"padding_value({b.constant(1, x.element)} : {x.element})"
    packed = b.define(
        out.shape,
        x.element,
        f"linalg.pack {x.name} {padding} {layout} into {out.name} : {x.type} -> {{type}}",
    )
    if x.rank < 3 and b.random.random() < 0.5:
        return packed
    changed = b.mapped(
        [packed], packed.shape, x.element, lambda: b.combined("%in0", "%in0", x.element)
    )
    plain = b.empty(x.shape, x.element)
    return b.define(
        x.shape,
        x.element,
        f"linalg.unpack {changed.name} {layout} into {plain.name} : {changed.type} -> {{type}}",
    )


def tiled_loop(b, x):
    """Tiles along one axis, the last of which may be short."""
    axis, step, other = (
        b.random.randrange(x.rank),
        b.random.choice((1, 2, 3, 4)),
        b.like(x.shape, x.element),
    )
    result, i, carried, size = x._replace(name=b.fresh()), b.fresh(), b.fresh(), x.shape[axis]
    start = b.random.choice((other, b.empty(x.shape, x.element)))
    is_parallel = b.random.random() < 0.5 and b.foralls
    if is_parallel:
        head = f"scf.forall ({i}) = (0) to ({size}) step ({step}) shared_outs"
    else:
        low, high, stride = (b.constant(n, "index") for n in (0, size, step))
        head = f"scf.for {i} = {low} to {high} step {stride} iter_args"
    b.lines.append(f"{result.name} = {head}({carried} = {start.name}) -> ({x.type}) {{")
    length = b.emit(f"affine.min affine_map<(d0) -> ({step}, {size} - d0)>({i})")
    offsets = [i if n == axis else 0 for n in range(x.rank)]
    sizes = [length if n == axis else size for n, size in enumerate(x.shape)]
    where = f"{listed(offsets)} {listed(sizes)} {listed([1] * x.rank)}"
    shape, whole = (
        [None if size == length else size for size in sizes],
        picking(x.rank, range(x.rank)),
    )
    *ins, out = [
        (
            b.define(
                shape, x.element, f"tensor.extract_slice {name}{where} : {x.type} to {{type}}"
            ),
            whole,
        )
        for name in (x.name, other.name, carried)
    ]
    (tile,) = b.generic(ins, [out], lambda: [b.combined("%in0", "%in1", x.element)])
    insert = f"insert_slice {tile.name} into {carried}{where} : {tile.type} into {x.type}"
    if is_parallel:
        b.lines.append(f"scf.forall.in_parallel {{ tensor.parallel_{insert} }} }}")
    else:
        b.lines.append(f"scf.yield {b.emit(f'tensor.{insert}')} : {x.type} }}")
    return result


def branch(b, x):
    flag = b.emit(f"tensor.extract {b.argument([], 'i32').name}[] : tensor<i32>")
    result, other = x._replace(name=b.fresh()), b.like(x.shape, x.element)
    b.lines.append(
        f"{result.name} = scf.if {b.emit(f'arith.trunci {flag} : i32 to i1')} -> ({x.type}) {{"
    )
    changed = b.mapped(
        [x, other], x.shape, x.element, lambda: b.combined("%in0", "%in1", x.element)
    )
    b.lines.append(f"scf.yield {changed} }} else {{ scf.yield {other} }}")
    return result


def repeat(b, x):
    """Two carried tensors that change places at every turn."""
    other, name = b.like(x.shape, x.element), b.fresh()
    first, second = x._replace(name=b.fresh()), x._replace(name=b.fresh())
    low, high, step = (b.constant(n, "index") for n in (0, b.random.randrange(4), 1))
    carried = f"iter_args({first.name} = {x.name}, {second.name} = {other.name})"
    b.lines.append(
        f"{name}:2 = scf.for {b.fresh()} = {low} to {high} step {step} {carried} -> ({x.type}, {x.type}) {{"
    )
    changed = b.mapped(
        [first, second], x.shape, x.element, lambda: b.combined("%in0", "%in1", x.element)
    )
    b.lines.append(f"scf.yield {second.name}, {changed.name} : {x.type}, {x.type} }}")
    return x._replace(name=f"{name}#{b.random.randrange(2)}")


RULES = [
    *(
        elementwise,
        elementwise,
        elementwise,
        reduction,
        reduction,
        argmax,
        matmul,
        convolution,
        strided_read,
    ),
    *(
        reshape,
        extract_slice,
        insert_slice,
        pad,
        concat,
        gather,
        pack,
        tiled_loop,
        tiled_loop,
        branch,
        repeat,
    ),
]
