"""`Preferences`: what the optimizer and the quantizer must know of a consumer."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..ir.dtypes import I8, I16, I48, DType
from ..ir.graph import Operator, Shape
from ..ir.profiles import LEVELS
from ..ir.uses import Uses

_LEVEL = LEVELS["8K"]


class Speeds(NamedTuple):
    """Rough times, to weigh i16 against i8. They follow Vela's; the defaults for a U85-256."""

    # Products of i8 in a cycle; half as many of i16
    convolution: float = 190
    depthwise: float = 24
    matmul: float = 190

    # Cycles
    per_weight: float = 0.27
    per_large_byte: float = 0.27  # of a tensor that does not fit in SRAM
    per_small_byte: float = 0.03
    per_element: float = 0.25  # the least of any pass
    elementwise: Mapping[DType, float] = {I8: 0.25, I16: 0.375}  # for each element
    per_rescaled: float = 1.5
    per_element_of_norm: float = 2.2

    weights_for_i16: float = 1.2  # times as long, as they are fetched for smaller blocks
    scales_by_kernel: bool = False  # a 1x1 depthwise scales each channel faster than a `mul`


class Preferences(NamedTuple):
    """The defaults are for a consumer that has no limits but TOSA's."""

    # Past these, it is better off without one operator in place of two.
    most_padding: int = _LEVEL["MAX_KERNEL"]
    most_padded_stride: int = _LEVEL["MAX_STRIDE"]  # of integers
    most_pooled: int = _LEVEL["MAX_KERNEL"]  # rows or columns of an average
    argmax_on_last_axis: bool = False  # of integers

    # The user with which an operator runs as one operation.
    fused_user: Callable[[Operator, Uses], Operator | None] = lambda op, uses: None
    # Whether an operator on constants is better kept than computed beforehand.
    stays_unfolded: Callable[[Operator, Uses], bool] = lambda op, uses: False
    # Whether integer operators are as fast in the one shape as in the other.
    takes_as_long: Callable[[Shape, Shape], bool] = lambda old, new: True

    # For the quantizer
    speeds: Speeds = Speeds()
    matmul_dtype: DType = I16  # the widest of the operands
    sum_bits: int = I48.bits  # for products of i16
    addend_shift: Mapping[DType, int] = {I8: 20, I16: 14}  # of the operand with the larger scale
    most_product_shift: int = 62  # of a `mul`
    most_kernel_side: int = _LEVEL["MAX_KERNEL"]  # of a kernel of ones
    most_channels: int = 0  # up to so many rows, it is faster to compute on them as channels
