"""Integer arithmetic that stands for real arithmetic, and that TOSA defines for every input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..build.op_builder import OpBuilder
from ..ir.dtypes import I8, I16, I32, I48, DType
from ..ir.graph import Tensor
from ..ir.packing import Array
from ..ops.window import PLAIN_WINDOW

SAFE_I32 = 2**29
"""`rescale` requires its scaled input to stay below this, whatever the result's type."""

MOST_SHIFT = 62


def fixed_point(ratio: ArrayLike, bits: int = 31) -> tuple[Array, Array]:
    """Multipliers of that many bits and shifts, such that ratio = multiplier / 2**shift."""
    ratio = np.asarray(ratio, np.float64)
    fraction, exponent = np.frexp(ratio)
    rounds_up = np.rint(fraction * 2**bits) == 2**bits
    shift = np.minimum(bits - exponent - rounds_up, MOST_SHIFT)
    return np.rint(np.ldexp(ratio, shift)), shift


def rescale_by(
    b: OpBuilder, x: Tensor, dtype: DType, ratio: ArrayLike, input_zp: int = 0, output_zp: int = 0
) -> Tensor:
    """(x - input_zp) * ratio + output_zp, by one `rescale`. `ratio` may be per channel."""
    ratios = np.atleast_1d(np.asarray(ratio, np.float64))
    if ratios.min() == ratios.max():
        ratios = ratios[:1]
    multipliers, shifts = fixed_point(ratios, 15 if x.dtype is I48 else 31)
    return b.rescale(x, dtype, multipliers, shifts, input_zp, output_zp)


def rescale_saturating(
    b: OpBuilder,
    x: Tensor,
    dtype: DType,
    ratio: ArrayLike,
    bound: Array | float,
    input_zp: int = 0,
    output_zp: int = 0,
) -> Tensor:
    """For any ratio. `x - input_zp` lies in `[-bound, bound)`, which may be per channel."""
    ratios = np.atleast_1d(np.asarray(ratio, np.float64))
    if x.dtype is I48:
        is_safe = np.all(bound * ratios < SAFE_I32) and ratios.max() < 2**12
    else:
        is_safe = np.all(bound <= np.ldexp(0.5, fixed_point(ratios)[1]))
    if is_safe and ratios.max() < SAFE_I32 / 2:
        return rescale_by(b, x, dtype, ratios, input_zp, output_zp)
    if x.dtype is not I32:
        first = np.minimum(1, np.exp2(np.floor(np.log2(SAFE_I32 / np.atleast_1d(bound)))))
        x = rescale_by(b, x, I32, first, input_zp)
        ratios = ratios / first
    # Whatever lies beyond the limits would saturate anyway.
    saturated = min(2**dtype.bits, SAFE_I32 // 4)
    ratios = np.minimum(ratios, saturated)
    limits = np.minimum(np.ceil(saturated / ratios), I32.range[1])
    limits = limits if x.shape else limits.reshape(())
    return rescale_by(b, b.maximum(b.minimum(x, limits), -limits), dtype, ratios, 0, output_zp)


def interpolate(b: OpBuilder, x: Tensor, entries: Array) -> Tensor:
    """An i16 `table` of 513 entries. Where two differ by more than i16 holds, it is less steep."""
    table = entries.astype(np.int64)
    if np.abs(np.diff(table)).max() > I16.range[1]:
        for index in range(1, len(table)):
            table[index] = table[index - 1] + np.clip(table[index] - table[index - 1], *I16.range)
    return b.table(x, table)


def sum_dtype(source: DType) -> DType:
    """Of a convolution or a matrix product."""
    return I32 if source is I8 else I48


def depthwise(
    b: OpBuilder, x: Tensor, kernel: Array, zero_point: int = 0, **window: Sequence[int]
) -> Tensor:
    """One kernel of small integers over each channel."""
    channels, dtype = x.sizes[3], sum_dtype(x.dtype)
    weight = b.array(I8, np.broadcast_to(kernel[:, :, None, None], (*kernel.shape, channels, 1)))
    attributes: dict[str, Any] = {**PLAIN_WINDOW, **window, "acc_type": dtype, "dtype": dtype}
    return b.create("depthwise_conv2d", x, weight, np.zeros(channels), zero_point, **attributes)


def window_sums(
    b: OpBuilder, x: Tensor, kernel: Sequence[int], zero_point: int, **window: Sequence[int]
) -> Tensor:
    """The i32 sum of each window, less the zero point for each element. It must fit."""
    sums = depthwise(b, x, np.ones(kernel), zero_point, **window)
    return sums if sums.dtype is I32 else rescale_by(b, sums, I32, 1)
