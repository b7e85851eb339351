!V = tensor<1024xf32>
util.global private mutable @weights = dense<1.0> : !V

// Takes a step, and reports the total of the weights as they were before it.
func.func @train(%gradient: !V) -> tensor<f32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %before = util.global.load @weights : !V
  %total = linalg.reduce { arith.addf } ins(%before : !V) outs(%zero : tensor<f32>) dimensions = [0]
  %old = util.global.load @weights : !V
  %new = call @descend(%old, %gradient) : (!V, !V) -> !V
  util.global.store %new, @weights : !V
  return %total : tensor<f32>
}

func.func private @descend(%w: !V, %g: !V) -> !V {
  %empty = tensor.empty() : !V
  %next = linalg.map { arith.subf } ins(%w, %g : !V, !V) outs(%empty : !V)
  return %next : !V
}
