// Operators that an exporter took apart are put together again.
// RUN: %list %s --fast-math | FileCheck %s

// A mean over height and width.
// CHECK-LABEL: main(
// CHECK-NEXT: AVG_POOL2D(TosaInput_0, {{.*}}) kernel=[2, 4]
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x2x4x3xf32>) -> (tensor<1x1x1x3xf32>) {
  %0 = "tosa.reduce_sum"(%arg0) <{axis = 2 : i32}> : (tensor<1x2x4x3xf32>) -> tensor<1x2x1x3xf32>
  %1 = "tosa.reduce_sum"(%0) <{axis = 1 : i32}> : (tensor<1x2x1x3xf32>) -> tensor<1x1x1x3xf32>
  %2 = "tosa.const"() <{values = dense<1.250000e-01> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.mul %1, %2, %3 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
  return %4 : tensor<1x1x1x3xf32>
}

// -----

// Not a sum with another factor.
// CHECK-LABEL: main(
// CHECK-NEXT: REDUCE_SUM(
// CHECK-NEXT: REDUCE_SUM(
// CHECK-NEXT: MUL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x2x4x3xf32>) -> (tensor<1x1x1x3xf32>) {
  %0 = "tosa.reduce_sum"(%arg0) <{axis = 2 : i32}> : (tensor<1x2x4x3xf32>) -> tensor<1x2x1x3xf32>
  %1 = "tosa.reduce_sum"(%0) <{axis = 1 : i32}> : (tensor<1x2x1x3xf32>) -> tensor<1x1x1x3xf32>
  %2 = "tosa.const"() <{values = dense<2.500000e-01> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.mul %1, %2, %3 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
  return %4 : tensor<1x1x1x3xf32>
}

// -----

// The reciprocal of a square root.
// CHECK-LABEL: main(
// CHECK-NEXT: RSQRT(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<5.000000e-01> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.pow %arg0, %0 : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  %2 = tosa.reciprocal %1 : (tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// Not of another power.
// CHECK-LABEL: main(
// CHECK-NEXT: POW(
// CHECK-NEXT: RECIPROCAL(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2xf32>) -> (tensor<2xf32>) {
  %0 = "tosa.const"() <{values = dense<2.500000e-01> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.pow %arg0, %0 : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  %2 = tosa.reciprocal %1 : (tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// A gather that repeats each pixel is a nearest resize, with half-pixel centres.
// CHECK-LABEL: main(
// CHECK-NEXT: RESIZE(TosaInput_0, shape{4, 2, 4, 2}, shape{-1, -1}, shape{1, 1}) mode=NEAREST
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x2x2x1xi8>) -> (tensor<1x4x4x1xi8>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 4, 1]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<1x2x2x1xi8>, !tosa.shape<3>) -> tensor<1x4x1xi8>
  %2 = "tosa.const"() <{values = dense<[[0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3]]> : tensor<1x16xi32>}> : () -> tensor<1x16xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x4x1xi8>, tensor<1x16xi32>) -> tensor<1x16x1xi8>
  %4 = "tosa.const_shape"() <{values = dense<[1, 4, 4, 1]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %5 = tosa.reshape %3, %4 : (tensor<1x16x1xi8>, !tosa.shape<4>) -> tensor<1x4x4x1xi8>
  return %5 : tensor<1x4x4x1xi8>
}

// -----

// Not with one other index.
// CHECK-LABEL: main(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: GATHER(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x2x2x1xi8>) -> (tensor<1x4x4x1xi8>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 4, 1]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<1x2x2x1xi8>, !tosa.shape<3>) -> tensor<1x4x1xi8>
  %2 = "tosa.const"() <{values = dense<[[0, 0, 1, 1, 0, 0, 0, 1, 2, 2, 3, 3, 2, 2, 3, 3]]> : tensor<1x16xi32>}> : () -> tensor<1x16xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x4x1xi8>, tensor<1x16xi32>) -> tensor<1x16x1xi8>
  %4 = "tosa.const_shape"() <{values = dense<[1, 4, 4, 1]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %5 = tosa.reshape %3, %4 : (tensor<1x16x1xi8>, !tosa.shape<4>) -> tensor<1x4x4x1xi8>
  return %5 : tensor<1x4x4x1xi8>
}

// -----

// Gathers that repeat the edges, an axis at a time, are slices and concats.
// CHECK-LABEL: main(
// CHECK-NEXT: SLICE(TosaInput_0, shape{0, 0}, shape{1, 3})
// CHECK-NEXT: CONCAT(TosaInput_0,
// CHECK-NEXT: SLICE({{.*}}, shape{0, 1}, shape{3, 1})
// CHECK-NEXT: CONCAT({{.*}}) axis=1
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<3x4xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 6, 1]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<2x3xf32>, !tosa.shape<3>) -> tensor<1x6x1xf32>
  %2 = "tosa.const"() <{values = dense<[[0, 1, 2, 3, 4, 5, 0, 1, 2]]> : tensor<1x9xi32>}> : () -> tensor<1x9xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x6x1xf32>, tensor<1x9xi32>) -> tensor<1x9x1xf32>
  %4 = "tosa.const"() <{values = dense<[[1, 0, 1, 2, 4, 3, 4, 5, 7, 6, 7, 8]]> : tensor<1x12xi32>}> : () -> tensor<1x12xi32>
  %5 = tosa.gather %3, %4 : (tensor<1x9x1xf32>, tensor<1x12xi32>) -> tensor<1x12x1xf32>
  %6 = "tosa.const_shape"() <{values = dense<[3, 4]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %7 = tosa.reshape %5, %6 : (tensor<1x12x1xf32>, !tosa.shape<2>) -> tensor<3x4xf32>
  return %7 : tensor<3x4xf32>
}

// -----

// Not those that shuffle.
// CHECK-LABEL: main(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: GATHER(
// CHECK-NEXT: GATHER(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<3x4xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 6, 1]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<2x3xf32>, !tosa.shape<3>) -> tensor<1x6x1xf32>
  %2 = "tosa.const"() <{values = dense<[[0, 1, 2, 3, 4, 5, 0, 1, 2]]> : tensor<1x9xi32>}> : () -> tensor<1x9xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x6x1xf32>, tensor<1x9xi32>) -> tensor<1x9x1xf32>
  %4 = "tosa.const"() <{values = dense<[[1, 0, 2, 2, 4, 3, 5, 5, 7, 6, 8, 8]]> : tensor<1x12xi32>}> : () -> tensor<1x12xi32>
  %5 = tosa.gather %3, %4 : (tensor<1x9x1xf32>, tensor<1x12xi32>) -> tensor<1x12x1xf32>
  %6 = "tosa.const_shape"() <{values = dense<[3, 4]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %7 = tosa.reshape %5, %6 : (tensor<1x12x1xf32>, !tosa.shape<2>) -> tensor<3x4xf32>
  return %7 : tensor<3x4xf32>
}

// -----

// Gathers that are blended are a bilinear one.
// CHECK-LABEL: main(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: RESIZE({{.*}}shape{4, 2, 1, 1}, shape{-1, 0}, shape{1, 0}) mode=BILINEAR
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x1x2x1xf32>) -> (tensor<1x1x4x1xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 2, 1]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<1x1x2x1xf32>, !tosa.shape<3>) -> tensor<1x2x1xf32>
  %2 = "tosa.const"() <{values = dense<[[0, 0, 0, 1]]> : tensor<1x4xi32>}> : () -> tensor<1x4xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x2x1xf32>, tensor<1x4xi32>) -> tensor<1x4x1xf32>
  %4 = "tosa.const_shape"() <{values = dense<[1, 1, 4, 1]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %5 = tosa.reshape %3, %4 : (tensor<1x4x1xf32>, !tosa.shape<4>) -> tensor<1x1x4x1xf32>
  %6 = "tosa.const"() <{values = dense<1> : tensor<1x4xi32>}> : () -> tensor<1x4xi32>
  %7 = tosa.gather %1, %6 : (tensor<1x2x1xf32>, tensor<1x4xi32>) -> tensor<1x4x1xf32>
  %8 = "tosa.const_shape"() <{values = dense<[1, 1, 4, 1]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %9 = tosa.reshape %7, %8 : (tensor<1x4x1xf32>, !tosa.shape<4>) -> tensor<1x1x4x1xf32>
  %10 = tosa.sub %9, %5 : (tensor<1x1x4x1xf32>, tensor<1x1x4x1xf32>) -> tensor<1x1x4x1xf32>
  %11 = "tosa.const"() <{values = dense<[[[[0.000000e+00], [2.500000e-01], [7.500000e-01], [2.500000e-01]]]]> : tensor<1x1x4x1xf32>}> : () -> tensor<1x1x4x1xf32>
  %12 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %13 = tosa.mul %10, %11, %12 : (tensor<1x1x4x1xf32>, tensor<1x1x4x1xf32>, tensor<1xi8>) -> tensor<1x1x4x1xf32>
  %14 = tosa.add %5, %13 : (tensor<1x1x4x1xf32>, tensor<1x1x4x1xf32>) -> tensor<1x1x4x1xf32>
  return %14 : tensor<1x1x4x1xf32>
}

// -----

// Not with other weights.
// CHECK-LABEL: main(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: GATHER(
// CHECK-NEXT: GATHER(
// CHECK-NEXT: SUB(
// CHECK-NEXT: MUL(
// CHECK-NEXT: ADD(
// CHECK-NEXT: RESHAPE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x1x2x1xf32>) -> (tensor<1x1x4x1xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[1, 2, 1]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %1 = tosa.reshape %arg0, %0 : (tensor<1x1x2x1xf32>, !tosa.shape<3>) -> tensor<1x2x1xf32>
  %2 = "tosa.const"() <{values = dense<[[0, 0, 0, 1]]> : tensor<1x4xi32>}> : () -> tensor<1x4xi32>
  %3 = tosa.gather %1, %2 : (tensor<1x2x1xf32>, tensor<1x4xi32>) -> tensor<1x4x1xf32>
  %4 = "tosa.const_shape"() <{values = dense<[1, 1, 4, 1]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %5 = tosa.reshape %3, %4 : (tensor<1x4x1xf32>, !tosa.shape<4>) -> tensor<1x1x4x1xf32>
  %6 = "tosa.const"() <{values = dense<1> : tensor<1x4xi32>}> : () -> tensor<1x4xi32>
  %7 = tosa.gather %1, %6 : (tensor<1x2x1xf32>, tensor<1x4xi32>) -> tensor<1x4x1xf32>
  %8 = "tosa.const_shape"() <{values = dense<[1, 1, 4, 1]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %9 = tosa.reshape %7, %8 : (tensor<1x4x1xf32>, !tosa.shape<4>) -> tensor<1x1x4x1xf32>
  %10 = tosa.sub %9, %5 : (tensor<1x1x4x1xf32>, tensor<1x1x4x1xf32>) -> tensor<1x1x4x1xf32>
  %11 = "tosa.const"() <{values = dense<[[[[0.000000e+00], [2.500000e-01], [5.000000e-01], [2.500000e-01]]]]> : tensor<1x1x4x1xf32>}> : () -> tensor<1x1x4x1xf32>
  %12 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %13 = tosa.mul %10, %11, %12 : (tensor<1x1x4x1xf32>, tensor<1x1x4x1xf32>, tensor<1xi8>) -> tensor<1x1x4x1xf32>
  %14 = tosa.add %5, %13 : (tensor<1x1x4x1xf32>, tensor<1x1x4x1xf32>) -> tensor<1x1x4x1xf32>
  return %14 : tensor<1x1x4x1xf32>
}
