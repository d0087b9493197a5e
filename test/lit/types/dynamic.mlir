// Dynamic and unranked shapes are kept, with one warning.
// RUN: %list %s 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARN --implicit-check-not=warning: < %t

// WARN: dynamic.mlir:[[@LINE+3]]:1: warning: input 0 (TosaInput_0: tensor<?x3xf32>), 2 (TosaInput_2: tensor<*xf32>) {{.*}}dynamic sizes
// WARN: help: {{.*}}--input-shape
// CHECK: main(TosaInput_0: FP32[-1, 3], TosaInput_1: FP32[], TosaInput_2: FP32[*])
func.func @main(%x: tensor<?x3xf32>, %scalar: tensor<f32>, %any: tensor<*xf32>) -> (tensor<?xf32>, tensor<*xf32>) {
  // CHECK-NEXT: RESHAPE(TosaInput_0, shape{-1}) -> TosaOutput_0: FP32[-1]
  %s = tosa.const_shape values(dense<-1> : tensor<1xindex>) : () -> !tosa.shape<1>
  %0 = tosa.reshape %x, %s : (tensor<?x3xf32>, !tosa.shape<1>) -> tensor<?xf32>
  // CHECK-NEXT: ADD(TosaInput_2, TosaInput_0) -> TosaOutput_1: FP32[*]
  %1 = tosa.add %any, %x : (tensor<*xf32>, tensor<?x3xf32>) -> tensor<*xf32>
  return %0, %1 : tensor<?xf32>, tensor<*xf32>
}

// -----

// A constant has the shape of its data.
// CHECK: const TosaOutput_0: FP32[2]
func.func @main() -> tensor<*xf32> {
  %0 = "tosa.const"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
