"""Exact rewrites that remove branches and counted loops, for consumers that have neither."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

from ..analysis.constant_values import ConstantValues
from ..build.rewriter import Rewriter
from ..ir.dtypes import I8, I16, I32, I48
from ..ir.graph import Block, Operator, Tensor, numbers
from ..ir.uses import is_pure, nested_operators

if TYPE_CHECKING:
    from ..ir.packing import Array

MOST_TRIPS = 1024
MOST_OPERATORS = 100_000  # in the graph, once a loop is unrolled

_MOST_ELEMENTS = 4096  # of a tensor that is computed here

# For integers: the operand that can make the result unpredictable, and a value that does not.
_HARMLESS = {
    "abs": (0, 0),
    "add": (1, 0),
    "sub": (1, 0),
    "intdiv": (1, 1),
    "reduce_sum": (0, 0),
    "arithmetic_right_shift": (1, 0),
    "logical_left_shift": (1, 0),
    "logical_right_shift": (1, 0),
}
_INPUT_ZERO_POINT = {"rescale": 3, "matmul": 2, "matmul_t": 2, "avg_pool2d": 1}


def _values(
    tensors: list[Tensor], rewriter: Rewriter, given: Mapping[Tensor, Array | None] | None = None
) -> list[Array | None]:
    constants = ConstantValues(rewriter.uses.producer, most_elements=_MOST_ELEMENTS, given=given)
    return list(map(constants.array, tensors))


def _known_outputs(
    region: Block, arguments: list[Array | None], rewriter: Rewriter
) -> list[Array | None]:
    return _values(region.outputs, rewriter, dict(zip(region.inputs, arguments, strict=True)))


def unroll_loop(op: Operator, rewriter: Rewriter) -> None:
    """while_loop(x) = body(body(... body(x))), if the number of trips follows from constants"""
    condition, body = op.regions
    if not all(map(is_pure, rewriter.operators_of(condition))):
        return
    size = sum(1 + len([*nested_operators(inner)]) for inner in rewriter.operators_of(body))
    most_trips = min(MOST_TRIPS, (MOST_OPERATORS - len(rewriter.uses.block_of)) // max(size, 1))
    states = [_values(op.inputs, rewriter)]
    while True:
        (goes_on,) = _known_outputs(condition, states[-1], rewriter)
        if goes_on is not None and not goes_on.all():
            break
        if goes_on is None or len(states) > most_trips:
            return
        states.append(_known_outputs(body, states[-1], rewriter))
    carried = op.inputs
    for state in states[1:]:
        carried = [
            tensor if value is None or tensor.is_constant else rewriter.array(tensor.dtype, value)
            for tensor, value in zip(rewriter.inline(body, carried), state, strict=True)
        ]
    rewriter.replace(op, *carried)


def branch_as_select(op: Operator, rewriter: Rewriter) -> None:
    """cond_if(c, x) = select(c, then(x), else(x))

    Both sides now run. So that the one which is not chosen cannot overflow, divide by zero or index
    out of range, such an operator gets a harmless operand whenever its side is not chosen.
    """
    condition, *arguments = op.inputs
    (value,) = _values([condition], rewriter)
    if value is not None:
        rewriter.replace(op, *rewriter.inline(op.regions[0 if value.all() else 1], arguments))
        return
    inside = [inner for region in op.regions for inner in rewriter.operators_of(region)]
    if not (all(map(_can_always_run, inside)) and all(map(_can_be_selected, op.outputs))):
        return

    def select(chosen: Tensor, other: Tensor) -> Tensor:
        return rewriter.select(rewriter.reshape(condition, (1,) * len(chosen.sizes)), chosen, other)

    sides = []
    for region, order in zip(op.regions, (1, -1), strict=True):
        twins = dict(zip(region.inputs, arguments, strict=True))
        for inner in region.operators:
            copy = inner.clone(twins)
            for index, harmless in _harmless_operands(inner).items():
                operand = copy.inputs[index]
                copy.inputs[index] = select(*[operand, rewriter.scalar(harmless, operand)][::order])
            rewriter.insert(copy)
        sides.append([twins.get(tensor, tensor) for tensor in region.outputs])
    rewriter.replace(op, *(a if a is b else select(a, b) for a, b in zip(*sides, strict=True)))


def _can_be_selected(tensor: Tensor) -> bool:
    return tensor.type.is_static and tensor.dtype.bits >= I8.bits and tensor.dtype is not I48


def _can_always_run(op: Operator) -> bool:
    """Whether it has no effect, and is defined for every input once its operands are guarded."""
    kind = op.kind
    if op.regions or kind.traits.has_effects:
        return False
    if not all(op.inputs[index].is_constant for index in kind.constant_inputs):
        return False
    if kind == "scatter":  # no one index is harmless, since none may come twice
        return op.inputs[1].is_constant
    if kind == "table" and op.inputs[0].dtype is I16:
        low, high = I16.range
        return all(low <= b - a <= high for a, b in pairwise(numbers(op.inputs[1]) or ()))
    return all(_can_be_selected(op.inputs[index]) for index in _harmless_operands(op))


def _harmless_operands(op: Operator) -> dict[int, float]:
    """The operands for which TOSA does not define every value, each with one that it does."""
    kind = op.kind
    if not op.inputs:
        return {}
    dtype = op.inputs[0].dtype
    if kind == "gather":
        return {} if op.inputs[1].is_constant else {1: 0}
    if dtype.floating:
        to_integer = kind == "cast" and not op.outputs[0].dtype.floating
        return {0: 1, 1: 1} if kind == "pow" else {0: 0} if to_integer else {}
    if kind in _HARMLESS:
        return dict([_HARMLESS[kind]])
    if kind in _INPUT_ZERO_POINT or kind.traits.convolution:
        return {0: (numbers(op.inputs[_INPUT_ZERO_POINT.get(kind, 3)]) or (0,))[0]}
    overflows = kind == "negate" or (kind == "mul" and numbers(op.inputs[2]) != (0,))
    return {0: 0} if overflows and dtype.bits >= I32.bits else {}


def remove_control_flow(rewriter: Rewriter) -> None:
    """A branch can go only once those inside it have, so this takes a round for each level."""
    while rewriter.apply({"cond_if": [branch_as_select], "while_loop": [unroll_loop]}):
        rewriter.commit()
