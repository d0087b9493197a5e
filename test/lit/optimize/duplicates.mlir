// Equal constants and equal computations are kept once, and dead operators go.
// RUN: %list %s --optimize | FileCheck %s

// Also with the operands of a commutative operator swapped.
// CHECK-LABEL: main(
// CHECK-NEXT: ADD(
// CHECK-NEXT: EXP({{.*}}) -> [[E:[a-z_0-9]+]]
// CHECK-NEXT: SUB([[E]], [[E]])
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = tosa.add %arg0, %arg1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = tosa.exp %0 : (tensor<2xf32>) -> tensor<2xf32>
  %2 = tosa.add %arg1, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %3 = tosa.exp %2 : (tensor<2xf32>) -> tensor<2xf32>
  %4 = tosa.sub %1, %3 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %4 : tensor<2xf32>
}

// -----

// Not those of another.
// CHECK-LABEL: main(
// CHECK-NEXT: SUB(
// CHECK-NEXT: SUB(
// CHECK-NEXT: ADD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = tosa.sub %arg0, %arg1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = tosa.sub %arg1, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = tosa.add %0, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// Nor with other attributes.
// CHECK-LABEL: main(
// CHECK-NEXT: REDUCE_MAX(
// CHECK-NEXT: REDUCE_MAX(
// CHECK-NEXT: ADD(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x2xf32>) -> (tensor<2x2xf32>) {
  %0 = "tosa.reduce_max"(%arg0) <{axis = 0 : i32}> : (tensor<2x2xf32>) -> tensor<1x2xf32>
  %1 = "tosa.reduce_max"(%arg0) <{axis = 1 : i32}> : (tensor<2x2xf32>) -> tensor<2x1xf32>
  %2 = tosa.add %0, %1 : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// -----

// Nor two reads of a variable.
// CHECK-LABEL: main(
// CHECK-NEXT: IDENTITY(
// CHECK-NEXT: IDENTITY(
// CHECK-NEXT: IDENTITY(
// CHECK-NEXT: ADD(
// CHECK-NEXT: variable @v
tosa.variable @v = dense<0.000000e+00> : tensor<1xf32>
func.func @main(%arg0: tensor<1xf32>) -> (tensor<1xf32>) {
  %0 = tosa.variable_read @v : tensor<1xf32>
  tosa.variable_write @v, %arg0 : tensor<1xf32>
  %1 = tosa.variable_read @v : tensor<1xf32>
  %2 = tosa.add %0, %1 : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  return %2 : tensor<1xf32>
}

// -----

// Nor rescales that an NPU fuses into different operators.
// CHECK-LABEL: main(
// CHECK-NEXT: RESCALE(
// CHECK-NEXT: ADD(
// CHECK-NEXT: RESCALE(
// CHECK-NEXT: SUB(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>, %arg1: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %0 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %4 = "tosa.rescale"(%arg0, %0, %1, %2, %3) <{input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2xi32>
  %5 = tosa.add %4, %arg1 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %6 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %7 = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %9 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %10 = "tosa.rescale"(%arg0, %6, %7, %8, %9) <{input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2xi32>
  %11 = tosa.sub %10, %arg1 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %5, %11 : tensor<2xi32>, tensor<2xi32>
}

// -----

// They go with their users, if those are equal too.
// CHECK-LABEL: main(
// CHECK-NEXT: RESCALE(
// CHECK-NEXT: ADD(
// CHECK-NEXT: SUB(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi8>, %arg1: tensor<2xi32>) -> (tensor<2xi32>) {
  %0 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %4 = "tosa.rescale"(%arg0, %0, %1, %2, %3) <{input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2xi32>
  %5 = tosa.add %4, %arg1 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %6 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %7 = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %9 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %10 = "tosa.rescale"(%arg0, %6, %7, %8, %9) <{input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = true}> : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2xi32>
  %11 = tosa.add %10, %arg1 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %12 = tosa.sub %5, %11 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %12 : tensor<2xi32>
}

// -----

// Constants are equal by their bits: 0 is not -0.
// CHECK-LABEL: main(
// CHECK-NEXT: CONCAT(
// CHECK-NEXT: const {{.*}} = 00000000 0000803f
// CHECK-NEXT: const {{.*}} = 00000080 0000803f
// CHECK-NEXT: end
func.func @main(%arg0: tensor<2xf32>) -> (tensor<8xf32>) {
  %0 = "tosa.const"() <{values = dense<[0.000000e+00, 1.000000e+00]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %1 = "tosa.const"() <{values = dense<[-0.000000e+00, 1.000000e+00]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %2 = "tosa.const"() <{values = dense<[0.000000e+00, 1.000000e+00]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %3 = "tosa.concat"(%arg0, %0, %1, %2) <{axis = 0 : i32}> : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<8xf32>
  return %3 : tensor<8xf32>
}

// -----

// Two outputs stay apart if TOSA has no identity of their type.
// CHECK-LABEL: main(
// CHECK-NEXT: const TosaOutput_0
// CHECK-NEXT: const TosaOutput_1
func.func @main() -> (tensor<2xf4E2M1FN>, tensor<2xf4E2M1FN>) {
  %0 = "tosa.const"() <{values = dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf4E2M1FN>}> : () -> tensor<2xf4E2M1FN>
  %1 = "tosa.const"() <{values = dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf4E2M1FN>}> : () -> tensor<2xf4E2M1FN>
  return %0, %1 : tensor<2xf4E2M1FN>, tensor<2xf4E2M1FN>
}

// -----

// What nothing uses goes, unless it may have an effect.
// CHECK-LABEL: main(
// CHECK-NEXT: CUSTOM(
// CHECK-NEXT: FLOOR(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = tosa.abs %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  %1 = tosa.exp %0 : (tensor<2xf32>) -> tensor<2xf32>
  %2 = "tosa.custom"(%arg0) <{domain_name = "d", implementation_attrs = "", operator_name = "log"}> : (tensor<2xf32>) -> tensor<2xf32>
  %3 = tosa.floor %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}
