// A loop carries the outer values that it uses, and its body hands them on.
// RUN: %list %s | FileCheck %s

// CHECK:      main(
// CHECK-NEXT:   WHILE_LOOP(TosaInput_0, TosaInput_1, TosaInput_2) cond_graph=cond_0 body_graph=body_0 -> TosaOutput_0: INT32[], {{.*}}, {{.*}}
// CHECK-NEXT: cond_0([[I:[a-z_0-9]+]]: INT32[], [[END:[a-z_0-9]+]]: INT32[], {{.*}}) -> ([[R:.*]])
// CHECK-NEXT:   GREATER([[END]], [[I]]) -> [[R]]: BOOL[]
// CHECK-NEXT: body_0([[I:[a-z_0-9]+]]: INT32[], [[END:[a-z_0-9]+]]: INT32[], [[STEP:[a-z_0-9]+]]: INT32[]) -> ([[R0:.*]], [[R1:.*]], [[R2:.*]])
// CHECK-NEXT:   ADD([[I]], [[STEP]]) -> [[R0]]
// CHECK-NEXT:   IDENTITY([[END]]) -> [[R1]]
// CHECK-NEXT:   IDENTITY([[STEP]]) -> [[R2]]
!t = tensor<i32>
func.func @main(%start: !t, %end: !t, %step: !t) -> !t {
  %0 = tosa.while_loop (%i = %start) : (!t) -> !t {
    %1 = tosa.greater %end, %i : (!t, !t) -> tensor<i1>
    tosa.yield %1 : tensor<i1>
  } do {
  ^bb0(%i: !t):
    %1 = tosa.add %i, %step : (!t, !t) -> !t
    tosa.yield %1 : !t
  } attributes {tf.device = ""}
  return %0 : !t
}
