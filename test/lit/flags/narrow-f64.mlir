// --narrow-f64 converts types, constants in every spelling, variables and attributes.
// RUN: %list %s --narrow-f64 | FileCheck %s
// RUN: not tosa-translate %s --check --narrow-i64 2>&1 | FileCheck %s --check-prefix=WITHOUT

// WITHOUT: error: TOSA has no f64
// WITHOUT: help: --narrow-f64

!d = tensor<2xf64>
!image = tensor<1x1x1x1xf64>
tosa.variable @v = dense<2.0> : !d
// CHECK: main(TosaInput_0: FP32[2], TosaInput_1: FP32[1, 1, 1, 1])
func.func @main(%x: tensor<2xf32>, %image: !image) -> (tensor<2xf16>, !d, !d, !d, !d, !d) {
  // The cast from f32 goes, and the one to f16 stays.
  // CHECK-NEXT: CLAMP(TosaInput_0) min_val=[205, 204, 204, 61] max_val=[0, 0, 128, 127]
  // CHECK-NEXT: CAST({{.*}}) -> TosaOutput_0: FP16[2]
  %0 = tosa.cast %x : (tensor<2xf32>) -> !d
  %1 = tosa.clamp %0 min_val(0.1 : f64) max_val(1.7976931348623157E+308 : f64) : (!d) -> !d
  %2 = tosa.cast %1 : (!d) -> tensor<2xf16>
  // CHECK-NEXT: AVG_POOL2D(TosaInput_1, FP32{0.0}, FP32{0.0}) {{.*}} acc_type=FP32
  %3 = tosa.avg_pool2d %image {kernel = array<i64: 1, 1>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, acc_type = f64} : (!image) -> !image
  // CHECK: FP32[2] = cdcccc3d 00000080{{$}}
  %list = arith.constant dense<[0.1, -0.0]> : !d
  // CHECK-NEXT: FP32[2] = 000080ff 000080ff{{$}}
  %splat = arith.constant dense<0xFFF0000000000000> : !d
  // CHECK-NEXT: FP32[2] = 0000803f 000000c0{{$}}
  %hex = arith.constant dense<"0x000000000000F03F00000000000000C0"> : !d
  // CHECK-NEXT: FP32[2] = 000000c0 0000c07f{{$}}
  %resource = arith.constant dense_resource<r> : !d
  // CHECK-NEXT: variable @v Variable_0: FP32[2] = 00000040 00000040{{$}}
  %read = tosa.variable_read @v : !d
  return %2, %list, %splat, %hex, %resource, %read : tensor<2xf16>, !d, !d, !d, !d, !d
}
{-# dialect_resources: { builtin: { r: "0x0800000000000000000000C0000000000000F87F" } } #-}
