func.func @f(%x: tensor<2x4xf32>) -> tensor<3x2xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[2, -1] high[-1, -1] {
    ^bb0(%i: index, %j: index):
      tensor.yield %zero : f32
  } : tensor<2x4xf32> to tensor<3x2xf32>
  return %padded : tensor<3x2xf32>
}
