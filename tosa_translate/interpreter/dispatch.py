"""From an operator and its operands to a kernel's function: shapes, checks and the size limit."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ir import packing
from ..ir.dtypes import DTYPES, SHAPE
from ..ir.graph import DYNAMIC, Operator, Shape, Tensor, TensorType
from ..ir.opkind import OpKind
from ..ir.packing import Array
from ..ir.type_rows import Combination
from ..ops.context import OpContext, merge, need
from ..support.data import Data
from ..support.diagnostics import Refusal
from .checks import check_size
from .kernel import KERNELS, Call, Function
from .kernels import (
    composite,
    control,
    conversion,
    elementwise,
    layout,
    matmul,
    reduction,
    shape,
    window,
)
from .storage import array_dtype

FAMILIES = composite, control, conversion, elementwise, layout, matmul, reduction, shape, window
"""Importing these fills `KERNELS`."""

_MOST_REMEMBERED = 4096


class _Inferred(NamedTuple):
    shapes: tuple[Shape, ...]  # of the results
    value: Shape | None  # of an operator that computes a shape


def evaluate(op: Operator, operands: Sequence[Array]) -> list[Array]:
    """The results of one operator without regions or state. They may be views of the operands.

    The types come from `op`, and the sizes from `operands`, which stay as they are. Raises
    `Refusal` if the result is unpredictable or too large, or the operands do not fit together.
    """
    if op.kind not in KERNELS:
        raise Refusal("it cannot be evaluated on its own")
    operands = [np.asarray(operand) for operand in operands]
    with np.errstate(all="ignore"):
        return listed(op, _specialize(op, operands, operands, _infer(op, operands), ())(*operands))


def listed(op: Operator, results: Any) -> list[Array]:
    """What a kernel's function returned."""
    return [results] if len(op.outputs) == 1 else list(results)


@functools.cache
def parameters(kind: OpKind, count: int) -> tuple[int, ...]:
    """The operands that the row marks with `!`. A function is specialized for their values."""
    return tuple(i for i, o in enumerate(kind.match(kind.inputs, count, "operand")) if o.constant)


class Dispatcher:
    """Specializes the operators of one graph. Models repeat themselves, so it remembers shapes."""

    def __init__(self) -> None:
        self._known: dict[Hashable, _Inferred] = {}

    def specialize(
        self,
        op: Operator,
        operands: Sequence[Array],
        values: Sequence[Array | None],
        dying: Sequence[int] = (),
    ) -> Function:
        """`values` has the operands that stay the same, and `dying` those to overwrite."""
        key = (
            op.kind,
            repr(op.attributes),
            *[tensor.type for tensor in op.inputs + op.outputs],
            *[operand.shape for operand in operands],
            *[operands[index].tobytes() for index in parameters(op.kind, len(operands))],
        )
        if (inferred := self._known.get(key)) is None:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            inferred = _infer(op, operands, declared=True)
            self._known[key] = inferred
        return _specialize(op, operands, values, inferred, dying)


def _infer(op: Operator, operands: Sequence[Array], *, declared: bool = False) -> _Inferred:
    """Runs the shape function on the actual sizes. With `declared`, the results must agree."""
    if op.kind.traits.constant:
        return _Inferred((op.outputs[0].shape or (),), None)
    inputs = []
    for tensor, operand in zip(op.inputs, operands, strict=True):
        need(operand.size or tensor.dtype is SHAPE, "a tensor must have no size of 0")
        inputs.append(Tensor(TensorType(tensor.type.dtype, operand.shape)))
    for index in parameters(op.kind, len(inputs)):
        value = _without_wildcards(op, operands) if index == len(inputs) - 1 else operands[index]
        inputs[index].data = Data.of(packing.pack(inputs[index].dtype, value))
    context = OpContext(Operator(op.kind, inputs, op.outputs, op.attributes), {})
    if declared and not _is_like_a_row(op.kind, context.combination()):
        raise Refusal("it cannot be computed for these types", "validation lists those that it has")
    shapes = tuple([shape or () for shape in context.infer()])
    for tensor, result in zip(op.outputs, shapes, strict=True):
        need(DYNAMIC not in result, "its sizes must follow from its operands")
        check_size(result, array_dtype(tensor.dtype).itemsize, "a result")
        if declared:
            merge(result, tensor.shape, "the result must have its declared shape")
    return _Inferred(shapes, context.value)


@functools.cache
def _is_like_a_row(kind: OpKind, types: Combination) -> bool:
    """The kernels also take widths that TOSA lacks, so that a model runs before it is narrowed."""

    def classes(words: Combination) -> list[str]:
        categories = (DTYPES[word].category if word in DTYPES else word for word in words)
        return ["int" if category == "unsigned" else category for category in categories]

    return bool(kind.support(types)) or classes(types) in map(classes, kind.combinations())


def _without_wildcards(op: Operator, operands: Sequence[Array]) -> Array:
    """The last operand. In the sizes of a reshape or a slice, MLIR writes -1 for "the rest"."""
    x, sizes = operands[0], operands[-1]
    if op.inputs[-1].dtype is not SHAPE or (known := sizes.tolist()).count(DYNAMIC) == 0:
        return sizes
    if op.kind == "slice" and sizes.shape == operands[1].shape == (x.ndim,):
        return np.where(sizes == DYNAMIC, x.shape - operands[1], sizes)
    if op.kind in ("reshape", "reshape_block_scaled") and known.count(DYNAMIC) == 1:
        return np.where(sizes == DYNAMIC, x.size // max(-math.prod(known), 1), sizes)
    return sizes


def _specialize(
    op: Operator,
    operands: Sequence[Array],
    values: Sequence[Array | None],
    inferred: _Inferred,
    dying: Sequence[int],
) -> Function:
    shapes, spare = tuple([operand.shape for operand in operands]), None
    for index in dying:
        if inferred.shapes == (shapes[index],) and op.inputs[index].dtype is op.outputs[0].dtype:
            spare = index
            break
    function = KERNELS[op.kind](Call(op, shapes, tuple(values), *inferred, spare))
    if inferred.shapes != ((),) or not op.kind.traits.elementwise:
        return function

    def of_rank_0(*scalars: Array) -> Any:
        """Of arrays of rank 0, numpy gives scalars and no arrays."""
        return function(*[x.reshape(x.shape or 1) for x in scalars]).reshape(())

    return of_rank_0
