import pytest

from ir.listing import listing
from ir.load import parse
from workbench.draw.describe import describe
from workbench.draw.notes import notes_on

T, V = "tensor<4x8xf32>", "tensor<8xf32>"


def generic(maps, kinds, ins, out, body):
    maps = ", ".join(f"affine_map<(i, j) -> ({results})>" for results in maps)
    types = {"%t": T, "%v": V, "%u": "tensor<8x4xf32>"}
    arguments = ", ".join(f"%{name}: f32" for name in "ab"[: len(ins)])
    return f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = ["{kinds}", "parallel"]}}
        ins({", ".join(ins)} : {", ".join(types[name] for name in ins)}) outs({out} : {types[out]}) {{
      ^bb0({arguments}, %out: f32):
        {body}
    }} -> {types[out]}"""


def steps(*ops):
    lines = [f"%{n} = {op} : f32" for n, op in enumerate(ops)]
    return "\n".join([*lines, f"linalg.yield %{len(ops) - 1} : f32"])


def last_op(text):
    snapshot = parse(f"""func.func @f(%t: {T}, %v: {V}, %u: tensor<8x4xf32>, %n: index) {{
      %two = arith.constant 2.0 : f32
      %c3 = arith.constant 3 : index
      {text}
      return
    }}""")
    return snapshot.root.body.first.body.terminator.previous, listing(snapshot)


@pytest.mark.parametrize(
    ("op", "title", "detail"),
    [
        (generic(["i, j", "j"], "reduction", ["%t"], "%v", steps("arith.addf %out, %a")), "reduce add", "4x8 → 8"),
        (generic(["i, j", "j", "j"], "reduction", ["%t", "%v"], "%v", steps("arith.subf %a, %b", "arith.mulf %0, %0", "arith.maximumf %1, %out")), "reduce max (a−b)²", "4x8, 8 → 8"),
        (generic(["i, j", "j", "i, j"], "parallel", ["%t", "%v"], "%t", steps("arith.subf %b, %two", "arith.subf %a, %0")), "map a−(b−2)", "4x8, 8 → 4x8"),
        (generic(["i, j", "i, j"], "parallel", ["%t"], "%t", steps("math.exp %a", *(f"arith.addf %{n}, %{n}" for n in range(40)))), "map exp, add", "4x8 f32"),
        (generic(["j, i", "i, j"], "parallel", ["%u"], "%t", "linalg.yield %a : f32"), "transpose [1,0]", "8x4 → 4x8"),
        (f"linalg.transpose ins(%u : tensor<8x4xf32>) outs(%t : {T}) permutation = [1, 0]", "transpose [1,0]", "8x4 → 4x8"),
        (generic(["3 - i, j", "i, j"], "parallel", ["%t"], "%t", "linalg.yield %a : f32"), "copy, reindexed", "4x8 f32"),
        (generic(["0, j", "i, j"], "parallel", ["%t"], "%t", "linalg.yield %a : f32"), "broadcast", "4x8 f32"),
        (generic(["j", "i, j"], "parallel", ["%v"], "%t", "linalg.yield %a : f32"), "broadcast", "8 → 4x8"),
        (f"linalg.fill ins(%two : f32) outs(%v : {V}) -> {V}", "fill 2", "8 f32"),
        (f"arith.extf %v : {V} to tensor<8xf64>", "extf", "8 f32 → f64"),
        (f"tensor.extract_slice %t[%n, %c3] [2, 2] [1, 1] : {T} to tensor<2x2xf32>", "slice at [%arg3,3]", "4x8 → 2x2"),
        ("arith.subi %c3, %n : index", "subi 3, _", "index"),
        ("scf.for %i = %c3 to %n step %c3 {}", "for %arg4 = 3 to %arg3 step 3", ""),
        (f'"their.op"(%v, %two) : ({V}, f32) -> memref<?xf32>', "their.op 2", "8 → memref ?"),
    ],
)  # fmt: skip
def test_a_label_says_what_the_op_does(op, title, detail):
    assert describe(*last_op(op)) == (title, detail)


def test_a_pad_shows_the_class_of_each_dimension():
    op, text = last_op(f"""tensor.pad %t low[1, %n] high[0, 2] {{
      ^bb0(%i: index, %j: index):
        tensor.yield %two : f32
    }} : {T} to tensor<5x?xf32>""")
    assert describe(op, text).title == "pad low[1,%arg3] high[0,2]"
    assert notes_on(op) == ["dims: iteration, symbolic"]


def test_marks_that_passes_leave_are_noted():
    op, _ = last_op("math.exp %two {irwb.compute_at = 1 : i64, my.flag} : f32")
    assert notes_on(op) == ["irwb.compute_at = 1", "my.flag"]
