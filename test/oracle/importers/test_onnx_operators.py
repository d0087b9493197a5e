"""Each operator against ONNX Runtime on random nodes, and against ONNX's own tests."""

import os
import re
import zlib
from collections import Counter

import needs
import numpy as np
import onnx
import onnx_operator_tests
import pytest
from onnx_nodes import GENERATORS, Draw
from onnx_runtime import as_in_file, difference, outputs_of_each
from tools import is_available, reference_outputs

from tosa_translate import TranslationError, load, run, translate

NODES = int(os.environ.get("TOSA_TRANSLATE_ONNX_NODES", "20"))
ONE_IN = 5  # so many goes through the reference model too, and another through the optimizer


def disagreement(node, model, inputs, expected, seed):
    try:
        content = translate(model, optimize=seed % ONE_IN == 1)
        graph = load(content)
        arrays = as_in_file(graph, inputs.values())
        results = [run(content, *arrays)]
    except TranslationError as error:
        return str(error)
    if graph.version != "1.0" and not any(
        x.dtype in (np.int64, np.uint32, np.uint64) for x in [*inputs.values(), *expected]
    ):
        return "it needs the draft"
    if is_available("arm") and seed % ONE_IN == 0:
        results.append(reference_outputs(content, arrays))
    pairs = (pair for outputs in results for pair in zip(outputs, expected, strict=True))
    return next(
        filter(None, (difference(*pair, rtol=node.rtol, atol=node.atol) for pair in pairs)), None
    )


@needs.onnxruntime
@pytest.mark.parametrize("op_type", GENERATORS)
def test_random_nodes(op_type):
    """Any input may be a constant, so that folding is tested too."""
    draws = [Draw([zlib.crc32(op_type.encode()), seed]) for seed in range(NODES)]
    nodes = [GENERATORS[op_type](op_type, d) for d in draws]
    jobs = [node.model(lambda d=d: not d.int(0, 3)) for node, d in zip(nodes, draws, strict=True)]
    found, compared = [], 0
    for seed, expected in enumerate(outputs_of_each(jobs)):
        if isinstance(expected, str) or not all(x.size for x in expected):
            continue  # it has no kernel for those types, or the result is empty
        compared += 1
        if problem := disagreement(nodes[seed], *jobs[seed], expected, seed):
            found.append(f"{seed}: {nodes[seed]} of {list(jobs[seed][1])}: {problem}")
    assert not found, f"{len(found)} differ:\n" + "\n".join(found[:4])
    assert compared >= NODES / 3


CORRECTED_SINCE = (
    r"attention_.d_(gqa|.*qk_matmul_(bias|softcap))|l2normalization_axis_0"
    r"|maxunpool_export_with_output_shape"
    r"|qlinearmatmul_.D_int8|resize_downsample_scales_\w+_align_corners"
)
"""Tests of onnx 1.19 that expect other results than those of 1.24."""


def test_onnx_s_own_tests():
    cases = onnx_operator_tests.cases(every=True)
    if tuple(map(int, onnx.__version__.split(".")[:2])) < (1, 24):
        cases = [case for case in cases if not re.search(CORRECTED_SINCE, case.name)]
    outcomes = {case.name: onnx_operator_tests.outcome(case) for case in cases}
    assert [name for name, result in outcomes.items() if result == onnx_operator_tests.WRONG] == []
    assert Counter(outcomes.values())[onnx_operator_tests.RIGHT] >= 0.85 * len(outcomes)
