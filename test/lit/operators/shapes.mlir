// The draft's shape arithmetic is kept as it is. For TOSA 1.0 it is folded, which shows its values.
// RUN: %list %s | FileCheck %s
// RUN: %list %s --tosa-version 1.0 | FileCheck %s --check-prefix=FOLDED

!s = !tosa.shape<1>
!all = !tosa.shape<12>
!i = tensor<1xi32>
// CHECK: version 1.1.0 draft
// FOLDED: version 1.0.0{{$}}
func.func @main(%x: tensor<2x7xf32>, %one: tensor<1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  %b = tosa.const_shape values(dense<3> : tensor<1xindex>) : () -> !s
  // CHECK: DIM(TosaInput_0) axis=1 -> [[A:.*]]: shape<1>
  %a = tosa.dim %x axis(1) : (tensor<2x7xf32>) -> !s
  // CHECK-NEXT: ADD_SHAPE([[A]], shape{3})
  %0 = tosa.add_shape %a, %b : (!s, !s) -> !s
  // CHECK-NEXT: SUB_SHAPE([[A]], shape{3})
  %1 = tosa.sub_shape %a, %b : (!s, !s) -> !s
  // CHECK-NEXT: MUL_SHAPE([[A]], shape{3})
  %2 = tosa.mul_shape %a, %b : (!s, !s) -> !s
  // CHECK-NEXT: DIV_FLOOR_SHAPE([[A]], shape{3})
  %3 = tosa.div_floor_shape %a, %b : (!s, !s) -> !s
  // CHECK-NEXT: DIV_CEIL_SHAPE([[A]], shape{3})
  %4 = tosa.div_ceil_shape %a, %b : (!s, !s) -> !s
  // CHECK-NEXT: MOD_SHAPE([[A]], shape{3})
  %5 = tosa.mod_shape %a, %b : (!s, !s) -> !s
  // CHECK-NEXT: MAX_SHAPE([[A]], shape{3})
  %6 = tosa.max_shape %a, %b : (!s, !s) -> !s
  // CHECK-NEXT: MIN_SHAPE([[A]], shape{3})
  %7 = tosa.min_shape %a, %b : (!s, !s) -> !s
  // CHECK-NEXT: EXP2_SHAPE(shape{3})
  %8 = tosa.exp2_shape %b : (!s) -> !s
  // CHECK-NEXT: LOG2_FLOOR_SHAPE([[A]])
  %9 = tosa.log2_floor_shape %a : (!s) -> !s
  // CHECK-NEXT: LOG2_CEIL_SHAPE([[A]])
  %10 = tosa.log2_ceil_shape %a : (!s) -> !s
  // CHECK-NEXT: SLICE_SHAPE(shape{4, 5, 6}, INT32{1}, INT32{1}) -> {{.*}}: shape<1>
  %three = tosa.const_shape values(dense<[4, 5, 6]> : tensor<3xindex>) : () -> !tosa.shape<3>
  %n = tosa.const values(dense<1> : !i) : () -> !i
  %11 = tosa.slice_shape %three, %n, %n : (!tosa.shape<3>, !i, !i) -> !s
  // CHECK-NEXT: ASSERT_EQUAL_SHAPE([[A]], {{.*}}) allow_broadcast=True ->
  tosa.assert_equal_shape %a, %5 allow_broadcast(true) : (!s, !s) -> ()
  // CHECK-NEXT: CONCAT_SHAPE({{.*}}) -> [[ALL:.*]]: shape<12>
  %all = tosa.concat_shape %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11 : (!s, !s, !s, !s, !s, !s, !s, !s, !s, !s, !s, !s) -> !all
  // CHECK-NEXT: TILE(TosaInput_1, [[ALL]])
  // FOLDED-NEXT: main(
  // FOLDED-NEXT: TILE(TosaInput_1, shape{10, 4, 21, 2, 3, 1, 7, 3, 8, 2, 3, 5})
  %r = tosa.tile %one, %all : (tensor<1x1x1x1x1x1x1x1x1x1x1x1xf32>, !all) -> tensor<10x4x21x2x3x1x7x3x8x2x3x5xf32>
  return
}
