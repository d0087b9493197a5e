"""`load`, an edit and `save` give a good file, or an error that names the tensor."""

import copy
import multiprocessing
import pickle

import ml_dtypes
import models
import needs
import numpy as np
import pytest
from tools import reference_outputs

from tosa_translate import Builder, TranslationError, load, save, translate

X = np.array([1, 2, 3, 4], np.float32)
WEIGHTS = np.array([1, -2, 0.5, 8], np.float32)


def operator(graph, kind):
    return next(op for op in graph.walk() if op.kind == kind)


def delete_operator(graph):
    graph.operators.remove(operator(graph, "add"))


def list_twice(graph):
    graph.operators.append(operator(graph, "add"))


def remove_input(graph):
    graph.inputs.clear()


def make_input(graph):
    graph.inputs.append(graph.outputs[0])


def make_constant_an_input(graph):
    graph.inputs.append(graph.operators.pop(0).outputs[0])


def close_cycle(graph):
    operator(graph, "add").inputs[0] = graph.outputs[0]


def resize_constant(graph):
    graph.operators[0].outputs[0].shape = [1]


def mistype(graph):
    graph.inputs[0].dtype = "float"


def misshape(graph):
    graph.inputs[0].shape = [2.5]


def misname_kind(graph):
    operator(graph, "add").kind = "plus"


def make_constant_of_nothing(graph):
    operator(graph, "add").kind = "const"


@pytest.mark.parametrize("suffix", ["tosa", "mlir"])
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (delete_operator, "'TosaOutput_0' .* nothing before this use defines it"),
        (list_twice, "'TosaOutput_0' .* is defined twice"),
        (remove_input, "'TosaInput_0' .* nothing before this use defines it"),
        (make_input, "'TosaOutput_0' .* is defined twice"),
        (make_constant_an_input, "'layer_0' .* has data, but is no constant"),
        (close_cycle, "'TosaOutput_0' .* nothing before this use defines it"),
        (resize_constant, "'layer_0' .* has 16 bytes of data, not 4"),
        (mistype, "'TosaInput_0': there is no type 'float'"),
        (misshape, "'TosaInput_0': .2.5. is no shape"),
        (misname_kind, "'TosaOutput_0': there is no operator 'plus'"),
        (make_constant_of_nothing, "'TosaOutput_0' .* needs data"),
    ],
)
def test_a_broken_graph_is_refused(edit, message, suffix, tmp_path):
    edit(graph := load(models.SIMPLE))
    with pytest.raises(TranslationError, match=message):
        save(graph, tmp_path / f"m.{suffix}", validate=False)
    assert not list(tmp_path.iterdir())


def test_a_regions_tensor_is_not_visible_outside_it():
    graph = load(models.RICH)
    graph.outputs[0] = inner = operator(graph, "maximum").outputs[0]
    with pytest.raises(TranslationError, match=f"'{inner.name}'"):
        translate(graph)


def test_what_is_no_tensor_or_region_is_refused():
    graph = load(models.RICH)
    operator(graph, "sub").inputs[1] = X
    with pytest.raises(TranslationError, match="expected a list of Tensor objects"):
        translate(graph)
    graph = load(models.RICH)
    operator(graph, "while_loop").regions[0] = graph.main
    with pytest.raises(TranslationError, match="a region contains itself"):
        translate(graph)


@needs.arm
def test_natural_edits_give_the_numbers():
    graph = load(models.SIMPLE)
    op = operator(graph, "add")
    op.kind = "sub"
    assert reference_outputs(translate(graph), [X])[0].tolist() == (X - WEIGHTS).tolist()
    op.inputs[1] = Builder().const(X * 3)
    graph.operators.reverse()
    assert reference_outputs(translate(graph), [X])[0].tolist() == (X * -2).tolist()
    assert "tosa.sub" in translate(graph, format="mlir").decode()


def test_attributes_take_lists_names_and_numpy():
    b = Builder()
    x = b.input("f16", [1, 4, 4, 1])
    for _ in range(2):
        x = b.clamp(b.avg_pool2d(x, kernel=[1, 1]), 0, 6)
    graph = load(translate(b.build(x)))
    pool, clamp = operator(graph, "avg_pool2d"), operator(graph, "clamp")
    pool.attributes |= {"kernel": [3, np.int64(3)], "pad": np.ones(4, int), "acc_type": "f16"}
    clamp.attributes["min_val"], clamp.attributes["max_val"] = np.float32(1), ml_dtypes.bfloat16(2)
    edited = [op.attributes for op in load(translate(graph)).operators if op.attributes]
    assert [(a.get("kernel"), a.get("pad"), a.get("acc_type")) for a in edited[::2]] == [
        ((3, 3), (1, 1, 1, 1), "f16"),
        ((1, 1), (0, 0, 0, 0), "f32"),
    ]
    assert [(a["min_val"], a["max_val"]) for a in edited[1::2]] == [(1, 2), (0, 6)]


def built():
    b = Builder()
    return b.build(b.add(b.input("f32", [4]), WEIGHTS))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))])
@pytest.mark.parametrize("format", ["mlir", "mlirbc", "tosa", "json", "builder"])
def test_a_copy_is_the_same_model(duplicate, format):
    source = format == "builder" or translate(models.RICH, format=format, keep_locations=True)
    graph = built() if format == "builder" else load(source)
    twin = duplicate(graph)
    assert translate(twin, keep_locations=True) == translate(graph, keep_locations=True)
    assert [op.location for op in twin.walk()] == [op.location for op in graph.walk()]
    messages = []
    for each in graph, twin:
        operator(each, "add").kind = "logical_and"
        with pytest.raises(TranslationError) as error:
            translate(each)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_a_pickle_keeps_a_splat_small():
    row = "tensor<1000001xi4>"
    constant = f'"tosa.const"() <{{values = dense<3> : {row}}}> : () -> {row}'
    graph = load(f"func.func @main() -> {row} {{ %0 = {constant} return %0 : {row} }}")
    assert len(pickled := pickle.dumps(graph)) < 5000
    assert translate(pickle.loads(pickled)) == translate(graph)


def test_a_pool_of_processes_loads():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        graphs = pool.map(load, [models.SIMPLE, models.RICH])
    assert list(map(translate, graphs)) == [translate(models.SIMPLE), translate(models.RICH)]


def test_locations():
    graph = load(models.RICH)
    assert 'loc("net.py":3:7)' in {op.location for op in graph.walk()}
    assert operator(graph, "maximum").location == 'loc("max")'
    assert operator(graph, "sub").location is None
    stored = load(translate(graph, keep_locations=True))
    assert operator(stored, "maximum").location == 'loc("max")'
    assert operator(load(translate(graph)), "maximum").location is None
    assert "test_editing.py:" in operator(built(), "add").location
