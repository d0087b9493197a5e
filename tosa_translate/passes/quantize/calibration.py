"""Runs the float graph once over the samples, and keeps what quantizing needs to know of them."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...formats.samples import IN_MEMORY, read_samples
from ...interpreter import Interpreter
from ...ir.graph import Graph, Operator, Tensor
from ...ir.packing import Array
from ...support.diagnostics import Place, Refusal, brief, failure
from ..translation import Translation
from .layers.base import Layer, is_float, shape_of
from .layers.convolution import Convolution
from .layers.layout import Clamp
from .partition import refuse
from .patches import PatchStatistics, has_small_patches
from .ranges import Extremes
from .scales import Scales

_ENOUGH_SAMPLES = 8

# The accuracy is measured on samples that are kept in memory, and run once more.
_MOST_KEPT, _LEAST_KEPT = 64, 4
_MOST_KEPT_ELEMENTS = 2**23
_MOST_KEPT_PRODUCTS = 8e9


class Example(NamedTuple):
    inputs: list[Array]
    outputs: list[Array]  # of the float graph


class Calibration(NamedTuple):
    extremes: dict[Tensor, Extremes]
    examples: list[Example]  # spread evenly over the samples
    sample_count: int


def calibrate(
    job: Translation, layers: Sequence[Layer], scales: Scales, given: set[Tensor]
) -> Calibration:
    """Sets the `patches` of the convolutions, but for those whose weights are `given`."""
    graph = job.graph
    samples = read_samples(job.options.calibration, graph.inputs, job.input_names)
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
    examples: list[Example] = []
    count, stride, varies = 0, 1, False
    job.progress.begin("calibrating", samples.count or 0)
    for inputs in samples:
        _check_finite(job, inputs, count)
        outputs = interpreter.run(inputs, observe)
        if examples and not varies:
            varies = not all(map(np.array_equal, inputs, examples[0].inputs))
        if count % stride == 0 and len(examples) == room:
            examples, stride = examples[::2], 2 * stride
        if count % stride == 0:  # an iterator may fill one array again and again
            examples.append(Example(*([np.array(a) for a in side] for side in (inputs, outputs))))
        job.progress.done = count = count + 1
    if graph.inputs and (count < _ENOUGH_SAMPLES or not varies):
        found = f"the {count} samples are all the same" if not varies else f"{count} samples"
        message = f"{found if count > 1 else '1 sample'}: too few to show the ranges of the values"
        help = "give 32 or more real inputs, as varied as those that the model will see"
        job.report.warning(graph.main.origin, message, help)
    return Calibration(extremes, examples, count)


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


def _check_finite(job: Translation, inputs: Sequence[Array], index: int) -> None:
    """Only -inf passes, for that is how an attention mask is written."""
    for position, (tensor, values) in enumerate(zip(job.graph.inputs, inputs, strict=True)):
        if is_float(tensor) and not (peak := float(values.max())) < math.inf:
            source = job.options.calibration
            paths = source if isinstance(source, (list, tuple)) else [source]
            path = paths[position if len(paths) == len(inputs) else 0]
            file = os.fspath(path) if isinstance(path, (str, os.PathLike)) else IN_MEMORY
            what = "NaN" if math.isnan(peak) else "infinity"
            message = f"sample {index} has {what} in input {position} ({brief(tensor.name)})"
            raise failure(Place(file), message, "leave that sample out, or mend what made it")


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
