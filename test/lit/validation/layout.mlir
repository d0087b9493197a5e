// The rules of the operators that move data or compute shapes.
// RUN: %errors %s

!x = tensor<2x3xf32>
func.func @layout(%x: !x, %y: tensor<3x2xf32>, %v: tensor<1x4x2xf32>, %at: tensor<2x3xi32>) {
  // expected-error @+1 {{the inputs must agree in all but the axis}}
  %0 = tosa.concat %x, %y axis(0) : (!x, tensor<3x2xf32>) -> tensor<5x3xf32>
  // expected-error @+1 {{[5, 3] is not [4, 3]}}
  %1 = tosa.concat %x, %x axis(0) : (!x, !x) -> tensor<5x3xf32>
  // expected-error @+1 {{there must be an input}}
  %2 = "tosa.concat"() {axis = 0 : i32} : () -> !x
  %padding = tosa.const_shape values(dense<[-1, 1, 0, 0]> : tensor<4xindex>) : () -> !tosa.shape<4>
  // expected-error @+1 {{padding must not be negative}}
  %3 = tosa.pad %x, %padding : (!x, !tosa.shape<4>) -> !x
  // expected-error @+1 {{the number of elements must stay the same; [2, 3] does not fill [7]}}
  %4 = tosa.reshape %x {new_shape = array<i64: 7>} : (!x) -> tensor<7xf32>
  // expected-error @+1 {{the new sizes must be 1 or more}}
  %5 = tosa.reshape %x {new_shape = array<i64: -1, -1>} : (!x) -> tensor<?x?xf32>
  // expected-error @+1 {{[3, 2] is not [2, 3]}}
  %6 = tosa.reshape %x {new_shape = array<i64: 2, 3>} : (!x) -> tensor<3x2xf32>
  // expected-error @+1 {{the slice must lie in the input; 1 + 3 is past 3}}
  %7 = tosa.slice %x {start = array<i64: 0, 1>, size = array<i64: 2, 3>} : (!x) -> !x
  // expected-error @+1 {{start must not be negative}}
  %8 = tosa.slice %x {start = array<i64: 0, -1>, size = array<i64: 2, 3>} : (!x) -> !x
  // expected-error @+1 {{multiples must have 1 for each axis; it has 1, for [2, 3]}}
  %9 = tosa.tile %x {multiples = array<i64: 1>} : (!x) -> !x
  // expected-error @+1 {{perms must name each axis once}}
  %10 = tosa.transpose %x perms([1, 1]) : (!x) -> !x
  // expected-error @+1 {{axis must be from 0 to below the rank}}
  %11 = tosa.reverse %x axis(2) : (!x) -> !x
  // expected-error @+1 {{indices must have the shape [N, W]}}
  %12 = tosa.gather %v, %at : (tensor<1x4x2xf32>, tensor<2x3xi32>) -> tensor<1x3x2xf32>
  // expected-error @+1 {{shape is i32, and must be shape}}
  %13 = tosa.reshape %x, %at : (!x, tensor<2x3xi32>) -> !x
  return
}

// -----

!s = !tosa.shape<1>
func.func @shapes(%x: tensor<2x3xf32>) {
  %zero = tosa.const_shape values(dense<0> : tensor<1xindex>) : () -> !s
  %two = tosa.dim %x axis(0) : (tensor<2x3xf32>) -> !s
  %four = tosa.add_shape %two, %two : (!s, !s) -> !s
  // A computed shape is held against its use.
  // expected-error @+1 {{[2, 3] does not fill [4]}}
  %0 = tosa.reshape %x, %four : (tensor<2x3xf32>, !s) -> tensor<4xf32>
  // expected-error @+1 {{the shapes must be equal; they are [2] and [4]}}
  tosa.assert_equal_shape %two, %four allow_broadcast(true) : (!s, !s) -> ()
  // expected-error @+1 {{the result is unpredictable}}
  %1 = tosa.mod_shape %two, %zero : (!s, !s) -> !s
  // expected-error @+1 {{[3] is not [2]}}
  %2 = tosa.concat_shape %two, %two : (!s, !s) -> !tosa.shape<3>
  return
}
