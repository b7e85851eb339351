// An unpack can make the outer loop's 32x64 tile, but the inner loop's 32x16 tile would split its 32x32 blocks.
func.func @unblock(%blocks: tensor<2x2x32x32xf32>) -> tensor<64x64xf32> {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %empty = tensor.empty() : tensor<64x64xf32>
  %plain = linalg.unpack %blocks inner_dims_pos = [0, 1] inner_tiles = [32, 32] into %empty : tensor<2x2x32x32xf32> -> tensor<64x64xf32>
  %result = scf.for %i = %c0 to %c64 step %c32 iter_args(%all = %empty) -> tensor<64x64xf32> {
    %plain_band = tensor.extract_slice %plain[%i, 0] [32, 64] [1, 1] : tensor<64x64xf32> to tensor<32x64xf32>
    %start = tensor.extract_slice %all[%i, 0] [32, 64] [1, 1] : tensor<64x64xf32> to tensor<32x64xf32>
    %done = scf.for %j = %c0 to %c64 step %c16 iter_args(%band = %start) -> tensor<32x64xf32> {
      %plain_tile = tensor.extract_slice %plain_band[0, %j] [32, 16] [1, 1] : tensor<32x64xf32> to tensor<32x16xf32>
      %tile = tensor.extract_slice %band[0, %j] [32, 16] [1, 1] : tensor<32x64xf32> to tensor<32x16xf32>
      %negated = linalg.map { arith.negf } ins(%plain_tile : tensor<32x16xf32>) outs(%tile : tensor<32x16xf32>)
      %next = tensor.insert_slice %negated into %band[0, %j] [32, 16] [1, 1] : tensor<32x16xf32> into tensor<32x64xf32>
      scf.yield %next : tensor<32x64xf32>
    }
    %updated = tensor.insert_slice %done into %all[%i, 0] [32, 64] [1, 1] : tensor<32x64xf32> into tensor<64x64xf32>
    scf.yield %updated : tensor<64x64xf32>
  }
  return %result : tensor<64x64xf32>
}
