// Elementwise operators that do nothing go.
// RUN: %list %s --optimize | FileCheck %s

// An identity.
// CHECK-LABEL: main(
// CHECK-NEXT: EXP(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = tosa.identity %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  %1 = tosa.exp %0 : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// Not one that keeps an output apart from an input.
// CHECK-LABEL: main(
// CHECK-NEXT: IDENTITY(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = tosa.identity %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// Neutral operands.
// CHECK-LABEL: main(
// CHECK-NEXT: ABS(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi32>) -> (tensor<2xi32>) {
  %0 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = tosa.add %arg0, %0 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %3 = tosa.sub %1, %2 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  %4 = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %5 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %6 = tosa.mul %4, %3, %5 : (tensor<1xi32>, tensor<2xi32>, tensor<1xi8>) -> tensor<2xi32>
  %7 = "tosa.const"() <{values = dense<-1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %8 = tosa.bitwise_and %6, %7 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  %9 = tosa.abs %8 : (tensor<2xi32>) -> tensor<2xi32>
  return %9 : tensor<2xi32>
}

// -----

// 0 - x is not x, nor is a product that is shifted, nor a sum that broadcasts.
// CHECK-LABEL: main(
// CHECK-NEXT: SUB(
// CHECK-NEXT: MUL(
// CHECK-NEXT: ADD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1xi32>) -> (tensor<2xi32>) {
  %0 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = tosa.sub %0, %arg0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  %2 = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %3 = "tosa.const"() <{values = dense<1> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.mul %1, %2, %3 : (tensor<1xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<1xi32>
  %5 = "tosa.const"() <{values = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
  %6 = tosa.add %4, %5 : (tensor<1xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %6 : tensor<2xi32>
}

// -----

// A float plus 0.
// CHECK-LABEL: main(
// CHECK-NEXT: TANH(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.add %arg0, %0 : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  %2 = tosa.tanh %1 : (tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// Not where the sign of a zero would show: -0 + 0 is 0.
// CHECK-LABEL: main(
// CHECK-NEXT: ADD(
// CHECK-NEXT: RECIPROCAL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.add %arg0, %0 : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  %2 = tosa.reciprocal %1 : (tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// A quantize and a dequantize need no scale of 1 or zero point of 0. This quantize still wraps.
// CHECK-LABEL: main(
// CHECK-NEXT: CAST({{.*}}INT32
// CHECK-NEXT: CAST({{.*}}INT8
// CHECK-NEXT: CAST({{.*}}FP32
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<2xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<2xf32>
  %3 = tosa.cast %2 : (tensor<2xf32>) -> tensor<2xi32>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %5 = tosa.add %3, %4 : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  %6 = tosa.cast %5 : (tensor<2xi32>) -> tensor<2xi8>
  %7 = tosa.cast %6 : (tensor<2xi8>) -> tensor<2xf32>
  %8 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %9 = tosa.sub %7, %8 : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  %10 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %11 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %12 = tosa.mul %9, %10, %11 : (tensor<2xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<2xf32>
  return %12 : tensor<2xf32>
}

// -----

// Twice the same.
// CHECK-LABEL: main(
// CHECK-NEXT: ABS(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.negate %arg0, %0, %1 : (tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = tosa.negate %2, %3, %4 : (tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
  %6 = tosa.abs %5 : (tensor<2xf32>) -> tensor<2xf32>
  %7 = tosa.abs %6 : (tensor<2xf32>) -> tensor<2xf32>
  return %7 : tensor<2xf32>
}

// -----

// An integer negate saturates, so two are not none.
// CHECK-LABEL: main(
// CHECK-NEXT: NEGATE(
// CHECK-NEXT: NEGATE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>) -> (tensor<2xi8>) {
  %0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.negate %arg0, %0, %1 : (tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = tosa.negate %2, %3, %4 : (tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  return %5 : tensor<2xi8>
}

// -----

// Equal operands.
// CHECK-LABEL: main(
// CHECK-NEXT: EXP(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xi1>) -> (tensor<2xf32>) {
  %0 = tosa.maximum %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = tosa.select %arg1, %0, %arg0 : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = tosa.exp %1 : (tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// Not if the condition broadcasts them.
// CHECK-LABEL: main(
// CHECK-NEXT: SELECT(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1xf32>, %arg1: tensor<2xi1>) -> (tensor<2xf32>) {
  %0 = tosa.select %arg1, %arg0, %arg0 : (tensor<2xi1>, tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// A select by a constant, and one by a negation.
// CHECK-LABEL: main(
// CHECK-NEXT: SELECT(TosaInput_2, TosaInput_1, TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xf32>, %arg2: tensor<2xi1>) -> (tensor<2xf32>) {
  %0 = tosa.logical_not %arg2 : (tensor<2xi1>) -> tensor<2xi1>
  %1 = "tosa.const"() <{values = dense<true> : tensor<2xi1>}> : () -> tensor<2xi1>
  %2 = tosa.select %1, %arg0, %arg1 : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %3 = tosa.select %0, %2, %arg1 : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// -----

// Not by a constant that varies.
// CHECK-LABEL: main(
// CHECK-NEXT: SELECT(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<[true, false]> : tensor<2xi1>}> : () -> tensor<2xi1>
  %1 = tosa.select %0, %arg0, %arg1 : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// A cast that loses nothing joins the next.
// CHECK-LABEL: main(
// CHECK-NEXT: CAST(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>) -> (tensor<2xi32>) {
  %0 = tosa.cast %arg0 : (tensor<2xi8>) -> tensor<2xf16>
  %1 = tosa.cast %0 : (tensor<2xf16>) -> tensor<2xi8>
  %2 = tosa.cast %1 : (tensor<2xi8>) -> tensor<2xi16>
  %3 = tosa.cast %2 : (tensor<2xi16>) -> tensor<2xi32>
  return %3 : tensor<2xi32>
}

// -----

// One that rounds does not.
// CHECK-LABEL: main(
// CHECK-NEXT: CAST(
// CHECK-NEXT: CAST(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = tosa.cast %arg0 : (tensor<2xf32>) -> tensor<2xf16>
  %1 = tosa.cast %0 : (tensor<2xf16>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// Nor one to a float, from which the next saturates where a cast of integers wraps.
// CHECK-LABEL: main(
// CHECK-NEXT: CAST(
// CHECK-NEXT: CAST(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi16>) -> (tensor<2xi8>) {
  %0 = tosa.cast %arg0 : (tensor<2xi16>) -> tensor<2xf32>
  %1 = tosa.cast %0 : (tensor<2xf32>) -> tensor<2xi8>
  return %1 : tensor<2xi8>
}

// -----

// A rescale by 1.
// CHECK-LABEL: main(
// CHECK-NEXT: NEGATE(TosaInput_0,
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>) -> (tensor<2xi8>) {
  %0 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = "tosa.rescale"(%arg0, %0, %1, %2, %3) <{input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  %5 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = tosa.negate %4, %5, %6 : (tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  return %7 : tensor<2xi8>
}

// -----

// Not to another zero point.
// CHECK-LABEL: main(
// CHECK-NEXT: RESCALE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>) -> (tensor<2xi8>) {
  %0 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = "tosa.rescale"(%arg0, %0, %1, %2, %3) <{input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  return %4 : tensor<2xi8>
}
