// The padding becomes a shape, and the value an operand of shape [1].
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 5 | FileCheck %s --check-prefix=VALUE %}

!x = tensor<1x1xi8>
!y = tensor<2x3xi8>
func.func @main() -> (!y, !y, !y, !y, tensor<2x3xf32>) {
  %x = arith.constant dense<5> : !x
  %p32 = arith.constant dense<[[1, 0], [0, 2]]> : tensor<2x2xi32>
  %p64 = arith.constant dense<[[1, 0], [0, 2]]> : tensor<2x2xi64>
  %shape = tosa.const_shape {value = dense<[1, 0, 0, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  // An i64 padding does not make the graph need the draft.
  // CHECK: version 1.0.0{{$}}
  // Without a value, it is the zero point.
  // CHECK: PAD(INT8{5}, shape{1, 0, 0, 2}, INT8{-9})
  // VALUE{LITERAL}: out0: int8 [[-9, -9, -9], [5, -9, -9]]
  %0 = tosa.pad %x, %p64 {quantization_info = #tosa.pad_quant<input_zp = -9>} : (!x, tensor<2x2xi64>) -> !y
  // To a value that is given, the zero point is not added.
  // CHECK-NEXT: PAD(INT8{5}, shape{1, 0, 0, 2}, INT8{7})
  // VALUE{LITERAL}: out1: int8 [[7, 7, 7], [5, 7, 7]]
  %seven = arith.constant dense<7> : tensor<i8>
  %1 = tosa.pad %x, %p32, %seven {quantization_info = #tosa.pad_quant<input_zp = -9>} : (!x, tensor<2x2xi32>, tensor<i8>) -> !y
  // VALUE{LITERAL}: out2: int8 [[4, 4, 4], [5, 4, 4]]
  %2 = tosa.pad %x, %shape {input_zp = 4 : i32} : (!x, !tosa.shape<4>) -> !y
  // A value that is computed is reshaped.
  // CHECK: RESHAPE({{.*}}, shape{1})
  // VALUE{LITERAL}: out3: int8 [[-8, -8, -8], [5, -8, -8]]
  %computed = tosa.bitwise_not %seven : (tensor<i8>) -> tensor<i8>
  %3 = tosa.pad %x, %shape, %computed : (!x, !tosa.shape<4>, tensor<i8>) -> !y
  // VALUE{LITERAL}: out4: float32 [[0.0, 0.0, 0.0], [1.5, 0.0, 0.0]]
  %f = arith.constant dense<1.5> : tensor<1x1xf32>
  %4 = tosa.pad %f, %p32 : (tensor<1x1xf32>, tensor<2x2xi32>) -> tensor<2x3xf32>
  return %0, %1, %2, %3, %4 : !y, !y, !y, !y, tensor<2x3xf32>
}
