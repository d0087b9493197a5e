// What a cut drops is no blocker. What it keeps still is.
// RUN: not tosa-translate %s --check 2>&1 | FileCheck %s --check-prefixes=FOREIGN,WIDE
// RUN: %list %s --outputs %%0 2>&1 | FileCheck %s --check-prefix=HEAD
// RUN: %list %s --inputs %%1 --outputs %%2 2>&1 | FileCheck %s --check-prefix=MIDDLE
// RUN: not tosa-translate %s --outputs %%2 --check 2>&1 | FileCheck %s --check-prefix=FOREIGN --implicit-check-not=f64
// RUN: tosa-translate %s --summary=operators | FileCheck %s --check-prefix=LIST

// FOREIGN: error: 'other.sort' is not a TOSA operation
// WIDE:    error: {{.*}}f64

// HEAD-NOT: error
// HEAD:      main(TosaInput_0: FP32[2]) -> (layer_0)
// HEAD-NEXT:   ABS(
// HEAD-NEXT: end

// MIDDLE-NOT: error
// MIDDLE:      main(layer_1: FP32[2]) -> (layer_2)
// MIDDLE-NEXT:   EXP(
// MIDDLE-NEXT: end

// LIST: layer_1 %1 unsupported(layer_0) tensor<2xf32>
!t = tensor<2xf32>
func.func @main(%x: !t) -> tensor<2xf64> {
  %0 = tosa.abs %x : (!t) -> !t
  %1 = "other.sort"(%0) : (!t) -> !t
  %2 = tosa.exp %1 : (!t) -> !t
  %3 = tosa.cast %2 : (!t) -> tensor<2xf64>
  return %3 : tensor<2xf64>
}
