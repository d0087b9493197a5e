// How far two 16-bit signals are apart, and where they are closest.
func.func @main(%a: tensor<6xi16>, %b: tensor<6xi16>) -> (tensor<6xi16>, tensor<i32>) {
  %difference = tosa.sub %a, %b : (tensor<6xi16>, tensor<6xi16>) -> tensor<6xi16>
  %distance = tosa.abs %difference : (tensor<6xi16>) -> tensor<6xi16>
  %closest = tosa.argmin %distance {axis = 0 : i32} : (tensor<6xi16>) -> tensor<i32>
  return %distance, %closest : tensor<6xi16>, tensor<i32>
}
