// Slices, concats and pads that do nothing go, and neighbours merge.
// RUN: %list %s --optimize | FileCheck %s

// All of these leave their operand as it is.
// CHECK-LABEL: main(
// CHECK-NEXT: EXP(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3xf32>) -> (tensor<1x3xf32>) {
  %0 = "tosa.concat"(%arg0) <{axis = 0 : i32}> : (tensor<1x3xf32>) -> tensor<1x3xf32>
  %1 = "tosa.const_shape"() <{values = dense<0> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %2 = "tosa.const_shape"() <{values = dense<[1, 3]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %3 = tosa.slice %0, %1, %2 : (tensor<1x3xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x3xf32>
  %4 = "tosa.const_shape"() <{values = dense<0> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %5 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %6 = tosa.pad %3, %4, %5 : (tensor<1x3xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<1x3xf32>
  %7 = "tosa.const_shape"() <{values = dense<1> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %8 = tosa.tile %6, %7 : (tensor<1x3xf32>, !tosa.shape<2>) -> tensor<1x3xf32>
  %9 = "tosa.reduce_sum"(%8) <{axis = 0 : i32}> : (tensor<1x3xf32>) -> tensor<1x3xf32>
  %10 = "tosa.reverse"(%9) <{axis = 0 : i32}> : (tensor<1x3xf32>) -> tensor<1x3xf32>
  %11 = tosa.exp %10 : (tensor<1x3xf32>) -> tensor<1x3xf32>
  return %11 : tensor<1x3xf32>
}

// -----

// These do not.
// CHECK-LABEL: main(
// CHECK-NEXT: TILE(
// CHECK-NEXT: REDUCE_SUM(
// CHECK-NEXT: REVERSE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3xf32>) -> (tensor<1x3xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[2, 1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %1 = tosa.tile %arg0, %0 : (tensor<1x3xf32>, !tosa.shape<2>) -> tensor<2x3xf32>
  %2 = "tosa.reduce_sum"(%1) <{axis = 0 : i32}> : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %3 = "tosa.reverse"(%2) <{axis = 1 : i32}> : (tensor<1x3xf32>) -> tensor<1x3xf32>
  return %3 : tensor<1x3xf32>
}

// -----

// Two slices.
// CHECK-LABEL: main(
// CHECK-NEXT: SLICE(TosaInput_0, shape{3}, shape{3})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<9xf32>) -> (tensor<3xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<2> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %1 = "tosa.const_shape"() <{values = dense<6> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<9xf32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<6xf32>
  %3 = "tosa.const_shape"() <{values = dense<1> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %4 = "tosa.const_shape"() <{values = dense<3> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %5 = tosa.slice %2, %3, %4 : (tensor<6xf32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<3xf32>
  return %5 : tensor<3xf32>
}

// -----

// Not with an operator between them.
// CHECK-LABEL: main(
// CHECK-NEXT: SLICE(
// CHECK-NEXT: REVERSE(
// CHECK-NEXT: SLICE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<9xf32>) -> (tensor<3xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<2> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %1 = "tosa.const_shape"() <{values = dense<6> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<9xf32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<6xf32>
  %3 = "tosa.reverse"(%2) <{axis = 0 : i32}> : (tensor<6xf32>) -> tensor<6xf32>
  %4 = "tosa.const_shape"() <{values = dense<1> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %5 = "tosa.const_shape"() <{values = dense<3> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %6 = tosa.slice %3, %4, %5 : (tensor<6xf32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<3xf32>
  return %6 : tensor<3xf32>
}

// -----

// A slice of one part of a concat.
// CHECK-LABEL: main(
// CHECK-NEXT: SLICE(TosaInput_1, shape{1}, shape{2})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.concat"(%arg0, %arg1) <{axis = 0 : i32}> : (tensor<3xf32>, tensor<3xf32>) -> tensor<6xf32>
  %1 = "tosa.const_shape"() <{values = dense<4> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %2 = "tosa.const_shape"() <{values = dense<2> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %3 = tosa.slice %0, %1, %2 : (tensor<6xf32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// -----

// Not of two.
// CHECK-LABEL: main(
// CHECK-NEXT: CONCAT(
// CHECK-NEXT: SLICE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.concat"(%arg0, %arg1) <{axis = 0 : i32}> : (tensor<3xf32>, tensor<3xf32>) -> tensor<6xf32>
  %1 = "tosa.const_shape"() <{values = dense<2> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %2 = "tosa.const_shape"() <{values = dense<2> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %3 = tosa.slice %0, %1, %2 : (tensor<6xf32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// -----

// Two concats.
// CHECK-LABEL: main(
// CHECK-NEXT: CONCAT(TosaInput_0, TosaInput_1, TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3xf32>, %arg1: tensor<1x3xf32>) -> (tensor<3x3xf32>) {
  %0 = "tosa.concat"(%arg0, %arg1) <{axis = 0 : i32}> : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  %1 = "tosa.concat"(%0, %arg0) <{axis = 0 : i32}> : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  return %1 : tensor<3x3xf32>
}

// -----

// Not along different axes.
// CHECK-LABEL: main(
// CHECK-NEXT: CONCAT(
// CHECK-NEXT: CONCAT(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3xf32>, %arg1: tensor<2x3xf32>) -> (tensor<2x6xf32>) {
  %0 = "tosa.concat"(%arg0, %arg0) <{axis = 0 : i32}> : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  %1 = "tosa.concat"(%0, %arg1) <{axis = 1 : i32}> : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
  return %1 : tensor<2x6xf32>
}

// -----

// Two pads.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(TosaInput_0, shape{3, 1},
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<3xf32>) -> (tensor<7xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 0]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<3xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<4xf32>
  %3 = "tosa.const_shape"() <{values = dense<[2, 1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %4 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = tosa.pad %2, %3, %4 : (tensor<4xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<7xf32>
  return %5 : tensor<7xf32>
}

// -----

// Not with different values.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(
// CHECK-NEXT: PAD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<3xf32>) -> (tensor<7xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 0]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<3xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<4xf32>
  %3 = "tosa.const_shape"() <{values = dense<[2, 1]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %4 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = tosa.pad %2, %3, %4 : (tensor<4xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<7xf32>
  return %5 : tensor<7xf32>
}

// -----

// A slice takes padding back.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(TosaInput_0, shape{1, 1},
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<3xf32>) -> (tensor<5xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 2]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<3xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<6xf32>
  %3 = "tosa.const_shape"() <{values = dense<0> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %4 = "tosa.const_shape"() <{values = dense<5> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %5 = tosa.slice %2, %3, %4 : (tensor<6xf32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<5xf32>
  return %5 : tensor<5xf32>
}

// -----

// Not if nothing else is left.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(
// CHECK-NEXT: SLICE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<3xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 2]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<3xf32>, !tosa.shape<2>, tensor<1xf32>) -> tensor<6xf32>
  %3 = "tosa.const_shape"() <{values = dense<4> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %4 = "tosa.const_shape"() <{values = dense<2> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %5 = tosa.slice %2, %3, %4 : (tensor<6xf32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<2xf32>
  return %5 : tensor<2xf32>
}
