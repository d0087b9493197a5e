// llvm22.mlirbc: mlir-opt 22.1.8 --emit-bytecode < llvm22.mlir
!f = tensor<32xf32>
module attributes {tosa.target_env = #tosa.target_env<specification_version = "1.1.draft", level = "8k", profiles = [pro_fp], extensions = [mxfp, variable]>} {
  tosa.variable @v = dense<1.5> : !f
  func.func @main(%x: !f) -> (tensor<32xf6E2M3FN>, tensor<1xf8E8M0FNU>, tensor<2x!tosa.mxint8>, tensor<3xf4E2M1FN>) {
    %0 = tosa.variable_read @v : !f
    %1 = tosa.minimum %x, %0 {nan_mode = IGNORE} : (!f, !f) -> !f
    %2:2 = tosa.cast_to_block_scaled %1 {block_size = BLOCK_SIZE_32} : (!f) -> (tensor<32xf6E2M3FN>, tensor<1xf8E8M0FNU>)
    %3 = "tosa.const"() {values = dense<"0x007F"> : tensor<2x!tosa.mxint8>} : () -> tensor<2x!tosa.mxint8>
    %4 = arith.constant dense<[0.5, -0.0, 6.0]> : tensor<3xf4E2M1FN>
    return %2#0, %2#1, %3, %4 : tensor<32xf6E2M3FN>, tensor<1xf8E8M0FNU>, tensor<2x!tosa.mxint8>, tensor<3xf4E2M1FN>
  }
}
