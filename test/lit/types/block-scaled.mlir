// Constants of TOSA's own element types.
// RUN: %list %s | FileCheck %s
// RUN: %roundtrip %s | %list - | FileCheck %s

!mx = tensor<2x!tosa.mxint8>
!fp4 = tensor<32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f4E2M1FN>>
!fp8 = tensor<2x32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f8E4M3FN>>
// CHECK: version 1.1.0 draft
func.func @main() -> (!mx, !mx, !mx, !fp4, !fp8) {
  // CHECK: MXINT8[2] = 00 7f{{$}}
  %0 = tosa.const values(dense<"0x007F"> : tensor<2x!tosa.mxint8>) : () -> !mx
  // CHECK-NEXT: MXINT8[2] = 7f 80{{$}}
  %1 = tosa.const values(dense<tensor<2x!tosa.mxint8> : [127 : i8, -128 : i8]>) : () -> !mx
  // CHECK-NEXT: MXINT8[2] = fe fe{{$}}
  %2 = tosa.const values(dense<tensor<2x!tosa.mxint8> : -2 : i8>) : () -> !mx
  // CHECK-NEXT: FP4E2M1[32] scaled by FP8UE8M0 = 21 f7 00 00 00 00 00 00 00 00 00 00 00 00 00 80 scales 81{{$}}
  %3 = tosa.const values(dense<tensor<32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f4E2M1FN, {4.0}>> : [
    0.5 : f4E2M1FN, 1.0 : f4E2M1FN, 6.0 : f4E2M1FN, -6.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN,
    0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN,
    0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN,
    0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, 0.0 : f4E2M1FN, -0.0 : f4E2M1FN]>) : () -> !fp4
  // CHECK-NEXT: FP8E4M3[2, 32] scaled by FP8UE8M0 = {{(38 ){64}scales 7f 7e$}}
  %4 = tosa.const values(dense<tensor<2x32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f8E4M3FN, {1.0, 0.5}>> : 1.0 : f8E4M3FN>) : () -> !fp8
  return %0, %1, %2, %3, %4 : !mx, !mx, !mx, !fp4, !fp8
}
