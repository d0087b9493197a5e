// A branch in a loop in a loop, each using values from every level above it.
// RUN: %list %s | grep -v '^ ' | FileCheck %s --check-prefix=REGIONS
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 2 | FileCheck %s %}

// REGIONS:      main(
// REGIONS-NEXT: cond_0(
// REGIONS-NEXT: body_0(
// REGIONS-NEXT: cond_1(
// REGIONS-NEXT: body_1(
// REGIONS-NEXT: then_2(
// REGIONS-NEXT: else_2(
// REGIONS-NEXT: end

// sum(100 if i == j else i for i in range(3) for j in range(3)) is 300 + 2 * (0 + 1 + 2).
// CHECK: out0: int32 3{{$}}
// CHECK: out1: int32 306{{$}}
!t = tensor<i32>
func.func @main() -> (!t, !t) {
  %zero = arith.constant dense<0> : !t
  %one = arith.constant dense<1> : !t
  %fifty = arith.constant dense<50> : !t
  %minus_three = arith.constant dense<-3> : !t
  %three = tosa.abs %minus_three : (!t) -> !t
  %hundred = tosa.add %fifty, %fifty : (!t, !t) -> !t
  %outer:2 = tosa.while_loop (%i = %zero, %sum = %zero) : (!t, !t) -> (!t, !t) {
    %go = tosa.greater %three, %i : (!t, !t) -> tensor<i1>
    tosa.yield %go : tensor<i1>
  } do {
  ^bb0(%i: !t, %sum: !t):
    %inner:2 = "tosa.while_loop"(%zero, %sum) ({
    ^bb0(%j: !t, %s: !t):
      %go = tosa.greater %three, %j : (!t, !t) -> tensor<i1>
      "tosa.yield"(%go) : (tensor<i1>) -> ()
    }, {
    ^bb0(%j: !t, %s: !t):
      %same = tosa.equal %i, %j : (!t, !t) -> tensor<i1>
      %term = tosa.cond_if %same : tensor<i1> -> !t {
        tosa.yield %hundred : !t
      } else {
        tosa.yield %i : !t
      }
      %more = tosa.add %s, %term : (!t, !t) -> !t
      %next = tosa.add %j, %one : (!t, !t) -> !t
      "tosa.yield"(%next, %more) : (!t, !t) -> ()
    }) : (!t, !t) -> (!t, !t)
    %next = tosa.add %i, %one : (!t, !t) -> !t
    tosa.yield %next, %inner#1 : !t, !t
  }
  return %outer#0, %outer#1 : !t, !t
}
