// An optimiser step whose weights and velocity can be updated in place.
util.global private mutable @weights = dense<1.0> : tensor<2048x2048xf32>
util.global private mutable @velocity = dense<0.5> : tensor<2048x2048xf32>

func.func @train(%gradient: tensor<2048x2048xf32>) {
  %w = util.global.load @weights : tensor<2048x2048xf32>
  %v = util.global.load @velocity : tensor<2048x2048xf32>
  %new:2 = call @update(%w, %v, %gradient)
    : (tensor<2048x2048xf32>, tensor<2048x2048xf32>, tensor<2048x2048xf32>)
    -> (tensor<2048x2048xf32>, tensor<2048x2048xf32>)
  util.global.store %new#0, @weights : tensor<2048x2048xf32>
  util.global.store %new#1, @velocity : tensor<2048x2048xf32>
  return
}

func.func private @update(%w: tensor<2048x2048xf32>, %v: tensor<2048x2048xf32>, %g: tensor<2048x2048xf32>)
    -> (tensor<2048x2048xf32>, tensor<2048x2048xf32>) {
  %rate = arith.constant 0.01 : f32
  %keep = arith.constant 0.9 : f32
  %empty = tensor.empty() : tensor<2048x2048xf32>
  %velocity = linalg.map ins(%v, %g : tensor<2048x2048xf32>, tensor<2048x2048xf32>) outs(%empty : tensor<2048x2048xf32>)
    (%old: f32, %slope: f32, %unused: f32) {
      %kept = arith.mulf %old, %keep : f32
      %sum = arith.addf %kept, %slope : f32
      linalg.yield %sum : f32
    }
  %weights = linalg.map ins(%w, %velocity : tensor<2048x2048xf32>, tensor<2048x2048xf32>) outs(%empty : tensor<2048x2048xf32>)
    (%old: f32, %speed: f32, %unused: f32) {
      %move = arith.mulf %speed, %rate : f32
      %moved = arith.subf %old, %move : f32
      linalg.yield %moved : f32
    }
  return %weights, %velocity : tensor<2048x2048xf32>, tensor<2048x2048xf32>
}
