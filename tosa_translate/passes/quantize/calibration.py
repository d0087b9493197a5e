"""Runs the float graph once over the samples, and keeps what quantizing needs to know of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...formats.ports import converted, dequantized, input_ports, ports_of
from ...formats.samples import Normalization, SampleReader, random_samples
from ...interpreter import Interpreter
from ...ir.graph import Graph, Operator, Tensor
from ...ir.packing import Array
from ...support.diagnostics import NOWHERE, Refusal, brief
from ..translation import Translation
from .layers.base import Layer, is_float, shape_of
from .layers.convolution import Convolution
from .layers.layout import Clamp
from .partition import refuse
from .patches import PatchStatistics, has_small_patches
from .ranges import Extremes
from .scales import Scales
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


class Calibration(NamedTuple):
    extremes: dict[Tensor, Extremes]
    trial: Trial


def calibrate(
    job: Translation, layers: Sequence[Layer], scales: Scales, given: set[Tensor]
) -> Calibration:
    """Sets the `patches` of the convolutions, but for those whose weights are `given`."""
    graph = job.graph
    ports = input_ports(graph, job.input_names)
    outputs = ports_of(graph.outputs, "out", job.output_names)
    normalization = Normalization.of(job.options.mean, job.options.std)
    reader = SampleReader(ports, outputs, normalization, job.head)
    samples = reader.read(job.options.calibration)
    watched = scales.to_observe() + [layer.output for layer in layers if isinstance(layer, Clamp)]
    extremes = {tensor: Extremes(shape_of(tensor)) for tensor in watched}
    patches = _attach_patch_statistics(layers, given)

    def observe(op: Operator | None, tensor: Tensor, values: Array) -> None:
        for statistics in patches.get(tensor, ()):
            statistics.add(values)
        if tensor in extremes:
            user = scales.sole_user(tensor)
            if not extremes[tensor].add(user.significant(values) if user else values) and op:
                refuse(job, op, Refusal(f"it gives NaN for sample {count}", "check the samples"))
                job.report.stop_on_errors()

    interpreter, room = Interpreter(graph), _room_for_examples(graph)
    survey = Survey(graph, ports)
    examples: list[Example] = []
    count, stride = 0, 1
    job.progress.begin("calibrating", samples.count or 0)
    for inputs in samples:
        survey.add(inputs, samples.files)
        results = interpreter.run(inputs, observe)
        if count % stride == 0 and len(examples) == room:
            examples, stride = examples[::2], 2 * stride
        if count % stride == 0:  # an iterator may fill one array again and again
            examples.append(Example([np.array(array) for array in inputs], results, count))
        job.progress.done = count = count + 1
    for warning in reader.warnings.values():
        job.report.warning(NOWHERE, f"{brief(warning.file)}: {warning.message}", warning.help)
    survey.check(job.report)
    unused = dict.fromkeys(key for part in samples.parts for key in part.unused)
    job.report.remark(survey.description(list(unused)))
    outliers = {outlier.sample for outlier in survey.outliers}
    typical = [example for example in examples if example.sample not in outliers]
    return Calibration(extremes, Trial(typical, count, survey.outliers))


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


def _attach_patch_statistics(
    layers: Sequence[Layer], given: set[Tensor]
) -> dict[Tensor, list[PatchStatistics]]:
    """Gives those to which each tensor contributes. Like uses of the same weights share theirs."""
    shared: dict[Hashable, PatchStatistics] = {}
    found = defaultdict(list)
    for layer in layers:
        if not isinstance(layer, Convolution):
            continue
        op, (source, weights, *_) = layer.op, layer.op.inputs
        if weights not in given and has_small_patches(op):
            key = op.kind, weights, source.shape, *op.attributes.values()
            layer.patches = shared[key] = shared.get(key) or PatchStatistics(op)
            layer.patches.convolutions += 1
            found[source].append(layer.patches)
    return found


def _room_for_examples(graph: Graph) -> int:
    """An even number."""
    products = sum(
        op.outputs[0].type.size * op.inputs[1].type.size // shape_of(op.outputs[0])[-1]
        for op in graph.operators
        if op.kind.traits.convolution
    )
    elements = sum(tensor.type.size for tensor in graph.inputs + graph.outputs)
    room = min(_MOST_KEPT_PRODUCTS / (products + 1), _MOST_KEPT_ELEMENTS / (elements + 1))
    return max(_LEAST_KEPT, min(_MOST_KEPT, int(room))) // 2 * 2
