"""Rounds a convolution's weights to int8, and its bias to the accumulator's scale."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...ir.packing import Array
from .encoding import Encoding, zero_point_for
from .patches import Moments, in_blocks

_LARGEST = 127
_LEAST_RATIO = 2.0**-30
"""Of the accumulator's step to the result's. It bounds the scale of a filter that is all zeros."""
_DAMPING = 0.01


class Weights(NamedTuple):
    """All but the zero point are indexed by the output channel first."""

    integers: Array  # [output channel, tap, input channel]
    zero_point: int
    steps: Array
    magnitudes: Array  # the sum of each filter's, in steps
    correction: Array | float = 0.0  # to add to the bias: the mean error of each filter's result

    @staticmethod
    def of(centred: Array, steps: Array, zero_point: int = 0) -> Weights:
        magnitudes = np.abs(centred).sum((1, 2), np.float64)
        return Weights((centred + zero_point).astype(np.int8), zero_point, steps, magnitudes)


class Accumulation(NamedTuple):
    """What a convolution does with its weights. No sum may reach `limit`."""

    bias: Array
    source: Encoding
    result: Encoding
    limit: int

    def bias_within(self, reaches: Array) -> Array:
        """For products that add up to `reaches`. Beyond this the result always saturates."""
        most = reaches + self.result.reach
        return np.asarray(np.clip(self.bias.astype(np.float64), -most, most))

    def integer_bias(self, weights: Weights) -> Array:
        bias = self.bias_within(weights.magnitudes * weights.steps * self.source.reach)
        return np.asarray(
            np.rint((bias + weights.correction) / (weights.steps * self.source.scale))
        )

    def bounds(self, weights: Weights) -> Array:
        """Of each channel's sum, for any input."""
        products = weights.magnitudes * self.source.span
        return np.asarray(products + np.abs(self.integer_bias(weights)) + 1)

    def takes(self, weights: Weights) -> bool:
        return bool(self.bounds(weights).max() < self.limit)


def given_weights(filters: Array, given: Array) -> Weights | None:
    """The model's own integers. None unless int8 holds them with one scale for each filter."""
    steps = given.max((1, 2)).astype(np.float64)
    if (given.min((1, 2)) != steps).any() or steps.min() <= 0:
        return None
    centred = np.rint(filters / steps[:, None, None])
    zero_point = zero_point_for(centred.min(), centred.max())
    return None if zero_point is None else Weights.of(centred, steps, zero_point)


def rounded_weights(filters: Array, use: Accumulation, moments: Moments | None) -> Weights:
    """A filter's step is coarser than its weights need where a sum could overflow otherwise."""
    magnitudes = np.abs(filters)
    reaches = magnitudes.sum((1, 2), np.float64) * use.source.reach
    steps = np.maximum.reduce(
        [
            magnitudes.max((1, 2)).astype(np.float64) / _LARGEST,
            4 * (reaches + np.abs(use.bias_within(reaches))) / (use.source.scale * use.limit),
            np.full(len(filters), _LEAST_RATIO * use.result.scale / use.source.scale),
        ]
    )
    exact = np.divide(filters, steps[:, None, None], out=magnitudes, casting="unsafe")
    if moments:
        integers, mean_error = _round_with_compensation(exact, moments)
        weights = Weights.of(integers, steps)._replace(correction=mean_error * steps)
        if use.takes(weights):
            return weights
    return Weights.of(np.rint(exact), steps)


def _round_with_compensation(exact: Array, moments: Moments) -> tuple[Array, Array]:
    """Gives the integers, and the mean of the error that they leave in each filter's sum."""
    outputs, taps, width = exact.shape
    blocks = len(moments.mean)
    if is_depthwise := width == 1 and blocks > 1:
        grouped = exact.reshape(blocks, -1, taps)
    else:
        grouped = in_blocks(exact, moments.channels)
    rounded = _round_blocks(grouped, moments)
    errors = ((grouped - rounded) @ moments.mean[:, :, None])[:, :, 0].astype(np.float64)
    if is_depthwise:
        return rounded.reshape(exact.shape), errors.ravel()
    integers = rounded.reshape(blocks, outputs, taps, -1).transpose(1, 2, 0, 3)
    return integers.reshape(outputs, taps, -1)[:, :, :width], errors.sum(0)


def _round_blocks(exact: Array, moments: Moments) -> Array:
    """Rounds one weight after another, and lets those that remain make up for its error.

    This is GPTQ (Frantar et al., 2022). With the covariance L L^T, the error e of a filter adds
    the variance |e L|^2 to its result, and each weight is rounded to cancel one term of e L.
    `exact` is [block, filter, weight].
    """
    size = exact.shape[2]
    variances = np.einsum("bii->bi", moments.covariance).astype(np.float64).clip(0)
    order = np.argsort(variances, kind="stable")  # the last is rounded first, and matters most
    block = np.arange(len(order))[:, None]
    covariance = moments.covariance[block[:, :, None], order[:, :, None], order[:, None]]
    covariance = covariance.astype(np.float64)
    # From few patches, most correlations are chance.
    shrinkage = _DAMPING + size / moments.patch_count
    floor = _DAMPING * variances.mean(1, keepdims=True) + np.finfo(np.float32).tiny
    np.einsum("bii->bi", covariance)[:] = variances[block, order] * (1 + shrinkage) + floor
    try:
        lower = np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:  # an input so nearly constant that its covariance is noise
        return np.asarray(np.rint(exact))
    shares = (lower / np.einsum("bii->bi", lower)[:, None]).transpose(0, 2, 1)
    shares = np.ascontiguousarray(shares, np.float32)

    weights = exact.transpose(0, 2, 1)[block, order]
    errors = np.zeros_like(weights)
    for index in reversed(range(size)):
        target = shares[:, index, None, index + 1 :] @ errors[:, index + 1 :]
        integers = np.rint(weights[:, index] + target[:, 0]).clip(-_LARGEST, _LARGEST)
        errors[:, index] = weights[:, index] - integers
        weights[:, index] = integers
    return np.asarray(weights[block, np.argsort(order)].transpose(0, 2, 1))
