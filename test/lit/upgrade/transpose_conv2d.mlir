// Up to LLVM 20, the result's type had the last word on the size.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 5 | FileCheck %s --check-prefix=VALUE %}

!x = tensor<1x1x2x1xf32>
!w = tensor<1x1x3x1xf32>
!b = tensor<1xf32>
#stride = array<i64: 1, 2>
#any = array<i64: -1, -1, -1, -1>
func.func @main() -> (tensor<1x1x4x1xf32>, tensor<1x1x7x1xf32>, tensor<1x1x4x1xf32>, !x, tensor<1x1x4x1xf32>) {
  // With no out_pad, the result is [1, 2, 13, 20, 30] + 0.5.
  %x = arith.constant dense<[[[[1.0], [10.0]]]]> : !x
  %w = arith.constant dense<[[[[1.0], [2.0], [3.0]]]]> : !w
  %b = arith.constant dense<0.5> : !b
  // CHECK: TRANSPOSE_CONV2D({{.*}}) out_pad=[0, 0, -1, 0] stride=[1, 2] acc_type=FP32
  // VALUE{LITERAL}: out0: float32 [[[[2.5], [13.5], [20.5], [30.5]]]]
  %0 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, -1, 0>, out_shape = array<i64: 1, 1, 4, 1>, stride = #stride} : (!x, !w, !b) -> tensor<1x1x4x1xf32>
  // A difference goes to the trailing pad.
  // CHECK-NEXT: out_pad=[0, 0, 1, 1]
  // VALUE{LITERAL}: out1: float32 [[[[0.5], [1.5], [2.5], [13.5], [20.5], [30.5], [0.5]]]]
  %1 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, 1, 0>, out_shape = #any, stride = #stride} : (!x, !w, !b) -> tensor<1x1x7x1xf32>
  // CHECK-NEXT: out_pad=[0, 0, 0, -1]
  // VALUE{LITERAL}: out2: float32 [[[[1.5], [2.5], [13.5], [20.5]]]]
  %2 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, 0, 0>, out_shape = #any, stride = #stride} : (!x, !w, !b) -> tensor<1x1x4x1xf32>
  // What the pad cannot take is sliced off.
  // CHECK-NEXT: out_pad=[0, 0, 0, -2]
  // CHECK-NEXT: SLICE({{.*}}, shape{1, 1, 2, 1})
  // VALUE{LITERAL}: out3: float32 [[[[1.5], [2.5]]]]
  %3 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, 0, 0>, out_shape = #any, stride = #stride} : (!x, !w, !b) -> !x
  // TensorFlow 2.18 writes how much to crop.
  // CHECK-NEXT: out_pad=[0, 0, -1, 0]
  // VALUE{LITERAL}: out4: float32 [[[[2.5], [13.5], [20.5], [30.5]]]]
  %4 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, 1, 0>, out_shape = #any, stride = #stride} : (!x, !w, !b) -> tensor<1x1x4x1xf32>
  return %0, %1, %2, %3, %4 : tensor<1x1x4x1xf32>, tensor<1x1x7x1xf32>, tensor<1x1x4x1xf32>, !x, tensor<1x1x4x1xf32>
}
