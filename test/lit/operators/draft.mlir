// What the 1.1 draft adds, apart from shape arithmetic.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ %arm-translate --serialize %s -o %t.tosa && tosa-translate --diff %s %t.tosa %}

!x = tensor<1x4x4x32xf32>
!z = tensor<1xf32>
!s2 = !tosa.shape<2>
!s4 = !tosa.shape<4>
!data = tensor<1x4x32xf4E2M1FN>
!scale = tensor<1x4x1xf8E8M0FNU>
!data4 = tensor<1x4x4x32xf4E2M1FN>
!scale4 = tensor<1x4x4x1xf8E8M0FNU>
!scaled = tensor<1x4x32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f8E4M3FN>>
// CHECK: version 1.1.0 draft
func.func @main(%x: !x, %m: tensor<1x4x32xf32>, %at: tensor<1x2xi32>, %c: tensor<2xi32>) -> tensor<1x4x4xi32> {
  // CHECK: ARGMIN(TosaInput_0) axis=3 nan_mode=IGNORE -> TosaOutput_0
  %0 = tosa.argmin %x axis(3) nan_mode<IGNORE> : (!x) -> tensor<1x4x4xi32>
  %z = tosa.const values(dense<0.0> : !z) : () -> !z
  %kernel = tosa.const_shape values(dense<[2, 3]> : tensor<2xindex>) : () -> !s2
  %stride = tosa.const_shape values(dense<[2, 1]> : tensor<2xindex>) : () -> !s2
  %ones = tosa.const_shape values(dense<1> : tensor<2xindex>) : () -> !s2
  %pad = tosa.const_shape values(dense<[0, 0, 1, 2]> : tensor<4xindex>) : () -> !s4
  // CHECK-NEXT: MAX_POOL2D_ADAPTIVE(TosaInput_0, shape{2, 3}, shape{2, 1}, shape{0, 0, 1, 2}) nan_mode=IGNORE
  %1 = tosa.max_pool2d_adaptive %x, %kernel, %stride, %pad nan_mode<IGNORE> : (!x, !s2, !s2, !s4) -> tensor<1x2x5x32xf32>
  // CHECK-NEXT: AVG_POOL2D_ADAPTIVE(TosaInput_0, FP32{0.0}, FP32{0.0}, shape{2, 3}, shape{2, 1}, shape{0, 0, 1, 2}) acc_type=FP32
  %2 = tosa.avg_pool2d_adaptive %x, %z, %z, %kernel, %stride, %pad acc_type(f32) : (!x, !z, !z, !s2, !s2, !s4) -> tensor<1x2x5x32xf32>
  // CHECK-NEXT: MATMUL_T(TosaInput_1, TosaInput_1, FP32{0.0}, FP32{0.0}) -> {{.*}}[1, 4, 4]
  %3 = tosa.matmul_t %m, %m, %z, %z : (tensor<1x4x32xf32>, tensor<1x4x32xf32>, !z, !z) -> tensor<1x4x4xf32>
  // CHECK-NEXT: ROW_GATHER(TosaInput_1, TosaInput_2, INT32{2}) ->
  %rows = tosa.const values(dense<2> : tensor<1xi32>) : () -> tensor<1xi32>
  %4 = tosa.row_gather %m, %at, %rows : (tensor<1x4x32xf32>, tensor<1x2xi32>, tensor<1xi32>) -> tensor<1x4x32xf32>
  // CHECK-NEXT: CAST(TosaInput_3) input_unsigned=True ->
  %5 = tosa.cast %c input_unsigned(true) : (tensor<2xi32>) -> tensor<2xf32>
  // CHECK-NEXT: CAST(TosaInput_1) -> {{.*}}: FP8E4M3[1, 4, 32] scaled by FP8UE8M0
  %6 = tosa.cast %m : (tensor<1x4x32xf32>) -> !scaled
  // CHECK-NEXT: CAST_TO_BLOCK_SCALED(TosaInput_1) block_size=BLOCK_SIZE_32 -> [[D:.*]]: FP4E2M1[1, 4, 32], [[S:.*]]: FP8UE8M0[1, 4, 1]
  %d, %s = tosa.cast_to_block_scaled %m block_size<BLOCK_SIZE_32> : (tensor<1x4x32xf32>) -> (!data, !scale)
  // CHECK-NEXT: CAST_FROM_BLOCK_SCALED([[D]], [[S]]) block_size=BLOCK_SIZE_32 ->
  %7 = tosa.cast_from_block_scaled %d, %s block_size<BLOCK_SIZE_32> : (!data, !scale) -> tensor<1x4x32xf32>
  // CHECK-NEXT: MATMUL_T_BLOCK_SCALED([[D]], [[S]], [[D]], [[S]]) block_size=BLOCK_SIZE_32 ->
  %8 = tosa.matmul_t_block_scaled %d, %s, %d, %s block_size<BLOCK_SIZE_32> : (!data, !scale, !data, !scale) -> tensor<1x4x4xf32>
  // CHECK-NEXT: ROW_GATHER_BLOCK_SCALED([[D]], [[S]], TosaInput_2, INT32{2}) block_size=BLOCK_SIZE_32 ->
  %9:2 = tosa.row_gather_block_scaled %d, %s, %at, %rows block_size<BLOCK_SIZE_32> : (!data, !scale, tensor<1x2xi32>, tensor<1xi32>) -> (!data, !scale)
  // CHECK-NEXT: RESHAPE_BLOCK_SCALED([[D]], [[S]], shape{2, 64}) block_size=BLOCK_SIZE_32 -> {{.*}}[2, 64], {{.*}}[2, 2]
  %new = tosa.const_shape values(dense<[2, 64]> : tensor<2xindex>) : () -> !s2
  %10:2 = tosa.reshape_block_scaled %d, %s, %new block_size<BLOCK_SIZE_32> : (!data, !scale, !s2) -> (tensor<2x64xf4E2M1FN>, tensor<2x2xf8E8M0FNU>)
  // CHECK-NEXT: RESHAPE_BLOCK_SCALED(TosaInput_1, shape{2, 64}) block_size=BLOCK_SIZE_1 ->
  %11 = tosa.reshape_block_scaled %m, %new block_size<BLOCK_SIZE_1> : (tensor<1x4x32xf32>, !s2) -> tensor<2x64xf32>
  // CHECK: CONV2D_BLOCK_SCALED({{.*}}, FP32{0.0}, shape{0, 0, 1, 2}, shape{2, 1}, shape{1, 1}) block_size=BLOCK_SIZE_32 ->
  %e, %t = tosa.cast_to_block_scaled %x block_size<BLOCK_SIZE_32> : (!x) -> (!data4, !scale4)
  %12 = tosa.conv2d_block_scaled %e, %t, %e, %t, %z, %pad, %stride, %ones block_size<BLOCK_SIZE_32> : (!data4, !scale4, !data4, !scale4, !z, !s4, !s2, !s2) -> tensor<1x1x4x1xf32>
  return %0 : tensor<1x4x4xi32>
}
