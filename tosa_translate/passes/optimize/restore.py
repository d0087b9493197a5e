"""Replaces the gathers of single elements that exporters write by the operators that they mean."""

from __future__ import annotations

from ...ir.graph import Operator, Tensor
from ...lowerings.rearranging import runs_of
from .gathers import Blend, blend_of
from .optimizer import Optimizer
from .restore_resize import as_resize

_MOST_PARTS = 9  # along one axis: the input, and four rows on each side


def restore_from_gathers(op: Operator, optimizer: Optimizer) -> None:
    """gather(flat x, constant indices) is a resize of x, or x with its edges repeated"""
    if not (blend := blend_of(op, optimizer)):
        return
    if restored := as_resize(blend, optimizer) or _as_edge_padding(blend, optimizer):
        optimizer.replace(optimizer.uses.producer[blend.result], restored)


def _as_edge_padding(blend: Blend, optimizer: Optimizer) -> Tensor | None:
    """Reflecting, replicating and circular padding: along each axis, x between slices of x."""
    tensor, _, (read, *others) = blend
    is_supported = all(optimizer.supports(kind, tensor.dtype) for kind in ("slice", "concat"))
    if others or (read.weight != 1).any() or not is_supported:
        return None
    for axis, indices in enumerate(read.indices):
        runs = runs_of(indices)
        if len(runs) > _MOST_PARTS or max(length for _, length in runs) != tensor.sizes[axis]:
            return None
        tensor = optimizer.concat([optimizer.slice(tensor, {axis: run}) for run in runs], axis)
    return tensor
