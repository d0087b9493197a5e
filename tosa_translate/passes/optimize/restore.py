"""Replaces the gathers of single elements that exporters write by the operators that they mean."""

from __future__ import annotations

import numpy as np

from ...ir.graph import Operator, Tensor
from ...ops.shape_functions import replaced
from .gathers import Blend, blend_of
from .optimizer import Optimizer
from .resize import as_resize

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
    kinds = "slice", "concat"
    if (
        others
        or (read.weight != 1).any()
        or not all(optimizer.supports(k, tensor.dtype) for k in kinds)
    ):
        return None
    for axis, indices in enumerate(read.indices):
        shape = tensor.shape or ()
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
        if len(runs) > _MOST_PARTS or max(map(len, runs)) != shape[axis]:
            return None
        starts = (replaced((0,) * len(shape), axis, run[0]) for run in runs)
        parts = [
            optimizer.slice(tensor, start, replaced(shape, axis, len(run)))
            for start, run in zip(starts, runs, strict=True)
        ]
        tensor = optimizer.create("concat", parts, axis=axis) if len(parts) > 1 else tensor
    return tensor
