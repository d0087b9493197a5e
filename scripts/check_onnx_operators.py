"""Translates and runs ONNX's own tests of its operators, and says how each ends.

usage: .envs/dev/bin/python scripts/check_onnx_operators.py [PATTERN]

PATTERN selects tests by name. Inputs after the first are made constants where a model would have
them so. Exits with 1 if a test gives wrong numbers that docs/onnx.md does not list. All of
them take about 10 minutes.
"""

import os
import re
import signal
import sys
import tempfile
import warnings
from collections import Counter

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from tosa_translate import TranslationError, load, run
from tosa_translate.importers.onnx import model, torch_mlir_passes
from tosa_translate.importers.onnx.messages import MODULE, Request
from tosa_translate.importers.onnx.nearest import correct_nearest_resizes
from tosa_translate.support.diagnostics import Refusal

OUTCOMES = ("right", "does not lower", "refused", "WRONG")
BINARY = (
    r"Add|Sub|Mul|Div|Mod|Pow|MatMul|Equal|Less|Greater|And|Or|Xor|Where|Min|Max|Concat|Gather.*"
)
KNOWN_WRONG = ("test_mod_float_edge_cases", "test_l2normalization_axis_0")
MOST_OF_A_TYPE = {"Attention": 6, "SoftmaxCrossEntropyLoss": 6, "NegativeLogLikelihoodLoss": 6}


def is_close(got, expected):
    expected = np.asarray(expected)
    got = got.view(f"u{got.itemsize}") if expected.dtype.kind == "u" else got
    rtol, atol = (1e-3, 1e-4) if got.itemsize > 2 else (1e-2, 2e-3)
    return got.shape == expected.shape and np.allclose(
        got.astype(float), expected.astype(float), rtol, atol, equal_nan=True
    )


def outcome(case):
    graph, (inputs, expected) = case.model.graph, case.data_sets[0]
    varying = 2 if re.fullmatch(BINARY, graph.node[0].op_type) else 1
    for value, array in list(zip(graph.input, inputs, strict=True))[varying:]:
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), value.name))
    try:
        if torch_mlir_passes.lower(
            model.load(case.model.SerializeToString(), Request(None, {}, []))
        ):
            return "does not lower"
        flags = dict.fromkeys(["narrow_f64", "narrow_i64", "legalize", "expand_pow"], True)
        correct_nearest_resizes(lowered := load(MODULE, **flags))
        outputs = run(lowered, *inputs[:varying])
    except Refusal:
        return "does not lower"
    except TranslationError:
        return "refused"
    return "right" if all(map(is_close, outputs, expected)) else "WRONG"


def in_a_child(case):
    """A fork is much faster than the process that a translation starts."""
    if not (child := os.fork()):
        signal.setitimer(signal.ITIMER_PROF, 20)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        try:
            os._exit(OUTCOMES.index(outcome(case)))
        finally:
            os._exit(len(OUTCOMES))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return dict(enumerate(OUTCOMES)).get(status, "crashes the lowering")


def main(pattern=""):
    warnings.simplefilter("ignore")
    counts, seen, status = Counter(), Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for case in collect_testcases(None):
            arrays = [array for side in case.data_sets[0] for array in side]
            if "expanded" in case.name or not re.search(pattern, case.name):
                continue
            seen[kind := case.model.graph.node[0].op_type] += 1
            is_plain = all(isinstance(array, (np.ndarray, np.generic)) for array in arrays)
            if is_plain and seen[kind] <= MOST_OF_A_TYPE.get(kind, seen[kind]):
                counts[result := in_a_child(case)] += 1
                status |= result == "WRONG" and not case.name.startswith(KNOWN_WRONG)
                print(kind, case.name, result, flush=True)
    print(dict(counts))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
