// The command as a step between other tools. The input is of LLVM 19.

// The module goes on as it came, but without comments, which FileCheck would match.
// RUN: cat %s | tosa-translate --tosa-serialize --tosa-flatbuffer-filename=%t.tosa | FileCheck %s --check-prefix=SAME
// SAME-NOT: RUN
// SAME: tosa.reshape %x {new_shape

// RUN: tosa-translate --deserialize %t.tosa | FileCheck %s --check-prefix=BOTH
// BOTH-COUNT-2: tosa.reshape

// MLIR's own passes run on the upgraded module, in order with ours.
// RUN: tosa-translate %s --pass-pipeline='builtin.module(tosa-serialize{tosa-flatbuffer-filename=%t.before.json},canonicalize,tosa-serialize{tosa-flatbuffer-filename=%t.after.tosa})' | FileCheck %s --check-prefix=FOLDED
// RUN: tosa-translate --deserialize-json %t.before.json | FileCheck %s --check-prefix=BOTH
// RUN: tosa-translate --deserialize %t.after.tosa | FileCheck %s --check-prefix=FOLDED
// FOLDED: func.func
// FOLDED-NOT: tosa.reshape
// FOLDED: tosa.abs %arg0

// RUN: tosa-translate %s --pass-pipeline='builtin.module(func.func(tosa-to-linalg))' | FileCheck %s --check-prefix=LINALG
// LINALG: func.func @forward
// LINALG: linalg.generic

// RUN: not tosa-translate %s --pass-pipeline='builtin.module(no-such-pass)' 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: {{.*}}no-such-pass

// RUN: not tosa-translate %s --tosa-serialize=colour=red 2>&1 | FileCheck %s --check-prefix=OPTION
// OPTION: error: there is no option 'colour'

// An attached target chooses the stamp, and travels with the module.
// RUN: tosa-translate %s --tosa-attach-target='specification_version=1.1.draft profiles=pro_fp extensions=bf16' --tosa-validate | tee %t.mlir | FileCheck %s --check-prefix=TARGET
// TARGET: #tosa.target_env<specification_version = "1.1.draft", level = "8k", profiles = [pro_fp], extensions = [bf16]>
// RUN: %json %t.mlir | FileCheck %s --check-prefix=DRAFT
// DRAFT: "_minor": 1

// With the file on standard output, the module goes only where -o says.
// RUN: tosa-translate %s --tosa-serialize --tosa-flatbuffer-filename=- | cmp - %t.tosa

// RUN: tosa-translate --version | FileCheck %s --check-prefix=VERSION
// VERSION: tosa-translate {{[0-9]+}}.
// VERSION: torch-mlir {{[0-9]+}}
// VERSION: writes: TOSA 1.0, 1.1-draft

func.func @forward(%x: tensor<6xf32>) -> tensor<6xf32> {
  %0 = tosa.reshape %x {new_shape = array<i64: 2, 3>} : (tensor<6xf32>) -> tensor<2x3xf32>
  %1 = tosa.reshape %0 {new_shape = array<i64: 6>} : (tensor<2x3xf32>) -> tensor<6xf32>
  %2 = tosa.abs %1 : (tensor<6xf32>) -> tensor<6xf32>
  return %2 : tensor<6xf32>
}
