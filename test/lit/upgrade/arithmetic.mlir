// Renamed operators, mul's shift, implicit broadcasts, fully_connected, and what does nothing.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 10 | FileCheck %s --check-prefix=VALUE %}

!i = tensor<2xi32>
!f = tensor<2xf32>
!m = tensor<2x2xf32>
func.func @main() -> (!i, !i, !i, !i, !f, !m, !m, tensor<2x1xf32>, tensor<2x3xf32>, tensor<f32>) {
  %x = "tosa.const"() {value = dense<[-7, 100]> : !i} : () -> !i
  %y = "tosa.const"() <{value = dense<[2, 3]> : !i}> : () -> !i
  // CHECK-COUNT-2: INTDIV(
  // VALUE: out0: int32 [-3, 33]
  // VALUE: out1: int32 [-1, 11]
  %0 = tosa.div %x, %y : (!i, !i) -> !i
  %1 = tosa.int_div %0, %y : (!i, !i) -> !i
  // (x * y + 4) >> 3, from an attribute and from an operand of rank 0
  // CHECK-COUNT-2: MUL(INT32{-7, 100}, INT32{2, 3}, INT8{3})
  // VALUE: out2: int32 [-2, 38]
  // VALUE: out3: int32 [-2, 38]
  %2 = "tosa.mul"(%x, %y) {shift = 3 : i32} : (!i, !i) -> !i
  %three = arith.constant dense<3> : tensor<i8>
  %3 = tosa.mul %x, %y, %three : (!i, !i, tensor<i8>) -> !i
  // CHECK-NEXT: MUL({{.*}}, INT8{0})
  // VALUE: out4: float32 [100.0, 400.0]
  %f = arith.constant dense<[10.0, 20.0]> : !f
  %4 = tosa.mul %f, %f : (!f, !f) -> !f

  // The lower rank gets leading sizes of 1.
  // VALUE{LITERAL}: out5: float32 [[9.0, 18.0], [7.0, 16.0]]
  // VALUE{LITERAL}: out6: float32 [[1.0, 0.5], [3.0, 0.5]]
  %m = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !m
  %5 = tosa.sub %f, %m : (!f, !m) -> !m
  %which = arith.constant dense<[true, false]> : tensor<2xi1>
  %half = arith.constant dense<0.5> : tensor<f32>
  %6 = tosa.select %which, %m, %half : (tensor<2xi1>, !m, tensor<f32>) -> !m

  // CHECK: REDUCE_PRODUCT({{.*}}) axis=1
  // VALUE{LITERAL}: out7: float32 [[2.0], [12.0]]
  %7 = "tosa.reduce_prod"(%m) {axis = 1 : i64} : (!m) -> tensor<2x1xf32>

  // m times the transposed weight, plus the bias
  // CHECK: CONV2D({{.*}}) {{.*}} -> [[C:.*]]: FP32[2, 1, 1, 3]
  // CHECK-NEXT: RESHAPE([[C]], shape{2, 3}) -> TosaOutput_8
  // VALUE{LITERAL}: out8: float32 [[1.5, 21.0, -1.0], [3.5, 41.0, -1.0]]
  %weight = arith.constant dense<[[1.0, 0.0], [0.0, 10.0], [1.0, -1.0]]> : tensor<3x2xf32>
  %bias = arith.constant dense<[0.5, 1.0, 0.0]> : tensor<3xf32>
  %8 = tosa.fully_connected %m, %weight, %bias : (!m, tensor<3x2xf32>, tensor<3xf32>) -> tensor<2x3xf32>

  // CHECK-NOT: {{REDUCE_SUM|CAST}}
  // VALUE: out9: float32 0.5
  %sum = tosa.reduce_sum %half {axis = 0 : i32} : (tensor<f32>) -> tensor<f32>
  %9 = tosa.cast %sum : (tensor<f32>) -> tensor<f32>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9 : !i, !i, !i, !i, !f, !m, !m, tensor<2x1xf32>, tensor<2x3xf32>, tensor<f32>
}
