// The operators that move data.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ %arm-translate --serialize %s -o %t.tosa && tosa-translate --diff %s %t.tosa %}

!x = tensor<2x3xf32>
!v = tensor<1x4x2xf32>
func.func @main(%x: !x, %y: tensor<2x1xf32>, %v: !v, %at: tensor<1x3xi32>, %new: tensor<1x3x2xf32>, %one: tensor<1xf32>) -> tensor<2x7xf32> {
  // CHECK: CONCAT(TosaInput_0, TosaInput_1, TosaInput_0) axis=1 -> TosaOutput_0: FP32[2, 7]
  %0 = tosa.concat %x, %y, %x axis(1) : (!x, tensor<2x1xf32>, !x) -> tensor<2x7xf32>
  // CHECK-NEXT: PAD(TosaInput_0, shape{0, 1, 2, 3}, FP32{1.5}) -> {{.*}}[3, 8]
  %padding = tosa.const_shape values(dense<[0, 1, 2, 3]> : tensor<4xindex>) : () -> !tosa.shape<4>
  %value = tosa.const values(dense<1.5> : tensor<1xf32>) : () -> tensor<1xf32>
  %1 = tosa.pad %x, %padding, %value : (!x, !tosa.shape<4>, tensor<1xf32>) -> tensor<3x8xf32>
  // CHECK-NEXT: RESHAPE(TosaInput_0, shape{6}) -> {{.*}}[6]
  %six = tosa.const_shape values(dense<6> : tensor<1xindex>) : () -> !tosa.shape<1>
  %2 = tosa.reshape %x, %six : (!x, !tosa.shape<1>) -> tensor<6xf32>
  // CHECK-NEXT: RESHAPE(TosaInput_5, shape{}) -> {{.*}}: FP32[]
  %none = tosa.const_shape values(dense<> : tensor<0xindex>) : () -> !tosa.shape<0>
  %3 = tosa.reshape %one, %none : (tensor<1xf32>, !tosa.shape<0>) -> tensor<f32>
  // CHECK-NEXT: REVERSE(TosaInput_0) axis=1 ->
  %4 = tosa.reverse %x axis(1) : (!x) -> !x
  // CHECK-NEXT: SLICE(TosaInput_0, shape{0, 1}, shape{1, 2}) ->
  %start = tosa.const_shape values(dense<[0, 1]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %size = tosa.const_shape values(dense<[1, 2]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %5 = tosa.slice %x, %start, %size : (!x, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x2xf32>
  // CHECK-NEXT: TILE(TosaInput_0, shape{1, 2}) -> {{.*}}[2, 6]
  %6 = tosa.tile %x, %size : (!x, !tosa.shape<2>) -> tensor<2x6xf32>
  // CHECK-NEXT: TRANSPOSE(TosaInput_2) perms=[2, 0, 1] -> {{.*}}[2, 1, 4]
  %7 = tosa.transpose %v perms([2, 0, 1]) : (!v) -> tensor<2x1x4xf32>
  // CHECK-NEXT: GATHER(TosaInput_2, TosaInput_3) ->
  %8 = tosa.gather %v, %at : (!v, tensor<1x3xi32>) -> tensor<1x3x2xf32>
  // CHECK-NEXT: SCATTER(TosaInput_2, TosaInput_3, TosaInput_4) ->
  %9 = tosa.scatter %v, %at, %new : (!v, tensor<1x3xi32>, tensor<1x3x2xf32>) -> !v
  return %0 : tensor<2x7xf32>
}
