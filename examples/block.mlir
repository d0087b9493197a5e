// A convolution, batch norm and ReLU6 in PyTorch's layout, as torch-mlir writes them.
!nchw = tensor<1x2x4x4xf32>
!nhwc = tensor<1x4x4x2xf32>
!channels = tensor<1x2x1x1xf32>
!one = tensor<1x1x1x1xf32>
func.func @main(%image: !nchw) -> !nchw {
  %w = "tosa.const"() <{values = dense<[[[[1.0, -1.0]]], [[[0.5, 2.0]]]]> : tensor<2x1x1x2xf32>}> : () -> tensor<2x1x1x2xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %mean = "tosa.const"() <{values = dense<[[[[0.25]], [[-1.0]]]]> : !channels}> : () -> !channels
  %variance = "tosa.const"() <{values = dense<[[[[4.0]], [[0.25]]]]> : !channels}> : () -> !channels
  %low = "tosa.const"() <{values = dense<0.0> : !one}> : () -> !one
  %high = "tosa.const"() <{values = dense<6.0> : !one}> : () -> !one
  %0 = "tosa.transpose"(%image) <{perms = array<i32: 0, 2, 3, 1>}> : (!nchw) -> !nhwc loc("conv")
  %1 = "tosa.conv2d"(%0, %w, %zero, %zero, %zero) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (!nhwc, tensor<2x1x1x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> !nhwc loc("conv")
  %2 = "tosa.transpose"(%1) <{perms = array<i32: 0, 3, 1, 2>}> : (!nhwc) -> !nchw loc("conv")
  %3 = tosa.rsqrt %variance : (!channels) -> !channels loc("norm")
  %4 = tosa.sub %2, %mean : (!nchw, !channels) -> !nchw loc("norm")
  %5 = tosa.mul %4, %3, %shift : (!nchw, !channels, tensor<1xi8>) -> !nchw loc("norm")
  %6 = tosa.maximum %5, %low : (!nchw, !one) -> !nchw loc("relu6")
  %7 = tosa.minimum %6, %high : (!nchw, !one) -> !nchw loc("relu6")
  return %7 : !nchw
}
