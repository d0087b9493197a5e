// Operators on unsigned types give the bits that unsigned arithmetic would.
// REQUIRES: arm
// RUN: tosa-translate %s -o %t.tosa && %evaluate %t.tosa 12 | FileCheck %s

!u = tensor<3xui8>
!image = tensor<1x1x2x1xui8>
func.func @main() -> (!u, !u, !u, tensor<1xui8>, tensor<i32>, tensor<3xi1>, tensor<1x1x1x1xui8>, tensor<3xi32>, tensor<3xf32>, tensor<3xi8>, tensor<1x1x3x1xui8>, !u) {
  %x = arith.constant dense<[5, 200, 130]> : !u
  // [10, 150, 130], by the bounds of today and of LLVM 20
  // CHECK: out0: int8 [10, -106, -126]
  // CHECK: out1: int8 [10, -106, -126]
  %0 = tosa.clamp %x min_val(10 : ui8) max_val(150 : ui8) : (!u) -> !u
  %1 = tosa.clamp %x {min_int = 10 : i64, max_int = 150 : i64, min_fp = 0.0 : f32, max_fp = 0.0 : f32} : (!u) -> !u
  // A signless bound is taken by its bits.
  // CHECK: out2: int8 [10, -56, -126]
  %2 = tosa.clamp %x min_val(10 : i8) max_val(-1 : i8) : (!u) -> !u
  // CHECK: out3: int8 [5]
  %3 = tosa.reduce_min %x axis(0) : (!u) -> tensor<1xui8>
  // CHECK: out4: int32 1
  %4 = tosa.argmax %x axis(0) : (!u) -> tensor<i32>
  // CHECK: out5: bool [True, False, False]
  %big = arith.constant dense<[4000000000, 1, 7]> : tensor<3xui32>
  %seven = arith.constant dense<7> : tensor<ui32>
  %5 = tosa.greater %big, %seven : (tensor<3xui32>, tensor<ui32>) -> tensor<3xi1>
  // CHECK{LITERAL}: out6: int8 [[[[-56]]]]
  %image = arith.constant dense<[[[[5], [200]]]]> : !image
  %6 = tosa.max_pool2d %image kernel([1, 2]) stride([1, 1]) pad([0, 0, 0, 0]) : (!image) -> tensor<1x1x1x1xui8>
  // CHECK: out7: int32 [5, 200, 130]
  // CHECK: out8: float32 [5.0, 200.0, 130.0]
  // CHECK: out9: int8 [5, -56, -126]
  %7 = tosa.cast %x : (!u) -> tensor<3xi32>
  %8 = tosa.cast %x : (!u) -> tensor<3xf32>
  %9 = tosa.cast %x : (!u) -> tensor<3xi8>
  // CHECK{LITERAL}: out10: int8 [[[[5], [-56], [-56]]]]
  %10 = tosa.resize %image {scale = array<i64: 1, 1, 2, 1>, offset = array<i64: 0, 0>, border = array<i64: 0, 0>, mode = "NEAREST_NEIGHBOR"} : (!image) -> tensor<1x1x3x1xui8>
  // A wider bound is a number: [5, 150, 130].
  // CHECK: out11: int8 [5, -106, -126]
  %11 = tosa.clamp %x {min_val = -5 : i64, max_val = 150 : i64} : (!u) -> !u
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11 : !u, !u, !u, tensor<1xui8>, tensor<i32>, tensor<3xi1>, tensor<1x1x1x1xui8>, tensor<3xi32>, tensor<3xf32>, tensor<3xi8>, tensor<1x1x3x1xui8>, !u
}
