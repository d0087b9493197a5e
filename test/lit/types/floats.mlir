// Floats keep their bits: signed zeros, infinities, subnormals, and NaNs with their payloads.
// RUN: %list %s | FileCheck %s
// The same after a trip through a file and MLIR.
// RUN: %roundtrip %s --split-input-file --output-split-marker '//'' -----' | %list - | FileCheck %s

// CHECK-LABEL: version 1.0.0{{$}}
func.func @lists() -> (tensor<4xf32>, tensor<4xf32>, tensor<5xf16>, tensor<4xbf16>, tensor<4xf8E4M3FN>, tensor<4xf8E5M2>) {
  // CHECK: FP32[4] = 00000080 cdcccc3d 01000000 ffff7f7f{{$}}
  %0 = tosa.const values(dense<[-0.0, 0.1, 1.401300e-45, 3.40282347E+38]> : tensor<4xf32>) : () -> tensor<4xf32>
  // CHECK-NEXT: FP32[4] = 0100807f 4523c1ff 000080ff 0000803f{{$}}
  %1 = tosa.const values(dense<[0x7F800001, 0xFFC12345, 0xFF800000, 1.]> : tensor<4xf32>) : () -> tensor<4xf32>
  // 2049 lies halfway, and goes to the even neighbour.
  // CHECK-NEXT: FP16[5] = 0080 017c ff7b 0100 0068{{$}}
  %2 = tosa.const values(dense<[-0.0, 0x7C01, 65504.0, 5.960460e-08, 2049.0]> : tensor<5xf16>) : () -> tensor<5xf16>
  // CHECK-NEXT: BF16[4] = 0080 81ff cd3d 8243{{$}}
  %3 = tosa.const values(dense<[-0.0, 0xFF81, 0.1, 259.0]> : tensor<4xbf16>) : () -> tensor<4xbf16>
  // CHECK-NEXT: FP8E4M3[4] = 80 ff 7e 01{{$}}
  %4 = tosa.const values(dense<[-0.0, 0xFF, 448.0, 1.953130e-03]> : tensor<4xf8E4M3FN>) : () -> tensor<4xf8E4M3FN>
  // CHECK-NEXT: FP8E5M2[4] = 80 7d fc 7b{{$}}
  %5 = tosa.const values(dense<[-0.0, 0x7D, 0xFC, 57344.0]> : tensor<4xf8E5M2>) : () -> tensor<4xf8E5M2>
  return %0, %1, %2, %3, %4, %5 : tensor<4xf32>, tensor<4xf32>, tensor<5xf16>, tensor<4xbf16>, tensor<4xf8E4M3FN>, tensor<4xf8E5M2>
}

// -----

// CHECK-LABEL: version
func.func @other_spellings() -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf16>, tensor<2xbf16>, tensor<2xf32>, tensor<2xf8E5M2>) {
  // CHECK: FP32[2] = 0100807f 0100807f{{$}}
  %0 = tosa.const values(dense<0x7F800001> : tensor<2xf32>) : () -> tensor<2xf32>
  // CHECK-NEXT: FP32[2] = 00000080 00000080{{$}}
  %1 = arith.constant dense<-0.000000e+00> : tensor<2xf32>
  // CHECK-NEXT: FP16[2] = 017c 0080{{$}}
  %2 = tosa.const values(dense<"0x017C0080"> : tensor<2xf16>) : () -> tensor<2xf16>
  // CHECK-NEXT: BF16[2] = 817f 817f{{$}}
  %3 = tosa.const values(dense<"0x817F"> : tensor<2xbf16>) : () -> tensor<2xbf16>
  // CHECK-NEXT: FP32[2] = 0100807f 00000080{{$}}
  %4 = tosa.const values(dense_resource<a> : tensor<2xf32>) : () -> tensor<2xf32>
  // CHECK-NEXT: FP8E5M2[2] = 7d 80{{$}}
  %5 = tosa.const values(dense_resource<b> : tensor<2xf8E5M2>) : () -> tensor<2xf8E5M2>
  return %0, %1, %2, %3, %4, %5 : tensor<2xf32>, tensor<2xf32>, tensor<2xf16>, tensor<2xbf16>, tensor<2xf32>, tensor<2xf8E5M2>
}
{-# dialect_resources: { builtin: { a: "0x040000000100807F00000080", b: "0x010000007D80" } } #-}

// -----

// CHECK-LABEL: version 1.1.0 draft
func.func @below_a_byte() -> (tensor<3xf4E2M1FN>, tensor<3xf4E2M1FN>, tensor<5xf6E2M3FN>, tensor<5xf6E3M2FN>, tensor<4xf6E3M2FN>, tensor<3xf8E8M0FNU>) {
  // CHECK: FP4E2M1[3] = 81 07{{$}}
  %0 = tosa.const values(dense<[0.5, -0.0, 6.0]> : tensor<3xf4E2M1FN>) : () -> tensor<3xf4E2M1FN>
  // CHECK-NEXT: FP4E2M1[3] = 81 07{{$}}
  %1 = tosa.const values(dense_resource<c> : tensor<3xf4E2M1FN>) : () -> tensor<3xf4E2M1FN>
  // The codes 08 20 1f 01 3f, six bits each from the low bit up.
  // CHECK-NEXT: FP6E2M3[5] = 08 f8 05 3f{{$}}
  %2 = tosa.const values(dense<[1.0, -0.0, 7.5, 0.125, -7.5]> : tensor<5xf6E2M3FN>) : () -> tensor<5xf6E2M3FN>
  // CHECK-NEXT: FP6E3M2[5] = 0c c3 30 0c{{$}}
  %3 = tosa.const values(dense<1.0> : tensor<5xf6E3M2FN>) : () -> tensor<5xf6E3M2FN>
  // CHECK-NEXT: FP6E3M2[4] = 08 f8 05{{$}}
  %4 = tosa.const values(dense<"0x08201F01"> : tensor<4xf6E3M2FN>) : () -> tensor<4xf6E3M2FN>
  // CHECK-NEXT: FP8UE8M0[3] = 7f 00 ff{{$}}
  %5 = tosa.const values(dense<[1.0, 5.877470e-39, 0xFF]> : tensor<3xf8E8M0FNU>) : () -> tensor<3xf8E8M0FNU>
  return %0, %1, %2, %3, %4, %5 : tensor<3xf4E2M1FN>, tensor<3xf4E2M1FN>, tensor<5xf6E2M3FN>, tensor<5xf6E3M2FN>, tensor<4xf6E3M2FN>, tensor<3xf8E8M0FNU>
}
{-# dialect_resources: { builtin: { c: "0x01000000010807" } } #-}
