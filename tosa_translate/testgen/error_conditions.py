"""The error conditions. Each breaks one condition of a valid test, and keeps the others true.

A test starts from its operator's first variant, with rank 2 or more and no size below `LEAST_SIZE`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..ir.attributes import AXIS
from ..ir.dtypes import BOOL, F32, I8, I16, I32, I48, DType
from ..ops.context import OpContext
from ..ops.window import resize_reach
from ..support.diagnostics import Refusal
from .mutator import Mutator
from .sampler import Call

LEAST_RANK, LEAST_SIZE = 2, 4

Applies = Callable[[Call], bool]


class Fault(NamedTuple):
    applies: Applies
    inject: Callable[[Mutator], None]


def _of(*kinds: str) -> Applies:
    return lambda call: call.kind in kinds


def _with(attribute: str) -> Applies:
    return lambda call: any(a.name == attribute for a in call.kind.attributes)


def _computes(call: Call) -> bool:
    return bool(call.kind.columns and call.kind.inputs and call.kind.outputs)


def _all_but(*kinds: str) -> Applies:
    return lambda call: _computes(call) and call.kind not in kinds


def _has_fixed_rank(call: Call) -> bool:
    return _computes(call) and bool(call.kind.inputs[0].sizes)


def _broadcasts(call: Call) -> bool:
    return call.kind.traits.broadcasts


_CONVOLUTIONS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d")
_POOLS = ("avg_pool2d", "max_pool2d")
_OTHER_TYPES = (I32, F32, I8, BOOL, I48)


def _has_valid_types(mutator: Mutator) -> bool:
    try:
        return bool(mutator.op.kind.support(OpContext(mutator.op, {}).combination()))
    except Refusal:
        return False


def _wrong_type(mutator: Mutator, *, of_output: bool) -> None:
    """Changes every tensor that shares a column with the first operand, or with the first result.

    A result that shares the operand's column changes alone.
    """
    op, context = mutator.op, OpContext(mutator.op, {})
    pairs = zip(context.operands + context.results, op.inputs + op.outputs, strict=True)
    column = context.results[0].element if of_output else op.kind.columns[0]
    tensors = [tensor for operand, tensor in pairs if operand.element == column]
    if of_output and column not in op.kind.columns[1:]:
        tensors = [mutator.output]
    if op.kind == "clamp":
        mutator.set(min_val=0, max_val=1)
    for dtype in _OTHER_TYPES:
        for tensor in tensors:
            mutator.retype(tensor, dtype)
        if not _has_valid_types(mutator):
            return


def _wrong_output_shape(mutator: Mutator) -> None:
    reduces = mutator.op.kind.traits.reduces and not mutator.op.kind.traits.gives_index
    mutator.grow(mutator.output, mutator.op.attributes["axis"] if reduces else -1)


def _nonzero(name: str) -> Fault:
    def applies(call: Call) -> bool:
        elements = [operand.element for operand in call.kind.inputs if operand.name == name]
        return bool(elements) and call.types[call.kind.columns.index(elements[0])] is not I8

    return Fault(applies, lambda mutator: mutator.set_first(name, 1))


def _size_mismatch(mutator: Mutator) -> None:
    """In the last size that the first two operands share."""
    first, second = (operand.sizes or () for operand in mutator.op.kind.inputs[:2])
    shared = [axis for axis, name in enumerate(second) if name in first]
    mutator.grow(mutator.inputs[1], 1 if mutator.op.kind == "matmul" else shared[-1])


def _extra_axis(mutator: Mutator, index: int) -> None:
    tensor = mutator.inputs[index]
    mutator.reshape(tensor, (*tensor.sizes, 1))


def _padded(mutator: Mutator, name: str, amount: int, axis: int = 1) -> None:
    """At the start of the first padded axis."""
    attribute = mutator.op.attributes.get(name)
    old = attribute[0] if attribute else mutator.operand(name).numpy()[0]
    mutator.set_first(name, amount)
    mutator.grow(mutator.output, axis, amount - int(old))


def _zero_dilation(mutator: Mutator) -> None:
    mutator.set_first("dilation", 0)
    mutator.resize(mutator.output, 1, mutator.shape[1])


def _inexact_stride(mutator: Mutator) -> None:
    mutator.set_first("stride", mutator.output.sizes[1])
    mutator.resize(mutator.output, 1, 1)


def _not_power_of_two(mutator: Mutator) -> None:
    for tensor in mutator.inputs + mutator.op.outputs:
        mutator.grow(tensor, 1)


def _wrong_element_count(mutator: Mutator) -> None:
    mutator.grow(mutator.output, 0)
    mutator.set_first("shape", mutator.output.sizes[0])


def _slice_past_end(mutator: Mutator) -> None:
    mutator.set_first("start", mutator.shape[0] - mutator.output.sizes[0] + 1)


def _repeated_perm(mutator: Mutator) -> None:
    first, second, *_ = mutator.op.attributes["perms"]
    mutator.set_first("perms", second)
    mutator.resize(mutator.inputs[0], first, mutator.shape[second])  # keeps the element count
    mutator.resize(mutator.output, 0, mutator.shape[second])


def _resized(mutator: Mutator, n: int, d: int, offset: int = 0, border: int = 0) -> None:
    """Along y."""
    distance = resize_reach(mutator.shape[1], n, offset, border)
    mutator.set_first("scale", n, d)
    mutator.set_first("offset", offset)
    mutator.set_first("border", border)
    mutator.resize(mutator.output, 1, distance // d + 1)


def _scale32(mutator: Mutator) -> None:
    mutator.set(scale32=True)
    mutator.retype(mutator.operand("multiplier"), I32)


def _wrong_channel_count(mutator: Mutator) -> None:
    mutator.set(per_channel=True)
    for name in ("multiplier", "shift"):
        mutator.reshape(mutator.operand(name), (mutator.shape[-1] + 1,))


def _rescale_of(sources: tuple[DType, ...], targets: tuple[DType, ...]) -> Applies:
    return lambda call: (
        call.kind == "rescale" and call.types[0] in sources and call.types[1] in targets
    )


def _wrong_region_output(mutator: Mutator, index: int) -> None:
    region = mutator.op.regions[index]
    last = region.outputs[-1]
    mutator.yield_zeros(region, last.dtype, (*last.sizes[:-1], last.sizes[-1] + 1))


_NARROW, _INTEGERS = (I8, I16), (I8, I16, I32)

# fmt: off
FAULTS = {
    # IDENTITY has every type, and crashes the reference model if its result has another.
    "unsupported_type": Fault(_all_but("identity"), partial(_wrong_type, of_output=False)),
    "wrong_output_type": Fault(_all_but("identity"), partial(_wrong_type, of_output=True)),
    # For RESHAPE this would break two conditions, and for TABLE the model does not notice.
    "wrong_output_shape": Fault(_all_but("reshape", "table"), _wrong_output_shape),
    "wrong_input_rank": Fault(_has_fixed_rank, lambda m: _extra_axis(m, 0)),
    "rank_mismatch": Fault(lambda c: _broadcasts(c) or c.kind == "concat",
                           lambda m: _extra_axis(m, 1)),
    "not_broadcastable": Fault(_broadcasts, lambda m: m.grow(m.inputs[1], -1, -1)),
    "size_mismatch": Fault(_of(*_CONVOLUTIONS, "fft2d", "matmul", "gather", "scatter"),
                           _size_mismatch),
    "negative_axis": Fault(_with(AXIS.name), lambda m: m.set(axis=-1)),
    "axis_too_large": Fault(_with(AXIS.name), lambda m: m.set(axis=len(m.shape))),
    **{f"nonzero_{name.lower()}": _nonzero(name)
       for name in ("input_zp", "input1_zp", "weight_zp", "output_zp", "A_zp", "B_zp")},

    "negative_pad": Fault(_with("pad"), lambda m: _padded(m, "pad", -1)),
    "pad_not_below_kernel": Fault(_of(*_POOLS),
                                  lambda m: _padded(m, "pad", m.op.attributes["kernel"][0])),
    "out_pad_too_small": Fault(_with("out_pad"),
                               lambda m: _padded(m, "out_pad", -m.inputs[1].sizes[1])),
    "zero_stride": Fault(lambda c: c.kind in _CONVOLUTIONS[:3] + _POOLS,
                         lambda m: m.set_first("stride", 0)),
    "zero_dilation": Fault(_with("dilation"), _zero_dilation),
    "inexact_stride": Fault(_with("pad"), _inexact_stride),
    "wrong_bias_length": Fault(_of(*_CONVOLUTIONS), lambda m: m.grow(m.operand("bias"), 0)),
    "not_power_of_two": Fault(_of("fft2d", "rfft2d"), _not_power_of_two),

    "max_below_min": Fault(_of("clamp"), lambda m: m.set(min_val=1, max_val=0)),
    "nan_bound": Fault(lambda c: c.kind == "clamp" and bool(c.dtype.floating),
                       lambda m: m.set(max_val=math.nan)),

    "concat_size_mismatch": Fault(_of("concat"),
                                  lambda m: m.grow(m.inputs[1], m.op.attributes["axis"] - 1)),
    "negative_padding": Fault(_of("pad"), lambda m: _padded(m, "padding", -1, axis=0)),
    "wrong_element_count": Fault(_of("reshape"), _wrong_element_count),
    "negative_start": Fault(_of("slice"), lambda m: m.set_first("start", -1)),
    "slice_past_end": Fault(_of("slice"), _slice_past_end),
    "repeated_perm": Fault(_of("transpose"), _repeated_perm),
    "perm_too_large": Fault(_of("transpose"), lambda m: m.set_first("perms", len(m.shape))),

    "numerator_too_large": Fault(_of("resize"), lambda m: _resized(m, 2049, 2049)),
    "scale_too_small": Fault(_of("resize"),
                             lambda m: _resized(m, 1, 16, border=-((m.shape[1] - 1) % 16))),
    "offset_too_small": Fault(_of("resize"), lambda m: _resized(m, 1, 1, offset=-2)),
    "border_too_large": Fault(_of("resize"), lambda m: _resized(m, 1, 1, border=1)),
    "inexact_scale": Fault(_of("resize"), lambda m: _resized(m, 1, 2, border=-(m.shape[1] % 2))),

    "scale32_with_i48": Fault(_rescale_of((I48,), _INTEGERS), _scale32),
    "double_round_without_scale32": Fault(_of("rescale"),
                                          lambda m: m.set(rounding_mode="DOUBLE_ROUND")),
    "both_unsigned": Fault(_rescale_of(_NARROW, _NARROW),
                           lambda m: m.set(input_unsigned=True, output_unsigned=True)),
    "unsigned_input_to_i32": Fault(_rescale_of(_NARROW, (I32,)),
                                   lambda m: m.set(input_unsigned=True)),
    "unsigned_output_from_wide": Fault(_rescale_of((I32, I48), _NARROW),
                                       lambda m: m.set(output_unsigned=True)),
    "wrong_channel_count": Fault(_of("rescale"), _wrong_channel_count),

    "condition_not_bool": Fault(_of("cond_if"), lambda m: m.retype(m.inputs[0], I8)),
    "condition_not_single": Fault(_of("cond_if"), lambda m: m.reshape(m.inputs[0], (2,))),
    "branch_input_mismatch": Fault(_of("cond_if"), lambda m: m.grow(m.inputs[1], -1)),
    "then_output_mismatch": Fault(_of("cond_if"), lambda m: _wrong_region_output(m, 0)),
    "else_output_mismatch": Fault(_of("cond_if"), lambda m: _wrong_region_output(m, 1)),
    "loop_condition_not_bool": Fault(_of("while_loop"),
                                     lambda m: m.yield_zeros(m.op.regions[0], I8, ())),
    "loop_condition_not_single": Fault(_of("while_loop"),
                                       lambda m: m.yield_zeros(m.op.regions[0], BOOL, (2,))),
    "loop_output_mismatch": Fault(_of("while_loop"), lambda m: m.grow(m.op.outputs[-1], -1)),
    "body_output_mismatch": Fault(_of("while_loop"), lambda m: _wrong_region_output(m, 1)),
}
# fmt: on
