// A missing acc_type is the widest that TOSA allows.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 2 | FileCheck %s --check-prefix=VALUE %}

#none = array<i64: 0, 0, 0, 0>
#ones = array<i64: 1, 1>
!h = tensor<1x1x1x3xf16>
!s = tensor<1x1x1x1xi16>
!b = tensor<1x1x1x1xbf16>
func.func @main() -> (tensor<1x1x1x1xf16>, tensor<1x1x1x1xf32>) {
  %x = arith.constant dense<[[[[2048.0, 1.0, 1.0]]]]> : !h
  %w = arith.constant dense<1.0> : !h
  // In f16, 2048 + 1 would be 2048.
  // CHECK: CONV2D({{.*}}, FP16{0.0}, FP16{0.0}) {{.*}} acc_type=FP32
  // VALUE{LITERAL}: out0: float16 [[[[2050.0]]]]
  %zero = arith.constant dense<0.0> : tensor<1xf16>
  %0 = tosa.conv2d %x, %w, %zero {pad = #none, stride = #ones, dilation = #ones} : (!h, !h, tensor<1xf16>) -> tensor<1x1x1x1xf16>
  // TOSA 0.80 had f16 with an f32 result.
  // CHECK-NEXT: CAST(FP16{2048.0, 1.0, 1.0}) -> [[X:.*]]: FP32
  // CHECK-NEXT: CAST(FP16{1.0, 1.0, 1.0}) -> [[W:.*]]: FP32
  // CHECK-NEXT: CONV2D([[X]], [[W]], FP32{0.25}, FP32{0.0}, FP32{0.0}) {{.*}} acc_type=FP32
  // VALUE{LITERAL}: out1: float32 [[[[2050.25]]]]
  %quarter = arith.constant dense<0.25> : tensor<1xf32>
  %1 = tosa.conv2d %x, %w, %quarter {pad = #none, stride = #ones, dilation = #ones} : (!h, !h, tensor<1xf32>) -> tensor<1x1x1x1xf32>
  // CHECK-NEXT: CONV2D({{.*}}, INT16{0}, INT8{2}) {{.*}} acc_type=INT48
  %s = arith.constant dense<3> : !s
  %c = arith.constant dense<3> : tensor<1x1x1x1xi8>
  %wide = arith.constant dense<3> : tensor<1xi48>
  %2 = tosa.conv2d %s, %c, %wide {pad = #none, stride = #ones, dilation = #ones, quantization_info = #tosa.conv_quant<input_zp = 0, weight_zp = 2>} : (!s, tensor<1x1x1x1xi8>, tensor<1xi48>) -> tensor<1x1x1x1xi48>
  // CHECK-NEXT: AVG_POOL2D(INT16{3}, INT16{0}, INT16{0}) {{.*}} acc_type=INT32
  %3 = "tosa.avg_pool2d"(%s) {kernel = #ones, stride = #ones, pad = #none} : (!s) -> !s
  // CHECK-NEXT: AVG_POOL2D(BF16{{.*}} acc_type=FP32
  %b = arith.constant dense<3.0> : !b
  %4 = "tosa.avg_pool2d"(%b) {kernel = #ones, stride = #ones, pad = #none} : (!b) -> !b
  // One that is given stays.
  // CHECK-NEXT: AVG_POOL2D(FP16{{.*}} acc_type=FP16
  %5 = tosa.avg_pool2d %x {kernel = #ones, stride = #ones, pad = #none, acc_type = f16} : (!h) -> !h
  return %0, %1 : tensor<1x1x1x1xf16>, tensor<1x1x1x1xf32>
}
