"""`Tracer`: the builder to which computing with values adds operators."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator
from contextvars import ContextVar

import numpy as np

from ...build.op_builder import OpBuilder
from ...ir import packing
from ...ir.dtypes import DType
from ...ir.graph import Block, Operator, Tensor, TensorType, without_leading_ones
from ...ir.packing import Array
from ...support.data import CHUNK, Buffer, Data
from ...support.diagnostics import Refusal
from ...support.limits import MAX_FOLDED_BYTES, MAX_FOLDED_GROWTH, MAX_IMPORTED_OPERATORS
from ...support.source import let_pages_go
from .held_types import offset_of

_MOST_POOLED = 64  # elements of a constant that is told from others by its content

_CURRENT: ContextVar[Tracer] = ContextVar("tracer")


def tracer() -> Tracer:
    return _CURRENT.get()


def compact(array: Array) -> Array:
    """With size 1 along the axes on which it is broadcast."""
    if 0 not in array.strides:
        return array
    return array[tuple(slice(None if stride else 1) for stride in array.strides)]


class Tracer(OpBuilder):
    """For one block."""

    def __init__(self, block: Block, outer: Tracer | None = None) -> None:
        super().__init__(block.operators, block.origin)
        self.makes_indices = False  # so that integers stay in i32, whatever their bounds
        self.replayed: dict[object, Tensor] = {}  # for the known values that operators compute
        self._data: dict[Hashable, Data] = outer._data if outer else {}
        self._constants: dict[Hashable, Tensor] = {}
        self._outermost: Tracer = outer._outermost if outer else self
        self._work = 0
        self._room = MAX_FOLDED_BYTES  # for arrays that are still to be computed

    @property
    def work(self) -> int:
        """The operators made and the nodes read so far, in all blocks."""
        return self._outermost._work

    def count_work(self, count: int = 1) -> None:
        self._outermost._work += count
        self.expect_work(0)

    def expect_work(self, count: int) -> None:
        """Refuses beforehand what would pass the limit."""
        if self.work + count > MAX_IMPORTED_OPERATORS:
            raise Refusal(f"the model expands to over {MAX_IMPORTED_OPERATORS:,} operators")

    def steps(self, count: int) -> Iterator[int]:
        """0, 1, 2, ... for steps that are alike. The second shows whether all are too much work."""
        for step in range(count):
            before = self.work
            yield step
            if step == 1:  # the first also makes the constants that they share
                self.expect_work((count - 2) * max(self.work - before, 1))

    def count_file(self, nbytes: int) -> None:
        """A file of the model. Its weights may be unpacked, converted and rearranged."""
        self._outermost._room += MAX_FOLDED_GROWTH * nbytes

    def count_folded(self, nbytes: int) -> None:
        self.expect_folded(nbytes)
        self._outermost._room -= nbytes

    def expect_folded(self, nbytes: int) -> None:
        if nbytes > self._outermost._room:
            limit = f"{MAX_FOLDED_BYTES >> 30} GiB and {MAX_FOLDED_GROWTH} times its files"
            message = f"the constants that follow from the model's sizes take over {limit}"
            raise Refusal(message, "check those sizes, and make them smaller")

    def insert(self, op: Operator) -> None:
        self.count_work()
        super().insert(op)

    @contextlib.contextmanager
    def current(self) -> Iterator[Tracer]:
        token = _CURRENT.set(self)
        try:
            yield self
        finally:
            _CURRENT.reset(token)

    def known(self, array: Array, held: DType) -> Tensor:
        """An array that may be a view of a mapped file. It is laid out only when it is written."""
        if array.size <= _MOST_POOLED:
            return self._pooled(TensorType(held, array.shape), bytes(_packed(array, held)))
        stored = compact(array)
        sizes = without_leading_ones(stored.shape)
        strides = stored.strides[stored.ndim - len(sizes) :]
        place = stored.ctypes.data, sizes, strides, stored.dtype, held
        if place not in self._data:  # it keeps the array alive, so no other gets that address
            self._data[place] = Data(held.nbytes(stored.size), lambda: _chunks(stored, held))
        key = place, array.shape
        if key not in self._constants:
            constant = self.constant_of(TensorType(held, stored.shape), self._data[place])
            self._constants[key] = self.broadcast(constant, array.shape)
        return self._constants[key]

    def broadcast(self, x: Tensor, shape: tuple[int, ...]) -> Tensor:
        """To a shape of the same rank."""
        multiples = [new // old for new, old in zip(shape, x.sizes, strict=True)]
        return x if x.shape == shape else self.create("tile", x, multiples)


def _chunks(array: Array, held: DType) -> Iterator[Buffer]:
    yield from (_packed(block, held) for block in packing.blocks_of(array))
    if array.nbytes > CHUNK:
        owner: object = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        let_pages_go(owner.obj if isinstance(owner, memoryview) else owner)


def _packed(array: Array, held: DType) -> Buffer:
    if offset := offset_of(array.dtype):
        array = array ^ offset
    return packing.pack(held, array.astype(packing.numpy_dtype(held), copy=False))
