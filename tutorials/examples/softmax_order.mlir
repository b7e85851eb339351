// A fully inlined softmax in an order that is topological, yet puts the sum between the numerator and its use.
func.func @softmax(%x: tensor<2048x2048xf32>) -> tensor<2048x2048xf32> {
  %lowest = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %rows = tensor.empty() : tensor<2048xf32>
  %full = tensor.empty() : tensor<2048x2048xf32>
  %max_start = linalg.fill {irwb.compute_at = 1} ins(%lowest : f32) outs(%rows : tensor<2048xf32>) -> tensor<2048xf32>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<2048x2048xf32>) outs(%max_start : tensor<2048xf32>) dimensions = [1] {irwb.compute_at = 1}

  // The numerator shares both loops with the division at the end.
  %top_max = linalg.broadcast ins(%max : tensor<2048xf32>) outs(%full : tensor<2048x2048xf32>) dimensions = [1] {irwb.compute_at = 2}
  %top_shifted = linalg.map { arith.subf } ins(%x, %top_max : tensor<2048x2048xf32>, tensor<2048x2048xf32>) outs(%full : tensor<2048x2048xf32>) {irwb.compute_at = 2}
  %numerator = linalg.map { math.exp } ins(%top_shifted : tensor<2048x2048xf32>) outs(%full : tensor<2048x2048xf32>) {irwb.compute_at = 2}

  // The sum needs a column loop of its own, so it computes the same terms again.
  %sum_start = linalg.fill {irwb.compute_at = 1} ins(%zero : f32) outs(%rows : tensor<2048xf32>) -> tensor<2048xf32>
  %term_max = linalg.broadcast ins(%max : tensor<2048xf32>) outs(%full : tensor<2048x2048xf32>) dimensions = [1] {irwb.compute_at = 2}
  %term_shifted = linalg.map { arith.subf } ins(%x, %term_max : tensor<2048x2048xf32>, tensor<2048x2048xf32>) outs(%full : tensor<2048x2048xf32>) {irwb.compute_at = 2}
  %term = linalg.map { math.exp } ins(%term_shifted : tensor<2048x2048xf32>) outs(%full : tensor<2048x2048xf32>) {irwb.compute_at = 2}
  %sum = linalg.reduce { arith.addf } ins(%term : tensor<2048x2048xf32>) outs(%sum_start : tensor<2048xf32>) dimensions = [1] {irwb.compute_at = 1}

  %denominator = linalg.broadcast ins(%sum : tensor<2048xf32>) outs(%full : tensor<2048x2048xf32>) dimensions = [1] {irwb.compute_at = 2}
  %softmax = linalg.map { arith.divf } ins(%numerator, %denominator : tensor<2048x2048xf32>, tensor<2048x2048xf32>) outs(%full : tensor<2048x2048xf32>)
  return %softmax : tensor<2048x2048xf32>
}
