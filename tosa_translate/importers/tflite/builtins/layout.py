"""Operators that move elements to places that are known."""

from __future__ import annotations

from ....ir.graph import Shape
from ....ir.packing import Array
from ....ops.context import need
from ...nodes import Ints
from ...tracing import layout
from ...tracing.value import Value
from ..encodings import Encoding
from .shape import result_sizes


def RESHAPE(
    x: Value, sizes: Value | None = None, *, new_shape: Ints = (), declared: Shape | None
) -> Value:
    """Old files have the sizes as an option, and say [0] there for a scalar."""
    if sizes is not None and sizes.ndim == 1:
        return x.reshape(*result_sizes(sizes, declared))
    return x.reshape(*filter(None, new_shape or result_sizes(None, declared)))


def SQUEEZE(x: Value, *, squeeze_dims: Ints = ()) -> Value:
    return layout.squeeze(x, squeeze_dims)


def EXPAND_DIMS(x: Value, axis: int) -> Value:
    return x.unsqueeze(axis)


def TRANSPOSE(x: Value, perms: Ints) -> Value:
    return x.transpose(*map(x.axis, perms))


def BROADCAST_TO(x: Value, sizes: Value, *, declared: Shape | None) -> Value:
    return x.broadcast_to(result_sizes(sizes, declared))


def TILE(x: Value, multiples: Ints) -> Value:
    return layout.tile(x, multiples)


def REVERSE_V2(x: Value, axes: Ints) -> Value:
    for axis in axes:
        x = layout.flip(x, axis)
    return x


def CONCATENATION(*parts: Value, axis: int = 0) -> Value:
    return layout.concat(parts, axis)


def PACK(*parts: Value, axis: int = 0) -> Value:
    return layout.stack(parts, axis)


def UNPACK(x: Value, *, axis: int = 0, outputs: int) -> list[Value]:
    need(x.shape[x.axis(axis)] == outputs, "it must have an output for each index of the axis")
    return [x.at(axis, index) for index in range(outputs)]


def SPLIT(axis: int, x: Value, *, outputs: int) -> list[Value]:
    return layout.split_evenly(x, axis, outputs)


def SPLIT_V(x: Value, sizes: Ints, axis: int) -> list[Value]:
    rest = x.shape[axis] - sum(sizes) - 1
    return layout.split(x, axis, [rest if size == -1 else size for size in sizes])


def _amounts(pairs: Array, first_axis: int = 0) -> dict[int, tuple[int, int]]:
    rows = pairs.reshape(-1, 2).tolist()
    need(pairs.min(initial=0) >= 0, "its amounts must not be negative")
    return {axis: (before, after) for axis, (before, after) in enumerate(rows, first_axis)}


def _zero(result: Encoding) -> int:
    return result.zero_point if result.is_quantized else 0


def PAD(x: Value, paddings: Array, fill: Value | None = None, *, result: Encoding) -> Value:
    return layout.pad(x, _amounts(paddings), _zero(result) if fill is None else fill)


PADV2 = PAD


def MIRROR_PAD(x: Value, paddings: Array, *, mode: int = 0) -> Value:
    amounts = _amounts(paddings)
    fits = all(max(pair) <= x.shape[axis] for axis, pair in amounts.items())
    need(fits, "it mirrors more than its input has")
    return layout.pad_with_elements(x, amounts, ("reflect", "symmetric")[mode])


def DEPTH_TO_SPACE(x: Value, *, block_size: int) -> Value:
    batch, height, width, _ = x.shape
    blocks = x.reshape(batch * height, width, block_size, -1).transpose(0, 2, 1, 3)
    return blocks.reshape(batch, height * block_size, width * block_size, -1)


def SPACE_TO_DEPTH(x: Value, *, block_size: int) -> Value:
    batch, height, width, channels = x.shape
    height, width = height // block_size, width // block_size
    blocks = x.reshape(batch * height, block_size, width, block_size * channels)
    return blocks.transpose(0, 2, 1, 3).reshape(batch, height, width, -1)


def SPACE_TO_BATCH_ND(x: Value, block: Ints, paddings: Array, *, result: Encoding) -> Value:
    x, rank = layout.pad(x, _amounts(paddings, 1), _zero(result)), len(block)
    counts = [size // step for size, step in zip(x.shape[1:], block, strict=False)]
    pairs = [size for pair in zip(counts, block, strict=True) for size in pair]
    rest = x.shape[1 + rank :]
    order = *range(2, 2 * rank + 1, 2), 0, *range(1, 2 * rank + 2, 2)
    return x.reshape(x.shape[0], *pairs, -1).transpose(*order).reshape(-1, *counts, *rest)


def BATCH_TO_SPACE_ND(x: Value, block: Ints, crops: Array) -> Value:
    rank = len(block)
    counts, rest = x.shape[1 : 1 + rank], x.shape[1 + rank :]
    blocks = x.reshape(x.shape[0], *counts, -1)
    blocks = blocks.reshape(*block, -1, *blocks.shape[1:])
    order = [axis for inner in range(rank) for axis in (rank + 1 + inner, inner)]
    sizes = [count * step for count, step in zip(counts, block, strict=True)]
    whole = blocks.transpose(rank, *order, 2 * rank + 1).reshape(-1, *sizes, *rest)
    amounts = _amounts(crops, 1).items()
    return layout.pad(whole, {axis: (-before, -after) for axis, (before, after) in amounts})
