// The exporter's locations go into the file only on request. The input's own path never does.
// RUN: %list %s --keep-locations | FileCheck %s
// RUN: %json %s | FileCheck %s --check-prefix=DEFAULT --implicit-check-not=location
// DEFAULT: "op": "ABS"

!t = tensor<2xf32>
func.func @main(%x: !t) -> tensor<1x2xf32> {
  // CHECK: ABS({{.*}} at loc("block1/abs"("net.py":3:4)){{$}}
  %0 = tosa.abs %x : (!t) -> !t loc(#named)
  // CHECK-NEXT: EXP({{.*}}FP32[2]{{$}}
  %1 = tosa.exp %0 : (!t) -> !t
  // CHECK-NEXT: LOG({{.*}}FP32[2]{{$}}
  %2 = tosa.log %1 : (!t) -> !t loc(unknown)
  // What an upgrade adds has the location of its cause.
  // CHECK-NEXT: RESHAPE({{.*}} at loc("net.py":9:1)
  // CHECK-NEXT: ADD({{.*}} at loc("net.py":9:1)
  %one = arith.constant dense<1.0> : tensor<1x1xf32>
  %3 = tosa.add %2, %one : (!t, tensor<1x1xf32>) -> tensor<1x2xf32> loc("net.py":9:1)
  return %3 : tensor<1x2xf32>
}
#file = loc("net.py":3:4)
#named = loc("block1/abs"(#file))
