"""Convolutions and matrix products. Each sums in 32 or 48 bits, and rescales once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....formats.tflite.tflite_schema import TYPES
from ....ir.dtypes import I48
from ....ir.graph import Shape
from ....ir.packing import Array
from ....ops.context import need
from ...tracing import layout
from ...tracing.matmul import matmul
from ...tracing.value import Value
from ...tracing.window import Slide, convolve, convolve_transposed
from ..builtins.matmul import POINTWISE, as_pixels, as_rows
from ..builtins.shape import result_sizes
from ..builtins.window import Options, convolution_slides, depthwise_filters, transposed_slides
from ..encodings import Encoded, Encoding
from .rescaling import ONE, Multiplier, narrowed, rescale


def ratios_of(x: Encoded, weights: Encoded, result: Encoding) -> Array:
    need(len(weights.encoding.scales), "its weights must have a scale")
    return weights.encoding.scales.astype(np.float64) * x.scale / result.scale


def _zero_points(x: Encoded, weights: Encoded, *, is_dense: bool = False) -> tuple[int, int]:
    """Other kernels take int8 weights to have none."""
    has_one = weights.value.offset or (is_dense and len(weights.encoding.scales) == 1)
    return x.held_zero_point, weights.held_zero_point if has_one else 0


def _sums_in_32_bits(bias: Value | None, options: Options) -> bool:
    """For an input of 16 bits, the kernel sums in the type of the bias."""
    if bias is None:
        return bool(options.get("bias_type") == TYPES.index("int32"))
    return bool(bias.dtype == np.int32)


def _requantized(sums: Value, ratios: Array, result: Encoding, in_32_bits: bool = False) -> Value:
    need(
        len(ratios) in (1, sums.shape[-1]),
        "its weights must have one scale, or one for each filter",
    )
    multiplier = Multiplier.of(ratios[:1] if (ratios == ratios[0]).all() else ratios)
    if sums.held is I48 and in_32_bits:
        sums = rescale(sums, ONE.short())
    return narrowed(sums, multiplier.short() if sums.held is I48 else multiplier, result)


def dense(
    x: Encoded,
    weights: Encoded,
    bias: Value | None,
    ratios: Array,
    result: Encoding,
    options: Options,
) -> Value:
    """In [rows, 1, 1, units]."""
    pixels, filters = as_pixels(x.value, weights.value, options.get("weights_format", 0))
    zero_points = _zero_points(x, weights, is_dense=True)
    if filters.is_known and filters.dtype.itemsize == 1:
        sums = convolve(pixels, filters, bias, POINTWISE, 1, zero_points)
    else:
        rows = pixels.reshape(1, -1, pixels.shape[-1])
        columns = weights.value.astype(rows.dtype).mT
        sums = matmul(rows, columns, zero_points)
        need(
            bias is None or sums.held is not I48, "with 16 bits, its weights must be constant int8"
        )
        sums = sums if bias is None else sums + bias
    if x.value.offset:  # only LiteRT has uint8, and its dense layer rounds once
        return rescale(
            sums, Multiplier.of(ratios), result.dtype, 0, result.zero_point, rounds_once=True
        )
    return _requantized(sums, ratios, result, _sums_in_32_bits(bias, options))


def FULLY_CONNECTED(
    x: Encoded,
    weights: Encoded,
    bias: Value | None = None,
    *,
    keep_num_dims: int = 0,
    options: Options,
    result: Encoding,
) -> Value:
    ratios = ratios_of(x, weights, result)
    return as_rows(dense(x, weights, bias, ratios, result, options), x.value, keep_num_dims)


def BATCH_MATMUL(
    x: Encoded, y: Encoded, *, adj_x: int = 0, adj_y: int = 0, result: Encoding
) -> Value:
    """Operands of rank 3 need no reshape of the sums, which no operator does for 48 bits."""
    left, right = x.value.mT if adj_x else x.value, y.value.mT if adj_y else y.value
    ratios = ratios_of(x, y, result)
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    shape = *batch, left.shape[-2], right.shape[-1]
    if right.size == right.shape[-2] * right.shape[-1]:
        weights = y.holding(right.reshape(*right.shape[-2:]).mT)
        return dense(x.holding(left), weights, None, ratios, result, {}).reshape(*shape)
    left, right = (
        each.broadcast_to((*batch, *each.shape[-2:])).reshape(-1, *each.shape[-2:])
        for each in (left, right.astype(left.dtype))
    )
    sums = matmul(left, right, (x.held_zero_point, y.held_zero_point))
    return _requantized(sums, ratios, result).reshape(*shape)


def _convolved(
    x: Encoded,
    weights: Encoded,
    bias: Value | None,
    slides: Sequence[Slide],
    result: Encoding,
    in_32_bits: bool = False,
) -> Value:
    """Groups are rescaled before they are joined."""
    filters, zero_points = weights.value, _zero_points(x, weights)
    ratios, groups = ratios_of(x, weights, result), x.value.shape[-1] // filters.shape[-1]
    if groups == 1 or filters.shape[-1] == 1:
        sums = convolve(x.value, filters, bias, slides, groups, zero_points)
        return _requantized(sums, ratios, result, in_32_bits)
    need(filters.shape[0] % groups == 0, f"its filters do not make {groups} groups")
    parts = zip(
        layout.split_evenly(x.value, -1, groups),
        layout.split_evenly(filters, 0, groups),
        [None] * groups if bias is None else layout.split_evenly(bias, 0, groups),
        np.split(np.broadcast_to(ratios, filters.shape[0]), groups),
        strict=True,
    )
    results = [
        _requantized(convolve(part, own, offset, slides, 1, zero_points), each, result, in_32_bits)
        for part, own, offset, each in parts
    ]
    return layout.concat(results, -1)


def CONV_2D(
    x: Encoded, weights: Encoded, bias: Value | None = None, *, options: Options, result: Encoding
) -> Value:
    slides = convolution_slides(x.value, weights.value, options)
    return _convolved(x, weights, bias, slides, result, _sums_in_32_bits(bias, options))


def DEPTHWISE_CONV_2D(
    x: Encoded, weights: Encoded, bias: Value | None = None, *, options: Options, result: Encoding
) -> Value:
    filters = depthwise_filters(weights.value)
    slides = convolution_slides(x.value, filters, options)
    return _convolved(x, weights.holding(filters), bias, slides, result)


def TRANSPOSE_CONV(
    sizes: Value,
    weights: Encoded,
    x: Encoded,
    bias: Value | None = None,
    *,
    options: Options,
    declared: Shape | None,
    result: Encoding,
) -> Value:
    slides = transposed_slides(x.value, weights.value, result_sizes(sizes, declared), options)
    sums = convolve_transposed(x.value, weights.value, bias, slides, 1, _zero_points(x, weights))
    return _requantized(sums, ratios_of(x, weights, result), result)
