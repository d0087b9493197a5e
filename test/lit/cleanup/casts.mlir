// MLIR's own casts go, where they change no bits.
// RUN: %list %s | FileCheck %s

// CHECK:      main(
// CHECK-NEXT:   BITWISE_NOT(TosaInput_0) -> [[A:.*]]: INT8[2]
// CHECK-NEXT:   BITWISE_NOT([[A]]) -> TosaOutput_0: INT8[2]
// CHECK-NEXT:   IDENTITY(TosaInput_0) -> TosaOutput_1: INT8[2]
// CHECK-NEXT: end
!c = tensor<2xi8>
!q = tensor<2x!quant.uniform<u8:f32, 0.5>>
func.func @main(%x: !q) -> (tensor<?xi8>, !c) {
  %0 = builtin.unrealized_conversion_cast %x : !q to !c
  %1 = tosa.bitwise_not %0 : (!c) -> !c
  // There and back, through a type that TOSA lacks.
  %2 = "builtin.unrealized_conversion_cast"(%1) : (!c) -> !torch.vtensor<[2],si8>
  %3 = unrealized_conversion_cast %2 : !torch.vtensor<[2],si8> to !c
  %4 = tosa.bitwise_not %3 : (!c) -> !c
  %5 = tensor.cast %4 : !c to tensor<?xi8>
  return %5, %0 : tensor<?xi8>, !c
}

// -----

// Sizes that only the cast knows are kept.
// CHECK:      main(TosaInput_0: FP32[-1])
// CHECK-NEXT:   -> TosaOutput_0: FP32[2]
func.func @main(%x: tensor<?xf32>) -> tensor<2xf32> {
  %0 = tensor.cast %x : tensor<?xf32> to tensor<2xf32>
  return %0 : tensor<2xf32>
}
