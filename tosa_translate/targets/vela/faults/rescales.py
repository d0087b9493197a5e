"""What Vela does with a `rescale`: it fuses one into a neighbour, or keeps it as an operator."""

from __future__ import annotations

import math

from ....ir.dtypes import I32
from ....ir.graph import Operator, numbers
from ....ir.uses import Uses
from ..npu_limits import ADDEND_SHIFT
from .neighbours import readers, sole_reader, writer


def is_per_channel(rescale: Operator) -> bool:
    return rescale.inputs[1].type.size > 1


def is_unsigned(rescale: Operator) -> bool:
    return bool(rescale.attributes["input_unsigned"] or rescale.attributes["output_unsigned"])


def scale_of(rescale: Operator) -> float | None:
    multiplier, shift = numbers(rescale.inputs[1]), numbers(rescale.inputs[2])
    if not (multiplier and shift) or is_per_channel(rescale):
        return None
    return scale_given(multiplier[0], shift[0])


def scale_given(multiplier: int, shift: int) -> float:
    """It is exact, since a multiplier has 32 bits at most."""
    return math.ldexp(multiplier, -max(shift, 0))


def is_accumulated(rescale: Operator, uses: Uses) -> bool:
    """Whether it surely becomes a part of the convolution before it."""
    source = writer(rescale.inputs[0], uses)
    return bool(source and source.kind.traits.convolution and sole_reader(rescale.inputs[0], uses))


def _rescales_around(op: Operator, uses: Uses) -> list[Operator]:
    """The three with which an operator of two i32 operands surely becomes one; or none."""
    if op.kind not in ("add", "sub", "mul", "maximum", "minimum") or op.inputs[0] is op.inputs[1]:
        return []
    a, b = (writer(tensor, uses, "rescale") for tensor in op.inputs[:2])
    last = sole_reader(op.outputs[0], uses, "rescale")
    if not (a and b and last) or a is b or last.outputs[0].dtype is I32:
        return []
    if any(is_unsigned(each) or is_per_channel(each) for each in (a, b, last)):
        return []
    dtype = a.inputs[0].dtype
    if dtype not in ADDEND_SHIFT or b.inputs[0].dtype is not dtype:
        return []
    widened = a.outputs[0], b.outputs[0]
    if not all(tensor.dtype is I32 and sole_reader(tensor, uses) for tensor in widened):
        return []
    less, more = sorted(scale_of(each) or 0 for each in (a, b))
    if op.kind == "mul":
        fits = less == more == 1 and numbers(op.inputs[2]) == (0,)
    elif op.kind in ("maximum", "minimum"):
        zero_points = {numbers(a.inputs[3]), numbers(b.inputs[3]), numbers(last.inputs[4])}
        is_alike = zero_points == {(0,)} and last.outputs[0].dtype is dtype
        fits = is_alike and less == more == scale_of(last) == 1
    else:
        fits = less < more == 1 << ADDEND_SHIFT[dtype] or less == more == 1
    return [a, b, last] if fits else []


def is_fused(rescale: Operator, uses: Uses) -> bool:
    """Surely, and before Vela moves slices and concatenations."""
    neighbours = writer(rescale.inputs[0], uses), *readers(rescale.outputs[0], uses)[:1]
    is_arithmetic = any(op and rescale in _rescales_around(op, uses) for op in neighbours)
    return is_arithmetic or is_accumulated(rescale, uses)


def may_become_mul(op: Operator | None, uses: Uses) -> bool:
    """On the U55, which has no rescale of i32. That `mul` reads and writes only whole tensors."""
    if not op or op.kind != "rescale":
        return False
    return I32 in (op.inputs[0].dtype, op.outputs[0].dtype) and not is_fused(op, uses)
