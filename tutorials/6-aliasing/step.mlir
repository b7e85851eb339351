!V = tensor<4xf32>
util.global private mutable @state = dense<[1.0, 2.0, 3.0, 4.0]> : !V

func.func @main() {
  %old = util.global.load @state : !V
  %new = call @reverse(%old) : (!V) -> !V
  util.global.store %new, @state : !V
  return
}

func.func private @reverse(%v: !V) -> !V {
  %empty = tensor.empty() : !V
  %reversed = linalg.generic {
      indexing_maps = [affine_map<(i) -> (3 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%v : !V) outs(%empty : !V) {
    ^bb0(%element: f32, %unused: f32):
      linalg.yield %element : f32
  } -> !V
  return %reversed : !V
}
