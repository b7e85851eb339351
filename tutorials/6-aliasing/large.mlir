!V = tensor<4000000xf32>
util.global private mutable @weights = dense<1.0> : !V

func.func @train(%gradient: !V) {
  %old = util.global.load @weights : !V
  %new = call @descend(%old, %gradient) : (!V, !V) -> !V
  util.global.store %new, @weights : !V
  return
}

func.func private @descend(%w: !V, %g: !V) -> !V {
  %empty = tensor.empty() : !V
  %next = linalg.map { arith.subf } ins(%w, %g : !V, !V) outs(%empty : !V)
  return %next : !V
}
