// The smallest bad order: %square shares its loop with %sum, but %floor, which does not, stands between them.
func.func @blocked(%x: tensor<6xf32>) -> tensor<6xf32> {
  %empty = tensor.empty() : tensor<6xf32>
  %square = linalg.map { arith.mulf } ins(%x, %x : tensor<6xf32>, tensor<6xf32>) outs(%empty : tensor<6xf32>) {irwb.compute_at = 1}
  %floor = linalg.map { math.floor } ins(%x : tensor<6xf32>) outs(%empty : tensor<6xf32>)
  %sum = linalg.map { arith.addf } ins(%square, %floor : tensor<6xf32>, tensor<6xf32>) outs(%empty : tensor<6xf32>)
  return %sum : tensor<6xf32>
}
