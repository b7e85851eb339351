// A row sum can join the outer loop, whose tile holds whole rows, but not the inner loop, whose tile holds a quarter of each.
func.func @row_energy(%x: tensor<128x256xf32>) -> tensor<128xf32> {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %empty = tensor.empty() : tensor<128x256xf32>
  %squares = scf.for %i = %c0 to %c128 step %c64 iter_args(%all = %empty) -> tensor<128x256xf32> {
    %x_band = tensor.extract_slice %x[%i, 0] [64, 256] [1, 1] : tensor<128x256xf32> to tensor<64x256xf32>
    %start = tensor.extract_slice %all[%i, 0] [64, 256] [1, 1] : tensor<128x256xf32> to tensor<64x256xf32>
    %done = scf.for %j = %c0 to %c256 step %c64 iter_args(%band = %start) -> tensor<64x256xf32> {
      %x_tile = tensor.extract_slice %x_band[0, %j] [64, 64] [1, 1] : tensor<64x256xf32> to tensor<64x64xf32>
      %tile = tensor.extract_slice %band[0, %j] [64, 64] [1, 1] : tensor<64x256xf32> to tensor<64x64xf32>
      %square = linalg.map { arith.mulf } ins(%x_tile, %x_tile : tensor<64x64xf32>, tensor<64x64xf32>) outs(%tile : tensor<64x64xf32>)
      %next = tensor.insert_slice %square into %band[0, %j] [64, 64] [1, 1] : tensor<64x64xf32> into tensor<64x256xf32>
      scf.yield %next : tensor<64x256xf32>
    }
    %updated = tensor.insert_slice %done into %all[%i, 0] [64, 256] [1, 1] : tensor<64x256xf32> into tensor<128x256xf32>
    scf.yield %updated : tensor<128x256xf32>
  }
  %zero = arith.constant 0.0 : f32
  %rows = tensor.empty() : tensor<128xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%rows : tensor<128xf32>) -> tensor<128xf32>
  %energy = linalg.reduce { arith.addf } ins(%squares : tensor<128x256xf32>) outs(%zeros : tensor<128xf32>) dimensions = [1]
  return %energy : tensor<128xf32>
}
