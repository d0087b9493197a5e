"""Runs the float graph once over the samples, and keeps what quantizing needs to know of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ...formats.ports import converted, dequantized, input_ports
from ...formats.samples import SampleReader, random_samples
from ...interpreter import Interpreter
from ...ir.graph import Graph, Operator, Tensor
from ...ir.packing import Array
from ...ops.window import products_per_result
from ...support.diagnostics import NOWHERE, Refusal, Report, brief
from ...support.progress import Progress
from .layers.base import Unquantizable, is_float
from .layers.layout import Clamp
from .layers.weighted import Convolution
from .network import Network
from .patches import PatchStatistics, has_small_patches
from .ranges import Extremes
from .survey import Outlier, Survey

_ENOUGH_RANDOM = 8

# The accuracy is measured on samples that are kept in memory, and run once more.
_MOST_KEPT, _LEAST_KEPT = 64, 4
_MOST_KEPT_ELEMENTS = 2**23
_MOST_KEPT_PRODUCTS = 8e9


class Example(NamedTuple):
    inputs: list[Array]
    outputs: list[Array]  # of the float graph
    sample: int


class Trial(NamedTuple):
    """What the integer graph is measured on."""

    examples: list[Example]  # spread evenly over the samples, without the outliers
    sample_count: int | None  # None if they are random
    outliers: list[Outlier]


class Statistics(NamedTuple):
    extremes: dict[Tensor, Extremes]
    patches: dict[Operator, PatchStatistics]  # of the convolutions whose weights are to be rounded
    trial: Trial | None


def calibrate(
    network: Network, reader: SampleReader, source: Any, report: Report, progress: Progress
) -> Statistics:
    graph, samples = network.graph, reader.read(source)
    clamped = [layer.output for layer in network.layers if isinstance(layer, Clamp)]
    extremes = {tensor: Extremes(tensor.sizes) for tensor in network.to_observe() + clamped}
    patches = _patch_statistics(network)
    readers = defaultdict(list)
    for convolution, statistics in patches.items():
        readers[convolution.inputs[0]].append(statistics)

    def observe(op: Operator | None, tensor: Tensor, values: Array) -> None:
        for statistics in readers.get(tensor, ()):
            statistics.add(values)
        if tensor in extremes:
            user = network.sole_user(tensor)
            if not extremes[tensor].add(user.significant(values) if user else values) and op:
                refusal = Refusal(f"it gives NaN for sample {count}", "check the samples")
                raise Unquantizable([(op, refusal)])

    interpreter, room = Interpreter(graph), _room_for_examples(graph)
    survey = Survey(graph, reader.inputs)
    examples: list[Example] = []
    count, stride = 0, 1
    progress.begin("calibrating", samples.count or 0)
    for inputs in samples:
        survey.add(inputs, samples.files)
        results = interpreter.run(inputs, observe)
        if count % stride == 0 and len(examples) == room:
            examples, stride = examples[::2], 2 * stride
        if count % stride == 0:  # an iterator may fill one array again and again
            examples.append(Example([np.array(array) for array in inputs], results, count))
        progress.done = count = count + 1
    for warning in reader.warnings.values():
        report.warning(NOWHERE, f"{brief(warning.file)}: {warning.message}", warning.help)
    survey.check(report)
    unused = dict.fromkeys(key for part in samples.parts for key in part.unused)
    report.remark(survey.description(list(unused)))
    outliers = {outlier.sample for outlier in survey.outliers}
    typical = [example for example in examples if example.sample not in outliers]
    return Statistics(extremes, patches, Trial(typical, count, survey.outliers))


def random_trial(graph: Graph, integers: Graph) -> Trial:
    """For a model that has its own scales, and no samples. Floats span their input's range."""
    interpreter, examples = Interpreter(graph), []
    ports = input_ports(integers, ())
    samples = random_samples(graph, ports, 0, min(_ENOUGH_RANDOM, _room_for_examples(graph)))
    for index, sample in enumerate(samples):
        inputs = [
            converted(dequantized(array, integers.quantization[port.tensor]), tensor.dtype)
            if is_float(tensor)
            else array
            for tensor, port, array in zip(graph.inputs, ports, sample, strict=True)
        ]
        examples.append(Example(inputs, interpreter.run(inputs), index))
    return Trial(examples, None, [])


def _patch_statistics(network: Network) -> dict[Operator, PatchStatistics]:
    """Like uses of the same weights share theirs."""
    shared: dict[Hashable, PatchStatistics] = {}
    found = {}
    for op in (layer.op for layer in network.layers if isinstance(layer, Convolution)):
        source, weights = op.inputs[:2]
        if weights not in network.steps and has_small_patches(op):
            key = op.kind, weights, source.shape, *op.attributes.values()
            found[op] = shared[key] = shared.get(key) or PatchStatistics(op)
            found[op].convolutions += 1
    return found


def _room_for_examples(graph: Graph) -> int:
    """An even number."""
    products = sum(
        op.outputs[0].type.size * products_per_result(op)
        for op in graph.operators
        if op.kind.traits.convolution
    )
    elements = sum(tensor.type.size for tensor in graph.inputs + graph.outputs)
    room = min(_MOST_KEPT_PRODUCTS / (products + 1), _MOST_KEPT_ELEMENTS / (elements + 1))
    return max(_LEAST_KEPT, min(_MOST_KEPT, int(room))) // 2 * 2
