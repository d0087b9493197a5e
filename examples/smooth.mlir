// One step of a filter with a memory: the caller feeds the second result back as %last.
func.func @main(%x: tensor<1x1x3xf32>, %last: tensor<1x1x3xf32>) -> (tensor<1x1x3xf32>, tensor<1x1x3xf32>) {
  %decay = "tosa.const"() <{values = dense<0.75> : tensor<1x1x1xf32>}> : () -> tensor<1x1x1xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %kept = tosa.mul %last, %decay, %shift : (tensor<1x1x3xf32>, tensor<1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x3xf32>
  %next = tosa.add %kept, %x : (tensor<1x1x3xf32>, tensor<1x1x3xf32>) -> tensor<1x1x3xf32>
  %y = tosa.tanh %next : (tensor<1x1x3xf32>) -> tensor<1x1x3xf32>
  return %y, %next : tensor<1x1x3xf32>, tensor<1x1x3xf32>
}
