"""The report of `tosa-run --against`."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator

from ..ir.graph import Tensor
from ..support.diagnostics import brief
from .against import Comparison, Pair
from .divergences import divergences
from .pairing import only_converts
from .trace import Trace

_MOST_FIRST, _MOST_LOSSES = 5, 3
_NOTABLE_LOSS = 3.0  # dB


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    first, every = divergences(comparison)
    derived, original = comparison.derived, comparison.original
    unequal = [pair for pair, _ in every if pair.difference.largest]
    yield (
        f"{len(every)} tensors are paired, and {len(every) - len(unequal)} of them are equal"
        f" (signal: {original.graph.origins.file})"
    )
    if shown := [p for p in unequal if p in first or not _repeats_operand(comparison, p)]:
        yield ""
        yield from _table(comparison, shown)
    if first:
        yield from ("", "the models first differ at:")
    for pair in first[:_MOST_FIRST]:
        yield f"  {_located(derived, pair.derived)}"
        yield f"    against {_located(*_counterpart(comparison, pair))}"
        yield f"    {pair.difference}"
    if len(first) > _MOST_FIRST:
        yield f"  and {len(first) - _MOST_FIRST} more"
    losses = [
        (before - pair.difference.snr, pair)
        for pair, before in every
        if before < math.inf and not pair.difference.matches and pair not in first
    ]
    losses = sorted((loss for loss in losses if loss[0] > _NOTABLE_LOSS), key=lambda x: -x[0])
    if losses:
        yield from ("", "the ratio falls most at:")
    for loss, pair in losses[:_MOST_LOSSES]:
        located = _located(*_counterpart(comparison, pair))
        yield f"  {located}: by {loss:.1f} dB, to {pair.difference.snr:.1f} dB"
    yield ""
    for port, pair in zip(comparison.model.outputs, comparison.outputs, strict=True):
        yield f"{port} against the other's: {pair.difference}{' (fitted)' * pair.is_fitted}"


def _repeats_operand(comparison: Comparison, pair: Pair) -> bool:
    """A change of layout says nothing new."""
    op = comparison.derived.producer.get(pair.derived)
    if op is None or not op.inputs or op.inputs[0] not in comparison.pairs:
        return False
    return only_converts(op) and op.inputs[0].dtype == pair.derived.dtype


def _counterpart(comparison: Comparison, pair: Pair) -> tuple[Trace, Tensor]:
    """For an operator that computes, the one that computed the values before any transposes."""
    original, tensor = comparison.original, pair.original
    op = comparison.derived.producer.get(pair.derived)
    if op and not only_converts(op):
        while (twin := original.producer.get(tensor)) and only_converts(twin):
            tensor = twin.inputs[0]
    return original, tensor


def _table(comparison: Comparison, pairs: list[Pair]) -> Iterator[str]:
    rows = [("SNR, dB", "largest error", "tensor", "against", "from")]
    for pair in pairs:
        sides = (comparison.derived, pair.derived), _counterpart(comparison, pair)
        ratio = f"{'~' * pair.is_fitted}{pair.difference.snr:.1f}"
        source = _provenance(*sides[1]) or _provenance(*sides[0])
        source = source or os.path.basename(_position(*sides[1]))
        names = _named(*sides[0]), _named(*sides[1])
        rows.append((ratio, f"{pair.difference.largest:.3g}", *names, source))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, ">><<<", widths, strict=True)
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip()
    if any(pair.is_fitted for pair in pairs):
        yield "~: the integers have no known scale, so scales and offsets were fitted"


def _named(trace: Trace, tensor: Tensor) -> str:
    return f"{brief(tensor.name, 40)} ({_source(trace, tensor).removeprefix('tosa.')})"


def _source(trace: Trace, tensor: Tensor) -> str:
    if not (op := trace.producer.get(tensor)):
        return "input"
    return brief(op.attributes["operator_name"], 40) if op.kind == "custom" else f"tosa.{op.kind}"


def _origin(trace: Trace, tensor: Tensor) -> int:
    return trace.producer.get(tensor, trace.graph.main).origin


def _provenance(trace: Trace, tensor: Tensor) -> str:
    """Without the folders of the exporter's source files."""
    provenance = trace.graph.origins.provenance(_origin(trace, tensor)) or ""
    return brief(re.sub(r"(?<!\S)/\S*/(?=[^\s/]+:\d)", "", provenance[:4096]), 200)


def _position(trace: Trace, tensor: Tensor) -> str:
    place = trace.graph.origins.place(_origin(trace, tensor))
    return place.file if place.line is None else f"{place.file}:{place.line}:{place.column}"


def _located(trace: Trace, tensor: Tensor) -> str:
    provenance = _provenance(trace, tensor)
    subject = f"{_source(trace, tensor)} {brief(tensor.name)}"
    return f"{_position(trace, tensor)}: {subject}{f', from {provenance}' if provenance else ''}"
