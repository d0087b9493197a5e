// keyword.mlirbc: tosa-opt 2026.11.0 --emit-bytecode < keyword.mlir
!c = tensor<2xi8>
tosa.variable "private" @v = dense<[-6, 3]> : !c
func.func @main() -> (tensor<2xf32>, tensor<i32>) {
  %0 = tosa.variable_read @v : !c
  %1 = tosa.cast %0 input_unsigned(true) : (!c) -> tensor<2xf32>
  %2 = tosa.argmin %1 axis(0) nan_mode<IGNORE> : (tensor<2xf32>) -> tensor<i32>
  return %1, %2 : tensor<2xf32>, tensor<i32>
}
