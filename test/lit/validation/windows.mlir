// The rules of convolutions, pools and resize.
// RUN: %errors %s

!x = tensor<1x4x4x2xf32>
!w = tensor<2x1x1x2xf32>
!z = tensor<1xf32>
func.func @convolutions(%x: !x, %w: !w, %z: !z, %three: tensor<3xf32>, %deep: tensor<2x1x1x3xf32>, %large: tensor<2x5x5x2xf32>) {
  // expected-error @+1 {{pad must not be negative}}
  %0 = tosa.conv2d %x, %w, %z, %z, %z pad([-1, 1, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(f32) : (!x, !w, !z, !z, !z) -> !x
  // expected-error @+1 {{stride must be 1 or more}}
  %1 = tosa.conv2d %x, %w, %z, %z, %z pad([0, 0, 0, 0]) stride([1, 0]) dilation([1, 1]) acc_type(f32) : (!x, !w, !z, !z, !z) -> !x
  // expected-error @+1 {{dilation must be 1 or more}}
  %2 = tosa.conv2d %x, %w, %z, %z, %z pad([0, 0, 0, 0]) stride([1, 1]) dilation([0, 1]) acc_type(f32) : (!x, !w, !z, !z, !z) -> !x
  // expected-error @+1 {{bias must have one value, or one for each output channel; it has 3}}
  %3 = tosa.conv2d %x, %w, %three, %z, %z pad([0, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(f32) : (!x, !w, tensor<3xf32>, !z, !z) -> !x
  // expected-error @+1 {{weight must have the shape [OC, KH, KW, IC]}}
  %4 = tosa.conv2d %x, %deep, %z, %z, %z pad([0, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(f32) : (!x, tensor<2x1x1x3xf32>, !z, !z, !z) -> !x
  // expected-error @+1 {{the window must fit the padded input}}
  %5 = tosa.conv2d %x, %large, %z, %z, %z pad([0, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(f32) : (!x, tensor<2x5x5x2xf32>, !z, !z, !z) -> !x
  // expected-error-re @+1 {{TOSA does not have it for {{.*}}acc_type f16}}
  %6 = tosa.conv2d %x, %w, %z, %z, %z pad([0, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(f16) : (!x, !w, !z, !z, !z) -> !x
  // expected-error @+1 {{[1, 4, 4, 2] is not [1, 5, 4, 2]}}
  %7 = tosa.conv2d %x, %w, %z, %z, %z pad([1, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(f32) : (!x, !w, !z, !z, !z) -> !x
  // expected-error @+1 {{out_pad must be above minus the kernel's size}}
  %8 = tosa.transpose_conv2d %x, %w, %z, %z, %z out_pad([-1, 1, 0, 0]) stride([1, 1]) acc_type(f32) : (!x, !w, !z, !z, !z) -> !x
  // Only an old transpose_conv2d has its size mended.
  // expected-error @+1 {{[1, 4, 4, 2] is not [1, 7, 7, 2]}}
  %9 = tosa.transpose_conv2d %x, %w, %z, %z, %z out_pad([0, 0, 0, 0]) stride([2, 2]) acc_type(f32) : (!x, !w, !z, !z, !z) -> !x
  // expected-error @+1 {{kernel must be 1 or more}}
  %10 = tosa.max_pool2d %x kernel([0, 1]) stride([1, 1]) pad([0, 0, 0, 0]) : (!x) -> !x
  // expected-error @+1 {{pad must be less than kernel}}
  %11 = tosa.avg_pool2d %x, %z, %z kernel([2, 2]) stride([1, 1]) pad([2, 0, 0, 0]) acc_type(f32) : (!x, !z, !z) -> !x
  // expected-error @+1 {{input must have the shape [N, IH, IW, C]}}
  %12 = tosa.max_pool2d %z kernel([1, 1]) stride([1, 1]) pad([0, 0, 0, 0]) : (!z) -> !z
  return
}

// -----

!x = tensor<1x4x4x1xf32>
#ones = array<i64: 1, 1, 1, 1>
#zeros = array<i64: 0, 0>
func.func @resize(%x: !x) {
  // expected-error @+1 {{scale must be 1 or more}}
  %0 = tosa.resize %x {scale = array<i64: 1, 0, 1, 1>, offset = #zeros, border = #zeros, mode = "BILINEAR"} : (!x) -> !x
  // expected-error @+1 {{a scale's numerator must be 2048 or less}}
  %1 = tosa.resize %x {scale = array<i64: 4096, 4096, 1, 1>, offset = #zeros, border = #zeros, mode = "BILINEAR"} : (!x) -> !x
  // expected-error @+1 {{a scale must be above 1/16}}
  %2 = tosa.resize %x {scale = array<i64: 1, 16, 1, 1>, offset = #zeros, border = #zeros, mode = "BILINEAR"} : (!x) -> !x
  // expected-error @+1 {{offset must be in}}
  %3 = tosa.resize %x {scale = #ones, offset = array<i64: 0, -2>, border = #zeros, mode = "BILINEAR"} : (!x) -> !x
  // expected-error @+1 {{border must be in}}
  %4 = tosa.resize %x {scale = #ones, offset = #zeros, border = array<i64: 1, 0>, mode = "BILINEAR"} : (!x) -> !x
  // expected-error @+1 {{[1, 4, 4, 1] is not [1, 7, 4, 1]}}
  %5 = tosa.resize %x {scale = array<i64: 2, 1, 1, 1>, offset = #zeros, border = #zeros, mode = "BILINEAR"} : (!x) -> !x
  // expected-error @+1 {{scale must have the shape [4]}}
  %6 = tosa.resize %x {scale = array<i64: 1, 1>, offset = #zeros, border = #zeros, mode = "BILINEAR"} : (!x) -> !x
  return
}
