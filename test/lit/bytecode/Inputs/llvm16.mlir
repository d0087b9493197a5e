// llvm16.mlirbc: mlir-opt 16.0.6 --emit-bytecode < llvm16.mlir
!x = tensor<1x2x2x1x!quant.uniform<i8:f32, 0.5:-7>>
!w = tensor<2x1x1x1x!quant.uniform<i8<-127:127>:f32:0, {0.5, 0.25}>>
!sum = tensor<1x2x2x2xi32>
!u = tensor<1x2x2x2x!quant.uniform<u8:f32, 0.5:200>>
func.func @main(%x: !x, %f: tensor<2xf32>) -> (!u, tensor<1xf32>, tensor<10xi1>) {
  %w = "tosa.const"() {value = dense<[[[[3]]], [[[-4]]]]> : tensor<2x1x1x1xi8>} : () -> !w
  %b = "tosa.const"() {value = dense_resource<bias> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tosa.conv2d"(%x, %w, %b) {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, quantization_info = #tosa.conv_quant<input_zp = -7, weight_zp = 1>} : (!x, !w, tensor<2xi32>) -> !sum
  %1 = "tosa.rescale"(%0) {input_zp = 0 : i32, output_zp = -3 : i32, multiplier = array<i32: 1073741824, 1500000000>, shift = array<i32: 31, 32>, scale32 = true, double_round = true, per_channel = true} : (!sum) -> tensor<1x2x2x2xi8>
  %2 = "tosa.rescale"(%1) {input_zp = -3 : i32, output_zp = 200 : i32, multiplier = array<i32: 1073741824>, shift = array<i32: 30>, scale32 = true, double_round = false, per_channel = false} : (tensor<1x2x2x2xi8>) -> !u
  %3 = "tosa.clamp"(%f) {min_int = 0 : i64, max_int = 0 : i64, min_fp = -0.1 : f32, max_fp = 0x7F800000 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  %4 = "tosa.reduce_prod"(%3) {axis = 0 : i64} : (tensor<2xf32>) -> tensor<1xf32>
  %5 = arith.constant dense<[true, false, true, true, false, false, false, false, false, true]> : tensor<10xi1>
  return %2, %4, %5 : !u, tensor<1xf32>, tensor<10xi1>
}
{-# dialect_resources: { builtin: { bias: "0x0400000001000000FEFFFFFF" } } #-}
