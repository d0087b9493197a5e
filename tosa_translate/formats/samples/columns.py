"""The arrays for one input: how many samples they hold, and each in the input's shape and type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from ...ir.graph import Shape
from ...ir.packing import Array
from ...support.diagnostics import Place, Refusal, TranslationError, failure
from .. import npy
from ..arrays import LazyArray, MemoryArray
from ..ports import Port, check_dtype, converted, shape_text
from .images import ImageArray, Normalization, missing_normalization
from .tables import CsvArray

IN_MEMORY = "<arrays>"
"""What messages call the place of arrays that come from no file."""


class Stacking(Enum):
    """Where an array has its samples."""

    NONE = "it is one sample"
    OWN_AXIS = "along one more leading axis"
    BATCH_AXIS = "along the input's batch axis, which has the size 1"


class _Stack(NamedTuple):
    array: LazyArray
    stacking: Stacking

    @property
    def length(self) -> int:
        return 1 if self.stacking is Stacking.NONE else self.array.shape[0]


class Column:
    """`unranked` is the stacking for an input whose rank does not tell."""

    def __init__(self, arrays: Sequence[LazyArray], port: Port, unranked: Stacking) -> None:
        self.port = port
        self._stacks = []
        for array in (adapted(array, port) for array in arrays):
            stacking = unranked if port.shape is None else stacking_of(array.shape, port)
            if stacking is None:
                shape = shape_text(array.shape)
                refusal = Refusal(f"has the shape {shape}", _shape_hint(array.shape, port))
                raise misfit(array.file, port, refusal, array.subject)
            self._stacks.append(_Stack(array, stacking if array.shape else Stacking.NONE))
        self.file = arrays[0].file
        self.count = sum(stack.length for stack in self._stacks)
        self.stacking = self._stacks[0].stacking
        if len(arrays) > 1 and self.stacking is Stacking.NONE:
            self.stacking = Stacking.OWN_AXIS
        self._normalization: Normalization | None = None

    @property
    def has_bytes_for_floats(self) -> bool:
        return any(_are_bytes_for_floats(array, self.port) for array, _ in self._stacks)

    def normalize(self, normalization: Normalization | None) -> bool:
        """Says whether it has pixels, to which that then applies."""
        images = [array for array, _ in self._stacks if isinstance(array, ImageArray)]
        if images and not normalization and (refusal := missing_normalization(self.port)):
            raise misfit(images[0].file, self.port, refusal, "this")
        self._normalization = normalization
        return any(self._is_normalized(array) for array, _ in self._stacks)

    def _is_normalized(self, array: LazyArray) -> bool:
        is_table = isinstance(array, CsvArray) and self.port.dtype.floating
        has_pixels = isinstance(array, ImageArray) or _are_bytes_for_floats(array, self.port)
        return bool(self._normalization and (has_pixels or is_table))

    def check_types(self) -> None:
        for array, _ in self._stacks:
            try:
                if not self._is_normalized(array):
                    check_dtype(array.dtype, self.port)
            except Refusal as refusal:
                raise misfit(array.file, self.port, refusal, array.subject) from None

    def samples(self) -> Iterator[tuple[str, Array]]:
        """Each with the file that it is from."""
        port = self.port
        for array, stacking in self._stacks:
            rows = [array.read()] if stacking is Stacking.NONE else array.rows()
            normalization = self._normalization if self._is_normalized(array) else None
            for index, row in enumerate(rows):
                values = row.reshape(_full_shape(row.shape, port) or row.shape)
                try:
                    values = normalization.applied(values, port) if normalization else values
                    values = converted(values, port.dtype)
                except Refusal as refusal:
                    subject = array.subject if stacking is Stacking.NONE else f"sample {index}"
                    raise misfit(array.file, port, refusal, subject) from None
                yield array.file, values


def _are_bytes_for_floats(array: LazyArray, port: Port) -> bool:
    """Bytes for a float of 8 bits or fewer are its codes."""
    return array.dtype == np.uint8 and bool(port.dtype.floating) and port.dtype.bits > 8


class _ChannelsMoved:
    """Samples in NCHW, seen as NHWC."""

    def __init__(self, array: LazyArray) -> None:
        self._array = array
        self.file, self.subject, self.dtype = array.file, array.subject, array.dtype
        self.shape: Shape = (*array.shape[:-3], *array.shape[-2:], array.shape[-3])

    def read(self) -> Array:
        return np.moveaxis(self._array.read(), -3, -1)

    def rows(self) -> Iterator[Array]:
        if len(self.shape) == 3:
            return iter(self.read())
        return (np.moveaxis(row, -3, -1) for row in self._array.rows())


def adapted(array: LazyArray, port: Port) -> LazyArray:
    """Unpacked, and with its channels where the port has them."""
    if npy.is_packed(port.dtype) and array.dtype == np.uint8:
        return MemoryArray(npy.unpacked(port.dtype, array.read(), port.shape), array.file)
    if port.was_channels_first and len(array.shape) >= 3 and not stacking_of(array.shape, port):
        moved = _ChannelsMoved(array)
        return moved if stacking_of(moved.shape, port) else array
    return array


def stacking_of(shape: Shape, port: Port) -> Stacking | None:
    """None if an array of this shape holds no samples for the port."""
    if port.takes(shape):
        return Stacking.NONE
    if shape and port.takes(shape[1:]):
        return Stacking.OWN_AXIS
    if shape and port.takes((1, *shape[1:])):
        return Stacking.BATCH_AXIS
    if _full_shape(shape, port) is not None:
        return Stacking.NONE
    if shape and _full_shape(shape[1:], port) is not None:
        return Stacking.BATCH_AXIS
    return None


def _full_shape(shape: Shape, port: Port) -> Shape | None:
    """Of one sample, with the axes of size 1 that it may have left out."""
    for candidate in shape, (1, *shape):
        if port.takes(candidate):
            return candidate
    wanted = port.shape or ()
    if len(shape) < len(wanted) and [n for n in shape if n != 1] == [n for n in wanted if n != 1]:
        return wanted
    return None


def misfit(file: str, port: Port, refusal: Refusal, subject: str = "the array") -> TranslationError:
    message = f"input {port} should be {port.type_text}, and {subject} {refusal.message}"
    return failure(Place(file), message, refusal.help)


def _shape_hint(shape: Shape, port: Port) -> str:
    rank = len(port.shape or ())
    lead = len(shape) - rank
    if rank >= 3 and lead in (-1, 0, 1):
        first, *middle, last = range(lead + 1, len(shape))
        orders = {
            ("NCHW", "NHWC"): (*range(first), *middle, last, first),
            ("NHWC", "NCHW"): (*range(first), last, first, *middle),
        }
        for (given, wanted), axes in orders.items():
            if stacking_of(tuple(shape[axis] for axis in axes), port):
                return f"it looks like {given}, and the model takes {wanted}: array.transpose{axes}"
    if port.tensor.type.is_static and np.prod(shape) % port.tensor.type.size == 0 and lead < 0:
        sizes = ", ".join(map(str, (-1, *(port.shape or ()))))
        return f"give that shape; if the values are in the right order, array.reshape({sizes})"
    return "give that shape, or one more leading axis for many samples"
