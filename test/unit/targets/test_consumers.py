"""The verdicts of the Ethos-U tables, their remedies, and their rewrites in the interpreter."""

import json
import re
import sys
from collections import Counter

import numpy as np
import pytest
from float_graphs import Network
from npu_graphs import LAYERS, random_graph
from tools import ours, run

from tosa_translate import Builder, TranslationError, load, save, translate
from tosa_translate.interpreter import Interpreter


def errors(model, **options):
    with pytest.raises(TranslationError) as caught:
        translate(model, **options)
    return [each for each in caught.value.diagnostics if each.severity == "error"]


def kinds(graph):
    return Counter(op.kind for op in graph.walk() if not op.kind.traits.constant)


@pytest.mark.parametrize("name", LAYERS)
def test_rewrites_are_exact(name):
    for seed in range(12):
        graph, inputs = random_graph(seed, [name])
        expected = Interpreter(load(graph)).run(inputs)
        fitted = load(graph, consumer="ethos-u55")
        np.testing.assert_equal(Interpreter(fitted).run(inputs), expected, f"seed {seed}")


@pytest.mark.parametrize("name", ["resize", "prelu"])
def test_nothing_is_rewritten_without_need(name):
    graph, _ = random_graph(1, [name], "i8")
    plain = load(graph, optimize=True)
    assert translate(plain, consumer="ethos-u85") == translate(plain)
    assert translate(plain, consumer="ethos-u55") != translate(plain)


def test_a_conv3d_is_not_rewritten_without_need():
    b, weight = Builder(), np.ones((4, 2, 2, 2, 3), np.int8)
    plain = load(b.build(b.conv3d(b.input("i8", (1, 3, 4, 4, 3)), weight)), optimize=True)
    assert translate(plain, consumer="ethos-u85") == translate(plain)
    assert translate(plain, consumer="ethos-u55") != translate(plain)


def test_a_resize_that_vela_gets_wrong_is_rewritten():
    b = Builder()
    resized = b.resize(b.input("i8", (1, 4, 4, 2)), (4, 2, 8, 2), offset=(-1, -3), border=(1, 3))
    graph = load(b.build(resized), consumer="ethos-u55")
    (resize,) = (op for op in graph.operators if op.kind == "resize")
    assert resize.inputs[1].numpy().tolist() == [4, 2, 4, 2]


def test_a_cast_of_unsigned_is_rewritten_in_the_draft_too():
    b = Builder()
    graph = b.build(b.cast(b.input("i8", (2,)), "i32", input_unsigned=True))
    for version in None, "1.1-draft":
        fitted = load(graph, consumer="ethos-u55", tosa_version=version)
        assert not any(op.attributes.get("input_unsigned") for op in fitted.operators)
        assert Interpreter(fitted).run([np.array([-1, 5], np.int8)])[0].tolist() == [255, 5]


def test_optimize_makes_one_table_of_a_leaky_relu():
    b = Builder()
    x = b.input("i8", (1, 8, 8, 8))
    a, c = (b.rescale(x, multiplier=1 << 30, shift=n, output_type="i32") for n in (30, 33))
    y = b.rescale(b.maximum(a, c), multiplier=1 << 30, shift=30, output_type="i8", output_zp=-9)
    assert kinds(load(b.build(y), consumer="ethos-u85")) == {"table": 1}


@pytest.mark.parametrize("size", [8, 2000])
def test_a_wide_table_is_exact_for_every_difference(size):
    b = Builder()
    first = b.input("i8", (1, 256 // min(size, 256), 1, 1))
    x = b.input("i8", (1, 64, 1, size))
    graph = b.build(LAYERS["softmax"](b, x, np.random.default_rng(0)), first)
    fitted = load(graph, consumer="ethos-u55")
    values = np.resize(np.arange(-128, 128, dtype=np.int8), x.shape)
    values[..., 0] = 127
    inputs = [np.zeros(first.shape, np.int8), values]
    assert kinds(fitted)["table"] == (4 if size == 8 else 2)
    np.testing.assert_equal(*(Interpreter(each).run(inputs) for each in (fitted, load(graph))))


def test_every_add_that_is_fused_is_exact_for_every_pair():
    rng, every = np.random.default_rng(0), np.arange(-128, 128, dtype=np.int8)
    inputs = [every.reshape(-1, 1), every.reshape(1, -1)]
    for multiplier in rng.integers(1 << 30, 1 << 31, 60).tolist():
        b = Builder()
        x, y = (b.input("i8", each.shape) for each in inputs)
        double = {"rounding_mode": "DOUBLE_ROUND", "output_type": "i32"}
        x = b.rescale(x, multiplier=1 << 30, shift=10, input_zp=3, **double)
        x = b.rescale(x, multiplier=multiplier, shift=32, **double)
        total = b.add(x, b.rescale(y, multiplier=1 << 30, shift=11, input_zp=-7, **double))
        double["output_type"] = "i8"
        graph = b.build(b.rescale(total, multiplier=1234567891, shift=49, **double))
        fitted = load(graph, consumer="ethos-u55")
        assert kinds(fitted)["rescale"] == 3
        np.testing.assert_equal(*(Interpreter(each).run(inputs) for each in (fitted, load(graph))))


TWO_REFUSED = """
func.func @main(%x: tensor<1x4x2xi32>, %i: tensor<1x4xi32>) -> tensor<1x4x2xi32> {
  %0 = tosa.bitwise_not %x : (tensor<1x4x2xi32>) -> tensor<1x4x2xi32>
  %1 = tosa.gather %0, %i : (tensor<1x4x2xi32>, tensor<1x4xi32>) -> tensor<1x4x2xi32>
  %2 = tosa.gather %1, %i : (tensor<1x4x2xi32>, tensor<1x4xi32>) -> tensor<1x4x2xi32>
  return %2 : tensor<1x4x2xi32>
}
"""


def test_each_refused_operator_has_its_line_and_a_cut_that_works():
    first, second = errors(TWO_REFUSED, consumer="ethos-u65")
    assert (first.line, second.line) == (4, 5)
    assert first.message.startswith("ethos-u65 does not take tosa.gather")
    (name,) = re.findall(r"--outputs (\S+) cuts", first.help)
    assert kinds(load(TWO_REFUSED, consumer="ethos-u65", outputs=[name])) == {"sub": 1}
    translate(TWO_REFUSED, consumer="ethos-u85")


def test_a_cut_keeps_the_other_outputs():
    b = Builder()
    x = b.bitwise_not(b.abs(b.input("i32", (4,))))
    graph = b.build(b.greater(x, 0), b.intdiv(x, b.reverse(x, 0)))
    (error,) = errors(graph, consumer="ethos-u55")
    (names,) = re.findall(r"--outputs (\S+) cuts", error.help)
    outputs = load(graph, consumer="ethos-u55", outputs=[names]).outputs
    assert [tensor.dtype for tensor in outputs] == ["i8", "i32", "i32"]


def test_what_is_lacking_at_both_ends_gets_one_cut():
    n = Network()
    words, kinds_ = (n.input("i32", (1, 5), name=name) for name in ("words", "kinds"))
    x = n.add(n.gather(n.numbers(1, 50, 12), words), n.numbers(1, 5, 12))
    x = n.add(x, n.gather(n.numbers(1, 50, 12), kinds_))
    x.name = "embedded"
    x = n.linear(n.tanh(n.linear(n.layer_norm(x, 2), 12)), 12)
    x.name = "features"
    graph = n.build(n.gather(x, n.input("i32", (1, 2), name="chosen")))
    draw = np.random.default_rng(0).integers
    sizes = {"words": 5, "kinds": 5, "chosen": 2}
    samples = {name: draw(0, 5, (16, 1, size)) for name, size in sizes.items()}
    options = {"consumer": "ethos-u55", "calibration": samples}
    (help,) = {error.help for error in errors(graph, **options)}
    assert help.startswith("--inputs embedded --outputs features cuts the graph at both ends")
    translate(graph, inputs=["embedded"], outputs=["features"], **options)


def test_an_operator_at_the_start_is_cut_off_by_inputs():
    b = Builder()
    x = b.input("i32", (4,))
    graph = b.build(b.abs(b.intdiv(x, x)))
    (error,) = errors(graph, consumer="ethos-u55")
    (name,) = re.findall(r"--inputs (\S+) starts", error.help)
    assert kinds(load(graph, consumer="ethos-u55", inputs=[name])) == {"abs": 1}


def test_a_float_graph_gets_one_message():
    b = Builder()
    x = b.tanh(b.input("f32", (4,)))
    graph = b.build(b.select(b.logical_not(b.greater(x, 0)), b.exp(x), x))
    (error,) = errors(graph, consumer="ethos-u55")
    assert "--calibration" in error.help


def test_float_ends_are_no_obstacle():
    b = Builder()
    x = b.cast(b.mul(b.input("f32", (4,)), 50), "i8")
    graph = b.build(b.mul(b.cast(b.bitwise_or(x, b.reverse(x, 0)), "f32"), 0.5))
    (bitwise,) = errors(graph, consumer="ethos-u55")
    assert "tosa.bitwise_or" in bitwise.message


def test_a_dynamic_batch_needs_an_input_shape():
    b = Builder()
    graph = b.build(b.conv2d(b.input("i8", (None, 4, 4, 3)), np.ones((2, 1, 1, 3), np.int8)))
    (error,) = errors(graph, consumer="ethos-u85")
    assert "--input-shape" in error.help
    translate(graph, consumer="ethos-u85", input_shapes={0: (1, 4, 4, 3)})


def test_the_summary_has_each_verdict_and_imports_no_numpy(tmp_path):
    save(load(TWO_REFUSED), path := tmp_path / "m.tosa")
    done = run(sys.executable, "-X", "importtime", "-m", "tosa_translate", path, "--summary")
    assert b"take it as it is: ethos-u85, vulkan, reference-model\n" in done.stdout
    assert b"numpy" not in done.stderr
    verdict = json.loads(ours(path, "--summary=json").stdout)["consumers"]["ethos-u55"]
    assert verdict == {"takes": False, "reason": "tosa.bitwise_not: it does not have this operator"}


def test_a_float_constant_needs_no_samples():
    b = Builder()
    graph = b.build(b.add(b.input("i32", (2,)), b.cast(b.const([1.5, 2], "f32"), "i32")))
    assert kinds(load(graph, consumer="ethos-u85")) == {"add": 1}


def test_an_output_keeps_its_scale_where_its_table_would_change_nothing():
    b = Builder()
    x = b.cast(b.mul(b.input("f32", (256,)), 4), "i8")
    y = b.bitwise_not(b.table(x, np.arange(127, -129, -1)))
    graph = load(b.build(b.mul(b.cast(y, "f32"), 3)), consumer="ethos-u55", integer_io=True)
    assert kinds(graph) == {"identity": 1}
    assert [graph.quantization[t].scale for t in graph.inputs + graph.outputs] == [0.25, 3]
