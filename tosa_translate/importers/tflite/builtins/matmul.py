"""Matrix products."""

from __future__ import annotations

from ....ops.context import need
from ...tracing.matmul import matmul
from ...tracing.value import Value
from ...tracing.window import Slide, convolve
from ..encodings import Encoded
from .dynamic_range import as_multiplied

POINTWISE = Slide(), Slide()


def as_pixels(x: Value, weights: Value, weights_format: int = 0) -> tuple[Value, Value]:
    """The operands of a dense layer as those of a convolution, whose weights need no transpose."""
    need(not weights_format, "shuffled weights are not supported")
    units, depth = weights.shape
    return x.reshape(-1, 1, 1, depth), weights.reshape(units, 1, 1, depth)


def as_rows(result: Value, x: Value, keep_num_dims: int = 0) -> Value:
    return result.reshape(*(x.shape[:-1] if keep_num_dims else [-1]), result.shape[-1])


def FULLY_CONNECTED(
    x: Value,
    weights: Encoded,
    bias: Value | None = None,
    *,
    weights_format: int = 0,
    keep_num_dims: int = 0,
    asymmetric: int = 0,
    exact: bool,
) -> Value:
    rounded = as_multiplied(x, weights, weights.value.shape[1], asymmetric, exact)
    pixels, filters = as_pixels(rounded, weights.real(), weights_format)
    return as_rows(convolve(pixels, filters, bias, POINTWISE), x, keep_num_dims)


def BATCH_MATMUL(
    x: Value, y: Encoded, *, adj_x: int = 0, adj_y: int = 0, asymmetric: int = 0, exact: bool
) -> Value:
    x = x.mT if adj_x else x
    x = as_multiplied(x, y, x.shape[-1], asymmetric, exact)
    return matmul(x, y.real().mT if adj_y else y.real())
