"""Says what quantizing cost, by running the integer graph beside the float one."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...interpreter import Interpreter
from ...ir.dtypes import I8
from ...ir.graph import Graph, Operator, Tensor
from ...ir.packing import Array
from ...ir.uses import sigmoid_outputs
from ...ops.table import subject
from ...support.diagnostics import Report, brief
from ...support.progress import Progress
from .calibration import Example, Trial
from .encoding import HUGE, Encoding
from .layers.base import Layer, is_float
from .lowering import Lowered
from .network import Network
from .plan import Plan
from .request import Request

POOR_DB = 20.0
LEAST_DB = 10.0
"""Unless --min-snr says otherwise. Below it, integer outputs may be mostly wrong too."""
_LEAST_EQUAL = 0.5
_EVERY_LAYER = "tosa-run --against shows every layer"
_BLAMED = 3
_EXAMPLES_FOR_BLAME = 8


class Noise:
    """The error of many arrays, against the signal in them."""

    def __init__(self) -> None:
        self.signal = self.error = 0.0
        self.equal = self.size = 0
        self._shares: list[float] = []

    def add(self, expected: Array, actual: Array) -> None:
        expected = np.clip(expected.astype(np.float64), -HUGE, HUGE)
        signal, error = float(np.square(expected).sum()), float(np.square(actual - expected).sum())
        self.signal, self.error = self.signal + signal, self.error + error
        self._shares.append(_share(error, signal))
        self.equal += int(np.count_nonzero(actual == expected))
        self.size += expected.size

    @property
    def share(self) -> float:
        return _share(self.error, self.signal)

    @property
    def decibels(self) -> float:
        return _decibels(self.share)

    @property
    def typical_decibels(self) -> float:
        """Neither a few samples with a strong signal raise it, nor many with no error."""
        return _decibels(max(self.share, float(np.median(self._shares))))


def _share(error: float, signal: float) -> float:
    return error / signal if signal else float(error > 0)


def _decibels(share: float) -> float:
    return -10 * math.log10(share) + 0.0 if share else math.inf


def _encoding(tensor: Tensor, graph: Graph) -> Encoding:
    return Encoding(tensor.dtype, *graph.quantization[tensor][:2])


def _integer_inputs(example: Example, floats: Graph, integers: Graph) -> list[Array]:
    return [
        _encoding(tensor, integers).quantize(values) if is_float(old) else values
        for old, tensor, values in zip(floats.inputs, integers.inputs, example.inputs, strict=True)
    ]


def report_accuracy(
    network: Network,
    plan: Plan,
    lowered: Lowered,
    trial: Trial,
    request: Request,
    report: Report,
    progress: Progress,
) -> None:
    floats = network.graph
    noises = _output_noises(floats, lowered.graph, trial.examples, progress)
    least = LEAST_DB if request.min_snr is None else request.min_snr
    lines = [f"quantized to int{request.dtype.bits}; against float, on {_described(trial)}:"]
    sigmoids = sigmoid_outputs(floats)
    poor, failed = list[str](), list[str]()
    for tensor, noise in zip(floats.outputs, noises, strict=True):
        name = brief(tensor.name)
        if is_float(tensor):
            decibels = noise.decibels if tensor in sigmoids else noise.typical_decibels
            lines.append(f"  {name}: signal-to-noise ratio {decibels:.1f} dB")
            if decibels < max(least, POOR_DB):
                (failed if decibels < least else poor).append(f"{decibels:.1f} dB for {name}")
        else:
            equal = noise.equal / noise.size
            lines.append(f"  {name}: {equal:.1%} of the values are equal")
            if equal < _LEAST_EQUAL:
                (failed if least >= LEAST_DB else poor).append(f"{equal:.1%} equal for {name}")
    report.remark("\n".join(lines))
    if poor or failed:
        layered = _noise_of_each(network, plan, lowered, trial.examples[:_EXAMPLES_FOR_BLAME])
        origin, losses = _losses(network, layered)
        remedies = _remedies(request, trial)
        if failed:
            message = f"the quantized model is too far from the float one: {', '.join(failed)}"
            floor = f"the least is {least:g} dB, and a lower --min-snr DB takes the result as it is"
            report.error(origin, message + losses, "; ".join([*remedies, floor]))
        else:
            message = f"the signal-to-noise ratio is poor: {', '.join(poor)}{losses}"
            report.warning(origin, message, "; ".join([*remedies, _EVERY_LAYER]))


def _output_noises(
    floats: Graph, integers: Graph, examples: Sequence[Example], progress: Progress
) -> list[Noise]:
    noises, interpreter = [Noise() for _ in floats.outputs], Interpreter(integers)
    progress.begin("measuring", len(examples))
    for example in examples:
        results = interpreter.run(_integer_inputs(example, floats, integers))
        for index, (tensor, result) in enumerate(zip(integers.outputs, results, strict=True)):
            is_scaled = is_float(floats.outputs[index])
            actual = _encoding(tensor, integers).dequantize(result) if is_scaled else result
            noises[index].add(example.outputs[index], actual)
        progress.done += 1
    return noises


def _described(trial: Trial) -> str:
    count, total = len(trial.examples), trial.sample_count
    if total is None:
        return f"{count} random inputs"
    return f"{f'{count} of ' * (count < total)}the {total} sample{'s' * (total > 1)}"


def _remedies(request: Request, trial: Trial) -> list[str]:
    remedies = [f"leave out the outlier, sample {each.sample}" for each in trial.outliers[:1]]
    remedies += ["--quantize int16 keeps more"] * (request.dtype is I8)
    if trial.sample_count is None:
        return [*remedies, "--calibration FILE measures it on real inputs"]
    return [*remedies, "check that the samples are typical"]


def _noise_of_each(
    network: Network, plan: Plan, lowered: Lowered, examples: Sequence[Example]
) -> dict[Tensor, Noise]:
    floats, (integers, values, _) = network.graph, lowered
    noises = {tensor: Noise() for tensor in values if tensor not in plan.saturating}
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
            pair = seen[tensor], encoding.dequantize(seen[stand_in]) / plan.gains.get(tensor, 1)
            user = network.sole_user(tensor)
            noise.add(*(map(user.significant, pair) if user else pair))
    return noises


def _losses(network: Network, noises: dict[Tensor, Noise]) -> tuple[int, str]:
    """Names the layers whose results are noisier than their inputs by the most, at the first."""
    inherited: dict[Tensor, float] = {
        t: noises[t].share for t in network.graph.inputs if t in noises
    }
    losses = [(share, f"the input {brief(t.name)}", t) for t, share in inherited.items()]
    blamed: dict[Tensor, Layer] = {}  # a tensor that is not compared leaves its loss to its user
    for tensor, layer in network.producers.items():
        before = max((inherited.get(t, 0.0) for t in layer.inputs), default=0.0)
        cause = next((blamed[t] for t in layer.inputs if t in blamed), layer)
        if tensor in noises:
            inherited[tensor] = noises[tensor].share
            losses.append((inherited[tensor] - before, _describe(network, cause, tensor), tensor))
        else:
            inherited[tensor], blamed[tensor] = before, cause
    worst = sorted(losses, key=lambda loss: -loss[0])[:_BLAMED]
    listed = [f"{name} ({noises[t].decibels:.1f} dB)" for loss, name, t in worst if loss > 0]
    culprit = network.producers.get(worst[0][2]) if listed else None
    origin = culprit.op.origin if culprit else network.graph.main.origin
    return origin, f"; most is lost at {', '.join(listed)}" if listed else ""


def _describe(network: Network, layer: Layer, result: Tensor) -> str:
    name = result.name or layer.output.name
    place = network.graph.origins.place(layer.op.origin)
    where = f" on line {place.line}" if place.line else ""
    return f"{subject(layer.op.kind)}{f' {brief(name)}' if name else ''}{where}"
