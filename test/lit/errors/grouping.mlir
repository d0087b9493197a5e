// One run lists every kind of blocker once: in order, with a count, the model's own location and the remedy.
// RUN: not tosa-translate %s -o %t.tosa 2> %t
// RUN: FileCheck %s --implicit-check-not=error: < %t

!f = tensor<2xf32>
!d = tensor<2xf64>
func.func @main(%x: !f, %c: tensor<2xi8>) -> (!f, !f, !f) {
  // CHECK: grouping.mlir:[[@LINE+4]]:8: error: TOSA has no f64 (tosa.cast) (here, and 2 more like it)
  // CHECK-NEXT: %0 = tosa.cast
  // CHECK: note: from attention, model.py:52
  // CHECK-NEXT: help: --narrow-f64 converts it to f32
  %0 = tosa.cast %x : (!f) -> !d loc(#attention)
  %1 = tosa.exp %0 : (!d) -> !d
  %2 = tosa.cast %1 : (!d) -> !f
  // CHECK: grouping.mlir:[[@LINE+3]]:8: error: 'tf.Erfc' is not a TOSA operation (here, and 1 more like it)
  // CHECK: note: from head.py:7, model.py:90
  // CHECK-NEXT: help: the exporter did not lower it
  %3 = "tf.Erfc"(%2) : (!f) -> !f loc(callsite("head.py":7:1 at "model.py":90:2))
  %4 = "tf.Erfc"(%3) : (!f) -> !f
  // CHECK: grouping.mlir:[[@LINE+2]]:8: error: 'tf.Lgamma' is not a TOSA operation{{$}}
  // CHECK-NOT: note:
  %5 = "tf.Lgamma"(%4) : (!f) -> !f
  // Faults of one rule are one kind, though their numbers differ.
  // CHECK: grouping.mlir:[[@LINE+2]]:8: error: tosa.reverse: axis must be {{.*}} it is 1, for [2] (here, and 1 more like it)
  // CHECK: help: {{.*}}--no-validate
  %6 = tosa.reverse %c axis(1) : (tensor<2xi8>) -> tensor<2xi8>
  %7 = tosa.reverse %c axis(5) : (tensor<2xi8>) -> tensor<2xi8>
  // CHECK: grouping.mlir:[[@LINE+2]]:8: error: tosa.const: the data of resource 'a' was elided (here, and 1 more like it)
  // CHECK: help: {{.*}}--mlir-elide-
  %8 = tosa.const values(dense_resource<a> : !f) : () -> !f
  %9 = tosa.const values(dense_resource<b> : !f) : () -> !f
  return %5, %8, %9 : !f, !f, !f
}
#attention = loc("attention"("model.py":52:8))
