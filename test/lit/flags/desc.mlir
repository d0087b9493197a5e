// --desc describes the file to the reference model, which looks for it beside the description.
// RUN: rm -rf %t && mkdir -p %t/models && cd %t
// RUN: tosa-translate %s -o models/m.tosa --desc desc.json --retain-graph-input-output-names
// RUN: tr -d ' \n' < desc.json | FileCheck %s
// CHECK: "tosa_file":"models/m.tosa"
// CHECK-SAME: "ifm_name":["in/put:0","TosaInput_{{[0-9]}}"]
// CHECK-SAME: "ifm_file":["{{[^/"]+}}.npy","{{[^/"]+}}.npy"]
// CHECK-SAME: "ofm_name":["TosaOutput_0"]
// CHECK-SAME: "ofm_file":["{{[^/"]+}}.npy"]

// RUN: not tosa-translate %s -o - --desc desc.json 2>&1 | FileCheck %s --check-prefix=NO-FILE
// NO-FILE: error: --desc needs a .tosa or .json file

!t = tensor<i32>
func.func @main(%a: !t {tosa.tensor_name = "in/put:0"}, %b: !t) -> !t {
  %0 = tosa.add %a, %b : (!t, !t) -> !t
  return %0 : !t
}
