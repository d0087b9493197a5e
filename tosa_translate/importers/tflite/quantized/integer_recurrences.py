"""Layers with state, as TFLite Micro has them. Each gives its output, and then its next state."""

from __future__ import annotations

import math

import numpy as np

from ....formats.tflite import tflite_schema as schema
from ....ops.context import need
from ...tracing import layout
from ...tracing.control import Values
from ...tracing.elementwise import clip
from ...tracing.value import Value
from ..builtins.stateful_layers import LstmInputs, over_time, required, shifted_in, summed_by_unit
from ..encodings import Encoded, Encoding
from . import sigmoids_16
from .fixed_point_functions import shift_down, shift_left
from .rescaling import Multiplier, centered, combined, narrow_product, narrowed, unfolded
from .weighted_layers import dense, ratios_of

_TOTAL = Encoding.single(np.int16, 2**-12)  # of a gate, before its activation
_GATE_SCALE = 2**-15

_MOST_UNITS = 64
"""That are computed together. More would take an NPU more memory, and no less time."""


def _saturated_sum(x: Value, y: Value) -> Value:
    return combined(Value.__add__, x, 1, y, 1, 1)


def _product(gate: Value, other: Value, scale: float, result: Encoded) -> Value:
    ratio = Multiplier.of(_GATE_SCALE * scale / result.scale)
    return narrowed(narrow_product(gate, other), ratio, result.encoding)


def _gate_total(lstm: LstmInputs, gate: int, units: range, x: Value, hidden: Value) -> Value:
    """The two dense layers of a gate round apart."""

    def layer(rows: Encoded, weights: Encoded, bias: Value | None) -> Value:
        own = weights.holding(weights.value.slice(0, units.start, len(units)))
        ratios = np.resize(ratios_of(rows, weights, _TOTAL), units.stop)[units.start :]
        return dense(rows, own, bias, ratios, _TOTAL, {}).reshape(1, -1, len(units))

    bias = required(lstm.biases[gate]).value.slice(0, units.start, len(units))
    from_input = layer(lstm.x.holding(x), required(lstm.input_weights[gate]), bias)
    from_state = layer(lstm.hidden.holding(hidden), required(lstm.recurrent_weights[gate]), None)
    return _saturated_sum(from_input, from_state)


def _step(lstm: LstmInputs, cell_clip: float, units: range, x: Value, state: Values) -> Values:
    """The next state of some units."""
    *totals, candidate = (_gate_total(lstm, gate, units, x, state[0]) for gate in range(4))
    admitted, shown, kept = (sigmoids_16.logistic(total, _TOTAL.scale) for total in totals)
    candidate, scale = sigmoids_16.tanh(candidate, _TOTAL.scale), lstm.memory.scale
    memory = _saturated_sum(
        _product(kept, state[1].slice(-1, units.start, len(units)), scale, lstm.memory),
        _product(admitted, candidate, _GATE_SCALE, lstm.memory),
    )
    if cell_clip > 0:
        limit = int(min(cell_clip / scale, 2**15 - 1))
        memory = clip(memory, -limit, limit)
    squashed = sigmoids_16.tanh(memory, 2.0 ** round(math.log2(scale)))
    return [_product(shown, squashed, _GATE_SCALE, lstm.hidden), memory]


def UNIDIRECTIONAL_SEQUENCE_LSTM(
    *inputs: Encoded | None, activation: int = 0, cell_clip: float = 0, time_major: int = 0
) -> Values:
    lstm = LstmInputs.of(inputs)
    is_plain = lstm.input_weights[0] and not any([lstm.projection, *lstm.peepholes, *lstm.norms])
    need(
        is_plain and activation == schema.TANH,
        "in integers it must have four gates and tanh, and no peephole, projection or layer norm",
    )
    units = range(required(lstm.biases[0]).value.size)
    size = _MOST_UNITS if len(units) % _MOST_UNITS == 0 else len(units)

    def cell(x: Value, state: Values) -> Values:
        parts = [_step(lstm, cell_clip, units[i : i + size], x, state) for i in units[::size]]
        return [layout.concat(each, -1) for each in zip(*parts, strict=True)]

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
    state = required(state)
    ratios = ratios_of(x, feature_weights, state.encoding)
    uncentered = state.encoding._replace(zero_points=np.zeros(1))
    features = dense(x, feature_weights, None, ratios, uncentered, {}).reshape(x.value.shape[0], -1)
    newest = features + state.zero_point if state.zero_point else features
    history = shifted_in(state.value, newest).reshape(newest.shape[0], -1)
    flat_weights = time_weights.holding(time_weights.value.reshape(1, -1))
    steps, weights = map(centered, unfolded(state.holding(history), flat_weights))
    units = newest.shape[1] // rank
    offsets = Value.of(0, np.int32) if bias is None else bias
    reach = summed_by_unit(abs(flat_weights.value.astype(np.int64)), units).bounds[1]
    if (reach << state.value.held.bits) + 2 * max(map(abs, offsets.bounds)) < 2**32:
        total = summed_by_unit(steps * weights, units) + offsets
    else:
        total = _wrapping_sum(steps * weights, offsets, units)
    output = narrowed(total, Multiplier.of(state.scale * time_weights.scale / result.scale), result)
    return [output, history.reshape(*state.value.shape)]


def _wrapping_sum(terms: Value, bias: Value, units: int) -> Value:
    """The kernel's sum may overflow, which TOSA leaves undefined. So halves are summed."""

    def halves(x: Value) -> tuple[Value, Value]:
        high = shift_down(x, 16)
        return high, x - shift_left(high, 16)

    high, low = (
        summed_by_unit(part, units) + offset
        for part, offset in zip(halves(terms), halves(bias), strict=True)
    )
    carry, low = halves(low)
    return shift_left(high + carry, 16) + low
