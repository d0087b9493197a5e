"""The public functions."""

import json
from concurrent.futures import ThreadPoolExecutor

import models
import numpy as np
import pytest
from tools import ours

import tosa_translate
from tosa_translate import TranslationError, load, save, serialize_pass, translate


def test_public_names():
    assert all(getattr(tosa_translate, name) for name in tosa_translate.__all__)
    assert not hasattr(tosa_translate, "nothing")


def test_every_kind_of_source_gives_the_commands_bytes(tmp_path):
    (path := tmp_path / "m.mlir").write_text(models.RICH)
    expected = ours(path, "-o", "-").stdout
    sources = path, str(path), models.RICH, models.RICH.encode(), expected, load(path)
    assert {translate(source) for source in sources} == {expected}


@pytest.mark.parametrize("suffix", ["tosa", "json", "mlir", "mlirbc"])
def test_the_suffix_chooses_a_format_that_reads_back(suffix, tmp_path):
    assert translate(models.RICH, path := tmp_path / f"m.{suffix}") is None
    assert path.read_bytes() == translate(models.RICH, format=suffix)
    assert translate(translate(path, format="mlir")) == translate(
        translate(models.RICH, format="mlir")
    )


def test_a_loaded_graph():
    graph = load(translate(models.RICH, retain_names=True))
    assert [(t.name, t.dtype, t.shape) for t in graph.inputs] == [
        ("x", "f32", (4,)),
        ("TosaInput_0", "i32", ()),
    ]
    (loop,) = (op for op in graph.operators if op.kind == "while_loop")
    (maximum,) = (op for op in loop.regions[1].operators if op.kind == "maximum")
    assert maximum.attributes == {"nan_mode": "IGNORE"}
    assert maximum.inputs[1].numpy().tolist() == [1, 2, 3, 4]
    assert graph.variables['run"ning total'].numpy().tolist() == [0.5] * 4
    with pytest.raises(ValueError, match="no such data"):
        graph.inputs[0].numpy()


def test_saving_keeps_an_edit_and_leaves_the_graph_alone(tmp_path):
    graph = load(models.SIMPLE.replace("f32", "f64"), narrow_f64=True)
    graph.inputs[0].name = graph.outputs[0].name = "twice"
    save(graph, tmp_path / "m.tosa", desc=tmp_path / "desc.json")
    desc = json.loads((tmp_path / "desc.json").read_text())
    assert (desc["tosa_file"], desc["ifm_name"], desc["ofm_name"]) == (
        "m.tosa",
        ["twice"],
        ["twice_1"],
    )
    assert graph.outputs[0].name == "twice"


def test_errors_carry_diagnostics():
    with pytest.raises(TranslationError) as caught:
        translate(models.BAD)
    (found,) = caught.value.diagnostics
    assert (found.severity, found.line, found.column) == ("error", 3, 8)
    assert "tosa.plus" in found.message
    assert found.help in str(caught.value)


@pytest.mark.parametrize(
    "options", [{"format": "onnx"}, {"level": "9K"}, {"tosa_version": "2"}, {"profiles": ["all"]}]
)
def test_a_wrong_option_lists_the_right_ones(options):
    with pytest.raises(TranslationError, match="choose from"):
        translate(models.SIMPLE, **options)


def test_warnings():
    with pytest.warns(UserWarning, match="--input-shape"):
        translate(models.SIMPLE.replace("@main(", "@main(%unused: tensor<?xf32>, "))


@pytest.mark.parametrize("name", [0, "0", "TosaInput_0", "arg0"])
def test_the_names_of_an_input(name):
    text = models.SIMPLE.replace("@main(", "@main(%unused: tensor<?xf32>, ")
    assert load(text, input_shapes={name: [7]}).inputs[0].shape == (7,)


@pytest.mark.parametrize("size", [-5, 0, 2.5, "2"])
def test_what_is_no_size(size):
    with pytest.raises(TranslationError, match="whole numbers from 1 on"):
        load(models.SIMPLE, input_shapes={0: [size]})


def test_threads():
    texts = [models.RICH.replace("0.5", f"{n}.5") for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translate, texts)) == list(map(translate, texts))


@pytest.mark.parametrize("spelling", ["hex", "resource", "list"])
def test_weights_of_many_chunks(spelling, tmp_path):
    values = np.random.default_rng(0).standard_normal(700_001).astype(np.float32)
    (path := tmp_path / "m.mlir").write_text(models.with_weights(values, spelling))
    for format in "tosa", "json", "mlir", "mlirbc":
        translate(path, between := tmp_path / f"between.{format}")
        np.testing.assert_array_equal(load(between).outputs[0].numpy(), values)


LIVE = """\
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = "tosa.const"() <{values = dense_resource<w> : tensor<4xf32>}> : () -> tensor<4xf32>
  %y = "tosa.add"(%x, %w) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("net.py":7:2)
  return %y : tensor<4xf32>
}
{-# dialect_resources: { builtin: { w: "0x040000000000803F000000400000404000008040" } } #-}
"""


@pytest.fixture(params=["torch_mlir", "iree.compiler"])
def binding(request):
    ir = pytest.importorskip(f"{request.param}.ir")
    with ir.Context():
        yield ir, pytest.importorskip(f"{request.param}.passmanager").PassManager


def test_a_live_module_or_function(binding):
    module = binding[0].Module.parse(LIVE)
    assert translate(module) == translate(module.body.operations[0]) == translate(LIVE)


def test_the_pass_writes_and_changes_nothing(binding, tmp_path):
    ir, PassManager = binding
    module, manager = ir.Module.parse(LIVE), PassManager("builtin.module")
    before = str(module)
    manager.add(serialize_pass(tmp_path / "m.tosa"))
    manager.run(module.operation)
    assert (tmp_path / "m.tosa").read_bytes() == translate(LIVE)
    assert str(module) == before


def test_the_pass_fails_with_a_location(binding, tmp_path):
    ir, PassManager = binding
    manager = PassManager("builtin.module")
    manager.add(serialize_pass(tmp_path / "m.tosa", profiles=["PRO-INT"]))
    with pytest.raises(ir.MLIRError, match=r'"net.py":7:2: tosa.add: it needs the profile PRO-FP'):
        manager.run(ir.Module.parse(LIVE).operation)
    assert not (tmp_path / "m.tosa").exists()


@pytest.mark.parametrize("keyword", ["desc", "scales"])
def test_a_side_file_replaces_neither_the_model_nor_the_source(keyword, tmp_path):
    (source := tmp_path / "m.mlir").write_text(models.SIMPLE)
    (tmp_path / "link").symlink_to(output := tmp_path / "m.json")
    for clash in source, output, tmp_path / "link":
        with pytest.raises(TranslationError, match="one file is named as"):
            translate(source, output, **{keyword: clash})
    assert source.read_text() == models.SIMPLE
    assert not output.exists()


def test_an_unknown_attribute_is_dropped_only_by_name():
    remarked = models.SIMPLE.replace("%x, %c :", "%x, %c {perf = 1 : i32} :")
    with pytest.raises(TranslationError, match="--ignore-attribute perf"):
        translate(remarked, ignore_attributes=["other"])
    assert translate(remarked, ignore_attributes=["perf"]) == translate(models.SIMPLE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"consumer": "tpu"}, "there is no consumer 'tpu'"),
        ({"quantize": "int4"}, "there is no quantization 'int4'"),
        ({"calibration": "samples.npz"}, "no use without --quantize"),
    ],
)
def test_options_that_cannot_be(options, message):
    with pytest.raises(TranslationError, match=message):
        translate(models.SIMPLE, **options)
