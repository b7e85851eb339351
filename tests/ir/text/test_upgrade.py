import pytest

from ir.errors import InputError
from ir.load import parse

T = "tensor<4x4xf32>"
TWO = f"ins(%a, %a : {T}, {T})\n outs(%a : {T}) -> {T}"
ONE = f"ins(%a : {T}) outs(%a : {T}) -> {T}"
MAPS = "indexing_maps = [affine_map<(m, n, k) -> ({})>, affine_map<(m, n, k) -> ({})>, affine_map<(m, n, k) -> (m, n)>]"
PACK = f"pack %a inner_dims_pos = [0] inner_tiles = [2] into %p : {T} -> tensor<2x4x2xf32>"
PAD = "{ ^bb0(%i: index, %j: index): tensor.yield %s : f32 } : " + f"{T} to tensor<3x4xf32>"
EXPAND = f": {T} into tensor<2x2x4xf32>"


def program(line):
    return f"""func.func @f(%a: {T}, %p: tensor<2x4x2xf32>, %s: f32, %h: f16, %m: memref<4xf32>, %d: tensor<?xf32>) {{
    // linalg.add in a comment, and in a string, stays as it is.
    "user.say"() {{text = "tensor.pack"}} : () -> ()
    {line}
    return
}}"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"%0 = linalg.sub {TWO}", f"%0 = linalg.elementwise <sub> {TWO}"),
        (f"%0 = linalg.max {{tag}} {TWO}", f"%0 = linalg.elementwise <max_signed> {{tag}} {TWO}"),
        (f"%0 = linalg.add {{a = {{b}}}} {TWO}", f"%0 = linalg.elementwise <add> {{a = {{b}}}} {TWO}"),
        (f"%0 = linalg.exp {ONE}", f"%0 = linalg.elementwise <exp> {ONE}"),
        (f"%0 = linalg.elemwise_binary {TWO}", f"%0 = linalg.elementwise <add> {TWO}"),
        (f"%0 = linalg.elemwise_unary {{fun = #linalg.unary_fn<abs>}} {ONE}", f"%0 = linalg.elementwise <abs> {ONE}"),
        (f"%0 = linalg.elementwise kind=#linalg.elementwise_kind<mul> {TWO}", f"%0 = linalg.elementwise <mul> {TWO}"),
        (
            f"%0 = linalg.mul ins(%a, %s : {T}, f32) outs(%a : {T}) -> {T}",
            "%0 = linalg.elementwise <mul> indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>,"
            f"affine_map<(i, j) -> (i, j)>] ins(%a, %s : {T}, f32) outs(%a : {T}) -> {T}",
        ),
        (f"%0 = linalg.matmul_transpose_a {TWO}", f"%0 = linalg.matmul {MAPS.format('k, m', 'k, n')} {TWO}"),
        (f"%0 = linalg.matmul_transpose_b {TWO}", f"%0 = linalg.matmul {MAPS.format('m, k', 'n, k')} {TWO}"),
        (f"%0 = tensor.{PACK}", f"%0 = linalg.{PACK}"),
        ("%0 = arith.maxf %s, %s : f32", "%0 = arith.maximumf %s, %s : f32"),
        ("%0 = linalg.init_tensor [2, 3] : tensor<2x3xf32>", "%0 = tensor.empty() : tensor<2x3xf32>"),
        ("%0 = bufferization.to_tensor %m : memref<4xf32>", "%0 = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>"),
        ("%0 = bufferization.to_memref %a : memref<4x4xf32>", f"%0 = bufferization.to_buffer %a : {T} to memref<4x4xf32>"),
        ("%0 = vector.splat %s : vector<4xf32>", "%0 = vector.broadcast %s : f32 to vector<4xf32>"),
        (f"%0 = tensor.expand_shape %a [[0, 1], [2]] {EXPAND}", f"%0 = tensor.expand_shape %a [[0, 1], [2]] output_shape [2, 2, 4] {EXPAND}"),
        (
            "%0 = tensor.expand_shape %d [[0, 1]] : tensor<?xf32> into tensor<?x4xf32>",
            "%c = arith.constant 0 : index %n = tensor.dim %d, %c : tensor<?xf32> %k = affine.apply affine_map<()[n] -> (n floordiv 4)>()[%n]"
            "%0 = tensor.expand_shape %d [[0, 1]] output_shape [%k, 4] : tensor<?xf32> into tensor<?x4xf32>",
        ),
        (
            f"%0 = linalg.map ins(%a : {T}) outs(%a : {T}) (%x: f32) {{ linalg.yield %x : f32 }}",
            f"%0 = linalg.map ins(%a : {T}) outs(%a : {T}) (%x: f32, %o: f32) {{ linalg.yield %x : f32 }}",
        ),
        (
            f"%0 = linalg.fill ins(%h : f16) outs(%a : {T}) -> {T}",
            f"%w = arith.extf %h : f16 to f32 %0 = linalg.fill ins(%w : f32) outs(%a : {T}) -> {T}",
        ),
        (f"%0 = tensor.pad %a low[-2, 0] high[1, 0] {PAD}", f"%w = arith.constant -2 : index %0 = tensor.pad %a low[%w, 0] high[1, 0] {PAD}"),
        ('"tf.r"() ({ tf_device.return %s : f32 }) : () -> ()', '"tf.r"() ({ "tf_device.return"(%s) : (f32) -> () }) : () -> ()'),
    ],
)  # fmt: skip
def test_old_spellings_read_as_new_ones_on_the_same_lines(old, new):
    upgraded = parse(program(old))
    assert upgraded.text == parse(program(new)).text
    assert upgraded.ops[-1].source.line == program(old).count("\n")
    assert {source.line for source, _ in upgraded.notes} == {4}


def test_an_error_after_an_upgrade_keeps_its_line():
    with pytest.raises(InputError, match=r":6:\d+: use of undeclared"):
        parse(program(f"%0 = linalg.add {TWO}\n%1 = arith.negf %nope : f32"))


def test_old_spellings_are_read_through_type_aliases():
    body = """func.func @f(%x: !T) -> !U {
      %0 = linalg.map ins(%x : !T) outs(%x : !T) (%a: !E) { linalg.yield %a : !E }
      %1 = tensor.expand_shape %0 [[0, 1]] : !T into !U
      return %1 : !U
    }"""
    snapshot = parse(f"!E = f32\n!T = tensor<4x!E>\n!U = tensor<2x2xf32> // Square.\n{body}")
    assert "output_shape [2, 2]" in snapshot.text
    assert [source.line for source, _ in snapshot.notes] == [5, 6]
