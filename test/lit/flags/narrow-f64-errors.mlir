// A number that f32 would make infinite is an error, but for a bound that then changes no result.
// RUN: tosa-translate --check --narrow-f64 --split-input-file --verify-diagnostics %s

!t = tensor<2xf64>
func.func @main(%x: !t) -> (!t, !t, !t, !t) {
  // expected-error @+1 {{the constant -1e+300 does not fit f32}}
  %large = arith.constant dense<[1.0, -1.0e300]> : !t
  %0 = tosa.add %x, %large : (!t, !t) -> !t
  %bound = arith.constant dense<1.0e300> : !t
  %1 = tosa.minimum %x, %bound : (!t, !t) -> !t
  %fits = arith.constant dense<[3.4028235e38, 0xFFF0000000000000]> : !t
  %2 = tosa.add %x, %fits : (!t, !t) -> !t
  // expected-error @+1 {{leave no value of f32}}
  %3 = tosa.clamp %x {min_val = 1.0e300 : f64, max_val = 1.0e301 : f64} : (!t) -> !t
  return %0, %1, %2, %3 : !t, !t, !t, !t
}
