!M = tensor<3x4xf32>

func.func @f(%x: !M) -> !M {
  %empty = tensor.empty() : !M
  %per_element = linalg.map { math.absf } ins(%x : !M) outs(%empty : !M) {irwb.compute_at = 2}
  %per_row = linalg.map { math.floor } ins(%x : !M) outs(%empty : !M) {irwb.compute_at = 1}
  %whole = linalg.map { arith.negf } ins(%x : !M) outs(%empty : !M)
  %result = linalg.map ins(%per_element, %per_row, %whole : !M, !M, !M) outs(%empty : !M)
    (%a: f32, %b: f32, %c: f32, %unused: f32) {
      %product = arith.mulf %a, %b : f32
      %sum = arith.addf %product, %c : f32
      linalg.yield %sum : f32
    }
  return %result : !M
}
