"""Constant scales and shifts, such as batch norm, and how a run of them merges.

All of this rounds differently, so it is for fast math only.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...ir.dtypes import FLOATS, DType
from ...ir.graph import Operator, Tensor, with_constant
from ...ir.packing import Array
from .deferred import narrowed
from .optimizer import Optimizer
from .rearrangements import Chain, fitted

ARITHMETIC = ("add", "sub", "mul")

_MOST_ELEMENTS = 1 << 16  # a larger constant is a weight, which must not be held in memory


class Affine(NamedTuple):
    """x * scale + shift. The arrays are float64, have x's rank, and broadcast against it."""

    scale: Array
    shift: Array

    @staticmethod
    def identity(rank: int) -> Affine:
        return Affine(np.ones((1,) * rank), np.zeros((1,) * rank))

    def then(self, outer: Affine) -> Affine:
        scaled = self.shift * outer.scale if self.shifts else self.shift
        return Affine(self.scale * outer.scale, scaled + outer.shift)

    @property
    def scales(self) -> bool:
        return bool((self.scale != 1).any())

    @property
    def shifts(self) -> bool:
        return bool(self.shift.any())

    @property
    def is_per_channel(self) -> bool:
        """Whether it varies along the last axis only."""
        return all(array.size == array.shape[-1] for array in self)

    def rearranged(self, chain: Chain) -> Affine | None:
        """The same function for the rearranged tensor."""
        scale, shift = (_rearranged(array, chain) for array in self)
        return None if scale is None or shift is None else Affine(scale, shift)

    def fits(self, dtype: DType) -> bool:
        """Whether the type holds the factors and the terms."""
        assert dtype.floating
        limit = 2.0 ** (2 ** (dtype.floating.exponent_bits - 1) - 1)
        factors = np.abs(self.scale[self.scale != 0])
        greatest = max(factors.max(initial=0), np.abs(self.shift).max())
        return bool(greatest <= limit and factors.min(initial=1) >= 2 / limit)


def _rearranged(array: Array, chain: Chain) -> Array | None:
    if (steps := fitted(chain, array.shape)) is None:
        return None
    for step in steps:
        array = array.transpose(step.perms) if step.perms else array.reshape(step.after)
    return array


def affine_of(op: Operator | None) -> Affine | None:
    """What an operator does to its one variable operand, if it scales or shifts it."""
    if op is None or op.kind not in ARITHMETIC or not (operands := with_constant(op)):
        return None
    tensor, constant = operands
    if tensor.dtype not in FLOATS or tensor.type != op.outputs[0].type or tensor.shape is None:
        return None
    if constant.type.size > _MOST_ELEMENTS:
        return None
    values = narrowed(constant.numpy().astype(np.float64))
    if not np.isfinite(values).all():
        return None
    one, zero = Affine.identity(values.ndim)
    if op.kind == "mul":
        return Affine(values, zero)
    if op.kind == "add":
        return Affine(one, values)
    return Affine(one, -values) if tensor is op.inputs[0] else Affine(-one, values)


def applied(affine: Affine, tensor: Tensor, optimizer: Optimizer) -> Tensor:
    if affine.scales:
        tensor = optimizer.mul(tensor, affine.scale)
    return optimizer.add(tensor, affine.shift) if affine.shifts else tensor


def merge_scales_and_shifts(op: Operator, optimizer: Optimizer) -> None:
    """(x * a + b) * c + d = x * (a c) + (b c + d)"""
    operands = with_constant(op)
    follower = optimizer.sole_user(op.outputs[0], *ARITHMETIC)
    if not (operands and follower and with_constant(follower)):
        return
    if not (total := affine_of(op)):
        return
    source, last, count = operands[0], op, 1
    while affine := affine_of(user := optimizer.sole_user(last.outputs[0])):
        shapes = [array.shape for array in (*total, *affine)]
        if math.prod(np.broadcast_shapes(*shapes)) > max(map(math.prod, shapes)):
            break
        if not (merged := total.then(affine)).fits(source.dtype):
            break
        assert user
        total, last, count = merged, user, count + 1
    if total.scales + total.shifts < count:
        optimizer.replace(last, applied(total, source, optimizer.at(last)))
