"""ONNX's own tests of its operators, and how each ends here."""

import re
import warnings
from collections import Counter
from functools import cache

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from tosa_translate import TranslationError, run, translate

RIGHT, WRONG = "right", "WRONG"

_BINARY = (
    r"Add|Sub|Mul|Div|Mod|Pow|MatMul|Equal|Less|Greater|And|Or|Xor|Where|Min|Max|Concat|Gather.*"
)
_MOST_OF_A_TYPE = {"Attention": 6, "SoftmaxCrossEntropyLoss": 6, "NegativeLogLikelihoodLoss": 6}

DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
_EXCUSED = {
    DISPUTED: "ONNX Runtime gives our result",
    "test_log1p_near_negative_one_float64": "its input is -1 in f32",
}


@cache
def cases(*, every=False):
    """Those whose data are arrays. Without `every`, only six of the three largest families."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        collected = [case for case in collect_testcases(None) if "expanded" not in case.name]
    seen, found = Counter(), []
    for case in collected:
        seen[kind := case.model.graph.node[0].op_type] += 1
        arrays = [array for side in case.data_sets[0] for array in side]
        is_plain = all(isinstance(array, np.ndarray | np.generic) for array in arrays)
        if is_plain and (every or seen[kind] <= _MOST_OF_A_TYPE.get(kind, seen[kind])):
            found.append(case)
    return found


def as_exported(case):
    """The model and its inputs. Those after the first are constants, as in an exported model."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph, inputs = model.graph, [np.asarray(array) for array in case.data_sets[0][0]]
    varying = 2 if re.fullmatch(_BINARY, graph.node[0].op_type) else 1
    for value, array in list(zip(graph.input, inputs, strict=True))[varying:]:
        graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
    return model.SerializeToString(), inputs[:varying]


def is_close(got, expected):
    expected = np.asarray(expected)
    if got.shape != expected.shape:
        return False
    if "float" not in expected.dtype.name:
        got = got.view(f"u{got.itemsize}") if expected.dtype.kind == "u" else got
        return np.array_equal(got, expected)
    rtol, atol = (1e-3, 1e-5) if got.itemsize > 2 else (2e-2, 4e-3)
    return np.allclose(got.astype(float), expected.astype(float), rtol, atol, equal_nan=True)


def outcome(case):
    """`RIGHT`, `WRONG`, or the reason why it is neither."""
    model, inputs = as_exported(case)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            outputs = run(translate(model, narrow_f64=True), *[x for x in inputs if x.size])
    except TranslationError as error:
        return re.sub(r"^\w+ node '.*?': ", "", error.diagnostics[0].message)
    pairs = zip(outputs, case.data_sets[0][1], strict=True)
    if all(is_close(got, expected) for got, expected in pairs):
        return RIGHT
    return _EXCUSED.get(case.name, WRONG)
