"""Identities of elementwise operators."""

from __future__ import annotations

import math

from ...analysis.constant_values import splat_value
from ...ir.dtypes import BF16, BOOL, F16, F32, I8, I16, I32, DType
from ...ir.graph import Operator, Tensor, numbers, with_constant
from .optimizer import Optimizer

NEUTRAL_OPERANDS = {
    **dict.fromkeys(["add", "sub", "bitwise_or", "bitwise_xor", "logical_or", "logical_xor"], 0),
    **dict.fromkeys(["arithmetic_right_shift", "logical_left_shift", "logical_right_shift"], 0),
    **dict.fromkeys(["mul", "intdiv", "pow", "logical_and"], 1),
    "bitwise_and": -1,
}
"""The second operand that leaves the first as it is."""

IDEMPOTENT = ("abs", "ceil", "floor")
INVOLUTIONS = ("bitwise_not", "logical_not", "negate", "reverse")
SAME_FOR_EQUAL_OPERANDS = ("maximum", "minimum", "logical_and", "logical_or", "bitwise_and")

_SEES_SIGN_OF_ZERO = ("reciprocal", "rsqrt", "pow", "custom", "variable_write")
_MOST_USERS_SEARCHED = 64

_HOLDS_EXACTLY: dict[DType, tuple[DType, ...]] = {
    BOOL: (I8, I16, I32),
    I8: (I16, I32, F16, BF16, F32),
    I16: (I32, F32),
    F16: (F32,),
    BF16: (F32,),
}


def remove_identity(op: Operator, optimizer: Optimizer) -> None:
    """identity(x) = x, but for an output that a file needs to have a tensor of its own"""
    source, copy = op.inputs[0], op.outputs[0]
    is_input = not optimizer.producer(source)
    if not (optimizer.is_output(copy) and (is_input or optimizer.is_output(source))):
        optimizer.bypass(op, source)
    elif source.type == copy.type:
        for user in optimizer.users(copy):
            optimizer.update(user, [source if t is copy else t for t in user.inputs])


def remove_neutral_operand(op: Operator, optimizer: Optimizer) -> None:
    """x + 0 = x * 1 = x & -1 = x"""
    if not (operands := with_constant(op)):
        return
    tensor, constant = operands
    if constant is op.inputs[0] and not op.kind.traits.commutative:
        return
    if (value := splat_value(constant)) != NEUTRAL_OPERANDS[op.kind]:
        return
    if op.kind == "mul" and numbers(op.inputs[2]) != (0,):
        return
    if tensor.dtype.floating and value == 0 and not optimizer.fast_math:
        clears_sign = (math.copysign(1, value) > 0) == (op.kind == "add")
        if clears_sign and _may_be_divisor(op.outputs[0], optimizer):
            return
    optimizer.bypass(op, tensor)


def _may_be_divisor(tensor: Tensor, optimizer: Optimizer) -> bool:
    """-0 + 0 is 0, which shows only in the sign of an infinity. When in doubt, it says yes."""
    reached = [tensor]
    for result in reached:
        users = optimizer.uses.users.get(result, {})
        if len(reached) + len(users) > _MOST_USERS_SEARCHED:
            return True
        for user in users:
            if not isinstance(user, Operator):
                if user is not optimizer.graph.main:
                    return True
            elif user.regions or user.kind in _SEES_SIGN_OF_ZERO:
                return True
            elif not (user.kind.traits.convolution or user.kind in ("matmul", "exp", "sigmoid")):
                reached += user.outputs
    return False


def remove_repetition(op: Operator, optimizer: Optimizer) -> None:
    """abs(abs(x)) = abs(x), and not(not(x)) = x"""
    inner = optimizer.producer(op.inputs[0], op.kind)
    if not inner or inner.attributes != op.attributes:
        return
    if op.kind in IDEMPOTENT:
        optimizer.bypass(op, op.inputs[0])
    elif op.kind != "negate" or op.inputs[0].dtype.floating:  # an integer negate saturates
        optimizer.bypass(op, inner.inputs[0])


def remove_equal_operands(op: Operator, optimizer: Optimizer) -> None:
    """maximum(x, x) = select(c, x, x) = x"""
    if op.inputs[-1] is op.inputs[-2]:
        optimizer.bypass(op, op.inputs[-1])


def resolve_select(op: Operator, optimizer: Optimizer) -> None:
    """select(true, x, y) = x, and select(not c, x, y) = select(c, y, x)"""
    condition, if_true, if_false = op.inputs
    if (value := splat_value(condition)) is not None:
        optimizer.bypass(op, if_true if value else if_false)
    elif negation := optimizer.producer(condition, "logical_not"):
        optimizer.update(op, [negation.inputs[0], if_false, if_true])


def merge_casts(op: Operator, optimizer: Optimizer) -> None:
    """cast(cast(x)) = cast(x) or x, if the inner cast loses nothing"""
    inner = optimizer.producer(op.inputs[0], "cast")
    if not inner or op.attributes["input_unsigned"] or inner.attributes["input_unsigned"]:
        return
    source, middle, result = inner.inputs[0], op.inputs[0].dtype, op.outputs[0].dtype
    if middle not in _HOLDS_EXACTLY.get(source.dtype, ()):
        return
    # A cast to a narrower integer wraps if it is from an integer, and saturates from a float.
    keeps_category = bool(source.dtype.floating) == bool(middle.floating)
    if result is source.dtype:
        optimizer.bypass(op, source)
    elif keeps_category and optimizer.supports("cast", source.dtype, result):
        optimizer.update(op, [source])


def remove_unit_rescale(op: Operator, optimizer: Optimizer) -> None:
    """rescale(x) = x, if the scale is 1 and the type and the zero point stay the same"""
    multiplier, shift, input_zp, output_zp = map(splat_value, op.inputs[1:])
    if shift is None or input_zp is None or input_zp != output_zp or multiplier != 2**shift:
        return
    if not (op.attributes["input_unsigned"] or op.attributes["output_unsigned"]):
        optimizer.bypass(op, op.inputs[0])


def restore_rsqrt(op: Operator, optimizer: Optimizer) -> None:
    """1 / pow(x, 0.5) = rsqrt(x)"""
    root = optimizer.producer(op.inputs[0], "pow")
    if root and splat_value(root.inputs[1]) == 0.5 and root.inputs[0].type == op.outputs[0].type:
        optimizer.replace(op, optimizer.create("rsqrt", root.inputs[0]))
