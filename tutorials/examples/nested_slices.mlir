// A two-level nest with a chain of producers before it and a consumer after it, all of which fit in its inner loop.
func.func @blend(%x: tensor<2048x2048xf32>, %y: tensor<2048x2048xf32>) -> tensor<2048x2048xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c128 = arith.constant 128 : index
  %empty = tensor.empty() : tensor<2048x2048xf32>
  %gap = linalg.map { arith.subf } ins(%x, %y : tensor<2048x2048xf32>, tensor<2048x2048xf32>) outs(%empty : tensor<2048x2048xf32>)
  %distance = linalg.map { math.absf } ins(%gap : tensor<2048x2048xf32>) outs(%empty : tensor<2048x2048xf32>)
  %scaled = scf.forall (%i) = (0) to (2048) step (128) shared_outs(%all = %empty) -> tensor<2048x2048xf32> {
    %distance_band = tensor.extract_slice %distance[%i, 0] [128, 2048] [1, 1] : tensor<2048x2048xf32> to tensor<128x2048xf32>
    %x_band = tensor.extract_slice %x[%i, 0] [128, 2048] [1, 1] : tensor<2048x2048xf32> to tensor<128x2048xf32>
    %start = tensor.extract_slice %all[%i, 0] [128, 2048] [1, 1] : tensor<2048x2048xf32> to tensor<128x2048xf32>
    %done = scf.for %j = %c0 to %c128 step %c4 iter_args(%band = %start) -> tensor<128x2048xf32> {
      %distance_rows = tensor.extract_slice %distance_band[%j, 0] [4, 2048] [1, 1] : tensor<128x2048xf32> to tensor<4x2048xf32>
      %x_rows = tensor.extract_slice %x_band[%j, 0] [4, 2048] [1, 1] : tensor<128x2048xf32> to tensor<4x2048xf32>
      %rows = tensor.extract_slice %band[%j, 0] [4, 2048] [1, 1] : tensor<128x2048xf32> to tensor<4x2048xf32>
      %product = linalg.map { arith.mulf } ins(%distance_rows, %x_rows : tensor<4x2048xf32>, tensor<4x2048xf32>) outs(%rows : tensor<4x2048xf32>)
      %next = tensor.insert_slice %product into %band[%j, 0] [4, 2048] [1, 1] : tensor<4x2048xf32> into tensor<128x2048xf32>
      scf.yield %next : tensor<128x2048xf32>
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %done into %all[%i, 0] [128, 2048] [1, 1] : tensor<128x2048xf32> into tensor<2048x2048xf32>
    }
  }
  %result = linalg.map { arith.addf } ins(%scaled, %y : tensor<2048x2048xf32>, tensor<2048x2048xf32>) outs(%empty : tensor<2048x2048xf32>)
  return %result : tensor<2048x2048xf32>
}
