"""Finds where two models that were compared part."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..ir.graph import Tensor
from .against import Comparison, Pair
from .pairing import only_converts
from .trace import Trace


class Divergence(NamedTuple):
    """A pair, and the worst signal-to-noise ratio among those that it is computed from."""

    pair: Pair
    snr_before: float


def divergences(comparison: Comparison) -> tuple[list[Pair], list[Divergence]]:
    """The first pairs that differ, and every pair with the worst ratio of those before it."""
    derived, first, every = comparison.derived, [], []
    pairs = _credible_pairs(comparison)
    worst: dict[Tensor, float] = {}
    tainted: set[Tensor] = set()
    for tensor in _in_order(derived):
        parents = derived.parents(tensor)
        worst[tensor] = before = min((worst.get(p, math.inf) for p in parents), default=math.inf)
        if not tainted.isdisjoint(parents):
            tainted.add(tensor)
        if pair := pairs.get(tensor):
            worst[tensor] = pair.difference.snr
            every.append(Divergence(pair, before))
            is_clean = tensor not in tainted and not _passes_input_on(comparison, tensor)
            if is_clean and not pair.difference.matches:
                first.append(pair)
                tainted.add(tensor)
    return first, every


def _credible_pairs(comparison: Comparison) -> dict[Tensor, Pair]:
    """A rewrite's own tensor that differs, while all after it agrees, was paired by mistake."""
    names = {tensor.name for tensor in comparison.original.producer}
    ports = {*comparison.derived.graph.inputs, *comparison.derived.graph.outputs}
    pairs, spreads = dict(comparison.pairs), set[Tensor]()
    for tensor in reversed(_in_order(comparison.derived)):
        goes_on = not spreads.isdisjoint(comparison.derived.children(tensor))
        if (pair := pairs.get(tensor)) is None:
            spreads.update([tensor] * goes_on)
        elif not pair.difference.matches:
            if goes_on or tensor.name in names or tensor in ports:
                spreads.add(tensor)
            else:
                del pairs[tensor]
    return pairs


def _passes_input_on(comparison: Comparison, tensor: Tensor) -> bool:
    """The rounding of an integer input happens before any operator."""
    while (op := comparison.derived.producer.get(tensor)) and only_converts(op):
        tensor = op.inputs[0]
    pair = comparison.pairs.get(tensor)
    return op is None and pair is not None and not pair.difference.matches


def _in_order(trace: Trace) -> list[Tensor]:
    """Each tensor after those that it is computed from, and so a region before its results."""
    order, pending = (list(trace.graph.inputs), [(op, False) for op in trace.graph.operators[::-1]])
    while pending:
        op, is_entered = pending.pop()
        if is_entered or not op.regions:
            order += op.outputs
        else:
            inner = [(op, False) for region in op.regions for op in region.operators]
            pending += [(op, True), *inner[::-1]]
    return order
