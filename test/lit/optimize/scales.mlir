// Constant scales and shifts merge, and fold into weights and biases.
// RUN: %list %s --fast-math | FileCheck %s

// Batch norm, as torch-mlir writes it.
// CHECK-LABEL: main(
// CHECK-NEXT: CONV2D(TosaInput_0, FP32{2.0, 4.0, 1.5, 2.0}, FP32{-3.0, -1.0},
// CHECK-NEXT: TRANSPOSE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x2xf32>) -> (tensor<1x2x3x3xf32>) {
  %0 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00]]], [[[3.000000e+00, 4.000000e+00]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %1 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = "tosa.conv2d"(%arg0, %0, %1, %2, %3) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %5 = "tosa.transpose"(%4) <{perms = array<i32: 0, 3, 1, 2>}> : (tensor<1x3x3x2xf32>) -> tensor<1x2x3x3xf32>
  %6 = "tosa.const"() <{values = dense<[[[[3.000000e+00]], [[5.000000e+00]]]]> : tensor<1x2x1x1xf32>}> : () -> tensor<1x2x1x1xf32>
  %7 = tosa.sub %5, %6 : (tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  %8 = "tosa.const"() <{values = dense<[[[[2.000000e+00]], [[5.000000e-01]]]]> : tensor<1x2x1x1xf32>}> : () -> tensor<1x2x1x1xf32>
  %9 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %10 = tosa.mul %7, %8, %9 : (tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32>, tensor<1xi8>) -> tensor<1x2x3x3xf32>
  %11 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1x2x1x1xf32>}> : () -> tensor<1x2x1x1xf32>
  %12 = tosa.add %10, %11 : (tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  return %12 : tensor<1x2x3x3xf32>
}

// -----

// After a depthwise convolution with a multiplier.
// CHECK-LABEL: main(
// CHECK-NEXT: DEPTHWISE_CONV2D(TosaInput_0, FP32{1.0, 2.0, 3.0, 4.0},
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x2xf32>) -> (tensor<1x3x3x4xf32>) {
  %0 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1x1x2x2xf32>}> : () -> tensor<1x1x2x2xf32>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = "tosa.depthwise_conv2d"(%arg0, %0, %1, %2, %3) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x2xf32>, tensor<1x1x2x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x4xf32>
  %5 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]]]]> : tensor<1x1x1x4xf32>}> : () -> tensor<1x1x1x4xf32>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = tosa.mul %4, %5, %6 : (tensor<1x3x3x4xf32>, tensor<1x1x1x4xf32>, tensor<1xi8>) -> tensor<1x3x3x4xf32>
  return %7 : tensor<1x3x3x4xf32>
}

// -----

// After the groups of a convolution.
// CHECK-LABEL: main(
// CHECK-NEXT: CONV2D({{.*}}, FP32{1.0, 2.0, 6.0, 8.0}, FP32{1.0, 2.0},
// CHECK-NEXT: CONV2D({{.*}}, FP32{15.0, 18.0, 28.0, 32.0}, FP32{3.0, 4.0},
// CHECK-NEXT: CONCAT(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x2xf32>) -> (tensor<1x3x3x4xf32>) {
  %0 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00]]], [[[3.000000e+00, 4.000000e+00]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %1 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = "tosa.conv2d"(%arg0, %0, %1, %2, %3) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %5 = "tosa.const"() <{values = dense<[[[[5.000000e+00, 6.000000e+00]]], [[[7.000000e+00, 8.000000e+00]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %6 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %7 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %8 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %9 = "tosa.conv2d"(%arg0, %5, %6, %7, %8) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %10 = "tosa.concat"(%4, %9) <{axis = 3 : i32}> : (tensor<1x3x3x2xf32>, tensor<1x3x3x2xf32>) -> tensor<1x3x3x4xf32>
  %11 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]]]]> : tensor<1x1x1x4xf32>}> : () -> tensor<1x1x1x4xf32>
  %12 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %13 = tosa.mul %10, %11, %12 : (tensor<1x3x3x4xf32>, tensor<1x1x1x4xf32>, tensor<1xi8>) -> tensor<1x3x3x4xf32>
  return %13 : tensor<1x3x3x4xf32>
}

// -----

// Not if a part is no convolution.
// CHECK-LABEL: main(
// CHECK-NEXT: CONV2D(
// CHECK-NEXT: CONCAT(
// CHECK-NEXT: MUL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x2xf32>) -> (tensor<1x3x3x4xf32>) {
  %0 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00]]], [[[3.000000e+00, 4.000000e+00]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %1 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = "tosa.conv2d"(%arg0, %0, %1, %2, %3) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %5 = "tosa.concat"(%4, %arg0) <{axis = 3 : i32}> : (tensor<1x3x3x2xf32>, tensor<1x3x3x2xf32>) -> tensor<1x3x3x4xf32>
  %6 = "tosa.const"() <{values = dense<2.000000e+00> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = tosa.mul %5, %6, %7 : (tensor<1x3x3x4xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x3x3x4xf32>
  return %8 : tensor<1x3x3x4xf32>
}

// -----

// After a matrix product, which has no bias.
// CHECK-LABEL: main(
// CHECK-NEXT: MATMUL(TosaInput_0, FP32{2.0, 6.0, 6.0, 12.0},
// CHECK-NEXT: ADD({{.*}}, FP32{2.0, 6.0})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x2xf32>) -> (tensor<1x3x2xf32>) {
  %0 = "tosa.const"() <{values = dense<[[[1.000000e+00, 2.000000e+00], [3.000000e+00, 4.000000e+00]]]> : tensor<1x2x2xf32>}> : () -> tensor<1x2x2xf32>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = tosa.matmul %arg0, %0, %1, %2 : (tensor<1x3x2xf32>, tensor<1x2x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x2xf32>
  %4 = "tosa.const"() <{values = dense<[[[1.000000e+00, 2.000000e+00]]]> : tensor<1x1x2xf32>}> : () -> tensor<1x1x2xf32>
  %5 = tosa.add %3, %4 : (tensor<1x3x2xf32>, tensor<1x1x2xf32>) -> tensor<1x3x2xf32>
  %6 = "tosa.const"() <{values = dense<[[[2.000000e+00, 3.000000e+00]]]> : tensor<1x1x2xf32>}> : () -> tensor<1x1x2xf32>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = tosa.mul %5, %6, %7 : (tensor<1x3x2xf32>, tensor<1x1x2xf32>, tensor<1xi8>) -> tensor<1x3x2xf32>
  return %8 : tensor<1x3x2xf32>
}

// -----

// Not a scale that varies across the image.
// CHECK-LABEL: main(
// CHECK-NEXT: CONV2D(
// CHECK-NEXT: MUL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x2x3x2xf32>) -> (tensor<1x2x3x2xf32>) {
  %0 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00]]], [[[3.000000e+00, 4.000000e+00]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %1 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = "tosa.conv2d"(%arg0, %0, %1, %2, %3) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x2x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x3x2xf32>
  %5 = "tosa.const"() <{values = dense<[[[[2.000000e+00]], [[3.000000e+00]]]]> : tensor<1x2x1x1xf32>}> : () -> tensor<1x2x1x1xf32>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = tosa.mul %4, %5, %6 : (tensor<1x2x3x2xf32>, tensor<1x2x1x1xf32>, tensor<1xi8>) -> tensor<1x2x3x2xf32>
  return %7 : tensor<1x2x3x2xf32>
}

// -----

// Nor if something else uses the result.
// CHECK-LABEL: main(
// CHECK-NEXT: CONV2D(
// CHECK-NEXT: MUL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x2xf32>) -> (tensor<1x3x3x2xf32>, tensor<1x3x3x2xf32>) {
  %0 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00]]], [[[3.000000e+00, 4.000000e+00]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %1 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = "tosa.conv2d"(%arg0, %0, %1, %2, %3) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %5 = "tosa.const"() <{values = dense<2.000000e+00> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = tosa.mul %4, %5, %6 : (tensor<1x3x3x2xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x3x3x2xf32>
  return %4, %7 : tensor<1x3x3x2xf32>, tensor<1x3x3x2xf32>
}

// -----

// Nor a quantize's scale, nor a dequantize's.
// CHECK-LABEL: main(
// CHECK-NEXT: CAST(
// CHECK-NEXT: MUL(
// CHECK-NEXT: CONV2D(
// CHECK-NEXT: MUL(
// CHECK-NEXT: CAST(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x2xi8>) -> (tensor<1x3x3x2xi8>) {
  %0 = tosa.cast %arg0 : (tensor<1x3x3x2xi8>) -> tensor<1x3x3x2xf32>
  %1 = "tosa.const"() <{values = dense<5.000000e-01> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = tosa.mul %0, %1, %2 : (tensor<1x3x3x2xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x3x3x2xf32>
  %4 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00]]], [[[3.000000e+00, 4.000000e+00]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %5 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %6 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %7 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %8 = "tosa.conv2d"(%3, %4, %5, %6, %7) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  %9 = "tosa.const"() <{values = dense<4.000000e+00> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %10 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %11 = tosa.mul %8, %9, %10 : (tensor<1x3x3x2xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x3x3x2xf32>
  %12 = tosa.cast %11 : (tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xi8>
  return %12 : tensor<1x3x3x2xi8>
}

// -----

// Nor one that makes f16 weights overflow.
// CHECK-LABEL: main(
// CHECK-NEXT: MATMUL(
// CHECK-NEXT: MUL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x1x1xf16>) -> (tensor<1x1x1xf16>) {
  %0 = "tosa.const"() <{values = dense<1.000000e+03> : tensor<1x1x1xf16>}> : () -> tensor<1x1x1xf16>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf16>}> : () -> tensor<1xf16>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf16>}> : () -> tensor<1xf16>
  %3 = tosa.matmul %arg0, %0, %1, %2 : (tensor<1x1x1xf16>, tensor<1x1x1xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x1x1xf16>
  %4 = "tosa.const"() <{values = dense<1.000000e+02> : tensor<1x1x1xf16>}> : () -> tensor<1x1x1xf16>
  %5 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %6 = tosa.mul %3, %4, %5 : (tensor<1x1x1xf16>, tensor<1x1x1xf16>, tensor<1xi8>) -> tensor<1x1x1xf16>
  return %6 : tensor<1x1x1xf16>
}

// -----

// A scale and a shift before a convolution.
// CHECK-LABEL: main(
// CHECK-NEXT: CONV2D(TosaInput_0, FP32{2.0, 6.0, 6.0, 12.0}, FP32{-7.0, -17.0},
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x2xf32>) -> (tensor<1x3x3x2xf32>) {
  %0 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %1 = tosa.sub %arg0, %0 : (tensor<1x3x3x2xf32>, tensor<1x1x1x1xf32>) -> tensor<1x3x3x2xf32>
  %2 = "tosa.const"() <{values = dense<[[[[2.000000e+00, 3.000000e+00]]]]> : tensor<1x1x1x2xf32>}> : () -> tensor<1x1x1x2xf32>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.mul %1, %2, %3 : (tensor<1x3x3x2xf32>, tensor<1x1x1x2xf32>, tensor<1xi8>) -> tensor<1x3x3x2xf32>
  %5 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00]]], [[[3.000000e+00, 4.000000e+00]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %6 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %7 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %8 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %9 = "tosa.conv2d"(%4, %5, %6, %7, %8) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x2xf32>
  return %9 : tensor<1x3x3x2xf32>
}

// -----

// With padding only the scale: the shift does not apply to what is padded.
// CHECK-LABEL: main(
// CHECK-NEXT: SUB(
// CHECK-NEXT: CONV2D({{.*}}, FP32{2.0, 6.0, 6.0, 12.0}, FP32{1.0, 1.0},
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x2xf32>) -> (tensor<1x4x3x2xf32>) {
  %0 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %1 = tosa.sub %arg0, %0 : (tensor<1x3x3x2xf32>, tensor<1x1x1x1xf32>) -> tensor<1x3x3x2xf32>
  %2 = "tosa.const"() <{values = dense<[[[[2.000000e+00, 3.000000e+00]]]]> : tensor<1x1x1x2xf32>}> : () -> tensor<1x1x1x2xf32>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.mul %1, %2, %3 : (tensor<1x3x3x2xf32>, tensor<1x1x1x2xf32>, tensor<1xi8>) -> tensor<1x3x3x2xf32>
  %5 = "tosa.const"() <{values = dense<[[[[1.000000e+00, 2.000000e+00]]], [[[3.000000e+00, 4.000000e+00]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %6 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %7 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %8 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %9 = "tosa.conv2d"(%4, %5, %6, %7, %8) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x3x2xf32>
  return %9 : tensor<1x4x3x2xf32>
}

// -----

// A shift before a matrix product joins the one after it.
// CHECK-LABEL: main(
// CHECK-NEXT: MATMUL(TosaInput_0,
// CHECK-NEXT: ADD({{.*}}, FP32{8.0, 12.0})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x2xf32>) -> (tensor<1x3x2xf32>) {
  %0 = "tosa.const"() <{values = dense<[[[1.000000e+00, 2.000000e+00]]]> : tensor<1x1x2xf32>}> : () -> tensor<1x1x2xf32>
  %1 = tosa.add %arg0, %0 : (tensor<1x3x2xf32>, tensor<1x1x2xf32>) -> tensor<1x3x2xf32>
  %2 = "tosa.const"() <{values = dense<[[[1.000000e+00, 2.000000e+00], [3.000000e+00, 4.000000e+00]]]> : tensor<1x2x2xf32>}> : () -> tensor<1x2x2xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = tosa.matmul %1, %2, %3, %4 : (tensor<1x3x2xf32>, tensor<1x2x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x2xf32>
  %6 = "tosa.const"() <{values = dense<[[[1.000000e+00, 2.000000e+00]]]> : tensor<1x1x2xf32>}> : () -> tensor<1x1x2xf32>
  %7 = tosa.add %5, %6 : (tensor<1x3x2xf32>, tensor<1x1x2xf32>) -> tensor<1x3x2xf32>
  return %7 : tensor<1x3x2xf32>
}

// -----

// With nothing to fold into, a run becomes two operators.
// CHECK-LABEL: main(
// CHECK-NEXT: MUL(TosaInput_0, FP32{6.0, 8.0},
// CHECK-NEXT: ADD({{.*}}, FP32{-5.0, -15.0})
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %1 = tosa.sub %arg0, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = "tosa.const"() <{values = dense<2.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.mul %1, %2, %3 : (tensor<2xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<2xf32>
  %5 = "tosa.const"() <{values = dense<[3.000000e+00, 4.000000e+00]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = tosa.mul %4, %5, %6 : (tensor<2xf32>, tensor<2xf32>, tensor<1xi8>) -> tensor<2xf32>
  %8 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %9 = tosa.add %7, %8 : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  return %9 : tensor<2xf32>
}

// -----

// Not if the constants would broadcast into a larger one.
// CHECK-LABEL: main(
// CHECK-NEXT: MUL(
// CHECK-NEXT: MUL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x2xf32>) -> (tensor<2x2xf32>) {
  %0 = "tosa.const"() <{values = dense<[[2.000000e+00, 3.000000e+00]]> : tensor<1x2xf32>}> : () -> tensor<1x2xf32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<2x2xf32>, tensor<1x2xf32>, tensor<1xi8>) -> tensor<2x2xf32>
  %3 = "tosa.const"() <{values = dense<[[4.000000e+00], [5.000000e+00]]> : tensor<2x1xf32>}> : () -> tensor<2x1xf32>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = tosa.mul %2, %3, %4 : (tensor<2x2xf32>, tensor<2x1xf32>, tensor<1xi8>) -> tensor<2x2xf32>
  return %5 : tensor<2x2xf32>
}

// -----

// Integers are left alone.
// CHECK-LABEL: main(
// CHECK-NEXT: MUL(
// CHECK-NEXT: MUL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xi32>) -> (tensor<2xi32>) {
  %0 = "tosa.const"() <{values = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<2xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<2xi32>
  %3 = "tosa.const"() <{values = dense<3> : tensor<1xi32>}> : () -> tensor<1xi32>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = tosa.mul %2, %3, %4 : (tensor<2xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<2xi32>
  return %5 : tensor<2xi32>
}
