// The exporter's names are kept only on request, and never collide.
// RUN: %list %s --retain-graph-input-output-names | FileCheck %s
// RUN: %list %s | grep main | FileCheck %s --check-prefix=DEFAULT
// DEFAULT-COUNT-3: main(TosaInput_0: {{.*}}TosaInput_1: {{.*}} -> (TosaOutput_0

// CHECK: main(path: INT8[], café: INT8[], TosaInput_{{[0-9]}}: INT8[]) -> (result)
!t = tensor<i8>
func.func @main(%a: !t {tf_saved_model.index_path = ["path"]}, %b: !t {ml_program.identifier = "caf\C3\A9"}, %c: !t) -> (!t {tosa.tensor_name = "result"}) {
  return %a : !t
}

// -----

// CHECK: main(x:0: INT8[], y:0: INT8[]) -> (Identity:0, Identity_1:0)
!t = tensor<i8>
func.func @main(%a: !t, %b: !t) -> (!t, !t) attributes {tf.entry_function = {control_outputs = "", inputs = "x:0,y:0", outputs = "Identity:0,Identity_1:0"}} {
  %0 = tosa.bitwise_not %a : (!t) -> !t
  return %0, %0 : !t, !t
}

// -----

// CHECK: main(layer_0: INT8[], x: INT8[]) -> (x_1)
// CHECK-NEXT: BITWISE_NOT(layer_0) -> layer_1:
// CHECK-NEXT: BITWISE_AND(layer_1, x) -> x_1:
!t = tensor<i8>
func.func @main(%a: !t {tosa.tensor_name = "layer_0"}, %b: !t {tosa.tensor_name = "x"}) -> (!t {tosa.tensor_name = "x"}) {
  %0 = tosa.bitwise_not %a : (!t) -> !t
  %1 = tosa.bitwise_and %0, %b : (!t, !t) -> !t
  return %1 : !t
}
