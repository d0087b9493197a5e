// llvm17.mlirbc: mlir-opt 17.0.6 --emit-bytecode < llvm17.mlir
!x = tensor<1x2x2x1xf32>
func.func @main(%x: !x, %i: tensor<2xi32>, %c: tensor<1x2x2xi8>) -> (!x, tensor<2xi32>, tensor<1x2x2xi32>) {
  %0 = "tosa.custom"(%x) {identifier = "name", config = "domain", implementation_attrs = "\00\FF"} : (!x) -> !x
  %1 = "tosa.avg_pool2d"(%0) {kernel = array<i64: 1, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 0>, acc_type = f32} : (!x) -> !x
  %w = arith.constant dense<2.0> : tensor<1x1x1x1xf32>
  %b = arith.constant dense<0.5> : tensor<1xf32>
  %2 = "tosa.transpose_conv2d"(%1, %w, %b) {out_pad = array<i64: 0, 0, 0, 0>, out_shape = array<i64: 1, 2, 2, 1>, stride = array<i64: 1, 1>} : (!x, tensor<1x1x1x1xf32>, tensor<1xf32>) -> !x
  %3 = "tosa.mul"(%i, %i) {shift = 3 : i32} : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %4 = "tosa.div"(%3, %i) : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %5 = "tosa.matmul"(%c, %c) {quantization_info = #tosa.matmul_quant<a_zp = -3, b_zp = 17>} : (tensor<1x2x2xi8>, tensor<1x2x2xi8>) -> tensor<1x2x2xi32>
  return %2, %4, %5 : !x, tensor<2xi32>, tensor<1x2x2xi32>
}
