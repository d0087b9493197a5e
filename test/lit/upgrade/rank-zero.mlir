// The dialect lets these take a tensor of rank 0, which they leave as it is. TOSA does not.
// RUN: %list %s | FileCheck %s --implicit-check-not="{{TRANSPOSE|TILE|SLICE|REVERSE|PAD}}"
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa | FileCheck %s --check-prefix=VALUE %}

// CHECK: ABS
// VALUE: out0: float32 2.5
!t = tensor<f32>
!none = !tosa.shape<0>
func.func @main() -> !t {
  %x = arith.constant dense<-2.5> : !t
  %none = tosa.const_shape {values = dense<> : tensor<0xindex>} : () -> !none
  %zero = arith.constant dense<0.0> : tensor<1xf32>
  %0 = tosa.transpose %x {perms = array<i32>} : (!t) -> !t
  %1 = tosa.tile %0, %none : (!t, !none) -> !t
  %2 = tosa.slice %1, %none, %none : (!t, !none, !none) -> !t
  %3 = tosa.reverse %2 {axis = 0 : i32} : (!t) -> !t
  %4 = tosa.pad %3, %none, %zero : (!t, !none, tensor<1xf32>) -> !t
  // The same, as LLVM 19 has them.
  %perms = arith.constant dense<> : tensor<0xi32>
  %5 = tosa.transpose %4, %perms : (!t, tensor<0xi32>) -> !t
  %6 = tosa.tile %5 {multiples = array<i64>} : (!t) -> !t
  %7 = tosa.slice %6 {start = array<i64>, size = array<i64>} : (!t) -> tensor<*xf32>
  %8 = tosa.abs %7 : (tensor<*xf32>) -> !t
  return %8 : !t
}
