// A cast from a narrow unsigned type stays within TOSA 1.0, which every consumer reads.
// REQUIRES: arm
// RUN: tosa-translate %s --tosa-version 1.0 -o %t.tosa
// RUN: %evaluate %t.tosa 3 | FileCheck %s

// CHECK: out0: float32 [200.0, 1.0]
// CHECK: out1: int16 [200, 1]
// CHECK: out2: int32 [65535, 2]
func.func @main() -> (tensor<2xf32>, tensor<2xi16>, tensor<2xi32>) {
  %bytes = arith.constant dense<[200, 1]> : tensor<2xui8>
  %words = arith.constant dense<[65535, 2]> : tensor<2xui16>
  %0 = tosa.cast %bytes : (tensor<2xui8>) -> tensor<2xf32>
  %1 = tosa.cast %bytes : (tensor<2xui8>) -> tensor<2xi16>
  %2 = tosa.cast %words : (tensor<2xui16>) -> tensor<2xi32>
  return %0, %1, %2 : tensor<2xf32>, tensor<2xi16>, tensor<2xi32>
}
