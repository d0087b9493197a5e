// Nothing unknown is skipped or guessed.
// RUN: %errors %s

!t = tensor<2xf32>
func.func @operations(%x: !t) -> !t {
  // expected-error @+1 {{no version of TOSA has the operator 'tosa.gelu'}}
  %0 = tosa.gelu %x : (!t) -> !t
  // expected-error @+1 {{'tfl.softmax' is not a TOSA operation}}
  %1 = "tfl.softmax"(%0) {beta = 1.0 : f32} : (!t) -> !t
  // expected-error @+1 {{'math.sqrt' is not a TOSA operation}}
  %2 = math.sqrt %1 : !t
  // expected-error @+1 {{'linalg.map' is not a TOSA operation}}
  %3 = linalg.map ins(%2 : !t) outs(%x : !t)
    (%in: f32) {
      linalg.yield %in : f32
    }
  // expected-error @+1 {{'tosa.apply_scale'}}
  %4 = tosa.apply_scale %x, %x, %x {double_round = true} : (!t, !t, !t) -> !t
  // expected-error @+1 {{a cast from tensor<2xf32> to tensor<2xi32> is no TOSA operation}}
  %5 = builtin.unrealized_conversion_cast %3 : !t to tensor<2xi32>
  %6 = tosa.cast %5 : (tensor<2xi32>) -> !t
  // expected-error-re @+1 {{tosa.add: {{.*}}2 operands}}
  %7 = tosa.add %x : (!t) -> !t
  // expected-error-re @+1 {{tosa.abs: {{.*}}1 result}}
  %8:2 = tosa.abs %x : (!t) -> (!t, !t)
  return %6 : !t
}

// -----

!t = tensor<1x1x1x1xi8>
func.func @attributes(%x: !t) {
  // expected-error @+1 {{tosa.identity: unknown attribute 'fast'}}
  %0 = tosa.identity %x {fast} : (!t) -> !t
  // expected-error @+1 {{unknown attribute 'axes'}}
  %1 = tosa.reverse %x axes(0) : (!t) -> !t
  // expected-error @+1 {{'axis' must be an int32}}
  %2 = tosa.reverse %x {axis = 4294967296 : i64} : (!t) -> !t
  // expected-error @+1 {{'nan_mode' must be PROPAGATE or IGNORE, not SKIP}}
  %3 = tosa.reduce_max %x axis(0) nan_mode<SKIP> : (!t) -> !t
  // expected-error @+1 {{'kernel' must be 2 int32}}
  %4 = tosa.max_pool2d %x kernel([1]) stride([1, 1]) pad([0, 0, 0, 0]) : (!t) -> !t
  // expected-error @+1 {{'round' must be true or false}}
  %5 = tosa.arithmetic_right_shift %x, %x {round = "yes"} : (!t, !t) -> !t
  // expected-error @+1 {{'min_val' must be an integer for i8}}
  %6 = tosa.clamp %x min_val(0.5 : f32) max_val(1 : i8) : (!t) -> !t
  // expected-error @+1 {{'operator_name' must be a UTF-8 string}}
  %7 = tosa.custom %x {operator_name = "\FF", domain_name = "", implementation_attrs = ""} : (!t) -> !t
  return
}

// -----

func.func @types(%x: tensor<2xf32>) {
  // expected-error @+1 {{TOSA has no type i7}}
  %0 = tosa.cast %x : (tensor<2xf32>) -> tensor<2xi7>
  // expected-error @+1 {{TOSA has no type complex<f32>}}
  %1 = tosa.cast %x : (tensor<2xf32>) -> tensor<2xcomplex<f32>>
  // expected-error @+1 {{TOSA has no type f8E4M3FNUZ}}
  %2 = tosa.cast %x : (tensor<2xf32>) -> tensor<2xf8E4M3FNUZ>
  // expected-error @+1 {{TOSA has no type memref<2xf32>}}
  %3 = tosa.abs %x : (tensor<2xf32>) -> memref<2xf32>
  // expected-error @+1 {{the most that a file can hold}}
  %4 = tosa.tile %x {multiples = array<i64: 2147483648>} : (tensor<2xf32>) -> tensor<4294967296xf32>
  return
}

// -----

// expected-error @+1 {{TOSA has no type f32 outside a tensor}}
func.func @scalar(%x: f32) -> f32 {
  return %x : f32
}
