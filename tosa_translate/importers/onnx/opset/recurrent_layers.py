"""RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ....ops.context import need
from ....support.diagnostics import brief
from ...tracing import real_functions as real
from ...tracing.elementwise import clip
from ...tracing.layout import pad, split, split_evenly, stack, zero_biases
from ...tracing.matmul import matmul
from ...tracing.recurrent import Activation, Cell, gru_cell, lstm_cell, plain_cell, recur
from ...tracing.value import Value, where

_ACTIVATIONS: dict[str, tuple[Callable[..., Value], tuple[float, ...]]] = {
    "relu": (real.relu, ()),
    "tanh": (lambda x: x.apply("tanh"), ()),
    "sigmoid": (lambda x: x.apply("sigmoid"), ()),
    "softsign": (real.softsign, ()),
    "softplus": (real.softplus, ()),
    "leakyrelu": (real.leaky_relu, (0.01,)),
    "thresholdedrelu": (real.thresholded_relu, (1.0,)),
    "elu": (real.elu, (1.0,)),
    "affine": (lambda x, alpha, beta: x * alpha + beta, (1.0, 0.0)),
    "scaledtanh": (lambda x, alpha, beta: (x * beta).apply("tanh") * alpha, (1.0, 1.0)),
    "hardsigmoid": (real.hard_sigmoid, (0.2, 0.5)),
}
"""Those that an attribute can name, with the defaults of their parameters."""


def activation_named(name: str, *parameters: list[float]) -> Activation:
    """It takes as many as it has from the front of the lists, one from each."""
    need(name.lower() in _ACTIVATIONS, f"there is no activation '{brief(name)}'")
    function, defaults = _ACTIVATIONS[name.lower()]
    given = [
        left.pop(0) if left else default
        for left, default in zip(parameters, defaults, strict=False)
    ]
    return lambda x: function(x, *given)


def _clipping(activation: Activation, limit: float | None) -> Activation:
    return activation if limit is None else lambda x: activation(clip(x, -limit, limit))


def _layer(
    make_cell: Callable[[int, list[Activation], Value], tuple[Cell, Value]],
    default_activations: Sequence[str],
    inputs: tuple[Value, Value, Value, Value | None, Value | None],
    initial: Sequence[Value | None],
    *,
    direction: str = "forward",
    layout: int = 0,
    hidden_size: int = 0,  # the recurrent weights say it too, and are never absent
    clip: float | None = None,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
) -> tuple[Value, ...]:
    """`make_cell` gets a direction's index, activations and biases, and gives the input's bias."""
    x, weights, recurrent_weights, biases, lengths = inputs
    size = recurrent_weights.shape[2]
    reversals = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[direction]
    x, each = x.moveaxis(0, 1) if layout else x, len(default_activations)
    parameters = list(activation_alpha), list(activation_beta)
    functions = [
        activation_named(name, *parameters) for name in activations or [*default_activations] * 2
    ]
    if biases is None:
        biases = zero_biases((len(reversals), 2 * weights.shape[1]), x.dtype)
    lengths = None if lengths is None or lengths.number == x.shape[0] else lengths
    outputs, states = [], []
    for index, reverse in enumerate(reversals):
        own = functions[index * each :][:each]
        own[:2] = [_clipping(function, clip) for function in own[:2]]
        cell, bias = make_cell(index, own, biases.at(0, index))
        products = matmul(x, weights.at(0, index).mT)
        zeros = Value.full((x.shape[1], size), 0, x.dtype)
        state = [zeros if given is None else given.at(layout, index) for given in initial]
        totals = products if bias.number == 0 else products + bias
        output, state = recur(cell, totals, state, lengths, reverse=reverse)
        outputs.append(output)
        if lengths is not None:  # an empty sequence leaves zeros, and not the initial state
            state = [where((lengths > 0).unsqueeze(1), part, 0) for part in state]
        states.append(state)
    result = stack(outputs, 1)
    last = [stack(parts, layout) for parts in zip(*states, strict=True)]
    return result.moveaxis(2, 0) if layout else result, *last


def _both(biases: Value) -> Value:
    of_input, of_state = split_evenly(biases, 0, 2)
    return of_input + of_state


def RNN(
    X: Value,
    W: Value,
    R: Value,
    B: Value | None = None,
    sequence_lens: Value | None = None,
    initial_h: Value | None = None,
    **attributes: Any,
) -> tuple[Value, ...]:
    def make_cell(index: int, activations: list[Activation], biases: Value) -> tuple[Cell, Value]:
        return plain_cell(R.at(0, index).mT, *activations), _both(biases)

    return _layer(make_cell, ["Tanh"], (X, W, R, B, sequence_lens), [initial_h], **attributes)


def GRU(
    X: Value,
    W: Value,
    R: Value,
    B: Value | None = None,
    sequence_lens: Value | None = None,
    initial_h: Value | None = None,
    *,
    linear_before_reset: int = 0,
    **attributes: Any,
) -> tuple[Value, ...]:
    size = R.shape[2]

    def make_cell(index: int, activations: list[Activation], biases: Value) -> tuple[Cell, Value]:
        of_input, of_gates, of_hidden = split(biases, 0, [3 * size, 2 * size, size])
        cell = gru_cell(
            R.at(0, index).mT, of_hidden, activations, resets_product=bool(linear_before_reset)
        )
        return cell, of_input + pad(of_gates, {0: (0, size)})

    return _layer(
        make_cell, ["Sigmoid", "Tanh"], (X, W, R, B, sequence_lens), [initial_h], **attributes
    )


def LSTM(
    X: Value,
    W: Value,
    R: Value,
    B: Value | None = None,
    sequence_lens: Value | None = None,
    initial_h: Value | None = None,
    initial_c: Value | None = None,
    P: Value | None = None,
    *,
    input_forget: int = 0,
    **attributes: Any,
) -> tuple[Value, ...]:
    def make_cell(index: int, activations: list[Activation], biases: Value) -> tuple[Cell, Value]:
        peepholes = None if P is None else split_evenly(P.at(0, index), 0, 3)
        weights = R.at(0, index).mT
        without_gate = "forget" if input_forget else None
        cell = lstm_cell(weights, activations, peepholes, without_gate=without_gate)
        return cell, _both(biases)

    inputs = X, W, R, B, sequence_lens
    return _layer(
        make_cell, ["Sigmoid", "Tanh", "Tanh"], inputs, [initial_h, initial_c], **attributes
    )
