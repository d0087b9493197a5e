// llvm21.mlirbc: mlir-opt 21.1.8 --emit-bytecode < llvm21.mlir
!c = tensor<2xi8>
!z = tensor<1xi8>
!q = tensor<2x!quant.uniform<i8:f32:0, {0.5:1, 0.25:-1}>>
tosa.variable @v : !c
func.func @main(%c: !c, %f: tensor<?x2xf32>) -> (!q, tensor<*xf32>, tensor<3xi4>, tensor<2xi48>, tensor<2xf8E5M2>, tensor<2xbf16>, tensor<3xi1>, tensor<3xi1>) {
  %0 = tosa.clamp %c {min_val = -100 : i8, max_val = 100 : i8} : (!c) -> !c
  tosa.variable_write @v, %0 : !c
  %m = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %s = "tosa.const"() {values = dense<31> : !z} : () -> !z
  %1 = tosa.rescale %0, %m, %s, %s, %s {scale32 = true, rounding_mode = "DOUBLE_ROUND", per_channel = false, input_unsigned = false, output_unsigned = false} : (!c, tensor<1xi32>, !z, !z, !z) -> !q
  %2 = tosa.reduce_max %f {axis = 1 : i32, nan_mode = "IGNORE"} : (tensor<?x2xf32>) -> tensor<?x1xf32>
  %3 = tensor.cast %2 : tensor<?x1xf32> to tensor<*xf32>
  %i4 = arith.constant dense<[1, -2, 3]> : tensor<3xi4>
  %i48 = arith.constant dense<-2> : tensor<2xi48>
  %fp8 = arith.constant dense<[0x7D, -0.0]> : tensor<2xf8E5M2>
  %bf16 = arith.constant dense<0xFF81> : tensor<2xbf16>
  %first = arith.constant dense<[true, false, false]> : tensor<3xi1>
  %all = arith.constant dense<true> : tensor<3xi1>
  return %1, %3, %i4, %i48, %fp8, %bf16, %first, %all : !q, tensor<*xf32>, tensor<3xi4>, tensor<2xi48>, tensor<2xf8E5M2>, tensor<2xbf16>, tensor<3xi1>, tensor<3xi1>
}
