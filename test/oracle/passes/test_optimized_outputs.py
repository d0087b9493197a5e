"""Optimized graphs and the halves of cut ones, judged by Arm's reference model.

TOSA_TRANSLATE_RANDOM_GRAPHS sets how many random graphs each test takes.
"""

import os
import random
import warnings

import needs
import numpy as np
import pytest
import vela
from pattern_graphs import random_graph
from tools import ARM, SHARED, reference_outputs

from tosa_translate import load, translate
from tosa_translate.ir.dtypes import SHAPE

pytestmark = needs.arm

GRAPHS = int(os.environ.get("TOSA_TRANSLATE_RANDOM_GRAPHS", "60"))
BATCH = 20


def assert_close(outputs, expected, tolerance, what):
    """Integers are exact. A float's tolerance is relative to the greatest of its tensor, or 1."""
    for output, wanted in zip(outputs, expected, strict=True):
        assert (output.dtype, output.shape) == (wanted.dtype, wanted.shape), what
        if wanted.dtype.kind == "f":
            bound = tolerance * max(1, np.abs(wanted).max())
            np.testing.assert_allclose(output, wanted, rtol=0, atol=bound, err_msg=str(what))
        else:
            np.testing.assert_array_equal(output, wanted, err_msg=str(what))


def ports(graph):
    return [[(t.name, t.type) for t in side] for side in (graph.inputs, graph.outputs)]


def computing(graph):
    return [op.kind for op in graph.walk() if not op.kind.traits.constant]


def optimized(plain, flag):
    """Also checks what must hold of every optimized file."""
    model = translate(plain, **{flag: True})
    assert translate(model, **{flag: True}) == model, "optimizing twice changes it"
    assert ports(load(model)) == ports(load(plain))
    return model


@pytest.mark.parametrize("first", range(0, GRAPHS, BATCH))
def test_random_graphs_keep_their_outputs(first):
    for seed in range(first, first + BATCH):
        graph, inputs = random_graph(seed)
        expected = reference_outputs(plain := translate(graph), inputs)
        for flag, tolerance in ("optimize", 2e-5), ("fast_math", 2e-4):
            outputs = reference_outputs(optimized(plain, flag), inputs)
            assert_close(outputs, expected, tolerance, (seed, flag))


@pytest.mark.parametrize("first", range(0, GRAPHS, BATCH))
def test_the_halves_of_a_cut_give_the_whole(first):
    for seed in range(first, first + BATCH):
        graph, inputs = random_graph(seed)
        whole = load(plain := translate(graph))
        results = [t for op in whole.operators for t in op.outputs if t.dtype is not SHAPE]
        computed = [tensor.name for tensor in results if not tensor.is_constant]
        names = random.Random(seed).sample(computed, min(len(computed), 1 + seed % 3))
        arrays = {tensor.name: array for tensor, array in zip(whole.inputs, inputs, strict=True)}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*no output depends on")
            halves = translate(plain, outputs=names), translate(plain, inputs=names)
        for half in halves:
            outputs = reference_outputs(half, [arrays[tensor.name] for tensor in load(half).inputs])
            arrays |= zip(names, outputs, strict=False)
        assert [tensor.name for tensor in load(halves[1]).inputs[: len(names)]] == names
        assert_close(outputs, reference_outputs(plain, inputs), 0, seed)


LOSSY = {"narrow_f64": True, "narrow_i64": True, "expand_pow": True}
NO_REFERENCE = ("tflite_custom_op",)


def shared_models():
    """A file of each model that has inputs, and the file of those."""
    for folder in "models", "consumers/models", "quantize", "executorch":
        for data in sorted(
            [*SHARED.glob(f"{folder}/*.io.npz"), *SHARED.glob(f"{folder}/*.test.npz")]
        ):
            name = data.name.partition(".")[0]
            files = (data.with_name(name + suffix) for suffix in (".mlirbc", ".mlir", ".tosa"))
            if name not in NO_REFERENCE:
                path = next(file for file in files if file.exists())
                yield pytest.param(path, data, id=f"{folder}/{name}")


@needs.shared
@pytest.mark.parametrize(("path", "data"), list(shared_models()))
def test_shared_models_keep_their_outputs(path, data, tmp_path):
    case = next((c for c in needs.shared_cases("models") if path.name in c["files"]), {})
    if case.get("expect") == "error":
        return
    runner = needs.shared_runner()
    inputs, _ = runner.load_io(data)
    inputs = [array[0] for array in inputs] if ".test." in data.name else inputs
    shapes = dict(enumerate(array.shape for array in inputs))
    plain = translate(path, function=case.get("function"), input_shapes=shapes, **LOSSY)

    def run(model):
        (tmp_path / "model.tosa").write_bytes(model)
        return runner.run(tmp_path / "model.tosa", inputs, ARM)

    expected = run(plain)
    for model in {optimized(plain, flag) for flag in ("optimize", "fast_math")}:
        assert_close(run(model), expected, 0.02 if "f16" in path.name else 2e-5, path.name)


@needs.shared
@pytest.mark.parametrize(
    "case", [c for c in needs.shared_cases("quantize") if c["calibration"]], ids=lambda c: c["name"]
)
def test_no_more_operators_than_executorch(case):
    kinds = computing(load(SHARED / "quantize" / case["file"], fast_math=True, **LOSSY))
    assert len(kinds) <= case["peer"]["operators"]
    assert "transpose" not in kinds[2:-2] or case["name"] == "transformer"


@needs.shared
@needs.vela
@pytest.mark.parametrize("name", ["attention", "landmarks_prelu", "mobilenet_v3"])
def test_vela_needs_no_more_cycles(name):
    """Each has operators that could be merged or moved, at the cost of what Vela fuses."""
    path = SHARED / "consumers/models" / f"{name}.mlirbc"
    files = (translate(path, integer_io=True, optimize=optimize) for optimize in (False, True))
    plain, fewer = (vela.compile(file, "ethos-u85").cycles for file in files)
    assert 0 < fewer <= plain
