"""Recurrent layers. A cell takes its input already multiplied by its weights, with the bias."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .control import Values, scan
from .elementwise import clip
from .indexing import take
from .layout import flip, split, split_evenly
from .matmul import matmul
from .value import Value, where

Activation = Callable[[Value], Value]
Cell = Callable[[Value, Values], Values]
"""From one step's input and the state to the next state. Its first part is the step's output."""


def plain_cell(weights: Value, activation: Activation) -> Cell:
    return lambda x, state: [activation(x + matmul(state[0], weights))]


def gru_cell(
    weights: Value, hidden_bias: Value, activations: Sequence[Activation], *, resets_product: bool
) -> Cell:
    """The gates are update, reset and hidden. The reset is of the state, or of its product."""
    gate, candidate = activations
    size = weights.shape[0]
    gate_weights, hidden_weights = split(weights, 1, [2 * size, size])

    def cell(x: Value, state: Values) -> Values:
        (hidden,), (for_gates, for_hidden) = state, split(x, 1, [2 * size, size])
        update, reset = split_evenly(gate(for_gates + matmul(hidden, gate_weights)), 1, 2)
        if resets_product:
            recurrence = reset * (matmul(hidden, hidden_weights) + hidden_bias)
        else:
            recurrence = matmul(reset * hidden, hidden_weights) + hidden_bias
        return [(1 - update) * candidate(for_hidden + recurrence) + update * hidden]

    return cell


def lstm_cell(
    weights: Value,
    activations: Sequence[Activation],
    peepholes: Sequence[Value] | None = None,
    *,
    norms: Sequence[Activation] | None = None,
    without_gate: str | None = None,
    limit: float = 0,
) -> Cell:
    """The gates are input, output, forget and cell. The first three may look at the memory.

    Each gate may have a norm. The "input" or the "forget" gate may be 1 less the other. With a
    limit, the memory is clipped to it.
    """
    gate, candidate, output = activations

    def cell(x: Value, state: Values) -> Values:
        hidden, memory = state
        totals = split_evenly(x + matmul(hidden, weights), 1, 4)

        def total(index: int, memory: Value) -> Value:
            own = totals[index]
            if peepholes and index < len(peepholes):
                own = own + peepholes[index] * memory
            return norms[index](own) if norms else own

        def opening(index: int, memory: Value) -> Value:
            return gate(total(index, memory))

        admitted = opening(0, memory)
        kept = 1 - admitted if without_gate == "forget" else opening(2, memory)
        admitted = 1 - kept if without_gate == "input" else admitted
        memory = kept * memory + admitted * candidate(total(3, memory))
        memory = clip(memory, -limit, limit) if limit > 0 else memory
        return [opening(1, memory) * output(memory), memory]

    return cell


def recur(
    cell: Cell,
    x: Value,
    state: Values,
    lengths: Value | None = None,
    *,
    reverse: bool = False,
    axis: int = 0,
) -> tuple[Value, Values]:
    """Over the steps along that axis: all outputs, with the steps first, and the last state.

    Past a sequence's length the state stays as it is, and the output is 0.
    """
    count = x.shape[axis]

    def step(trip: Value, state: Values) -> tuple[Values, Values]:
        time = count - 1 - trip if reverse else trip
        new = cell(take(x, time, axis), state)
        if lengths is None:
            return new, new[:1]
        is_running = (lengths > time.astype(lengths.dtype)).unsqueeze(1)
        kept = [where(is_running, after, before) for after, before in zip(new, state, strict=True)]
        return kept, [where(is_running, new[0], 0)]

    state, (outputs,) = scan(step, state, count)
    return flip(outputs, 0) if reverse else outputs, state
