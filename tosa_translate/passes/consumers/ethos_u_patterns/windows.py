"""Pools and strides that the NPU lacks, and sums that it does faster as convolutions."""

from __future__ import annotations

import math
import operator

import numpy as np

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator
from ...rewriter import Rewriter
from ..ethos_u_limits import (
    MOST_KERNEL,
    MOST_POOL,
    MOST_STRIDE,
    fits_kernel,
    is_large_padded_average,
)
from .building import Epilogue, binary, reapply, rescale, sizes, take, window_sums
from .values import Scaling, scaling_of, uniform_value


def _small_divisor(number: int) -> int:
    """The largest that the NPU has as a stride."""
    return max(a for a in range(1, MOST_STRIDE + 1) if number % a == 0)


def subsample_large_stride(op: Operator, rewriter: Rewriter) -> None:
    """f(x, stride a b) = f(x, stride a)[::b]"""
    strides, counts = op.attributes["stride"], sizes(op.outputs[0])[1:3]
    epilogue = Epilogue(op, rewriter)
    if len(strides) != 2 or max(strides) <= MOST_STRIDE or not epilogue.is_movable:
        return
    small = [_small_divisor(stride) for stride in strides]
    result = epilogue.apply(reapply(op, rewriter, stride=tuple(small)))
    for axis, (stride, a, count) in enumerate(zip(strides, small, counts, strict=True), 1):
        result = take(result, axis, np.arange(count) * (stride // a), rewriter)
    epilogue.replace(result)


def max_pool_in_steps(op: Operator, rewriter: Rewriter) -> None:
    """max_pool2d(x, kernel a k, stride a s) = max_pool2d(max_pool2d(x, a, a), k, s)"""
    kernel, stride = op.attributes["kernel"], op.attributes["stride"]
    if (
        max(stride) <= MOST_STRIDE
        or any(op.attributes["pad"])
        or sizes(op.outputs[0])[1:3] == (1, 1)
    ):
        return
    step = tuple(_small_divisor(math.gcd(k, s)) for k, s in zip(kernel, stride, strict=True))
    if step != (1, 1) and not op.inputs[0].dtype.floating:
        first = reapply(op, rewriter, kernel=step, stride=step)
        kernel, stride = (tuple(map(operator.floordiv, each, step)) for each in (kernel, stride))
        rewriter.replace(op, reapply(op, rewriter, first, kernel=kernel, stride=stride))


def average_as_sums(op: Operator, rewriter: Rewriter) -> None:
    """avg_pool2d(x) = (sum of each window * multiplier) >> shift, by the window's own count

    `mul` has one shift, so a sum is first multiplied by what its own shift is less than that.
    """
    x, kernel, stride, padding = (
        op.inputs[0],
        *(op.attributes[n] for n in ("kernel", "stride", "pad")),
    )
    input_zp, output_zp = (uniform_value(tensor, rewriter) for tensor in op.inputs[1:])
    is_large = is_large_padded_average(op) or not fits_kernel(kernel, MOST_POOL)
    overflows = math.prod(kernel) << x.dtype.bits > 1 << 30
    if not is_large or overflows or input_zp is None or output_zp is None:
        return
    lengths = []
    for i, (size, count) in enumerate(zip(sizes(x)[1:3], sizes(op.outputs[0])[1:3], strict=True)):
        starts = np.arange(count) * stride[i] - padding[2 * i]
        lengths.append(np.minimum(starts + kernel[i], size) - np.maximum(starts, 0))
    counts = np.outer(*lengths)[None, :, :, None]
    bits = np.ceil(np.log2(counts)).astype(np.int64)
    multipliers = rewriter.array(I32, ((1 << 30) + 1 << bits) // counts)
    sums = window_sums(x, kernel, rewriter, input_zp, pad=padding, stride=stride)
    sums = binary("mul", sums, rewriter.array(I32, 1 << bits.max() - bits), rewriter)
    shift = rewriter.constant(I8, [30 + int(bits.max())])
    means = rewriter.create("mul", [sums, multipliers, shift])
    rewriter.replace(op, rescale(means, x.dtype, Scaling(output_zp=output_zp), rewriter))


def sum_as_convolution(most_taps: int, op: Operator, rewriter: Rewriter) -> None:
    """reduce_sum(reduce_sum(rescale(x, by 1), height), width) = depthwise_conv2d(x, ones)

    Vela sums only along the channels, and transposes for any other axis. Where a kernel of the
    whole image would have more than `most_taps`, the first sum alone becomes a convolution.
    """
    widening = rewriter.producer(op.inputs[0], "rescale", "cast")
    scaling = Scaling() if widening and widening.kind == "cast" else scaling_of(widening)
    second = rewriter.sole_user(op.outputs[0], "reduce_sum")
    if not (widening and scaling and second) or scaling.scale != 1:
        return
    x, axes = widening.inputs[0], [op.attributes["axis"], second.attributes["axis"]]
    shape, first = sizes(x), min(axes)
    if x.dtype not in (I8, I16) or op.outputs[0].dtype is not I32:
        return
    if sorted(axes) != [len(shape) - 3, len(shape) - 2]:
        return
    last, (height, width) = second, shape[first:-1]
    if height * width > most_taps:
        last, height, width = (op, height, 1) if axes[0] == first else (op, 1, width)
    if (
        fits_kernel((height, width), MOST_KERNEL)
        and (epilogue := Epilogue(last, rewriter)).is_movable
    ):
        images = rewriter.reshape(x, (math.prod(shape[:first]), *shape[first:]))
        sums = window_sums(images, (height, width), rewriter, scaling.input_zp)
        epilogue.replace(epilogue.apply(sums))
