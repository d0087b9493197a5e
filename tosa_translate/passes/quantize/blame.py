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
from .measuring import Bench
from .output_parts import Part
from .plan import Plan
from .sensitivity import Step, float_runner, passes_over, steps_back

_MOST_PASSES = 16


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
    wanted, integers = {value.tensor for value in lowered.values.values()}, dict[Tensor, Array]()
    sums: dict[tuple[Tensor, Cause], float] = defaultdict(float)

    def keep(_: Operator | None, tensor: Tensor, array: Array) -> None:
        if tensor in wanted:
            integers[tensor] = array

    def weighed(tensor: Tensor, gradient: Array, stand_in: Array | None = None) -> float:
        """The error of what stands for the tensor, as the outputs see it."""
        if stand_in is None:
            stand_in = plan.encodings[tensor].dequantize(actual(tensor))
        error = stand_in / plan.gains.get(tensor, 1) - floats[tensor].clip(-HUGE, HUGE)
        return float(np.nan_to_num(np.vdot(gradient, error), posinf=0, neginf=0))

    def actual(tensor: Tensor) -> Array:
        """Integers that no later operator reads are not in the graph. Of a reshape, others are."""
        if tensor in lowered.values:
            stand_in = lowered.values[tensor].tensor
            return stand_in.numpy() if stand_in.is_constant else integers[stand_in]
        layer = network.producers.get(tensor)
        if layer and layer.inputs and layer.inputs[0].type.size == tensor.type.size:
            return actual(layer.inputs[0]).reshape(tensor.sizes)
        return plan.encodings[tensor].quantize(floats[tensor] * plan.gains.get(tensor, 1))

    def add(step: Step) -> None:
        tensor, gradient, _, earlier = step
        encoding, real = plan.encodings[tensor], floats[tensor] * plan.gains.get(tensor, 1)
        if isinstance(step.layer, Table):  # which may be far from linear over its input's error
            argument = step.layer.inputs[0]
            exact = step.layer.everywhere(plan.encodings[argument].dequantize(actual(argument)))
            own = weighed(tensor, gradient) - weighed(tensor, gradient, exact)
        else:
            own = weighed(tensor, gradient) - sum(weighed(*each) for each in earlier)
        clipping = rounding = 0.0
        if not (step.layer and step.layer.is_exact_in(plan.encodings)):
            clipping = weighed(tensor, gradient, real.clip(*encoding.limits))
            rounding = weighed(tensor, gradient, encoding.dequantize(encoding.quantize(real)))
        sums[tensor, Cause.RANGE] += clipping**2
        sums[tensor, Cause.ROUNDING] += (rounding - clipping) ** 2
        if step.layer and step.layer.loses_inside:  # it rounds other values, so only on average
            sums[tensor, Cause.INSIDE] += own**2 - clipping**2 - (rounding - clipping) ** 2

    passes = passes_over(network, examples)
    for index, example in enumerate(passes[:: -(-len(passes) // _MOST_PASSES)]):
        floats = run_floats(example)
        interpreter.run(bench.integer_inputs(example, plan), keep)
        for step in steps_back(network, parts, floats, index):
            add(step)
    total = sum(amount for amount in sums.values() if amount > 0)
    losses = (Loss(*key, amount / total) for key, amount in sums.items() if amount > 0)
    return sorted(losses, key=lambda loss: -loss.share)
