// An exporter's pow with a whole exponent is defined for a negative base, and so is what it becomes.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ tosa-translate %s -o %t.tosa && %evaluate %t.tosa 7 | FileCheck %s --check-prefix=VALUE %}

// A module that came from a .tosa file means what TOSA says. It needs the flag, and gets a warning.
// RUN: sed -e 's/^func.func/module attributes {tosa.fbs_version = "1.0.0"} { &/' -e 's/^}/}}/' %s > %t.mlir
// RUN: %list %t.mlir --expand-pow | FileCheck %s
// RUN: not tosa-translate %t.mlir --check 2>&1 | FileCheck %s --check-prefix=WARN --implicit-check-not=warning:

!t = tensor<2xf32>
!e = tensor<1xf32>
func.func @main() -> (!t, !t, !t, !t, !t, !t, !t) {
  %x = arith.constant dense<[-2.0, 0.5]> : !t
  %three = arith.constant dense<3.0> : !e
  // WARN: .mlir:[[@LINE+5]]:8: warning: tosa.pow has a whole exponent{{.*}} (here, and 5 more like it)
  // WARN: help: --expand-pow
  // WARN: error: tosa.pow: the base must be 0 or more
  // CHECK-NOT: POW
  // VALUE: out0: float32 [-8.0, 0.125]
  %0 = tosa.pow %x, %three : (!t, !e) -> !t
  // VALUE: out1: float32 [1024.0, 0.0009765625]
  %ten = arith.constant dense<[10.0, 10.0]> : !t
  %1 = tosa.pow %x, %ten : (!t, !t) -> !t
  // VALUE: out2: float32 [0.25, 4.0]
  %minus_two = arith.constant dense<-2.0> : !e
  %2 = tosa.pow %x, %minus_two : (!t, !e) -> !t
  // VALUE: out3: float32 [-2.0, 0.5]
  %one = arith.constant dense<1.0> : !e
  %3 = tosa.pow %x, %one : (!t, !e) -> !t
  // The exponent broadcasts the base.
  // VALUE: out4: float32 [1024.0, 1024.0]
  %4 = tosa.pow %minus_two, %ten : (!e, !t) -> !t

  // A fraction stays. Other whole exponents take the magnitude, and then restore the sign.
  // CHECK: POW(TosaOutput_2, FP32{0.5})
  // VALUE: out5: float32 [0.5, 2.0]
  %half = arith.constant dense<0.5> : !e
  %5 = tosa.pow %2, %half : (!t, !e) -> !t
  // CHECK-NEXT: ABS(
  // CHECK: POW({{.*}}, FP32{1.0, 2.0})
  // VALUE: out6: float32 [-2.0, 0.25]
  %mixed = arith.constant dense<[1.0, 2.0]> : !t
  %6 = tosa.pow %x, %mixed : (!t, !t) -> !t
  return %0, %1, %2, %3, %4, %5, %6 : !t, !t, !t, !t, !t, !t, !t
}
