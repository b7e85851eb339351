#data = affine_map<(row, column) -> (row, column)>
#stat = affine_map<(row, column) -> (column)>
!X = tensor<4x1xf32>
!S = tensor<1xf32>

func.func @variance(%x: !X) -> !S {
  %zero = arith.constant 0.0 : f32
  %n = arith.constant 4.0 : f32
  %empty = tensor.empty() : !S
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !S) -> !S
  %sum = linalg.reduce { arith.addf } ins(%x : !X) outs(%zeros : !S) dimensions = [0]
  %mean = linalg.map ins(%sum : !S) outs(%empty : !S) (%total: f32, %unused: f32) {
    %average = arith.divf %total, %n : f32
    linalg.yield %average : f32
  }
  %squares = linalg.generic {indexing_maps = [#data, #stat], iterator_types = ["reduction", "parallel"]}
      ins(%x : !X) outs(%zeros : !S) {
    ^bb0(%value: f32, %so_far: f32):
      %square = arith.mulf %value, %value : f32
      %more = arith.addf %so_far, %square : f32
      linalg.yield %more : f32
  } -> !S
  %variance = linalg.map ins(%squares, %mean : !S, !S) outs(%empty : !S) (%total: f32, %centre: f32, %unused: f32) {
    %mean_square = arith.divf %total, %n : f32
    %square_mean = arith.mulf %centre, %centre : f32
    %spread = arith.subf %mean_square, %square_mean : f32
    linalg.yield %spread : f32
  }
  return %variance : !S
}
