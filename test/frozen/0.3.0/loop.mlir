#here = loc("net.py":3:7)
!row = tensor<4xf32>
module attributes {note.text = "tosa.add %a // not an operation"} {
  tosa.variable @"run\22ning total" = dense<0.5> : tensor<4xf32>
  func.func @main(%x: !row {tosa.tensor_name = "x"}, %n: tensor<i32>) -> (!row, tensor<2x2xi8>) {
    %w = "tosa.const"() <{values = dense_resource<weights> : !row}> : () -> !row loc(#here)
    %h = "tosa.const"() <{values = dense<"0x01FE03FC"> : tensor<4xi8>}> : () -> tensor<4xi8>
    %one = "tosa.const"() <{values = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %s = tosa.const_shape {values = dense<[2, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %r:2 = tosa.while_loop (%i = %one, %a = %x) : (tensor<i32>, !row) -> (tensor<i32>, !row) {
      %go = tosa.greater %n, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
      tosa.yield %go : tensor<i1>
    } do {
    ^bb0(%i: tensor<i32>, %a: !row):
      %j = tosa.add %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %b = tosa.maximum %a, %w {nan_mode = IGNORE} : (!row, !row) -> !row loc("max")
      tosa.yield %j, %b : tensor<i32>, !row
    }
    %v = tosa.variable_read @"run\22ning total" : !row
    %y = tosa.sub %r#1, %v : (!row, !row) -> !row
    %z = tosa.clamp %y {max_val = 6.0 : f32, min_val = -1.0 : f32} : (!row) -> !row
    %q = tosa.reshape %h, %s : (tensor<4xi8>, !tosa.shape<2>) -> tensor<2x2xi8>
    return %z, %q : !row, tensor<2x2xi8>
  }
}
{-#
  dialect_resources: {
    builtin: {
      weights: "0x040000000000803F000000400000404000008040"
    }
  }
#-}
