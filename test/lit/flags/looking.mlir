// A summary describes what cannot be translated too, and shows the blockers as warnings.
// RUN: tosa-translate %s --summary 2>&1 | FileCheck %s
// CHECK: warning: {{.*}}math.erf
// CHECK: TosaInput_0: f64 [2]
// CHECK-DAG: ABS: 1
// CHECK-DAG: UNSUPPORTED: 1

// --diff exits with 2 where it cannot compare.
// RUN: %python -c "import subprocess, sys; print(subprocess.call(sys.argv[1:]))" \
// RUN:   tosa-translate --diff %s %t.missing | FileCheck %s --check-prefix=STATUS
// STATUS: {{^2$}}

// With passes, -o holds MLIR, so it cannot be called as a model is.
// RUN: not tosa-translate %S/../../../examples/mlp.mlir --pass-pipeline='builtin.module(cse)' -o %t.none.tosa 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PASSES
// RUN: test ! -e %t.none.tosa
// PASSES: error: with passes, -o is where the MLIR goes
// PASSES: help: {{.*}}--tosa-serialize
func.func @main(%x: tensor<2xf64>) -> tensor<2xf64> {
  %0 = tosa.abs %x : (tensor<2xf64>) -> tensor<2xf64>
  %1 = "math.erf"(%0) : (tensor<2xf64>) -> tensor<2xf64>
  return %1 : tensor<2xf64>
}
