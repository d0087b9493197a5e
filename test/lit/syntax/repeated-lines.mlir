// Lines that begin alike, but go on differently, are not taken for each other.
// RUN: %list %s | FileCheck %s

func.func @main(%x: tensor<2x2xf32>, %y: tensor<2x2xf32>) {
  // CHECK: SUB(TosaInput_0, TosaInput_1) -> layer_0
  %0 = tosa.sub %x, %y : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  // CHECK-NEXT: SUB(TosaInput_1, layer_0) -> layer_1
  %1 = tosa.sub %y, %0 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  // CHECK-NEXT: ADD(layer_1, layer_0) -> layer_2
  %2 = tosa.add %1, %0 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %3 = tosa.add %2, %2 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    loc("on the next line")
  %4 = tosa.add %3, %x : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> // -> tensor<9xi8>
  // CHECK: ADD(layer_4, TosaInput_1) -> layer_5: FP32[2, 2]
  %5 = tosa.add %4, %y : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> // -> tensor<9xi8>
  // CHECK-NEXT: REVERSE(TosaInput_0) axis=1 ->
  %6 = tosa.reverse %x {axis = 1 : i32} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  // CHECK-NEXT: REVERSE(TosaInput_0) ->
  %7 = tosa.reverse %x {axis = 0 : i32} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}
