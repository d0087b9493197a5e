"""`Sampler`: makes the random choices of one test, and collects its graph and its input data."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..builder import Builder
from ..ir.dtypes import BOOL, I4, I8, I32, DType
from ..ir.graph import Shape, Tensor
from ..ir.opkind import OpKind
from ..ir.packing import Array, numpy_dtype

Results = tuple[Tensor, ...]

_MOST_PRODUCT = 1 << 24


class Domain(NamedTuple):
    """The values of an operand. A bool is true where the integer that was drawn is above 0."""

    low: float
    high: float
    required: bool = True  # the result is undefined outside it; if not, it is only a good choice
    whole: bool = False  # floats too are whole numbers
    with_nan: bool = False


def usual_domain(dtype: DType) -> Domain:
    low, high = (-4, 4) if dtype.floating else dtype.range
    return Domain(low + (dtype is I4), high, required=False)  # TOSA's i4 has no -8


class Call(NamedTuple):
    """One use of an operator. `shape` is that of its first operand."""

    kind: OpKind
    types: tuple[Any, ...]  # a combination
    shape: Shape
    variant: str

    @property
    def dtype(self) -> DType:
        first: DType = self.types[0]
        return first


class Sampler:
    """Every number comes from `random`, whose sequence, unlike numpy's, no upgrade has changed."""

    def __init__(self, seed: int, name: str) -> None:
        self.random = random.Random(f"{seed}/{name}")
        self.builder = Builder()
        self.arrays: list[Array] = []  # one for each input of the graph

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def coin(self) -> bool:
        return self.random.random() < 0.5

    def values(self, dtype: DType, shape: Shape, domain: Domain | None = None) -> Array:
        low, high, _, whole, with_nan = domain or usual_domain(dtype)
        count = math.prod(shape)
        if dtype.floating and not whole:
            words = np.frombuffer(self.random.randbytes(4 * count), "<u4")
            array: Array = (words * ((high - low) / 2**32) + low).astype(np.float32)
        else:
            width = 2 if high - low < 256 else 8
            words = np.frombuffer(self.random.randbytes(width * count), f"<u{width}")
            array = (words % int(high - low + 1)).astype(np.int64) + int(low)
        # The ends of a range are where back ends go wrong, and chance would seldom hit them.
        specials = [low, high] + [math.nan] * (1 + count // 16 if with_nan else 0)
        if dtype is BOOL:
            array = array > 0
        elif count > len(specials):
            array[self.random.sample(range(count), len(specials))] = specials
        return array.astype(numpy_dtype(dtype), copy=False).reshape(shape)

    def input(self, dtype: DType, array: Array) -> Tensor:
        self.arrays.append(array)
        return self.builder.input(dtype, array.shape)

    def constant(self, dtype: DType, shape: Shape, domain: Domain | None = None) -> Tensor:
        return self.builder.const(self.values(dtype, shape, domain), dtype)

    def operand(self, dtype: DType, shape: Shape, domain: Domain | None = None) -> Tensor:
        """A tensor whose values are known only when the graph runs."""
        return self.input(dtype, self.values(dtype, shape, domain))

    def zero_point(self, dtype: DType) -> int:
        """Not 0, where TOSA allows that."""
        return (self.between(*I8.range) or 1) if dtype is I8 else 0

    def multipliers(self, count: int, bits: int) -> Array:
        """For a rescale: with the highest of `bits` bits set."""
        return self.values(I32, (count,), Domain(1 << bits - 1, (1 << bits) - 1))

    def size(self, call: Call) -> int:
        """For an axis that the first operand does not have. It multiplies the result's size."""
        room = max(1, _MOST_PRODUCT // math.prod(call.shape))
        return self.between(1, min(max(*call.shape, 2), 16, room))

    def axis(self, call: Call) -> int:
        return self.random.randrange(len(call.shape))

    def apply(self, call: Call, *operands: Any, **attributes: Any) -> Results:
        results = getattr(self.builder, call.kind)(*operands, **attributes)
        return results if isinstance(results, tuple) else (results,)


PLAIN = "plain"


class Generator(NamedTuple):
    """How to make valid uses of an operator. Negative tests start from its first variant."""

    make: Callable[[Sampler, Call], Results]
    variants: tuple[str, ...] = (PLAIN,)
    accepts: Callable[[Call], bool] = lambda call: True
