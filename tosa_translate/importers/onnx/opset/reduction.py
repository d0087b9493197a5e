"""Reductions, softmax and the normalizations."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ....ops.context import need
from ...nodes import Function, Ints
from ...tracing.elementwise import divide, power, sqrt
from ...tracing.layout import arange
from ...tracing.reduction import (
    accumulate,
    arg_extreme,
    axes_of,
    log_sum_exp,
    mean,
    normalize,
    reduce,
    softmax,
)
from ...tracing.sorting import top_k
from ...tracing.value import Value, where
from ...tracing.window import Slide, window_elements
from ..signatures import in_own_type


def _reduction(
    compute: Callable[[Value, Ints, bool], Value], *, of_reals: bool = False
) -> Function:
    def function(
        data: Value,
        axes: Ints = (),
        *,
        keepdims: int = 1,
        noop_with_empty_axes: int = 0,
        is_stepped: bool,
    ) -> Value:
        axes = axes_of(data, axes if axes or noop_with_empty_axes else range(data.ndim))
        x = data.astype(np.float32) if of_reals and not data.is_float else data
        result = compute(x, axes, is_stepped or not data.is_float).astype(data.dtype)
        kept = [size for axis, size in enumerate(data.shape) if axis not in axes]
        return result if keepdims else result.reshape(*kept)

    return function


def _position(*, least: bool) -> Function:
    def function(
        data: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
    ) -> Value:
        index = arg_extreme(data, axis, least=least, last=bool(select_last_index)).astype(np.int64)
        return index.unsqueeze(axis) if keepdims else index

    return in_own_type(function)


def _running(reduction: str) -> Function:
    def function(x: Value, axis: int, *, exclusive: int = 0, reverse: int = 0) -> Value:
        return accumulate(reduction, x, axis, exclusive=bool(exclusive), reverse=bool(reverse))

    return function


MORE: dict[str, Function] = {
    "ReduceMax": in_own_type(_reduction(lambda x, axes, _: reduce("max", x, axes))),
    "ReduceMin": in_own_type(_reduction(lambda x, axes, _: reduce("min", x, axes))),
    "ReduceSum": _reduction(lambda x, axes, _: reduce("sum", x, axes)),
    "ReduceProd": _reduction(lambda x, axes, _: reduce("product", x, axes)),
    "ReduceMean": _reduction(lambda x, axes, exact: mean(x, axes, exact=exact)),
    "ReduceL1": _reduction(lambda x, axes, _: reduce("sum", abs(x), axes)),
    "ReduceSumSquare": _reduction(lambda x, axes, _: reduce("sum", x * x, axes)),
    "ReduceL2": _reduction(
        lambda x, axes, exact: sqrt(reduce("sum", x * x, axes), exact=exact), of_reals=True
    ),
    "ReduceLogSum": _reduction(
        lambda x, axes, _: reduce("sum", x, axes).apply("log"), of_reals=True
    ),
    "ReduceLogSumExp": _reduction(lambda x, axes, _: log_sum_exp(x, axes), of_reals=True),
    "ArgMax": _position(least=False),
    "ArgMin": _position(least=True),
    "CumSum": _running("sum"),
    "CumProd": _running("product"),
}


@in_own_type
def TopK(
    X: Value, K: int | None = None, *, k: int = 0, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[Value, Value]:
    values, positions = top_k(X, k if K is None else K, axis, largest=bool(largest))
    return values, positions.astype(np.int64)


def _softmax_axes(x: Value, axis: int | None, opset: int) -> Ints:
    """Before opset 13, a row is all from the axis on."""
    if opset < 13:
        return range(x.axis(1 if axis is None else axis), x.ndim)
    return [-1 if axis is None else axis]


def Softmax(input: Value, *, axis: int | None = None, opset: int) -> Value:
    return softmax(input, _softmax_axes(input, axis, opset))


def LogSoftmax(input: Value, *, axis: int | None = None, opset: int) -> Value:
    return softmax(input, _softmax_axes(input, axis, opset), log=True)


def Hardmax(input: Value, *, axis: int | None = None, opset: int) -> Value:
    first, *others = axes_of(input, _softmax_axes(input, axis, opset))
    rows = input.reshape(*input.shape[:first], -1) if others else input
    positions = arange(rows.shape[first]).along(first, rows.ndim)
    is_greatest = arg_extreme(rows, first).unsqueeze(first).equals(positions)
    return is_greatest.astype(input.dtype).reshape(*input.shape)


def _for_channels(parameter: Value, x: Value) -> Value:
    return parameter.astype(x.dtype).along(1, x.ndim) if x.ndim > 1 else parameter.astype(x.dtype)


def _moments(x: Value, axes: Ints) -> tuple[Value, Value, Value]:
    """The mean, the deviations from it, and the variance."""
    center = mean(x, axes)
    deviations = x - center
    return center, deviations, mean(deviations * deviations, axes)


def BatchNormalization(
    X: Value,
    scale: Value,
    B: Value,
    input_mean: Value,
    input_var: Value,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> Value | tuple[Value, ...]:
    given = scale, B, input_mean, input_var
    gain, bias, center, variance = (_for_channels(x, X) if spatial else x for x in given)
    if not training_mode:
        factor = gain / sqrt(variance + epsilon)
        return X * factor + (bias - center * factor)
    axes = [0, *range(2, X.ndim)]
    own_center, _, own_variance = _moments(X, axes)
    statistics = (center, own_center), (variance, own_variance)
    running = [(old * momentum + new * (1 - momentum)).reshape(-1) for old, new in statistics]
    return normalize(X, axes, epsilon) * gain + bias, *running


def InstanceNormalization(input: Value, scale: Value, B: Value, *, epsilon: float = 1e-5) -> Value:
    normal = normalize(input, range(2, input.ndim), epsilon)
    return _affine(normal, _for_channels(scale, input), _for_channels(B, input))


def _affine(x: Value, scale: Value, bias: Value | None) -> Value:
    x = x if scale.number == 1 and scale.ndim <= x.ndim else x * scale.astype(x.dtype)
    return x if bias is None or bias.number == 0 else x + bias.astype(x.dtype)


def GroupNormalization(
    X: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    """Opset 18 has a scale for each group, and opset 21 one for each channel."""
    need(not X.shape[1] % num_groups, "its groups must divide the channels")
    normal = normalize(X.reshape(X.shape[0], num_groups, -1), [2], epsilon)
    normal = normal if scale.size == num_groups else normal.reshape(*X.shape)
    result = _affine(normal, _for_channels(scale, normal), _for_channels(bias, normal))
    return result.reshape(*X.shape)


def _widened(x: Value) -> Value:
    return x if x.dtype.itemsize >= 4 else x.astype(np.float32)


@in_own_type
def LayerNormalization(
    X: Value,
    Scale: Value,
    B: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    outputs: int = 1,
) -> tuple[Value, ...]:
    x, axes = _widened(X), range(X.axis(axis), X.ndim)
    result = _affine(normalize(x, axes, epsilon), Scale, B).astype(X.dtype)
    if outputs == 1:
        return (result,)
    center, _, variance = _moments(x, axes)
    return result, center, (variance + epsilon).apply("rsqrt")


@in_own_type
def RMSNormalization(
    X: Value, scale: Value, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Value:
    normal = normalize(_widened(X), range(X.axis(axis), X.ndim), epsilon, centers=False)
    return _affine(normal, scale, None).astype(scale.dtype)


SimplifiedLayerNormalization = RMSNormalization  # ONNX Runtime's, though in the default domain


def MeanVarianceNormalization(X: Value, *, axes: Ints = (0, 2, 3), epsilon: float = 1e-9) -> Value:
    _, deviations, variance = _moments(X, axes)
    return deviations / (sqrt(variance) + epsilon)


def LpNormalization(input: Value, *, axis: int = -1, p: int = 2, is_stepped: bool) -> Value:
    need(p in (1, 2), "p must be 1 or 2")
    length = (
        reduce("sum", abs(input), [axis]) if p == 1 else sqrt(reduce("sum", input * input, [axis]))
    )
    return divide(input, where(length.equals(0), 1, length), exact=is_stepped)


def LRN(
    X: Value, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0, exact: bool
) -> Value:
    slide = Slide(size, before=(size - 1) // 2, after=size // 2)
    first, *others = window_elements(X * X, {1: slide}, 0)
    return X * power(sum(others, first) * (alpha / size) + bias, X.like(-beta), exact=exact)
