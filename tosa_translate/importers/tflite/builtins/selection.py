"""Operators that choose among elements by their order, or by a condition. No scale matters."""

from __future__ import annotations

from ...nodes import Ints
from ...tracing.reduction import arg_extreme
from ...tracing.sorting import top_k
from ...tracing.value import Value, where
from ...tracing.window import max_pool
from ..encodings import Encoding
from .reduction import reduced
from .window import Options, pool_slides


def SELECT_V2(condition: Value, x: Value, y: Value) -> Value:
    return where(condition, x, y)


def SELECT(condition: Value, x: Value, y: Value) -> Value:
    """A condition of rank 1 chooses rows."""
    return where(condition.along(0, x.ndim) if condition.ndim == 1 < x.ndim else condition, x, y)


def ARG_MAX(x: Value, axis: int, *, result: Encoding) -> Value:
    return arg_extreme(x, axis).astype(result.dtype)


def ARG_MIN(x: Value, axis: int, *, result: Encoding) -> Value:
    return arg_extreme(x, axis, least=True).astype(result.dtype)


def TOPK_V2(x: Value, k: int) -> tuple[Value, Value]:
    return top_k(x, k, -1)


def REDUCE_MAX(x: Value, axes: Ints, *, keep_dims: int = 0) -> Value:
    return reduced("max", x, axes, keep_dims)


def REDUCE_MIN(x: Value, axes: Ints, *, keep_dims: int = 0) -> Value:
    return reduced("min", x, axes, keep_dims)


REDUCE_ANY, REDUCE_ALL = REDUCE_MAX, REDUCE_MIN


def MAX_POOL_2D(x: Value, *, options: Options) -> Value:
    return max_pool(x, pool_slides(x, options))
