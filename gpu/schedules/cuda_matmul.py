"""A matrix product in CUDA, tiled through shared memory.

A block owns 64x64 results and a thread 4x4 of them, in registers. Slab by slab along the depth, the
threads fetch both factors together, so each element is loaded once per block.
"""

from gpu.codegen.combiners import Combiner
from gpu.recorder import Recorder
from gpu.schedules.loops import ceil_div, extent, index_type
from gpu.schedules.matmul import Matmul, Side, number_type
from gpu.schedules.stage import Stage

THREADS_ACROSS = 16
EACH = 4
SIDE = THREADS_ACROSS * EACH
SLAB = 16
BLOCK = THREADS_ACROSS**2
_UNROLL = "#pragma unroll"
_FUSED = {"float": "fmaf", "double": "fma"}


def multiply_on_cuda(matmul: Matmul, recorder: Recorder) -> None:
    reduction, rows, columns = matmul.reduction, matmul.rows, matmul.columns
    stage = Stage(reduction, recorder, matmul.kept)
    type, index = number_type(stage), index_type(reduction)
    down, across = ceil_div(rows.size, SIDE), ceil_div(columns.size, SIDE)
    depth = extent(reduction, matmul.depth)
    a, b = f"left[k][y + i * {THREADS_ACROSS}]", f"right[k][x + j * {THREADS_ACROSS}]"
    add = stage.accumulators[0].partial
    if matmul.is_f16:
        product = matmul.f16_step("slab[i][j]", a, b)
    elif type in _FUSED:
        product = f"{_FUSED[type]}({a}, {b}, slab[i][j])"
    else:  # NVRTC has no -fwrapv, so integers must be made to wrap around.
        product = add.combine("slab[i][j]", Combiner("arith.muli", add.element).combine(a, b))
    start, total = f"-({type})0", add.combine("sums[i][j]", "slab[i][j]")
    if matmul.is_in_order:
        start, total = "sums[i][j]", "slab[i][j]"
    body = [
        "// One column of padding puts the elements of a column in different banks.",
        f"__shared__ {type} left[{SLAB}][{SIDE + 1}], right[{SLAB}][{SIDE + 1}];",
        f"const int x = threadIdx.x % {THREADS_ACROSS}, y = threadIdx.x / {THREADS_ACROSS};",
        f"const {index} block = blockIdx.x, batch = block / {down * across};",
        f"const {index} top = block / {across} % {down} * {SIDE};",
        f"const {index} first = block % {across} * {SIDE};",
        f"{type} sums[{EACH}][{EACH}], slab[{EACH}][{EACH}];",
        *_each_result([f"sums[i][j] = -({type})0;"]),
        f"for ({index} from = 0; from < {depth}; from += {SLAB}) {{",
        *_fetch(matmul, stage, "left", rows, "top", f"-({type})0"),
        *_fetch(matmul, stage, "right", columns, "first", "0"),
        "__syncthreads();",
        *_each_result([f"slab[i][j] = {start};"]),
        *[_UNROLL, f"for (int k = 0; k < {SLAB}; k++) {{"],
        *_each_result([f"slab[i][j] = {product};"]),
        "}",
        *_each_result([f"sums[i][j] = {total};"]),
        "__syncthreads();",
        "}",
        *_each_result(
            [
                f"const {index} row = top + y + i * {THREADS_ACROSS}, "
                f"column = first + x + j * {THREADS_ACROSS};",
                f"if (row < {rows.size} && column < {columns.size}) {{",
                *matmul.write(stage, "sums[i][j]", "row", "column"),
                "}",
            ]
        ),
    ]
    summary = f"A block computes {SIDE}x{SIDE} results, and a thread {EACH}x{EACH}."
    stage.launch(summary, body, extent(reduction, matmul.batch) * down * across, BLOCK)


def _fetch(
    matmul: Matmul, stage: Stage, panel: str, side: Side, first: str, padding: str
) -> list[str]:
    """Neighbouring threads fetch neighbours in memory, whichever way the factor lies."""
    n, k = f"at % {SIDE}", f"at / {SIDE}"
    if side.is_dense_in_depth:
        n, k = f"at / {SLAB}", f"at % {SLAB}"
    ranges = (matmul.batch, "batch"), (side.loops, f"{first} + n"), (matmul.depth, "from + k")
    lines, value = matmul.fetch(stage, side, matmul.place(side, *ranges))
    return [
        _UNROLL,
        f"for (int turn = 0; turn < {SLAB * SIDE // BLOCK}; turn++) {{",
        f"const int at = turn * {BLOCK} + threadIdx.x, n = {n}, k = {k};",
        f"if ({first} + n < {side.size} && from + k < {extent(matmul.reduction, matmul.depth)}) {{",
        *lines,
        f"{panel}[k][n] = {value};",
        "} else {",
        f"{panel}[k][n] = {padding};",
        "}",
        "}",
    ]


def _each_result(lines: list[str]) -> list[str]:
    loops = [f"for (int {name} = 0; {name} < {EACH}; {name}++) {{" for name in "ij"]
    return [_UNROLL, loops[0], _UNROLL, loops[1], *lines, "}", "}"]
