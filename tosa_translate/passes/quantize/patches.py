"""The mean and covariance of the patches that a convolution's filters see."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from ...ir.graph import Operator
from ...ir.packing import Array
from ...ops.window import kernel_of

_BLOCK_SIZES = 1536, 1152, 768, 576, 384, 256, 144
"""Covariance is kept within blocks of input channels. These are their weights, the best first."""
_LEAST_BUDGET = 2**22
_BUDGET = 0.8
"""All covariances together have at most this share of the number of weights."""

_MOST_TAPS, _MOST_COVARIANCES = 1024, 2**24
_PATCHES_PER_SAMPLE = 64
_MOST_POSITIONS = 64 * _PATCHES_PER_SAMPLE
_MOST_PENDING = 2**18  # elements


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
    return (pixels * inside).astype(np.int32), inside


def has_small_patches(op: Operator) -> bool:
    """Whether their covariance fits in memory. It grows with the square of the kernel's area."""
    taps, width = math.prod(kernel_of(op)), op.inputs[0].sizes[-1]
    return taps <= _MOST_TAPS and taps * taps * width <= _MOST_COVARIANCES


def _block_channels(op: Operator, most: int) -> int:
    width = op.inputs[0].sizes[-1]
    if op.kind == "depthwise_conv2d":
        return 1
    return math.ceil(width / math.ceil(math.prod(kernel_of(op)) * width / most))


def best_block_size(convolutions: Iterable[Operator], weights: int) -> int:
    """The largest that memory allows, for one convolution of each `PatchStatistics`."""
    taps = {op: math.prod(kernel_of(op)) for op in convolutions}

    def covariances(most: int) -> float:
        widths = (
            (n * op.inputs[0].sizes[-1], n * _block_channels(op, most)) for op, n in taps.items()
        )
        return sum(whole * block / 2 for whole, block in widths)

    budget = max(_LEAST_BUDGET, _BUDGET * weights)
    return next((size for size in _BLOCK_SIZES if covariances(size) <= budget), _BLOCK_SIZES[-1])


class PatchStatistics:
    """Looks at a few patches of each sample, at other positions each time.

    A block has `channels` input channels, and all taps of each: its order is [tap, channel].
    """

    def __init__(self, op: Operator, block_size: int) -> None:
        total = math.prod(op.outputs[0].sizes[:-1])
        # Steps of the golden ratio spread evenly over any grid.
        step = next(n for n in range(int(total * 0.618), total + 2) if math.gcd(n, total) == 1)
        positions = np.arange(min(total, _MOST_POSITIONS), dtype=np.int64) * step % total
        self._pixels, self._inside = _tap_positions(op, positions)
        self.coverage = self._inside.mean(0)  # for each tap, the share that is no padding
        self._width, self.channels = op.inputs[0].sizes[-1], _block_channels(op, block_size)
        self.blocks = math.ceil(self._width / self.channels)
        self.size = len(self.coverage) * self.channels  # of a block
        self._next = self.count = 0
        self._pending: list[Array] = []
        self._origin: Array | None = None  # near the mean, which keeps the sums precise
        self._sum = np.zeros((self.blocks, self.size), np.float32)
        triangle = self.size * (self.size + 1) // 2
        self._products = np.zeros((self.blocks, triangle), np.float32)

    def add(self, values: Array) -> None:
        chosen = slice(self._next, self._next + _PATCHES_PER_SAMPLE)
        self._next = chosen.stop if chosen.stop < len(self._pixels) else 0
        patches = values.reshape(-1, values.shape[-1])[self._pixels[chosen]]
        patches[~self._inside[chosen]] = 0
        self._pending.append(patches)
        rows = sum(map(len, self._pending))
        is_large = rows * patches[0].size >= _MOST_PENDING and rows >= self.size / 8
        if is_large or len(self._pending) >= _PATCHES_PER_SAMPLE:
            self.flush()

    def flush(self) -> None:
        """Call it after the last sample."""
        if not self._pending:
            return
        blocks = in_blocks(np.concatenate(self._pending, dtype=np.float32), self.channels)
        if self._origin is None:
            self._origin = blocks.mean(1, keepdims=True)
        blocks -= self._origin
        self._pending, self.count = [], self.count + blocks.shape[1]
        self._sum += blocks.sum(1)
        lower = np.tri(self.size, dtype=bool)
        for some in self.batches():
            self._products[some] += _lower(blocks[some].mT @ blocks[some], lower)

    def batches(self) -> list[slice]:
        """Of the blocks, as many at a time as keep the working arrays small."""
        step = max(1, _MOST_PENDING // self.size**2)
        return [slice(start, start + step) for start in range(0, self.blocks, step)]

    def factors(self, of_channels: Array) -> Array:
        """The same for each tap, as [block, weight]."""
        shape = 1, len(self.coverage), self._width
        return in_blocks(np.broadcast_to(of_channels, shape), self.channels)[:, 0]

    def mean(self) -> Array:
        """[block, weight]"""
        assert self._origin is not None
        return np.asarray(self._origin[:, 0] + self._sum / self.count)

    def covariance(self, some: slice) -> Array:
        """[block, weight, weight]"""
        offset, lower = self._sum[some] / self.count, np.tri(self.size, dtype=bool)
        full = np.empty((len(offset), self.size, self.size), np.float32)
        for side in full, full.mT:
            side[np.broadcast_to(lower, full.shape)] = self._products[some].ravel()
        full /= self.count
        full -= offset[:, :, None] * offset[:, None]
        return full

    def variances(self) -> Array:
        """For each channel, the sum over its taps."""
        diagonal = np.cumsum(np.arange(1, self.size + 1)) - 1
        each = self._products[:, diagonal] / self.count - (self._sum / self.count) ** 2
        sums = each.reshape(self.blocks, -1, self.channels).sum(1, np.float64)
        return np.asarray(np.nan_to_num(sums.ravel()[: self._width], posinf=0).clip(0))


def _lower(squares: Array, lower: Array) -> Array:
    return np.asarray(squares[np.broadcast_to(lower, squares.shape)].reshape(len(squares), -1))
