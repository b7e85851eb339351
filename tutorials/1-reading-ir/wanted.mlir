func.func @sums(%x: tensor<2x2xf32>) -> tensor<2xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<2x2xf32>) outs(%zeros : tensor<2xf32>) dimensions = [0]
  return %sums : tensor<2xf32>
}
