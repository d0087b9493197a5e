"""Upgrades of the convolutions, and of `fully_connected`, which becomes one."""

from __future__ import annotations

from ....build.walk import Edit, set_attributes
from ....ir.dtypes import BF16, F16, F32, F64, FP8E4M3, FP8E5M2, I8, I16, I32, I48
from ....ir.graph import DYNAMIC, Operator, TensorType, numbers
from ....ops.conformance import LOOSE_OUT_PAD
from ....ops.table import OPS
from ....ops.window import PLAIN_WINDOW
from ....support.diagnostics import Refusal
from .old_forms import exact_constant, has_operands, take_attribute
from .operands import unpack_quantization_info, zero_points
from .sixteen_by_eight import narrow_sum_by_rescaling

_ACCUMULATORS = {I8: I32, I16: I48, FP8E4M3: F16, FP8E5M2: F16, F64: F64}  # else f32
_MOST_CHANNELS = 1 << 20


def accumulator(op: Operator, edit: Edit) -> None:
    """For f16 TOSA 1.0 allows f16 and f32, and the old operator does not say. f32 loses least."""
    if "acc_type" not in op.attributes and op.inputs:
        dtype = op.inputs[0].dtype
        pooled_integer = op.kind == "avg_pool2d" and not dtype.floating
        set_attributes(op, acc_type=I32 if pooled_integer else _ACCUMULATORS.get(dtype, F32))


def convolve_halves_in_f32(op: Operator, edit: Edit) -> None:
    """TOSA 0.80 had f16 and bf16 convolutions with an f32 result."""
    if has_operands(op, 3) and op.inputs[0].dtype in (F16, BF16) and op.outputs[0].dtype is F32:
        op.inputs = [
            t if t.dtype is F32 else edit.create("cast", t, result=TensorType(F32, t.shape))
            for t in op.inputs
        ]
        set_attributes(op, acc_type=F32)


def widen_bias(op: Operator, edit: Edit) -> None:
    """TensorFlow 2.18 writes an i32 bias for 16x8, and zeros of the weight's type for no bias."""
    if len(op.inputs) < 3 or len(op.outputs) != 1:
        return
    bias, dtype = op.inputs[2], op.outputs[0].type.dtype
    if bias.type.dtype is dtype or not (dtype is I48 or (dtype is I32 and has_operands(op, 3))):
        return
    is_vector = len(bias.sizes) == 1 and bias.type.size <= _MOST_CHANNELS
    if bias.dtype.category == "int" and is_vector and (values := numbers(bias)):
        op.inputs = [*op.inputs[:2], exact_constant(edit, "bias", dtype, values), *op.inputs[3:]]


CONVOLUTION_PATTERNS = convolve_halves_in_f32, narrow_sum_by_rescaling, widen_bias, accumulator


def fully_connected(op: Operator, edit: Edit) -> None:
    """A 1x1 convolution between reshapes."""
    if not has_operands(op, 3):
        raise Refusal("it must have an input, a weight and a bias, and one result")
    (source, weight, bias), result = op.inputs, op.outputs[0]
    if len(weight.sizes) != 2 or not weight.type.is_static or len(source.shape or "NC") != 2:
        raise Refusal("input and weight must have rank 2, and the weight a fixed size")
    rows, width = source.shape or (DYNAMIC, DYNAMIC)
    channels, depth = weight.sizes
    if width not in (depth, DYNAMIC):
        raise Refusal(f"the input has {width} columns, and the weight {depth}", condition="width")
    source = edit.reshape(source, (rows, 1, 1, depth))
    weight = edit.reshape(weight, (channels, 1, 1, depth))
    op.kind, op.inputs = OPS["conv2d"], [source, weight, bias]
    set_attributes(op, **PLAIN_WINDOW)
    convolved = TensorType(result.dtype, (rows, 1, 1, channels))
    edit.after(convolved, "reshape", (rows, channels))
    for pattern in unpack_quantization_info, *CONVOLUTION_PATTERNS, zero_points:
        pattern(op, edit)


def mark_old_transposed_convolution(op: Operator, edit: Edit) -> None:
    """`sizes` will mend `out_pad`. The mark holds `out_shape`, unless that is a mere leftover."""
    if has_operands(op, 3):
        set_attributes(op, **{LOOSE_OUT_PAD: take_attribute(op, "out_shape", tuple, ())})
    elif "out_shape" in op.attributes:
        set_attributes(op, "out_shape", **{LOOSE_OUT_PAD: ()})
