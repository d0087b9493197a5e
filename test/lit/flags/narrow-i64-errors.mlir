// A constant that does not fit is an error at its line, unless saturating it changes no result.
// RUN: %errors %s --narrow-i64

!l = tensor<2xi64>
func.func @main(%x: !l) -> !l {
  // expected-error @+1 {{the constant 2147483648 does not fit i32}}
  %data = arith.constant dense<[1, 2147483648]> : !l
  %0 = tosa.add %x, %data : (!l, !l) -> !l
  // expected-error @+1 {{the constant 5000000000 does not fit i32}}
  %wrong_side = arith.constant dense<5000000000> : !l
  %1 = tosa.maximum %x, %wrong_side : (!l, !l) -> !l
  // expected-error @+1 {{the constant -5000000000 does not fit i32}}
  %list = arith.constant dense<[-5000000000, 1]> : !l
  %2 = tosa.maximum %x, %list : (!l, !l) -> !l
  // expected-error @+1 {{the constant 6000000000 does not fit i32}}
  %also_returned = arith.constant dense<6000000000> : !l
  %3 = tosa.minimum %x, %also_returned : (!l, !l) -> !l
  // expected-error @+1 {{leave no value of i32}}
  %4 = tosa.clamp %x min_val(5000000000 : i64) max_val(6000000000 : i64) : (!l) -> !l
  return %also_returned : !l
}

// -----

// expected-error @+1 {{the constant 5000000000 does not fit i32}}
tosa.variable @v = dense<5000000000> : tensor<1xi64>
func.func @main() -> tensor<1xi64> {
  %0 = tosa.variable_read @v : tensor<1xi64>
  return %0 : tensor<1xi64>
}

// -----

// Where both operands are past the range, so is the result.
!l = tensor<2xi64>
func.func @main() -> !l {
  // expected-error @+1 {{the constant 5000000000 does not fit i32}}
  %big = arith.constant dense<5000000000> : !l
  %0 = tosa.identity %big : (!l) -> !l
  %1 = tosa.minimum %0, %0 : (!l, !l) -> !l
  return %1 : !l
}
