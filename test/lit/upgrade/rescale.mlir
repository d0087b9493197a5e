// Rescale's parameters become operands.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 8 | FileCheck %s --check-prefix=VALUE %}

!i = tensor<2xi32>
!c = tensor<2xi8>
func.func @main() -> (!c, !c, !c, !c, !c, tensor<2xui8>, tensor<2xi16>, !c) {
  %x = arith.constant dense<[5, 40]> : !i
  // x / 4 - 3. The second rounding takes 1.25 to 1.5, and so to 2.
  // CHECK: RESCALE(INT32{5, 40}, INT32{1073741824}, INT8{32}, INT32{0}, INT8{-3}) scale32=True rounding_mode=SINGLE_ROUND ->
  // VALUE: out0: int8 [-2, 7]
  %0 = "tosa.rescale"(%x) {input_zp = 0 : i32, output_zp = -3 : i32, multiplier = array<i32: 1073741824>, shift = array<i32: 32>, scale32 = true, double_round = false, per_channel = false} : (!i) -> !c
  // One value serves all channels, even with per_channel.
  // CHECK-NEXT: rounding_mode=DOUBLE_ROUND ->
  // VALUE: out1: int8 [-1, 7]
  %1 = tosa.rescale %x {input_zp = 0 : i32, output_zp = -3 : i32, multiplier = array<i32: 1073741824>, shift = array<i8: 32>, scale32 = true, double_round = true, per_channel = true} : (!i) -> !c
  // x * [2, 0.75] + 1, with 16-bit multipliers
  // CHECK-NEXT: RESCALE({{.*}}, INT16{16384, 24576}, INT8{13, 15}, INT32{0}, INT8{1}) rounding_mode=SINGLE_ROUND per_channel=True
  // VALUE: out2: int8 [11, 31]
  %2 = tosa.rescale %x {input_zp = 0 : i32, output_zp = 1 : i32, multiplier = array<i32: 16384, 24576>, shift = array<i8: 13, 15>, scale32 = false, double_round = false, per_channel = true} : (!i) -> !c
  // A channel with a shift beyond TOSA's greatest is all zero.
  // VALUE: out3: int8 [6, 1]
  %3 = tosa.rescale %x {input_zp = 0 : i32, output_zp = 1 : i32, multiplier = array<i32: 1073741824, 1073741824>, shift = array<i8: 30, 70>, scale32 = true, double_round = false, per_channel = true} : (!i) -> !c
  // Only the type says that a side is unsigned. The zero point is stored by its bits.
  // CHECK: RESCALE(INT8{-6, 100}, {{.*}}, INT8{-56}, INT8{0}) {{.*}} input_unsigned=True ->
  // VALUE: out4: int8 [50, -100]
  %u = arith.constant dense<[250, 100]> : tensor<2xui8>
  %4 = tosa.rescale %u {input_zp = 200 : i32, output_zp = 0 : i32, multiplier = array<i32: 1073741824>, shift = array<i8: 30>, scale32 = true, double_round = false, per_channel = false} : (tensor<2xui8>) -> !c
  // [178, 28]
  // CHECK-NEXT: RESCALE({{.*}}, INT8{0}, INT8{-128}) {{.*}}SINGLE_ROUND output_unsigned=True ->
  // VALUE: out5: {{int8 .-78, 28.|uint8 .178, 28.}}
  %5 = tosa.rescale %4 {input_zp = 0 : i32, output_zp = 128 : i32, multiplier = array<i32: 1073741824>, shift = array<i8: 30>, scale32 = true, double_round = false, per_channel = false} : (!c) -> tensor<2xui8>
  // CHECK-NEXT: RESCALE({{.*}}, INT16{-32768}, INT16{0}) {{.*}} input_unsigned=True ->
  // VALUE: out6: int16 [32767, -32767]
  %v = "tosa.const"() {value = dense<[65535, 1]> : tensor<2xui16>} : () -> tensor<2x!quant.uniform<u16:f32, 1.0:32768>>
  %6 = tosa.rescale %v {input_zp = 32768 : i32, output_zp = 0 : i32, multiplier = array<i32: 1073741824>, shift = array<i8: 30>, scale32 = true, double_round = false, per_channel = false} : (tensor<2x!quant.uniform<u16:f32, 1.0:32768>>) -> tensor<2xi16>
  // Arm's fork has three operands. Only the attribute says unsigned: ([250, 100] - 200) / 2 + 4.
  // VALUE: out7: int8 [29, -46]
  %bits = arith.constant dense<[-6, 100]> : !c
  %m = arith.constant dense<1073741824> : tensor<1xi32>
  %s = arith.constant dense<31> : tensor<1xi8>
  %7 = tosa.rescale %bits, %m, %s {input_zp = 200 : i32, output_zp = 4 : i32, scale32 = true, double_round = false, per_channel = false, input_unsigned = true, output_unsigned = false} : (!c, tensor<1xi32>, tensor<1xi8>) -> !c
  return %0, %1, %2, %3, %4, %5, %6, %7 : !c, !c, !c, !c, !c, tensor<2xui8>, tensor<2xi16>, !c
}
