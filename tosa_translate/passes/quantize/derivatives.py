"""Carries a gradient back through a layer: how an error in an input would show in the result."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import singledispatch
from typing import Any

import numpy as np

from ...ir.graph import Operator, Shape, Tensor
from ...ir.packing import Array
from ...ops.window import kernel_of
from ...support.diagnostics import Refusal
from .fills import fills_among
from .layers.base import Layer, is_float
from .layers.composite import Norm, Softmax
from .layers.elementwise import Addition, Extremum, Multiplication
from .layers.layout import AveragePool, BilinearResize, Clamp, Join, Scaling, Selection
from .layers.magnitude import Magnitude
from .layers.reduction import Summation
from .layers.tabulated import Table
from .layers.weighted import Convolution, Product, filters_of
from .tracking import moved

Values = Mapping[Tensor, Array]
"""Of one sample, for each tensor between the layers. Floats are f32."""

Gradients = Iterator[tuple[Tensor, Array]]

_SEGMENTS = 512


@singledispatch
def backward(layer: Layer, gradient: Array, values: Values) -> Gradients:
    """For each float input that varies. One that the layer reads twice comes twice."""
    for tensor in filter(is_float, layer.inputs):
        yield tensor, _alike(tensor, layer, gradient, values)


def _alike(tensor: Tensor, layer: Layer, gradient: Array, values: Values) -> Array:
    """Where the derivative is not known: as if the result kept the input's share of error."""
    energy = np.square(gradient * values[layer.output], dtype=np.float64).sum()
    signal = np.square(values[tensor], dtype=np.float64).sum()
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), tensor.sizes)
    return np.asarray(signs * np.float32(math.sqrt(energy / signal) if signal else 0))


def _array(tensor: Tensor, values: Values) -> Array:
    return tensor.numpy().astype(np.float32, copy=False) if tensor.is_constant else values[tensor]


def _summed_to(shape: Shape, gradient: Array) -> Array:
    """Undoes broadcasting."""
    axes = tuple(axis for axis, size in enumerate(shape) if size < gradient.shape[axis])
    return np.asarray(gradient.sum(axes, keepdims=True) if axes else gradient)


# Windows


def _windows(op: Operator, kernel: Shape) -> tuple[Array, list[Any], Any]:
    """Zeros for the input with its padding, what each tap reads of that, and where the input is."""
    source, result = op.inputs[0].sizes, op.outputs[0].sizes
    pad, stride = op.attributes["pad"], op.attributes["stride"]
    dilation = op.attributes.get("dilation", (1,) * len(kernel))
    sides = list(zip(pad[::2], source[1:-1], pad[1::2], strict=True))
    padded = np.zeros((source[0], *map(sum, sides), source[-1]), np.float32)
    taps = []
    for tap in np.ndindex(*kernel):
        starts = np.multiply(tap, dilation)
        axes = zip(starts, result[1:-1], stride, strict=True)
        taps.append((slice(None), *(slice(i, i + (n - 1) * step + 1, step) for i, n, step in axes)))
    return padded, taps, (slice(None), *(slice(before, before + n) for before, n, _ in sides))


def _through_filters(op: Operator, gradient: Array, weights: Array) -> Array:
    filters, source = filters_of(op, weights), op.inputs[0].sizes
    if op.kind == "transpose_conv2d":
        return _through_transposed(op, gradient, filters)
    padded, taps, inside = _windows(op, kernel_of(op))
    rows = gradient.reshape(-1, len(filters))
    for index, window in enumerate(taps):
        if op.kind == "depthwise_conv2d":
            part = (rows * filters[:, index, 0]).reshape(len(rows), source[-1], -1)
            part = part.sum(2) if part.shape[2] > 1 else part
        else:
            part = rows @ filters[:, index]
        padded[window] += part.reshape(*gradient.shape[:-1], -1)
    return np.asarray(padded[inside])


def _through_transposed(op: Operator, gradient: Array, filters: Array) -> Array:
    source, kernel = op.inputs[0].sizes, kernel_of(op)
    total = np.zeros(source, np.float32)
    padded = np.pad(gradient, [(0, 0), (0, 1), (0, 1), (0, 0)])  # for the taps that land outside
    for index, tap in enumerate(np.ndindex(*kernel)):
        part = padded
        for axis, offset in enumerate(tap):
            start, stride = op.attributes["out_pad"][2 * axis], op.attributes["stride"][axis]
            landed = start + offset + stride * np.arange(source[1 + axis])
            part = part.take(landed.clip(-1, gradient.shape[1 + axis]), 1 + axis)
        total += (part.reshape(-1, len(filters)) @ filters[:, index]).reshape(source)
    return total


@backward.register
def _convolution(layer: Convolution, gradient: Array, values: Values) -> Gradients:
    yield layer.inputs[0], _through_filters(layer.op, gradient, _array(layer.op.inputs[1], values))


@backward.register
def _product(layer: Product, gradient: Array, values: Values) -> Gradients:
    op, (left, right) = layer.op, layer.op.inputs[:2]
    a, b = _array(left, values), _array(right, values)
    if op.kind.traits.convolution:
        found = _through_filters(op, gradient, b), _alike(right, layer, gradient, values)
    elif op.kind == "matmul":
        found = gradient @ b.mT, a.mT @ gradient
    else:
        found = gradient @ b, gradient.mT @ a
    for tensor, each in zip((left, right), found, strict=True):
        if not tensor.is_constant:
            yield tensor, _summed_to(tensor.sizes, each)


@backward.register
def _average_pool(layer: AveragePool, gradient: Array, values: Values) -> Gradients:
    if "kernel" not in layer.op.attributes:
        yield from backward.dispatch(Layer)(layer, gradient, values)
        return
    padded, taps, inside = _windows(layer.op, layer.op.attributes["kernel"])
    for window in taps:
        padded[window] += gradient
    yield layer.inputs[0], padded[inside] / len(taps)


def _max_pool(op: Operator, gradient: Array, values: Values) -> Array:
    """Equal maxima share the gradient."""
    padded, taps, inside = _windows(op, op.attributes["kernel"])
    source = np.full_like(padded, -np.inf)
    source[inside] = values[op.inputs[0]]
    result = values[op.outputs[0]]
    share = gradient / sum((source[window] == result for window in taps), np.float32(0))
    for window in taps:
        padded[window] += share * (source[window] == result)
    return np.asarray(padded[inside])


# Layers that move values


@backward.register
def _selection(layer: Selection, gradient: Array, values: Values) -> Gradients:
    op, source = layer.op, layer.op.inputs[0]
    if source.is_constant:
        return
    if op.kind == "reshape":
        yield source, gradient.reshape(source.sizes)
    elif op.kind == "transpose":
        yield source, gradient.transpose(np.argsort(op.attributes["perms"]))
    elif op.kind == "max_pool2d":
        yield source, _max_pool(op, gradient, values)
    elif op.kind in ("reduce_max", "reduce_min"):
        chosen = values[source] == values[layer.output]
        counts = chosen.sum(op.attributes["axis"], np.float32, keepdims=True)
        yield source, chosen * (gradient / counts)
    else:
        yield from _to_origins(layer, gradient, values)


@backward.register(Join)
@backward.register(BilinearResize)
def _to_origins(layer: Layer, gradient: Array, values: Values) -> Gradients:
    """Each element's gradient goes to the element that it came from."""
    sources = list(filter(is_float, layer.inputs))
    ends = np.cumsum([1, *(tensor.type.size for tensor in sources)])  # 0 stands for a constant
    spans = dict(zip(sources, itertools.pairwise(ends), strict=True))
    numbers = {t: np.arange(*span, dtype=np.int32).reshape(t.sizes) for t, span in spans.items()}
    origins = moved(layer.op, numbers, values)
    total = np.bincount(origins.ravel(), gradient.ravel(), ends[-1]).astype(np.float32)
    for tensor, (start, stop) in spans.items():
        yield tensor, total[start:stop].reshape(tensor.sizes)


@backward.register
def _clamp(layer: Clamp, gradient: Array, values: Values) -> Gradients:
    x, (low, high) = values[layer.inputs[0]], layer.bounds
    yield layer.inputs[0], gradient * ((low < x) & (x < high))


@backward.register
def _scaling(layer: Scaling, gradient: Array, values: Values) -> Gradients:
    yield layer.inputs[0], gradient * np.float32(layer.factor)


# Arithmetic


@backward.register
def _table(layer: Table, gradient: Array, values: Values) -> Gradients:
    """By secants, which also see a step that the derivative would miss."""
    x = values[layer.inputs[0]]
    fills = fills_among(x)
    usual = x if fills is None else np.where(fills, 0, x)
    low, high = float(usual.min()), float(usual.max())
    width = (high - low or abs(high) or 1) / _SEGMENTS
    try:
        slopes = np.diff(layer.function(low + width * np.arange(_SEGMENTS + 2))) / width
    except Refusal:  # lowering meets it again, and knows the place
        return
    slopes = np.nan_to_num(slopes.astype(np.float32), posinf=0, neginf=0)
    segments = ((usual - low) / width).astype(np.intp)
    result = gradient * slopes.take(segments, mode="clip")
    yield layer.inputs[0], result if fills is None else result * ~fills


@backward.register
def _addition(layer: Addition, gradient: Array, values: Values) -> Gradients:
    for index, tensor in enumerate(layer.operands):
        if not tensor.is_constant:
            share = _summed_to(tensor.sizes, gradient)
            yield tensor, -share if index and layer.op.kind == "sub" else share


@backward.register
def _multiplication(layer: Multiplication, gradient: Array, values: Values) -> Gradients:
    for tensor, other in layer.operands, layer.operands[::-1]:
        if not tensor.is_constant:
            yield tensor, _summed_to(tensor.sizes, gradient * _array(other, values))


@backward.register
def _extremum(layer: Extremum, gradient: Array, values: Values) -> Gradients:
    is_first = _array(layer.operands[0], values) == values[layer.output]
    for tensor, is_chosen in zip(layer.operands, (is_first, ~is_first), strict=True):
        if not tensor.is_constant:
            yield tensor, _summed_to(tensor.sizes, gradient * is_chosen)


@backward.register
def _summation(layer: Summation, gradient: Array, values: Values) -> Gradients:
    source, _, factor = layer.total
    spread = gradient.reshape(layer.total.shape) * np.float32(factor)
    yield source, np.broadcast_to(spread, source.sizes)


@backward.register
def _softmax(layer: Softmax, gradient: Array, values: Values) -> Gradients:
    shares = values[layer.output]
    common = (gradient * shares).sum(layer.rows.axes, keepdims=True)
    yield layer.inputs[0], shares * (gradient - common)


@backward.register
def _norm(layer: Norm, gradient: Array, values: Values) -> Gradients:
    x, y, axes = values[layer.inputs[0]], values[layer.output], layer.rows.axes
    rest = gradient - y * (gradient * y).mean(axes, keepdims=True)
    if layer.op.attributes["centers"]:
        x = x - x.mean(axes, keepdims=True)
        rest -= gradient.mean(axes, keepdims=True)
    variance = (x * x).mean(axes, keepdims=True) + layer.op.attributes["epsilon"]
    yield layer.inputs[0], rest / np.sqrt(variance)


@backward.register
def _magnitude(layer: Magnitude, gradient: Array, values: Values) -> Gradients:
    terms, axes, factor = layer.energy
    shape = [1 if axis in axes else size for axis, size in enumerate(terms[0].sizes)]
    result = values[layer.output]
    share = np.where(result > 0, gradient * np.float32(factor) / result, 0).reshape(shape)
    for term in terms:
        yield term, share * values[term]
