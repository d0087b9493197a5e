"""Constants in place of operands that are computed from constants, where a consumer needs them."""

from __future__ import annotations

from collections.abc import Iterable

from ..analysis.constant_values import constant_value
from ..build.rewriter import Rewriter
from ..ir.graph import Operator


def _fold(op: Operator, indices: Iterable[int], rewriter: Rewriter) -> None:
    inputs = list(op.inputs)
    for index in indices:
        tensor = inputs[index]
        value = None if tensor.is_constant else constant_value(tensor, rewriter.uses)
        if value is not None:
            inputs[index] = rewriter.array(tensor.dtype, value)
    if inputs != op.inputs:
        rewriter.update(op, inputs)


def fold_parameters(op: Operator, rewriter: Rewriter) -> None:
    """A zero point, shift or table that is computed from constants = a constant"""
    _fold(op, op.kind.constant_inputs, rewriter)


def fold_weights(op: Operator, rewriter: Rewriter) -> None:
    """conv(x, f(constants), g(constants)) = conv(x, weight, bias)"""
    _fold(op, range(1, len(op.inputs)), rewriter)


def fold_result(op: Operator, rewriter: Rewriter) -> None:
    """f(constants) = a constant"""
    if len(op.outputs) == 1 and (value := constant_value(op.outputs[0], rewriter.uses)) is not None:
        rewriter.replace(op, rewriter.array(op.outputs[0].dtype, value))
