"""What a kernel is: it takes a `Call`, and returns a function that is specialized for it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ..ir.dtypes import DType
from ..ir.graph import Operator, Shape
from ..ir.opkind import OpKind
from ..ir.packing import Array

Function = Callable[..., Any]
"""From all of an operator's operands to its result, or to a tuple if it has several."""


class Call(NamedTuple):
    """All that stays the same from one execution of an operator to the next."""

    op: Operator
    shapes: tuple[Shape, ...]  # of the operands
    values: tuple[Array | None, ...]  # of constants, and of operands that the row marks with `!`
    result_shapes: tuple[Shape, ...]
    computed_shape: Shape | None  # the result itself, where the shape function gives it
    spare: int | None  # an operand of the result's type and shape that may be overwritten

    @property
    def dtype(self) -> DType:
        """Of the first result."""
        return self.op.outputs[0].dtype

    @property
    def shape(self) -> Shape:
        """Of the first result."""
        return self.result_shapes[0]

    def value(self, name: str) -> Array | None:
        """An operand, if it stays the same."""
        return self.values[_positions(self.op.kind, len(self.shapes))[name]]

    def array(self, name: str) -> Array:
        """An operand that the row marks with `!`."""
        value = self.value(name)
        assert value is not None
        return value

    def numbers(self, name: str) -> tuple[int, ...]:
        """An attribute or a `!` operand: some operators come in both forms."""
        attributes = self.op.attributes
        return tuple(attributes[name] if name in attributes else self.array(name).tolist())

    def zero_point(self, name: str) -> int:
        """A float's is always 0, and so is that of an operator which has none."""
        if name not in _positions(self.op.kind, len(self.shapes)):
            return 0
        array = self.array(name)
        return int(array[0]) if array.dtype.kind in "iu" else 0


@functools.cache
def _positions(kind: OpKind, count: int) -> dict[str, int]:
    return {o.name: index for index, o in enumerate(kind.match(kind.inputs, count, "operand"))}


Kernel = Callable[[Call], Function]

KERNELS: dict[str, Kernel] = {}
RETURN_VIEWS: set[str] = set()
"""The operators whose results may share their operands' memory. All others return new arrays."""
RETURN_STRIDED_VIEWS: set[str] = set()
"""Those of them whose results may have gaps, or run backwards. Such a view is never overwritten:
that would keep all of its base alive, and numpy 2.4's `negative` gets it wrong.
"""


def kernel(
    *names: str, views: Literal["dense", "strided"] | None = None
) -> Callable[[Kernel], Kernel]:
    def register(function: Kernel) -> Kernel:
        KERNELS.update(dict.fromkeys(names, function))
        RETURN_VIEWS.update(names if views else ())
        RETURN_STRIDED_VIEWS.update(names if views == "strided" else ())
        return function

    return register
