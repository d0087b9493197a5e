// Readers from before `input_unsigned` would ignore it and give other numbers, so the file asks for
// a newer one. An unsigned type that is too wide for a mask gets the flag too.
// RUN: %json %s --split-input-file | FileCheck %s

// CHECK: "_minor": 1
// CHECK: "input_unsigned": true
// CHECK: "min_reader_version": {
// CHECK-NEXT: "_major": 2026,
// CHECK-NEXT: "_minor": 11,
// CHECK: "_modifier": ""
// CHECK: "features": 4
func.func @main(%x: tensor<2xi32>) -> tensor<2xf32> {
  %0 = tosa.cast %x input_unsigned(true) : (tensor<2xi32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// CHECK: "input_unsigned": true
// CHECK: "features": 4
func.func @main(%x: tensor<2xui32>) -> tensor<2xf32> {
  %0 = tosa.cast %x : (tensor<2xui32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
