// dictionary.mlirbc: torch-mlir-opt 20261001 --emit-bytecode < dictionary.mlir
!scaled = tensor<32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f4E2M1FN>>
func.func @main(%x: tensor<2x3xf8E4M3FN>) -> (tensor<3xi32>, !scaled, tensor<2x!tosa.mxint8>, tensor<3xi1>, tensor<9xi1>, tensor<9xi1>, tensor<5xf6E3M2FN>) {
  %0 = tosa.argmax %x {axis = 0 : i32, nan_mode = IGNORE} : (tensor<2x3xf8E4M3FN>) -> tensor<3xi32>
  %1 = "tosa.const"() {values = dense<tensor<32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f4E2M1FN, {4.0}>> : -6.0 : f4E2M1FN>} : () -> !scaled
  %2 = "tosa.const"() {values = dense<tensor<2x!tosa.mxint8> : [127 : i8, -128 : i8]>} : () -> tensor<2x!tosa.mxint8>
  %3 = arith.constant dense<[true, false, false]> : tensor<3xi1>
  %4 = arith.constant dense<[true, false, false, true, false, false, false, false, true]> : tensor<9xi1>
  %5 = arith.constant dense<true> : tensor<9xi1>
  %6 = arith.constant dense<1.0> : tensor<5xf6E3M2FN>
  return %0, %1, %2, %3, %4, %5, %6 : tensor<3xi32>, !scaled, tensor<2x!tosa.mxint8>, tensor<3xi1>, tensor<9xi1>, tensor<9xi1>, tensor<5xf6E3M2FN>
}
