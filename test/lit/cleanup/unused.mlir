// What nothing uses is left out, even where it could not be translated.
// RUN: %list %s 2>&1 | FileCheck %s

// CHECK:      version 1.0.0{{$}}
// CHECK-NEXT: main(
// CHECK-NEXT:   ABS(TosaInput_0) -> TosaOutput_0
// CHECK-NEXT: end
!t = tensor<2xf32>
ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>
func.func private @declared(!t) -> !t
func.func private @not_lowered(%x: !t) -> !t {
  %0 = math.sqrt %x : !t
  %1 = call @not_lowered(%0) : (!t) -> !t
  return %1 : !t
}
func.func private @has_regions(%x: !t) -> !t {
  %0 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%x : !t) {
  ^bb0(%out: f32):
    linalg.yield %out : f32
  } -> !t
  return %0 : !t
}
func.func @main(%x: !t) -> !t {
  %double = tosa.const values(dense<1.0> : tensor<f64>) : () -> tensor<f64>
  %long = arith.constant dense<1> : tensor<2xi64>
  %index = arith.constant 0 : index
  %elided = tosa.const values(dense_resource<__elided__> : !t) : () -> !t
  %shape = tosa.const_shape values(dense<2> : tensor<1xindex>) : () -> !tosa.shape<1>
  %0 = tosa.abs %x : (!t) -> !t
  return %0 : !t
}
