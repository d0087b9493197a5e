"""Matrix products, and what is made of them."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

from ...ir.dtypes import F32, F64
from ...ir.graph import Shape
from ...ir.packing import Array
from ...lowerings.fixed_point import sum_dtype
from ...ops.context import need, spell
from ...support.diagnostics import Refusal
from .indexing import take
from .reduction import reduce
from .tracer import tracer
from .value import Value, alike, broadcast_shape, derive


def matmul(x: Value, y: Value, zero_points: tuple[int, int] | None = None) -> Value:
    """As numpy's. With zero points, the operands have 8 or 16 bits and the result is int32.

    The zero points are those of the held types. For 16 bits, the result is held in i48.
    """
    need(x.ndim and y.ndim, "its operands must have rank 1 or more")
    if y.ndim == 1:
        return matmul(x, y.unsqueeze(1), zero_points).squeeze(-1)
    if x.ndim == 1:
        return matmul(x.unsqueeze(0), y, zero_points).squeeze(-2)
    if x.shape[-1] != y.shape[-2]:
        raise Refusal(f"{spell(x.shape)} and {spell(y.shape)} have no product")
    shape = (*broadcast_shape(x.shape[:-2], y.shape[:-2]), x.shape[-2], y.shape[-1])
    if not (x.size and y.size):
        return Value.full(shape, 0, np.int32 if zero_points else x.dtype)
    if math.prod(y.shape[:-2]) == 1:
        x, y = x.reshape(1, -1, x.shape[-1]), y.reshape(1, *y.shape[-2:])
    if zero_points:
        product = tracer().create(
            "matmul", x.tensor, y.tensor, *zero_points, dtype=sum_dtype(x.held)
        )
        return Value(product, np.dtype(np.int32), None).reshape(*shape)
    x, y = alike(x, y)
    return _product(x, y, shape).reshape(*shape)


def _product(x: Value, y: Value, shape: Shape) -> Value:
    def fold(x: Array, y: Array) -> Array:
        return np.asarray(x @ y).astype(x.dtype)

    def emit() -> Value:
        if x.is_integer:
            return reduce("sum", x.unsqueeze(-1) * y.unsqueeze(-3), [-2]).squeeze(-2)
        b = tracer()
        total = b.create("matmul", x.tensor, y.tensor, dtype=F64 if x.held is F64 else F32)
        return x.holding(b.cast(total, x.held))

    return derive([x, y], shape, fold, emit)


def einsum(equation: str, operands: Sequence[Value]) -> Value:
    """From left to right, each pair by one matrix product."""
    terms, wanted = _labels(equation, operands)
    pairs = [_without_repeats(x, term) for x, term in zip(operands, terms, strict=True)]
    x, labels = pairs[0]
    for index, (y, others) in enumerate(pairs[1:], 2):
        needed = wanted + "".join(term for _, term in pairs[index:])
        x, labels = _summed(x, labels, needed + others)
        x, labels = _contracted(x, labels, *_summed(y, others, needed + labels), needed)
    x, labels = _summed(x, labels, wanted)
    return _arranged(x, labels, list(wanted))


def _labels(equation: str, operands: Sequence[Value]) -> tuple[list[str], str]:
    """A letter for each axis of each operand, and of the result."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    is_plain = all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in [*terms, right])
    need(is_plain and len(terms) == len(operands), "its equation must have a term for each input")
    hidden = [
        x.ndim - len(term.replace("...", "")) for x, term in zip(operands, terms, strict=True)
    ]
    spare = "".join(chr(0x100 + axis) for axis in range(max(hidden)))
    if not arrow:
        letters = sorted(filter(str.isalpha, left))
        right = "..." + "".join(letter for letter in letters if letters.count(letter) == 1)
    terms = [
        term.replace("...", spare[len(spare) - n :]) for term, n in zip(terms, hidden, strict=True)
    ]
    need(list(map(len, terms)) == [x.ndim for x in operands], "its equation must name each axis")
    need(set(right) <= {".", *left}, "its equation's result must have only the inputs' axes")
    return terms, right.replace("...", spare)


def _without_repeats(x: Value, labels: str) -> tuple[Value, str]:
    """A label that comes twice takes a diagonal."""
    while repeated := next((label for label in labels if labels.count(label) > 1), None):
        axes = labels.index(repeated), labels.rindex(repeated)
        others = [axis for axis in range(x.ndim) if axis not in axes]
        size = x.shape[axes[0]]
        outer = [x.shape[axis] for axis in others]
        squares = x.transpose(*others, *axes).reshape(*outer, size * size)
        x = take(squares, np.arange(size) * (size + 1), -1)
        labels = "".join(labels[axis] for axis in others) + repeated
    return x, labels


def _summed(x: Value, labels: str, needed: str) -> tuple[Value, str]:
    """Over the axes that are not needed. Those of size 1 go too, which is how they broadcast."""
    x = reduce("sum", x, [axis for axis, label in enumerate(labels) if label not in needed])
    kept = [axis for axis, size in enumerate(x.shape) if size != 1]
    return x.reshape(*(x.shape[axis] for axis in kept)), "".join(labels[axis] for axis in kept)


def _arranged(x: Value, labels: str, groups: Sequence[str]) -> Value:
    """With one axis for each group of labels. A label that it lacks has size 1."""
    sizes = dict(zip(labels, x.shape, strict=True))
    x = x.transpose(*(labels.index(label) for group in groups for label in group if label in sizes))
    return x.reshape(*(math.prod(sizes.get(label, 1) for label in group) for group in groups))


def _contracted(x: Value, own: str, y: Value, others: str, needed: str) -> tuple[Value, str]:
    shared = "".join(label for label in own if label in others and label in needed)
    summed = "".join(label for label in own if label in others and label not in needed)
    rows = "".join(label for label in own if label not in others)
    columns = "".join(label for label in others if label not in own)
    left = _arranged(x, own, [shared, rows, summed])
    right = _arranged(y, others, [shared, summed, columns])
    sizes = dict(zip(own + others, x.shape + y.shape, strict=True))
    labels = shared + rows + columns
    product = matmul(left, right) if summed else left * right
    return product.reshape(*(sizes[label] for label in labels)), labels
