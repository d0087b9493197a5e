!scaled = tensor<1x32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f6E2M3FN>>
func.func @main(%x: tensor<3xi8>) -> (tensor<3xf32>, tensor<1x32xbf16>, tensor<3xi4>, tensor<2xi48>, tensor<1xi64>) {
  %0 = tosa.cast %x input_unsigned(true) : (tensor<3xi8>) -> tensor<3xf32>
  %1 = tosa.const values(dense<tensor<1x32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f6E2M3FN, {4.0}>> : -1.25 : f6E2M3FN>) : () -> !scaled
  %2 = tosa.cast %1 : (!scaled) -> tensor<1x32xbf16>
  %3 = tosa.const values(dense<[1, -2, 3]> : tensor<3xi4>) : () -> tensor<3xi4>
  %4 = tosa.const values(dense<[-5, 1099511627776]> : tensor<2xi48>) : () -> tensor<2xi48>
  %5 = tosa.custom %x operator_name("count") domain_name("example") implementation_attrs("\00\FF") : (tensor<3xi8>) -> tensor<1xi64>
  return %0, %2, %3, %4, %5 : tensor<3xf32>, tensor<1x32xbf16>, tensor<3xi4>, tensor<2xi48>, tensor<1xi64>
}
