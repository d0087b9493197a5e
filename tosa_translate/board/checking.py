"""Executes a compiled model in the simulator, and compares it with the graph, bit for bit."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..ethos_u.compiled import CompiledModel
from ..ethos_u.simulator import Simulator
from ..formats.ports import converted, input_ports, quantized
from ..formats.samples import FIRST_SAMPLES, random_samples
from ..interpreter import Interpreter
from ..ir.graph import Graph, Tensor
from ..ir.packing import Array, numpy_dtype
from ..support.diagnostics import TranslationError, brief
from ..support.progress import Progress
from .stores import stores_of

MOST_ITERATIONS = 100_000

_MOST_WORK, _WORK_PER_OPERATOR = 30e6, 3000  # in elements of results, over all runs
_RANDOM_TRIES = 2 * FIRST_SAMPLES


class Run(NamedTuple):
    """What the graph gave. Both lists have the state too."""

    inputs: list[Array]
    outputs: list[Array]


def expected_runs(graph: Graph, samples: Sequence[Sequence[Array]]) -> list[Run]:
    """One after another, from the initial state. Without `samples`, on random inputs."""
    interpreter, runs = Interpreter(graph, max_iterations=MOST_ITERATIONS), list[Run]()
    count, fault = _affordable_runs(graph), None
    given = (_as_integers(graph, sample) for sample in samples) if samples else _random(graph)
    for own in given:
        inputs = _with_state(graph, own, runs[-1].outputs if runs else None)
        try:
            runs.append(Run(inputs, interpreter.run(inputs)))
        except TranslationError as error:
            if samples:
                raise
            fault = error.diagnostics[0]  # not every input need be one that the model is meant for
        if len(runs) == count:
            break
    if fault and not runs:
        help = "random inputs cannot check this model; give real ones with --calibration FILE"
        raise TranslationError([fault._replace(help=help)])
    return runs


def _affordable_runs(graph: Graph) -> int:
    """State shows only in a second run."""
    operators = [op for op in graph.walk() if op.inputs]
    work = sum(_WORK_PER_OPERATOR + t.type.size for op in operators for t in op.outputs)
    least = 2 if graph.state or graph.feedback else 1
    return max(least, min(FIRST_SAMPLES, int(_MOST_WORK / (work + 1))))


def _as_integers(graph: Graph, sample: Sequence[Array]) -> list[Array]:
    def for_input(tensor: Tensor, array: Array) -> Array:
        known = graph.quantization.get(tensor)
        if known and array.dtype.kind not in "biu":
            return quantized(array, known, tensor.dtype)
        return array.astype(numpy_dtype(tensor.dtype))

    return list(map(for_input, graph.inputs, sample))


def _random(graph: Graph) -> Iterator[list[Array]]:
    """Ones are the last resort, since they suit an index, a divisor and a shift."""
    ports = input_ports(graph, ())[: len(graph.inputs) - len(graph.state)]
    ones = [converted(np.ones(port.shape or (), np.int8), port.dtype) for port in ports]
    for sample in itertools.chain(random_samples(graph, ports, 0, _RANDOM_TRIES), [ones]):
        yield [x & 1 if ("input", i) in graph.bool_io else x for i, x in enumerate(sample)]


def _with_state(graph: Graph, own: list[Array], last: Sequence[Array] | None) -> list[Array]:
    inputs = dict(enumerate(own))
    for source, result, initial in stores_of(graph):
        inputs[source] = last[result].reshape(initial.shape) if last else initial
    return list(inputs.values())


def difference(model: CompiledModel, runs: Sequence[Run], progress: Progress) -> str | None:
    """The first that there is. A model that keeps the state has variables in place of it."""
    progress.begin("simulating", len(runs))
    try:
        simulator = Simulator(model, MOST_ITERATIONS)
        for run in runs:
            results = simulator.run(run.inputs[: len(model.inputs)]) + simulator.state
            for placement, got, wanted in zip(
                [*model.outputs, *model.variables], results, run.outputs, strict=True
            ):
                if unequal := _unequal(got, wanted):
                    return f"{unequal} of '{brief(placement.name)}' differ"
            progress.done += 1
    except TranslationError as error:
        return error.diagnostics[0].message
    return None


def _unequal(got: Array, wanted: Array) -> str | None:
    if got.nbytes != wanted.nbytes:
        return "the sizes"
    count = np.count_nonzero(got.reshape(-1).view(wanted.dtype) != wanted.reshape(-1))
    return f"{count:,} of the {wanted.size:,} values" if count else None
