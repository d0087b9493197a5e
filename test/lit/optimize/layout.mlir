// Transposes move through the operators that work in any layout, if that gains.
// RUN: %list %s --optimize | FileCheck %s

// Through elementwise operators, and into a constant.
// CHECK-LABEL: main(
// CHECK-NEXT: EXP(TosaInput_0)
// CHECK-NEXT: ADD({{.*}}, FP32{0.0, 2.0, 4.0, 1.0, 3.0, 5.0})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<2x3xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.exp %0 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = "tosa.const"() <{values = dense<[[0.000000e+00, 1.000000e+00], [2.000000e+00, 3.000000e+00], [4.000000e+00, 5.000000e+00]]> : tensor<3x2xf32>}> : () -> tensor<3x2xf32>
  %3 = tosa.add %1, %2 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %4 = "tosa.transpose"(%3) <{perms = array<i32: 1, 0>}> : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %4 : tensor<2x3xf32>
}

// -----

// Through a reduction, a pad, a slice, a concat, a tile and a reverse.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(TosaInput_0, shape{0, 0, 1, 0, 0, 0},
// CHECK-NEXT: SLICE(TosaInput_1, shape{0, 1, 0}, shape{2, 2, 4})
// CHECK-NEXT: CONCAT({{.*}}) axis=1
// CHECK-NEXT: REDUCE_SUM({{.*}}FP32[1, 6, 4]
// CHECK-NEXT: TILE({{.*}}, shape{1, 1, 2})
// CHECK-NEXT: REVERSE({{.*}}) axis=2
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3x4xf32>, %arg1: tensor<2x3x4xf32>) -> (tensor<1x6x8xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 2, 0, 1>}> : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = "tosa.const_shape"() <{values = dense<[0, 0, 0, 0, 1, 0]> : tensor<6xindex>}> : () -> !tosa.shape<6>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = tosa.pad %0, %1, %2 : (tensor<4x2x3xf32>, !tosa.shape<6>, tensor<1xf32>) -> tensor<4x2x4xf32>
  %4 = "tosa.transpose"(%arg1) <{perms = array<i32: 2, 0, 1>}> : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %5 = "tosa.const_shape"() <{values = dense<[0, 0, 1]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %6 = "tosa.const_shape"() <{values = dense<[4, 2, 2]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %7 = tosa.slice %4, %5, %6 : (tensor<4x2x3xf32>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<4x2x2xf32>
  %8 = "tosa.concat"(%3, %7) <{axis = 2 : i32}> : (tensor<4x2x4xf32>, tensor<4x2x2xf32>) -> tensor<4x2x6xf32>
  %9 = "tosa.reduce_sum"(%8) <{axis = 1 : i32}> : (tensor<4x2x6xf32>) -> tensor<4x1x6xf32>
  %10 = "tosa.const_shape"() <{values = dense<[2, 1, 1]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %11 = tosa.tile %9, %10 : (tensor<4x1x6xf32>, !tosa.shape<3>) -> tensor<8x1x6xf32>
  %12 = "tosa.reverse"(%11) <{axis = 0 : i32}> : (tensor<8x1x6xf32>) -> tensor<8x1x6xf32>
  %13 = "tosa.transpose"(%12) <{perms = array<i32: 1, 2, 0>}> : (tensor<8x1x6xf32>) -> tensor<1x6x8xf32>
  return %13 : tensor<1x6x8xf32>
}

// -----

// Two that meet become one.
// CHECK-LABEL: main(
// CHECK-NEXT: ADD(TosaInput_0, TosaInput_1)
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3xi32>, %arg1: tensor<2x3xi32>) -> (tensor<3x2xi32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0>}> : (tensor<2x3xi32>) -> tensor<3x2xi32>
  %1 = "tosa.transpose"(%arg1) <{perms = array<i32: 1, 0>}> : (tensor<2x3xi32>) -> tensor<3x2xi32>
  %2 = tosa.add %0, %1 : (tensor<3x2xi32>, tensor<3x2xi32>) -> tensor<3x2xi32>
  return %2 : tensor<3x2xi32>
}

// -----

// One does not become two.
// CHECK-LABEL: main(
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: ADD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3xf32>, %arg1: tensor<3x2xf32>) -> (tensor<3x2xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.add %0, %arg1 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// -----

// None moves to a larger tensor.
// CHECK-LABEL: main(
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: CAST(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3xi8>) -> (tensor<3x2xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0>}> : (tensor<2x3xi8>) -> tensor<3x2xi8>
  %1 = tosa.cast %0 : (tensor<3x2xi8>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// -----

// A rescale for each channel needs its last axis.
// CHECK-LABEL: main(
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: RESCALE(
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3xi8>) -> (tensor<2x3xi8>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 1, 0>}> : (tensor<2x3xi8>) -> tensor<3x2xi8>
  %1 = "tosa.const"() <{values = dense<1073741824> : tensor<2xi32>}> : () -> tensor<2xi32>
  %2 = "tosa.const"() <{values = dense<[31, 32]> : tensor<2xi8>}> : () -> tensor<2xi8>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = "tosa.rescale"(%0, %1, %2, %3, %4) <{input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<3x2xi8>, tensor<2xi32>, tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<3x2xi8>
  %6 = "tosa.transpose"(%5) <{perms = array<i32: 1, 0>}> : (tensor<3x2xi8>) -> tensor<2x3xi8>
  return %6 : tensor<2x3xi8>
}

// -----

// Reshapes move too.
// CHECK-LABEL: main(
// CHECK-NEXT: ADD(TosaInput_0, FP32{1.0, 2.0, 3.0})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x4x3xf32>) -> (tensor<1x4x3xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[2, 2, 3]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<1x4x3xf32>, !tosa.shape<3>) -> tensor<2x2x3xf32>
  %2 = "tosa.const"() <{values = dense<[[[1.000000e+00, 2.000000e+00, 3.000000e+00]]]> : tensor<1x1x3xf32>}> : () -> tensor<1x1x3xf32>
  %3 = tosa.add %1, %2 : (tensor<2x2x3xf32>, tensor<1x1x3xf32>) -> tensor<2x2x3xf32>
  %4 = "tosa.const_shape"() <{values = dense<[1, 4, 3]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %5 = tosa.reshape %3, %4 : (tensor<2x2x3xf32>, !tosa.shape<3>) -> tensor<1x4x3xf32>
  return %5 : tensor<1x4x3xf32>
}

// -----

// Not past an operand that broadcasts along a part of a merged axis.
// CHECK-LABEL: main(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: ADD(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<4xf32>) -> (tensor<4xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<2> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %1 = tosa.reshape %arg0, %0 : (tensor<4xf32>, !tosa.shape<2>) -> tensor<2x2xf32>
  %2 = "tosa.const"() <{values = dense<[[1.000000e+00, 2.000000e+00]]> : tensor<1x2xf32>}> : () -> tensor<1x2xf32>
  %3 = tosa.add %1, %2 : (tensor<2x2xf32>, tensor<1x2xf32>) -> tensor<2x2xf32>
  %4 = "tosa.const_shape"() <{values = dense<4> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %5 = tosa.reshape %3, %4 : (tensor<2x2xf32>, !tosa.shape<1>) -> tensor<4xf32>
  return %5 : tensor<4xf32>
}

// -----

// Nor would integers get other sizes for the sake of a reshape, which costs an NPU nothing.
// CHECK-LABEL: main(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: ABS(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<4x1x1x3xi32>) -> (tensor<4x1x1x3xi32>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 4, 3]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<4x1x1x3xi32>, !tosa.shape<3>) -> tensor<1x4x3xi32>
  %2 = tosa.abs %1 : (tensor<1x4x3xi32>) -> tensor<1x4x3xi32>
  %3 = "tosa.const_shape"() <{values = dense<[4, 1, 1, 3]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %4 = tosa.reshape %2, %3 : (tensor<1x4x3xi32>, !tosa.shape<4>) -> tensor<4x1x1x3xi32>
  return %4 : tensor<4x1x1x3xi32>
}

// -----

// A flattening's transpose goes into the weights.
// CHECK-LABEL: main(
// CHECK-NEXT: RESHAPE(TosaInput_0,
// CHECK-NEXT: MATMUL({{.*}}, INT8{0, 2, 4, 1, 3, 5},
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x2x3xi8>) -> (tensor<1x1x1xi32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 0, 2, 1>}> : (tensor<1x2x3xi8>) -> tensor<1x3x2xi8>
  %1 = "tosa.const_shape"() <{values = dense<[1, 1, 6]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %2 = tosa.reshape %0, %1 : (tensor<1x3x2xi8>, !tosa.shape<3>) -> tensor<1x1x6xi8>
  %3 = "tosa.const"() <{values = dense<[[[0], [1], [2], [3], [4], [5]]]> : tensor<1x6x1xi8>}> : () -> tensor<1x6x1xi8>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %6 = tosa.matmul %2, %3, %4, %5 : (tensor<1x1x6xi8>, tensor<1x6x1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1xi32>
  return %6 : tensor<1x1x1xi32>
}

// -----

// For floats that changes the order of a sum, which needs --fast-math.
// CHECK-LABEL: main(
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: MATMUL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x2x3xf32>) -> (tensor<1x1x1xf32>) {
  %0 = "tosa.transpose"(%arg0) <{perms = array<i32: 0, 2, 1>}> : (tensor<1x2x3xf32>) -> tensor<1x3x2xf32>
  %1 = "tosa.const_shape"() <{values = dense<[1, 1, 6]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %2 = tosa.reshape %0, %1 : (tensor<1x3x2xf32>, !tosa.shape<3>) -> tensor<1x1x6xf32>
  %3 = "tosa.const"() <{values = dense<[[[0.000000e+00], [1.000000e+00], [2.000000e+00], [3.000000e+00], [4.000000e+00], [5.000000e+00]]]> : tensor<1x6x1xf32>}> : () -> tensor<1x6x1xf32>
  %4 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %6 = tosa.matmul %2, %3, %4, %5 : (tensor<1x1x6xf32>, tensor<1x6x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1xf32>
  return %6 : tensor<1x1x1xf32>
}
