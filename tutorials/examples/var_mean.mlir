// The variance and mean of each column, computed in two passes over 64 MB.
#data = affine_map<(row, column) -> (row, column)>
#stat = affine_map<(row, column) -> (column)>

func.func @column_stats(%x: tensor<65536x256xf32>) -> (tensor<256xf32>, tensor<256xf32>) {
  %zero = arith.constant 0.0 : f32
  %rows = arith.constant 65536.0 : f32
  %empty = tensor.empty() : tensor<256xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<256xf32>) -> tensor<256xf32>

  %sum = linalg.reduce { arith.addf } ins(%x : tensor<65536x256xf32>) outs(%zeros : tensor<256xf32>) dimensions = [0]
  %mean = linalg.map ins(%sum : tensor<256xf32>) outs(%empty : tensor<256xf32>) (%total: f32, %unused: f32) {
    %average = arith.divf %total, %rows : f32
    linalg.yield %average : f32
  }

  %squares = linalg.generic {indexing_maps = [#data, #stat, #stat], iterator_types = ["reduction", "parallel"]}
      ins(%x, %mean : tensor<65536x256xf32>, tensor<256xf32>) outs(%zeros : tensor<256xf32>) {
    ^bb0(%value: f32, %centre: f32, %so_far: f32):
      %distance = arith.subf %value, %centre : f32
      %square = arith.mulf %distance, %distance : f32
      %more = arith.addf %so_far, %square : f32
      linalg.yield %more : f32
  } -> tensor<256xf32>
  %variance = linalg.map ins(%squares : tensor<256xf32>) outs(%empty : tensor<256xf32>) (%total: f32, %unused: f32) {
    %average = arith.divf %total, %rows : f32
    linalg.yield %average : f32
  }
  return %variance, %mean : tensor<256xf32>, tensor<256xf32>
}
