// --input-shape fixes sizes through operators, shape operands, casts, calls and control flow.
// RUN: %list %s --input-shape 0=2x6x6x3 2>&1 | FileCheck %s --implicit-check-not=warning --implicit-check-not='[-1' --implicit-check-not=', -1' --implicit-check-not='*'

// The window is made exact once its input's size is known.
// CHECK-LABEL: main(TosaInput_0: FP32[2, 6, 6, 3])
// CHECK: MAX_POOL2D({{.*}} pad=[1, 0, 1, 0] {{.*}}: FP32[2, 3, 3, 3]
// CHECK: RESHAPE({{.*}}, shape{2, 27}) -> {{.*}}: FP32[2, 27]
// CHECK: SLICE({{.*}}, shape{0, 2}, shape{2, 5})
// CHECK: CONV2D({{.*}}: FP32[2, 1, 1, 4]
// CHECK: RESHAPE({{.*}}, shape{2, 4})
// CHECK: SUB({{.*}}: FP32[2, 4]
// CHECK: CONCAT({{.*}} -> TosaOutput_0: FP32[4, 4]
func.func @old(%x: tensor<?x?x?x3xf32>) -> tensor<*xf32> {
  %0 = tosa.max_pool2d %x {kernel = array<i64: 3, 3>, stride = array<i64: 2, 2>, pad = array<i64: 1, 1, 1, 1>} : (tensor<?x?x?x3xf32>) -> tensor<?x?x?x3xf32>
  %1 = tosa.reshape %0 {new_shape = array<i64: -1, 27>} : (tensor<?x?x?x3xf32>) -> tensor<?x27xf32>
  %2 = tosa.slice %1 {start = array<i64: 0, 2>, size = array<i64: -1, 5>} : (tensor<?x27xf32>) -> tensor<?x5xf32>
  %w = arith.constant dense<1.0> : tensor<4x5xf32>
  %b = arith.constant dense<1.0> : tensor<4xf32>
  %3 = tosa.fully_connected %2, %w, %b : (tensor<?x5xf32>, tensor<4x5xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  %4 = tosa.sub %3, %b : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<*xf32>
  %5 = tosa.concat %4, %3 {axis = 0 : i32} : (tensor<*xf32>, tensor<?x4xf32>) -> tensor<*xf32>
  return %5 : tensor<*xf32>
}

// -----

// Shape arithmetic is folded, and then TOSA 1.0 holds the graph.
// CHECK-LABEL: version 1.0.0{{$}}
// CHECK-NEXT: main(
// CHECK-NEXT: RESHAPE(TosaInput_0, shape{12, 18}) -> TosaOutput_0: FP32[12, 18]
!s = !tosa.shape<1>
func.func @shapes(%x: tensor<*xf32>) -> tensor<?x?xf32> {
  %n = tosa.dim %x axis(0) : (tensor<*xf32>) -> !s
  %h = tosa.dim %x axis(1) : (tensor<*xf32>) -> !s
  %rest = tosa.const_shape values(dense<18> : tensor<1xindex>) : () -> !s
  %rows = tosa.mul_shape %n, %h : (!s, !s) -> !s
  %new = tosa.concat_shape %rows, %rest : (!s, !s) -> !tosa.shape<2>
  %0 = tosa.reshape %x, %new : (tensor<*xf32>, !tosa.shape<2>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: version
// CHECK: WHILE_LOOP({{.*}} -> TosaOutput_0: FP32[2, 6, 6, 3]
// CHECK: body_0(
// CHECK: COND_IF({{.*}}: FP32[2, 6, 6, 3]
// CHECK: then_1(
// CHECK-NEXT: ABS({{.*}}: FP32[2, 6, 6, 3]
!t = tensor<?x6x6x3xf32>
func.func private @abs(%x: tensor<*xf32>) -> !t {
  %0 = tosa.abs %x : (tensor<*xf32>) -> !t
  return %0 : !t
}
func.func @control_flow(%x: !t, %go: tensor<i1>) -> !t {
  %0 = tosa.while_loop (%a = %x) : (!t) -> !t {
    tosa.yield %go : tensor<i1>
  } do {
  ^bb0(%a: !t):
    %1 = tosa.cond_if %go (%b = %a) : tensor<i1> (!t) -> !t {
    ^bb0(%b: !t):
      %2 = tensor.cast %b : !t to tensor<*xf32>
      %3 = func.call @abs(%2) : (tensor<*xf32>) -> !t
      tosa.yield %3 : !t
    } else {
    ^bb0(%b: !t):
      tosa.yield %x : !t
    }
    tosa.yield %1 : !t
  }
  return %0 : !t
}

// -----

// The result of an old transpose_conv2d follows from its out_pad.
// CHECK-LABEL: version
// CHECK: TRANSPOSE_CONV2D({{.*}} -> TosaOutput_0: FP32[2, 12, 12, 1]
func.func @transposed(%x: tensor<?x?x?x3xf32>, %w: tensor<1x3x3x3xf32>, %b: tensor<1xf32>) -> tensor<?x?x?x1xf32> {
  %0 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, -1, 0, -1>, out_shape = array<i64: -1, -1, -1, -1>, stride = array<i64: 2, 2>} : (tensor<?x?x?x3xf32>, tensor<1x3x3x3xf32>, tensor<1xf32>) -> tensor<?x?x?x1xf32>
  return %0 : tensor<?x?x?x1xf32>
}

// -----

// An old broadcast of an operand whose sizes were all dynamic.
// CHECK-LABEL: version
// CHECK: RESHAPE(TosaInput_0, shape{1, 2, 6, 6, 3})
// CHECK: ADD({{.*}} -> TosaOutput_0: FP32[5, 2, 6, 6, 3]
func.func @broadcast(%x: tensor<?x?x?x?xf32>, %y: tensor<5x1x1x1x1xf32>) -> tensor<5x?x?x?x?xf32> {
  %0 = tosa.add %x, %y : (tensor<?x?x?x?xf32>, tensor<5x1x1x1x1xf32>) -> tensor<5x?x?x?x?xf32>
  return %0 : tensor<5x?x?x?x?xf32>
}

// -----

// What is read from a variable has its shape.
// CHECK-LABEL: version
// CHECK: ADD({{.*}} -> TosaOutput_0: FP32[2, 6, 6, 3]
!t = tensor<?x6x6x3xf32>
tosa.variable @v : tensor<1x6x6x3xf32>
func.func @variable(%x: !t) -> !t {
  %0 = tosa.variable_read @v : !t
  %1 = tosa.add %x, %0 : (!t, !t) -> !t
  return %1 : !t
}
