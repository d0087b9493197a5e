"""What an NPU runs as one operation, so that a graph with fewer operators would be slower.

An 8-bit add is a `rescale` of each operand to i32, an `add`, and a `rescale` back. Its i32 tensors
never reach memory, as long as each has one user and neither operand is an i32 constant.
"""

from __future__ import annotations

from ...ir.dtypes import I32, I48
from ...ir.graph import Operator
from ..rewriter import Rewriter

_MOST_BETWEEN = 8


def fused_user(op: Operator, rewriter: Rewriter) -> Operator | None:
    """The user with which `op` runs as one operation."""
    result = op.outputs[0]
    if result.dtype not in (I32, I48) or not (user := rewriter.sole_user(result)):
        return None
    is_fused = user.kind == "rescale" or (op.kind == "rescale" and user.kind.traits.broadcasts)
    return user if is_fused else None


def widens_fused_operand(op: Operator, rewriter: Rewriter) -> bool:
    """Whether it rescales a narrow constant for an operator whose other operand is rescaled too."""
    if op.kind != "rescale" or op.outputs[0].dtype is not I32 or op.inputs[0].dtype.bits >= 32:
        return False
    widened = [op.outputs[0]]
    for tensor in widened:
        for user in rewriter.users(tensor):
            if user.kind in ("reshape", "rescale") and len(widened) < _MOST_BETWEEN:
                widened += user.outputs
            elif user.kind.traits.broadcasts:
                others = (rewriter.producer(other, "rescale") for other in user.inputs)
                if any(
                    other and other.outputs[0] is not tensor and _varies(other) for other in others
                ):
                    return True
    return False


def _varies(op: Operator) -> bool:
    return not op.inputs[0].is_constant
