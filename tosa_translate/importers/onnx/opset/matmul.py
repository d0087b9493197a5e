"""Matrix products and determinants."""

from __future__ import annotations

from ....ops.context import need
from ...tracing.indexing import gather
from ...tracing.layout import arange, split
from ...tracing.matmul import einsum, matmul
from ...tracing.reduction import arg_extreme
from ...tracing.tracer import tracer
from ...tracing.value import Value, where
from ..signatures import in_own_type


@in_own_type
def MatMul(A: Value, B: Value) -> Value:
    return matmul(A, B)


@in_own_type
def Gemm(
    A: Value,
    B: Value,
    C: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    need(B.ndim == 2, "its second operand must be a matrix")
    need(A.is_float or not (alpha % 1 or beta % 1), "integers need a whole alpha and beta")
    product = matmul(A.mT if transA and A.ndim > 1 else A, B.mT if transB else B)
    product = product if alpha == 1 else product * alpha
    return product if C is None or beta == 0 else product + (C if beta == 1 else C * beta)


def Einsum(*Inputs: Value, equation: str) -> Value:
    return einsum(equation, Inputs)


def Det(X: Value) -> Value:
    """By elimination, with the largest element of each column as the pivot."""
    size = X.shape[-1]
    need(X.shape[-2] == size, "its matrices must be square")
    rest, result = X.reshape(-1, size, size), X.like(1)
    for step in tracer().steps(size - 1):
        left = size - step
        chosen = arg_extreme(abs(rest.slice(2, 0, 1)), 1)
        pivot, row = split(gather(rest, chosen), 2, [1, left - 1])
        is_chosen = arange(left).equals(chosen).unsqueeze(2)
        others = where(is_chosen, rest.slice(1, 0, 1), rest).slice(1, 1, left - 1)
        column, rest = split(others, 2, [1, left - 1])
        rest = rest - column / where(pivot.equals(0), 1, pivot) * row
        result = result * where(chosen.equals(0).unsqueeze(2), pivot, -pivot)
    return (result * rest).reshape(*X.shape[:-2])
