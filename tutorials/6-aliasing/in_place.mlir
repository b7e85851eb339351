!V = tensor<4xf32>
util.global private mutable @state = dense<[1.0, 2.0, 3.0, 4.0]> : !V

func.func @main() {
  %old = util.global.load @state : !V
  %new = call @reverse(%old) : (!V) -> !V
  util.global.store %new, @state : !V
  return
}

func.func private @reverse(%v: !V) -> !V {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %reversed = scf.for %i = %c0 to %c4 step %c1 iter_args(%buffer = %v) -> !V {
    %mirror = arith.subi %c3, %i : index
    %element = tensor.extract %buffer[%mirror] : !V
    %written = tensor.insert %element into %buffer[%i] : !V
    scf.yield %written : !V
  }
  return %reversed : !V
}
