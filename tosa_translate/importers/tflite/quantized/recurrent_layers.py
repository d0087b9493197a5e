"""Layers with state, as TFLite Micro has them. Each gives its output, and then its next state."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ....formats.tflite import schema
from ....ops.context import need
from ...tracing import layout
from ...tracing.control import Values
from ...tracing.elementwise import clip
from ...tracing.value import Value
from ..builtins.recurrent_layers import LstmInputs, over_time, shifted_in, summed_by_unit
from ..encodings import Encoded, Encoding
from .arithmetic import MUL
from .fixed_point import shift_down, shift_left
from .rescaling import ONE, Multiplier, centered, narrowed, rescale, unfolded
from .sigmoids import logistic_of_16_bits, tanh_of_16_bits
from .weighted import dense, ratios_of

_TOTAL = Encoding.single(np.int16, 2**-12)  # of a gate, before its activation
_GATE = Encoding.single(np.int16, 2**-15)


def _all_gates(
    x: Encoded, weights: Sequence[Encoded | None], bias: Value | None
) -> Callable[[Value], Value]:
    """One dense layer, with a scale for each gate."""
    gates = [gate for gate in weights if gate]
    ratios = [ratios_of(x, gate, _TOTAL) for gate in gates]
    by_unit = np.concatenate([np.resize(each, gates[0].value.shape[0]) for each in ratios])
    joined = gates[0].holding(layout.concat([gate.value for gate in gates], 0))
    return lambda step: dense(x.holding(step), joined, bias, by_unit, _TOTAL, {}).reshape(
        step.shape[0], -1
    )


def _saturated_sum(x: Value, y: Value) -> Value:
    return rescale(rescale(x, ONE) + rescale(y, ONE), ONE, np.int16)


def UNIDIRECTIONAL_SEQUENCE_LSTM(
    *inputs: Encoded | None, activation: int = 0, cell_clip: float = 0, time_major: int = 0
) -> Values:
    lstm = LstmInputs.of(inputs)
    is_plain = lstm.input_weights[0] and not any([lstm.projection, *lstm.peepholes, *lstm.norms])
    need(
        is_plain and activation == schema.TANH,
        "in integers it must have four gates and tanh, and no peephole, projection or layer norm",
    )
    bias = layout.concat([gate.value for gate in lstm.biases if gate], 0)
    from_input = _all_gates(lstm.x, lstm.input_weights, bias)
    from_state = _all_gates(lstm.hidden, lstm.recurrent_weights, None)
    memory_scale, size = lstm.memory.scale, bias.size // 4
    limit = int(min(cell_clip / memory_scale, 2**15 - 1))

    def product(gate: Value, other: Encoded, result: Encoded) -> Value:
        return MUL(Encoded(gate, _GATE), other, result=result.encoding)

    def cell(x: Value, state: Values) -> Values:
        totals = _saturated_sum(from_input(x), from_state(state[0]))
        openings, candidate = layout.split(totals, 1, [3 * size, size])
        admitted, shown, kept = layout.split_evenly(logistic_of_16_bits(openings, 2**-12), 1, 3)
        candidate = tanh_of_16_bits(candidate, 2**-12)
        memory = _saturated_sum(
            product(kept, lstm.memory.holding(state[1]), lstm.memory),
            product(admitted, Encoded(candidate, _GATE), lstm.memory),
        )
        memory = clip(memory, -limit, limit) if cell_clip > 0 and limit < 2**15 else memory
        squashed = tanh_of_16_bits(memory, 2.0 ** round(math.log2(memory_scale)))
        return [product(shown, Encoded(squashed, _GATE), lstm.hidden), memory]

    return over_time(cell, lstm.x.value, [lstm.hidden.value, lstm.memory.value], time_major)


def SVDF(
    x: Encoded,
    feature_weights: Encoded,
    time_weights: Encoded,
    bias: Value | None = None,
    state: Encoded | None = None,
    *,
    rank: int,
    activation: int = 0,
    result: Encoding,
) -> Values:
    """The kernel has no activation but its saturation. The state's zero point is added after it."""
    assert state is not None
    ratios = ratios_of(x, feature_weights, state.encoding)
    uncentered = state.encoding._replace(zero_points=np.zeros(1))
    features = dense(x, feature_weights, None, ratios, uncentered, {}).reshape(x.value.shape[0], -1)
    history = shifted_in(state.value, features + state.zero_point if state.zero_point else features)
    steps, weights = map(centered, unfolded(state.holding(history), time_weights))
    offsets = Value.of(0, np.int32) if bias is None else bias
    reach = summed_by_unit(abs(time_weights.value.astype(np.int64)).unsqueeze(0), rank).bounds[1]
    if (reach << state.value.held.bits) + 2 * max(map(abs, offsets.bounds)) < 2**32:
        total = summed_by_unit(steps * weights, rank) + offsets
    else:
        total = _wrapping_sum(steps * weights, offsets, rank)
    output = narrowed(total, Multiplier.of(state.scale * time_weights.scale / result.scale), result)
    return [output, history.reshape(*state.value.shape)]


def _wrapping_sum(terms: Value, bias: Value, rank: int) -> Value:
    """The kernel's sum may overflow, which TOSA leaves undefined. So halves are summed."""

    def halves(x: Value) -> tuple[Value, Value]:
        high = shift_down(x, 16)
        return high, x - shift_left(high, 16)

    high, low = (
        summed_by_unit(part, rank) + offset
        for part, offset in zip(halves(terms), halves(bias), strict=True)
    )
    carry, low = halves(low)
    return shift_left(high + carry, 16) + low
