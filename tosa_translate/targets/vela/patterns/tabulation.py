"""Any elementwise function of one tensor with at most 256 values is a lookup in tables."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....analysis.constant_values import ConstantValues, constant_integer
from ....analysis.elementwise_functions import is_uniform
from ....analysis.value_ranges import range_finder
from ....build.rewriter import Rewriter
from ....ir.dtypes import I8, I32
from ....ir.graph import Operator, Tensor, data_operands, has_floats
from ....lowerings.fixed_point import rescale_by
from ....lowerings.table_lookups import LEAST_WIDE_ENTRY, look_up_wide, without_fraction
from .scaling import ALL_I8, values_or_none

_MOST_UNFOLDED = 6  # operators behind a constant, in a graph that is optimized
_ARGUMENT_DEPTH = 8  # of the operators that show that it has only 256 values
_MOST_OPERATORS = 64


class _Function(NamedTuple):
    argument: Tensor
    operators: list[Operator]


def _is_integer_function(op: Operator) -> bool:
    return is_uniform(op) and not has_floats(op)


def _function_ending_with(
    op: Operator, rewriter: Rewriter, is_argument: Callable[[Tensor], bool]
) -> _Function | None:
    """The longest. It goes on past a possible argument only if nothing else uses that."""
    operators: list[Operator] = []
    constants = ConstantValues(rewriter.uses.producer, most_operators=_MOST_UNFOLDED)
    frontier, found, producer = [op.outputs[0]], None, op

    def inner_producer(tensor: Tensor) -> Operator | None:
        is_shared = rewriter.is_output(tensor) or not set(rewriter.users(tensor)) <= set(operators)
        inner = rewriter.producer(tensor)
        fits = inner and _is_integer_function(inner)
        return inner if fits and not (is_shared and is_argument(tensor)) else None

    while _is_integer_function(producer) and len(operators) < _MOST_OPERATORS:
        frontier.remove(producer.outputs[0])
        operators.append(producer)
        for tensor in data_operands(producer):
            is_new = tensor not in frontier and rewriter.producer(tensor) not in operators
            if is_new and constants.splat(tensor) is None:
                frontier.append(tensor)
        is_unary = len(frontier) == 1 and is_argument(frontier[0])
        if is_unary and frontier[0].shape == op.outputs[0].shape:
            found = _Function(frontier[0], list(operators))
        inner = filter(None, map(inner_producer, sorted(frontier, key=is_argument)))
        if not (following := next(inner, None)):
            break
        producer = following
    return found


def _is_i8(tensor: Tensor) -> bool:
    return tensor.dtype is I8


def tabulate(
    is_worthwhile: Callable[[list[Operator], Tensor, Rewriter], bool],
    op: Operator,
    rewriter: Rewriter,
) -> None:
    """f(x) = table(x, [f(-128), ..., f(127)]), from i8 to i8"""
    function = _is_i8(op.outputs[0]) and _function_ending_with(op, rewriter, _is_i8)
    if not function or not is_worthwhile(function.operators, function.argument, rewriter):
        return
    x = function.argument
    if (values := values_or_none(op.outputs[0], {x: ALL_I8}, rewriter)) is None:
        return
    low, high = int(values.min()), int(values.max())
    if (values == ALL_I8).all():
        scales = [rewriter.graph.quantization.get(tensor) for tensor in (x, op.outputs[0])]
        is_new_scale = rewriter.is_output(op.outputs[0]) and scales[0] != scales[1]
        rewriter.replace(op, rewriter.create("identity", x) if is_new_scale else x)
    elif (values == ALL_I8.clip(low, high)).all():
        rewriter.replace(op, rewriter.clamp(x, low, high))
    else:
        rewriter.replace(op, rewriter.table(x, values))


def is_slower_than_a_table(operators: list[Operator], x: Tensor, rewriter: Rewriter) -> bool:
    """After another operator a table costs only its loading, and a second rescale a pass."""
    if x.type.size < len(ALL_I8) and all(op.kind != "table" for op in operators):
        return False
    follows_another = bool(rewriter.producer(x, "rescale") and rewriter.sole_user(x))
    return len(operators) > 1 or (follows_another and operators[0].kind in ("rescale", "negate"))


def _follows_a_table(op: Operator, rewriter: Rewriter, depth: int) -> bool:
    earlier = filter(None, map(rewriter.producer, op.inputs if depth else ()))
    return any(o.kind == "table" or _follows_a_table(o, rewriter, depth - 1) for o in earlier)


def tabulate_wide(op: Operator, rewriter: Rewriter) -> None:
    """f(x) = look_up_wide(x, f at each value), from 256 values to i32

    TFLite's softmax gets its exponential from four i16 tables with i32 results, each of which is
    six operators on the U55.
    """
    range_of = range_finder(rewriter.uses, _ARGUMENT_DEPTH)

    def is_argument(tensor: Tensor) -> bool:
        low, high = range_of(tensor) if tensor.dtype is I32 else (0, 256)
        return high - low < len(ALL_I8) and -255 <= low <= 0

    def function_of(last: Operator | None) -> _Function | None:
        is_wide = last and last.outputs and last.outputs[0].dtype is I32
        return _function_ending_with(last, rewriter, is_argument) if last and is_wide else None

    function = function_of(op) if _follows_a_table(op, rewriter, 3) else None
    tables = [each for each in function.operators if each.kind == "table"] if function else []
    if not function or sum(table.outputs[0].dtype is I32 for table in tables) <= 2:
        return
    if function_of(rewriter.sole_user(op.outputs[0], "add")):
        return  # the function goes on
    low, high = range_of(x := function.argument)
    arguments = np.minimum(np.arange(low, low + len(ALL_I8), dtype=np.int32), high)
    if (values := values_or_none(op.outputs[0], {x: arguments}, rewriter)) is None:
        return
    if values.min() >= LEAST_WIDE_ENTRY:
        index = rescale_by(rewriter, x, I8, 1, output_zp=-128 - low)
        rewriter.replace(op, look_up_wide(rewriter, index, values))


def narrow_table_result(op: Operator, rewriter: Rewriter) -> None:
    """table(x) >> 7, rounded = cast(rescale(table(x), by 2^-7, i16), i32)"""
    table = rewriter.producer(op.inputs[0], "table")
    fits = table and op.inputs[0].dtype is I32 and op.inputs[0].type == op.outputs[0].type
    if fits and op.attributes["round"] and constant_integer(op.inputs[1], rewriter.uses) == 7:
        rewriter.replace(op, rewriter.cast(without_fraction(rewriter, op.inputs[0]), I32))
