// Applies tanh if a flag is set, and returns the result twice.
func.func @main(%flag: tensor<i1>, %x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %y = "tosa.cond_if"(%flag, %x) ({
  ^bb0(%a: tensor<4xf32>):
    %t = tosa.tanh %a : (tensor<4xf32>) -> tensor<4xf32>
    tosa.yield %t : tensor<4xf32>
  }, {
  ^bb0(%b: tensor<4xf32>):
    tosa.yield %b : tensor<4xf32>
  }) : (tensor<i1>, tensor<4xf32>) -> tensor<4xf32>
  return %y, %y : tensor<4xf32>, tensor<4xf32>
}
