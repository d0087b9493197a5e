"""Rewrites the float graph into fewer kinds of layer, which quantize better."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...analysis.constant_values import constant_value, splat_value
from ...build.pattern_table import pattern_table
from ...build.rewriter import Rewriter
from ...interpreter import evaluate
from ...ir.dtypes import F32, SHAPE
from ...ir.graph import Graph, Operator, Shape, Tensor, either_order
from ...ir.packing import Array, numpy_dtype
from ...lowerings.control_flow import remove_control_flow
from ...lowerings.reductions import reduce_in_pairs
from ...ops.window import PLAIN_WINDOW
from ...support.diagnostics import Report
from ...targets.preferences import Preferences
from ..composites import find_composites, lower_composite
from ..composites.conversions import REARRANGING, dequantizing, quantizing
from ..normalize.cleanup import remove_reinterpretations
from ..normalize.power import expand_powers
from ..optimize import optimize
from .layers.base import has_same_channels, is_float
from .layers.composite import takes_softmax
from .layers.magnitude import energy_behind, energy_under_root
from .layers.weighted import is_affine


class Canonicalizer(Rewriter):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        # For a constant that the model dequantizes: the scales, which broadcast against it.
        self.steps: dict[Tensor, Array] = {}
        self.filters: dict[tuple[Tensor, bool], Tensor] = {}  # for a matrix, by its side

    def viewed(self, tensor: Tensor) -> Tensor:
        """The tensor of which this is a view: a reshape that keeps the channels."""
        while (op := self.producer(tensor, "reshape")) and has_same_channels(tensor, op.inputs[0]):
            tensor = op.inputs[0]
        return tensor

    def readers(self, tensor: Tensor) -> Iterator[Operator | None]:
        """The users of the tensor and of its views. None stands for an output."""
        if self.is_output(tensor):
            yield None
        for op in self.users(tensor):
            if op.kind == "reshape" and has_same_channels(tensor, op.outputs[0]):
                yield from self.readers(op.outputs[0])
            else:
                yield op

    def convolution(self, tensor: Tensor) -> Operator | None:
        """The convolution with constant weights of whose result this is a view."""
        op = self.producer(self.viewed(tensor))
        fits = op and op.kind.traits.convolution and all(t.is_constant for t in op.inputs[1:])
        return op if fits else None

    def may_change_weights(self, op: Operator) -> bool:
        """Not if the model has quantized them, nor if that would make a copy for each use."""
        is_own = self.sole_user(op.inputs[1]) and op.inputs[1] not in self.steps
        return bool(self.convolution(op.outputs[0]) and is_own)

    def pointwise(
        self, kind: str, x: Tensor, weights: Tensor, shape: Shape, bias: Array | float = 0.0
    ) -> Tensor:
        """A 1x1 convolution of the last axis of `x`."""
        *outer, channels = x.sizes
        if len(outer) != 3:
            x = self.reshape(x, (1, 1, math.prod(outer), channels))
        biases = np.zeros(shape[-1]) + bias
        result = self.create(kind, x, weights, biases, acc_type=F32, **PLAIN_WINDOW)
        return self.reshape(result, shape)


def _per_channel(constant: Tensor, result: Tensor) -> Array | None:
    """Its values, if it is a constant with one for each channel of `result`."""
    fits = constant.is_constant and has_same_channels(constant, result)
    return constant.numpy().ravel() if fits and constant.type.size == result.sizes[-1] else None


def canonicalize(graph: Graph, preferences: Preferences, report: Report) -> dict[Tensor, Array]:
    """Gives the scales of the constants that the model had quantized."""
    regions = graph.main.blocks()[1:]
    if any(is_float(tensor) for region in regions for tensor in region.own_tensors()):
        with Rewriter(graph) as inliner:  # each trip of a loop then has scales of its own
            remove_control_flow(inliner)
        optimize(graph, preferences, fast_math=True)
    if find_composites(graph, exact=False):
        optimize(graph, preferences, fast_math=True)
    expand_powers(graph, report)  # a square's base may be negative, which `pow` leaves undefined
    remove_reinterpretations(graph, report)
    with Canonicalizer(graph) as rewriter:
        for op in list(graph.operators):
            _fold(op, rewriter)
        rewriter.commit()
        for stage in _STAGES:
            rewriter.apply(pattern_table(stage))
    return rewriter.steps


def _fold(op: Operator, rewriter: Canonicalizer) -> None:
    """Computes what the optimizer leaves because it grows, such as dequantized weights."""
    if not (op.inputs and all(tensor.is_constant for tensor in op.inputs)) or len(op.outputs) != 1:
        return
    old = op.outputs[0]
    if old.dtype is not SHAPE and (values := constant_value(old, rewriter.uses)) is not None:
        new = rewriter.at(op).array(old.dtype, values)
        if is_float(old) and (steps := _steps_after(op, rewriter.steps)) is not None:
            rewriter.steps[new] = steps
        rewriter.replace(op, new)


def _steps_after(op: Operator, known: dict[Tensor, Array]) -> Array | None:
    """Between the values of a constant result, if those of an operand are known."""
    source = op.inputs[0]
    if op.kind == "dequantize":
        return op.inputs[1].numpy().astype(np.float32)
    if op.kind == "cast":
        return np.ones((), np.float32) if source.dtype.category == "int" else known.get(source)
    for scaled, factor in either_order(op) if op.kind == "mul" else ():
        if scaled in known:
            return np.asarray(known[scaled] * np.abs(factor.numpy()))
    if op.kind in REARRANGING and source in known:
        spread = np.broadcast_to(known[source].astype(numpy_dtype(source.dtype)), source.sizes)
        return evaluate(op, [spread, *(tensor.numpy() for tensor in op.inputs[1:])])[0]
    return None


def _spell_out(op: Operator, rewriter: Canonicalizer) -> None:
    """A composite that no layer takes whole, such as one with a scale for each channel."""
    if not (quantizing(op) or dequantizing(op) or (op.kind == "softmax" and takes_softmax(op))):
        lower_composite(op, rewriter)


def _linear_to_convolution(op: Operator, rewriter: Canonicalizer) -> None:
    """matmul(x, w) = conv2d(x, w^T), which has a scale for each column. So does matmul(w, x)."""
    (a, b), shape = op.inputs[:2], op.outputs[0].sizes
    if not is_float(a) or a.is_constant == b.is_constant or a.dtype is not op.outputs[0].dtype:
        return
    constant, varying = (a, b) if a.is_constant else (b, a)
    matrices = constant.numpy().reshape(-1, *constant.sizes[-2:])
    if (matrices != matrices[0]).any() or varying.sizes[:-2] != shape[:-2]:
        return

    def as_filters(values: Array) -> Array:
        matrix = np.broadcast_to(values, constant.sizes).reshape(matrices.shape)[0]
        return np.expand_dims(matrix if a.is_constant else matrix.T, (1, 2))

    weights = rewriter.filters.get((constant, a.is_constant))
    if weights is None or not rewriter.producer(weights):
        weights = rewriter.array(constant.dtype, as_filters(constant.numpy()))
        rewriter.filters[constant, a.is_constant] = weights
        if constant in rewriter.steps:
            rewriter.steps[weights] = as_filters(rewriter.steps[constant])
    if a.is_constant:
        swap = (*range(len(shape) - 2), len(shape) - 1, len(shape) - 2)
        x, swapped = rewriter.transpose(b, swap), tuple(shape[axis] for axis in swap)
        result = rewriter.transpose(rewriter.pointwise("conv2d", x, weights, swapped), swap)
    else:
        result = rewriter.pointwise("conv2d", rewriter.viewed(a), weights, shape)
    rewriter.replace(op, result)


def _prelu_without_select(op: Operator, rewriter: Canonicalizer) -> None:
    """select(x > 0, x, a x) = max(x, a x) if a <= 1, and else max(x, 0) + a min(x, 0)"""
    test = rewriter.producer(op.inputs[0], "greater", "greater_equal")
    if not test or not is_float(op.outputs[0]):
        return
    is_positive = splat_value(test.inputs[1]) == 0
    x, zero = test.inputs if is_positive else test.inputs[::-1]
    kept, scaled = op.inputs[1:] if is_positive else op.inputs[:0:-1]
    product = rewriter.producer(scaled, "mul")
    if splat_value(zero) != 0 or kept is not x or not product or x not in product.inputs[:2]:
        return
    slope = product.inputs[product.inputs[0] is x]
    if not slope.is_constant or splat_value(slope) is not None or x.type != op.outputs[0].type:
        return
    if slope.numpy().max() <= 1:
        rewriter.replace(op, rewriter.maximum(x, scaled))
        return
    above = rewriter.clamp(x, 0.0, math.inf)
    below = rewriter.clamp(x, -math.inf, 0.0)
    rewriter.replace(op, rewriter.add(above, rewriter.mul(below, slope)))


def _power_by_logarithm(op: Operator, rewriter: Canonicalizer) -> None:
    """pow(x, y) = exp(y log x), where neither is a single number. TOSA has no negative x."""
    if all(splat_value(tensor) is None for tensor in op.inputs):
        x, y = op.inputs
        log = rewriter.array(x.dtype, np.log(x.numpy())) if x.data else rewriter.create("log", x)
        rewriter.replace(op, rewriter.create("exp", rewriter.mul(log, y)))


def _energy_by_magnitude(op: Operator, rewriter: Canonicalizer) -> None:
    """f(e) = f(sqrt(e)^2), where f is steep at 0. 16 bits hold the root, but not the energy."""
    ends = op, rewriter.sole_user(op.outputs[0]) or op
    if any(energy_under_root(end, rewriter.uses.producer) for end in ends):
        return
    while not energy_behind(x := op.inputs[0], rewriter.uses.producer):
        earlier = rewriter.producer(x, "add", "mul", "maximum", "clamp")
        if not earlier or any(splat_value(tensor) is None for tensor in earlier.inputs[1:]):
            return
        op = earlier
    root = rewriter.at(op).create("reciprocal", rewriter.create("rsqrt", x))
    rewriter.update(op, [rewriter.mul(root, root), *op.inputs[1:]])


def _channel_scale_to_convolution(op: Operator, rewriter: Canonicalizer) -> None:
    """x * a = depthwise_conv2d(x, a), whose `rescale` holds each factor to 31 bits."""
    result = op.outputs[0]
    for x, constant in either_order(op):
        factors = _per_channel(constant, result)
        if factors is None or not is_float(x) or x.type != result.type or x.is_constant:
            continue
        if splat_value(constant) is None and np.isfinite(factors).all():
            weights = rewriter.array(x.dtype, factors.reshape(1, 1, -1, 1))
            source, shifts = _before_shift(x, rewriter)
            bias = shifts * factors
            rewriter.replace(
                op, rewriter.pointwise("depthwise_conv2d", source, weights, x.sizes, bias)
            )
            return


def _before_shift(x: Tensor, rewriter: Canonicalizer) -> tuple[Tensor, Array | float]:
    """If each channel's mean was taken from it, the convolution's bias can do that too."""
    op = rewriter.producer(x, "add", "sub")
    if op and rewriter.sole_user(x) and op.inputs[0].type == x.type:
        shifts = _per_channel(op.inputs[1], x)
        if shifts is not None and np.isfinite(shifts).all() and not op.inputs[0].is_constant:
            return op.inputs[0], shifts.astype(np.float64) * (1 if op.kind == "add" else -1)
    return x, 0.0


def _absorb_bias(op: Operator, rewriter: Canonicalizer) -> None:
    """conv(x, w, b) + c = conv(x, w, b + c)"""
    result = op.outputs[0]
    for x, constant in either_order(op):
        shift, conv = _per_channel(constant, result), rewriter.convolution(x)
        if shift is None or not conv or not is_float(x) or x.type != result.type:
            continue
        if list(rewriter.readers(conv.outputs[0])) == [op] and np.isfinite(shift).all():
            bias = conv.inputs[2].numpy() + (shift if op.kind == "add" else -shift)
            total = rewriter.copy(conv, *conv.inputs[:2], bias)
            rewriter.replace(op, rewriter.reshape(total, result.sizes))
            return


def _absorb_affine(op: Operator, rewriter: Canonicalizer) -> None:
    """conv2d(x * a + c, w, b) = conv2d(x, w * a, b + w c), if all readers can do without it."""
    if not is_float(op.outputs[0]) or not is_affine(op) or not rewriter.convolution(op.outputs[0]):
        return
    convs = []
    for reader in rewriter.readers(op.outputs[0]):
        if not reader or reader.kind != "conv2d" or any(reader.attributes["pad"]):
            return
        if not rewriter.may_change_weights(reader):
            return
        convs.append(reader)
    factors, shifts = (tensor.numpy().ravel().astype(np.float32) for tensor in op.inputs[1:3])
    for conv in convs:
        x, weights, bias = conv.inputs[0], conv.inputs[1].numpy(), conv.inputs[2].numpy()
        source = rewriter.at(conv).reshape(rewriter.viewed(op.inputs[0]), x.sizes)
        folded = weights * factors, bias + (weights * shifts).sum((1, 2, 3))
        rewriter.update(
            conv, [source, *(rewriter.array(x.dtype, a) for a in folded), *conv.inputs[3:]]
        )


def _split_convolution(op: Operator, rewriter: Canonicalizer) -> None:
    """slice(conv2d(x, w)) = conv2d(x, slice(w)), if the result is only cut along its channels.

    Queries, keys and values, the gates of a recurrent cell and a detector's heads then have a
    range each.
    """
    result, slices = op.outputs[0], []
    if not is_float(result) or not rewriter.may_change_weights(op):
        return
    for reader in rewriter.readers(result):
        if not reader or reader.kind != "slice":
            return
        if reader.inputs[0].sizes[:-1] != reader.outputs[0].sizes[:-1]:
            return
        slices.append(reader)
    if sum(part.outputs[0].sizes[-1] for part in slices) > result.sizes[-1]:
        return
    weights = op.inputs[1].numpy()
    bias = np.broadcast_to(op.inputs[2].numpy(), len(weights))
    for part in slices:
        start = int(part.inputs[1].numpy()[-1])
        rewriter.at(part)
        channels = slice(start, start + part.outputs[0].sizes[-1])
        own = rewriter.array(result.dtype, weights[channels])
        rewriter.replace_reshaped(part, rewriter.copy(op, op.inputs[0], own, bias[channels]))


_STAGES: list[list[tuple[Callable[[Operator, Canonicalizer], object], list[str]]]] = [
    [
        (_linear_to_convolution, ["matmul"]),
        (_prelu_without_select, ["select"]),
        (_power_by_logarithm, ["pow"]),
        (_spell_out, ["quantize", "dequantize", "softmax", "log_softmax"]),
        (reduce_in_pairs, ["reduce_product"]),
    ],
    [(_energy_by_magnitude, ["log", "pow", "rsqrt"])],
    [(_channel_scale_to_convolution, ["mul"]), (_absorb_bias, ["add", "sub"])],
    [(_absorb_affine, ["depthwise_conv2d"]), (_split_convolution, ["conv2d"])],
]
