!Tile = tensor<4x2xf32>

func.func @negated(%blocks: tensor<2x2x4x4xf32>) -> tensor<8x8xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %width = arith.constant 4 : index
  %empty = tensor.empty() : tensor<8x8xf32>
  %plain = linalg.unpack %blocks inner_dims_pos = [0, 1] inner_tiles = [4, 4] into %empty : tensor<2x2x4x4xf32> -> tensor<8x8xf32>
  %result = scf.for %i = %c0 to %c8 step %c4 iter_args(%all = %empty) -> tensor<8x8xf32> {
    %band = tensor.extract_slice %plain[%i, 0] [4, 8] [1, 1] : tensor<8x8xf32> to tensor<4x8xf32>
    %done = scf.for %j = %c0 to %c8 step %width iter_args(%so_far = %all) -> tensor<8x8xf32> {
      %tile = tensor.extract_slice %band[0, %j] [4, 2] [1, 1] : tensor<4x8xf32> to !Tile
      %minus = linalg.map { arith.negf } ins(%tile : !Tile) outs(%tile : !Tile)
      %next = tensor.insert_slice %minus into %so_far[%i, %j] [4, 2] [1, 1] : !Tile into tensor<8x8xf32>
      scf.yield %next : tensor<8x8xf32>
    }
    scf.yield %done : tensor<8x8xf32>
  }
  return %result : tensor<8x8xf32>
}
