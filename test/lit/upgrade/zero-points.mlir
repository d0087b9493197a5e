// Zero points become operands: from quantization_info, and from the plain attributes of Arm's fork.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 10 | FileCheck %s --check-prefix=VALUE %}

!x = tensor<1x1x2x1xi8>
!one = tensor<1x1x1x1xi32>
!three = tensor<1x1x3x1xi32>
!b = tensor<1xi32>
func.func @main() -> (!one, !one, !three, tensor<1x1x1x1x1xi32>, !one, tensor<1x1x1xi32>, tensor<1x1x1x1xi8>, !x, !x, tensor<1x1xi32>) {
  %x = arith.constant dense<[[[[10], [20]]]]> : !x
  %w = arith.constant dense<[[[[4], [5]]]]> : !x
  %b = arith.constant dense<100> : !b

  // Without their zero points, x is [17, 27] and w is [1, 2]. 17 + 54 + 100:
  // CHECK: {{ }}CONV2D({{.*}}, INT32{100}, INT8{-7}, INT8{3}) {{.*}} acc_type=INT32
  // VALUE{LITERAL}: out0: int32 [[[[171]]]]
  %0 = "tosa.conv2d"(%x, %w, %b) {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, quantization_info = #tosa.conv_quant<input_zp = -7, weight_zp = 3>} : (!x, !x, !b) -> !one
  // VALUE{LITERAL}: out1: int32 [[[[171]]]]
  %dw = arith.constant dense<[[[[4]], [[5]]]]> : tensor<1x2x1x1xi8>
  %1 = tosa.depthwise_conv2d %x, %dw, %b {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32, input_zp = -7 : i32, weight_zp = 3 : i32} : (!x, tensor<1x2x1x1xi8>, !b) -> !one
  // [17, 34 + 27, 54] + 100
  // VALUE{LITERAL}: out2: int32 [[[[117], [161], [154]]]]
  %2 = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, 0, 0>, out_shape = array<i64: -1, -1, -1, -1>, stride = array<i64: 1, 1>, quantization_info = #tosa.conv_quant<input_zp = -7, weight_zp = 3>} : (!x, !x, !b) -> !three
  // 17 * 17 + 100
  // VALUE{LITERAL}: out3: int32 [[[[[389]]]]]
  %v = arith.constant dense<10> : tensor<1x1x1x1x1xi8>
  %3 = tosa.conv3d %v, %v, %b {pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>, dilation = array<i64: 1, 1, 1>, quantization_info = #tosa.conv_quant<input_zp = -7, weight_zp = -7>} : (tensor<1x1x1x1x1xi8>, tensor<1x1x1x1x1xi8>, !b) -> tensor<1x1x1x1x1xi32>
  // The zero point in a quantized type is not the operator's. 10 * 4 + 20 * -5 + 100:
  // CHECK: {{ }}CONV2D({{.*}}, INT8{0}, INT4{0x00})
  // VALUE{LITERAL}: out4: int32 [[[[40]]]]
  %w4 = "tosa.const"() {value = dense<[[[[4], [-5]]]]> : tensor<1x1x2x1xi4>} : () -> tensor<1x1x2x1x!quant.uniform<i4:f32, 1.0:2>>
  %4 = tosa.conv2d %x, %w4, %b {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!x, tensor<1x1x2x1x!quant.uniform<i4:f32, 1.0:2>>, !b) -> !one
  // (10 + 3) * (4 - 17)
  // CHECK-NEXT: MATMUL(INT8{10}, INT8{4}, INT8{-3}, INT8{17})
  // VALUE{LITERAL}: out5: int32 [[[-169]]]
  %l = arith.constant dense<10> : tensor<1x1x1xi8>
  %r = arith.constant dense<4> : tensor<1x1x1xi8>
  %5 = tosa.matmul %l, %r {quantization_info = #tosa.matmul_quant<a_zp = -3, b_zp = 17>} : (tensor<1x1x1xi8>, tensor<1x1x1xi8>) -> tensor<1x1x1xi32>
  // 15 - 9 - 20
  // CHECK-NEXT: AVG_POOL2D(INT8{10, 20}, INT8{9}, INT8{-20}) {{.*}} acc_type=INT32
  // VALUE{LITERAL}: out6: int8 [[[[-14]]]]
  %6 = "tosa.avg_pool2d"(%x) {kernel = array<i64: 1, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, quantization_info = #tosa.unary_quant<input_zp = 9, output_zp = -20>} : (!x) -> tensor<1x1x1x1xi8>
  // -(x - 9) - 20, twice
  // CHECK-COUNT-2: NEGATE(INT8{10, 20}, INT8{9}, INT8{-20})
  // VALUE{LITERAL}: out7: int8 [[[[-21], [-31]]]]
  // VALUE{LITERAL}: out8: int8 [[[[-21], [-31]]]]
  %7 = tosa.negate %x {quantization_info = #tosa.unary_quant<input_zp = 9, output_zp = -20>} : (!x) -> !x
  %8 = tosa.negate %x {input1_zp = 9 : i32, output_zp = -20 : i32} : (!x) -> !x
  // CHECK: {{ }}CONV2D({{.*}}, INT8{-7}, INT8{3}) pad=[0, 0, 0, 0] stride=[1, 1] dilation=[1, 1] acc_type=INT32
  // VALUE{LITERAL}: out9: int32 [[171]]
  %row = arith.constant dense<[[10, 20]]> : tensor<1x2xi8>
  %weight = arith.constant dense<[[4, 5]]> : tensor<1x2xi8>
  %9 = tosa.fully_connected %row, %weight, %b {quantization_info = #tosa.conv_quant<input_zp = -7, weight_zp = 3>} : (tensor<1x2xi8>, tensor<1x2xi8>, !b) -> tensor<1x1xi32>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9 : !one, !one, !three, tensor<1x1x1x1x1xi32>, !one, tensor<1x1x1xi32>, tensor<1x1x1x1xi8>, !x, !x, tensor<1x1xi32>
}
