"""The exact rewrites for Arm's TOSA reference model."""

from __future__ import annotations

from ...ir.dtypes import F32
from ...ir.graph import Operator, Tensor, numbers
from ...ir.targets import LEVELS
from ...ops.table import OPS
from ..edit import pattern_table
from ..rewriter import Rewriter
from . import high_ranks
from .consumer import Rewrites

_MOST_TENSORS = LEVELS["8K"]["MAX_TENSOR_LIST_SIZE"]
_CONVOLUTIONS = [kind for kind in OPS.values() if kind.traits.convolution]


def convolve_in_f32(op: Operator, rewriter: Rewriter) -> None:
    """convolution(x, w) in f16 = cast(convolution(cast(x, f32), cast(w, f32)))"""
    inputs = [t if t.dtype is F32 else _in_f32(t, rewriter) for t in op.inputs]
    wide = rewriter.create(op.kind, inputs, F32, **{**op.attributes, "acc_type": F32})
    rewriter.replace(op, rewriter.create("cast", [wide], op.outputs[0].dtype))


def _in_f32(tensor: Tensor, rewriter: Rewriter) -> Tensor:
    if tensor.is_constant and tensor.type.size == 1:  # a zero point must stay a constant
        return rewriter.constant(F32, numbers(tensor) or (), tensor.shape)
    return rewriter.create("cast", [tensor], F32)


def concat_in_groups(op: Operator, rewriter: Rewriter) -> None:
    """concat(x0, x1, ...) = concat(concat(x0, ..., x63), concat(x64, ...), ...)"""
    if len(op.inputs) > _MOST_TENSORS:
        starts = range(0, len(op.inputs), _MOST_TENSORS)
        groups = [op.inputs[start : start + _MOST_TENSORS] for start in starts]
        rewriter.update(op, [rewriter.create("concat", each, **op.attributes) for each in groups])


def drop_assertion(op: Operator, rewriter: Rewriter) -> None:
    """Every size is known here, so validation has checked it."""
    rewriter.erase(op)


def _rewrite_operators(rewriter: Rewriter) -> None:
    rewriter.apply({"concat": [concat_in_groups]})
    rewriter.apply(high_ranks.PATTERNS)


_NEEDED = pattern_table(
    [(convolve_in_f32, _CONVOLUTIONS), (drop_assertion, ["assert_equal_shape"])]
)

REWRITES = Rewrites(needed=_NEEDED, last=[_rewrite_operators])
