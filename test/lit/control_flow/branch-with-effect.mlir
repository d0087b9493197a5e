// A branch that only writes a variable runs in the reference model, which wants a result of it.
// REQUIRES: arm
// RUN: tosa-translate %s -o %t.tosa && %evaluate %t.tosa | FileCheck %s

// CHECK: out0: float32 [4.0]
!t = tensor<1xf32>
tosa.variable @v = dense<1.5> : !t
func.func @main() -> !t {
  %yes = arith.constant dense<true> : tensor<i1>
  %four = arith.constant dense<4.0> : !t
  tosa.cond_if %yes {
    tosa.variable.write @v, %four : !t
  } else {
  }
  %0 = tosa.variable.read @v : !t
  return %0 : !t
}
