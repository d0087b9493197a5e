"""The mean and covariance of the patches that a convolution's filters see."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...ir.graph import Operator
from ...ir.packing import Array
from ...ops.window import kernel_of

_MOST_WEIGHTS_IN_ONE_BLOCK = 256
_WEIGHTS_PER_BLOCK = 144
"""Covariance is kept within blocks of input channels, so its cost is linear in the weights."""

_MOST_TAPS, _MOST_COVARIANCES = 1024, 2**24
_PATCHES_PER_SAMPLE = 64
_MOST_POSITIONS = 64 * _PATCHES_PER_SAMPLE
_BATCH = 512


class Moments(NamedTuple):
    """A block has `channels` input channels, and all taps of each: its order is [tap, channel]."""

    channels: int
    mean: Array  # [block, weight]
    covariance: Array  # [block, weight, weight]
    patch_count: int


def in_blocks(array: Array, channels: int) -> Array:
    """[row, tap, channel] to [block, row, weight]. Zeros fill the last block."""
    rows, taps, width = array.shape
    if width % channels:
        array = np.pad(array, [(0, 0), (0, 0), (0, -width % channels)])
    blocks = array.reshape(rows, taps, -1, channels).transpose(2, 0, 1, 3)
    return blocks.reshape(-1, rows, taps * channels)


def _tap_positions(op: Operator, positions: Array) -> tuple[Array, Array]:
    """For these pixels of the result: each tap's pixel of the input, and whether it lies inside."""
    source, result = op.inputs[0].sizes, op.outputs[0].sizes
    batch, *coordinates = np.unravel_index(positions, result[:-1])
    pixels, inside = batch[:, None], np.ones((len(positions), 1), bool)
    for axis, (at, length) in enumerate(zip(coordinates, kernel_of(op), strict=True)):
        stride, taps = op.attributes["stride"][axis], np.arange(length)
        if op.kind == "transpose_conv2d":
            index, gap = np.divmod(at[:, None] - op.attributes["out_pad"][2 * axis] - taps, stride)
        else:
            start = at[:, None] * stride - op.attributes["pad"][2 * axis]
            index, gap = start + taps * op.attributes["dilation"][axis], 0
        valid = (gap == 0) & (index >= 0) & (index < source[1 + axis])
        pixels = (pixels[:, :, None] * source[1 + axis] + index[:, None]).reshape(len(at), -1)
        inside = (inside[:, :, None] & valid[:, None]).reshape(len(at), -1)
    return pixels * inside, inside


def has_small_patches(op: Operator) -> bool:
    """Whether their covariance fits in memory. It grows with the square of the kernel's area."""
    taps, width = math.prod(kernel_of(op)), op.inputs[0].sizes[-1]
    return taps <= _MOST_TAPS and taps * taps * width <= _MOST_COVARIANCES


class PatchStatistics:
    """Looks at a few patches of each sample, at other positions each time."""

    def __init__(self, op: Operator) -> None:
        total = math.prod(op.outputs[0].sizes[:-1])
        # Steps of the golden ratio spread evenly over any grid.
        step = next(n for n in range(int(total * 0.618), total + 2) if math.gcd(n, total) == 1)
        positions = np.arange(min(total, _MOST_POSITIONS), dtype=np.int64) * step % total
        self._pixels, self._inside = _tap_positions(op, positions)
        self._taps, width = self._pixels.shape[1], op.inputs[0].sizes[-1]
        if op.kind == "depthwise_conv2d":
            self.channels = 1
        elif self._taps * width <= _MOST_WEIGHTS_IN_ONE_BLOCK:
            self.channels = width
        else:
            self.channels = math.ceil(width / math.ceil(self._taps * width / _WEIGHTS_PER_BLOCK))
        self.convolutions = 0  # that share them
        self._next = self._count = 0
        self._pending: list[Array] = []
        self._origin: Array | None = None  # near the mean, which keeps the sums precise
        self._sum = self._products = np.zeros((), np.float32)

    def add(self, values: Array) -> None:
        chosen = slice(self._next, self._next + _PATCHES_PER_SAMPLE)
        self._next = chosen.stop if chosen.stop < len(self._pixels) else 0
        patches = values.reshape(-1, values.shape[-1])[self._pixels[chosen]]
        patches[~self._inside[chosen]] = 0
        self._pending.append(patches)
        if sum(map(len, self._pending)) >= _BATCH or len(self._pending) >= _PATCHES_PER_SAMPLE:
            self._flush()

    def _flush(self) -> None:
        if not self._pending:
            return
        blocks = in_blocks(np.concatenate(self._pending, dtype=np.float32), self.channels)
        if self._origin is None:
            self._origin = blocks.mean(1, keepdims=True)
        blocks -= self._origin
        self._pending, self._count = [], self._count + blocks.shape[1]
        self._sum = self._sum + blocks.sum(1)
        self._products = self._products + blocks.transpose(0, 2, 1) @ blocks

    def moments(self, gains: Array) -> Moments | None:
        """Of the input with each channel multiplied by its gain. None if they overflow."""
        self._flush()
        assert self._origin is not None
        offset = self._sum / self._count
        covariance = self._products / self._count - offset[:, :, None] * offset[:, None]
        factors = in_blocks(np.broadcast_to(gains, (1, self._taps, len(gains))), self.channels)
        mean = ((self._origin + offset[:, None]) * factors)[:, 0]
        covariance *= factors * factors.transpose(0, 2, 1)
        is_finite = np.isfinite(covariance).all()
        return Moments(self.channels, mean, covariance, self._count) if is_finite else None
