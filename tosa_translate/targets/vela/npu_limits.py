"""Limits of Vela 5.2 and the NPUs, which both the constraints and the patterns go by."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...ir.dtypes import I8, I16, I32
from ...ir.graph import Operator, Shape, TensorType, without_leading_ones

CHANNELS_AT_A_TIME = 8
MOST_STRIDE = 3
MOST_DILATION = 2  # in one operator
MOST_AXIS = 1 << 16
MOST_PADDING = 127
MOST_ARGMAX_LENGTH = 127
MOST_PADDED_AVERAGE = 8  # the kernel's height or width
MOST_PRODUCT_SHIFT = 31  # of a `mul` that is rounded as TOSA says
UPSCALINGS = (8, 4, 2)  # the factors of a nearest-neighbour resize

# Of the U55 and the U65
SUM_BITS = 40  # for products of i16, and so of a bias too
ADDEND_SHIFT = {I8: 19, I16: 14}
"""In an addition, one operand may have any factor if the other, the larger, has this shift."""
MOST_KERNEL = 64, 4096  # the height and the area of a convolution's
MOST_POOL = 256, 1 << 16


def fits_kernel(kernel: Sequence[int], limits: tuple[int, int]) -> bool:
    return kernel[0] <= limits[0] and kernel[0] * kernel[1] <= limits[1]


def is_large_padded_average(op: Operator) -> bool:
    return any(op.attributes["pad"]) and max(op.attributes["kernel"]) > MOST_PADDED_AVERAGE


def is_copyable(type: TensorType) -> bool:
    """On the U55, which copies an i32 as two channels of i16."""
    return type.dtype is not I32 or 2 * (type.shape or (1,))[-1] <= MOST_AXIS


def keeps_order(shape: Shape, perms: Sequence[int]) -> bool:
    """Whether a transpose moves only axes of size 1."""
    moved = [axis for axis in perms if shape[axis] > 1]
    return moved == sorted(moved)


def is_transposable(type: TensorType, perms: Sequence[int]) -> bool:
    """On the U55, which swaps two axes at a time. Vela merges the other axes for that."""
    shape = type.shape or ()
    if keeps_order(shape, perms):
        return True
    rank = len(shape if len(shape) > 4 else without_leading_ones(shape))
    longest = sorted(shape, reverse=True)[: max(rank - 2, 1)]
    return math.prod(longest) <= (MOST_AXIS // 4 if type.dtype is I32 else MOST_AXIS)
