func.func @energy(%x: tensor<4x8xf32>) -> tensor<4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %empty = tensor.empty() : tensor<4x8xf32>
  %sines = linalg.map { math.sin } ins(%x : tensor<4x8xf32>) outs(%empty : tensor<4x8xf32>)
  %squares = scf.for %i = %c0 to %c4 step %c2 iter_args(%all = %empty) -> tensor<4x8xf32> {
    %in_band = tensor.extract_slice %sines[%i, 0] [2, 8] [1, 1] : tensor<4x8xf32> to tensor<2x8xf32>
    %start = tensor.extract_slice %all[%i, 0] [2, 8] [1, 1] : tensor<4x8xf32> to tensor<2x8xf32>
    %done = scf.for %j = %c0 to %c8 step %c4 iter_args(%band = %start) -> tensor<2x8xf32> {
      %in_tile = tensor.extract_slice %in_band[0, %j] [2, 4] [1, 1] : tensor<2x8xf32> to tensor<2x4xf32>
      %tile = tensor.extract_slice %band[0, %j] [2, 4] [1, 1] : tensor<2x8xf32> to tensor<2x4xf32>
      %square = linalg.map { arith.mulf } ins(%in_tile, %in_tile : tensor<2x4xf32>, tensor<2x4xf32>) outs(%tile : tensor<2x4xf32>)
      %next = tensor.insert_slice %square into %band[0, %j] [2, 4] [1, 1] : tensor<2x4xf32> into tensor<2x8xf32>
      scf.yield %next : tensor<2x8xf32>
    }
    %updated = tensor.insert_slice %done into %all[%i, 0] [2, 8] [1, 1] : tensor<2x8xf32> into tensor<4x8xf32>
    scf.yield %updated : tensor<4x8xf32>
  }
  %energy = linalg.reduce { arith.addf } ins(%squares : tensor<4x8xf32>) outs(%zeros : tensor<4xf32>) dimensions = [1]
  return %energy : tensor<4xf32>
}
