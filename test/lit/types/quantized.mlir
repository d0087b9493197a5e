// Of an unsigned or quantized type, only the width and the bits are left.
// RUN: %list %s | FileCheck %s

!i8 = tensor<2x!quant.uniform<i8:f32, 0.5:-3>>
!u8 = tensor<2x!quant.uniform<u8:f32, 0.5:128>>
!axis = tensor<2x!quant.uniform<i8<-127:127>:f32:0, {0.5, 0.25:1}>>
!i4 = tensor<3x!quant.uniform<i4:f32, 1.0>>
// CHECK: main(TosaInput_0: INT16[1], TosaInput_1: INT32[1], TosaInput_2: INT48[1], TosaInput_3: INT8[1])
func.func @main(%a: tensor<1x!quant.uniform<i16:f32, 1.0e-3>>, %b: tensor<1x!quant.uniform<i32:f32, 2.0>>, %c: tensor<1x!quant.uniform<i48:f32, 2.0>>, %d: tensor<1x!quant.any<i8:f32>>)
    -> (!i8, !u8, !u8, !axis, !i4, tensor<2xui8>, tensor<2xui16>, tensor<2xui8>) {
  // CHECK: INT8[2] = fb 05{{$}}
  %0 = tosa.const values(dense<[-5, 5]> : tensor<2xi8>) : () -> !i8
  // CHECK-NEXT: INT8[2] = c8 05{{$}}
  %1 = tosa.const values(dense<[200, 5]> : tensor<2xui8>) : () -> !u8
  // CHECK-NEXT: INT8[2] = c8 05{{$}}
  %2 = tosa.const values(dense<[-56, 5]> : tensor<2xi8>) : () -> !u8
  // CHECK-NEXT: INT8[2] = 81 7f{{$}}
  %3 = tosa.const values(dense<"0x817F"> : tensor<2xi8>) : () -> !axis
  // CHECK-NEXT: INT4[3] = 79 01{{$}}
  %4 = tosa.const values(dense<[-7, 7, 1]> : tensor<3xi4>) : () -> !i4
  // CHECK-NEXT: INT8[2] = ff 80{{$}}
  %5 = tosa.const values(dense<[255, 128]> : tensor<2xui8>) : () -> tensor<2xui8>
  // CHECK-NEXT: INT16[2] = ffff ffff{{$}}
  %6 = tosa.const values(dense<65535> : tensor<2xui16>) : () -> tensor<2xui16>
  // The data and the result may differ in signedness.
  // CHECK-NEXT: INT8[2] = ff 01{{$}}
  %7 = tosa.const values(dense<[-1, 1]> : tensor<2xi8>) : () -> tensor<2xui8>
  return %0, %1, %2, %3, %4, %5, %6, %7 : !i8, !u8, !u8, !axis, !i4, tensor<2xui8>, tensor<2xui16>, tensor<2xui8>
}
