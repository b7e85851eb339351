"""Small programs for the tests of run, bench and bundle."""

from tests.passes.var_mean_programs import VarMean

VAR_MEAN = str(VarMean((96, 64), (0,)))


def scaling(type="tensor<4xf32>", factor="2.0"):
    return f"""
func.func @scale(%x: {type}) -> {type} {{
  %factor = arith.constant dense<{factor}> : {type}
  %y = arith.mulf %x, %factor : {type}
  return %y : {type}
}}"""


GATHER = """
func.func @gather(%x: tensor<4xf32>, %at: tensor<2xindex>) -> tensor<2xf32> {
  %empty = tensor.empty() : tensor<2xf32>
  %y = linalg.map ins(%at : tensor<2xindex>) outs(%empty : tensor<2xf32>) (%i: index, %out: f32) {
    %v = tensor.extract %x[%i] : tensor<4xf32>
    linalg.yield %v : f32
  }
  return %y : tensor<2xf32>
}"""

IN_PLACE = """
func.func @square(%x: memref<8xf32>) {
  linalg.mul ins(%x, %x : memref<8xf32>, memref<8xf32>) outs(%x : memref<8xf32>)
  return
}"""

# The size of the result is computed by a kernel.
DATA_DEPENDENT = """
func.func @prefix(%x: tensor<8xf32>, %n: tensor<1xindex>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %twice = arith.addi %n, %n : tensor<1xindex>
  %size = tensor.extract %twice[%c0] : tensor<1xindex>
  %part = tensor.extract_slice %x[0] [%size] [1] : tensor<8xf32> to tensor<?xf32>
  %y = arith.negf %part : tensor<?xf32>
  return %y : tensor<?xf32>
}"""

UNRUNNABLE = """
func.func private @elsewhere(tensor<4xf32>) -> tensor<4xf32>
func.func @scale(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = call @elsewhere(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}"""


def saved(folder, text, name="program.mlir"):
    path = folder / name
    path.write_text(text)
    return path
