func.func @sums(%x: tensor<2x2xf32>) -> tensor<2xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
  %sums = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>],
      iterator_types = ["reduction", "parallel"]}
      ins(%x : tensor<2x2xf32>) outs(%zeros : tensor<2xf32>) {
    ^bb0(%element: f32, %so_far: f32):
      %more = arith.addf %so_far, %element : f32
      linalg.yield %more : f32
  } -> tensor<2xf32>
  return %sums : tensor<2xf32>
}
