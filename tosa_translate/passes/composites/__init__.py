"""Finds the composites that a graph has spelt out, and spells out those that remain.

No other pass looks for a spelling. ops/composite.py defines the composites.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...build.rewriter import Rewriter
from ...ir.graph import Graph, Operator, Tensor, has_floats
from ...ir.uses import sort_operators
from ...lowerings.composite import LOWERINGS
from .conversions import Spellings, find_conversions


def find_composites(graph: Graph, *, exact: bool, spellings: Spellings | None = None) -> bool:
    """Says whether it found any. The graph must be valid. `spellings` gets what it replaces.

    A quantize or a dequantize keeps every bit of its results. Softmax and the norms do not, so they
    are found only without `exact`. They need static sizes and a graph that is optimized.
    """
    may_convert = any(op.kind == "cast" and has_floats(op) for op in graph.walk())
    if exact and not may_convert:
        return False
    with Rewriter(graph) as rewriter:
        if may_convert:
            find_conversions(rewriter, {} if spellings is None else spellings)
        if not exact:
            from . import masks, normalizations

            rewriter.commit()
            rewriter.apply(normalizations.PATTERNS)
            masks.respell_masks(rewriter)
    return bool(rewriter.edits)


def lower_composite(op: Operator, rewriter: Rewriter) -> Tensor:
    rewriter.replace(op, result := LOWERINGS[op.kind](op, rewriter.at(op)))
    return result


def lower_composites(graph: Graph, spellings: Spellings) -> None:
    composites = [op for op in graph.walk() if op.kind.traits.composite]
    if not composites:
        return
    with Rewriter(graph) as rewriter:
        rewriter.pool_constants()
        for op in composites:
            result = lower_composite(op, rewriter)
            _restore_names(result, spellings.get(result.name, ()), rewriter)
    for block in graph.main.blocks():  # each constant goes before its first user, wherever it was
        block.operators.sort(key=lambda op: op.kind.traits.constant)
        sort_operators(block)


def _restore_names(result: Tensor, spelling: Sequence[Operator], rewriter: Rewriter) -> None:
    """Where a composite comes out as it was spelt, its operators keep their names and origins."""
    lowered = []
    for old in spelling:
        new = rewriter.producer(result, old.kind)
        if not new or new.outputs[0].type != old.outputs[0].type:
            return
        lowered.append(new)
        result = new.inputs[0]
    for new, old in zip(lowered, spelling, strict=True):
        new.origin, new.outputs[0].name = old.origin, old.outputs[0].name
        for constant, before in zip(new.inputs[1:], old.inputs[1:], strict=True):
            if before.is_constant and not constant.name:
                constant.name = before.name
