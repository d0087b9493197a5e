"""Rescale: clip((((x - input_zp) * multiplier + half) >> shift) + output_zp), in int64.

INEXACT_ROUND is computed as SINGLE_ROUND, which the specification allows.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....ir.dtypes import I32, I64
from ....ir.packing import Array
from ....ops.context import need
from ...checks import extremes, require, require_between, require_fit
from ...kernel import Call, Function, kernel
from ...storage import CACHE_ITEMS, array_dtype, byte_patterns, lookup, unsigned

_ROW_ITEMS = 1024  # numpy pays for each row, so the channels' parameters are repeated to this many


@kernel("rescale")
def rescale(call: Call) -> Function:
    function = _Rescale(call)
    source = array_dtype(call.op.inputs[0].dtype)
    if source.itemsize > 1 or call.array("shift").size > 1 or function.needs_check:
        return function
    table = function.compute(byte_patterns(source))
    return lambda x, *_: lookup(table, x)


class _Rescale:
    def __init__(self, call: Call) -> None:
        attributes, source = call.op.attributes, call.op.inputs[0].dtype
        self.scale32, self.dtype = attributes["scale32"], array_dtype(call.dtype)
        need(source is not I64, "its input must have 48 bits or fewer")
        self.from_unsigned = attributes["input_unsigned"]
        input_zp, output_zp = call.array("input_zp"), call.array("output_zp")
        reach, bounds = source.range, call.dtype.range
        if self.from_unsigned:
            input_zp, reach = unsigned(input_zp), (0, (1 << source.bits) - 1)
        if attributes["output_unsigned"]:
            output_zp, bounds = unsigned(output_zp), (0, (1 << call.dtype.bits) - 1)
        self.input_zp, self.output_zp = int(input_zp[0]), int(output_zp[0])
        self.low, self.high = map(np.int32, bounds)

        multiplier, shift = (call.array(name).astype(np.int64) for name in ("multiplier", "shift"))
        require(multiplier >= 0, "a multiplier must not be negative, and is {}", multiplier)
        require_between(shift, 2, 62, "the shift")
        self.multiplier, self.shift = multiplier, shift
        self.needs_check = self._may_fail(*reach)

        rows = math.prod(call.shape) // shift.size
        repeats = math.gcd(rows, 1 << (_ROW_ITEMS // shift.size).bit_length())
        self.width = 1 if shift.size == 1 else shift.size * repeats
        # DOUBLE_ROUND adds 2^30, or takes it from a negative value, whose sign bit is worth -2^31.
        twice = (shift > 31) & (attributes["rounding_mode"] == "DOUBLE_ROUND")
        offset, sign_mask = (1 << shift - 1) + twice * 2**30, (twice * -(2**31)).astype(np.int32)
        self.rounds_twice = bool(twice.any())
        self.row = [np.resize(each, self.width) for each in (multiplier, offset, sign_mask, shift)]

    def __call__(self, x: Array, *_: Array) -> Array:
        if self.needs_check:
            self._check(unsigned(x) if self.from_unsigned else x)
        return self.compute(x)

    def compute(self, x: Array) -> Array:
        rows = (unsigned(x) if self.from_unsigned else x).reshape(-1, self.width)
        result, step = np.empty(rows.shape, self.dtype), max(CACHE_ITEMS // self.width, 1)
        for start in range(0, len(rows), step):
            scaled = self._scaled(rows[start : start + step])
            if self.output_zp:
                scaled += self.output_zp
            result[start : start + step] = scaled.clip(self.low, self.high, out=scaled)
        return result.reshape(x.shape)

    def _scaled(self, x: Array) -> Array:
        multiplier, offset, sign_mask, shift = self.row
        if self.input_zp:
            x = np.subtract(x, self.input_zp, dtype=np.int32)
        wide = x.astype(np.int64)
        wide *= multiplier
        wide += offset
        if self.rounds_twice:
            wide += x & sign_mask
        wide >>= shift
        return wide.astype(np.int32)

    def _may_fail(self, least: int, greatest: int) -> bool:
        """For inputs from `least` to `greatest`."""
        magnitude = max(self.input_zp - least, greatest - self.input_zp + 1)
        if self.scale32:
            return magnitude > 1 << int(self.shift.min()) - 1
        return magnitude * int(self.multiplier.max()) >> int(self.shift.min()) >= 2**30

    def _check(self, x: Array) -> None:
        if not self._may_fail(*extremes(x)):
            return
        value, half = x.astype(np.int64) - self.input_zp, 1 << self.shift - 1
        if self.scale32:
            problem = "the value {} is too large for a shift of {}"
            require((value >= -half) & (value < half), problem, value, self.shift)
        else:
            scaled: Any = (value * self.multiplier + half) >> self.shift
            require_fit(scaled, I32, "the scaled value")
            require_fit(scaled + self.output_zp, I32, "the scaled value with output_zp,")
