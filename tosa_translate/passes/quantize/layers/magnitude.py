"""The root of a sum of squares, as of a spectrum. The sum spans twice the bits of its terms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ....analysis.constant_values import Producers, splat_value
from ....analysis.sums import sum_behind
from ....ir.dtypes import I16
from ....ir.graph import Operator, Tensor
from ..emitter import Emitter
from ..encoding import Accumulator, Encoding, Value
from .base import Encodings, Layer, Range, is_float
from .composite import normalized

_MOST_TERMS = 4
_FRACTIONS = 2**14  # of a step of the root, which the shift by its exponent keeps


class Energy(NamedTuple):
    """`factor` times the sum of the squares of `terms`, which have one shape, also over `axes`."""

    terms: Sequence[Tensor]
    axes: tuple[int, ...] = ()
    factor: float = 1.0


def energy_behind(tensor: Tensor, producers: Producers) -> Energy | None:
    total = sum_behind(tensor, producers)
    pending, terms = [total.source if total else tensor], []
    for each in pending:
        op = producers.get(each)
        if not (op and is_float(each)) or any(t.type != each.type for t in op.inputs[:2]):
            return None
        if op.kind == "mul" and op.inputs[0] is op.inputs[1] and not op.inputs[0].is_constant:
            terms.append(op.inputs[0])
        elif op.kind == "add" and len(pending) < 2 * _MOST_TERMS - 1:
            pending += op.inputs
        else:
            return None
    if total:
        return Energy(terms, total.axes, total.factor)
    return Energy(terms) if len(terms) > 1 else None


def energy_under_root(op: Operator, producers: Producers) -> Energy | None:
    """If the operator ends a square root: a power, or the reciprocal of `rsqrt`."""
    if op.kind == "pow" and splat_value(op.inputs[1]) == 0.5:
        return energy_behind(op.inputs[0], producers)
    inner = producers.get(op.inputs[0]) if op.kind == "reciprocal" else None
    return energy_behind(inner.inputs[0], producers) if inner and inner.kind == "rsqrt" else None


class Magnitude(Layer):
    takes_wide = gives_wide = True

    def __init__(self, op: Operator, energy: Energy) -> None:
        super().__init__(op, energy.terms)
        self.energy = energy

    def worst_case(self, known: Encodings) -> Range:
        terms, axes, factor = self.energy
        length = math.prod(terms[0].sizes[axis] for axis in axes)
        return 0, math.hypot(*(known[term].reach for term in terms)) * math.sqrt(length * factor)

    def lower(self, emit: Emitter) -> Value:
        total = self._energy(emit)
        mantissa, exponent = normalized(emit, total.tensor, 2)
        index = emit.narrow(Accumulator(mantissa, 2.0**-29, 2**31), Encoding.covering(I16, 0, 4))
        root = emit.lookup(index, lambda m: np.sqrt(m.clip(0)), Encoding.covering(I16, 0, 2))
        fine = emit.widen(root, root.encoding.scale / _FRACTIONS)
        scale = fine.scale * math.sqrt(total.scale * self.energy.factor * 2**29)
        shifted = Accumulator(emit.shift_right(fine.tensor, exponent), scale, fine.bound)
        result = emit.narrow(shifted, emit.planned(self.output))
        return result._replace(tensor=emit.reshape(result.tensor, self.output.sizes))

    def _energy(self, emit: Emitter) -> Accumulator:
        terms, axes, _ = self.energy
        values = [emit.values[term] for term in terms]
        scale = max(value.encoding.as_i16().scale for value in values)
        wide = [emit.widen(value, scale) for value in values]
        bound = sum(each.bound**2 for each in wide)
        room = 2**30 / (terms[0].sizes[axes[-1]] if axes else 1)
        shift = max(0, math.ceil(math.log2(bound / room)))
        squares = reduce(emit.add, (emit.mul(each.tensor, each.tensor, shift) for each in wide))
        return emit.sum(Accumulator(squares, scale**2 * 2**shift, bound / 2**shift), axes)
