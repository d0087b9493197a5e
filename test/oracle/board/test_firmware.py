"""The files for a board give the source's numbers to an application that knows only the source."""

import json
import subprocess

import boards
import needs
import numpy as np
import pytest
import stateful_models
import tflite_graphs
import tflite_kernels
from float_graphs import decibels
from running import ACCUMULATOR, floats
from tflite_files import Subgraph, Tensor, model
from tools import ROOT, SHARED, run

from tosa_translate import Builder, Runner, TranslationError, translate
from tosa_translate.formats.tflite.model import Model

pytestmark = [needs.vela, needs.gcc, needs.tflite_micro]
each_format = pytest.mark.parametrize("format", boards.RUNNERS)
NPUS = "ethos-u55-64", "ethos-u65-512", "ethos-u85-256"
U55 = NPUS[0]


def on_board(source, format, folder, samples, consumer=U55, **options):
    translate(source, folder / f"model.{format}", consumer=consumer, **options)
    return boards.RUNNERS[format](folder, samples)


def assert_same(got, wanted):
    for outputs, expected in zip(got, wanted, strict=True):
        for a, b in zip(outputs, expected, strict=True):
            np.testing.assert_array_equal(a, b, strict=True)


def assert_as_tflite(content, format, folder, count=3, **options):
    samples = tflite_kernels.random_samples(content, count)
    _, expected = tflite_kernels.judged(content, samples)
    ran = on_board(content, format, folder, samples, **options)
    assert_same([*ran.outputs, ran.again], [*expected, expected[0]])
    graph = Model(memoryview(content)).subgraphs[0]
    tensors = [graph.tensors[index] for index in (*graph.inputs, *graph.outputs)]
    assert ran.ports == [
        (t.name, list(t.shape), t.quantization and t.quantization[:2]) for t in tensors
    ]


@each_format
@pytest.mark.parametrize("consumer", NPUS)
def test_a_tflite_keeps_its_interface_and_its_numbers(consumer, format, tmp_path):
    assert_as_tflite(tflite_graphs.classifier(), format, tmp_path, consumer=consumer)


@each_format
@pytest.mark.parametrize("consumer", NPUS)
def test_a_variable_stays_inside(consumer, format, tmp_path):
    assert_as_tflite(tflite_graphs.streaming(40), format, tmp_path, 5, consumer=consumer)


@each_format
@pytest.mark.parametrize("mode", ["Sram_Only", "Shared_Sram", "Dedicated_Sram_256KB"])
def test_each_memory_mode(mode, format, tmp_path):
    options = {"consumer": "ethos-u85-128", "memory_mode": mode}
    assert_as_tflite(tflite_graphs.streaming(-9), format, tmp_path, **options)


@needs.shared
@each_format
@pytest.mark.parametrize(
    "name", ["mww_okay_nabu_v2", "tflm_dtln_int8", "mlperf_kws_int8", "coral_mobilenet_v1_uint8"]
)
def test_published_models(name, format, tmp_path):
    content = (SHARED / "published" / f"{name}.tflite").read_bytes()
    assert_as_tflite(content, format, tmp_path, consumer="ethos-u85-256" if "kws" in name else U55)


@each_format
def test_an_onnx_model_with_samples(format, tmp_path):
    source, calibration = ROOT / "examples/digits.onnx", ROOT / "examples/digits.npz"
    images = np.load(calibration)["image"][:8]
    samples = [[np.rint(image * 255 - 128).astype(np.int8)] for image in images]
    ran = on_board(source, format, tmp_path, samples, calibration=calibration)
    assert [port[:2] for port in ran.ports] == [("image", [1, 1, 8, 8]), ("logits", [1, 10])]
    assert ran.ports[0][2] == pytest.approx((1 / 255, -128))
    scale, zero_point = ran.ports[1][2]
    logits = scale * (np.array(ran.outputs, float)[:, 0] - zero_point)
    assert decibels(Runner(source).run(images)[0], logits) > 30


@each_format
@pytest.mark.parametrize("consumer", NPUS[::2])
def test_scalars_bools_and_an_input_that_nothing_uses(consumer, format, tmp_path):
    b = Builder()
    _, x = b.input("i8", (40,), name="unused"), b.input("i16", (), name="x")
    mask = b.input("bool", (3,), name="mask")
    chosen = b.select(mask, b.reshape(x, (1,)), 7)
    graph = b.build(small=b.greater(9, b.cast(chosen, "i32")), twice=b.mul(x, 2), same=mask)
    samples = [
        [np.full(40, 99, np.int8), np.int16(n), np.array([True, False, True])] for n in (3, 300)
    ]
    ran = on_board(graph, format, tmp_path, samples, consumer)
    assert_same(ran.outputs, [Runner(graph).run(*sample) for sample in samples])
    assert [port[1] for port in ran.ports] == [[40], [], [3], [3], [], [3]]


@each_format
def test_an_unused_input_leaves_the_state_alone(format, tmp_path):
    b = Builder()
    b.variable("sum", np.zeros(64, np.int32))
    x, _ = b.input("i32", (64,)), b.input("i8", (5000,))
    b.variable_write("sum", total := b.add(b.variable_read("sum"), x))
    samples = [[np.arange(64, dtype=np.int32), np.full(5000, -1, np.int8)]] * 3
    ran = on_board(b.build(total), format, tmp_path, samples)
    assert [outputs[0][5] for outputs in ran.outputs] == [5, 10, 15]


def test_c_takes_any_initial_state(tmp_path):
    source = ACCUMULATOR.replace("dense<1>", "dense<[1, 1000]>")
    ran = on_board(source, "c", tmp_path, [[np.int32([1, 2])]] * 2)
    assert np.array([*ran.outputs, ran.again]).tolist() == [[[2, 1002]], [[3, 1004]], [[2, 1002]]]


def test_a_state_that_tflite_micro_cannot_start_stays_outside(tmp_path):
    samples, scales = [[np.int32([1, 2]), np.int32([5, 5])]], tmp_path / "s.json"
    with pytest.warns(UserWarning, match="the variables are more inputs and outputs"):
        ran = on_board(ACCUMULATOR, "tflite", tmp_path, samples, scales=scales)
    assert np.array(ran.outputs).tolist() == [[[6, 7], [6, 7]]]
    assert json.loads(scales.read_text())["state"][0]["initial"] == 1


def test_c_feeds_declared_state_back(tmp_path):
    graph, pairs = stateful_models.MODELS["recurrent"]()
    sequence, scales = floats(40, 1, 1, 8), tmp_path / "s.json"
    options = {"calibration": {"x": sequence}, "state": pairs, "consumer": U55, "scales": scales}
    translate(graph, tmp_path / "model.c", quantize="int16", **options)
    step = json.loads(scales.read_text())["inputs"][0]["scale"]
    garbage = np.full((1, 1, 16), 12345, np.int16)
    ran = boards.run_c(
        tmp_path, [[np.rint(x / step).astype(np.int16), garbage] for x in sequence[:6]]
    )
    expected = stateful_models.fed_back(Runner(graph).run, graph, pairs, sequence[:6])
    assert decibels(expected, np.array([y for y, _ in ran.outputs]) * ran.ports[2][2][0]) > 35


NAMES = ['"); exit(1); //', "*/ #error /*", "a\\", "??/\n%s$name${x}", "größe\x017", "é" * 300]


@each_format
def test_names_stay_text(format, tmp_path):
    g = Subgraph([Tensor("int8", (1, 4), 0.1, 0, name) for name in NAMES[:3]])
    pairs = zip(g.inputs, NAMES[3:], strict=True)
    g.outputs = [g.add("TANH", [x], Tensor("int8", (1, 4), 2**-7, 0, name)) for x, name in pairs]
    assert_as_tflite(model(g), format, tmp_path)


def test_the_self_test_finds_a_wrong_bit_and_a_failing_driver(tmp_path):
    translate(tflite_graphs.classifier(), tmp_path / "model.c", consumer=U55)
    header = (tmp_path / "model.h").read_text()
    offset = int(header.partition("MODEL_OUTPUT_1_OFFSET ")[2].partition("u")[0])

    def flipped(scratch):
        return b"\0" + scratch[:offset] + bytes([scratch[offset] ^ 1]) + scratch[offset + 1 :]

    command = [boards.built(tmp_path), "", "", 0]
    assert boards.serve(command, tmp_path, flipped)[0] == 2
    assert boards.serve(command, tmp_path, lambda scratch: b"\1" + scratch)[0] == 255


def test_several_models_link_into_one_program_of_c_plus_plus(tmp_path):
    stems = {
        "Wake word-2": "wake_word_2",
        "3d": "model_3d",
        "模型": "model",
        "ethosu": "model_ethosu",
    }
    for stem in stems:
        translate(tflite_graphs.streaming(), tmp_path / f"{stem}.c", consumer="ethos-u85-128")
    flags = "-O2", "-DMODEL_3D_NO_SELF_TEST", "-DMODEL_ALIGNMENT=64"
    run(
        "gcc",
        *boards.STRICT,
        *flags,
        "-c",
        *tmp_path.glob("*.c"),
        boards.FIRMWARE / "driver.c",
        cwd=tmp_path,
    )
    includes = "".join(f'#include "{stem}.h"\n' for stem in stems)
    calls = " + ".join(f"{prefix}_run()" for prefix in stems.values())
    (tmp_path / "main.cc").write_text(f"{includes}int main() {{ return {calls}; }}\n")
    run("g++", "-Wall", "-Wextra", "-Werror", "main.cc", *tmp_path.glob("*.o"), cwd=tmp_path)
    symbols = subprocess.check_output(["nm", "a.out"], cwd=tmp_path, text=True)
    assert "wake_word_2_self_test" in symbols and "model_3d_self_test" not in symbols


@pytest.mark.parametrize("name", ['a"b.c', "a\nb.c", "a??-.c"])
def test_a_name_that_c_cannot_include(name, tmp_path):
    with pytest.raises(TranslationError, match="C cannot include a header of this name"):
        translate(tflite_graphs.classifier(), tmp_path / name, consumer=U55)
    assert not list(tmp_path.iterdir())
