// Malformed text is refused at the user's own line and column.
// RUN: not tosa-translate %s --check --split-input-file 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=Traceback

func.func @main(%x: tensor<i32>) -> tensor<i32> {
  // CHECK: syntax.mlir:[[@LINE+4]]:21: error: use of undeclared SSA value name
  // CHECK-NEXT: %0 = tosa.add %x, %y
  // CHECK-NEXT: ^
  // CHECK-NEXT: help:
  %0 = tosa.add %x, %y : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// -----

func.func @main(%x: tensor<i32>) -> tensor<f32> {
  // CHECK: :[[@LINE+1]]:17: error: use of value '%x' expects different type
  %0 = tosa.abs %x : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @main(%x: tensor<i32>) {
  %0 = tosa.abs %x : (tensor<i32>) -> tensor<i32>
  // CHECK: :[[@LINE+1]]:8: error: redefinition of SSA value '%0'
  %0 = tosa.abs %x : (tensor<i32>) -> tensor<i32>
  return
}

// -----

func.func @main(%x: tensor<i32>) {
  // CHECK: :[[@LINE+1]]:20: error: expected ':'
  %0 = tosa.abs %x (tensor<i32>) -> tensor<i32>
  return
}

// -----

func.func @main(%x: tensor<2xi32>) {
  // CHECK: :[[@LINE+1]]:50: error:
  %0 = tosa.abs %x : (tensor<2xi32>) -> tensor<2xint>
  return
}

// -----

func.func @main(%x: tensor<2xi32>) {
  // CHECK: :[[@LINE+1]]:41: error: undefined symbol alias id 't'
  %0 = tosa.abs %x : (tensor<2xi32>) -> !t
  return
}

// -----

func.func @main(%x: tensor<2xi32>) {
  // CHECK: :[[@LINE+1]]:41: error: duplicate key 'axis'
  %0 = tosa.reverse %x {axis = 0 : i32, axis = 1 : i32} : (tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @main(%x: tensor<2xi32>) {
  // CHECK: :[[@LINE+1]]:33: error: this string is not closed
  %0 = tosa.abs %x {tf.device = "cpu} : (tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

// CHECK: :[[@LINE+1]]:19: error: this bracket is never closed
func.func @main() {
  return

// -----

func.func @main() {
  return
}
// CHECK: :[[@LINE+1]]:1: error: this '}' closes nothing
}

// -----

func.func @main() {
  cf.br ^next
// CHECK: :[[@LINE+1]]:1: error: a region has a second block
^next:
  return
}

// -----

// LLVM 18 to 21 print a cond_if without its inputs.
func.func @main(%arg0: tensor<i1>, %arg1: tensor<i32>) -> tensor<i32> {
  %0 = tosa.cond_if %arg0 -> (tensor<i32>) {
    // CHECK: :[[@LINE+2]]:16: error:
    // CHECK: help: LLVM 18 to 21 print tosa.cond_if without its inputs; {{.*}}--mlir-print-op-generic
    tosa.yield %arg2 : tensor<i32>
  } else {
    tosa.yield %arg2 : tensor<i32>
  }
  return %0 : tensor<i32>
}
