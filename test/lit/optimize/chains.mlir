// A chain of reshapes and transposes becomes the shortest that does the same.
// RUN: %list %s --optimize | FileCheck %s

// Two transposes are one.
// CHECK-LABEL: main(
// CHECK-NEXT: TRANSPOSE(TosaInput_0) perms=[1, 2, 0]
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3x4xf32>) -> (tensor<3x4x2xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0, 2>}> : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
  %1 = "tosa.transpose"(%0) <{perms = array<i32: 0, 2, 1>}> : (tensor<3x2x4xf32>) -> tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// -----

// With dynamic sizes too.
// CHECK-LABEL: main(
// CHECK-NEXT: EXP(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<?x3x?xf32>) -> (tensor<?x3x?xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 2, 0>}> : (tensor<?x3x?xf32>) -> tensor<3x?x?xf32>
  %1 = "tosa.transpose"(%0) <{perms = array<i32: 2, 0, 1>}> : (tensor<3x?x?xf32>) -> tensor<?x3x?xf32>
  %2 = tosa.exp %1 : (tensor<?x3x?xf32>) -> tensor<?x3x?xf32>
  return %2 : tensor<?x3x?xf32>
}

// -----

// They cancel across reshapes.
// CHECK-LABEL: main(
// CHECK-NEXT: EXP(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 2, 0, 1>}> : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = "tosa.const_shape"() <{values = dense<[4, 6]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %2 = tosa.reshape %0, %1 : (tensor<4x2x3xf32>, !tosa.shape<2>) -> tensor<4x6xf32>
  %3 = "tosa.transpose"(%2) <{perms = array<i32: 1, 0>}> : (tensor<4x6xf32>) -> tensor<6x4xf32>
  %4 = "tosa.const_shape"() <{values = dense<[2, 3, 4]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %5 = tosa.reshape %3, %4 : (tensor<6x4xf32>, !tosa.shape<3>) -> tensor<2x3x4xf32>
  %6 = tosa.exp %5 : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  return %6 : tensor<2x3x4xf32>
}

// -----

// Not across one that mixes their axes.
// CHECK-LABEL: main(
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<3x2xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "tosa.const_shape"() <{values = dense<[2, 3]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %2 = tosa.reshape %0, %1 : (tensor<3x2xf32>, !tosa.shape<2>) -> tensor<2x3xf32>
  %3 = "tosa.transpose"(%2) <{perms = array<i32: 1, 0>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %3 : tensor<3x2xf32>
}

// -----

// A transpose of axes of size 1 is a reshape, and reshapes merge.
// CHECK-LABEL: main(
// CHECK-NEXT: RESHAPE(TosaInput_0, shape{2, 3})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x6x1xf32>) -> (tensor<2x3xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0, 2>}> : (tensor<1x6x1xf32>) -> tensor<6x1x1xf32>
  %1 = "tosa.const_shape"() <{values = dense<[2, 3]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %2 = tosa.reshape %0, %1 : (tensor<6x1x1xf32>, !tosa.shape<2>) -> tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}

// -----

// So do those of a dynamic size.
// CHECK-LABEL: main(
// CHECK-NEXT: RESHAPE(TosaInput_0, shape{-1, 3})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<?x6xf32>) -> (tensor<?x3xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[-1, 2, 3]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<?x6xf32>, !tosa.shape<3>) -> tensor<?x2x3xf32>
  %2 = "tosa.const_shape"() <{values = dense<[-1, 3]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %3 = tosa.reshape %1, %2 : (tensor<?x2x3xf32>, !tosa.shape<2>) -> tensor<?x3xf32>
  return %3 : tensor<?x3xf32>
}

// -----

// A transpose that is needed anyway is not done again.
// CHECK-LABEL: main(
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: RESHAPE(TosaOutput_0,
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<3x2xf32>, tensor<6xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "tosa.const_shape"() <{values = dense<6> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %2 = tosa.reshape %0, %1 : (tensor<3x2xf32>, !tosa.shape<1>) -> tensor<6xf32>
  return %0, %2 : tensor<3x2xf32>, tensor<6xf32>
}

// -----

// An argmax is taken before a transpose.
// CHECK-LABEL: main(
// CHECK-NEXT: ARGMAX(TosaInput_0) axis=3
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x4x5xf32>) -> (tensor<1x3x4xi32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 0, 3, 1, 2>}> : (tensor<1x3x4x5xf32>) -> tensor<1x5x3x4xf32>
  %1 = "tosa.argmax"(%0) <{axis = 1 : i32}> : (tensor<1x5x3x4xf32>) -> tensor<1x3x4xi32>
  return %1 : tensor<1x3x4xi32>
}

// -----

// For integers it stays on the last axis, the only one that some NPUs have.
// CHECK-LABEL: main(
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: ARGMAX(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<3x4xi8>) -> (tensor<4xi32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0>}> : (tensor<3x4xi8>) -> tensor<4x3xi8>
  %1 = "tosa.argmax"(%0) <{axis = 1 : i32}> : (tensor<4x3xi8>) -> tensor<4xi32>
  return %1 : tensor<4xi32>
}
