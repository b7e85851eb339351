func.func @energy(%x: tensor<4x8xf32>) -> tensor<4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %empty = tensor.empty() : tensor<2x4xf32>
  %energy = scf.for %i = %c0 to %c4 step %c2 iter_args(%all = %zeros) -> tensor<4xf32> {
    %done = scf.for %j = %c0 to %c8 step %c4 iter_args(%rows = %all) -> tensor<4xf32> {
      %tile = tensor.extract_slice %x[%i, %j] [2, 4] [1, 1] : tensor<4x8xf32> to tensor<2x4xf32>
      %sines = linalg.map { math.sin } ins(%tile : tensor<2x4xf32>) outs(%empty : tensor<2x4xf32>)
      %square = linalg.map { arith.mulf } ins(%sines, %sines : tensor<2x4xf32>, tensor<2x4xf32>) outs(%empty : tensor<2x4xf32>)
      %start = tensor.extract_slice %zeros[%i] [2] [1] : tensor<4xf32> to tensor<2xf32>
      %sums = linalg.reduce { arith.addf } ins(%square : tensor<2x4xf32>) outs(%start : tensor<2xf32>) dimensions = [1]
      %next = tensor.insert_slice %sums into %rows[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
      scf.yield %next : tensor<4xf32>
    }
    scf.yield %done : tensor<4xf32>
  }
  return %energy : tensor<4xf32>
}
