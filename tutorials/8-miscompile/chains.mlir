!T = tensor<3x3x3xf32>

func.func @chains(%x: !T) -> (!T, !T) {
  %empty = tensor.empty() : !T
  %swapped = linalg.transpose ins(%x : !T) outs(%empty : !T) permutation = [1, 0, 2]
  %first = linalg.transpose ins(%swapped : !T) outs(%empty : !T) permutation = [0, 2, 1]
  %rotated = linalg.transpose ins(%x : !T) outs(%empty : !T) permutation = [1, 2, 0]
  %second = linalg.transpose ins(%rotated : !T) outs(%empty : !T) permutation = [0, 2, 1]
  return %first, %second : !T, !T
}
