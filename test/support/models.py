"""Small models for the tests that are about something else than the model."""

import numpy as np

ROW = "tensor<4xf32>"

SIMPLE = f"""\
func.func @main(%x: {ROW}) -> {ROW} {{
  %c = "tosa.const"() <{{values = dense<[1.0, -2.0, 0.5, 8.0]> : {ROW}}}> : () -> {ROW}
  %y = tosa.add %x, %c : ({ROW}, {ROW}) -> {ROW}
  return %y : {ROW}
}}
"""

BAD = SIMPLE.replace("tosa.add", "tosa.plus")

RICH = """\
#here = loc("net.py":3:7)
!row = tensor<4xf32>
module attributes {note.text = "tosa.add %a // not an operation"} {
  tosa.variable @"run\\22ning total" = dense<0.5> : tensor<4xf32>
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
    %v = tosa.variable_read @"run\\22ning total" : !row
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
"""
RICH_INPUTS = [np.array([9, -9, 3.5, 0], np.float32), np.array(3, np.int32)]
RICH_OUTPUTS = [[6, 1.5, 3, 3.5], [[1, -2], [3, -4]]]


def with_weights(values, spelling="hex"):
    """A model that returns these f32 values."""
    type = f"tensor<{values.size}xf32>"
    hex = values.astype("<f4").tobytes().hex()
    literal = {
        "hex": f'dense<"0x{hex}">',
        "resource": "dense_resource<w>",
        "list": f"dense<[{', '.join(f'{value:.9e}' for value in values)}]>"
        if spelling == "list"
        else "",
    }[spelling]
    resources = f'{{-# dialect_resources: {{ builtin: {{ w: "0x04000000{hex}" }} }} #-}}\n'
    return (
        f"""\
func.func @main() -> {type} {{
  %w = "tosa.const"() <{{values = {literal} : {type}}}> : () -> {type}
  return %w : {type}
}}
"""
        + resources * (spelling == "resource")
    )


def nested_branches(depth):
    """Adds 1 in the innermost of `depth` branches, which all use the outermost values."""
    opening = f"%r{{0}} = tosa.cond_if %c : tensor<i1> -> {ROW} {{{{\n"
    closing = f"tosa.yield %r{{0}} : {ROW}\n}}}} else {{{{\ntosa.yield %x : {ROW}\n}}}}\n"
    return (
        f"func.func @main(%x: {ROW}, %c: tensor<i1>) -> {ROW} {{\n"
        f'%one = "tosa.const"() <{{values = dense<1.0> : {ROW}}}> : () -> {ROW}\n'
        + "".join(opening.format(i) for i in range(depth))
        + f"%r{depth} = tosa.add %x, %one : ({ROW}, {ROW}) -> {ROW}\n"
        + "".join(closing.format(i) for i in range(depth, 0, -1))
        + f"return %r0 : {ROW}\n}}\n"
    )
