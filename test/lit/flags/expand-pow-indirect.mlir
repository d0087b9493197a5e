// Exporters pass the exponent through a reshape or a cast, or let an old broadcast reshape it.
// RUN: %list %s --expand-pow --narrow-f64 | FileCheck %s --implicit-check-not=POW

!t = tensor<1x2xf32>
func.func @main(%x: !t) -> (!t, !t, !t) {
  // CHECK-COUNT-3: MUL(TosaInput_0, TosaInput_0, INT8{0}) -> TosaOutput_
  %two = arith.constant dense<2.0> : tensor<f32>
  %0 = tosa.pow %x, %two : (!t, tensor<f32>) -> !t
  %ones = tosa.const_shape values(dense<1> : tensor<2xindex>) : () -> !tosa.shape<2>
  %reshaped = tosa.reshape %two, %ones : (tensor<f32>, !tosa.shape<2>) -> tensor<1x1xf32>
  %1 = tosa.pow %x, %reshaped : (!t, tensor<1x1xf32>) -> !t
  %double = arith.constant dense<2.0> : tensor<1x1xf64>
  %cast = tosa.cast %double : (tensor<1x1xf64>) -> tensor<1x1xf32>
  %2 = tosa.pow %x, %cast : (!t, tensor<1x1xf32>) -> !t
  return %0, %1, %2 : !t, !t, !t
}
