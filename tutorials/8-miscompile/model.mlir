!T = tensor<3x3x3xf32>

func.func @model(%x: !T, %bias: !T) -> !T {
  %empty = tensor.empty() : !T
  %biased = linalg.map { arith.addf } ins(%x, %bias : !T, !T) outs(%empty : !T)
  %again = linalg.map { arith.addf } ins(%x, %bias : !T, !T) outs(%empty : !T)
  %gate = linalg.map { math.tanh } ins(%again : !T) outs(%empty : !T)
  %gated = linalg.map { arith.mulf } ins(%biased, %gate : !T, !T) outs(%empty : !T)
  %heads = linalg.transpose ins(%gated : !T) outs(%empty : !T) permutation = [1, 0, 2]
  %keys = linalg.transpose ins(%heads : !T) outs(%empty : !T) permutation = [0, 2, 1]
  %scores = linalg.map { arith.mulf } ins(%keys, %x : !T, !T) outs(%empty : !T)
  %result = linalg.map { math.absf } ins(%scores : !T) outs(%empty : !T)
  return %result : !T
}
