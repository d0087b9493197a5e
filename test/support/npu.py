"""Sends a model through `--consumer`, Vela and the simulator, and judges the result."""

import tempfile
from pathlib import Path

import comparing
import numpy as np
import vela

from tosa_translate import Runner, TranslationError, load, save, translate

RIGHT, REFUSED, STOPS = "right", "refused", "the simulator stops"


def fault(file, configuration, samples, expected, state=None):
    """How what Vela makes of a .tosa file differs from the expected outputs; or None.

    `configuration` has the arguments of `vela.compile`, with spaces between. `state` is the scales
    file of a graph that has state. Its inputs and outputs have no scales.
    """
    compiled = vela.compile(file, *configuration.split())
    if not compiled.wholly_on_npu:
        return f"Vela fails: {compiled.message}"
    return difference(compiled.file, samples, expected, _as_declared, state)


def _as_declared(outputs, wanted):
    """Vela gives a scalar the shape 1."""
    return ([np.atleast_1d(array) for array in side] for side in (outputs, wanted))


def difference(file, samples, expected, comparable, state=None):
    """Runs Vela's file. `comparable` prepares a sample's outputs and those that it should have."""
    try:
        runner = Runner(file, scales=state, max_iterations=10_000)
        results = [runner.run(*sample) for sample in samples]
    except TranslationError as error:
        return f"{STOPS}: {error.diagnostics[0].message}"
    for outputs, wanted in zip(results, expected, strict=True):
        if found := comparing.difference(*comparable(outputs, wanted)):
            return found
    return None


def outcome(model, configuration, samples, expected, **options):
    """`RIGHT`, `REFUSED` with the reason, or a fault."""
    try:
        graph = load(model, consumer=vela.consumer_of(configuration), **options)
    except TranslationError as error:
        return f"{REFUSED}: {error.diagnostics[0].message}"
    expected = [as_held(graph, "output", arrays) for arrays in expected]
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder, "scales.json") if graph.state else None
        if state:
            graph.quantization.clear()
            save(graph, Path(folder, "model.tosa"), scales=state)
        return fault(translate(graph), configuration, samples, expected, state) or RIGHT


def as_held(graph, side, arrays):
    """Some NPUs have bytes in place of bools."""
    return [x.astype(np.int8) if (side, i) in graph.bool_io else x for i, x in enumerate(arrays)]


def random_inputs(graph, seed=0):
    """Over the whole range of each type, with its two ends."""
    rng, inputs = np.random.default_rng(seed), []
    for tensor in graph.inputs:
        array = rng.integers(*tensor.dtype.range, tensor.shape, endpoint=True)
        array = np.asarray(array).astype(tensor.dtype.numpy)
        if array.size > 4:
            array.flat[rng.choice(array.size, 2, replace=False)] = tensor.dtype.range
        inputs.append(array)
    return inputs
