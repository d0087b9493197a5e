// Parameters that changed places, in graphs whose arithmetic stays the same.
// RUN: %list %s | FileCheck %s

!x = tensor<2x3x4xf32>
// CHECK-LABEL: version 1.0.0{{$}}
func.func @layout(%x: !x) {
  // CHECK: TILE(TosaInput_0, shape{3, 1, 2})
  %0 = tosa.tile %x {multiples = array<i64: 3, 1, 2>} : (!x) -> tensor<6x3x8xf32>
  // CHECK-NEXT: SLICE(TosaInput_0, shape{1, 0, 2}, shape{1, 3, 2})
  %1 = tosa.slice %x {start = array<i64: 1, 0, 2>, size = array<i64: 1, 3, 2>} : (!x) -> tensor<1x3x2xf32>
  // CHECK-NEXT: TRANSPOSE(TosaInput_0) perms=[2, 0, 1]
  %perms = arith.constant dense<[2, 0, 1]> : tensor<3xi64>
  %2 = tosa.transpose %x, %perms : (!x, tensor<3xi64>) -> tensor<4x2x3xf32>
  // -1 is what is left.
  // CHECK-NEXT: RESHAPE(TosaInput_0, shape{4, 6})
  %3 = tosa.reshape %x {new_shape = array<i64: 4, -1>} : (!x) -> tensor<4x6xf32>
  // CHECK-NEXT: RESHAPE(TosaInput_0, shape{12, 2})
  %4 = tosa.reshape %x {new_shape = array<i64: -9223372036854775808, 2>} : (!x) -> tensor<12x2xf32>
  // CHECK-NEXT: SLICE(TosaInput_0, shape{0, 1, 1}, shape{2, 2, 2})
  %start = tosa.const_shape values(dense<[0, 1, 1]> : tensor<3xindex>) : () -> !tosa.shape<3>
  %size = tosa.const_shape values(dense<[-1, -1, 2]> : tensor<3xindex>) : () -> !tosa.shape<3>
  %5 = tosa.slice %x, %start, %size : (!x, !tosa.shape<3>, !tosa.shape<3>) -> tensor<2x2x2xf32>
  // CHECK-NOT: INT64
  return
}

// -----

// CHECK-LABEL: version
// CHECK: CUSTOM(TosaInput_0) operator_name=Erf domain_name=TFL implementation_attrs=[97]
// CHECK-NEXT: TABLE(TosaInput_0, INT8{{[{](3, ){255}3[}]}})
func.func @custom_and_table(%x: tensor<2xi8>) {
  %0 = "tosa.custom"(%x) {identifier = "Erf", config = "TFL", implementation_attrs = "a"} : (tensor<2xi8>) -> tensor<2xi8>
  %1 = tosa.table %x {table = array<i16:
    3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
    3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
    3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
    3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
    3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
    3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
    3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
    3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3>} : (tensor<2xi8>) -> tensor<2xi8>
  return
}

// -----

// The shape arithmetic of Arm's fork is folded: [4 / 2, 4 * 2 - 2].
// CHECK-LABEL: version 1.0.0{{$}}
// CHECK-NEXT: main(
// CHECK-NEXT: RESHAPE(TosaInput_0, shape{2, 6})
!s = !tosa.shape<1>
func.func @shape_arithmetic(%x: tensor<3x4xf32>) -> tensor<2x6xf32> {
  %two = tosa.const_shape {value = dense<2> : tensor<1xindex>} : () -> !s
  %width = tosa.dim %x {axis = 1 : i32} : (tensor<3x4xf32>) -> !s
  %0 = tosa.div_shape %width, %two : (!s, !s) -> !s
  %1 = tosa.mul_shape %width, %two : (!s, !s) -> !s
  %2 = tosa.sub_shape %1, %two : (!s, !s) -> !s
  %3 = tosa.concat_shape %0, %2 : (!s, !s) -> !tosa.shape<2>
  %4 = tosa.reshape %x, %3 : (tensor<3x4xf32>, !tosa.shape<2>) -> tensor<2x6xf32>
  return %4 : tensor<2x6xf32>
}

// -----

// Equal constants that the rules add are one.
// CHECK-LABEL: version
// CHECK: const {{.*}}: INT8[1] = 00
// CHECK-NEXT: const {{.*}} = shape{2}
// CHECK-NEXT: end
!t = tensor<2xi8>
func.func @shared(%x: !t) {
  %0 = tosa.negate %x : (!t) -> !t
  %1 = tosa.mul %0, %0 {shift = 0 : i8} : (!t, !t) -> tensor<2xi32>
  %2 = tosa.reshape %0 {new_shape = array<i64: 2>} : (!t) -> !t
  %3 = tosa.tile %0 {multiples = array<i64: 2>} : (!t) -> tensor<4xi8>
  %4 = tosa.reshape %0 {new_shape = array<i64: -1>} : (!t) -> !t
  return
}

// -----

// A weight that is an input, or has other users, keeps its own shape.
// CHECK-LABEL: version
// CHECK-NEXT: main(TosaInput_0: FP32[3, 2], {{.*}}) -> (TosaOutput_0, TosaOutput_1)
// CHECK: RESHAPE(TosaInput_0, shape{3, 1, 1, 2})
// CHECK: const TosaOutput_1: FP32[1, 2]
func.func @fully_connected(%w: tensor<3x2xf32>, %b: tensor<3xf32>) -> (tensor<1x3xf32>, tensor<1x2xf32>) {
  %x = arith.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %0 = tosa.fully_connected %x, %w, %b : (tensor<1x2xf32>, tensor<3x2xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %0, %x : tensor<1x3xf32>, tensor<1x2xf32>
}
