// Operators that count or shift bits depend on the width, so narrowing them is worth a warning.
// RUN: %errors %s --narrow-i64

func.func @main(%x: tensor<2xi64>) -> tensor<2xi64> {
  // expected-warning @+1 {{tosa.clz may give other results on 32 bits than on 64}}
  %0 = tosa.clz %x : (tensor<2xi64>) -> tensor<2xi64>
  return %0 : tensor<2xi64>
}
