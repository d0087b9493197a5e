"""Evaluates elementwise operators on chosen arguments, as for the entries of a table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..interpreter import evaluate
from ..ir.graph import Operator, Tensor, data_operands
from ..ir.packing import Array, numpy_dtype
from ..support.diagnostics import Refusal
from .constant_values import ConstantValues, Producers

_MOST_DEPTH = 200


def is_uniform(op: Operator) -> bool:
    """Whether it does the same at every position."""
    return op.kind.traits.elementwise and not op.attributes.get("per_channel")


def function_values(
    result: Tensor,
    arguments: Mapping[Tensor, Array],
    producers: Producers,
    *,
    reshaped: bool = False,
) -> Array:
    """What elementwise operators make of `arguments`, which have one rank and broadcast.

    Raises a `Refusal` if the result depends on more than those and splats, or may be unpredictable.
    With `reshaped`, reshapes and tiles may lie on the way, and are passed over.
    """
    known, constants = dict(arguments), ConstantValues(producers)
    rank = next(iter(arguments.values())).ndim

    def values_of(tensor: Tensor, depth: int) -> Array:
        if tensor not in known:
            known[tensor] = computed(tensor, depth - 1)
        return known[tensor]

    def computed(tensor: Tensor, depth: int) -> Array:
        op = producers.get(tensor) if depth else None
        if op and reshaped and op.kind.traits.repeats_input:
            return values_of(op.inputs[0], depth)
        if not (op and is_uniform(op)):
            return np.full(
                (1,) * rank, _required(constants.splat(tensor)), numpy_dtype(tensor.dtype)
            )
        operands = [values_of(operand, depth) for operand in data_operands(op)]
        if op.kind == "pow":  # a table has entries outside the domain, which the kernel refuses
            return np.asarray(np.power(*operands))
        parameters = [_required(constants.array(t)) for t in op.inputs[len(operands) :]]
        return evaluate(op, operands + parameters)[0]

    try:
        with np.errstate(all="ignore"):
            return values_of(result, _MOST_DEPTH)
    finally:
        known.clear()  # the two functions refer to each other, and would keep the arrays alive


_Known = TypeVar("_Known")


def _required(value: _Known | None) -> _Known:
    if value is None:
        raise Refusal("it is no function of one number")
    return value


@dataclass(frozen=True)
class ScalarFunction:
    """The operators from `argument` to `result`, whose other operands are splats."""

    argument: Tensor
    result: Tensor
    producers: Producers

    def __call__(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            arguments = {self.argument: values.astype(numpy_dtype(self.argument.dtype))}
        results = function_values(self.result, arguments, self.producers, reshaped=True)
        return results.astype(np.float64)
