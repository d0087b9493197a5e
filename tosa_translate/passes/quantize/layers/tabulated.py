"""Elementwise functions of one tensor. However many operators spell one, it is a single `table`."""

from __future__ import annotations

from collections.abc import Container
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from ....analysis.constant_values import splat_value
from ....analysis.elementwise_functions import ScalarFunction
from ....ir.dtypes import BOOL, I8, I16, DType
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array
from ....support.diagnostics import Refusal
from ..emitter import TABLE_KNOTS, Emitter
from ..encoding import HUGE, Accumulator, Encoding, Value
from ..table_fitting import fitted_entries
from .base import Encodings, Layer, Range, Role
from .elementwise import common_scale

_STEEP = ("exp", "log", "pow", "reciprocal", "rsqrt")
"""Eight bits are too few before and after a function that ends with one of these."""

_ZOOMS = (1, 16, 128)
_PROBES = 4097
_FLAT = 2.0**-11
"""A function is flat where it changes by less than this share of its range."""
_FLAT_IN_I16 = 2.0**-17


class _Entries(NamedTuple):
    knots: Array
    values: Array

    def at(self, arguments: Array) -> Array:
        return np.asarray(np.interp(arguments, self.knots, self.values))


def _is_steep(op: Operator, function: ScalarFunction) -> bool:
    """A change of unit may follow, as from a logarithm to decibels."""
    while op.kind in ("mul", "add", "sub") and splat_value(op.inputs[1]) is not None:
        if op.inputs[0] is function.argument:
            return False
        op = function.producers[op.inputs[0]]
    return op.kind in _STEEP


class Table(Layer):
    loses_inside = True

    def __init__(self, op: Operator, function: ScalarFunction) -> None:
        super().__init__(op, [function.argument])
        self.function = function
        self.takes_wide = self.gives_wide = _is_steep(op, function)

    def worst_case(self, known: Encodings) -> Range | None:
        source = known[self.inputs[0]]
        least, most = source.dtype.range
        results = self.function(source.dequantize(np.arange(least, most + 1)))
        is_tame = not self.takes_wide and np.isfinite(results).all()
        return (results.min(), results.max()) if is_tame else None

    def can_be_refined(self, known: Encodings, given: Container[Tensor]) -> bool:
        return not self.takes_wide and known[self.inputs[0]].dtype is I16

    def significant_range(self, low: float, high: float, dtype: DType) -> Range:
        arguments = np.linspace(low, high, _PROBES)
        try:
            results = self.function(arguments)
        except Refusal:  # lowering meets it again, and knows the place
            return low, high
        if self.takes_wide or not np.isfinite(results).all():
            return low, high
        tolerance = (_FLAT if dtype is I8 else _FLAT_IN_I16) * np.ptp(results)
        rising = int(np.argmax(np.abs(results - results[0]) > tolerance))
        falling = int(np.argmax(np.abs(results[::-1] - results[-1]) > tolerance))
        first, last = (flat - 1 if flat > _PROBES // 16 else 0 for flat in (rising, falling))
        return arguments[first], arguments[-1 - last]

    def lower(self, emit: Emitter) -> Value:
        value, result = emit.values[self.inputs[0]], emit.planned(self.output)
        if value.tensor.dtype is I8:
            return emit.lookup(value, self.everywhere, result)
        may_zoom = self.takes_wide or self.op in emit.plan.widths.refined
        tables = self._refinements(value.encoding, result) if may_zoom else []
        if not may_zoom and (likely := emit.plan.likely.get(self.output)) is not None:
            return emit.lookup(value, partial(fitted_entries, self.everywhere, likely), result)
        if len(tables) < 2:
            return emit.lookup(value, self.everywhere, result)
        parts = []
        for source, entries in tables:
            own = Encoding.covering(I16, entries.values.min(), entries.values.max())
            parts.append(emit.lookup(emit.convert(value, source), entries.at, own))
        scale = common_scale(parts, emit.preferences) * 2  # with room for a third
        terms = [emit.widen(part, scale) for part in parts]
        total = reduce(emit.add, (term.tensor for term in terms))
        return emit.narrow(Accumulator(total, scale, sum(term.bound for term in terms)), result)

    def _refinements(self, source: Encoding, result: Encoding) -> list[tuple[Encoding, _Entries]]:
        """Tables that add up to the function, where one alone interpolates it badly around 0.

        Each further table spans a narrower band, with what those before it get wrong there. That
        is 0 at the ends of its band, to which all arguments outside saturate.
        """
        tables: list[tuple[Encoding, _Entries]] = []
        tolerance = result.reach * _FLAT if self.takes_wide else result.scale
        for zoom in _ZOOMS:
            band = source.times(1 / zoom)
            knots = band.dequantize(TABLE_KNOTS)
            rest = self.everywhere(knots).clip(*result.limits)
            rest -= sum(entries.at(knots) for _, entries in tables)
            if not tables or np.abs(rest).max() > tolerance:
                tables.append((band, _Entries(knots, rest)))
        return tables

    def everywhere(self, arguments: Array) -> Array:
        """Rounding can push an argument just outside the domain, as below 0 for a root."""
        results = np.clip(self.function(arguments), -HUGE, HUGE)
        defined = ~np.isnan(results)
        if defined.all() or not defined.any():
            return results
        return np.asarray(np.interp(arguments, arguments[defined], results[defined]))


class Predicate(Layer):
    """A function whose result is a bool."""

    role = Role.LEAVES

    def __init__(self, op: Operator, function: ScalarFunction) -> None:
        super().__init__(op, [function.argument])
        self.function = function

    def lower(self, emit: Emitter) -> None:
        truth = emit.lookup(emit.values[self.inputs[0]], self.function, Encoding(I8, 1.0))
        emit.twins[self.output] = emit.cast(truth.tensor, BOOL)
