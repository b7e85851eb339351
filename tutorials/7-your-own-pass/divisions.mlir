func.func @divisions(%a: i32, %b: i32) -> (i32, i32, i32, i32) {
  %c4 = arith.constant 4 : i32
  %c8 = arith.constant 8 : i32
  %c12 = arith.constant 12 : i32
  %quarter = arith.divui %a, %c4 : i32
  %eighth = arith.divui %b, %c8 : i32
  %twelfth = arith.divui %a, %c12 : i32
  %negated = arith.subi %c4, %b : i32
  %signed = arith.divsi %negated, %c8 : i32
  return %quarter, %eighth, %twelfth, %signed : i32, i32, i32, i32
}
