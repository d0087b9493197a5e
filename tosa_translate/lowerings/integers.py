"""Lowerings of integer and bool operators. Results wrap, as in LLVM's lowering to linalg."""

from __future__ import annotations

from ..build.op_builder import OpBuilder
from ..ir.dtypes import BOOL, I8, I16, I32, I64, DType
from ..ir.graph import DYNAMIC, Operator, Tensor, numbers
from ..ops.context import need, static_shape
from ..ops.shape_functions import replaced
from .reductions import reduce_by_halves

_NARROW = (I8, I16)

LOGICAL = {
    "add": "logical_xor",
    "sub": "logical_xor",
    "mul": "logical_and",
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
    "bitwise_not": "logical_not",
    "reduce_product": "reduce_all",
}
"""What an operator is on numbers of one bit."""


def as_logical(op: Operator, b: OpBuilder) -> Tensor | None:
    """add(p, q) = logical_xor(p, q), and so on"""
    if op.inputs[0].dtype is not BOOL or op.outputs[0].dtype is not BOOL:
        return None
    need(op.kind != "mul" or numbers(op.inputs[2]) == (0,), "the shift must be 0")
    return b.create(LOGICAL[op.kind], *op.inputs[:2], **op.attributes)


def equal_bools(op: Operator, b: OpBuilder) -> Tensor | None:
    """equal(p, q) = logical_not(logical_xor(p, q))"""
    if op.inputs[0].dtype is not BOOL:
        return None
    return b.create("logical_not", b.create("logical_xor", *op.inputs))


def move_bools_as_i8(op: Operator, b: OpBuilder) -> Tensor | None:
    """move(p) = cast(move(cast(p, i8)), bool)"""
    if op.inputs[0].dtype is not BOOL or op.outputs[0].dtype is not BOOL:
        return None
    need(op.attributes.get("mode") != "BILINEAR", "it must only move data")
    moved = b.copy(op, *[b.cast(t, I8) if t.dtype is BOOL else t for t in op.inputs], dtype=I8)
    return b.cast(moved, BOOL)


def compute_in_i32(op: Operator, b: OpBuilder) -> Tensor | None:
    """f(x, y) = cast(f(cast(x, i32), cast(y, i32)))"""
    if op.inputs[0].dtype not in _NARROW:
        return None
    return b.cast(b.copy(op, *[b.cast(t, I32) for t in op.inputs]), op.outputs[0].dtype)


def sum_in_i32(op: Operator, b: OpBuilder) -> Tensor | None:
    """reduce_sum(x) = the low bits of reduce_sum(cast(x, i32)), if that cannot overflow"""
    dtype, shape = op.inputs[0].type
    if dtype not in (BOOL, *_NARROW) or shape is None:
        return None
    length = shape[op.attributes["axis"]]
    need(length != DYNAMIC and length <= 1 << I32.bits - dtype.bits, "the sum must fit i32")
    total = b.copy(op, b.cast(op.inputs[0], I32))
    return b.cast(b.create("bitwise_and", total, 1) if dtype is BOOL else total, dtype)


def multiply_wider(op: Operator, b: OpBuilder) -> Tensor | None:
    """mul(x, y) = cast(mul(x, y) in i32), or in i64 for a result of i64"""
    *factors, shift = op.inputs
    source, target = factors[0].dtype, op.outputs[0].dtype
    if not (source.is_plain_integer and target.is_plain_integer) or source.bits > target.bits:
        return None
    wide: DType = I64 if target is I64 else I32
    if source is wide:
        return None
    if wide is I64 or numbers(shift) != (0,):
        need(wide is I32 or numbers(shift) == (0,), "only i32 can be shifted")
        factors = [b.cast(factor, wide) for factor in factors]
    elif target is wide:
        return None
    return b.cast(b.copy(op, *factors, shift, dtype=wide), target)


def count_zeros_in_i32(op: Operator, b: OpBuilder) -> Tensor | None:
    """clz(x) = clz(x without its sign extension, in i32) - the bits that were added"""
    if (dtype := op.inputs[0].dtype) not in _NARROW:
        return None
    bits = b.create("bitwise_and", b.cast(op.inputs[0], I32), (1 << dtype.bits) - 1)
    return b.cast(b.sub(b.create("clz", bits), I32.bits - dtype.bits), dtype)


def product_by_halves(op: Operator, b: OpBuilder) -> Tensor | None:
    """reduce_product(x) = reduce_product(mul(first half, second half)); integer mul wraps"""
    source, axis = op.inputs[0], op.attributes["axis"]
    if source.dtype not in (*_NARROW, I32, I64):
        return None
    wide = b.cast(source, I64 if source.dtype is I64 else I32)
    return b.cast(reduce_by_halves(b, op.kind, wide, axis), source.dtype)


def clamp_by_comparing(op: Operator, b: OpBuilder) -> Tensor | None:
    """clamp(x, low, high) = minimum(maximum(x, low), high)"""
    if op.inputs[0].dtype not in (I32, I64):
        return None
    return b.clamp(op.inputs[0], op.attributes["min_val"], op.attributes["max_val"])


def pool_by_comparing(op: Operator, b: OpBuilder) -> Tensor | None:
    """max_pool2d(x) = along each axis, the maximum of shifted slices, at every stride's step"""
    x = op.inputs[0]
    if x.dtype not in (I32, I64) or not x.type.is_static:
        return None
    for axis in (1, 2):
        kernel, stride = op.attributes["kernel"][axis - 1], op.attributes["stride"][axis - 1]
        before, after = op.attributes["pad"][2 * axis - 2 : 2 * axis]
        x = b.pad(x, {axis: (before, after + stride - 1)}, x.dtype.range[0])
        covered = 1
        while step := min(covered, kernel - covered):
            length = static_shape(x)[axis] - step
            pair = (b.slice(x, {axis: (start, length)}) for start in (0, step))
            x, covered = b.create("maximum", *pair), covered + step
        if stride > 1:
            shape = static_shape(x)
            count = shape[axis] // stride
            steps = b.reshape(x, replaced(shape, axis, count, stride))
            x = b.reshape(b.slice(steps, {axis + 1: (0, 1)}), replaced(shape, axis, count))
    return x


def resize_by_halves(op: Operator, b: OpBuilder) -> Tensor | None:
    """nearest(x) = nearest(high 16 bits of x) << 16 | nearest(low 16 bits of x)"""
    x, *parameters = op.inputs
    if not (x.dtype is op.outputs[0].dtype is I32) or op.attributes["mode"] == "BILINEAR":
        return None
    high, low = (
        b.cast(b.copy(op, b.cast(half, I16), *parameters, dtype=I16), I32)
        for half in (b.shift_right(x, 16), x)
    )
    high = b.shift_left(high, 16)
    return b.create("bitwise_or", high, b.create("bitwise_and", low, 0xFFFF))


def reshape_constant(op: Operator, b: OpBuilder) -> Tensor | None:
    """reshape(constant) = a constant, which can be of i4 or i48"""
    if op.inputs[0].is_constant and not op.inputs[0].scale_data and op.outputs[0].type.is_static:
        return b.reshape(op.inputs[0], static_shape(op.outputs[0]))
    return None
