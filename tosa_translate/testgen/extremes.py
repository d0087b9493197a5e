"""Tests whose data has the values that break kernels, wherever their result is defined.

Those are infinities, NaN, signed zeros, subnormals, ties in rounding and the ends of each range.
"""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterator

import numpy as np

from ..ir.dtypes import BOOL, I32, DType
from ..ir.graph import Shape, Tensor
from ..ir.packing import Array, numpy_dtype
from .generators import GENERATORS
from .sampler import Call, Domain, Sampler, usual_domain

_VARIANTS = ("round", "shift", "ignore_nan")
"""Besides an operator's first variant, those that round or treat NaN in their own way."""

_ACCUMULATING = ("avg_pool2d", "matmul", "reduce_sum", "reduce_product", "resize")


def has_extremes(call: Call) -> bool:
    """Moving data cannot go wrong by its value, and integer products have their ends already."""
    kind = call.kind
    if not (kind.columns and kind.inputs and kind.outputs) or kind.traits.moves_data:
        return False
    if call.dtype is BOOL or kind.endswith("fft2d") or kind == "select":
        return False
    if not call.dtype.floating and (kind.traits.convolution or kind == "matmul"):
        return False
    return kind == "rescale" or call.variant in (GENERATORS[kind].variants[0], *_VARIANTS)


class ExtremeSampler(Sampler):
    def __init__(self, seed: int, name: str, call: Call) -> None:
        super().__init__(seed, name)
        self.call = call
        self._accumulates = call.kind.traits.convolution or call.kind in _ACCUMULATING

    def operand(self, dtype: DType, shape: Shape, domain: Domain | None = None) -> Tensor:
        is_sum = dtype is I32 and self.call.kind in ("add", "sub")
        array = self.values(dtype, shape, domain).reshape(-1)
        domain = domain if domain and domain.required and not is_sum else usual_domain(dtype)
        if dtype.floating:
            extremes = np.array([*self._floats(dtype)]).astype(array.dtype)
        else:
            extremes = np.array([*_integers(int(domain.low), int(domain.high))], array.dtype)
        # One infinity spoils a whole sum, so there most values stay ordinary.
        count = min(array.size, len(extremes)) if self._accumulates else (array.size * 3 + 3) // 4
        shuffled = self.random.sample(range(len(extremes)), len(extremes))
        array[self.random.sample(range(array.size), count)] = extremes[np.resize(shuffled, count)]
        if is_sum and self.arrays:
            array = self._without_overflow(array)
        return self.input(dtype, array.reshape(shape))

    def multipliers(self, count: int, bits: int) -> Array:
        """Powers of two, by which many products lie halfway between two results."""
        return np.full(count, 1 << bits - 1, np.int32)

    def _without_overflow(self, second: Array) -> Array:
        """Results reach both ends of i32, and pass neither."""
        first, sign = self.arrays[0].reshape(-1).astype(np.int64), 1 - 2 * (self.call.kind == "sub")
        results = np.clip(first + sign * second.astype(np.int64), *I32.range)
        return np.asarray(sign * (results - first), np.int32)

    def _floats(self, dtype: DType) -> Iterator[float]:
        kind, target = self.call.kind, self.call.types[-1]
        values = [0.5, 1.0, 1.5, 2.5, *_tiny(dtype)]
        if kind == "pow":  # defined only for a base above 0, and for numbers
            yield from values
            return
        values += [0.0, _limits(dtype)[0]] if not self._accumulates else [0.0]
        if dtype.floating and dtype.floating.specials == "ieee":
            values.append(math.inf)
        if kind == "cast":
            values += [value for value in _cast_ties(target) if value <= _limits(dtype)[0]]
        yield from (sign * value for value in values for sign in (1, -1))
        if kind != "cast" or target.floating:  # no integer stands for NaN
            yield math.nan


def _limits(dtype: DType) -> tuple[float, float, float]:
    """The greatest number, the least normal one, and the step above 1."""
    limits = importlib.import_module("ml_dtypes").finfo(numpy_dtype(dtype))
    return float(limits.max), float(limits.smallest_normal), float(limits.eps)


def _tiny(dtype: DType) -> list[float]:
    """The least and the greatest subnormal, and the least normal number."""
    _, normal, step = _limits(dtype)
    return [normal * step, normal * (1 - step), normal]


def _cast_ties(target: DType) -> list[float]:
    """Halfway between two values of the target: near 1, near 0, and at the end of its range."""
    if not target.floating:
        return [target.range[1] + half / 2 for half in range(-1, 4)]
    greatest, normal, step = _limits(target)
    last_step = step * 2 ** math.floor(math.log2(greatest))
    ties = [1 + step / 2, 1 + 3 * step / 2, normal * step / 2, 3 * normal * step / 2]
    return [*ties, greatest, greatest + last_step / 2]


def _integers(low: int, high: int) -> Iterator[int]:
    """Odd multiples of a power of two are the ties of a shift, or of a narrower float."""
    powers = [odd << shift for shift in range(48) for odd in (1, 3)]
    ties = [2**11 + 1, 2**11 + 3, 2**24 + 1, 2**24 + 3, 2**8 + 1, 2**8 + 3]
    values = (
        [low, low + 1, high - 1, high] * 2 + [0] + [s * n for n in powers + ties for s in (1, -1)]
    )
    return (value for value in values if low <= value <= high)
