// The rules of types, broadcasts, reductions and rescale.
// RUN: %errors %s

!f = tensor<2x3xf32>
!i = tensor<2x3xi32>
func.func @types_and_shapes(%f: !f, %i: !i, %g: tensor<2x2xf32>, %c: tensor<4xi8>, %s: tensor<f32>) {
  // expected-error @+1 {{tosa.add: input2 is i32, and must be f32, to go with input1}}
  %0 = tosa.add %f, %i : (!f, !i) -> !f
  // expected-error @+1 {{tosa.exp: TOSA does not have it for input1 i32}}
  %1 = tosa.exp %i : (!i) -> !i
  // expected-error @+1 {{output is f32, and must be bool}}
  %2 = tosa.equal %f, %f : (!f, !f) -> !f
  // expected-error @+1 {{along each axis the sizes must be equal or 1; the shapes are [2, 3] and [2, 2]}}
  %3 = tosa.sub %f, %g : (!f, tensor<2x2xf32>) -> !f
  // expected-error @+1 {{output must have the shape that follows from the operands; [2, 2] is not [2, 3]}}
  %4 = tosa.abs %f : (!f) -> tensor<2x2xf32>
  // expected-error @+1 {{min_val must be at most max_val}}
  %5 = tosa.clamp %f min_val(1.0 : f32) max_val(0.0 : f32) : (!f) -> !f
  // expected-error @+1 {{neither NaN}}
  %6 = tosa.clamp %f min_val(0x7FC00000 : f32) max_val(0.0 : f32) : (!f) -> !f
  // expected-error @+1 {{the table must have 256 entries; it has 4}}
  %7 = tosa.table %c, %c : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  // expected-error @+1 {{axis must be from 0 to below the rank; it is 2}}
  %8 = tosa.reduce_sum %f axis(2) : (!f) -> !f
  // expected-error @+1 {{it is -1}}
  %9 = tosa.argmax %f axis(-1) : (!f) -> tensor<2xi32>
  // expected-error @+1 {{[2] is not [2, 1]}}
  %10 = tosa.reduce_max %f axis(1) : (!f) -> tensor<2xf32>
  // expected-error @+1 {{input must have rank 1 or more}}
  %11 = tosa.argmax %s axis(0) : (tensor<f32>) -> tensor<i32>
  // expected-error @+1 {{input1_zp must be 0 for any type but i8; it is 5}}
  %12 = tosa.negate %i {input1_zp = 5 : i32} : (!i) -> !i
  // expected-error @+1 {{the shift must be 0, and is 1, so the result is unpredictable}}
  %13 = tosa.mul %f, %f {shift = 1 : i8} : (!f, !f) -> !f
  // expected-error @+1 {{shift must have the shape [1]}}
  %14 = tosa.mul %i, %i, %c : (!i, !i, tensor<4xi8>) -> !i
  // expected-error @+1 {{input_unsigned needs an integer}}
  %15 = tosa.cast %f input_unsigned(true) : (!f) -> !i
  return
}

// -----

!a = tensor<1x2x3xf32>
func.func @matrices(%a: !a, %d: tensor<1x2x32xf4E2M1FN>, %s: tensor<1x2x2xf8E8M0FNU>) {
  // expected-error @+1 {{the summed sizes must be equal}}
  %0 = tosa.matmul %a, %a : (!a, !a) -> !a
  // expected-error @+1 {{height and width must be powers of two; they are 2 and 3}}
  %1:2 = tosa.fft2d %a, %a inverse(false) : (!a, !a) -> (!a, !a)
  // expected-error @+1 {{there must be one scale for each block}}
  %2 = tosa.cast_from_block_scaled %d, %s block_size<BLOCK_SIZE_32> : (tensor<1x2x32xf4E2M1FN>, tensor<1x2x2xf8E8M0FNU>) -> tensor<1x2x32xf32>
  // expected-error @+1 {{the last size must be a multiple of 32}}
  %3 = tosa.cast %a : (!a) -> tensor<1x2x3x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f4E2M1FN>>
  return
}

// -----

// expected-error @+1 {{a tensor must have no size of 0}}
func.func @empty(%x: tensor<0x2xf32>) {
  return
}

// -----

!c = tensor<3xi8>
!z = tensor<1xi8>
!m = tensor<1xi32>
#one = array<i32: 1>
#shift = array<i8: 30>
func.func @rescale(%c: !c, %i: tensor<3xi32>, %w: tensor<3xi48>, %z: !z, %m: !m) {
  %one = arith.constant dense<1> : !m
  // expected-error @+1 {{an i48 input needs scale32 = false}}
  %0 = tosa.rescale %w {multiplier = #one, shift = #shift, scale32 = true, double_round = false, per_channel = false} : (tensor<3xi48>) -> !c
  // expected-error @+1 {{input and output cannot both be unsigned}}
  %1 = tosa.rescale %c, %m, %z, %z, %z {scale32 = true, rounding_mode = "SINGLE_ROUND", per_channel = false, input_unsigned = true, output_unsigned = true} : (!c, !m, !z, !z, !z) -> !c
  // expected-error @+1 {{unsigned needs i8 or i16 on both sides}}
  %2 = tosa.rescale %i, %m, %z, %m, %z {scale32 = true, rounding_mode = "SINGLE_ROUND", per_channel = false, output_unsigned = true} : (tensor<3xi32>, !m, !z, !m, !z) -> !c
  // expected-error @+1 {{input_zp must be 0}}
  %3 = tosa.rescale %i, %m, %z, %one, %z {scale32 = true, rounding_mode = "SINGLE_ROUND", per_channel = false} : (tensor<3xi32>, !m, !z, !m, !z) -> !c
  // expected-error @+1 {{one for each channel; they have 2, not 3}}
  %4 = tosa.rescale %c {multiplier = array<i32: 1, 1>, shift = array<i8: 30, 30>, scale32 = true, double_round = false, per_channel = true} : (!c) -> !c
  // expected-error @+1 {{multiplier must be i32 with scale32, else i16}}
  %5 = tosa.rescale %c, %z, %z {scale32 = true, double_round = false, per_channel = false} : (!c, !z, !z) -> !c
  // expected-error @+1 {{a shift must be from 2 to 62, and is 1}}
  %6 = tosa.rescale %c {multiplier = #one, shift = array<i8: 1>, scale32 = true, double_round = false, per_channel = false} : (!c) -> !c
  return
}

// -----

// TOSA's i4 is from -7 to 7.
func.func @least_i4() -> tensor<2xi4> {
  // expected-error @+1 {{-8}}
  %0 = arith.constant dense<[1, -8]> : tensor<2xi4>
  return %0 : tensor<2xi4>
}
