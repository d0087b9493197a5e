"""The elements of a constant. Those of a dense one are a view of the file."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ir.graph import Shape
from ...ir.packing import Array, dtype_named
from ...ops.context import need
from ...support.diagnostics import Refusal, brief
from ...support.limits import MAX_FOLDED_ELEMENTS
from .checked_tables import Table, damaged
from .model import Tensor

_PACKED = {"int4": (4, "int8"), "int2": (2, "int8"), "uint4": (4, "uint8")}
_LACKING = ("string", "complex", "resource", "variant", "number")
_INDEX_CODES = {1: "i", 2: "H", 3: "B"}


def element_type(tensor: Tensor) -> np.dtype[Any]:
    """An integer of under 8 bits gets a byte."""
    if tensor.type.startswith(_LACKING):
        raise Refusal(f"'{brief(tensor.name)}' has the type {tensor.type}, which TOSA lacks")
    name = _PACKED[tensor.type][1] if tensor.type in _PACKED else tensor.type
    return dtype_named(name)


def array_of(tensor: Tensor) -> Array:
    if tensor.sparsity:
        return _densified(tensor, tensor.sparsity)
    return _elements(tensor, math.prod(tensor.shape)).reshape(tensor.shape)


def _elements(tensor: Tensor, count: int) -> Array:
    dtype = element_type(tensor)
    bits = _PACKED[tensor.type][0] if tensor.type in _PACKED else 8 * dtype.itemsize
    if (needed := -(-count * bits // 8)) > len(tensor.data):
        raise damaged(f"'{brief(tensor.name)}' needs {needed} bytes, and has {len(tensor.data)}")
    stored = np.frombuffer(tensor.data[:needed], np.uint8 if dtype.kind == "b" else dtype)
    if bits < 8:  # the first element has the lowest bits
        to_the_top = np.arange(8 - bits, -1, -bits, dtype=dtype)
        return np.ravel(stored[:, None] << to_the_top >> 8 - bits)[:count]
    return stored.astype(dtype, copy=False)


def _densified(tensor: Tensor, sparsity: Table) -> Array:
    """Each level of a sparse tensor goes along an axis, or along an axis of its blocks."""
    order, blocked, levels = sparsity.integers(0), sparsity.integers(1), sparsity.tables(2)
    shape, rank = tensor.shape, len(tensor.shape)
    limit = f"a sparse tensor may have {MAX_FOLDED_ELEMENTS:,} elements"
    need(0 < math.prod(shape) <= MAX_FOLDED_ELEMENTS, limit)
    fault = damaged(f"the indices of the sparse tensor '{brief(tensor.name)}' do not fit it")
    is_permutation = sorted(order) == list(range(rank + len(blocked))) == list(range(len(levels)))
    if not is_permutation or len(set(blocked) & set(range(rank))) < len(blocked):
        raise fault
    blocks = [levels[order.index(rank + index)].number(1, "i") for index in range(len(blocked))]
    if any(size < 1 or shape[axis] % size for axis, size in zip(blocked, blocks, strict=True)):
        raise fault
    sizes, strides = _in_blocks(shape, blocked, blocks)
    positions = np.zeros(1, np.int64)
    for axis, level in zip(order, levels, strict=True):
        counts, indices = _entries(level, sizes[axis], len(positions))
        fits = len(counts) == len(positions) and counts.sum() == len(indices) <= math.prod(shape)
        if not fits or (counts < 0).any() or ((indices < 0) | (indices >= sizes[axis])).any():
            raise fault
        positions = np.repeat(positions, counts) + indices * strides[axis]
    dense = np.zeros(shape, element_type(tensor))
    dense.ravel()[positions] = _elements(tensor, len(positions))
    return dense


def _in_blocks(shape: Shape, blocked: Shape, blocks: list[int]) -> tuple[list[int], list[int]]:
    """The sizes and the strides of the axes that count blocks, and then of those inside one."""
    sizes = list(shape)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    for axis, size in zip(blocked, blocks, strict=True):
        sizes.append(size)
        strides.append(strides[axis])
        sizes[axis] //= size
        strides[axis] *= size
    return sizes, strides


def _entries(level: Table, size: int, parents: int) -> tuple[Array, Array]:
    """How many entries a level has under each of the one above, and their indices."""
    if level.number(0, "b"):
        return np.diff(_indices(level, 2)), _indices(level, 4)
    is_sane = size * parents <= MAX_FOLDED_ELEMENTS
    return np.full(parents, size), np.tile(np.arange(size), parents if is_sane else 0)


def _indices(level: Table, field: int) -> Array:
    code, vector = _INDEX_CODES.get(level.number(field, "B")), level.table(field + 1)
    return vector.array(0, code).astype(np.int64) if code and vector else np.zeros(0, np.int64)
