// --narrow-i64 brings a graph within TOSA 1.0.
// RUN: %list %s --narrow-i64 | FileCheck %s

!l = tensor<2xi64>
// CHECK: version 1.0.0{{$}}
// CHECK-NEXT: main(TosaInput_0: INT32[2], TosaInput_1: FP32[2])
func.func @main(%x: !l, %f: tensor<2xf32>) -> (tensor<2xi32>, tensor<i64>) {
  // CHECK-NEXT: ADD(TosaInput_0, INT32{-2147483648, 2147483647}) -> [[SUM:.*]]: INT32[2]
  %ends = arith.constant dense<[-2147483648, 2147483647]> : !l
  %0 = tosa.add %x, %ends : (!l, !l) -> !l
  // CHECK-NEXT: SUB([[SUM]], INT32{-2, 3}) -> TosaOutput_0
  %resource = arith.constant dense_resource<r> : !l
  %1 = tosa.sub %0, %resource : (!l, !l) -> !l
  %2 = tosa.cast %1 : (!l) -> tensor<2xi32>
  // CHECK-NEXT: ARGMAX(TosaInput_1) {{.*}} -> TosaOutput_1: INT32[]
  %3 = tosa.argmax %f axis(0) : (tensor<2xf32>) -> tensor<i64>

  // A bound past the new range saturates, also on its way through a reshape.
  // CHECK-NEXT: MAXIMUM(TosaInput_0, INT32{-2147483648, -2147483648})
  %least = arith.constant dense<-9223372036854775808> : !l
  %4 = tosa.maximum %x, %least : (!l, !l) -> !l
  // CHECK-NEXT: RESHAPE(INT32{2147483647}, shape{1})
  // CHECK-NEXT: MINIMUM(
  %most = arith.constant dense<9223372036854775807> : tensor<i64>
  %reshaped = tosa.reshape %most {new_shape = array<i64: 1>} : (tensor<i64>) -> tensor<1xi64>
  %5 = tosa.minimum %reshaped, %x : (tensor<1xi64>, !l) -> !l
  // CHECK-NEXT: MAXIMUM(TosaInput_0, INT32{3})
  // CHECK-NEXT: MINIMUM({{.*}}, INT32{2147483647})
  %6 = tosa.clamp %x min_val(3 : i64) max_val(9223372036854775807 : i64) : (!l) -> !l
  // What nothing uses need not fit.
  %unused = arith.constant dense<5000000000> : !l
  return %2, %3 : tensor<2xi32>, tensor<i64>
}
{-# dialect_resources: { builtin: { r: "0x08000000FEFFFFFFFFFFFFFF0300000000000000" } } #-}
