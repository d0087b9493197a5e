// What has no exact upgrade.
// RUN: %errors %s

func.func @parameters_at_run_time(%x: tensor<2x2xf32>, %padding: tensor<2x2xi32>, %perms: tensor<2xi32>) {
  // expected-error @+1 {{tosa.pad: its padding is not a constant}}
  %0 = tosa.pad %x, %padding : (tensor<2x2xf32>, tensor<2x2xi32>) -> tensor<4x4xf32>
  // expected-error @+1 {{tosa.transpose: its permutation is not a constant}}
  %1 = tosa.transpose %x, %perms : (tensor<2x2xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  return
}

// -----

!c = tensor<2xi8>
func.func @broken_attributes(%x: !c, %m: tensor<2x3xf32>, %w: tensor<4x5xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{1000}}
  %0 = tosa.negate %x {quantization_info = #tosa.unary_quant<input_zp = 1000, output_zp = 0>} : (!c) -> !c
  // expected-error @+1 {{unknown attribute 'a_zp'}}
  %1 = tosa.negate %x {quantization_info = #tosa.matmul_quant<a_zp = 1, b_zp = 0>} : (!c) -> !c
  // expected-error @+1 {{the attribute 'max_int' is missing}}
  %2 = tosa.clamp %x {min_int = 0 : i64, min_fp = 0.0 : f32, max_fp = 1.0 : f32} : (!c) -> !c
  // expected-error @+1 {{multiplier and shift must be equally long}}
  %3 = tosa.rescale %x {input_zp = 0 : i32, output_zp = 0 : i32, multiplier = array<i32: 1, 2>, shift = array<i8: 30>, scale32 = true, double_round = false, per_channel = true} : (!c) -> !c
  // expected-error @+1 {{DOUBLE_ROUND needs scale32}}
  %4 = tosa.rescale %x {input_zp = 0 : i32, output_zp = 0 : i32, multiplier = array<i32: 1>, shift = array<i8: 30>, scale32 = false, double_round = true, per_channel = false} : (!c) -> !c
  // A 16-bit multiplier is signed, so this is not -25536.
  // expected-error @+1 {{40000}}
  %5 = tosa.rescale %x {input_zp = 0 : i32, output_zp = 0 : i32, multiplier = array<i32: 40000>, shift = array<i8: 30>, scale32 = false, double_round = false, per_channel = false} : (!c) -> !c
  // expected-error @+1 {{the input has 3 columns, and the weight 5}}
  %6 = tosa.fully_connected %m, %w, %b : (tensor<2x3xf32>, tensor<4x5xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  // expected-error @+1 {{the attribute 'new_shape' cannot be}}
  %7 = tosa.reshape %x {new_shape = "2"} : (!c) -> !c
  // The zero point of a signed tensor is signed, so this is not -56.
  // expected-error @+1 {{200}}
  %8 = tosa.negate %x {quantization_info = #tosa.unary_quant<input_zp = 200, output_zp = 0>} : (!c) -> !c
  return
}

// -----

!u = tensor<1x2x2x1xui8>
func.func @unsigned(%x: !u, %f: tensor<2xf32>) {
  // expected-error @+1 {{tosa.arithmetic_right_shift: TOSA would take ui8 for signed here}}
  %0 = tosa.arithmetic_right_shift %x, %x round(false) : (!u, !u) -> !u
  // expected-error @+1 {{tosa.cast: TOSA would take ui8 for signed here}}
  %1 = tosa.cast %f : (tensor<2xf32>) -> tensor<2xui8>
  // expected-error @+1 {{tosa.resize: TOSA would take ui8 for signed here}}
  %2 = tosa.resize %x {scale = array<i64: 1, 1, 1, 1>, offset = array<i64: 0, 0>, border = array<i64: 0, 0>, mode = "BILINEAR"} : (!u) -> tensor<1x2x2x1xi32>
  return
}
