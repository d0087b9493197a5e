// A pad goes into the window after it, where that is exact.
// RUN: %list %s --optimize | FileCheck %s

// Zeros before a float convolution, also across a transpose.
// CHECK-LABEL: main(
// CHECK-NEXT: TRANSPOSE(TosaInput_0)
// CHECK-NEXT: CONV2D({{.*}}) pad=[2, 1, 0, 1]
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x2x3x3xf32>) -> (tensor<1x5x3x1xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[0, 0, 0, 0, 1, 0, 0, 1]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x2x3x3xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x2x4x4xf32>
  %3 = "tosa.transpose"(%2) <{perms = array<i32: 0, 2, 3, 1>}> : (tensor<1x2x4x4xf32>) -> tensor<1x4x4x2xf32>
  %4 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1x2x2x2xf32>}> : () -> tensor<1x2x2x2xf32>
  %5 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %6 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %7 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %8 = "tosa.conv2d"(%3, %4, %5, %6, %7) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x2xf32>, tensor<1x2x2x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x5x3x1xf32>
  return %8 : tensor<1x5x3x1xf32>
}

// -----

// The zero point before an integer one.
// CHECK-LABEL: main(
// CHECK-NEXT: CONV2D(TosaInput_0, {{.*}}) pad=[1, 0, 0, 1]
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xi8>) -> (tensor<1x3x3x1xi32>) {
  %0 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0, 0, 1, 0, 0]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<-3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x3x3x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x4x4x1xi8>
  %3 = "tosa.const"() <{values = dense<1> : tensor<1x2x2x1xi8>}> : () -> tensor<1x2x2x1xi8>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %5 = "tosa.const"() <{values = dense<-3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = "tosa.conv2d"(%2, %3, %4, %5, %6) <{acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x1xi8>, tensor<1x2x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x3x1xi32>
  return %7 : tensor<1x3x3x1xi32>
}

// -----

// Not another value.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(
// CHECK-NEXT: CONV2D(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xi8>) -> (tensor<1x3x3x1xi32>) {
  %0 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0, 0, 1, 0, 0]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x3x3x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x4x4x1xi8>
  %3 = "tosa.const"() <{values = dense<1> : tensor<1x2x2x1xi8>}> : () -> tensor<1x2x2x1xi8>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %5 = "tosa.const"() <{values = dense<-3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = "tosa.conv2d"(%2, %3, %4, %5, %6) <{acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x1xi8>, tensor<1x2x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x3x1xi32>
  return %7 : tensor<1x3x3x1xi32>
}

// -----

// Nor along the channels.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(
// CHECK-NEXT: CONV2D(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xf32>) -> (tensor<1x3x2x1xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0, 0, 0, 0, 1]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x3x3x1xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x4x3x2xf32>
  %3 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1x2x2x2xf32>}> : () -> tensor<1x2x2x2xf32>
  %4 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %6 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %7 = "tosa.conv2d"(%2, %3, %4, %5, %6) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x3x2xf32>, tensor<1x2x2x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x2x1xf32>
  return %7 : tensor<1x3x2x1xf32>
}

// -----

// Nor with an integer stride over 3, which Ethos-U55 takes only without padding.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(
// CHECK-NEXT: CONV2D(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x5x5x1xi8>) -> (tensor<1x2x2x1xi32>) {
  %0 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0, 0, 1, 0, 0]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x5x5x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x6x6x1xi8>
  %3 = "tosa.const"() <{values = dense<1> : tensor<1x2x2x1xi8>}> : () -> tensor<1x2x2x1xi8>
  %4 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %5 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = "tosa.conv2d"(%2, %3, %4, %5, %6) <{acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 4, 4>}> : (tensor<1x6x6x1xi8>, tensor<1x2x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x1xi32>
  return %7 : tensor<1x2x2x1xi32>
}

// -----

// The least value before a max pool.
// CHECK-LABEL: main(
// CHECK-NEXT: MAX_POOL2D(TosaInput_0) {{.*}} pad=[1, 0, 0, 1]
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xi8>) -> (tensor<1x3x3x1xi8>) {
  %0 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0, 0, 1, 0, 0]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x3x3x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x4x4x1xi8>
  %3 = "tosa.max_pool2d"(%2) <{kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x1xi8>) -> tensor<1x3x3x1xi8>
  return %3 : tensor<1x3x3x1xi8>
}

// -----

// Or zeros, after a ReLU.
// CHECK-LABEL: main(
// CHECK-NEXT: CLAMP(
// CHECK-NEXT: MAX_POOL2D({{.*}} pad=[1, 0, 0, 1]
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xf32>) -> (tensor<1x3x3x1xf32>) {
  %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %1 = tosa.maximum %arg0, %0 : (tensor<1x3x3x1xf32>, tensor<1x1x1x1xf32>) -> tensor<1x3x3x1xf32>
  %2 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0, 0, 1, 0, 0]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = tosa.pad %1, %2, %3 : (tensor<1x3x3x1xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x4x4x1xf32>
  %5 = "tosa.max_pool2d"(%4) <{kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x1xf32>) -> tensor<1x3x3x1xf32>
  return %5 : tensor<1x3x3x1xf32>
}

// -----

// Not zeros where they could win.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(
// CHECK-NEXT: MAX_POOL2D(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xf32>) -> (tensor<1x3x3x1xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0, 0, 1, 0, 0]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x3x3x1xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x4x4x1xf32>
  %3 = "tosa.max_pool2d"(%2) <{kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x1xf32>) -> tensor<1x3x3x1xf32>
  return %3 : tensor<1x3x3x1xf32>
}

// -----

// Nor so many that a window has nothing else.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(
// CHECK-NEXT: MAX_POOL2D(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xi8>) -> (tensor<1x4x2x1xi8>) {
  %0 = "tosa.const_shape"() <{values = dense<[0, 0, 2, 0, 0, 0, 0, 0]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x3x3x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x5x3x1xi8>
  %3 = "tosa.max_pool2d"(%2) <{kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x5x3x1xi8>) -> tensor<1x4x2x1xi8>
  return %3 : tensor<1x4x2x1xi8>
}

// -----

// An average counts what a pad adds, and not its own padding.
// CHECK-LABEL: main(
// CHECK-NEXT: PAD(
// CHECK-NEXT: AVG_POOL2D(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xf32>) -> (tensor<1x3x3x1xf32>) {
  %0 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0, 0, 1, 0, 0]> : tensor<8xindex>}> : () -> !tosa.shape<8>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = tosa.pad %arg0, %0, %1 : (tensor<1x3x3x1xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x4x4x1xf32>
  %3 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = "tosa.avg_pool2d"(%2, %3, %4) <{acc_type = f32, kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x1xf32>
  return %5 : tensor<1x3x3x1xf32>
}

// -----

// A pool of one element, and a resize by 1, do nothing.
// CHECK-LABEL: main(
// CHECK-NEXT: EXP(TosaInput_0)
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xf32>) -> (tensor<1x3x3x1xf32>) {
  %0 = "tosa.max_pool2d"(%arg0) <{kernel = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x1xf32>) -> tensor<1x3x3x1xf32>
  %1 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %2 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %3 = "tosa.avg_pool2d"(%0, %1, %2) <{acc_type = f32, kernel = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x1xf32>
  %4 = "tosa.const_shape"() <{values = dense<[2, 2, 1, 1]> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %5 = "tosa.const_shape"() <{values = dense<0> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %6 = "tosa.const_shape"() <{values = dense<0> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %7 = "tosa.resize"(%3, %4, %5, %6) <{mode = #tosa.resize_mode<NEAREST_NEIGHBOR>}> : (tensor<1x3x3x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x3x3x1xf32>
  %8 = tosa.exp %7 : (tensor<1x3x3x1xf32>) -> tensor<1x3x3x1xf32>
  return %8 : tensor<1x3x3x1xf32>
}

// -----

// Unless the zero point changes, or there is an offset.
// CHECK-LABEL: main(
// CHECK-NEXT: AVG_POOL2D(
// CHECK-NEXT: RESIZE(
// CHECK-NEXT: {{^  const|^end}}
func.func @main(%arg0: tensor<1x3x3x1xi8>) -> (tensor<1x3x3x1xi8>) {
  %0 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<1> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.avg_pool2d"(%arg0, %0, %1) <{acc_type = i32, kernel = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x3x3x1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x3x1xi8>
  %3 = "tosa.const_shape"() <{values = dense<1> : tensor<4xindex>}> : () -> !tosa.shape<4>
  %4 = "tosa.const_shape"() <{values = dense<[-1, 0]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %5 = "tosa.const_shape"() <{values = dense<[-1, 0]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %6 = "tosa.resize"(%2, %3, %4, %5) <{mode = #tosa.resize_mode<NEAREST_NEIGHBOR>}> : (tensor<1x3x3x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x3x3x1xi8>
  return %6 : tensor<1x3x3x1xi8>
}
