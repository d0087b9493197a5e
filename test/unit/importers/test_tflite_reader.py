""".tflite input: names, scales, signatures, cuts, errors and damaged files."""

import json
import shlex
import sys

import numpy as np
import pytest
import tflite_graphs as graphs
from running import floats, tosa_run
from tflite_files import Subgraph, Tensor, constant, model, packed
from tools import ours
from tools import run as run_process

from tosa_translate import Runner, TranslationError, load, run, translate

IMAGE = graphs.integers(1, 6, 6, 3)
FEATURES = "conv/Relu;conv/BiasAdd,1"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def error(source, **options):
    with pytest.raises(TranslationError) as caught:
        translate(source, **options)
    return str(caught.value)


def ports(tensors):
    return [(tensor.name, tensor.dtype, tensor.shape) for tensor in tensors]


def single(name, inputs, result=None, table=None, **options):
    g = Subgraph([x for x in inputs if x.data is None])
    g.outputs = [g.add(name, inputs, result or Tensor(name="y"), table, **options)]
    return model(g)


def test_names_signs_scales_and_order_are_kept(tmp_path):
    (tmp_path / "Mödel 1.TFLITE").write_bytes(graphs.classifier())
    done = ours("Mödel 1.TFLITE", "-o", "m.tosa", "--scales", "s.json")
    graph = load("m.tosa")
    assert ports(graph.inputs) == [("serving_default_image:0", "i8", (1, 6, 6, 3))]
    assert ports(graph.outputs) == [("scores", "i8", (1, 5)), (FEATURES, "i8", (1, 6, 6, 4))]
    scales = json.loads((tmp_path / "s.json").read_text())
    image = {"name": "serving_default_image:0", "scale": 2**-7, "zero_point": 128, "unsigned": True}
    assert scales["inputs"] == [image] and not done.stderr
    assert scales["outputs"][0] == {"name": "scores", "scale": 2**-8, "zero_point": -128}


@pytest.mark.parametrize("name", ["signed", FEATURES, "größe", "logits"])
def test_any_tensor_is_a_cut(name):
    content = graphs.classifier()
    head, tail = load(content, outputs=[name]), load(content, inputs=[name], outputs=["scores"])
    assert ports(head.outputs) == ports(tail.inputs) and head.outputs[0].name == name
    assert head.quantization[head.outputs[0]] == tail.quantization[tail.inputs[0]]
    assert np.array_equal(run(tail, *run(head, IMAGE))[0], run(content, IMAGE)[0])


def test_integer_io_gives_the_model_s_own_scales():
    graph = load(graphs.with_float_ends(), integer_io=True)
    assert ports(graph.inputs + graph.outputs) == [("x", "i8", (1, 64)), ("y", "i8", (1, 64))]
    scales = [graph.quantization[tensor][:2] for tensor in graph.inputs + graph.outputs]
    assert scales == [(np.float32(0.03).item(), -20), (2**-7, 0)]


def test_a_signature_s_names_serve_too():
    graph = load(graphs.classifier(), outputs=["classes"], input_shapes={"image": [2, 6, 6, 3]})
    assert ports(graph.outputs) == [("scores", "i8", (2, 5))]


def test_function_chooses_a_signature():
    content, x = graphs.two_signatures(), floats(3)
    assert np.array_equal(run(content, x)[0], x + x)
    assert np.array_equal(run(load(content, function="square"), x)[0], x * x)
    assert "the file has twice, square" in error(content, function="cube")


def test_an_open_size_other_than_the_batch_warns():
    content = single("ABS", [Tensor("float32", (1, 4), name="x", signature=(-1, -1))])
    with pytest.warns(UserWarning, match=r"takes the file's own sizes, \[1, 4\]"):
        assert load(content).outputs[0].shape == (1, 4)
    assert load(content, input_shapes={"x": [2, 9]}).outputs[0].shape == (2, 9)


def test_absent_and_repeated_names():
    inputs = [Tensor("float32", (2,), name=name) for name in ("x", "x", "")]
    graph = load(single("ADD_N", inputs, Tensor(name="x")))
    assert [t.name for t in graph.inputs + graph.outputs] == ["x", "x_1", "tensor_2", "x_2"]


def test_an_input_value_decides_a_branch():
    graph = load(graphs.branch(), input_values={"adds": False})
    assert [op.kind for op in graph.walk() if not op.kind.traits.constant] == ["mul"]


def test_a_composite_is_its_decomposition():
    assert np.array_equal(run(graphs.composite(), x := floats(3))[0], x * x)


def test_a_loop_does_not_carry_its_constants():
    (loop,) = [op for op in load(graphs.loop()).walk() if op.regions]
    assert [tensor.dtype for tensor in loop.outputs].count("f32") == 1


@pytest.mark.parametrize("block", [None, (1, 4), (2, 4)])
def test_sparse_weights(block):
    (y,) = run(graphs.sparse(block), x := np.eye(8, dtype=np.float32)[3:5])
    assert np.array_equal(y, x @ graphs.SPARSE_MATRIX.T)


def test_weights_are_views_of_the_file():
    inputs = [
        Tensor("float32", (1, 1, 1, 400)),
        constant(floats(400, 1, 1, 400)),
        constant(floats(400)),
    ]
    content = single("CONV_2D", inputs, table="Conv2D", **graphs.ONE_STEP)
    (layer,) = [op for op in load(content).walk() if op.kind == "conv2d"]
    first = next(iter(layer.inputs[1].data.chunks()))
    assert np.shares_memory(np.frombuffer(first, np.uint8), np.frombuffer(content, np.uint8))


def test_what_is_slow_to_import_is_not_needed():
    code = (
        "import sys, tosa_translate as t; t.translate(sys.stdin.buffer.read()); print(*sys.modules)"
    )
    modules = run_process(sys.executable, "-c", code, input=graphs.classifier()).stdout.split()
    assert b"numpy" in modules and not {b"ml_dtypes", b"onnx", b"torch_mlir"} & set(modules)


class TestVariables:
    def test_a_cut_keeps_the_state_that_it_reads(self):
        runner = Runner(load(graphs.streaming(40), outputs=["window"]))
        windows = [runner.run(np.full((1, 1, 1, 4), value, np.int8))[0] for value in (1, 2, 3)]
        assert [w[0, :, 0, 0].tolist() for w in windows] == [[40, 40, 1], [40, 1, 2], [1, 2, 3]]

    def test_a_cut_after_the_state_has_none(self):
        graph = load(graphs.streaming(40), inputs=["window"], outputs=["y"])
        assert [tensor.name for tensor in graph.inputs] == ["window"] and not graph.variables

    def test_an_npu_gets_the_state_with_its_scale(self):
        graph = load(graphs.streaming(40), consumer="ethos-u55")
        assert len(graph.state) == 1
        assert {graph.quantization[t].zero_point for t in graph.inputs} == {-9}


class TestErrors:
    @pytest.mark.parametrize(
        ("name", "reason"),
        [
            ("TFLite_Detection_PostProcess", "it is a custom operator"),
            ("WHERE", "the size of its result depends on data"),
            ("RANDOM_UNIFORM", "it draws random numbers"),
            ("HASHTABLE_SIZE", "this operator is not supported"),
        ],
    )
    def test_a_tail_is_named_with_a_cut_that_works(self, name, reason, tmp_path):
        (tmp_path / "m.tflite").write_bytes(graphs.classifier(name))
        (tmp_path / "m.tosa").write_text("before")
        done = ours("m.tflite", "-o", "m.tosa", check=False)
        message = done.stderr.decode()
        assert done.returncode == 1 and (tmp_path / "m.tosa").read_text() == "before"
        assert message.startswith(f"m.tflite: error: {name} operator 'scores': {reason}")
        ours("m.tflite", "-o", "m.tosa", *shlex.split(message.split("end before it:")[1]))
        assert {tensor.name for tensor in load("m.tosa").outputs} == {"logits", FEATURES}

    def test_a_cut_may_start_after_a_custom_operator(self):
        g = Subgraph([x := Tensor("int16", (400,), name="audio")])
        spectrum = g.add("SignalRfft", [x], Tensor("float32", (9,), name="spectrum"))
        g.outputs = [g.add("ABS", [spectrum], Tensor(name="y"))]
        assert ports(load(model(g), inputs=["spectrum"]).inputs) == [("spectrum", "f32", (9,))]

    def test_an_operator_in_a_loop_is_named(self):
        assert "Mine operator 'total': it is a custom" in error(graphs.loop(body_operator="Mine"))

    def test_a_subgraph_that_calls_itself(self):
        options = {"table": "StableHLOComposite", "decomposition_subgraph": 0}
        assert "nest too deeply" in error(single("STABLEHLO_COMPOSITE", [Tensor()], **options))

    def test_a_file_that_vela_compiled(self):
        message = error(single("ethos-u", [Tensor("int8", (1,))]))
        assert "Vela has compiled this file" in message and "tosa-run" in message

    def test_compressed_weights(self):
        g = Subgraph([x := Tensor()], [x])
        assert "compressed" in error(model(g, metadata={"COMPRESSION_METADATA": b"1"}))

    def test_a_type_that_tosa_lacks(self):
        assert "'words' has the type string" in error(
            single("ABS", [Tensor("string", name="words")])
        )

    def test_operands_that_do_not_fit(self):
        message = error(single("ADD", [Tensor("float32", (2,)), Tensor("float32", (3,))]))
        assert "ADD operator 'y'" in message and "[2]" in message and "[3]" in message

    def test_weights_that_are_too_short(self):
        weights = Tensor("float32", (1 << 20, 1 << 10), name="w", data=bytes(8))
        assert "'w' needs 4294967296 bytes, and has 8" in error(single("ADD", [Tensor(), weights]))

    @pytest.mark.parametrize(
        ("name", "inputs", "message"),
        [
            (
                "MIRROR_PAD",
                [Tensor("float32", (3,)), constant([[0, 1 << 20]])],
                "mirrors more than",
            ),
            ("ABS", [Tensor("float32", (0, *[1 << 30] * 3))], "damaged"),
        ],
    )
    def test_absurd_sizes(self, name, inputs, message):
        assert message in error(single(name, inputs))

    def test_a_layer_without_its_state(self):
        graph = Subgraph([x := Tensor("float32", (1, 2))])
        inputs = [x, constant(floats(2, 2)), constant(floats(2, 2))]
        graph.outputs = [graph.add("SVDF", inputs, Tensor("float32", (1, 2)), "SVDF", rank=1)]
        assert "it lacks an input that every such layer has" in error(model(graph))

    def test_every_truncation(self):
        content = graphs.classifier()
        for length in range(8, len(content) - 16, 37):
            assert "damaged or truncated" in error(content[:length])

    def test_a_subgraph_is_needed(self):
        assert "there is no subgraph 0" in error(packed({}))


def test_tosa_run_takes_the_model(tmp_path):
    (tmp_path / "m.tflite").write_bytes(graphs.with_float_ends())
    np.savez("io.npz", x=(x := floats(1, 64)), y=np.tanh(x))
    assert tosa_run("m.tflite", "io.npz", "--atol", "0.03").status == 0
    assert tosa_run("m.tflite", "io.npz", "--atol", "0.001").status == 1
