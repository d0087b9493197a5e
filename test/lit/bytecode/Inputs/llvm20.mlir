// llvm20.mlirbc: mlir-opt 20.1.8 --emit-bytecode < llvm20.mlir
!x = tensor<1x2x2x1xf16>
!c = tensor<2xi8>
func.func @main(%x: !x, %c: !c) -> (tensor<1x3x3x1xf16>, tensor<4xi8>) {
  %w = "tosa.const"() {value = dense<2.0> : tensor<1x1x1x1xf16>} : () -> tensor<1x1x1x1xf16>
  %b = "tosa.const"() {value = dense<0.5> : tensor<1xf16>} : () -> tensor<1xf16>
  %0 = tosa.conv2d %x, %w, %b {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = f16, local_bound = true} : (!x, tensor<1x1x1x1xf16>, tensor<1xf16>) -> !x
  %1 = tosa.clamp %0 {min_int = 0 : i64, max_int = 0 : i64, min_fp = -1.5 : f16, max_fp = 6.0 : f16, nan_mode = "IGNORE"} : (!x) -> !x
  %2 = tosa.mul %1, %1 : (!x, !x) -> !x
  %perms = "tosa.const"() {value = dense<[0, 2, 1, 3]> : tensor<4xi32>} : () -> tensor<4xi32>
  %3 = tosa.transpose %2, %perms : (!x, tensor<4xi32>) -> !x
  %4 = tosa.resize %3 {scale = array<i64: 2, 1, 2, 1>, offset = array<i64: 1, 0>, border = array<i64: 1, 0>, mode = "BILINEAR"} : (!x) -> tensor<1x3x3x1xf16>
  %5 = tosa.rescale %c {input_zp = 128 : i32, output_zp = -3 : i32, multiplier = array<i32: 16384>, shift = array<i8: 14>, scale32 = false, double_round = false, per_channel = false, input_unsigned = true} : (!c) -> !c
  %two = tosa.const_shape {value = dense<2> : tensor<1xindex>} : () -> !tosa.shape<1>
  %6 = tosa.tile %5, %two : (!c, !tosa.shape<1>) -> tensor<4xi8>
  return %4, %6 : tensor<1x3x3x1xf16>, tensor<4xi8>
}
