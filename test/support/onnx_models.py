"""Small ONNX models, from their text."""

import onnx
from running import floats


def model(text, opset=19, **weights):
    opsets = f'["": {opset}, "com.microsoft": 1, "local": 1]'
    parsed = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {opsets}> g {text}")
    parsed.graph.initializer.extend(map(onnx.numpy_helper.from_array, weights.values(), weights))
    return parsed


CLASSIFIER = """
(float[batch,3,6,6] image, float[batch,1] offset) => (float[batch,5] scores)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] rest = {-1}> {
  [features] c = Conv <pads = [1, 1, 1, 1]> (image, filters)
  r = Relu(c)
  sizes = Shape(r)
  count = Slice(sizes, zero, one)
  flat_sizes = Concat <axis = 0> (count, rest)
  flat = Reshape(r, flat_sizes)
  [head] product = MatMul(flat, matrix)
  scores = Add(product, offset)
}"""


def classifier():
    return model(CLASSIFIER, filters=floats(4, 3, 3, 3) / 4, matrix=floats(144, 5) / 8)


BRANCH = """
(float[4] x, int64 rate) => (float[4] y) <int64 usual = {16000}> {
  is_usual = Equal(rate, usual)
  [choice] y = If(is_usual) <
    then_branch = yes () => (float[4] a) { a = Neg(x) },
    else_branch = no () => (float[4] b) { b = Mul(x, x) }>
}"""

LOOP = """
(float[3] x) => (float[3] y, float[?,3] rows)
<int64 count = {%d}, bool always = {1}, float half = {0.5}> {
  y, rows = Loop(count, always, x) <
   body = trip (int64 i, bool go, float[3] a) => (bool on, float[3] b, float[3] row) {
    on = Identity(go)
    number = Cast <to = 1> (i)
    wave = Sin(number)
    kept = Mul(a, half)
    b = Add(kept, wave)
    row = Mul(b, x)
  }>
}"""
