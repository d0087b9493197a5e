"""No input is overwritten, from a command or from Python."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from running import floats, tosa_run
from tools import ours

from tosa_translate import TranslationError, load, run, save, translate

TWICE = "one file is named as input and output, or as two outputs"
WEIGHTS = floats(3, 2)
QUANTIZE = {"quantize": "int8"}


def save_onnx(path, location):
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 17]>
        layer (float[1, 3] x) => (float[1, 2] y) { y = MatMul(x, w) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "w"))
    (weights,) = model.graph.initializer
    onnx.external_data_helper.set_external_data(weights, location)
    weights.ClearField("raw_data")
    Path(path).write_bytes(model.SerializeToString())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def in_a_folder_with_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_onnx("m.onnx", "w.bin")
    WEIGHTS.tofile("w.bin")
    Path("m.mlir").write_text(
        "func.func @main(%x: tensor<1x3xf32>) -> tensor<1x3xf32> { return %x : tensor<1x3xf32> }"
    )
    os.link("m.mlir", "hard")
    os.symlink("m.mlir", "soft")
    np.savez("c", in0=floats(8, 1, 3))
    os.mkdir("d")
    np.save("d/1", floats(8, 1, 3))
    Path("s.json").write_text('{"inputs": [null], "outputs": [null]}')


@pytest.mark.parametrize(
    "arguments",
    [
        "m.onnx -o w.bin",
        "m.onnx -o w.bin --outputs x",
        "m.onnx -o m.tosa --desc w.bin",
        "m.onnx -o w.bin --pass-pipeline=builtin.module(cse)",
        "m.mlir -o hard",
        "soft -o d/../m.mlir",
        "m.mlir -o m.tosa --quantize int8 --calibration d --scales d/1.npy",
        "m.mlir -o new --scales new",
        "- -o m.mlir",
    ],
)
def test_the_command(arguments):
    before = contents()
    with open("m.mlir") as stdin:
        done = ours(*arguments.split(), stdin=stdin, check=False)
    assert (done.returncode, TWICE in done.stderr.decode(), contents()) == (1, True, before)


@pytest.mark.parametrize(
    "arguments",
    [
        "m.onnx c.npz -o w.bin",
        "m.mlir c.npz -o c.npz",
        "m.mlir in0=d --dump d/1.npy",
        "m.mlir c.npz --against m.onnx --dump w.bin",
        "m.mlir c.npz --scales s.json -o s.json",
        "m.mlir c.npz -o new --dump new",
    ],
)
def test_tosa_run(arguments):
    before = contents()
    status, _, err = tosa_run(*arguments.split())
    assert (status, TWICE in err, contents()) == (2, True, before)


@pytest.mark.parametrize(
    "call",
    [
        lambda: translate("m.onnx", "w.bin"),
        lambda: translate("m.mlir", Path("m.mlir"), outputs=["TosaOutput_0"]),
        lambda: translate("m.mlir", "m.tosa", calibration="c.npz", scales="c.npz", **QUANTIZE),
        lambda: translate("m.mlir", "c.npz", calibration=np.load("c.npz"), **QUANTIZE),
        lambda: translate("m.mlir", "d/1.npy", calibration=np.load("d/1.npy", "r"), **QUANTIZE),
        lambda: save(load("m.mlir"), "d/1.npy", calibration={"in0": "d"}, **QUANTIZE),
    ],
)
def test_python(call):
    before = contents()
    with pytest.raises(TranslationError, match=TWICE):
        call()
    assert contents() == before


def test_a_description_cannot_send_an_output_to_an_input():
    translate("m.mlir", "m.tosa", desc="desc.json")
    np.save("in0", floats(1, 3))
    Path("desc.json").write_text(Path("desc.json").read_text().replace("out0.npy", "in0.npy"))
    status, _, err = tosa_run("--test_desc", "desc.json")
    assert status == 2 and TWICE in err


def test_a_graph_may_be_saved_where_it_was_loaded_from():
    (graph := load("m.mlir")).inputs[0].name = "renamed"
    save(graph, "m.mlir")
    assert load("m.mlir", retain_names=True).inputs[0].name == "renamed"


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_linked_weights_are_read_and_protected(link):
    save_onnx("d/m.onnx", "data")
    link(os.path.abspath("w.bin"), "d/data")
    np.testing.assert_allclose(run("d/m.onnx", x := floats(1, 3))[0], x @ WEIGHTS, 1e-6)
    with pytest.raises(TranslationError, match=TWICE):
        translate("d/m.onnx", "w.bin")


@pytest.mark.parametrize("location", ["../w.bin", "a/../../w.bin", "{here}/w.bin"])
def test_a_model_cannot_name_weights_outside_its_folder(location):
    save_onnx("d/m.onnx", location.format(here=os.getcwd()))
    with pytest.raises(TranslationError, match="outside the model's folder"):
        translate("d/m.onnx")
