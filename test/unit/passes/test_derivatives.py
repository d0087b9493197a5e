"""The gradient that goes back through each kind of layer, against finite differences."""

import numpy as np
import pytest
from float_graphs import COMPOSED, EXACT, SMOOTH, float_graph

from tosa_translate import load
from tosa_translate.passes.quantize.canonical import canonicalize
from tosa_translate.passes.quantize.output_parts import Part
from tosa_translate.passes.quantize.partition import partition
from tosa_translate.passes.quantize.sensitivity import float_runner, steps_back
from tosa_translate.passes.quantize.trial import Example
from tosa_translate.support.diagnostics import Report
from tosa_translate.targets.preferences import Preferences

# For these, only the size of the gradient is meant to be right.
ROUGH = {"avg_pool2d", "bilinear", "varying_weights", "half_precision", "choice", "root"}
CASES = {name: case for name, case in (EXACT | SMOOTH | COMPOSED).items() if name not in ROUGH}
STEP = 1e-3


@pytest.mark.parametrize("name", CASES)
def test_gradient(name):
    graph = load(float_graph(CASES[name]), expand_pow=True, optimize=True, fast_math=True)
    network = partition(graph, canonicalize(graph, Preferences(), Report()))
    run, (output,), random = float_runner(network), graph.outputs, np.random.default_rng(1)
    inputs = [random.normal(size=tensor.shape).astype(np.float32) for tensor in graph.inputs]
    with np.errstate(all="ignore"):
        values = run(Example(inputs, [], 0, {}))
        steps = steps_back(network, [Part(0, output, 1)], values, 0)
        gradients = {step.tensor: step.gradient for step in steps}

    def along(step):
        moved = [values[tensor] + step * np.sign(gradients[tensor]) for tensor in graph.inputs]
        result = run(Example([x.astype(np.float32) for x in moved], [], 0, {}))[output]
        return np.vdot(result.astype(np.float64), gradients[output])

    expected = sum(np.abs(gradients[tensor]).sum() for tensor in graph.inputs)
    assert (along(STEP) - along(-STEP)) / (2 * STEP) == pytest.approx(expected, rel=0.05)
