func.func @f(%x: tensor<2x4xf32>) -> tensor<3x2xf32> {
  %zero = arith.constant 0.0 : f32
  %kept = tensor.extract_slice %x[1, 1] [1, 2] [1, 1] : tensor<2x4xf32> to tensor<1x2xf32>
  %padded = tensor.pad %kept low[2, 0] high[0, 0] {
    ^bb0(%i: index, %j: index):
      tensor.yield %zero : f32
  } : tensor<1x2xf32> to tensor<3x2xf32>
  return %padded : tensor<3x2xf32>
}
