func.func @f(%x: tensor<5xf32>) -> tensor<4xf32> {
  %nine = arith.constant 9.0 : f32
  %padded = tensor.pad %x low[-2] high[1] {
    ^bb0(%i: index):
      tensor.yield %nine : f32
  } : tensor<5xf32> to tensor<4xf32>
  return %padded : tensor<4xf32>
}
