"""Runs the float graph once over the samples, and keeps what quantizing needs to know of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...formats.ports import converted, dequantized, input_ports
from ...formats.samples import SampleReader, Samples, random_samples
from ...interpreter import Interpreter
from ...ir.graph import Graph, Operator, Tensor
from ...ir.packing import Array
from ...ops.window import products
from ...support.diagnostics import NOWHERE, Refusal, Report, brief
from ...support.progress import Progress
from .fills import fills_among
from .layers.base import Unquantizable, is_float
from .layers.layout import Clamp
from .layers.weighted import Convolution
from .network import Network
from .patches import PatchStatistics, best_block_size, has_small_patches
from .ranges import Extremes, channel_means
from .survey import Survey
from .trial import Example, Trial

_ENOUGH_RANDOM = 8

# Plans are measured on samples that are kept in memory.
_MOST_KEPT, _ENOUGH_KEPT, _LEAST_KEPT = 64, 16, 4
_MOST_KEPT_ELEMENTS = 2**24
_MOST_KEPT_PRODUCTS = 8e9

_HELD_OUT_EVERY = 4.618
"""No whole number, so that samples which take turns among classes lose some of each."""
_INDISPENSABLE = 2  # times the greatest output so far


class Statistics(NamedTuple):
    extremes: dict[Tensor, Extremes]
    patches: dict[Operator, PatchStatistics]  # of the convolutions whose weights are to be rounded
    adjustable: set[Operator]  # those of them whose weights are their own


NO_STATISTICS = Statistics({}, {}, set())


class _Kept:
    """At most `room` examples: the first ones, or else evenly spread over all that come."""

    def __init__(self, room: int, *, first: bool) -> None:
        self.examples: list[Example] = []
        self._room, self._first, self._count, self._stride = room, first, 0, 1

    def add(self, example: Example) -> None:
        is_full = len(self.examples) == self._room
        if is_full and not self._first and self._count % self._stride == 0:
            self.examples, self._stride = self.examples[::2], 2 * self._stride
        if len(self.examples) < self._room and self._count % self._stride == 0:
            inputs = [
                np.array(array) for array in example.inputs
            ]  # an iterator may fill them again
            self.examples.append(example._replace(inputs=inputs))
        self._count += 1


class _Observer:
    def __init__(self, network: Network) -> None:
        self.network, self.sample = network, 0
        clamped = [layer.output for layer in network.layers if isinstance(layer, Clamp)]
        self.extremes = {t: Extremes(t.sizes) for t in network.to_observe() + clamped}
        self.patches, self.adjustable = _patch_statistics(network)
        self.means: dict[Tensor, Array] = {}  # of the last sample
        self._corrected = {op.inputs[0] for op in self.adjustable}
        self._readers: dict[Tensor, dict[PatchStatistics, None]] = defaultdict(dict)
        for convolution, statistics in self.patches.items():
            self._readers[convolution.inputs[0]][statistics] = None

    def ignore(self, *_: object) -> None:
        """With no observer at all, the interpreter would prepare the graph again."""

    def __call__(self, op: Operator | None, tensor: Tensor, values: Array) -> None:
        for statistics in self._readers.get(tensor, ()):
            statistics.add(values)
        if tensor in self._corrected:
            self.means[tensor] = channel_means(values)
        if not (extremes := self.extremes.get(tensor)):
            return
        user, size = self.network.sole_user(tensor), self.network.fills.get(tensor)
        values = user.significant(values) if user else values
        if size and (fills := fills_among(values, size)) is not None:
            extremes.has_fills |= [(values[fills] < 0).any(), (values[fills] > 0).any()]
            values = np.where(fills, 0, values)
        if not extremes.add(values) and op:
            refusal = Refusal(f"it gives NaN for sample {self.sample}", "check the samples")
            raise Unquantizable([(op, refusal)])


def calibrate(
    network: Network,
    reader: SampleReader,
    samples: Samples,
    report: Report,
    progress: Progress,
    *,
    holds_out: bool = False,
) -> tuple[Statistics, Trial]:
    """State goes from each sample to the next, whatever the samples have for it."""
    graph, carried = network.graph, network.carried
    own = [i for i, port in enumerate(reader.inputs) if port.tensor not in network.fed_back]
    interpreter, observer = Interpreter(graph), _Observer(network)
    survey, room = Survey(graph, [reader.inputs[i] for i in own]), _room_for_examples(graph)
    fitted = _Kept(room, first=bool(carried))
    held_out = fitted if carried else _Kept(max(room // 2, _ENOUGH_KEPT) // 2 * 2, first=False)
    state, count = {each.input: each.initial for each in carried}, 0
    peaks = np.zeros(len(graph.outputs))
    progress.begin("calibrating", samples.count or 0)
    for sample in samples:
        survey.add([sample[i] for i in own], [samples.files[i] for i in own])
        inputs = [state[i] if i in state else sample[i] for i in range(len(graph.inputs))]
        is_held_out = holds_out and (count + 1) % _HELD_OUT_EVERY < 1
        observer.sample, observer.means = count, {}
        if is_held_out:  # unless the ranges cannot do without it
            results = interpreter.run(inputs, observer.ignore)
            is_held_out = not (_peaks(results) > _INDISPENSABLE * peaks).any()
        if not is_held_out:
            results = interpreter.run(inputs, observer)
            peaks = np.maximum(peaks, _peaks(results))
        example = Example(inputs, results, count, observer.means, is_held_out)
        (held_out if is_held_out else fitted).add(example)
        state = {each.input: results[each.output].reshape(each.initial.shape) for each in carried}
        progress.done = count = count + 1
    for statistics in observer.patches.values():
        statistics.flush()
    for warning in reader.warnings.values():
        report.warning(NOWHERE, f"{brief(warning.file)}: {warning.message}", warning.help)
    survey.check(report)
    unused = dict.fromkeys(key for part in samples.parts for key in part.unused)
    report.remark(survey.description(list(unused)))
    examples = fitted.examples + (held_out.examples if held_out is not fitted else [])
    statistics_ = Statistics(observer.extremes, observer.patches, observer.adjustable)
    return statistics_, Trial(examples, count, survey.outliers)


def _peaks(outputs: Sequence[Array]) -> Array:
    return np.array([np.abs(array.astype(np.float32)).max() for array in outputs])


def random_trial(network: Network, integers: Graph) -> Trial:
    """For a model that has its own scales, and no samples. Floats span their input's range."""
    graph = network.graph
    interpreter, examples = Interpreter(graph), list[Example]()
    ports = input_ports(integers, ())
    samples = random_samples(graph, ports, 0, min(_ENOUGH_RANDOM, _room_for_examples(graph)))
    for index, sample in enumerate(samples):
        inputs = [
            converted(dequantized(array, integers.quantization[port.tensor]), tensor.dtype)
            if is_float(tensor)
            else array
            for tensor, port, array in zip(graph.inputs, ports, sample, strict=True)
        ]
        for each in network.carried if examples else ():
            inputs[each.input] = examples[-1].outputs[each.output].reshape(each.initial.shape)
        examples.append(Example(inputs, interpreter.run(inputs), index, {}))
    return Trial(examples, None, [])


def _patch_statistics(network: Network) -> tuple[dict[Operator, PatchStatistics], set[Operator]]:
    """Like uses of the same weights share theirs, and so do like readers of the same input."""
    convolutions = [layer.op for layer in network.layers if isinstance(layer, Convolution)]
    uses = Counter(op.inputs[1] for op in convolutions)
    groups: dict[Hashable, list[Operator]] = defaultdict(list)
    for op in convolutions:
        source, weights = op.inputs[:2]
        if weights not in network.steps and has_small_patches(op):
            common = weights if uses[weights] > 1 else source
            window = weights.sizes[:2] if op.kind == "depthwise_conv2d" else weights.sizes[1:]
            key = op.kind, common, source.shape, window, *op.attributes.values()
            groups[key].append(op)
    size = best_block_size([ops[0] for ops in groups.values()], sum(t.type.size for t in uses))
    found: dict[Operator, PatchStatistics] = {}
    for ops in groups.values():
        found |= dict.fromkeys(ops, PatchStatistics(ops[0], size))
    return found, {op for op in found if uses[op.inputs[1]] == 1}


def _room_for_examples(graph: Graph) -> int:
    """An even number. They go through the graph together, each with about its largest tensor."""
    work = sum(map(products, graph.operators))
    largest = max(
        t.type.size for t in graph.main.own_tensors() if not t.is_constant or t in graph.outputs
    )
    elements = largest + sum(tensor.type.size for tensor in graph.inputs + graph.outputs)
    room = min(
        max(_ENOUGH_KEPT, _MOST_KEPT_PRODUCTS / (work + 1)), _MOST_KEPT_ELEMENTS / (elements + 1)
    )
    return max(_LEAST_KEPT, min(_MOST_KEPT, int(room))) // 2 * 2
