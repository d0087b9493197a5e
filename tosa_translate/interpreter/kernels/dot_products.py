"""Sums of products through BLAS, for floats and, exactly, for integers.

A float32 holds every integer up to 2^24 and a float64 up to 2^53. A longer sum is cut into
pieces that stay below that in any order of addition, and the pieces are added as integers.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...ir.dtypes import BLOCK_SCALED
from ...ir.packing import Array
from ...ops.context import need
from ..block_scaled import join_scales, real_values
from ..checks import check_size, extremes, require_fit, require_partial_sums
from ..kernel import Call, Function
from ..storage import CACHE_ITEMS, array_dtype, converted, working_dtype

_EXACT = {np.dtype(np.float32): 2**24, np.dtype(np.float64): 2**53}
_SHORTEST_PIECE = 256  # with shorter ones, float64 is faster


class Factor(NamedTuple):
    """One side of a product."""

    operand: int
    zero_point: int


class Products:
    """The arithmetic of one convolution or matrix product, whose sums have `length` terms.

    With `in_pieces`, the sums are made by `matmul`, which can cut them.
    """

    def __init__(
        self, call: Call, left: Factor, right: Factor, length: int, *, in_pieces: bool = True
    ) -> None:
        self.call, self.left, self.right = call, left, right
        self.target = array_dtype(call.dtype)
        self.dtype = self.accumulator = working_dtype(call.dtype)
        self.piece, self.bound = length, 0  # no sum's magnitude is above the bound
        if call.dtype.is_integer:
            term = self._magnitude(left) * self._magnitude(right)
            need(term <= 2**53, "its operands must have 16 bits or fewer")
            shortest = min(length, _SHORTEST_PIECE) if in_pieces else length
            self.dtype = np.dtype(np.float32 if term * shortest <= 2**24 else np.float64)
            pieces = -(-length // max(_EXACT[self.dtype] // term, 1))
            self.piece, self.bound = -(-length // pieces), term * length
            self.accumulator = self.target if self.bound < 2**31 else np.dtype(np.int64)
        check_size(call.shape, self.accumulator.itemsize, "the accumulator")

    def _magnitude(self, factor: Factor) -> int:
        low, high = self.call.op.inputs[factor.operand].dtype.range
        return max(factor.zero_point - low, high - factor.zero_point)

    def values(self, factor: Factor, array: Array) -> Array:
        """An operand as the floats that are multiplied."""
        if array.dtype.names:
            return real_values(
                array, BLOCK_SCALED[self.call.op.inputs[factor.operand].dtype.element]
            )
        result = converted(array, self.dtype)
        if factor.zero_point:
            result -= factor.zero_point
        return result

    def reader(self, factor: Factor, arrange: Function = lambda x: x) -> Callable[[Array], Array]:
        """`arrange` of `values`. For a constant that is done now, and once."""
        if (constant := self.call.values[factor.operand]) is None:
            return lambda array: arrange(self.values(factor, array))
        prepared = arrange(self.values(factor, constant))
        return lambda _: prepared

    def matrix_reader(self, arrange: Function) -> Callable[[Array], Array]:
        """The `reader` of the right side of `matmul`. Known weights allow longer pieces."""
        read, constant = self.reader(self.right, arrange), self.call.values[self.right.operand]
        if constant is not None and self.piece < (matrix := read(constant)).shape[-2]:
            room = _EXACT[self.dtype] // self._magnitude(self.left)
            self.piece = _longest_piece(np.abs(matrix), room, self.piece)
        return read

    @property
    def may_overflow(self) -> bool:
        return self.call.dtype.is_integer and self.bound > self.call.dtype.range[1]

    def check_partial_sums(self, a: Array, b: Array, start: Array | int = 0) -> None:
        """Of `start + a @ b`, in the order of the terms. It is slow only if they come near."""
        greatest = (np.abs(a).astype(np.float64) @ np.abs(b)).max() + np.abs(start).max()
        if greatest <= self.call.dtype.range[1]:
            return
        left, right = a.astype(np.int64)[..., None, :], b.astype(np.int64).mT[..., None, :, :]
        sums = math.prod(np.broadcast_shapes(left.shape, right.shape)[:-1])
        step = max(CACHE_ITEMS // sums, 1)
        parts = (np.s_[..., first : first + step] for first in range(0, a.shape[-1], step))
        require_partial_sums((left[part] * right[part] for part in parts), self.call.dtype, start)

    def matmul(self, a: Array, b: Array, out: Array) -> None:
        """`out` has the accumulator's type."""
        if self.may_overflow:
            self.check_partial_sums(a, b)
        self.unchecked_matmul(a, b, out)

    def unchecked_matmul(self, a: Array, b: Array, out: Array) -> None:
        if self.accumulator == self.dtype:
            np.matmul(a, b, out=out)
            return
        out[...] = a[..., : self.piece] @ b[..., : self.piece, :]
        for start in range(self.piece, a.shape[-1], self.piece):
            part = slice(start, start + self.piece)
            out += (a[..., part] @ b[..., part, :]).astype(out.dtype)

    def finish(self, sums: Array, bias: Array | None = None) -> Array:
        """The result. It may overwrite `sums`."""
        dtype = self.call.dtype
        if not dtype.is_integer:
            sums = converted(sums, self.target)  # a narrow float is rounded before the bias too
        elif bias is not None and self.bound + max(map(abs, extremes(bias))) > dtype.range[1]:
            require_fit(np.add(sums, bias, dtype=np.int64), dtype, "the sum with the bias,")
        if bias is not None:
            sums += bias
        return converted(sums, self.target)


def _longest_piece(magnitudes: Array, room: int, known: int) -> int:
    """A length whose pieces of each column all sum to below `room`. `known` is one."""
    length: int = magnitudes.shape[-2]
    pieces = int(magnitudes.sum(-2).max()) // room + 1
    while (piece := -(-length // pieces)) > known:
        parts = (magnitudes[..., start : start + piece, :] for start in range(0, length, piece))
        if all(part.sum(-2).max() < room for part in parts):
            return piece
        pieces += 1 + pieces // 2
    return known


def with_separate_scales(call: Call, kernel: Callable[[Call], Function]) -> Function:
    """For an operator whose first four operands are values, scales, values and scales."""

    def joined(operands: Any) -> list[Any]:
        result = list(operands)
        for index in 0, 2:
            values, scales = operands[index : index + 2]
            result[index] = (
                None if values is None or scales is None else join_scales(values, scales)
            )
        return result

    function = kernel(call._replace(values=tuple(joined(call.values))))

    def apply(*operands: Array) -> Any:
        left, _, right, _, *rest = joined(operands)
        return function(left, right, *rest)

    return apply
