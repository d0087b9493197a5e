"""Pools and strides that the NPU lacks, and sums that it does faster as convolutions."""

from __future__ import annotations

import math
import operator

import numpy as np

from ....analysis.constant_values import constant_integer
from ....build.rewriter import Rewriter
from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator
from ....lowerings.fixed_point import rescale_by, window_sums
from ....lowerings.rearranging import take
from ..npu_limits import MOST_KERNEL, MOST_POOL, MOST_STRIDE, fits_kernel, is_large_padded_average
from .epilogue import Epilogue
from .scaling import Scaling, scaling_of


def _small_divisor(number: int) -> int:
    """The largest that the NPU has as a stride."""
    return max(a for a in range(1, MOST_STRIDE + 1) if number % a == 0)


def subsample_large_stride(op: Operator, rewriter: Rewriter) -> None:
    """f(x, stride a b) = f(x, stride a)[::b]"""
    strides, counts = op.attributes["stride"], op.outputs[0].sizes[1:3]
    epilogue = Epilogue(op, rewriter)
    if len(strides) != 2 or max(strides) <= MOST_STRIDE or not epilogue.is_movable:
        return
    small = [_small_divisor(stride) for stride in strides]
    result = epilogue.apply(rewriter.copy(op, stride=tuple(small)))
    for axis, (stride, a, count) in enumerate(zip(strides, small, counts, strict=True), 1):
        result = take(rewriter, result, axis, np.arange(count) * (stride // a))
    epilogue.replace(result)


def max_pool_in_steps(op: Operator, rewriter: Rewriter) -> None:
    """max_pool2d(x, kernel a k, stride a s) = max_pool2d(max_pool2d(x, a, a), k, s)"""
    kernel, stride = op.attributes["kernel"], op.attributes["stride"]
    is_global = op.outputs[0].sizes[1:3] == (1, 1)
    if max(stride) <= MOST_STRIDE or any(op.attributes["pad"]) or is_global:
        return
    step = tuple(_small_divisor(math.gcd(k, s)) for k, s in zip(kernel, stride, strict=True))
    if step != (1, 1) and not op.inputs[0].dtype.floating:
        first = rewriter.copy(op, kernel=step, stride=step)
        kernel, stride = (tuple(map(operator.floordiv, each, step)) for each in (kernel, stride))
        rewriter.replace(op, rewriter.copy(op, first, kernel=kernel, stride=stride))


def average_as_sums(op: Operator, rewriter: Rewriter) -> None:
    """avg_pool2d(x) = (sum of each window * multiplier) >> shift, by the window's own count

    `mul` has one shift, so a sum is first multiplied by what its own shift is less than that.
    """
    x = op.inputs[0]
    kernel, stride, padding = (op.attributes[name] for name in ("kernel", "stride", "pad"))
    input_zp, output_zp = (constant_integer(tensor, rewriter.uses) for tensor in op.inputs[1:])
    is_large = is_large_padded_average(op) or not fits_kernel(kernel, MOST_POOL)
    overflows = math.prod(kernel) << x.dtype.bits > 1 << 30
    if not is_large or overflows or input_zp is None or output_zp is None:
        return
    lengths = []
    for i, (size, count) in enumerate(zip(x.sizes[1:3], op.outputs[0].sizes[1:3], strict=True)):
        starts = np.arange(count) * stride[i] - padding[2 * i]
        lengths.append(np.minimum(starts + kernel[i], size) - np.maximum(starts, 0))
    counts = np.outer(*lengths)[None, :, :, None]
    bits = np.ceil(np.log2(counts)).astype(np.int64)
    multipliers = ((1 << 30) + 1 << bits) // counts
    sums = window_sums(rewriter, x, kernel, input_zp, pad=padding, stride=stride)
    sums = rewriter.mul(sums, 1 << bits.max() - bits)
    means = rewriter.mul(sums, multipliers, 30 + int(bits.max()))
    rewriter.replace(op, rescale_by(rewriter, means, x.dtype, 1, output_zp=output_zp))


def sum_as_convolution(most_taps: int, op: Operator, rewriter: Rewriter) -> None:
    """reduce_sum(reduce_sum(rescale(x, by 1), height), width) = depthwise_conv2d(x, ones)

    Vela sums only along the channels, and transposes for any other axis. Where a kernel of the
    whole image would have more than `most_taps`, the first sum alone becomes a convolution.
    """
    widening = rewriter.producer(op.inputs[0], "rescale", "cast")
    scaling = Scaling(1, 0) if widening and widening.kind == "cast" else scaling_of(widening)
    second = rewriter.sole_user(op.outputs[0], "reduce_sum")
    if not (widening and scaling and second) or scaling.scale != 1:
        return
    x, axes = widening.inputs[0], [op.attributes["axis"], second.attributes["axis"]]
    shape, first = x.sizes, min(axes)
    if x.dtype not in (I8, I16) or op.outputs[0].dtype is not I32:
        return
    if sorted(axes) != [len(shape) - 3, len(shape) - 2]:
        return
    last, (height, width) = second, shape[first:-1]
    if height * width > most_taps:
        last, height, width = (op, height, 1) if axes[0] == first else (op, 1, width)
    epilogue = Epilogue(last, rewriter)
    if fits_kernel((height, width), MOST_KERNEL) and epilogue.is_movable:
        images = rewriter.reshape(x, (math.prod(shape[:first]), *shape[first:]))
        sums = window_sums(rewriter, images, (height, width), scaling.input_zp)
        epilogue.replace(epilogue.apply(sums))
