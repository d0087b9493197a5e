"""Says where an integer graph loses its accuracy, and in what way.

A layer's own error is that of its result, less what its inputs brought along. The gradient tells
how much of it reaches the outputs.
"""

from __future__ import annotations

import enum
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...interpreter import Interpreter
from ...ir.graph import Operator, Tensor
from ...ir.packing import Array
from .encoding import HUGE
from .layers.tabulated import Table
from .lowering import Lowered
from .measuring import Attempt, Bench, decibels_of, noise_and_signal
from .network import Network
from .output_parts import Part
from .plan import Plan
from .sensitivity import Step, float_runner, passes_over, steps_back

_MOST_PASSES, _MOST_COMPARED = 16, 8


class Cause(enum.Enum):
    ROUNDING = enum.auto()  # of a tensor to its steps
    RANGE = enum.auto()  # its values lie outside that of the samples
    INSIDE = enum.auto()  # its layer: the weights, the table, or a narrow copy of an input


class Loss(NamedTuple):
    tensor: Tensor
    cause: Cause
    share: float  # of all losses


def find_losses(bench: Bench, plan: Plan, parts: list[Part], *, held_out: bool) -> list[Loss]:
    """For these parts of the outputs; the greatest first."""
    network, lowered = bench.network, bench.lowered(plan)
    examples = bench.trial.reported if held_out else bench.trial.fitted
    run_floats, interpreter = float_runner(network), Interpreter(lowered.graph, frugal=True)
    sums: dict[tuple[Tensor, Cause], float] = defaultdict(float)
    passes = passes_over(network, examples)
    for index, example in enumerate(passes[:: -(-len(passes) // _MOST_PASSES)]):
        both = _BothRuns(network, plan, lowered)
        both.floats = run_floats(example)
        interpreter.run(bench.integer_inputs(example, plan), both.keep)
        for step in steps_back(network, parts, both.floats, index):
            for cause, amount in both.losses(step).items():
                sums[step.tensor, cause] += amount
    total = sum(amount for amount in sums.values() if amount > 0)
    losses = (Loss(*key, amount / total) for key, amount in sums.items() if amount > 0)
    return sorted(losses, key=lambda loss: -loss.share)


def ratios_by_origin(bench: Bench, attempt: Attempt) -> dict[int, float]:
    """The signal-to-noise ratio of the last result that comes from each place in the model."""
    network, (plan, lowered, _) = bench.network, attempt
    run_floats, interpreter = float_runner(network), Interpreter(lowered.graph, frugal=True)
    last = {layer.op.origin: t for t, layer in network.producers.items() if t in lowered.values}
    powers = {origin: np.zeros(2) for origin in last}
    for example in bench.trial.reported[:_MOST_COMPARED]:
        both = _BothRuns(network, plan, lowered)
        both.floats = run_floats(example)
        interpreter.run(bench.integer_inputs(example, plan), both.keep)
        for origin, tensor in last.items():
            powers[origin] += both.powers(tensor)
    return {at: decibels_of(noise / signal) for at, (noise, signal) in powers.items() if signal}


class _BothRuns:
    """The tensors of the float graph and of the integer one, for one example."""

    def __init__(self, network: Network, plan: Plan, lowered: Lowered) -> None:
        self.network, self.plan = network, plan
        self.stand_ins = {tensor: value.tensor for tensor, value in lowered.values.items()}
        self.floats: dict[Tensor, Array] = {}
        self.integers: dict[Tensor, Array] = {}
        self._wanted = set(self.stand_ins.values())

    def keep(self, _: Operator | None, tensor: Tensor, array: Array) -> None:
        if tensor in self._wanted:
            self.integers[tensor] = array

    def powers(self, tensor: Tensor) -> tuple[float, float]:
        """Values that make no difference later count as the limits at which they saturate."""
        exact = self._exact(tensor)
        if tensor in self.plan.saturating or tensor in self.network.fills:
            exact = exact.clip(*self.plan.encodings[tensor].limits)
        gains = self.plan.gains.get(tensor, 1)
        return noise_and_signal(exact / gains, self._real(tensor) / gains)

    def losses(self, step: Step) -> dict[Cause, float]:
        (tensor, gradient, layer, earlier), plan = step, self.plan
        own = self._weighed(tensor, gradient)
        if isinstance(layer, Table):  # which may be far from linear over its input's error
            own -= self._weighed(tensor, gradient, layer.everywhere(self._real(layer.inputs[0])))
        else:
            own -= sum(self._weighed(*each) for each in earlier)
        clipping = rounding = 0.0
        if not (layer and layer.is_exact_in(plan.encodings)):
            encoding, exact = plan.encodings[tensor], self._exact(tensor)
            rounded = encoding.dequantize(encoding.quantize(exact))
            clipping = self._weighed(tensor, gradient, exact.clip(*encoding.limits))
            rounding = self._weighed(tensor, gradient, rounded) - clipping
        found = {Cause.RANGE: clipping**2, Cause.ROUNDING: rounding**2}
        if layer and layer.loses_inside:  # it rounds other values, so only on average
            found[Cause.INSIDE] = own**2 - clipping**2 - rounding**2
        return found

    def _weighed(self, tensor: Tensor, gradient: Array, stand_in: Array | None = None) -> float:
        """The error of what stands for the tensor, as the outputs see it."""
        real = self._real(tensor) if stand_in is None else stand_in
        error = real / self.plan.gains.get(tensor, 1) - self.floats[tensor].clip(-HUGE, HUGE)
        return float(np.nan_to_num(np.vdot(gradient, error), posinf=0, neginf=0))

    def _exact(self, tensor: Tensor) -> Array:
        return self.floats[tensor] * self.plan.gains.get(tensor, 1)

    def _real(self, tensor: Tensor) -> Array:
        return self.plan.encodings[tensor].dequantize(self._integers(tensor))

    def _integers(self, tensor: Tensor) -> Array:
        """Those that no later operator reads are not in the graph. Of a reshape, others are."""
        if stand_in := self.stand_ins.get(tensor):
            return stand_in.numpy() if stand_in.is_constant else self.integers[stand_in]
        layer = self.network.producers.get(tensor)
        if layer and layer.inputs and layer.inputs[0].type.size == tensor.type.size:
            return self._integers(layer.inputs[0]).reshape(tensor.sizes)
        return self.plan.encodings[tensor].quantize(self._exact(tensor))
