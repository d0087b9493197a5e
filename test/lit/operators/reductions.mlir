// Reductions, matmul and the Fourier transforms.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ %arm-translate --serialize %s -o %t.tosa && tosa-translate --diff %s %t.tosa %}

!x = tensor<2x4x8xf32>
!z = tensor<1xi8>
func.func @main(%x: !x, %y: !x, %p: tensor<2x3xi1>, %a: tensor<1x2x3xi8>, %b: tensor<1x3x4xi8>) -> (!x, !x) {
  // CHECK: ARGMAX(TosaInput_0) axis=2 nan_mode=IGNORE -> {{.*}}: INT32[2, 4]
  %0 = tosa.argmax %x axis(2) nan_mode<IGNORE> : (!x) -> tensor<2x4xi32>
  // CHECK-NEXT: REDUCE_MAX(TosaInput_0) axis=1 nan_mode=IGNORE ->
  %1 = tosa.reduce_max %x axis(1) nan_mode<IGNORE> : (!x) -> tensor<2x1x8xf32>
  // CHECK-NEXT: REDUCE_MIN(TosaInput_0) axis=2 nan_mode=PROPAGATE ->
  %2 = tosa.reduce_min %x axis(2) : (!x) -> tensor<2x4x1xf32>
  // CHECK-NEXT: REDUCE_SUM(TosaInput_0) axis=1 ->
  %3 = tosa.reduce_sum %x axis(1) : (!x) -> tensor<2x1x8xf32>
  // CHECK-NEXT: REDUCE_PRODUCT(TosaInput_0) axis=2 ->
  %4 = tosa.reduce_product %x axis(2) : (!x) -> tensor<2x4x1xf32>
  // CHECK-NEXT: REDUCE_ALL(TosaInput_2) axis=1 ->
  %5 = tosa.reduce_all %p axis(1) : (tensor<2x3xi1>) -> tensor<2x1xi1>
  // CHECK-NEXT: REDUCE_ANY(TosaInput_2) axis=1 ->
  %6 = tosa.reduce_any %p axis(1) : (tensor<2x3xi1>) -> tensor<2x1xi1>
  // CHECK-NEXT: MATMUL(TosaInput_3, TosaInput_4, INT8{-3}, INT8{17}) -> {{.*}}: INT32[1, 2, 4]
  %az = tosa.const values(dense<-3> : !z) : () -> !z
  %bz = tosa.const values(dense<17> : !z) : () -> !z
  %7 = tosa.matmul %a, %b, %az, %bz : (tensor<1x2x3xi8>, tensor<1x3x4xi8>, !z, !z) -> tensor<1x2x4xi32>
  // CHECK-NEXT: FFT2D(TosaInput_0, TosaInput_1) inverse=True -> TosaOutput_1: FP32[2, 4, 8], TosaOutput_0: FP32[2, 4, 8]
  %real, %imaginary = tosa.fft2d %x, %y inverse(true) : (!x, !x) -> (!x, !x)
  // CHECK-NEXT: FFT2D(TosaInput_1, TosaInput_0) local_bound=True ->
  %8:2 = tosa.fft2d %y, %x inverse(false) local_bound(true) : (!x, !x) -> (!x, !x)
  // CHECK-NEXT: RFFT2D(TosaInput_0) local_bound=True -> {{.*}}: FP32[2, 4, 5], {{.*}}: FP32[2, 4, 5]
  %9:2 = tosa.rfft2d %x local_bound(true) : (!x) -> (tensor<2x4x5xf32>, tensor<2x4x5xf32>)
  return %imaginary, %real : !x, !x
}
