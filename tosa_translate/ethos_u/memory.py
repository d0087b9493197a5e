"""The NPU's memory, which knows the bytes that were written."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..ir.graph import Shape
from ..ir.packing import Array
from ..support.diagnostics import Refusal

_WRITTEN = 0xFF


class Region:
    """One address space. Its accesses are strided views, as those of the NPU are."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size, self.is_constant = name, size, False
        self.content = np.zeros(size, np.uint8)
        self.marks = np.zeros(size, np.uint8)  # all bits are set in a byte that was written

    @staticmethod
    def constant(name: str, content: bytes) -> Region:
        region = Region(name, 0)
        region.size, region.is_constant = len(content), True
        region.content = np.frombuffer(content, np.uint8)
        region.marks = np.full(len(content), _WRITTEN, np.uint8)
        return region

    def forget(self) -> None:
        self.marks[:] = 0

    def read(
        self, what: str, offset: int, dtype: np.dtype[Any], shape: Shape, strides: Shape
    ) -> Array:
        """A view. `what` is the reader's name in a message."""
        self._check_bounds(f"{what} reads", offset, dtype, shape, strides)
        if not self.is_constant:
            marks: Array = np.ndarray(shape, f"i{dtype.itemsize}", self.marks, offset, strides)
            if (marks != -1).any():
                index = np.argwhere(marks != -1)[0]
                address = offset + int(np.dot(index, strides))
                raise Refusal(f"{what} reads {self._at(address)}, which was never written")
        return np.ndarray(shape, dtype, self.content, offset, strides)

    def write(self, what: str, offset: int, values: Array, strides: Shape) -> None:
        self._check_writable(what, offset, values.dtype, values.shape, strides)
        np.ndarray(values.shape, values.dtype, self.content, offset, strides)[...] = values
        np.ndarray(values.shape, f"i{values.itemsize}", self.marks, offset, strides)[...] = -1

    def read_flat(self, what: str, offset: int, dtype: str, count: int) -> Array:
        element = np.dtype(dtype)
        return self.read(what, offset, element, (count,), (element.itemsize,))

    def copy_from(self, source: Region, start: int, offset: int, length: int) -> None:
        """A DMA may take padding along, which then counts as unwritten at its destination too."""
        byte = self.content.dtype
        source._check_bounds("the DMA reads", start, byte, (length,), (1,))
        self._check_writable("the DMA", offset, byte, (length,), (1,))
        marks = source.marks[start : start + length]
        if length and not marks.any():
            raise Refusal(f"the DMA reads {source._at(start)}, which was never written")
        self.marks[offset : offset + length] = marks
        self.content[offset : offset + length] = source.content[start : start + length]

    def _check_writable(
        self, what: str, offset: int, dtype: np.dtype[Any], shape: Shape, strides: Shape
    ) -> None:
        if self.is_constant:
            raise Refusal(f"{what} writes to {self._at(offset)}, which cannot be written")
        self._check_bounds(f"{what} writes", offset, dtype, shape, strides)

    def _check_bounds(
        self, access: str, offset: int, dtype: np.dtype[Any], shape: Shape, strides: Shape
    ) -> None:
        reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        first = offset + sum(reach for reach in reaches if reach < 0)
        last = offset + sum(reach for reach in reaches if reach > 0) + dtype.itemsize - 1
        if first < 0 or last >= self.size:
            outside = self._at(first if first < 0 else last)
            raise Refusal(f"{access} {outside}, which has only {self.size} bytes")

    def _at(self, address: int) -> str:
        return f"byte {address} of {self.name}"


class Memory(dict[int, Region]):
    """The regions by their numbers."""

    def __missing__(self, number: int) -> Region:
        raise Refusal(f"it uses region {number}, which the model does not have")
