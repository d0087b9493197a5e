"""Convolutions, as matrix products of the input's windows and the weights."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ....ir.dtypes import F32
from ....ir.graph import Shape
from ....ir.packing import Array
from ...checks import check_size, require_partial_sums
from ...kernel import Call, Function, kernel
from ...storage import chunks, converted, padder
from ..dot_products import Factor, Products, with_separate_scales

_WINDOW_ITEMS = 1 << 19
"""How many elements of the input's windows are copied out for one matrix product."""

_MOST_TRANSPOSED = 1 << 17  # weights. A copy in the order that BLAS prefers takes memory
_LONG_LOOP = 128  # elements, from which numpy's cost for each inner loop does not matter


def _factors(call: Call, weight: int = 1) -> tuple[Factor, Factor]:
    return Factor(0, call.zero_point("input_zp")), Factor(weight, call.zero_point("weight_zp"))


def _window_view(call: Call, products: Products, window: Shape, depth: int) -> Function:
    """A function from the input to a view with the axes [N, *positions, *window, C]."""
    pad, stride, dilation = map(call.numbers, ("pad", "stride", "dilation"))
    shape = (*call.shape[:-1], *window, depth)
    padded = padder((*call.shapes[0][:-1], depth), (0, 0, *pad, 0, 0), products.dtype)
    sizes = map(sum, zip(pad[::2], call.shapes[0][1:-1], pad[1::2], strict=True))
    batch, *spatial, channel = _strides((1, *sizes, depth), products.dtype.itemsize)
    steps = [n * step for each in (stride, dilation) for n, step in zip(each, spatial, strict=True)]
    strides, has_padding = (batch, *steps, channel), any(pad)

    def view(x: Array) -> Array:
        x = products.values(products.left, x)
        x = padded(x, 0) if has_padding or not x.flags.c_contiguous else x
        return np.ndarray(shape, x.dtype, x, 0, strides)

    return view


def _strides(shape: Shape, itemsize: int) -> list[int]:
    """Of an array in C order."""
    return [itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _copied(view: Array, run: int) -> Array:
    """In C order. The last `run` elements lie side by side, and a short run moves as one item."""
    if run >= _LONG_LOOP or view.flags.c_contiguous:
        return np.ascontiguousarray(view)
    axes = view.ndim - (1 if view.shape[-1] == run else 2)
    runs = view.reshape(*view.shape[:axes], run).view(f"V{run * view.itemsize}")
    return runs.copy().view(view.dtype).reshape(view.shape)


def _dense(call: Call, weight_index: int) -> Function:
    channels, *window, depth = call.shapes[weight_index]
    length = math.prod(window) * depth
    products = Products(call, *_factors(call, weight_index), length)
    is_small = channels * length <= _MOST_TRANSPOSED and call.values[weight_index] is not None

    def as_matrix(weights: Array) -> Array:
        matrix = weights.reshape(channels, length).T
        return matrix.copy() if is_small else matrix

    read_weights = products.matrix_reader(as_matrix)
    view = _window_view(call, products, tuple(window), depth)
    finish = _finisher(call, products)
    run = depth * (window[-1] if call.numbers("dilation")[-1] == 1 else 1)
    shape = call.shape

    def convolve(x: Array, weight: Array, bias: Array, *_: Array) -> Array:
        windows, matrix = view(x), read_weights(weight)
        sums = np.empty(shape, products.accumulator)
        for part in chunks(shape[:-1], _WINDOW_ITEMS // length):
            rows = _copied(windows[part], run).reshape(-1, length)
            products.matmul(rows, matrix, sums[part].reshape(-1, channels))
        return finish(sums, bias)

    def pointwise(x: Array, weight: Array, bias: Array, *_: Array) -> Array:
        rows = np.ascontiguousarray(x).reshape(-1, depth)
        return finish((rows @ read_weights(weight)).reshape(shape), bias)

    is_pointwise = length == depth and max(call.numbers("stride")) == 1
    is_pointwise &= not any(call.numbers("pad"))
    is_plain = call.dtype is F32 and call.op.inputs[0].dtype is F32
    return pointwise if is_pointwise and is_plain else convolve


def _finisher(call: Call, products: Products) -> Callable[[Array, Array], Array]:
    """From the sums and the bias to the result. For f32 it has a shorter way."""
    bias = call.value("bias")
    if call.dtype is not F32 or bias is None:
        return products.finish
    shape = call.shape
    repeats = shape[-2] if shape[-1] < _LONG_LOOP else 1
    row = np.tile(np.broadcast_to(bias, shape[-1]), repeats)

    def add_bias(sums: Array, _: Array) -> Array:
        rows = sums.reshape(-1, row.size)
        rows += row
        return rows.reshape(shape)

    return add_bias


@kernel("conv2d", "conv3d")
def convolution(call: Call) -> Function:
    return _dense(call, 1)


@kernel("conv2d_block_scaled")
def block_scaled_convolution(call: Call) -> Function:
    return with_separate_scales(call, lambda joined: _dense(joined, 2))


@kernel("depthwise_conv2d")
def depthwise_convolution(call: Call) -> Function:
    height, width, _, multiplier = call.shapes[1]
    products = Products(call, *_factors(call), height * width, in_pieces=False)
    view, shape = _window_view(call, products, (height, width), call.shape[-1]), call.shape
    check_size(call.shapes[0], multiplier * products.dtype.itemsize, "the repeated input")
    finish = _finisher(call, products)
    # einsum is fast where its inner loop is long, so that is a whole row if it can be. With a
    # stride, the row's pixels must first be copied together.
    row_items, channels = height * width * shape[2] * shape[3], shape[3]
    is_strided = call.numbers("stride")[1] > 1
    is_small = row_items * shape[0] * shape[1] <= _WINDOW_ITEMS
    copies = is_strided and is_small and channels < _LONG_LOOP
    by_rows = copies or (not is_strided and row_items <= _WINDOW_ITEMS)
    repeats = shape[2] if by_rows else 1
    read_weights = products.reader(
        products.right, lambda w: np.tile(w.reshape(height, width, -1), repeats)
    )

    def convolve(x: Array, weight: Array, bias: Array, *_: Array) -> Array:
        windows = view(x if multiplier == 1 else x.repeat(multiplier, -1))
        if products.may_overflow:
            taps = read_weights(weight)[..., :channels].astype(np.int64)
            terms = (windows[:, :, :, y].astype(np.int64) * taps[y] for y in range(height))
            require_partial_sums((part.mT for part in terms), call.dtype)
        if by_rows:
            rows = windows.transpose(0, 1, 3, 4, 2, 5)
            rows = _copied(rows, channels) if copies else rows
            rows = rows.reshape(*shape[:2], height, width, -1)
            sums = np.einsum("nyijz,ijz->nyz", rows, read_weights(weight)).reshape(shape)
        else:
            sums = np.einsum("nyxijc,ijc->nyxc", windows, read_weights(weight))
        return finish(converted(sums, products.accumulator), bias)

    return convolve


def _landing(size: int, first: int, stride: int, limit: int) -> tuple[slice, slice]:
    """Of the inputs i, those for which `first + i * stride` is an output, and those outputs."""
    start = max(-(first // stride), 0)
    stop = max(min(-((first - limit) // stride), size), start)
    begin = first + start * stride
    return slice(start, stop), slice(begin, begin + (stop - start) * stride, stride)


@kernel("transpose_conv2d")
def transposed_convolution(call: Call) -> Function:
    channels, height, width, depth = call.shapes[1]
    source, weights = _factors(call)
    products = Products(call, source, weights, height * width * depth)
    read_weights = products.reader(weights, lambda w: np.ascontiguousarray(w.transpose(1, 2, 3, 0)))
    (top, _, left, _), stride = call.numbers("out_pad"), call.numbers("stride")
    shape, (_, input_height, input_width, _) = call.shape, call.shapes[0]
    rows = [_landing(input_height, top + y, stride[0], shape[1]) for y in range(height)]
    columns = [_landing(input_width, left + x, stride[1], shape[2]) for x in range(width)]

    def convolve(x: Array, weight: Array, bias: Array, *_: Array) -> Array:
        pixels, taps = products.values(source, x).reshape(-1, depth), read_weights(weight)
        sums = np.zeros(shape, products.accumulator)
        spread = np.empty((*x.shape[:-1], channels), products.accumulator)
        for (from_y, to_y), row in zip(rows, taps, strict=True):
            for (from_x, to_x), tap in zip(columns, row, strict=True):
                if products.may_overflow and (landed := sums[:, to_y, to_x]).size:
                    sources = pixels.reshape(x.shape)[:, from_y, from_x]
                    products.check_partial_sums(sources, tap, landed)
                products.unchecked_matmul(pixels, tap, spread.reshape(-1, channels))
                sums[:, to_y, to_x] += spread[:, from_y, from_x]
        return products.finish(sums, bias)

    return convolve
