"""Operators that slide a window: convolutions, pools and resize."""

from __future__ import annotations

import math
from typing import Any

from ..ir.attributes import ACC_TYPE, BLOCK_SIZE, LOCAL_BOUND, MODE, NAN_MODE, Attribute, window
from ..ir.dtypes import DRAFT
from ..ir.graph import DYNAMIC, Operator, Shape
from ..ir.opkind import OpKind as Op
from .context import OpContext, need
from .shape_functions import block_size, check_scales

MAX_RESIZE_SIZE = 16384

SHRINKING_LIMIT = 16
"""A resize divides a size by less than this."""

PLAIN_WINDOW: dict[str, Any] = {"pad": (0, 0, 0, 0), "stride": (1, 1), "dilation": (1, 1)}


def kernel_of(convolution: Operator) -> Shape:
    """The sizes of its weights along the axes of the image."""
    shape = convolution.inputs[1].sizes
    return shape[:2] if convolution.kind == "depthwise_conv2d" else shape[1:-1]


def products_per_result(convolution: Operator) -> int:
    shape = convolution.inputs[1].sizes
    return math.prod(shape[:2] if convolution.kind == "depthwise_conv2d" else shape[1:])


def products(op: Operator) -> int:
    """Of a convolution or a matrix product; else 0."""
    size = op.outputs[0].type.size if op.outputs else 0
    if op.kind == "transpose_conv2d":
        return op.inputs[0].type.size * op.inputs[1].type.size // op.inputs[0].sizes[-1]
    if op.kind.traits.convolution:
        return size * products_per_result(op)
    return size * op.inputs[0].sizes[-1] if op.kind in ("matmul", "matmul_t") else 0


def reach(size: int, kernel: int, before: int, after: int, dilation: int = 1) -> int:
    """How far a window can move along a padded axis."""
    return size - 1 + before + after - (kernel - 1) * dilation


def transposed_size(size: int, kernel: int, before: int, after: int, stride: int) -> int:
    return (size - 1) * stride + before + after + kernel


def resize_reach(size: int, numerator: int, offset: int, border: int) -> int:
    return (size - 1) * numerator - offset + border


def _steps(distance: int, stride: int, axis: str) -> int:
    need(distance >= 0, "the window must fit the padded input", f"along {axis} it does not")
    detail = f"along {axis}, a stride of {stride} leaves {distance % stride} over"
    need(distance % stride == 0, "the stride must divide the input exactly", detail)
    return distance // stride + 1


def _slide(
    context: OpContext, axes: str, kernel: tuple[int, ...], dilation: tuple[int, ...]
) -> None:
    pad, stride = context.parameter("pad"), context.parameter("stride")
    if pad is None or stride is None:
        return
    need(min(pad) >= 0, "pad must not be negative", f"it is {list(pad)}")
    need(min(stride) >= 1, "stride must be 1 or more", f"it is {list(stride)}")
    context.use_level("MAX_KERNEL", *pad, *(k * d for k, d in zip(kernel, dilation, strict=True)))
    context.use_level("MAX_STRIDE", *stride)
    for i, axis in enumerate(axes):
        if DYNAMIC not in (size := context.sizes["I" + axis], kernel[i]):
            distance = reach(size, kernel[i], pad[2 * i], pad[2 * i + 1], dilation[i])
            context.sizes["O" + axis] = _steps(distance, stride[i], axis)


def _bias(context: OpContext) -> None:
    bias, channels = context.sizes["BC"], context.sizes["OC"]
    fits = bias in (1, channels) or DYNAMIC in (bias, channels)
    need(fits, "bias must have one value, or one for each output channel", f"it has {bias}")


def convolution(context: OpContext) -> None:
    axes = "DHW" if "ID" in context.sizes else "HW"
    _bias(context)
    if dilation := context.parameter("dilation"):
        need(min(dilation) >= 1, "dilation must be 1 or more", f"it is {list(dilation)}")
        _slide(context, axes, tuple(context.sizes["K" + axis] for axis in axes), dilation)


def depthwise_convolution(context: OpContext) -> None:
    channels, multiplier = context.sizes["C"], context.sizes["M"]
    context.sizes["OC"] = DYNAMIC if DYNAMIC in (channels, multiplier) else channels * multiplier
    convolution(context)


def block_scaled_convolution(context: OpContext) -> None:
    check_scales(context.shapes[0], context.shapes[1], block_size(context))
    check_scales(context.shapes[2], context.shapes[3], block_size(context))
    convolution(context)


def pool(context: OpContext) -> None:
    kernel, pad = context.parameter("kernel"), context.parameter("pad")
    if kernel and pad:
        need(min(kernel) >= 1, "kernel must be 1 or more", f"it is {list(kernel)}")
        inside = all(amount < kernel[i // 2] for i, amount in enumerate(pad))
        need(inside, "pad must be less than kernel", f"they are {list(pad)} and {list(kernel)}")
        _slide(context, "HW", kernel, (1, 1))


def transposed_convolution(context: OpContext) -> None:
    pad, stride = context.attributes["out_pad"], context.attributes["stride"]
    need(min(stride) >= 1, "stride must be 1 or more", f"it is {list(stride)}")
    _bias(context)
    context.use_level("MAX_KERNEL", *pad, context.sizes["KH"], context.sizes["KW"])
    context.use_level("MAX_STRIDE", *stride)
    for i, axis in enumerate("HW"):
        size, kernel = context.sizes["I" + axis], context.sizes["K" + axis]
        before, after = pad[2 * i : 2 * i + 2]
        if kernel != DYNAMIC:
            condition = "out_pad must be above minus the kernel's size"
            need(min(before, after) > -kernel, condition, f"it is {list(pad)}")
        if DYNAMIC not in (size, kernel):
            context.sizes["O" + axis] = result = transposed_size(
                size, kernel, before, after, stride[i]
            )
            need(result >= 1, "out_pad must leave something of the output", f"it is {list(pad)}")


def resize(context: OpContext) -> None:
    scale, offset, border = context.values(1), context.values(2), context.values(3)
    if scale is None or offset is None or border is None:
        return
    need(min(scale) >= 1, "scale must be 1 or more", f"it is {list(scale)}")
    for i, axis in enumerate("HW"):
        n, d = scale[2 * i : 2 * i + 2]
        detail = f"along {axis} the scale is {n}/{d}, offset {offset[i]} and border {border[i]}"
        need(n <= 2048, "a scale's numerator must be 2048 or less", detail)
        need(d < SHRINKING_LIMIT * n, f"a scale must be above 1/{SHRINKING_LIMIT}", detail)
        need(-n <= offset[i] < 16 * n, "offset must be in [-n, 16 n) for a scale n/d", detail)
        need(-16 * n <= border[i] < n, "border must be in [-16 n, n) for a scale n/d", detail)
        context.use_level("MAX_SCALE", n // d)
        if (size := context.sizes["I" + axis]) != DYNAMIC:
            result = _steps(resize_reach(size, n, offset[i], border[i]), d, axis)
            condition = f"height and width must be below {MAX_RESIZE_SIZE}"
            need(max(size, result) < MAX_RESIZE_SIZE, condition, f"{size} becomes {result}")
            context.sizes["O" + axis] = result


def _conv_attributes(axes: int) -> tuple[Attribute, ...]:
    sliding = window("pad", 2 * axes), window("stride", axes), window("dilation", axes)
    return (*sliding, LOCAL_BOUND, ACC_TYPE)


# fmt: off
_CONV_REST = "bias:O[BC] input_zp:~I[1]! weight_zp:~W[1]!"
_CONV2D = f"input:I[N,IH,IW,IC] weight:W[OC,KH,KW,IC] {_CONV_REST} -> output:O[N,OH,OW,OC]"
_POOL = "input:T[N,IH,IW,C] {} -> output:T[N,OH,OW,C]"
_POOL_ZPS = "input_zp:~T[1]! output_zp:~T[1]!"
_POOL_SHAPES = "kernel:shape[2]! stride:shape[2]! pad:shape[4]!"
_AVERAGE_TYPES = "i8 i32; i16 i32 +EXT-INT16; fp8|f16 f16; float f32"
_MAX_POOL_TYPES = "i8|fp8|float; i16 +EXT-INT16"
_CONV_TYPES = ("i8 i8|i4 i32 i32; i16 i8 i48 i48; fp8 = f16 f16; f16 f16 f16 f16; float = = f32;"
               "fp8 = f32 f32 +draft")
_MIXED_CONV_TYPES = (f"{_CONV_TYPES}; fp8|f16|bf16|scaled fp8|f16|bf16|scaled f16 bf16|f32 +draft;"
                     "fp8|float|scaled fp8|float|scaled f32 f32 +draft;"
                     "fp8|f16|scaled fp8|f16|scaled f16 f16 +arm;"
                     "fp8|bf16|scaled fp8|bf16|scaled bf16 bf16|f32 +arm")
_POOL_WINDOW = (window("kernel", 2), window("stride", 2), window("pad", 4))

ROWS = (
    Op("conv2d", 3, _CONV2D, _MIXED_CONV_TYPES, convolution, _conv_attributes(2),
       traits="convolution"),
    Op("conv3d", 4, f"input:I[N,ID,IH,IW,IC] weight:W[OC,KD,KH,KW,IC] {_CONV_REST}"
       " -> output:O[N,OD,OH,OW,OC]", _MIXED_CONV_TYPES, convolution, _conv_attributes(3),
       traits="convolution"),
    Op("depthwise_conv2d", 5, f"input:I[N,IH,IW,C] weight:W[KH,KW,C,M] {_CONV_REST}"
       " -> output:O[N,OH,OW,OC]", _CONV_TYPES, depthwise_convolution, _conv_attributes(2),
       traits="convolution"),
    Op("transpose_conv2d", 10, _CONV2D, _MIXED_CONV_TYPES, transposed_convolution,
       [window("out_pad", 4), window("stride", 2), LOCAL_BOUND, ACC_TYPE], traits="convolution"),
    Op("conv2d_block_scaled", 94, "input_data:I[N,IH,IW,IC] input_scale:S[N,IH,IW,CS]"
       " weight_data:I[OC,KH,KW,IC] weight_scale:S[OC,KH,KW,CS] bias:O[BC] pad:shape[4]!"
       " stride:shape[2]! dilation:shape[2]! -> output:O[N,OH,OW,OC]", "mxfp fp8ue8m0 f32 +mx",
       block_scaled_convolution, [BLOCK_SIZE], needs="EXT-MXFP-CONV", since=DRAFT),
    Op("avg_pool2d", 2, _POOL.format(_POOL_ZPS), _AVERAGE_TYPES, pool,
       [*_POOL_WINDOW, ACC_TYPE]),
    Op("max_pool2d", 8, _POOL.format(""), _MAX_POOL_TYPES, pool, [*_POOL_WINDOW, NAN_MODE],
       traits="compares"),
    Op("avg_pool2d_adaptive", 96, _POOL.format(f"{_POOL_ZPS} {_POOL_SHAPES}"), _AVERAGE_TYPES,
       pool, [ACC_TYPE], since=DRAFT),
    Op("max_pool2d_adaptive", 95, _POOL.format(_POOL_SHAPES), _MAX_POOL_TYPES, pool,
       [NAN_MODE], since=DRAFT, traits="compares"),
    Op("resize", 64, "input:I[N,IH,IW,C] scale:shape[4]! offset:shape[2]! border:shape[2]!"
       " -> output:O[N,OH,OW,C]",
       "i8 i32 BILINEAR; i16 i48 BILINEAR; i8|scaled = NEAREST_NEIGHBOR;"
       "i16 i16 NEAREST_NEIGHBOR +EXT-INT16; float = NEAREST_NEIGHBOR|BILINEAR;"
       "fp8 = NEAREST_NEIGHBOR|BILINEAR +draft", resize, [MODE]),
)
# fmt: on
