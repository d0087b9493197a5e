// A variable is declared in just the regions that touch it, under one name, and they share it.
// RUN: %list %s | grep -E '^[a-z]|variable' | FileCheck %s --check-prefix=DECLARED
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 2 | FileCheck %s %}

// DECLARED:      main(
// DECLARED-NEXT:   variable @v Variable_0
// DECLARED-NEXT: cond_0(
// DECLARED-NEXT: body_0(
// DECLARED-NEXT:   variable @v Variable_0
// DECLARED-NEXT: end

// It is doubled three times.
// CHECK: out0: float32 [1.5]
// CHECK: out1: float32 [12.0]
!t = tensor<1xf32>
!n = tensor<i32>
tosa.variable @v = dense<1.5> : !t
func.func @main() -> (!t, !t) {
  %zero = arith.constant dense<0> : !n
  %one = arith.constant dense<1> : !n
  %three = arith.constant dense<3> : !n
  %before = tosa.variable_read @v : !t
  %0 = tosa.while_loop (%i = %zero) : (!n) -> !n {
    %go = tosa.greater %three, %i : (!n, !n) -> tensor<i1>
    tosa.yield %go : tensor<i1>
  } do {
  ^bb0(%i: !n):
    %old = tosa.variable_read @v : !t
    %new = tosa.add %old, %old : (!t, !t) -> !t
    tosa.variable_write @v, %new : !t
    %next = tosa.add %i, %one : (!n, !n) -> !n
    tosa.yield %next : !n
  }
  %after = tosa.variable_read @v : !t
  return %before, %after : !t, !t
}
