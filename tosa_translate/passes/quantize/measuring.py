"""Lowers a plan, and compares what the integer graph computes with the float outputs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...interpreter import Interpreter
from ...ir.graph import Graph, Tensor
from ...ir.packing import Array
from ...ir.uses import sigmoid_outputs
from ...support.progress import Progress
from ...targets.preferences import Preferences
from .biases import correct_bias
from .calibration import Statistics
from .emitter import Rounded
from .encoding import HUGE
from .layers.base import is_float
from .lowering import Lowered, lower
from .network import Network
from .output_parts import Part
from .plan import Plan
from .segments import run_together
from .trial import Example, Trial

_UNEQUAL_PER_NOISE = 5
"""For integers and bools, 5% of unequal values count as 20 dB, and half of them as 10 dB."""
_FEW, _DRAWS = 4, 256


class Score(NamedTuple):
    """Of one part of an output."""

    part: Part
    decibels: float
    equal: float | None = None  # the share of the values, if they are no floats
    spread: float = 0.0  # by so many dB a few samples come out lower, one time in ten

    @property
    def figure(self) -> str:
        return f"{self.decibels:.1f} dB" if self.equal is None else f"{self.equal:.1%} equal"


class Attempt(NamedTuple):
    plan: Plan
    lowered: Lowered
    scores: list[Score]  # on the samples that it was fitted to

    @property
    def decibels(self) -> float:
        return worst(self.scores)


def worst(scores: Sequence[Score]) -> float:
    return min((score.decibels for score in scores), default=math.inf)


def decibels_of(share: float) -> float:
    return -10 * math.log10(share) + 0.0 if share else math.inf


def share_of(decibels: float) -> float:
    return float(np.power(10.0, -decibels / 10))


def noise_and_signal(expected: Array, actual: Array) -> tuple[float, float]:
    """The power of each."""
    wanted = np.clip(expected.astype(np.float64), -HUGE, HUGE)
    return float(np.square(actual - wanted).sum()), float(np.square(wanted).sum())


def _shares(powers: Array) -> Array:
    noise, signal = powers[..., 0], powers[..., 1]
    return np.where(signal > 0, noise / signal, noise > 0)


class Bench:
    """Tries plans on the examples."""

    def __init__(
        self,
        network: Network,
        statistics: Statistics,
        trial: Trial,
        parts: Sequence[Part],
        preferences: Preferences,
        progress: Progress,
    ) -> None:
        self.network, self.statistics, self.trial = network, statistics, trial
        variables = {each.output for each in network.carried if each.variable}
        self.parts = [part for part in parts if part.output not in variables]  # that users see
        self.preferences, self.progress = preferences, progress
        self._rounded = Rounded()
        self._sigmoids = sigmoid_outputs(network.graph)

    def lowered(self, plan: Plan) -> Lowered:
        """With the biases as they are in the model."""
        arguments = self.statistics, self._rounded, self.preferences, self.progress
        return lower(self.network, plan, *arguments)

    def attempt(self, plan: Plan) -> Attempt:
        lowered, examples = self.lowered(plan), self.trial.fitted
        self.progress.begin("measuring")
        samples = [self.integer_inputs(example, plan) for example in examples]
        correct = partial(correct_bias, lowered.readings, examples)
        outputs = run_together(lowered.graph, samples, correct)
        if self.network.carried:
            outputs = self._fed_back(plan, lowered.graph, examples)
        return Attempt(plan, lowered, self._scores(plan, examples, outputs))

    def reported(self, attempt: Attempt) -> list[Score]:
        """On the samples that were held out, if any were."""
        (plan, lowered, scores), examples = attempt, self.trial.reported
        if not self.trial.holds_out:
            return scores
        if self.network.carried:
            return self._scores(plan, examples, self._fed_back(plan, lowered.graph, examples))
        samples = [self.integer_inputs(example, plan) for example in examples]
        return self._scores(plan, examples, run_together(lowered.graph, samples))

    def integer_inputs(self, example: Example, plan: Plan) -> list[Array]:
        return [
            plan.encodings[t].quantize(values * plan.gains.get(t, 1)) if is_float(t) else values
            for t, values in zip(self.network.graph.inputs, example.inputs, strict=True)
        ]

    def _fed_back(self, plan: Plan, graph: Graph, wanted: Sequence[Example]) -> list[list[Array]]:
        """All examples run in a row, on the integer graph's own state."""
        interpreter, found, outputs = Interpreter(graph), {}, list[Array]()
        for example in self.trial.examples:
            inputs = self.integer_inputs(example, plan)
            for pair in self.network.carried if outputs else ():
                inputs[pair.input] = outputs[pair.output].reshape(pair.initial.shape)
            found[example.sample] = outputs = interpreter.run(inputs)
        return [found[example.sample] for example in wanted]

    def _scores(
        self, plan: Plan, examples: Sequence[Example], outputs: Sequence[Sequence[Array]]
    ) -> list[Score]:
        scores = []
        for part in self.parts:
            pairs = []
            for example, results in zip(examples, outputs, strict=True):
                counts = part.counted(expected := example.outputs[part.output])
                pairs.append(
                    (expected[counts], self._real(results[part.output][counts], part, plan))
                )
            if is_float(part.tensor):
                powers = np.array([noise_and_signal(*each) for each in pairs])
                scores.append(self._float_score(part, powers))
            else:
                equal = float(np.mean([np.mean(expected == actual) for expected, actual in pairs]))
                scores.append(Score(part, decibels_of((1 - equal) / _UNEQUAL_PER_NOISE), equal))
        return scores

    def _real(self, integers: Array, part: Part, plan: Plan) -> Array:
        tensor: Tensor = self.network.encoded_as(part.output)
        return plan.encodings[tensor].dequantize(integers) if is_float(tensor) else integers

    def _float_score(self, part: Part, powers: Array) -> Score:
        """Neither a few samples with a strong signal raise it, nor many with no error.

        But scores are rightly next to 0 for most samples.
        """
        pooled, median = float(_shares(powers.sum(0))), float(np.median(_shares(powers)))
        is_score = part.tensor in self._sigmoids or part.elements is not None
        decibels = decibels_of(pooled if is_score else max(pooled, median))
        drawn = np.random.default_rng(0).integers(len(powers), size=(_DRAWS, _FEW))
        unlucky = decibels_of(float(np.quantile(_shares(powers[drawn].sum(1)), 0.9)))
        return Score(part, decibels, spread=decibels - unlucky if unlucky < decibels else 0.0)
