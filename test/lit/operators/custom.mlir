// Custom operators take and give any number of tensors, and their attribute is bytes.
// RUN: %list %s | FileCheck %s

!t = tensor<2xf32>
func.func @main(%x: !t, %n: tensor<i32>) -> !t {
  // CHECK: CUSTOM(TosaInput_0, TosaInput_1, TosaInput_0) operator_name=split domain_name=com.example implementation_attrs=[0, 255, 34, 92, 10, 97] -> {{.*}}: INT8[1], TosaOutput_0: FP32[2]
  %0:2 = tosa.custom %x, %n, %x {operator_name = "split", domain_name = "com.example", implementation_attrs = "\00\FF\"\\\na"} : (!t, tensor<i32>, !t) -> (tensor<1xi8>, !t)
  // CHECK-NEXT: CUSTOM() operator_name=source domain_name= implementation_attrs=[] -> {{.*}}: FP32[2]
  %1 = tosa.custom operator_name("source") domain_name("") implementation_attrs("") : () -> !t
  // CHECK-NEXT: CUSTOM({{.*}}) operator_name=sink domain_name=d implementation_attrs=[125, 41, 47, 47] ->{{ *$}}
  tosa.custom %1 {operator_name = "sink", domain_name = "d", implementation_attrs = "})//"} : (!t) -> ()
  // Text in a string is never taken for syntax.
  // CHECK-NEXT: CUSTOM(TosaInput_0) operator_name=mode = FAST domain_name=dense<1> loc(#a) %x implementation_attrs=[]
  %2 = tosa.custom %x {operator_name = "mode = FAST", domain_name = "dense<1> loc(#a) %x", implementation_attrs = ""} : (!t) -> !t
  return %0#1 : !t
}
