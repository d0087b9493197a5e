// Calls are inlined, also from functions that are called, and from regions.
// RUN: %list %s | FileCheck %s

// CHECK:      main(
// CHECK-NEXT:   SUB(TosaInput_0, TosaInput_1) -> [[A:.*]]: INT32[]
// CHECK-NEXT:   ABS([[A]]) -> [[B:.*]]: INT32[]
// CHECK-NEXT:   SUB(TosaInput_0, [[B]]) -> [[C:.*]]: INT32[]
// CHECK-NEXT:   ABS([[C]]) -> [[D:.*]]: INT32[]
// CHECK-NEXT:   COND_IF(TosaInput_2, [[D]], [[B]])
// CHECK-NEXT: then_0(
// CHECK-NEXT:   ABS(
!t = tensor<i32>
func.func private @distance(%a: !t, %b: !t) -> (!t, !t) {
  %0 = tosa.sub %a, %b : (!t, !t) -> !t
  %1 = func.call @"abs value"(%0) : (!t) -> !t
  return %1, %a : !t, !t
}
func.func @main(%x: !t, %y: !t, %c: tensor<i1>) -> !t {
  %0:2 = call @distance(%x, %y) : (!t, !t) -> (!t, !t)
  %1:2 = "func.call"(%0#1, %0#0) <{callee = @distance}> : (!t, !t) -> (!t, !t)
  %2 = tosa.cond_if %c : tensor<i1> -> !t {
    %3 = func.call @"abs value"(%1#0) : (!t) -> !t
    tosa.yield %3 : !t
  } else {
    tosa.yield %0#0 : !t
  }
  return %2 : !t
}
func.func private @"abs value"(%a: !t) -> !t {
  %0 = tosa.abs %a : (!t) -> !t
  return %0 : !t
}
