"""Constants in MLIR's `sparse<indices, values>` spelling."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ...ir.graph import Shape
from ...support.data import CHUNK, Buffer, Data
from ...support.diagnostics import Refusal


def densified(indices: Sequence[int], values: bytes, shape: Shape, width: int) -> Data:
    """Zeros, but for `values` of `width` bytes each. `indices` has their coordinates in a row."""
    rank, nbytes = len(shape), math.prod(shape) * width
    by_chunk: dict[int, dict[int, int]] = {}  # for each place in a chunk, which value goes there
    for number in range(len(values) // width):
        position = 0
        for index, size in zip(indices[number * rank : (number + 1) * rank], shape, strict=True):
            if not 0 <= index < size:
                raise Refusal(f"its index {index} is outside a size of {size}", condition="index")
            position = position * size + index
        chunk, at = divmod(position * width, CHUNK)
        by_chunk.setdefault(chunk, {}).setdefault(at, number)  # as in MLIR, the first counts

    def chunks() -> Iterator[Buffer]:
        for start in range(0, nbytes, CHUNK):
            content = bytearray(min(CHUNK, nbytes - start))
            for at, number in by_chunk.get(start // CHUNK, {}).items():
                content[at : at + width] = values[number * width : (number + 1) * width]
            yield content

    return Data(nbytes, chunks)
