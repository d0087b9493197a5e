// Cast, and rescale with each of its attributes.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ %arm-translate --serialize %s -o %t.tosa && tosa-translate --diff %s %t.tosa %}

!z = tensor<1xi8>
!i = tensor<1xi32>
// CHECK: version 1.0.0{{$}}
func.func @main(%x: tensor<2xi32>, %c: tensor<2xi8>, %w: tensor<2xi48>) -> tensor<2xbf16> {
  // CHECK: CAST(TosaInput_0) -> TosaOutput_0: BF16[2]
  %0 = tosa.cast %x : (tensor<2xi32>) -> tensor<2xbf16>
  %ms = tosa.const values(dense<[1073741824, 1500000000]> : tensor<2xi32>) : () -> tensor<2xi32>
  %ss = tosa.const values(dense<[31, 33]> : tensor<2xi8>) : () -> tensor<2xi8>
  %m = tosa.const values(dense<16384> : tensor<1xi16>) : () -> tensor<1xi16>
  %s = tosa.const values(dense<15> : !z) : () -> !z
  %zp = tosa.const values(dense<-5> : !z) : () -> !z
  %z32 = tosa.const values(dense<0> : !i) : () -> !i
  %z48 = tosa.const values(dense<0> : tensor<1xi48>) : () -> tensor<1xi48>
  // CHECK-NEXT: RESCALE(TosaInput_0, INT32{1073741824, 1500000000}, INT8{31, 33}, INT32{0}, INT8{-5}) scale32=True rounding_mode=DOUBLE_ROUND per_channel=True ->
  %1 = tosa.rescale %x, %ms, %ss, %z32, %zp scale32(true) rounding_mode<DOUBLE_ROUND> per_channel(true) input_unsigned(false) output_unsigned(false) : (tensor<2xi32>, tensor<2xi32>, tensor<2xi8>, !i, !z) -> tensor<2xi8>
  // CHECK-NEXT: RESCALE(TosaInput_1, INT16{16384}, INT8{15}, INT8{-5}, INT8{15}) rounding_mode=SINGLE_ROUND input_unsigned=True ->
  %2 = tosa.rescale %c, %m, %s, %zp, %s scale32(false) rounding_mode<SINGLE_ROUND> per_channel(false) input_unsigned(true) output_unsigned(false) : (tensor<2xi8>, tensor<1xi16>, !z, !z, !z) -> tensor<2xi8>
  // CHECK-NEXT: RESCALE({{.*}}) rounding_mode=INEXACT_ROUND output_unsigned=True ->
  %3 = tosa.rescale %c, %m, %s, %zp, %s scale32(false) rounding_mode<INEXACT_ROUND> per_channel(false) input_unsigned(false) output_unsigned(true) : (tensor<2xi8>, tensor<1xi16>, !z, !z, !z) -> tensor<2xi8>
  // CHECK-NEXT: RESCALE(TosaInput_2, INT16{16384}, INT8{15}, INT48{0x000000000000}, INT8{-5})
  %4 = tosa.rescale %w, %m, %s, %z48, %zp scale32(false) rounding_mode<SINGLE_ROUND> per_channel(false) input_unsigned(false) output_unsigned(false) : (tensor<2xi48>, tensor<1xi16>, !z, tensor<1xi48>, !z) -> tensor<2xi8>
  return %0 : tensor<2xbf16>
}
