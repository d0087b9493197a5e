// --check prints what the graph needs, and writes nothing.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: tosa-translate %s --check --split-input-file | FileCheck %s --match-full-lines
// RUN: not ls tosa_dump.tosa

// CHECK:      version: 1.0
// CHECK-NEXT: profiles: PRO-FP
// CHECK-NEXT: extensions: none
// CHECK-NEXT: level: 8K
func.func @either_profile_has_add_of_i32(%f: tensor<2xf32>, %i: tensor<2xi32>) {
  %0 = tosa.exp %f : (tensor<2xf32>) -> tensor<2xf32>
  %1 = tosa.add %i, %i : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

// CHECK:      version: 1.0
// CHECK-NEXT: profiles: PRO-INT, PRO-FP
// CHECK-NEXT: extensions: EXT-BF16, EXT-DYNAMIC, EXT-FFT
// CHECK-NEXT: level: none
func.func @main(%b: tensor<1x1x1x1x1x1x1xbf16>, %c: tensor<1xi8>, %f: tensor<1x2x2xf32>) {
  %0 = tosa.exp %b : (tensor<1x1x1x1x1x1x1xbf16>) -> tensor<1x1x1x1x1x1x1xbf16>
  %1 = tosa.negate %c, %c, %c : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
  %2:2 = tosa.rfft2d %f : (tensor<1x2x2xf32>) -> (tensor<1x2x2xf32>, tensor<1x2x2xf32>)
  return
}

// -----

// CHECK:      version: 1.1-draft
// CHECK:      extensions: EXT-INT64
func.func @main(%x: tensor<2xi64>) {
  %0 = tosa.abs %x : (tensor<2xi64>) -> tensor<2xi64>
  return
}
