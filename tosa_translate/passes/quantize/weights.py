"""Rounds a convolution's weights to int8, and its bias to the accumulator's scale."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...ir.packing import Array
from .encoding import Encoding, zero_point_for
from .patches import PatchStatistics, in_blocks

_LARGEST = 127
_LEAST_RATIO = 2.0**-30
"""Of the accumulator's step to the result's. It bounds the scale of a filter that is all zeros."""
_DAMPING = 0.01
_SHORT, _MOST_STEPS_TRIED, _COARSER = 64, 32, 0.06
_WEIGHTS_TRIED, _MOST_TRIED = 1024, 2**20  # for one filter, and for all of a layer
_RUN = 64
"""So many weights in a row get what all earlier ones pass on from one matrix product."""


class Weights(NamedTuple):
    """All but the zero point are indexed by the output channel first."""

    integers: Array  # [output channel, tap, input channel]
    zero_point: int
    steps: Array
    magnitudes: Array  # the sum of each filter's, in steps
    mean_error: Array | float = 0.0  # of each filter's sum, in steps; it goes into the bias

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
    drift: float = 0.0  # the bias may yet be corrected by this share of the greatest sum

    def bias_within(self, reaches: Array) -> Array:
        """For products that add up to `reaches`. Beyond this the result always saturates."""
        most = reaches + self.result.reach
        return np.asarray(np.clip(self.bias.astype(np.float64), -most, most))

    def integer_bias(self, weights: Weights) -> Array:
        bias = self.bias_within(weights.magnitudes * weights.steps * self.source.reach)
        return np.asarray(np.rint((bias / weights.steps + weights.mean_error) / self.source.scale))

    def bounds(self, weights: Weights) -> Array:
        """Of each channel's sum, for any input."""
        products = weights.magnitudes * self.source.span * (1 + self.drift)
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


class Source(NamedTuple):
    """The filters see `(x - shifts) * gains`, where `patches` are of `x`."""

    patches: PatchStatistics | None
    gains: Array
    shifts: Array


def rounded_weights(filters: Array, use: Accumulation, source: Source | None = None) -> Weights:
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
    if source and source.patches:
        weights = _best_rounding(filters, steps, source.patches, source)
        if use.takes(weights):
            return weights
    return Weights.of(np.rint(_in_steps(filters, steps)), steps)


def _in_steps(filters: Array, steps: Array) -> Array:
    return np.divide(filters, steps[:, None, None], out=np.empty_like(filters), casting="unsafe")


def _best_rounding(
    filters: Array, steps: Array, patches: PatchStatistics, source: Source
) -> Weights:
    """A short filter tries several steps, since at one of them its weights may be nearly whole."""
    tries = min(_WEIGHTS_TRIED // filters[0].size, _MOST_STEPS_TRIED, _MOST_TRIED // filters.size)
    tries = max(tries, 1) if filters[0].size <= _SHORT else 1
    steps = np.outer(steps, 1 + _COARSER * np.arange(tries) / tries).ravel()
    exact = _in_steps(filters.repeat(tries, 0) if tries > 1 else filters, steps)
    integers, means, variances = _round_with_compensation(exact, patches, source)
    if tries > 1:
        errors = np.nan_to_num(variances * steps**2).reshape(-1, tries)
        best = errors.argmin(1) + tries * np.arange(len(filters))
        integers, means, steps = integers[best], means[best], steps[best]
    return Weights.of(integers, steps)._replace(mean_error=means)


def _round_with_compensation(
    exact: Array, patches: PatchStatistics, source: Source
) -> tuple[Array, Array, Array]:
    """Gives the integers, and the mean and the variance of the error in each filter's sum."""
    outputs, taps, width = exact.shape
    if is_depthwise := width == 1 and patches.blocks > 1:
        grouped = exact.reshape(patches.blocks, -1, taps)
    else:
        grouped = in_blocks(exact, patches.channels)
    gains = patches.factors(source.gains)
    rounded, variances = np.empty_like(grouped), np.empty(grouped.shape[:2])
    for some in patches.batches():
        covariance = patches.covariance(some)
        covariance *= gains[some, :, None]
        covariance *= gains[some, None]
        rounded[some], variances[some] = _round_blocks(grouped[some], covariance, patches.count)
    mean = np.nan_to_num((patches.mean() - patches.factors(source.shifts)) * gains, posinf=0)
    means = ((grouped - rounded) @ mean[:, :, None])[:, :, 0].astype(np.float64)
    if is_depthwise:
        return rounded.reshape(exact.shape), means.ravel(), variances.ravel()
    integers = rounded.reshape(patches.blocks, outputs, taps, -1).transpose(1, 2, 0, 3)
    return integers.reshape(outputs, taps, -1)[:, :, :width], means.sum(0), variances.sum(0)


def _round_blocks(exact: Array, covariance: Array, patch_count: int) -> tuple[Array, Array]:
    """Rounds one weight after another, and lets those that remain make up for its error.

    This is GPTQ (Frantar et al., 2022). With the covariance L L^T, the error e of a filter adds
    the variance |e L|^2 to its result, and each weight is rounded to cancel one term of e L.
    `exact` is [block, filter, weight]. Gives the integers, and that variance.
    """
    size = exact.shape[2]
    variances = np.einsum("bii->bi", covariance).astype(np.float64).clip(0)
    order = np.argsort(variances, kind="stable")  # the last is rounded first, and matters most
    block = np.arange(len(order))[:, None]
    covariance = covariance[block[:, :, None], order[:, :, None], order[:, None]]
    # From few patches, most correlations are chance.
    shrinkage = _DAMPING + size / patch_count
    floor = _DAMPING * variances.mean(1, keepdims=True) + np.finfo(np.float32).tiny
    np.einsum("bii->bi", covariance)[:] = variances[block, order] * (1 + shrinkage) + floor
    try:
        lower = np.linalg.cholesky(np.asarray_chkfinite(covariance))
    except ValueError:  # it overflows, or the input is so nearly constant that it is noise
        return np.rint(exact), np.zeros(exact.shape[:2])
    diagonal = np.einsum("bii->bi", lower).copy()
    lower /= diagonal[:, None]
    shares = lower.mT

    weights = exact.transpose(0, 2, 1)[block, order]
    errors, left = np.zeros_like(weights), np.zeros(exact.shape[:2])
    for stop in range(size, 0, -_RUN):
        start = max(stop - _RUN, 0)
        targets = weights[:, start:stop] + shares[:, start:stop, stop:] @ errors[:, stop:]
        near = np.ascontiguousarray(shares[:, start:stop, start:stop])
        for index in reversed(range(start, stop)):
            row = index - start
            target = near[:, row, None, row + 1 :] @ errors[:, index + 1 : stop]
            targets[:, row] += target[:, 0]
            integers = np.rint(targets[:, row]).clip(-_LARGEST, _LARGEST)
            errors[:, index] = weights[:, index] - integers
            weights[:, index] = integers
        terms = (targets - weights[:, start:stop]) * diagonal[:, start:stop, None]
        left += np.square(terms, dtype=np.float64).sum(1)
    return weights[block, np.argsort(order)].transpose(0, 2, 1), left
