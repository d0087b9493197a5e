"""Convolutions and pools."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from typing import Any

from ....formats.tflite.tflite_schema import SAME, VALID
from ....ir.graph import Shape
from ....ops.context import need
from ...nodes import Ints
from ...tracing.elementwise import sqrt
from ...tracing.value import Value
from ...tracing.window import Slide, average_pool, convolve, convolve_transposed
from ..encodings import Encoded
from .dynamic_range import as_multiplied
from .shape import result_sizes

Options = Mapping[str, Any]


def slides_of(sizes: Ints, kernel: Ints, options: Options) -> list[Slide]:
    need(options["padding"] in (SAME, VALID), "its padding must be SAME or VALID")
    slides = []
    for axis, size, length in zip("dhw"[-len(kernel) :], sizes, kernel, strict=True):
        slide = Slide(length, options[f"stride_{axis}"], options.get(f"dilation_{axis}", 1))
        slides.append(slide.same(size) if options["padding"] == SAME else slide)
    return slides


def pool_slides(x: Value, options: Options) -> list[Slide]:
    return slides_of(x.shape[1:-1], (options["filter_height"], options["filter_width"]), options)


def convolution_slides(x: Value, weights: Value, options: Options) -> list[Slide]:
    return slides_of(x.shape[1:-1], weights.shape[1:-1], options)


def transposed_slides(x: Value, weights: Value, result: Shape, options: Options) -> list[Slide]:
    """It is padded as the convolution that leads back from its result would be."""
    slides = slides_of(result[1:-1], weights.shape[1:-1], options)
    sizes = zip(slides, result[1:-1], x.shape[1:-1], strict=True)
    return [slide.ending_with(size, count) for slide, size, count in sizes]


def depthwise_filters(weights: Value) -> Value:
    """From [1, height, width, filters] to the order of any other convolution's."""
    return weights.transpose(3, 1, 2, 0)


def CONV_2D(
    x: Value, weights: Encoded, bias: Value | None = None, *, options: Options, exact: bool
) -> Value:
    groups, scales = x.shape[-1] // weights.value.shape[-1], weights.encoding.scales
    is_per_channel = groups > 1 or len(set(scales.tolist())) > 1
    x = as_multiplied(x, weights, x.size // x.shape[0], is_per_channel, exact)
    return convolve(x, weights.real(), bias, convolution_slides(x, weights.value, options), groups)


def DEPTHWISE_CONV_2D(
    x: Value, weights: Encoded, bias: Value | None = None, *, options: Options, exact: bool
) -> Value:
    x = as_multiplied(x, weights, x.size // x.shape[0], True, exact)
    filters = depthwise_filters(weights.real())
    return convolve(x, filters, bias, convolution_slides(x, filters, options), x.shape[-1])


def CONV_3D(x: Value, weights: Value, bias: Value | None = None, *, options: Options) -> Value:
    filters = weights.moveaxis(-1, 0)
    return convolve(x, filters, bias, convolution_slides(x, filters, options))


def TRANSPOSE_CONV(
    sizes: Value,
    weights: Encoded,
    x: Value,
    bias: Value | None = None,
    *,
    options: Options,
    declared: Shape | None,
    exact: bool,
) -> Value:
    slides = transposed_slides(x, weights.value, result_sizes(sizes, declared), options)
    x = as_multiplied(x, weights, x.size // x.shape[0], True, exact)
    return convolve_transposed(x, weights.real(), bias, slides)


def CONV_3D_TRANSPOSE(
    sizes: Value,
    weights: Value,
    x: Value,
    bias: Value | None = None,
    *,
    options: Options,
    declared: Shape | None,
) -> Value:
    filters = weights.moveaxis(-2, 0)
    slides = transposed_slides(x, filters, result_sizes(sizes, declared), options)
    return convolve_transposed(x, filters, bias, slides)


def Convolution2DTransposeBias(
    x: Value, weights: Value, bias: Value, *, custom: memoryview
) -> Value:
    """MediaPipe's. Its options are three integers, of which the first is 1 for SAME."""
    need(len(custom) >= 12, "its options must have the padding and the strides")
    padding, *strides = struct.unpack_from("<3i", custom)
    slides = []
    for size, kernel, stride in zip(x.shape[1:3], weights.shape[1:3], strides[::-1], strict=True):
        total = max(kernel - (size - 1) % stride - 1, 0) if padding == 1 else 0
        slides.append(Slide(kernel, stride, before=total // 2, after=total - total // 2))
    return convolve_transposed(x, weights, bias, slides)


def AVERAGE_POOL_2D(x: Value, *, options: Options) -> Value:
    return average_pool(x, pool_slides(x, options))


def L2_POOL_2D(x: Value, *, options: Options) -> Value:
    return sqrt(average_pool(x * x, pool_slides(x, options)))
