"""What is fast on an Ethos-U. There, a graph with fewer operators may be slower.

An 8-bit add is a `rescale` of each operand to i32, an `add`, and a `rescale` back. Its i32 tensors
never reach memory, as long as each has one user and neither operand is an i32 constant.
"""

from __future__ import annotations

from ...ir.dtypes import I8, I16, I32, I48
from ...ir.graph import Operator, Shape
from ...ir.uses import Uses
from ..preferences import Preferences, Speeds
from .npu_limits import (
    ADDEND_SHIFT,
    MOST_AXIS,
    MOST_KERNEL,
    MOST_PADDING,
    MOST_POOL,
    MOST_PRODUCT_SHIFT,
    MOST_STRIDE,
    SUM_BITS,
)

_MOST_BETWEEN = 8


def _fused_user(op: Operator, uses: Uses) -> Operator | None:
    """The user with which `op` runs as one operation."""
    result = op.outputs[0]
    if result.dtype not in (I32, I48) or not (user := uses.sole_user(result)):
        return None
    is_fused = user.kind == "rescale" or (op.kind == "rescale" and user.kind.traits.broadcasts)
    return user if is_fused else None


def _widens_fused_operand(op: Operator, uses: Uses) -> bool:
    """Whether it rescales a narrow constant for an operator whose other operand is rescaled too."""
    if op.kind != "rescale" or op.outputs[0].dtype is not I32 or op.inputs[0].dtype.bits >= 32:
        return False
    widened = [op.outputs[0]]
    for tensor in widened:
        for user in uses.operators_using(tensor):
            if user.kind in ("reshape", "rescale") and len(widened) < _MOST_BETWEEN:
                widened += user.outputs
            elif user.kind.traits.broadcasts:
                others = (uses.producer.get(t) for t in user.inputs if t is not tensor)
                if any(other and other.kind == "rescale" and _varies(other) for other in others):
                    return True
    return False


def _varies(op: Operator) -> bool:
    return not op.inputs[0].is_constant


def _takes_as_long(old: Shape, new: Shape) -> bool:
    """An NPU's time depends on the last three sizes, while a reshape costs it nothing."""
    return (1, 1, 1, *old)[-3:] == (1, 1, 1, *new)[-3:]


ETHOS_U = Preferences(
    most_padding=MOST_PADDING,
    most_padded_stride=MOST_STRIDE,
    most_pooled=MOST_POOL[0],
    argmax_on_last_axis=True,
    fused_user=_fused_user,
    stays_unfolded=_widens_fused_operand,
    takes_as_long=_takes_as_long,
    sum_bits=SUM_BITS,
    addend_shift=ADDEND_SHIFT,
    most_product_shift=MOST_PRODUCT_SHIFT,
    most_kernel_side=MOST_KERNEL[0],
    most_channels=MOST_AXIS,
)

U55_SPEEDS = Speeds(
    convolution=120,
    depthwise=12,
    matmul=1.2,
    per_weight=0.95,
    per_large_byte=0.03,
    per_element=0.6,
    elementwise={I8: 1.3, I16: 1.4},
    per_rescaled=2,
    per_element_of_norm=5.5,
    weights_for_i16=1,
    scales_by_kernel=True,
)
"""Of a U55-128. Its constants are in flash, where a `mul` reads one again for each element."""

U65_SPEEDS = Speeds(
    convolution=230,
    depthwise=12,
    matmul=1.5,
    per_weight=0.17,
    per_element=0.4,
    elementwise={I8: 0.9, I16: 1.1},
    per_rescaled=2,
    weights_for_i16=1.5,
)
"""Of a U65-256."""
