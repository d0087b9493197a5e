// An input is chosen by its name or its index, and the sizes must fit.
// RUN: %list %s --input-shape image:0=4x3 --input-shape TosaInput_1=4x1 | FileCheck %s
// CHECK: ADD({{.*}}: FP32[4, 3]

// RUN: tosa-translate %s --check --input-shape 1=4x1 2>&1 | FileCheck %s --check-prefix=REST
// REST: warning: input 0 (image:0: tensor<?x3xf32>) has dynamic sizes

// RUN: not tosa-translate %s --check --input-shape 0=4x5 --input-shape 1=4 --input-shape mask=1 2>&1 | FileCheck %s --check-prefix=WRONG
// WRONG: error: --input-shape: [4, 5] does not fit input 0, a tensor<?x3xf32>
// WRONG: error: --input-shape: [4] does not fit input 1
// WRONG: error: --input-shape: no input is called 'mask'
// WRONG: help: the inputs are 0 (image:0: {{.*}}), 1 (TosaInput_1:

// RUN: not tosa-translate %s --check --input-shape 0=4x3 --input-shape 1=5x1 2>&1 | FileCheck %s --check-prefix=CLASH
// RUN: not tosa-translate %s --check --input-shape 0=4xthree 2>&1 | FileCheck %s --check-prefix=SYNTAX
// SYNTAX: error: {{.*}}--input-shape{{.*}}4xthree

func.func @main(%x: tensor<?x3xf32> {tosa.tensor_name = "image:0"}, %y: tensor<?x1xf32>) -> tensor<?x3xf32> {
  // CLASH: :[[@LINE+1]]:8: error: tosa.add: {{.*}} the shapes are [4, 3] and [5, 1]
  %0 = tosa.add %x, %y : (tensor<?x3xf32>, tensor<?x1xf32>) -> tensor<?x3xf32>
  return %0 : tensor<?x3xf32>
}
