// A file has a byte for each bool, however MLIR holds them.
// RUN: %list %s | FileCheck %s

!t = tensor<10xi1>
func.func @main() -> (tensor<3xi1>, tensor<2xi1>, !t, !t, !t, !t, !t, tensor<3xi1>, tensor<3xi1>, tensor<i1>) {
  // CHECK: BOOL[3] = 01 00 01{{$}}
  %0 = tosa.const values(dense<[true, false, 1]> : tensor<3xi1>) : () -> tensor<3xi1>
  // CHECK-NEXT: BOOL[2] = 01 01{{$}}
  %1 = arith.constant dense<true> : tensor<2xi1>
  // Up to LLVM 22: eight to a byte, the lowest bit first.
  // CHECK-NEXT: BOOL[10] = 01 00 01 01 00 00 00 00 00 01{{$}}
  %2 = tosa.const values(dense<"0x0D02"> : !t) : () -> !t
  // From LLVM 23: a byte for each.
  // CHECK-NEXT: BOOL[10] = 01 00 01 01 00 00 00 00 00 01{{$}}
  %3 = tosa.const values(dense<"0x01000101000000000001"> : !t) : () -> !t
  // Splats.
  // CHECK-NEXT: BOOL[10] = 01 01 01 01 01 01 01 01 01 01{{$}}
  %4 = tosa.const values(dense<"0xFF"> : !t) : () -> !t
  // CHECK-NEXT: BOOL[10] = 01 01 01 01 01 01 01 01 01 01{{$}}
  %5 = tosa.const values(dense<"0x01"> : !t) : () -> !t
  // CHECK-NEXT: BOOL[10] = 00 00 00 00 00 00 00 00 00 00{{$}}
  %6 = tosa.const values(dense<"0x00"> : !t) : () -> !t
  // CHECK-NEXT: BOOL[3] = 00 01 01{{$}}
  %7 = tosa.const values(dense<"0x06"> : tensor<3xi1>) : () -> tensor<3xi1>
  // CHECK-NEXT: BOOL[3] = 01 00 01{{$}}
  %8 = tosa.const values(dense_resource<mask> : tensor<3xi1>) : () -> tensor<3xi1>
  // CHECK-NEXT: BOOL[] = 01{{$}}
  %9 = tosa.const values(dense<"0x01"> : tensor<i1>) : () -> tensor<i1>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9 : tensor<3xi1>, tensor<2xi1>, !t, !t, !t, !t, !t, tensor<3xi1>, tensor<3xi1>, tensor<i1>
}
{-# dialect_resources: { builtin: { mask: "0x010000000100FF" } } #-}
