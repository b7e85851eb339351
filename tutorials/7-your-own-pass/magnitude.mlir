func.func @magnitude(%x: tensor<4xf32>) -> tensor<4xf32> {
  %square = arith.mulf %x, %x : tensor<4xf32>
  %root = math.sqrt %square : tensor<4xf32>
  return %root : tensor<4xf32>
}
