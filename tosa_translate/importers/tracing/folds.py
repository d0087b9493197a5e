"""What the arrays of known values become, where numpy has no one function for it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...build.op_builder import OpBuilder
from ...ir.array_types import is_ml_dtype
from ...ir.graph import Tensor, TensorType
from ...ir.packing import Array
from ...ops.context import need
from .held_types import SourceType, held_type, is_float


def need_real(x: Array) -> None:
    need(not np.iscomplexobj(x), "TOSA has no complex numbers")


def converted(x: Array, target: SourceType) -> Array:
    """Not every pair of ml_dtypes' types has a cast, so such a type goes through one of numpy's."""
    need_real(x)
    if is_ml_dtype(x.dtype):
        x = x.astype(np.float32 if is_float(x.dtype) else np.int8)
    if is_ml_dtype(target) and not is_float(target):
        x = x.astype(np.int64)
    return x.astype(target)


def evaluated(kind: str, x: Array, attributes: dict[str, Any]) -> Array:
    """By the interpreter, for an operator of one float operand."""
    if not x.size:
        return x
    from ...interpreter import evaluate

    b = OpBuilder([])
    b.create(kind, Tensor(TensorType(held_type(x.dtype), x.shape)), **attributes)
    op = b.operators[-1]
    return evaluate(op, [x, *(tensor.numpy() for tensor in op.inputs[1:])])[0]


def integer_quotients(x: Array, y: Array) -> Array:
    """Rounded toward zero."""
    need(y.all() or not x.size, "a divisor is 0")
    return np.asarray((x - np.fmod(x, y)) // y)


def powers(x: Array, y: Array) -> Array:
    """In the type of `x`."""
    is_whole = not (is_float(x.dtype) or is_float(y.dtype) or (y < 0).any())
    return np.asarray(np.power(x, y.astype(x.dtype if is_whole else np.float64))).astype(x.dtype)
