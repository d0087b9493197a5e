"""Convolutions and pools, up to the accumulators."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..ir.graph import Shape
from ..ir.packing import Array
from .commands import Registers, unsupported
from .feature_maps import check_size

_NEAREST, _ZEROS = 1, 2
_PATCH_ELEMENTS = 1 << 22
"""Of the windows that go into one matrix product."""

Reader = Callable[[Shape], Array]
"""Gives an input of that shape, without its zero point."""


class Axis(NamedTuple):
    outputs: int
    reach: int  # of the kernel, with its dilation
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def taps(self) -> int:
        return (self.reach - 1) // self.dilation + 1

    @property
    def padded(self) -> int:
        return (self.outputs - 1) * self.stride + self.reach

    @property
    def inputs(self) -> int:
        """No register holds it."""
        return max(self.padded - self.before - self.after, 0)

    def counts(self) -> Array:
        """Of the elements in each window that are no padding."""
        starts = np.arange(self.outputs) * self.stride - self.before
        counts: Array = (starts + self.reach).clip(0, self.inputs) - starts.clip(0, self.inputs)
        return counts


class Window:
    """The kernel, the strides and the padding that the registers hold."""

    def __init__(self, registers: Registers) -> None:
        def axis(size: str, before: str, after: str, bit: int, high_bit: int) -> Axis:
            low, high = (registers.field("KERNEL_STRIDE", each) for each in (bit, high_bit))
            return Axis(
                registers.size(f"OFM_{size}"),
                registers.size(f"KERNEL_{size}"),
                1 + low + 2 * high,
                1 + registers.field("KERNEL_STRIDE", 3 + bit),
                registers.field(f"IFM_PAD_{before}", 0, 7),
                registers.field(f"IFM_PAD_{after}", 0, 8),
            )

        self.y = axis("HEIGHT", "TOP", "BOTTOM", 1, 9)
        self.x = axis("WIDTH", "LEFT", "RIGHT", 0, 6)
        self.is_part_kernel = bool(registers.field("KERNEL_STRIDE", 2))
        self.upscaling = registers["IFM_UPSCALE"]
        if self.upscaling > _ZEROS or registers.field("KERNEL_STRIDE", 5):
            raise unsupported("this way to upscale, or to split a kernel")

    @property
    def is_padded(self) -> bool:
        return any((self.y.before, self.y.after, self.x.before, self.x.after))

    def counts(self) -> Array:
        return np.outer(self.y.counts(), self.x.counts())[:, :, None]

    def image(self, read: Reader, depth: int, padding: int = 0) -> Array:
        """The input, upscaled and padded."""
        y, x = self.y, self.x
        check_size((y.padded, x.padded, depth))
        if not (y.inputs and x.inputs):
            return np.full((y.padded, x.padded, depth), padding)
        if not self.upscaling:
            image = read((y.inputs, x.inputs, depth))
        else:
            small = read(((y.inputs + 1) // 2, (x.inputs + 1) // 2, depth))
            image = small.repeat(2, 0).repeat(2, 1)[: y.inputs, : x.inputs]
            if self.upscaling == _ZEROS:
                image[1::2] = image[:, 1::2] = 0
        if not self.is_padded:
            return image
        padded = np.full((y.padded, x.padded, depth), padding)
        padded[y.before : y.before + y.inputs, x.before : x.before + x.inputs] = image
        return padded

    def patches(self, image: Array) -> Array:
        """A view by output row, output column, kernel row, kernel column and channel."""
        y, x = self.y, self.x
        view = sliding_window_view(image, (y.reach, x.reach), (0, 1))
        chosen = view[:: y.stride, :: x.stride, :, :: y.dilation, :: x.dilation]
        return chosen.transpose(0, 1, 3, 4, 2)

    def convolve(self, image: Array, weights: Array) -> Array:
        """`weights` are by output, row, column and input. The sums fit float64 exactly."""
        patches = self.patches(image.astype(np.float64))
        matrix = weights.reshape(len(weights), -1).T.astype(np.float64)
        height, width = patches.shape[:2]
        sums = np.empty((height, width, len(weights)), np.int64)
        step = max(1, _PATCH_ELEMENTS // math.prod(patches.shape[1:]))
        for row in range(0, height, step):
            products = patches[row : row + step].reshape(-1, len(matrix)) @ matrix
            sums[row : row + step] = products.reshape(-1, width, len(weights))
        return sums

    def convolve_depthwise(self, image: Array, weights: Array) -> Array:
        kernel = weights[..., 0].transpose(1, 2, 0).astype(np.float64, order="C")
        sums: Array = np.einsum("hwyxc,yxc->hwc", self.patches(image.astype(np.float64)), kernel)
        return sums.astype(np.int64)

    def pool(self, image: Array, combine: np.ufunc) -> Array:
        for index, axis in enumerate([self.y, self.x]):
            if axis.reach > 1:
                view = sliding_window_view(image, axis.reach, index)
                view = view[:, :: axis.stride] if index else view[:: axis.stride]
                image = combine.reduce(view[..., :: axis.dilation], -1)
            else:
                image = image[:, :: axis.stride] if index else image[:: axis.stride]
        return image
