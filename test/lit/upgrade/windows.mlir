// Old verifiers let a stride leave something over. It comes off the trailing pad, and then the input.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 6 | FileCheck %s --check-prefix=VALUE %}

!x = tensor<1x1x6x1xf32>
!y2 = tensor<1x1x2x1xf32>
!y3 = tensor<1x1x3x1xf32>
!b = tensor<1xf32>
func.func @main() -> (!y3, !y2, !y2, !y2, tensor<1x1x1x1x1xf32>, tensor<1x1x4x1xf32>) {
  %x = arith.constant dense<[[[[1.0], [2.0], [3.0], [4.0], [5.0], [6.0]]]]> : !x
  %w = arith.constant dense<[[[[1.0], [10.0], [100.0]]]]> : !y3
  %b = arith.constant dense<0.5> : !b
  // The windows are [0, 1, 2], [2, 3, 4] and [4, 5, 6].
  // CHECK: CONV2D(FP32{1.0, {{.*}}) pad=[0, 0, 1, 0]
  // VALUE{LITERAL}: out0: float32 [[[[210.5], [432.5], [654.5]]]]
  %0 = tosa.conv2d %x, %w, %b {pad = array<i64: 0, 0, 1, 1>, stride = array<i64: 1, 2>, dilation = array<i64: 1, 1>} : (!x, !y3, !b) -> !y3
  // Dilated: [1, 3] and [3, 5].
  // CHECK-NEXT: SLICE({{.*}}, shape{0, 0, 0, 0}, shape{1, 1, 5, 1})
  // CHECK-NEXT: DEPTHWISE_CONV2D(
  // VALUE{LITERAL}: out1: float32 [[[[31.5], [53.5]]]]
  %dw = arith.constant dense<[[[[1.0]], [[10.0]]]]> : tensor<1x2x1x1xf32>
  %1 = tosa.depthwise_conv2d %x, %dw, %b {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 2>, dilation = array<i64: 1, 2>} : (!x, tensor<1x2x1x1xf32>, !b) -> !y2
  // Both at once: [1, 2] and [4, 5].
  // CHECK-NEXT: SLICE({{.*}}, shape{1, 1, 5, 1})
  // CHECK-NEXT: MAX_POOL2D({{.*}} pad=[0, 0, 0, 0]
  // VALUE{LITERAL}: out2: float32 [[[[2.0], [5.0]]]]
  %2 = tosa.max_pool2d %x {kernel = array<i64: 1, 2>, stride = array<i64: 1, 3>, pad = array<i64: 0, 0, 0, 1>} : (!x) -> !y2
  // Padding does not count in an average: [1, 2, 3] and [5, 6], where the window is 4 wide.
  // CHECK-NEXT: AVG_POOL2D({{.*}} pad=[0, 0, 1, 2]
  // VALUE{LITERAL}: out3: float32 [[[[2.0], [5.5]]]]
  %3 = tosa.avg_pool2d %x {kernel = array<i64: 1, 4>, stride = array<i64: 1, 5>, pad = array<i64: 0, 0, 1, 3>, acc_type = f32} : (!x) -> !y2
  // CHECK-NEXT: SLICE({{.*}}, shape{1, 1, 1, 1, 1})
  // VALUE{LITERAL}: out4: float32 [[[[[6.5]]]]]
  %v = arith.constant dense<[[[[[3.0]]], [[[4.0]]]]]> : tensor<1x2x1x1x1xf32>
  %vw = arith.constant dense<2.0> : tensor<1x1x1x1x1xf32>
  %4 = tosa.conv3d %v, %vw, %b {pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 2, 1, 1>, dilation = array<i64: 1, 1, 1>} : (tensor<1x2x1x1x1xf32>, tensor<1x1x1x1x1xf32>, !b) -> tensor<1x1x1x1x1xf32>
  // A resize's border absorbs the remainder. It samples at (3 i + 1) / 2.
  // CHECK: RESIZE({{.*}}, shape{1, 1, 2, 3}, shape{0, 1}, shape{0, 0}) mode=BILINEAR
  // VALUE{LITERAL}: out5: float32 [[[[1.5], [3.0], [4.5], [6.0]]]]
  %5 = tosa.resize %x {scale = array<i64: 1, 1, 2, 3>, offset = array<i64: 0, 1>, border = array<i64: 0, 1>, mode = "BILINEAR"} : (!x) -> tensor<1x1x4x1xf32>
  return %0, %1, %2, %3, %4, %5 : !y3, !y2, !y2, !y2, tensor<1x1x1x1x1xf32>, tensor<1x1x4x1xf32>
}
