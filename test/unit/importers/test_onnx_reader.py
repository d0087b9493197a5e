"""ONNX input: names, cuts, bound inputs, weights, errors and damaged files."""

import io
import shlex
import sys

import numpy as np
import onnx.reference
import pytest
from onnx_models import BRANCH, LOOP, classifier, model
from PIL import Image
from running import floats
from tools import ours

from tosa_translate import TranslationError, load, run, translate
from tosa_translate.importers.tracing import tracer

BATCH = {"input_shapes": {"batch": [1]}}


def content(text, **keywords):
    return model(text, **keywords).SerializeToString()


def errors(source, **options):
    with pytest.raises(TranslationError) as caught:
        translate(source, **options)
    return caught.value.diagnostics


def kinds(graph):
    return [op.kind for op in graph.walk() if not op.kind.traits.constant]


def test_names_are_kept():
    graph = load(classifier().SerializeToString(), input_shapes={"batch": [3]})
    ports = [(tensor.name, tensor.shape) for tensor in graph.inputs + graph.outputs]
    assert ports == [("image", (3, 3, 6, 6)), ("offset", (3, 1)), ("scores", (3, 5))]
    assert [op.location for op in graph.operators if op.kind == "conv2d"] == ['loc("features")']


CHAIN = """
(uint8[1,3,4,5] x) => (float[2,9] y)
<float scale = {0.5}, uint8 zero = {100}, int64[2] sizes = {2, 9}> {
  real = DequantizeLinear(x, scale, zero)
  layer_1 = Conv(real, w)
  same = Identity(layer_1)
  q = QuantizeLinear(same, scale, zero)
  pooled = MaxPool <kernel_shape = [2, 3]> (q)
  left, right = Split <axis = 1, num_outputs = 2> (pooled)
  "a,b:0" = Concat <axis = 1> (right, left)
  flat = Reshape("a,b:0", sizes)
  y = Cast <to = 1> (flat)
}"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of onnx's evaluator
@pytest.mark.parametrize(
    "name", ["x", "real", "layer_1", "same", "q", "pooled", "a,b:0", "flat", "y"]
)
def test_any_tensor_is_a_cut_with_its_own_name_shape_and_sign(name):
    parsed = model(CHAIN, w=floats(2, 3, 1, 1) / 4)
    source, x = parsed.SerializeToString(), np.arange(60, dtype=np.uint8).reshape(1, 3, 4, 5) * 4
    (expected,) = onnx.reference.ReferenceEvaluator(parsed).run([name], {"x": x})
    (middle,) = run(source, x, outputs=[name])
    np.testing.assert_allclose(middle.view(expected.dtype), expected, atol=1e-4)
    tail = load(source, inputs=[name])
    assert [(tensor.name, tensor.shape) for tensor in tail.inputs] == [(name, expected.shape)]
    assert np.array_equal(run(tail, expected)[0], run(source, x)[0])


def test_a_weight_can_become_an_input():
    source = content("(float[2] x) => (float[2] y) { e = Neg(w) y = Add(x, e) }", w=floats(2))
    assert run(source, np.float32([1, 2]), np.float32([5, 5]), inputs=["w"])[0].tolist() == [4, 3]


def test_shape_arithmetic_folds():
    graph = load(classifier().SerializeToString(), **BATCH)
    assert set(kinds(graph)) == {"transpose", "conv2d", "clamp", "reshape", "matmul", "add"}


def test_a_lookup_gathers_rows_and_a_constant_index_is_a_slice():
    text = """
    (int64[1,512] ids) => (float[1,64] y) <int64 first = {0}> {
      rows = Gather(table, ids)
      y = Gather <axis = 1> (rows, first)
    }"""
    source = content(text, table=floats(100, 64))
    (gather,) = (op for op in load(source).operators if op.kind == "gather")
    assert [tensor.shape for tensor in gather.inputs] == [(1, 100, 64), (1, 512)]
    assert len(translate(source)) < 1.1 * len(source)


def test_weights_that_steps_share_are_stored_once():
    text = "(float[20,1,8] x) => (float[20,1,1,256] y) { y = RNN <hidden_size = 256> (x, w, r) }"
    source = content(text, w=floats(1, 256, 8), r=floats(1, 256, 256))
    assert len(translate(source)) < 1.2 * len(source)


def test_writing_to_a_slice_needs_no_scatter():
    grid = np.stack(np.meshgrid(range(2), range(40), range(1, 3), indexing="ij"), -1)
    text = "(float[2,40,5] x, float[2,40,2] u) => (float[2,40,5] y) { y = ScatterND(x, at, u) }"
    assert set(kinds(load(content(text, at=grid)))) == {"slice", "concat"}


def test_nodes_out_of_order_and_an_old_opset():
    parsed = model(
        "(float[2,3] x) => (float[2,3] y) { y = Add <broadcast = 1> (r, w) r = Relu(x) }",
        6,
        w=floats(3),
    )
    parsed.graph.node.insert(0, parsed.graph.node.pop())
    x = floats(2, 3)
    np.testing.assert_allclose(run(parsed.SerializeToString(), x)[0], x.clip(0) + floats(3))
    unsorted = content("(float[2] x) => (float[2] y) { y = Neg(r) r = Relu(x) }")
    assert run(unsorted, np.float32([-1, 2]))[0].tolist() == [0, -2]


def test_a_long_transform_is_as_accurate_as_a_short_one():
    source, x = (
        content("(float[1,6000,1] x) => (float[1,6000,2] y) { y = DFT(x) }"),
        floats(1, 6000, 1),
    )
    result = run(source, x)[0][0]
    np.testing.assert_allclose(
        result[:, 0] + 1j * result[:, 1], np.fft.fft(x.ravel().astype(float)), atol=3e-4
    )
    assert len(translate(source)) < 300_000


def test_what_follows_from_constants_may_have_any_size():
    text = "(float[3] x) => (float[1,2] y) { at = NonZero(mask) y = Gather(x, at) }"
    source = content(text, mask=np.array([True, False, True]))
    assert run(source, np.float32([4, 5, 6]))[0].tolist() == [[4, 6]]


def test_a_bound_input_decides_a_branch():
    graph = load(content(BRANCH), input_values={"rate": 16000})
    assert ([tensor.name for tensor in graph.inputs], kinds(graph)) == (["x"], ["negate"])
    assert kinds(load(content(BRANCH), input_values={1: "8000"})) == ["mul"]


def test_samples_may_still_have_a_bound_input():
    x, rate = floats(4), np.array(16000)
    for arrays in [x], [x, rate]:
        assert np.array_equal(run(content(BRANCH), *arrays, input_values={"rate": rate})[0], -x)


TAIL = """
(float[1,4] x) => (float[?] y) {
  positive = Relu(x)
  ["find them"] at = NonZero(positive)
  real = Cast <to = 1> (at)
  [noise] y = RandomNormalLike(real)
}"""


def test_each_node_that_cannot_be_had_is_named_with_the_cut_before_it(tmp_path):
    found, noise = errors(source := content(TAIL))
    assert found.message.startswith("NonZero node 'find them': the size of its result depends on")
    assert noise.message.startswith("RandomNormalLike node 'noise': it draws random numbers")
    (tmp_path / "m.onnx").write_bytes(source)
    flags = shlex.split(found.help.removeprefix("end before it: "))
    assert flags == ["--outputs", "positive"]
    ours(tmp_path / "m.onnx", *flags, "-o", tmp_path / "m.tosa")


def test_a_cut_may_start_after_a_node_that_cannot_be_had():
    source = content("(float[2] x) => (float[2] y) { n = RandomNormalLike(x) y = Add(n, x) }")
    assert errors(source)[0].help.endswith("start after it: --inputs n")
    assert run(source, np.float32([1, 2]), np.float32([3, 3]), inputs=["n"])[0].tolist() == [4, 5]


def test_a_size_from_an_input_asks_for_its_value():
    text = "(float[6] x, int64[2] sizes) => (float[?,?] y) { [r] y = Reshape(x, sizes) }"
    (error,) = errors(source := content(text))
    assert "Reshape node 'r': its input 'shape' depends on data" in error.message
    assert "--input-value sizes=VALUE" in error.help
    assert load(source, input_values={"sizes": "2, 3"}).outputs[0].shape == (2, 3)


def test_a_failure_in_a_branch_names_both_nodes():
    (error,) = errors(
        content(BRANCH.replace("b = Mul(x, x)", "[inner] b = Transpose <perm = [3]> (x)"))
    )
    assert error.message.startswith("Transpose node 'inner'")
    assert error.notes == ("inside If node 'choice'",)
    assert "--input-value rate=VALUE" in error.help


def one_node(node, type="float[2,3]"):
    return content(
        f"({type} x) => (float[] y) <int64[1] huge = {{1099511627776}}> {{ [n] y = {node} }}"
    )


def doubling_functions(depth):
    header = '<domain: "local", opset_import: ["": 19, "local": 1]>'
    functions = [
        f"{header} F{n} (a) => (c) {{ b = local.F{n + 1}(a) c = local.F{n + 1}(b) }}"
        for n in range(depth)
    ]
    last = f"{header} F{depth} (a) => (b) {{ b = local.F0(a) }}" if depth < 2 else ""
    return content(
        f"(float[1] x) => (float[1] y) {{ y = local.F0(x) }} {' '.join(functions)} {last}"
    )


ERRORS = {
    "cut short": (classifier().SerializeToString()[:200], {}, "damaged or cut short"),
    "no sizes": (
        classifier().SerializeToString(),
        {},
        r"image \[batch, 3, 6, 6\](?s:.*) --input-shape image=1x3x6x6",
    ),
    "another name": (
        classifier().SerializeToString(),
        {"input_shapes": {"picture": [1]}},
        "no input is called 'picture'",
    ),
    "other sizes": (
        classifier().SerializeToString(),
        {"input_shapes": {0: [1, 4, 6, 6]}},
        "does not fit input image",
    ),
    "an unknown operator": (
        one_node("local.Mystery(x)"),
        {},
        "Mystery node 'n': this operator of the domain 'local'",
    ),
    "an unknown attribute": (
        one_node("Relu <alpha = 1.0> (x)"),
        {},
        "attribute 'alpha' is not supported",
    ),
    "a missing input": (one_node("Add(x)"), {}, "Add node 'n': .* do not fit together"),
    "an undefined input": (one_node("Add(x, z)"), {}, "nothing defines its input 'z'"),
    "two types": (one_node("Add(x, huge)"), {}, "one type, and are float32 and int64"),
    "an index past the end": (
        one_node("Gather(x, huge)"),
        {},
        "an index is 1099511627776, for a size of 2",
    ),
    "a huge constant": (one_node("ConstantOfShape(huge)"), {}, "a size is above"),
    "a huge window": (one_node("LRN <size = 1099511627776> (x)"), {}, "expands to over 1,000,000"),
    "a huge kernel": (
        content("(float[1,1,3] x, float[1000000000,1,1] w) => (float[] y) { y = Conv(x, w) }"),
        {},
        "it takes over 33,554,432 biases",
    ),
    "a huge cell": (
        content("(float[1,1,2] x, float[1,1000000000,2] w) => (float[] y) { y = RNN(x, w, w) }"),
        {},
        "it takes over 33,554,432 biases",
    ),
    "a huge matrix": (one_node("Det(x)", "float[50000,50000]"), {}, "expands to over"),
    "a huge filter": (
        content(
            "(float[10000000] x) => (float[] y) <int64[1] n = {1}>"
            '{ y = Resize <mode = "cubic", antialias = 1> (x, , , n) }'
        ),
        {},
        "it takes over 33,554,432 positions",
    ),
    "huge and empty": (one_node("Neg(x)", "float[0,99999,99999]"), {}, "beside the 0 multiply"),
    "long and empty": (
        content("(float[0] x, float[2000000000,1] n) => (float[] y) { y = Pow(x, n) }"),
        {},
        "beside the 0 multiply",
    ),
    "a huge pad": (
        content(
            "(float[3] x) => (float[] y) <int64[2] n = {4000000, 0}>"
            '{ y = Pad <mode = "wrap"> (x, n) }'
        ),
        {},
        "expands to over",
    ),
    "a huge constant, piece by piece": (
        content(
            "() => (float[] y) <int64[4] n = {30000, 30000, 0, 0}>"
            '{ y = Pad <mode = "wrap"> (w, n) }',
            w=floats(30, 30),
        ),
        {},
        "the constants that follow from the model's sizes take over 2 GiB",
    ),
    "an undefined output in an old opset": (
        content("(float[2] x) => (float[2] y) { z = Neg(x) }", opset=6),
        {},
        "nothing defines 'y'",
    ),
    "no complex pairs": (one_node("DFT(x)", "float[1,4,9999999]"), {}, "the size 1 or 2"),
    "a complex constant that onnx would evaluate": (
        content("() => (float[] y) { y = Unique(c) }", c=np.ones(2, np.complex64)),
        {},
        "TOSA has no complex numbers",
    ),
    "a complex constant": (
        content("() => (float[] y) { y = Cast <to = 1> (c) }", c=np.ones(2, np.complex64)),
        {},
        "TOSA has no complex numbers",
    ),
    "strings": (one_node("Identity(x)", "string[2]"), {}, "its input 'x': TOSA has no strings"),
    "f64": (one_node("Neg(x)", "double[2]"), {}, "--narrow-f64"),
    "a cycle": (content("(float[1] x) => (float[1] y) { a = Add(x, y) y = Neg(a) }"), {}, "cycle"),
    "recursion": (doubling_functions(1), {}, "without end"),
    "many calls": (doubling_functions(40), {}, "expand to over 1,000,000"),
    "rows without a count": (
        content(LOOP.replace("on = Identity(go)", "s = ReduceSum(a) on = Less(s, half)") % 9),
        {},
        "size of its result depends on data",
    ),
}


@pytest.mark.parametrize("name", ERRORS)
def test_errors(name):
    source, options, message = ERRORS[name]
    with pytest.raises(TranslationError, match=message):
        translate(source, **options)


def test_weights_of_the_wrong_length():
    parsed = classifier()
    parsed.graph.initializer[-1].raw_data = parsed.graph.initializer[-1].raw_data[:-4]
    (error,) = errors(parsed.SerializeToString(), **BATCH)
    assert "the data of 'matrix' does not fit its shape [144, 5]" in error.message


def test_what_is_folded_has_a_limit_that_grows_with_the_file(monkeypatch):
    monkeypatch.setattr(tracer, "MAX_FOLDED_BYTES", 1 << 20)
    (error,) = errors(one_node("Trilu(x)", "float[999,999]"))
    assert "the constants that follow from the model's sizes take over" in error.message
    text = "() => (float[] y) { f = Cast <to = 1> (w) y = Neg(f) }"
    assert kinds(load(content(text, w=np.ones((999, 999), np.int8)))) == ["cast", "negate"]


@pytest.mark.parametrize(
    ("indices", "shape"), [([1, 6], [2, 3]), ([1, -1], [2, 3]), ([1], [2, 3]), ([1, 2], [2, -3])]
)
def test_a_sparse_tensor_that_does_not_fit(indices, shape):
    parsed = model("() => (float[] y) { y = Neg(w) }")
    parts = map(onnx.numpy_helper.from_array, (floats(2), np.array(indices)), "wi")
    parsed.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, shape))
    assert "the data of 'w' does not fit its shape" in errors(parsed.SerializeToString())[0].message


def test_any_byte_but_0_is_true():
    mask = np.uint8([0, 2]).view(bool)
    source = content("(bool[2] x) => (bool[2] y) { y = Xor(x, mask) }", mask=mask)
    plain = source.replace(b"J\2\0\2", b"J\2\0\1")
    assert plain != source and translate(plain) == translate(source)


def test_a_damaged_image_in_a_model():
    Image.new("RGB", (9, 9)).save(png := io.BytesIO(), "png")
    cut = np.frombuffer(png.getvalue()[:45], np.uint8)
    source = content("() => (uint8[] y) { y = ImageDecoder(png) }", opset=20, png=cut)
    assert "its input is damaged" in errors(source)[0].message


def test_without_the_extra(monkeypatch):
    source = classifier().SerializeToString()
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert errors(source)[0].help == "pip install 'tosa-translate[onnx]'"
