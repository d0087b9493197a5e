"""`Legalizer`: makes only operators that the version has, by lowering those that it lacks."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from ...ir.dtypes import BOOL, DRAFT, F32, I32, MXINT8, DType
from ...ir.graph import Operator, Shape, Tensor, TensorType, numbers
from ...ir.opkind import OpKind
from ...ir.targets import LEVELS
from ...ir.type_rows import Combination
from ...ops.context import OpContext, merge, need
from ...ops.shape_functions import replaced
from ...support.data import Data
from ...support.diagnostics import Refusal
from ..rewriter import Rewriter

Lowering = Callable[[Operator, "Legalizer"], Tensor | None]
"""Computes an operator's result by other operators, and edits nothing.

It gives None or raises a `Refusal` if it does not apply. What it made until then is removed.
"""

_MOST_ELEMENTS_FOLDED = 4096


@cache
def _since(kind: OpKind, combination: Combination) -> str | None:
    return min((way.version for way in kind.support(combination)), default=None)


def is_well_formed(op: Operator) -> bool:
    """Whether it breaks no rule of TOSA but those that list types and ranks."""
    context = OpContext(op, {})
    try:
        context.combination()
        context.check()
    except Refusal:
        return False
    return all(t.dtype.code and 0 not in (t.shape or ()) for t in op.inputs + op.outputs)


def is_integer(dtype: DType) -> bool:
    return dtype.category == "int" and dtype is not MXINT8


def static_shape(tensor: Tensor) -> Shape:
    need(tensor.type.is_static, "the sizes must be known")
    return tensor.shape or ()


def wrapped(value: int, dtype: DType) -> int:
    """The number of that integer type which has the same low bits."""
    low = dtype.range[0]
    return (value - low) % (1 << dtype.bits) + low


class Legalizer:
    """Each method raises a `Refusal` if the version has no exact form for what is asked of it."""

    def __init__(
        self, rewriter: Rewriter, version: str, lowerings: Mapping[str, Sequence[Lowering]]
    ) -> None:
        self.rewriter, self.version, self._lowerings = rewriter, version, lowerings

    def is_legal(self, op: Operator) -> bool:
        """Whether the version has the operator, with these types, attributes and ranks."""
        kind, version = op.kind, self.version
        if kind.since > version or any(t.dtype.since > version for t in op.inputs + op.outputs):
            return False
        drafted = (a for a in kind.attributes if a.draft and op.attributes[a.name] != a.default)
        context = OpContext(op, {})
        try:
            since = _since(kind, context.combination())
            if kind == "matmul":
                context.infer()
        except Refusal:
            return False
        needs_draft = context.draft_feature or any(drafted)
        return since is not None and max(since, DRAFT if needs_draft else since) <= version

    def lower(self, op: Operator) -> Tensor:
        """The operator's result, by the first lowering that ends in what the version has."""
        for lowering in self._lowerings.get(op.kind, ()):
            try:
                if result := lowering(op, self):
                    return result
            except Refusal:
                continue
        raise Refusal("it has no exact form")

    def replace(self, op: Operator, result: Tensor) -> None:
        """The result gets any sizes that only the operator's declared type gives."""
        declared = op.outputs[0].shape
        result.shape = merge(result.shape, declared, "the result must keep its shape")
        self.rewriter.replace(op, result)

    def create(
        self, kind: str, *operands: Tensor | float, dtype: DType | None = None, **attributes: Any
    ) -> Tensor:
        """A number among the operands becomes a constant like the last tensor among them."""
        like = [operand for operand in operands if isinstance(operand, Tensor)][-1]
        inputs = [o if isinstance(o, Tensor) else self.scalar(o, like) for o in operands]
        result = self.rewriter.create(kind, inputs, dtype, **attributes)
        loses_sizes = not result.type.is_static and all(t.type.is_static for t in inputs)
        need(not loses_sizes, "the shape operands must be constants")
        op = self.rewriter.uses.producer[result]
        return result if self.is_legal(op) else self.lower(op)

    def copy(
        self, op: Operator, inputs: Iterable[Tensor], dtype: DType | None = None, **changed: Any
    ) -> Tensor:
        """The same operator on other operands."""
        return self.create(op.kind, *inputs, dtype=dtype, **{**op.attributes, **changed})

    def scalar(self, value: float, like: Tensor) -> Tensor:
        need(like.shape is not None, "the rank must be known")
        return self.rewriter.scalar(value, like)

    def zero_point(self, dtype: DType, value: int = 0) -> Tensor:
        return self.rewriter.constant(dtype, [value])

    def positions(self, shape: Shape) -> Tensor:
        """The constant 0, 1, 2, ... in i32."""
        count = math.prod(shape)
        data = Data(I32.nbytes(count), lambda: [struct.pack(f"<{count}i", *range(count))])
        return self.rewriter.constant_of(TensorType(I32, shape), data)

    def cast(self, tensor: Tensor, dtype: DType) -> Tensor:
        """A small constant stays a constant, as a zero point must."""
        if tensor.dtype is dtype:
            return tensor
        small = tensor.type.size <= _MOST_ELEMENTS_FOLDED
        folded = self.cast_constant(tensor, dtype) if small else None
        return folded or self.create("cast", tensor, dtype=dtype)

    def cast_constant(self, tensor: Tensor, dtype: DType) -> Tensor | None:
        """None unless it is a constant, and nothing is rounded."""
        source = tensor.dtype
        integers = (is_integer(source) or source is BOOL) and is_integer(dtype)
        widens = source.floating and dtype is F32 and source.bits < F32.bits
        if not (integers or widens) or (values := numbers(tensor)) is None:
            return None
        converted = [wrapped(value, dtype) for value in values] if integers else values
        return self.rewriter.constant(dtype, converted, tensor.shape)

    def reshape(self, tensor: Tensor, shape: Iterable[int]) -> Tensor:
        sizes = tuple(shape)
        if sizes == static_shape(tensor) or (tensor.is_constant and not tensor.scale_data):
            return self.rewriter.reshape(tensor, sizes)
        return self.create("reshape", tensor, self.rewriter.shape(sizes))

    def slice(self, tensor: Tensor, axis: int, start: int, size: int) -> Tensor:
        """Along one axis."""
        shape = static_shape(tensor)
        if size == shape[axis]:
            return tensor
        bounds = replaced((0,) * len(shape), axis, start), replaced(shape, axis, size)
        return self.create("slice", tensor, *map(self.rewriter.shape, bounds))

    def permute(self, tensor: Tensor, shape: Shape, perms: Sequence[int], result: Shape) -> Tensor:
        """reshape(transpose(reshape(tensor, shape), perms), result), in the least rank."""
        sized = [axis for axis in range(len(shape)) if shape[axis] != 1]
        runs: list[list[int]] = []  # of axes that stay neighbours, in their new order
        for axis in (axis for axis in perms if shape[axis] != 1):
            if runs and sized.index(axis) == sized.index(runs[-1][-1]) + 1:
                runs[-1].append(axis)
            else:
                runs.append([axis])
        if len(runs) > 1:
            needs_no_reshape = (tensor.shape, result) == (shape, tuple(shape[a] for a in perms))
            if needs_no_reshape and len(shape) <= LEVELS["8K"]["MAX_RANK"]:
                return self.create("transpose", tensor, perms=tuple(perms))
            before = sorted(runs)
            tensor = self.reshape(tensor, [math.prod(shape[a] for a in run) for run in before])
            tensor = self.create("transpose", tensor, perms=tuple(map(before.index, runs)))
        return self.reshape(tensor, result)
