"""Small programs of many kinds, each with random sizes and element types."""

import math
from random import Random

from benchmarks.mutants.builder import Builder, Tensor

_SQUARED_DISTANCE = ("arith.subf %in0, %in1", "arith.mulf %s0, %s0")


def _builder(rng: Random, **sizes: int | None) -> Builder:
    """Rows `i`, at times dynamic and at times as many as the columns `j`."""
    element = rng.choice(["f32"] * 5 + ["f64", "f16", "bf16"])
    columns = rng.choice([12, 18, 24, 30, 48])
    rows = rng.choice([None, 6, 9, columns, columns])
    return Builder(element, **{"i": rows, "j": columns, **sizes})


def _softmax(b: Builder, x: Tensor) -> Tensor:
    peak = b.map([x], "arith.maximumf %in0, %out0", into=b.filled("i", -math.inf))
    powers = b.map([x, peak], "arith.subf %in0, %in1", "math.exp %s0")
    return b.map([powers, b.sum([powers], "i")], "arith.divf %in0, %in1")


def layer_norm_of(b: Builder, x: Tensor, scale: Tensor) -> Tensor:
    mean = b.mean([x], "i")
    variance = b.mean([x, mean], "i", *_SQUARED_DISTANCE)
    spread = b.map([variance], f"arith.addf %in0, {b.constant(1e-3)}", "math.sqrt %s0")
    steps = "arith.subf %in0, %in1", "arith.divf %s0, %in2", "arith.mulf %s1, %in3"
    return b.map([x, mean, spread, scale], *steps)


def var_mean(rng: Random) -> str:
    b = _builder(rng)
    x = b.argument("ij")
    mean = b.mean([x], "i")
    return b.finish(b.mean([x, mean], "i", *_SQUARED_DISTANCE), mean)


def long_variance(rng: Random) -> str:
    b = Builder(rng.choice(["f32", "f32", "f64"]), i=4, j=rng.choice([2400, 9600, 48000]))
    x = b.argument(rng.choice(["ij", "ji"]))
    return b.finish(b.mean([x, b.mean([x], "i")], "i", *_SQUARED_DISTANCE))


def softmax(rng: Random) -> str:
    b = _builder(rng)
    return b.finish(_softmax(b, b.argument("ij")))


def layer_norm(rng: Random) -> str:
    b = _builder(rng)
    return b.finish(layer_norm_of(b, b.argument("ij"), b.argument("j")))


def dense_layer(rng: Random) -> str:
    size = rng.choice([12, 24])
    b = _builder(rng, j=size, k=rng.choice([size, 36]), i=rng.choice([size, None]))
    x, weights, bias = b.argument("ik"), b.argument("kj"), b.argument("j")
    product = b.named("linalg.matmul", [x, weights], b.filled("ij", 0))
    shifted = b.map([product, bias], "arith.subf %in0, %in1")
    return b.finish(b.map([shifted], f"arith.maximumf %in0, {b.constant(0)}"))


def attention(rng: Random) -> str:
    b = _builder(rng, i=12, j=12, k=rng.choice([6, 12]))
    queries, keys, values = b.argument("ik"), b.argument("jk"), b.argument("jk")
    scores = b.sum([queries, keys], "ij", "arith.mulf %in0, %in1")
    scaled = b.map([scores], f"arith.divf %in0, {b.constant(math.sqrt(b.sizes['k'] or 0))}")
    return b.finish(b.sum([_softmax(b, scaled), values], "ik", "arith.mulf %in0, %in1"))


def convolution(rng: Random) -> str:
    b = _builder(rng, n=1, h=10, o=8, p=4, w=3, q=2, c=rng.choice([3, 6]), f=6)
    image, kernel = b.argument("nhhc"), b.argument("wwcf")
    features = b.named("linalg.conv_2d_nhwc_hwcf", [image, kernel], b.filled("noof", 0))
    pooling = "linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>}"
    return b.finish(b.named(pooling, [features, b.empty("qq")], b.filled("nppf", -math.inf)))


def stencil(rng: Random) -> str:
    size = rng.choice([6, 12, 18])
    b = _builder(rng, i=size, j=size, h=size + 3)
    grid, tile = b.argument("hh"), b.tensor("ij")

    def shifted(row: int, column: int) -> Tensor:
        where = f"[{row}, {column}] [{size}, {size}] [1, 1]"
        text = f"tensor.extract_slice {grid.name}{where} : {grid.type} to {tile.type}"
        return tile._replace(name=b.emit(text))

    total = b.map([shifted(0, 1), shifted(2, 1)], "arith.addf %in0, %in1")
    steps = f"arith.divf %in0, {b.constant(2)}", "arith.subf %s0, %in1"
    return b.finish(b.map([total, shifted(1, 1)], *steps))


def quantised_matmul(rng: Random) -> str:
    b = Builder("i32", i=12, j=12, k=rng.choice([12, 48]))
    left, right, zero = b.argument("ik", "i8"), b.argument("kj", "i8"), b.argument("j")
    product = b.named("linalg.matmul", [left, right], b.filled("ij", 0))
    steps = "arith.subi %in0, %in1", f"arith.divsi %s0, {b.constant(rng.choice([3, 100]))}"
    return b.finish(b.map([product, zero], *steps))


def mixed_precision_matmul(rng: Random) -> str:
    narrow = rng.choice(["f16", "bf16"])
    b = Builder("f32", i=12, j=12, k=rng.choice([96, 240]))
    left, right = b.argument("ik", narrow), b.argument("kj", narrow)
    product = b.named("linalg.matmul", [left, right], b.filled("ij", 0))
    rounded = b.map([product], f"arith.truncf %in0 : f32 to {narrow}", into=b.empty("ij", narrow))
    return b.finish(rounded)


def classifier(rng: Random) -> str:
    """An integer result that depends on rounded sums, and so on near ties."""
    b = _builder(rng, i=48, j=12, k=12)
    t = b.element
    scores = b.sum([b.argument("ik"), b.argument("jk")], "ij", "arith.mulf %in0, %in1")
    body = [
        "%index = linalg.index 1 : index",
        "%place = arith.index_cast %index : index to i32",
        f"%better = arith.cmpf ogt, %in0, %out0 : {t}",
        f"%best = arith.select %better, %in0, %out0 : {t}",
        "%where = arith.select %better, %place, %out1 : i32",
        f"linalg.yield %best, %where : {t}, i32",
    ]
    inits = [b.filled("i", -math.inf), b.filled("i", 0, "i32")]
    return b.finish(b.generic([scores], inits, body)[1])


def embedding_bag(rng: Random) -> str:
    b = _builder(rng, j=12, k=6, v=rng.choice([11, 50]))
    ids, table = b.argument("ij", "i64"), b.argument("vk")
    lookup = [
        "arith.index_cast %in0 : i64 to index",
        "linalg.index 2 : index",
        f"tensor.extract {table.name}[%s0, %s1] : {table.type}",
    ]
    return b.finish(b.mean([b.map([ids], *lookup, into=b.empty("ijk"))], "ik"))


def divergence(rng: Random) -> str:
    """Defined on positive inputs only."""
    b = _builder(rng)
    p, q = b.argument("ij"), b.argument("ij")
    ratios = b.map([p, q], "math.log %in0", "math.log %in1", "arith.subf %s0, %s1")
    return b.finish(b.mean([p, ratios], "i", "arith.mulf %in0, %in1"))


def adam_step(rng: Random) -> str:
    b = _builder(rng)
    weights, gradient, second = (b.argument("ij") for _ in range(3))
    decay, rest = b.constant(0.75), b.constant(0.25)
    steps = "arith.mulf %in0, %in0", f"arith.mulf %s0, {rest}", f"arith.mulf %in1, {decay}"
    updated = b.map([gradient, second], *steps, "arith.addf %s1, %s2")
    move = b.map([gradient, updated], "math.sqrt %in1", "arith.divf %in0, %s0")
    steps = f"arith.divf %in1, {b.constant(10)}", "arith.subf %in0, %s0"
    return b.finish(b.map([weights, move], *steps), updated)


PROGRAMS = (
    var_mean,
    long_variance,
    softmax,
    layer_norm,
    dense_layer,
    attention,
    convolution,
    stencil,
    quantised_matmul,
    mixed_precision_matmul,
    classifier,
    embedding_bag,
    divergence,
    adam_step,
)
