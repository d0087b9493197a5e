// Bounds by constants become a clamp.
// RUN: %list %s --optimize | FileCheck %s

// ReLU6.
// CHECK-LABEL: main(
// CHECK-NEXT: CLAMP(TosaInput_0) min_val=[0, 0, 0, 0] max_val=[0, 0, 192, 64] nan_mode=PROPAGATE
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.maximum %arg0, %0 : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  %2 = "tosa.const"() <{values = dense<6.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = tosa.minimum %1, %2 : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// -----

// Where NaNs are ignored, too.
// CHECK-LABEL: main(
// CHECK-NEXT: CLAMP(TosaInput_0) min_val=[0, 0, 0, 0] max_val=[0, 0, 192, 64] nan_mode=IGNORE
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = "tosa.maximum"(%arg0, %0) <{nan_mode = #tosa.nan_mode<IGNORE>}> : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  %2 = "tosa.const"() <{values = dense<6.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = "tosa.minimum"(%1, %2) <{nan_mode = #tosa.nan_mode<IGNORE>}> : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// -----

// This minimum makes a NaN 6, which no clamp does.
// CHECK-LABEL: main(
// CHECK-NEXT: MINIMUM(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<6.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = "tosa.minimum"(%arg0, %0) <{nan_mode = #tosa.nan_mode<IGNORE>}> : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// A bound that varies is no clamp.
// CHECK-LABEL: main(
// CHECK-NEXT: MAXIMUM(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<[0.000000e+00, 1.000000e+00]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %1 = tosa.maximum %arg0, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// There is no clamp of i32. A bound that nothing passes goes.
// CHECK-LABEL: main(
// CHECK-NEXT: MINIMUM(TosaInput_0,
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi32>) -> (tensor<2xi32>) {
  %0 = "tosa.const"() <{values = dense<-2147483648> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = tosa.maximum %arg0, %0 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  %2 = "tosa.const"() <{values = dense<6> : tensor<1xi32>}> : () -> tensor<1xi32>
  %3 = tosa.minimum %1, %2 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return %3 : tensor<2xi32>
}

// -----

// There is one of i8, from which the values come.
// CHECK-LABEL: main(
// CHECK-NEXT: CLAMP(TosaInput_0) min_val=[0] max_val=[6]
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>) -> (tensor<2xi8>) {
  %0 = tosa.cast %arg0 : (tensor<2xi8>) -> tensor<2xi32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %2 = tosa.maximum %0, %1 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  %3 = "tosa.const"() <{values = dense<6> : tensor<1xi32>}> : () -> tensor<1xi32>
  %4 = tosa.minimum %2, %3 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  %5 = tosa.cast %4 : (tensor<2xi32>) -> tensor<2xi8>
  return %5 : tensor<2xi8>
}

// -----

// That of i16 needs an extension, which this graph does not.
// CHECK-LABEL: main(
// CHECK-NEXT: CAST(
// CHECK-NEXT: MAXIMUM(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi16>) -> (tensor<2xi32>) {
  %0 = tosa.cast %arg0 : (tensor<2xi16>) -> tensor<2xi32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %2 = tosa.maximum %0, %1 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return %2 : tensor<2xi32>
}

// -----

// A clamp to the whole range goes.
// CHECK-LABEL: main(
// CHECK-NEXT: NEGATE(TosaInput_0,
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>) -> (tensor<2xi8>) {
  %0 = "tosa.clamp"(%arg0) <{max_val = 127 : i8, min_val = -128 : i8}> : (tensor<2xi8>) -> tensor<2xi8>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = tosa.negate %0, %1, %2 : (tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  return %3 : tensor<2xi8>
}

// -----

// Not one that replaces NaNs.
// CHECK-LABEL: main(
// CHECK-NEXT: CLAMP(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.clamp"(%arg0) <{max_val = 0x7F800000 : f32, min_val = 0xFF800000 : f32, nan_mode = #tosa.nan_mode<IGNORE>}> : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// Two clamps are one, even with no value in common.
// CHECK-LABEL: main(
// CHECK-NEXT: CLAMP(TosaInput_0) min_val=[5] max_val=[5]
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>) -> (tensor<2xi8>) {
  %0 = "tosa.clamp"(%arg0) <{max_val = 2 : i8, min_val = 1 : i8}> : (tensor<2xi8>) -> tensor<2xi8>
  %1 = "tosa.clamp"(%0) <{max_val = 9 : i8, min_val = 5 : i8}> : (tensor<2xi8>) -> tensor<2xi8>
  return %1 : tensor<2xi8>
}

// -----

// Not if a NaN would come out as another bound.
// CHECK-LABEL: main(
// CHECK-NEXT: CLAMP(
// CHECK-NEXT: CLAMP(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.clamp"(%arg0) <{max_val = 2.000000e+00 : f32, min_val = 1.000000e+00 : f32}> : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "tosa.clamp"(%0) <{max_val = 9.000000e+00 : f32, min_val = 0.000000e+00 : f32, nan_mode = #tosa.nan_mode<IGNORE>}> : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
