// What follows from constants alone becomes a constant, unless the file would grow.
// RUN: %list %s --optimize | FileCheck %s

// A small subgraph folds.
// CHECK-LABEL: main(
// CHECK-NEXT: ADD(TosaInput_0, INT32{8, 10})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi32>) -> (tensor<2xi32>) {
  %0 = "tosa.const"() <{values = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %1 = "tosa.const"() <{values = dense<3> : tensor<1xi32>}> : () -> tensor<1xi32>
  %2 = tosa.add %0, %1 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  %3 = "tosa.const"() <{values = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = tosa.mul %2, %3, %4 : (tensor<2xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<2xi32>
  %6 = tosa.add %arg0, %5 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %6 : tensor<2xi32>
}

// -----

// So does one that grows only on the way.
// CHECK-LABEL: main(
// CHECK-NEXT: ADD(TosaInput_0, FP32{4096.0})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x1xf32>) -> (tensor<1x1xf32>) {
  %0 = "tosa.const"() <{values = dense<2.000000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %1 = "tosa.const_shape"() <{values = dense<[1, 2048]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %2 = tosa.tile %0, %1 : (tensor<1x1xf32>, !tosa.shape<2>) -> tensor<1x2048xf32>
  %3 = "tosa.reduce_sum"(%2) <{axis = 1 : i32}> : (tensor<1x2048xf32>) -> tensor<1x1xf32>
  %4 = tosa.add %arg0, %3 : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
  return %4 : tensor<1x1xf32>
}

// -----

// A tile past the allowance stays, and its operand folds.
// CHECK-LABEL: main(
// CHECK-NEXT: TILE(FP32{2.0}, shape{2048})
// CHECK-NEXT: ADD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2048xf32>) -> (tensor<2048xf32>) {
  %0 = "tosa.const"() <{values = dense<-2.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.abs %0 : (tensor<1xf32>) -> tensor<1xf32>
  %2 = "tosa.const_shape"() <{values = dense<2048> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %3 = tosa.tile %1, %2 : (tensor<1xf32>, !tosa.shape<1>) -> tensor<2048xf32>
  %4 = tosa.add %arg0, %3 : (tensor<2048xf32>, tensor<2048xf32>) -> tensor<2048xf32>
  return %4 : tensor<2048xf32>
}

// -----

// Dequantized weights stay, and take the transpose after them.
// CHECK-LABEL: main(
// CHECK-NEXT: CAST(INT8{1, 3, 2, 4})
// CHECK-NEXT: MUL(
// CHECK-NEXT: ADD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x2xf32>) -> (tensor<2x2xf32>) {
  %0 = "tosa.const"() <{values = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>}> : () -> tensor<2x2xi8>
  %1 = tosa.cast %0 : (tensor<2x2xi8>) -> tensor<2x2xf32>
  %2 = "tosa.const"() <{values = dense<5.000000e-01> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.mul %1, %2, %3 : (tensor<2x2xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<2x2xf32>
  %5 = "tosa.transpose"(%4) <{perms = array<i32: 1, 0>}> : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %6 = tosa.add %arg0, %5 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %6 : tensor<2x2xf32>
}

// -----

// Quantized float weights become the integers.
// CHECK-LABEL: main(
// CHECK-NEXT: CAST(INT8{4, -8})
// CHECK-NEXT: MUL(
// CHECK-NEXT: ADD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<[1.000000e+00, -2.000000e+00]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %1 = "tosa.const"() <{values = dense<4.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = tosa.mul %0, %1, %2 : (tensor<2xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<2xf32>
  %4 = tosa.cast %3 : (tensor<2xf32>) -> tensor<2xi8>
  %5 = tosa.cast %4 : (tensor<2xi8>) -> tensor<2xf32>
  %6 = "tosa.const"() <{values = dense<2.500000e-01> : tensor<1xf32>}> : () -> tensor<1xf32>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = tosa.mul %5, %6, %7 : (tensor<2xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<2xf32>
  %9 = tosa.add %arg0, %8 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %9 : tensor<2xf32>
}

// -----

// A sum that overflows has no result to fold to. What is before it folds.
// CHECK-LABEL: main(
// CHECK-NEXT: ADD(INT32{3}, INT32{2147483647})
// CHECK-NEXT: ADD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1xi32>) -> (tensor<1xi32>) {
  %0 = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
  %2 = tosa.add %0, %1 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  %3 = "tosa.const"() <{values = dense<2147483647> : tensor<1xi32>}> : () -> tensor<1xi32>
  %4 = tosa.add %2, %3 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  %5 = tosa.add %arg0, %4 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  return %5 : tensor<1xi32>
}

// -----

// A rescale of a constant folds.
// CHECK-LABEL: main(
// CHECK-NEXT: ADD(TosaInput_0, INT32{2, 4})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi32>) -> (tensor<2xi32>) {
  %0 = "tosa.const"() <{values = dense<[1, 2]> : tensor<2xi8>}> : () -> tensor<2xi8>
  %1 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %2 = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %5 = "tosa.rescale"(%0, %1, %2, %3, %4) <{input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2xi32>
  %6 = tosa.add %arg0, %5 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %6 : tensor<2xi32>
}

// -----

// Not beside another rescale: an NPU runs the two and the add as one 8-bit operation.
// CHECK-LABEL: main(
// CHECK-NEXT: RESCALE(TosaInput_0
// CHECK-NEXT: RESCALE(INT8{1, 2}
// CHECK-NEXT: ADD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>) -> (tensor<2xi32>) {
  %0 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %4 = "tosa.rescale"(%arg0, %0, %1, %2, %3) <{input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2xi32>
  %5 = "tosa.const"() <{values = dense<[1, 2]> : tensor<2xi8>}> : () -> tensor<2xi8>
  %6 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %7 = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %9 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %10 = "tosa.rescale"(%5, %6, %7, %8, %9) <{input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2xi32>
  %11 = tosa.add %4, %10 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %11 : tensor<2xi32>
}

// -----

// A static size is a constant.
// CHECK-LABEL: main(
// CHECK-NEXT: TILE(TosaInput_0, shape{1, 3})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<?x3xf32>) -> (tensor<?x9xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<1> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %1 = "tosa.dim"(%arg0) <{axis = 1 : i32}> : (tensor<?x3xf32>) -> !tosa.shape<1>
  %2 = tosa.concat_shape %0, %1 : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %3 = tosa.tile %arg0, %2 : (tensor<?x3xf32>, !tosa.shape<2>) -> tensor<?x9xf32>
  return %3 : tensor<?x9xf32>
}

// -----

// A dynamic one is not.
// CHECK-LABEL: main(
// CHECK-NEXT: DIM(
// CHECK-NEXT: CONCAT_SHAPE(
// CHECK-NEXT: TILE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<?x3xf32>) -> (tensor<?x?xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<1> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %1 = "tosa.dim"(%arg0) <{axis = 0 : i32}> : (tensor<?x3xf32>) -> !tosa.shape<1>
  %2 = tosa.concat_shape %0, %1 : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %3 = tosa.tile %arg0, %2 : (tensor<?x3xf32>, !tosa.shape<2>) -> tensor<?x?xf32>
  return %3 : tensor<?x?xf32>
}

// -----

// A cond_if with a constant condition is its branch.
// CHECK-LABEL: main(
// CHECK-NEXT: EXP(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %1 = "tosa.const"() <{values = dense<2> : tensor<i32>}> : () -> tensor<i32>
  %2 = tosa.greater %0, %1 : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %3 = "tosa.cond_if"(%2, %arg0) ({
  ^bb0(%arg1: tensor<2xf32>):
    %4 = tosa.abs %arg1 : (tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %4 : tensor<2xf32>
  }, {
  ^bb0(%arg2: tensor<2xf32>):
    %5 = tosa.exp %arg2 : (tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %5 : tensor<2xf32>
  }) : (tensor<i1>, tensor<2xf32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// -----

// With any other it stays.
// CHECK-LABEL: main(
// CHECK-NEXT: COND_IF(
// CHECK-NEXT: then_0(
func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<i1>) -> (tensor<2xf32>) {
  %0 = "tosa.cond_if"(%arg1, %arg0) ({
  ^bb0(%arg2: tensor<2xf32>):
    %1 = tosa.abs %arg2 : (tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %1 : tensor<2xf32>
  }, {
  ^bb0(%arg3: tensor<2xf32>):
    %2 = tosa.exp %arg3 : (tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %2 : tensor<2xf32>
  }) : (tensor<i1>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
