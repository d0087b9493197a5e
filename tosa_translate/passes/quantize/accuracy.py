"""Says what quantizing cost, by running the integer graph beside the float one."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ...interpreter import Interpreter
from ...ir.graph import Graph, Operator, Tensor
from ...ir.packing import Array
from ...support.diagnostics import brief
from ..edit import subject
from ..translation import Translation
from .calibration import Calibration, Example
from .encoding import HUGE, Encoding, Value
from .layers.base import Layer, is_float
from .scales import Scales

POOR_DB = 20.0
_BLAMED = 3
_EXAMPLES_FOR_BLAME = 8


class Noise:
    """The error of many arrays, against the signal in them."""

    def __init__(self) -> None:
        self.signal = self.error = 0.0
        self.equal = self.size = 0

    def add(self, expected: Array, actual: Array) -> None:
        expected = np.clip(expected.astype(np.float64), -HUGE, HUGE)
        self.signal += float(np.square(expected).sum())
        self.error += float(np.square(actual - expected).sum())
        self.equal += int(np.count_nonzero(actual == expected))
        self.size += expected.size

    @property
    def share(self) -> float:
        return self.error / self.signal if self.signal else float(self.error > 0)

    @property
    def decibels(self) -> float:
        return -10 * math.log10(self.share) if self.share else math.inf


def _encoding(port: Tensor, graph: Graph) -> Encoding:
    return Encoding(port.dtype, *graph.quantization[port][:2])


def _integer_inputs(example: Example, floats: Graph, integers: Graph) -> list[Array]:
    return [
        _encoding(port, integers).quantize(values) if is_float(old) else values
        for old, port, values in zip(floats.inputs, integers.inputs, example.inputs, strict=True)
    ]


def report_accuracy(
    job: Translation,
    integers: Graph,
    calibration: Calibration,
    values: Mapping[Tensor, Value],
    scales: Scales,
) -> None:
    """`job.graph` is still the float graph, and `values` stand for its tensors in `integers`."""
    floats, examples = job.graph, calibration.examples
    noises, interpreter = [Noise() for _ in floats.outputs], Interpreter(integers)
    job.progress.begin("measuring", len(examples))
    for example in examples:
        results = interpreter.run(_integer_inputs(example, floats, integers))
        for index, (port, result) in enumerate(zip(integers.outputs, results, strict=True)):
            is_scaled = is_float(floats.outputs[index])
            actual = _encoding(port, integers).dequantize(result) if is_scaled else result
            noises[index].add(example.outputs[index], actual)
        job.progress.done += 1
    del interpreter  # it holds all weights, and a poor result needs two more

    total = calibration.sample_count
    used = f"{len(examples)} of the {total}" if len(examples) < total else f"the {total}"
    lines = [
        f"quantized to {job.options.quantize}; against float, on {used} sample{'s' * (total > 1)}:"
    ]
    poor = []
    for port, noise in zip(floats.outputs, noises, strict=True):
        name = brief(port.name)
        if is_float(port):
            lines.append(f"  {name}: signal-to-noise ratio {noise.decibels:.1f} dB")
            poor += [f"{noise.decibels:.1f} dB for {name}"] * (noise.decibels < POOR_DB)
        else:
            lines.append(f"  {name}: {noise.equal / noise.size:.1%} of the values are equal")
    job.report.remark("\n".join(lines))
    if poor:
        layered = _noise_of_each(floats, integers, examples[:_EXAMPLES_FOR_BLAME], values, scales)
        _warn(job, poor, layered, scales)


def _noise_of_each(
    floats: Graph,
    integers: Graph,
    examples: Sequence[Example],
    values: Mapping[Tensor, Value],
    scales: Scales,
) -> dict[Tensor, Noise]:
    noises = {tensor: Noise() for tensor in values if not scales.saturates(tensor)}
    wanted = {*noises, *(values[tensor].tensor for tensor in noises)}
    seen: dict[Tensor, Array] = {}

    def keep(_: Operator | None, tensor: Tensor, array: Array) -> None:
        if tensor in wanted:
            seen[tensor] = array

    interpreters = Interpreter(floats), Interpreter(integers)
    for example in examples:
        interpreters[0].run(example.inputs, keep)
        interpreters[1].run(_integer_inputs(example, floats, integers), keep)
        for tensor, noise in noises.items():
            stand_in, encoding = values[tensor]
            pair = seen[tensor], encoding.dequantize(seen[stand_in]) / scales.gains.get(tensor, 1)
            user = scales.sole_user(tensor)
            noise.add(*(map(user.significant, pair) if user else pair))
    return noises


def _warn(job: Translation, poor: list[str], noises: dict[Tensor, Noise], scales: Scales) -> None:
    """Names the layers whose results are noisier than their inputs by the most."""
    inherited: dict[Tensor, float] = {t: noises[t].share for t in job.graph.inputs if t in noises}
    losses = [(share, f"the input {brief(t.name)}", t) for t, share in inherited.items()]
    blamed: dict[Tensor, Layer] = {}  # a tensor that is not compared leaves its loss to its user
    for tensor, layer in scales.producers.items():
        before = max((inherited.get(t, 0.0) for t in layer.inputs), default=0.0)
        cause = next((blamed[t] for t in layer.inputs if t in blamed), layer)
        if tensor in noises:
            inherited[tensor] = noises[tensor].share
            losses.append((inherited[tensor] - before, _describe(job, cause, tensor), tensor))
        else:
            inherited[tensor], blamed[tensor] = before, cause
    worst = sorted(losses, key=lambda loss: -loss[0])[:_BLAMED]
    listed = [f"{name} ({noises[t].decibels:.1f} dB)" for loss, name, t in worst if loss > 0]
    message = f"the signal-to-noise ratio is poor: {', '.join(poor)}"
    message += f"; most is lost at {', '.join(listed)}" if listed else ""
    remedies = ["--quantize int16 keeps more"] * (job.options.quantize == "int8")
    remedies += ["check that the samples are typical", "tosa-run --against shows every layer"]
    culprit = scales.producers.get(worst[0][2]) if listed else None
    origin = culprit.op.origin if culprit else job.graph.main.origin
    job.report.warning(origin, message, "; ".join(remedies))


def _describe(job: Translation, layer: Layer, result: Tensor) -> str:
    name = result.name or layer.output.name
    place = job.graph.origins.place(layer.op.origin)
    where = f" on line {place.line}" if place.line else ""
    return f"{subject(layer.op.kind)}{f' {brief(name)}' if name else ''}{where}"
