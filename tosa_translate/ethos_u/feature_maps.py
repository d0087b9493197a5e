"""How the NPU finds the elements of its operands IFM and IFM2, and of its result OFM."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..ir.graph import Shape
from ..ir.packing import Array
from ..support.diagnostics import Refusal
from .commands import Registers, unsupported
from .memory import Memory

_BRICK = 16
"""In the format NHCWB16, so many channels of a pixel lie together."""

_MOST_ELEMENTS = 1 << 28


class _Piece(NamedTuple):
    """A part of a feature map that one strided view reaches."""

    selection: tuple[slice, slice, slice]
    offset: int
    shape: Shape  # rows, columns, bricks, channels of a brick
    strides: Shape


class Repeat(NamedTuple):
    """An operation is done so many times. They count as more rows, one after another."""

    times: int
    steps: Mapping[str, int]  # by which the base address of IFM and of OFM grows


class Extent(NamedTuple):
    region: int
    start: int
    stop: int
    is_injective: bool  # no two elements share a byte


def check_size(shape: Shape) -> None:
    if math.prod(shape) > _MOST_ELEMENTS:
        message = f"it has a tensor of the shape {list(shape)}"
        raise Refusal(f"{message}, past the limit of {_MOST_ELEMENTS:,} elements")


class FeatureMap:
    """One of the three, as the registers describe it now."""

    def __init__(
        self, name: str, registers: Registers, memory: Memory, repeat: Repeat | None = None
    ) -> None:
        self._repeat = repeat
        self.name, self._registers, self._memory = name, registers, memory
        precision = f"{name}_PRECISION"
        self.is_signed = bool(registers.field(precision, 0))
        width = 1 << registers.field(precision, 1 if name == "OFM" else 2, 2)
        self.bits = 8 * width
        self.dtype: np.dtype[Any] = np.dtype(f"<{'i' if self.is_signed else 'u'}{width}")

    @property
    def zero_point(self) -> int:
        return self._registers.number(f"{self.name}_ZERO_POINT", self.is_signed)

    def centered(self, values: Array) -> Array:
        """As int64, less the zero point. An operand of 32 bits has none."""
        return np.subtract(values, self.zero_point if self.bits < 32 else 0, dtype=np.int64)

    def read(self, shape: Shape) -> Array:
        check_size(shape)
        values = np.empty(shape, self.dtype)
        region = self._memory[self._registers.field(f"{self.name}_REGION", 0, 3)]
        for piece in self._pieces(shape):
            part = region.read(self.name, piece.offset, self.dtype, piece.shape, piece.strides)
            values[piece.selection] = part.reshape(values[piece.selection].shape)
        return values

    def write(self, values: Array) -> None:
        region = self._memory[self._registers.field(f"{self.name}_REGION", 0, 3)]
        for piece in self._pieces(values.shape):
            part = values[piece.selection].reshape(piece.shape)
            region.write(self.name, piece.offset, part, piece.strides)

    def extent(self, shape: Shape) -> Extent | None:
        """Of all repetitions of this shape. None unless one view reaches it, going forwards."""
        piece, *others = self._pieces_of_one(shape)
        piece = self._repeated(piece)
        if others or min(piece.strides) < 0:
            return None
        reach, is_injective = self.dtype.itemsize, True
        for stride, size in sorted(zip(piece.strides, piece.shape, strict=True)):
            is_injective &= size == 1 or stride >= reach
            reach += (size - 1) * stride
        region = self._registers.field(f"{self.name}_REGION", 0, 3)
        return Extent(region, piece.offset, piece.offset + reach, is_injective)

    def _repeated(self, piece: _Piece) -> _Piece:
        times, steps = self._repeat or (1, {self.name: 0})
        shape, strides = (times, *piece.shape), (steps[self.name], *piece.strides)
        return _Piece((slice(None),) * 3, piece.offset, shape, strides)

    def _pieces(self, shape: Shape) -> Iterator[_Piece]:
        if not self._repeat:
            return self._pieces_of_one(shape)
        return map(
            self._repeated, self._pieces_of_one((shape[0] // self._repeat.times, *shape[1:]))
        )

    def _pieces_of_one(self, shape: Shape) -> Iterator[_Piece]:
        registers, name, (height, width, depth) = self._registers, self.name, shape
        layout = registers.field(f"{name}_PRECISION", 6, 2)
        if layout > 1:
            raise unsupported(f"the format {layout} of {name}")
        stride_y, element = registers.stride(f"{name}_STRIDE_Y"), self.dtype.itemsize
        if layout:
            strides = stride_y, _BRICK * element, registers.stride(f"{name}_STRIDE_C"), element
            bricks, rest = divmod(depth, _BRICK)
            groups = [(0, bricks, _BRICK), (bricks, 1, rest)]
        else:
            strides = stride_y, registers.stride(f"{name}_STRIDE_X"), 0, element
            groups = [(0, 1, depth)]
        for tile, rows, columns in self._tiles(height, width):
            base = registers.address(f"{name}_BASE{tile}")
            for first, count, channels in groups:
                if count and channels:
                    chosen = slice(first * _BRICK, first * _BRICK + count * channels)
                    sizes = rows.stop - rows.start, columns.stop - columns.start, count, channels
                    yield _Piece((rows, columns, chosen), base + first * strides[2], sizes, strides)

    def _tiles(self, height: int, width: int) -> Iterator[tuple[int, slice, slice]]:
        """Each has a base address of its own: 0 and 1 are above, 0 and 2 to the left."""
        split_x = min(width, self._registers.size(f"{self.name}_WIDTH0"))
        for side, columns in enumerate([slice(0, split_x), slice(split_x, width)]):
            if columns.start < columns.stop:
                split_y = min(height, self._registers.size(f"{self.name}_HEIGHT{side}"))
                if split_y:
                    yield side, slice(0, split_y), columns
                if split_y < height:
                    yield side + 2, slice(split_y, height), columns
