// Of the old clamp's two pairs of bounds, the one that fits the type counts.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 5 | FileCheck %s --check-prefix=VALUE %}

!c = tensor<3xi8>
!h = tensor<3xf16>
!i = tensor<3xi32>
func.func @main() -> (!c, !h, !i, !c, !h) {
  // CHECK: CLAMP({{.*}}) min_val=[251] max_val=[127] nan_mode=PROPAGATE
  // VALUE: out0: int8 [-5, 3, 127]
  %c = arith.constant dense<[-100, 3, 127]> : !c
  %0 = tosa.clamp %c {min_int = -5 : i64, max_int = 2147483647 : i64, min_fp = 1.0 : f32, max_fp = 2.0 : f32} : (!c) -> !c
  // Rounded to f16: 0.1 is 0x2E66, and the greatest f32 is infinite.
  // CHECK-NEXT: CLAMP({{.*}}) min_val=[102, 46] max_val=[0, 124] nan_mode=IGNORE
  // VALUE: out1: float16 [0.0999755859375, 3.0, 65504.0]
  %h = arith.constant dense<[-1.0, 3.0, 65504.0]> : !h
  %1 = tosa.clamp %h {min_int = 1 : i64, max_int = 2 : i64, min_fp = 0.1 : f32, max_fp = 3.40282347E+38 : f32, nan_mode = "IGNORE"} : (!h) -> !h
  // TOSA 1.0 has no clamp of i32.
  // CHECK-NEXT: MAXIMUM({{.*}}, INT32{-1000})
  // CHECK-NEXT: MINIMUM({{.*}}, INT32{70000})
  // VALUE: out2: int32 [-1000, 3, 70000]
  %i = arith.constant dense<[-100000, 3, 100000]> : !i
  %2 = tosa.clamp %i {min_int = -1000 : i64, max_int = 70000 : i64, min_fp = 0.0 : f32, max_fp = 0.0 : f32} : (!i) -> !i
  // In Arm's fork, the bounds may have any width.
  // VALUE: out3: int8 [-100, 3, 6]
  // VALUE: out4: float16 [0.0, 3.0, 6.0]
  %3 = tosa.clamp %c {min_val = -1000 : i64, max_val = 6 : i64} : (!c) -> !c
  %4 = tosa.clamp %h {min_val = 0.0 : f32, max_val = 6.0 : f64} : (!h) -> !h
  return %0, %1, %2, %3, %4 : !c, !h, !i, !c, !h
}
