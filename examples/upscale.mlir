// Doubles an image's size in int8. It takes and gives floats, as TFLite's converter writes by default.
func.func @main(%image: tensor<1x8x8x4xf32>) -> tensor<1x16x16x4xf32> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %steps = "tosa.const"() {values = dense<256.0> : tensor<1x1x1x1xf32>} : () -> tensor<1x1x1x1xf32>
  %zp = "tosa.const"() {values = dense<-128> : tensor<1x1x1x1xi32>} : () -> tensor<1x1x1x1xi32>
  %0 = tosa.mul %image, %steps, %zero : (tensor<1x8x8x4xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x8x8x4xf32>
  %1 = tosa.cast %0 : (tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xi32>
  %2 = tosa.add %1, %zp : (tensor<1x8x8x4xi32>, tensor<1x1x1x1xi32>) -> tensor<1x8x8x4xi32>
  %small = tosa.cast %2 : (tensor<1x8x8x4xi32>) -> tensor<1x8x8x4xi8>

  %scale = tosa.const_shape {values = dense<[4, 2, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<-1> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<1> : tensor<2xindex>} : () -> !tosa.shape<2>
  %sums = tosa.resize %small, %scale, %offset, %border {mode = BILINEAR} : (tensor<1x8x8x4xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x16x16x4xi32>
  %multiplier = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<34> : tensor<1xi8>} : () -> tensor<1xi8>
  %wide_zero = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %large = tosa.rescale %sums, %multiplier, %shift, %wide_zero, %zero {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<1x16x16x4xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x16x16x4xi8>

  %real_zp = "tosa.const"() {values = dense<-128.0> : tensor<1x1x1x1xf32>} : () -> tensor<1x1x1x1xf32>
  %step = "tosa.const"() {values = dense<0.00390625> : tensor<1x1x1x1xf32>} : () -> tensor<1x1x1x1xf32>
  %3 = tosa.cast %large : (tensor<1x16x16x4xi8>) -> tensor<1x16x16x4xf32>
  %4 = tosa.sub %3, %real_zp : (tensor<1x16x16x4xf32>, tensor<1x1x1x1xf32>) -> tensor<1x16x16x4xf32>
  %5 = tosa.mul %4, %step, %zero : (tensor<1x16x16x4xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x16x16x4xf32>
  return %5 : tensor<1x16x16x4xf32>
}
