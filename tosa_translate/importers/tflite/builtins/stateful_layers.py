"""Layers with state, in floats. Each gives its output, and then its next state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from ....formats.tflite import tflite_schema as schema
from ....ops.context import need
from ....support.diagnostics import Refusal
from ...tracing import layout
from ...tracing.control import Values
from ...tracing.elementwise import clip
from ...tracing.matmul import matmul
from ...tracing.recurrent import Activation, Cell, lstm_cell, plain_cell, recur
from ...tracing.reduction import normalize, reduce
from ...tracing.value import Value
from ..encodings import Encoded, Encoding
from .dynamic_range import as_multiplied

_NORM_EPSILON = 1e-8
_GATES = 0, 3, 1, 2
"""Where the file has the input, output, forget and cell gates, which is a cell's order."""

_Input = TypeVar("_Input", Value, Encoded)


class LstmInputs(NamedTuple):
    """Gates are in a cell's order. One that is absent is None."""

    x: Encoded
    input_weights: list[Encoded | None]
    recurrent_weights: list[Encoded | None]
    peepholes: list[Encoded | None]
    biases: list[Encoded | None]
    projection: Encoded | None
    projection_bias: Encoded | None
    hidden: Encoded
    memory: Encoded
    norms: list[Encoded | None]

    @staticmethod
    def of(given: Sequence[Encoded | None]) -> LstmInputs:
        need(20 <= len(given) <= 24, "it must have 20 or 24 inputs")
        inputs = [*given, *[None] * 4]
        x, hidden, memory = (required(inputs[position]) for position in (0, 18, 19))
        own, recurrent, biases, norms = ([inputs[i + g] for g in _GATES] for i in (1, 5, 12, 20))
        peepholes = [inputs[9], inputs[11], inputs[10]]
        return LstmInputs(
            x, own, recurrent, peepholes, biases, inputs[16], inputs[17], hidden, memory, norms
        )


def required(x: _Input | None) -> _Input:
    if x is None:
        raise Refusal("it lacks an input that every such layer has")
    return x


def over_time(cell: Cell, x: Value, state: Values, time_major: int) -> Values:
    """An input of rank 2 is one step. The state keeps the shapes that it has."""
    steps, axis = (x.unsqueeze(0), 0) if x.ndim == 2 else (x, 0 if time_major else 1)
    rows = [each.reshape(steps.shape[1 - axis], -1) for each in state]
    outputs, last = recur(cell, steps, rows, axis=axis)
    outputs = outputs.reshape(steps.shape[axis], steps.shape[1 - axis], -1)
    last = [new.reshape(*old.shape) for new, old in zip(last, state, strict=True)]
    return [outputs.moveaxis(0, axis).reshape(*x.shape[:-1], -1), *last]


def _activation(code: int, result: Encoding) -> Activation:
    return lambda x: x.apply("tanh") if code == schema.TANH else result.activated(x, code)


def _rounding(weights: Encoded, asymmetric: int, exact: bool) -> Callable[[Value], Value]:
    return lambda x: as_multiplied(x, weights, x.shape[-1], asymmetric, exact)


def _by_gate(gates: Sequence[Encoded | None]) -> Values:
    """Without an input gate, the forget gate's weights stand in. They are not used."""
    return [required(gate or gates[2]).real() for gate in gates]


def UNIDIRECTIONAL_SEQUENCE_LSTM(
    *inputs: Encoded | None,
    activation: int = 0,
    cell_clip: float = 0,
    proj_clip: float = 0,
    time_major: int = 0,
    asymmetric: int = 0,
    diagonal_recurrent_tensors: int = 0,
    kernel_type: int = 0,
    result: Encoding,
    exact: bool,
) -> Values:
    need(not kernel_type, "the basic kernel is not supported")
    need(not diagonal_recurrent_tensors, "diagonal recurrent weights are not supported")
    lstm, squash = LstmInputs.of(inputs), _activation(activation, result)
    rounding = _rounding(required(lstm.input_weights[2]), asymmetric, exact)
    own, recurrent = (layout.concat(_by_gate(each), 0).mT for each in lstm[1:3])
    biases, x = _by_gate(lstm.biases), matmul(rounding(lstm.x.value), own)
    gates = lstm_cell(
        recurrent,
        [lambda x: x.apply("sigmoid"), squash, squash],
        _by_gate(lstm.peepholes) if lstm.peepholes[2] else None,
        norms=list(map(_layer_norm, _by_gate(lstm.norms), biases)) if lstm.norms[2] else None,
        without_gate=None if lstm.input_weights[0] else "input",
        limit=cell_clip,
    )

    def cell(x: Value, state: Values) -> Values:
        hidden, memory = gates(x, [rounding(state[0]), state[1]])
        if lstm.projection:
            hidden = matmul(rounding(hidden), lstm.projection.real().mT)
            hidden = hidden + lstm.projection_bias.value if lstm.projection_bias else hidden
            hidden = clip(hidden, -proj_clip, proj_clip) if proj_clip > 0 else hidden
        return [hidden, memory]

    x = x if lstm.norms[2] else x + layout.concat(biases, 0)
    return over_time(cell, x, [lstm.hidden.value, lstm.memory.value], time_major)


LSTM = UNIDIRECTIONAL_SEQUENCE_LSTM


def _layer_norm(weights: Value, bias: Value) -> Activation:
    return lambda x: normalize(x, [-1], _NORM_EPSILON) * weights + bias


def UNIDIRECTIONAL_SEQUENCE_RNN(
    x: Value,
    weights: Encoded,
    recurrent_weights: Encoded,
    bias: Value,
    hidden: Value,
    *,
    activation: int = 0,
    time_major: int = 0,
    asymmetric: int = 0,
    result: Encoding,
    exact: bool,
) -> Values:
    rounding = _rounding(weights, asymmetric, exact)
    cell = plain_cell(recurrent_weights.real().mT, _activation(activation, result))
    x = matmul(rounding(x), weights.real().mT) + bias
    return over_time(lambda x, state: cell(x, [rounding(state[0])]), x, [hidden], time_major)


RNN = UNIDIRECTIONAL_SEQUENCE_RNN


def shifted_in(state: Value, newest: Value) -> Value:
    """An SVDF's state as [batch, filters, time], without its oldest step and with one more."""
    history = state.reshape(*newest.shape, -1)
    return layout.concat([history.slice(2, 1, history.shape[2] - 1), newest.unsqueeze(2)], 2)


def summed_by_unit(terms: Value, units: int) -> Value:
    """Over the time, and over the filters of each unit, which lie side by side."""
    return reduce("sum", terms.reshape(terms.shape[0], units, -1), [2]).squeeze(2)


def SVDF(
    x: Value,
    feature_weights: Encoded,
    time_weights: Encoded,
    bias: Value | None = None,
    state: Value | None = None,
    *,
    rank: int,
    activation: int = 0,
    asymmetric: int = 0,
    result: Encoding,
    exact: bool,
) -> Values:
    state = required(state)
    features = matmul(_rounding(feature_weights, asymmetric, exact)(x), feature_weights.real().mT)
    history = shifted_in(state, features)
    total = summed_by_unit(history * time_weights.real(), features.shape[1] // rank)
    output = _activation(activation, result)(total if bias is None else total + bias)
    return [output, history.reshape(*state.shape)]
