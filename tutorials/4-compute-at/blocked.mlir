!V = tensor<4xf32>

func.func @f(%x: !V) -> !V {
  %empty = tensor.empty() : !V
  %square = linalg.map { arith.mulf } ins(%x, %x : !V, !V) outs(%empty : !V) {irwb.compute_at = 1}
  %minus = linalg.map { arith.negf } ins(%x : !V) outs(%empty : !V)
  %sum = linalg.map { arith.addf } ins(%square, %minus : !V, !V) outs(%empty : !V)
  return %sum : !V
}
