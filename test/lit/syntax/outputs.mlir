// Inputs and outputs have their fixed names, whatever is returned.
// RUN: %list %s | FileCheck %s

!t = tensor<2xi32>
// CHECK:      main(TosaInput_0: INT32[2], TosaInput_1: INT32[2]) -> (TosaOutput_0, TosaOutput_1, TosaOutput_2, TosaOutput_3, TosaOutput_4)
// CHECK-NEXT:   ABS(TosaInput_0) -> TosaOutput_0
// CHECK-NEXT:   CLZ(TosaOutput_0) -> TosaOutput_4
// CHECK-NEXT:   IDENTITY(TosaOutput_0) -> TosaOutput_1
// CHECK-NEXT:   IDENTITY(TosaInput_0) -> TosaOutput_2
// CHECK-NEXT:   const TosaOutput_3: INT32[2]
// CHECK-NEXT: end
func.func @main(%x: !t, %unused: !t) -> (!t, !t, !t, !t, !t) {
  %0 = tosa.abs %x : (!t) -> !t
  %1 = tosa.const values(dense<1> : !t) : () -> !t
  %2 = tosa.clz %0 : (!t) -> !t
  return %0, %0, %x, %1, %2 : !t, !t, !t, !t, !t
}
