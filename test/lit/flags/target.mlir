// A target's limits are errors, once it is named.
// RUN: %errors %s --profile PRO-INT --extension EXT-INT16 --level 8K
// RUN: tosa-translate %s --check --profile pro_int,pro_fp --extension int16 --extension bf16,EXT-DOUBLEROUND --level none | FileCheck %s
// CHECK: extensions: EXT-BF16, EXT-DOUBLEROUND, EXT-INT16

// RUN: not tosa-translate %s --check --extension int17 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: there is no extension 'int17'
// UNKNOWN: choose from {{.*}}EXT-INT16

!s = tensor<2xi16>
!image = tensor<1x1x1x1xi8>
func.func @main(%s: !s, %b: tensor<2xbf16>, %image: !image) {
  %0 = tosa.clamp %s min_val(0 : i16) max_val(6 : i16) : (!s) -> !s
  // expected-error @below {{tosa.exp: it needs the profile PRO-FP, which the target lacks}}
  // expected-error @below {{tosa.exp: it needs the extension EXT-BF16, which the target lacks}}
  %1 = tosa.exp %b : (tensor<2xbf16>) -> tensor<2xbf16>
  // expected-error @+1 {{it needs the extension EXT-DOUBLEROUND}}
  %2 = tosa.rescale %s {input_zp = 0 : i32, output_zp = 0 : i32, multiplier = array<i32: 1>, shift = array<i8: 30>, scale32 = true, double_round = true, per_channel = false} : (!s) -> !s
  // expected-error @+1 {{it needs a MAX_RANK of 7, and level 8K has 6}}
  %3 = tosa.reshape %image {new_shape = array<i64: 1, 1, 1, 1, 1, 1, 1>} : (!image) -> tensor<1x1x1x1x1x1x1xi8>
  %4 = tosa.max_pool2d %image kernel([1, 1]) stride([1, 8192]) pad([0, 0, 0, 0]) : (!image) -> !image
  // expected-error @+1 {{it needs a MAX_STRIDE of 8193}}
  %5 = tosa.max_pool2d %image kernel([1, 1]) stride([1, 8193]) pad([0, 0, 0, 0]) : (!image) -> !image
  // expected-error @+1 {{it needs a MAX_SCALE of 257}}
  %6 = tosa.resize %image {scale = array<i64: 257, 1, 1, 1>, offset = array<i64: 0, 0>, border = array<i64: 0, 0>, mode = "NEAREST_NEIGHBOR"} : (!image) -> !image
  // expected-error @+1 {{it needs a MAX_LOG2_SIZE of 32}}
  %7 = tosa.tile %image {multiples = array<i64: 1, 1, 65536, 32768>} : (!image) -> tensor<1x1x65536x32768xi8>
  return
}
