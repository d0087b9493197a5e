"""Elementwise functions of one tensor. However many operators spell one, it is a single `table`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ....interpreter import evaluate
from ....ir.dtypes import BOOL, I8, I16, I32
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array, numpy_dtype
from ....support.diagnostics import Refusal
from ..emitter import TABLE_KNOTS, Emitter
from ..encoding import HUGE, Accumulator, Encoding, Value
from .base import Layer, Range, Role, Wanted

_STEEP = ("exp", "log", "pow", "reciprocal", "rsqrt")
"""Eight bits are too few before and after a function that ends with one of these."""

_ZOOMS = (1, 16, 128)
_PROBES = 4097
_FLAT = 2.0**-11
"""A function is flat where it changes by less than this share of its range."""


class Formula:
    """Operators that compute one number from one number. Their other operands are splats."""

    def __init__(self, argument: Tensor, operators: Sequence[Operator]) -> None:
        self.argument, self.operators = argument, operators

    def __call__(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            result = values.astype(numpy_dtype(self.argument.dtype))
        known = {self.argument: result}
        for op in self.operators:
            if op.kind.traits.repeats_input:
                result = known[op.inputs[0]]
            else:
                operands = [known[t] if t in known else t.numpy().ravel()[:1] for t in op.inputs]
                # A table has entries outside the domain, which the interpreter's `pow` refuses.
                result = np.power(*operands) if op.kind == "pow" else evaluate(op, operands)[0]
            known[op.outputs[0]] = result
        return result.astype(np.float64)


class _Entries(NamedTuple):
    knots: Array
    values: Array

    def at(self, arguments: Array) -> Array:
        return np.asarray(np.interp(arguments, self.knots, self.values))


class Table(Layer):
    def __init__(self, op: Operator, formula: Formula) -> None:
        super().__init__(op, [formula.argument])
        self.formula = formula
        self.takes_wide = self.gives_wide = op.kind in _STEEP

    def worst_case(self, emit: Emitter) -> Range | None:
        source = emit.values[self.inputs[0]].encoding
        least, most = source.dtype.range
        results = self.formula(source.dequantize(np.arange(least, most + 1)))
        is_tame = not self.takes_wide and np.isfinite(results).all()
        return (results.min(), results.max()) if is_tame else None

    def significant_range(self, low: float, high: float) -> Range:
        arguments = np.linspace(low, high, _PROBES)
        try:
            results = self.formula(arguments)
        except Refusal:  # lowering meets it again, and knows the place
            return low, high
        if self.takes_wide or not np.isfinite(results).all():
            return low, high
        tolerance = _FLAT * np.ptp(results)
        rising = int(np.argmax(np.abs(results - results[0]) > tolerance))
        falling = int(np.argmax(np.abs(results[::-1] - results[-1]) > tolerance))
        first, last = (flat - 1 if flat > _PROBES // 16 else 0 for flat in (rising, falling))
        return arguments[first], arguments[-1 - last]

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        value, result = emit.values[self.inputs[0]], wanted()
        tables = self._refinements(value.encoding, result) if value.tensor.dtype is I16 else []
        if len(tables) < 2:
            return emit.lookup(value, self._defined_everywhere, result)
        unit = Encoding.covering(I16, 0, 2 * result.reach)
        parts = []
        for source, entries in tables:
            part = emit.lookup(emit.convert(value, source), entries.at, unit)
            parts.append(emit.create("cast", [part.tensor], I32))
        total = reduce(lambda a, b: emit.create("add", [a, b]), parts)
        return emit.narrow(Accumulator(total, unit.scale, len(parts) * unit.span), result)

    def _refinements(self, source: Encoding, result: Encoding) -> list[tuple[Encoding, _Entries]]:
        """Tables that add up to the function, where one alone interpolates it badly around 0.

        Each further table spans a narrower band, with what those before it get wrong there. That
        is 0 at the ends of its band, to which all arguments outside saturate.
        """
        tables: list[tuple[Encoding, _Entries]] = []
        for zoom in _ZOOMS if self.takes_wide else ():
            band = source.times(1 / zoom)
            knots = band.dequantize(TABLE_KNOTS)
            rest = self._defined_everywhere(knots).clip(*result.limits)
            rest -= sum(entries.at(knots) for _, entries in tables)
            if not tables or np.abs(rest).max() > result.reach * _FLAT:
                tables.append((band, _Entries(knots, rest)))
        return tables

    def _defined_everywhere(self, arguments: Array) -> Array:
        """Rounding can push an argument just outside the domain, as below 0 for a root."""
        results = np.clip(self.formula(arguments), -HUGE, HUGE)
        defined = ~np.isnan(results)
        if defined.all() or not defined.any():
            return results
        return np.asarray(np.interp(arguments, arguments[defined], results[defined]))


class Predicate(Layer):
    """A function whose result is a bool."""

    role = Role.LEAVES

    def __init__(self, op: Operator, formula: Formula) -> None:
        super().__init__(op, [formula.argument])
        self.formula = formula

    def lower(self, emit: Emitter, wanted: Wanted) -> None:
        truth = emit.lookup(emit.values[self.inputs[0]], self.formula, Encoding(I8, 1.0))
        emit.twins[self.output] = emit.create("cast", [truth.tensor], BOOL)
