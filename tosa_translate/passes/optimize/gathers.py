"""Reads gathers of single elements, and the arithmetic after them, as a weighted sum."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...analysis.constant_values import ConstantValues
from ...ir.graph import Operator, Shape, Tensor
from ...ir.packing import Array
from .deferred import narrowed
from .optimizer import Optimizer

_MOST_GATHERS = 16  # of one tensor
_MOST_IN_A_ROW = 3
_MOST_OPERATORS = 256  # in the computation of one constant, or in one sum

Terms = dict[Tensor, Array]
"""The weight of each gathered tensor. It has the result's rank, and broadcasts against it."""


class Read(NamedTuple):
    """Output (i, j, ...) takes the input at (indices[0][i], indices[1][j], ...), times `weight`."""

    indices: list[Array]
    weight: Array


class Blend(NamedTuple):
    source: Tensor
    result: Tensor
    reads: list[Read]


def blend_of(gather: Operator, optimizer: Optimizer) -> Blend | None:
    """The first sum of all the gathers that this one is added to; or this one alone."""
    flat = start = gather.inputs[0]
    earlier: list[Operator] = []  # gathers along other axes, of whose result this one reads
    while len(earlier) < _MOST_IN_A_ROW and (inner := optimizer.producer(start, "gather")):
        earlier.append(inner)
        start = inner.inputs[0]
    reshape, siblings = optimizer.producer(start, "reshape"), optimizer.uses.users[flat]
    if not (reshape and reshape.inputs[0].type.is_static and len(siblings) <= _MOST_GATHERS):
        return None
    source = reshape.inputs[0]
    if start.shape != (1, source.type.size, 1):
        return None
    gathered: dict[Tensor, Operator] = {}
    for op in optimizer.users(flat):
        if op.kind == "gather" and (shaped := optimizer.sole_user(op.outputs[0], "reshape")):
            type = shaped.outputs[0].type
            if type.is_static and len(type.shape or ()) == len(source.sizes):
                gathered[shaped.outputs[0]] = op
    own = next((tensor for tensor, op in gathered.items() if op is gather), None)
    sums = {t: terms for t, terms in _sums(list(gathered), optimizer).items() if own in terms}
    if not sums:
        return None
    most = max(map(len, sums.values()))
    complete = (t for t, terms in sums.items() if len(terms) == most and _is_mean(terms))
    if not (result := next(complete, None)):
        return None
    reads = []
    for tensor, weight in sums[result].items():
        terms = _through([gathered[tensor], *earlier], result.shape or (), optimizer)
        if not (indices := terms and _indices(terms, source.sizes, result.shape or ())):
            return None
        reads.append(Read(indices, weight))
    return Blend(source, result, reads)


def _is_mean(terms: Terms) -> bool:
    return bool(np.allclose(sum(terms.values()), 1, atol=0.01))


def _sums(gathered: list[Tensor], optimizer: Optimizer) -> dict[Tensor, Terms]:
    """Each tensor that is a sum of these with constant weights, ahead of those made from it."""
    sums = {tensor: {tensor: np.ones((1,) * len(tensor.sizes))} for tensor in gathered}
    pending = [tensor for tensor in gathered if tensor.dtype.floating]
    for tensor in pending:
        for op in optimizer.users(tensor) if len(sums) < _MOST_OPERATORS else ():
            if op.kind not in ("add", "sub", "mul") or (result := op.outputs[0]) in sums:
                continue
            first, second = op.inputs[:2]
            if op.kind == "mul":
                factor = _value(second if first is tensor else first, optimizer)
                if factor is None or result.type != tensor.type:
                    continue
                factor = narrowed(factor).astype(np.float64)
                sums[result] = {read: weight * factor for read, weight in sums[tensor].items()}
            elif first in sums and second in sums and first.type == second.type == result.type:
                sums[result] = terms = dict(sums[first])
                for read, weight in sums[second].items():
                    terms[read] = terms.get(read, 0) + (weight if op.kind == "add" else -weight)
            else:
                continue
            pending.append(result)
    return sums


def _through(gathers: list[Operator], shape: Shape, optimizer: Optimizer) -> list[Array] | None:
    """As `_terms`, for the indices into the last gather's operand. Each reads the next's result."""
    if not (found := _terms(gathers[0].inputs[1], optimizer)):
        return None
    if found[0] == shape and len(gathers) == 1:
        return found[1]
    indices = _flat_sum(*found)
    for gather in gathers[1:]:
        if not (found := _terms(gather.inputs[1], optimizer)):
            return None
        if indices.min() < 0 or indices.max() >= math.prod(found[0]):
            return None
        indices = _flat_sum(*found)[indices]
    return [indices.reshape(shape)]


def _flat_sum(shape: Shape, terms: list[Array]) -> Array:
    return np.broadcast_to(sum(terms), shape).ravel()


def _indices(terms: list[Array], source: Shape, result: Shape) -> list[Array] | None:
    """For each axis, if the position along it follows from the output's along the same axis."""
    first = sum(int(term.flat[0]) for term in terms)
    offsets = [np.full(size, first, np.int64) for size in result]
    for term in terms:
        rest = term - term.flat[0]
        for axis in range(len(result)):
            line = rest[tuple(slice(None if a == axis else 1) for a in range(len(result)))]
            offsets[axis] += line.ravel()
            rest = rest - line
        if rest.any():
            return None
    if not all(line.min() >= 0 and line.max() < math.prod(source) for line in offsets):
        return None
    indices = []
    for axis, line in enumerate(offsets):
        positions = np.unravel_index(line, source)
        if any(np.ptp(along) for other, along in enumerate(positions) if other != axis):
            return None
        indices.append(positions[axis])
    return indices


def _terms(flat: Tensor, optimizer: Optimizer) -> tuple[Shape, list[Array]] | None:
    """A shape, and arrays that broadcast to it, whose sum is a gather's indices.

    torch-mlir tiles each coordinate to the full shape, concatenates them, and sums their products
    with the strides. That takes many times the memory of the result, so it is not carried out.
    """
    operators: list[Operator] = []
    for kind in "reshape", "reduce_sum", "mul", "reshape", "concat":
        if not (op := optimizer.producer(operators[-1].inputs[0] if operators else flat, kind)):
            break
        operators.append(op)
    else:
        _, total, product, _, concat = operators
        strides, shift = (_value(tensor, optimizer) for tensor in product.inputs[1:])
        shape = concat.outputs[0].sizes[:-1]
        rows = (math.prod(shape), len(concat.inputs))
        if (
            strides is not None
            and shift is not None
            and (strides.shape, shift[0]) == ((1, rows[1]), 0)
            and (product.inputs[0].shape, total.attributes["axis"]) == (rows, 1)
            and all(part.shape == (*shape, 1) for part in concat.inputs)
            and concat.attributes["axis"] == len(shape)
        ):
            parts = [_value(_untiled(part, optimizer), optimizer) for part in concat.inputs]
            pairs = zip(parts, strides[0], strict=True)
            terms = [part[..., 0].astype(np.int64) * n for part, n in pairs if part is not None]
            return (shape, terms) if len(terms) == len(parts) else None
    whole = _value(flat, optimizer)
    return None if whole is None else (whole.shape, [whole.astype(np.int64)])


def _untiled(tensor: Tensor, optimizer: Optimizer) -> Tensor:
    """The operand of a tile that only broadcasts."""
    tile = optimizer.producer(tensor, "tile")
    if not (tile and tile.inputs[0].shape and tensor.shape):
        return tensor
    sizes = zip(tile.inputs[0].shape, tensor.shape, strict=True)
    return tile.inputs[0] if all(old in (1, new) for old, new in sizes) else tensor


def _value(tensor: Tensor, optimizer: Optimizer) -> Array | None:
    return ConstantValues(optimizer.uses.producer, most_operators=_MOST_OPERATORS).array(tensor)
