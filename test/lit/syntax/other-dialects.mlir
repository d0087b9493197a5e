// What exporters leave among the TOSA becomes TOSA, and what the model does not use is passed over.
// RUN: %list %s | FileCheck %s

// CHECK: RESHAPE(TosaInput_0, shape{6})
// CHECK-NEXT: SLICE({{.*}}, shape{1}, shape{4})
// CHECK-NEXT: RESHAPE({{.*}}, shape{2, 2})
// CHECK-NEXT: ADD({{.*}}, INT32{0, 7, 0, 0})
// CHECK-NEXT: IDENTITY({{.*}}) -> Variable_0
!t = tensor<2x2xi32>
#set = affine_set<(d0) : (d0 - 1 >= 0)>
ml_program.global private @offsets(sparse<[[0, 1]], [7]> : !t) : !t
ml_program.global private mutable @last(dense<0> : !t) : !t
func.func @main(%x: tensor<2x3xi32>) -> !t attributes {x.id = distinct[0]<42>, x.set = #set} {
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<2x3xi32> into tensor<6xi32>
  %1 = tensor.extract_slice %0[1] [4] [1] : tensor<6xi32> to tensor<4xi32>
  %2 = tensor.expand_shape %1 [[0, 1]] output_shape [2, 2] : tensor<4xi32> into !t
  %3 = ml_program.global_load_const @offsets : !t
  %4 = tosa.add %2, %3 : (!t, !t) -> !t
  ml_program.global_store @last = %4 : !t
  return %4 : !t
}
func.func private @unused() {
  cf.br ^next
^next:
  return
}
"onnx.EntryPoint"() {func = @main} : () -> ()
