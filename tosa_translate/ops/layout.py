"""Operators that move data and leave its values alone."""

from __future__ import annotations

import math

from ..ir.attributes import AXIS, BLOCK_SIZE, Attribute
from ..ir.dtypes import BLOCK_LENGTH, DRAFT
from ..ir.graph import DYNAMIC, Operator, Shape
from ..ir.opkind import OpKind as Op
from ..ir.type_rows import MOVABLE
from ..support.limits import MAX_RANK
from .context import OpContext, broken, merge, need, spell
from .shape_functions import axis_of, block_size, check_scales, replaced, same, scales_shape


def _length(context: OpContext, index: int) -> int:
    """Of a shape operand."""
    length = context.op.inputs[index].type.size
    if not 0 <= length <= 2 * MAX_RANK:
        raise broken(f"a shape operand must be for rank {MAX_RANK} or less")
    return length


def _per_axis(context: OpContext, index: int, each: int = 1) -> Shape:
    """The first operand's shape, given an operand that has `each` values for each axis."""
    shape = context.shapes[0]
    if shape and context.shapes[index] == (each * len(shape),):
        return shape
    length = _length(context, index)
    shape = (DYNAMIC,) * (length // each) if shape is None else shape
    condition = f"{context.operands[index].name} must have {each} for each axis"
    need(length == each * len(shape), condition, f"it has {length}, for {spell(shape)}")
    return shape


def _is_scaled(context: OpContext) -> bool:
    return context.op.inputs[0].dtype.category == "scaled"


def concat(context: OpContext) -> Shape | None:
    need(context.shapes, "there must be an input")
    context.use_level("MAX_TENSOR_LIST_SIZE", len(context.shapes))
    common, sizes = None, []
    for shape in context.shapes:
        axis = axis_of(context, shape)
        sizes.append(DYNAMIC if shape is None else shape[axis])
        others = shape and replaced(shape, axis, DYNAMIC)
        common = merge(common, others, "the inputs must agree in all but the axis")
    return common and replaced(common, axis, DYNAMIC if DYNAMIC in sizes else sum(sizes))


def pad(context: OpContext) -> Shape:
    shape, padding = _per_axis(context, 1, each=2), context.values(1)
    if padding is None:
        return (DYNAMIC,) * len(shape)
    need(min(padding, default=0) >= 0, "padding must not be negative", f"it is {list(padding)}")
    return tuple(
        size if size == DYNAMIC else size + padding[2 * i] + padding[2 * i + 1]
        for i, size in enumerate(shape)
    )


def reshape(context: OpContext) -> Shape:
    old, new = context.op.inputs[0].type, context.values(-1)
    if new is None:
        return (DYNAMIC,) * _length(context, -1)
    # -1 is MLIR's word for "the rest". It can stay only where nobody can know the number yet.
    valid = min(new, default=1) >= 1 or (not old.is_static and min(new) == DYNAMIC and 0 not in new)
    need(valid, "the new sizes must be 1 or more", f"they are {list(new)}")
    if old.is_static and old.size != math.prod(new):
        detail = f"{spell(old.shape)} does not fill {spell(new)}"
        raise broken("the number of elements must stay the same", detail)
    return new


def reverse(context: OpContext) -> Shape | None:
    axis_of(context, context.shapes[0])
    return context.shapes[0]


def slice_(context: OpContext) -> Shape:
    shape = merge(_per_axis(context, 1), _per_axis(context, 2), "start and size must agree") or ()
    starts, sizes = context.values(1), context.values(2)
    if starts and min(starts) < 0:
        raise broken("start must not be negative", f"it is {list(starts)}")
    if starts and starts[-1] % BLOCK_LENGTH and _is_scaled(context):
        raise broken("a block-scaled slice must start with a block", f"it has {starts[-1]}")
    if sizes is None:
        return (DYNAMIC,) * len(shape)
    for whole, start, size in zip(shape, starts or [0] * len(shape), sizes, strict=True):
        if size < 1 and not size == whole == DYNAMIC:
            raise broken("size must be 1 or more", f"it has {size}")
        if whole != DYNAMIC and start + size > whole:
            raise broken("the slice must lie in the input", f"{start} + {size} is past {whole}")
    return sizes


def tile(context: OpContext) -> Shape:
    shape, multiples = _per_axis(context, 1), context.values(1)
    if multiples is None:
        return (DYNAMIC,) * len(shape)
    need(min(multiples, default=1) >= 1, "multiples must be 1 or more", f"it is {list(multiples)}")
    return tuple(n if n == DYNAMIC else n * m for n, m in zip(shape, multiples, strict=True))


def transpose(context: OpContext) -> Shape:
    perms, shape = context.attributes["perms"], context.shapes[0]
    shape = (DYNAMIC,) * len(perms) if shape is None else shape
    is_permutation = sorted(perms) == list(range(len(shape)))
    if not is_permutation or (_is_scaled(context) and perms[-1:] != (len(shape) - 1,)):
        detail = f"it is {spell(perms).replace('?', '-1')}, for {spell(shape)}"
        need(is_permutation, "perms must name each axis once", detail)
        raise broken("the last axis of a block-scaled tensor must stay last", detail)
    return tuple(shape[axis] for axis in perms)


def row_gather(context: OpContext) -> None:
    if count := context.values(-1):
        need(count[0] >= 1, "row_count must be 1 or more", f"it is {count[0]}")
        if context.sizes["W"] != DYNAMIC:
            context.sizes["ROWS"] = context.sizes["W"] * count[0]


def _optional_scales(context: OpContext) -> int:
    with_scales = context.operands[1].arity == "?"
    need(len(context.results) == 1 + with_scales, "scales must go in and come out, or neither")
    block = block_size(context, with_scales)
    if with_scales:
        check_scales(context.shapes[0], context.shapes[1], block)
    return block


def reshape_block_scaled(context: OpContext) -> list[Shape | None]:
    block, new = _optional_scales(context), reshape(context)
    return [new] if block == 1 else [new, scales_shape(new, block)]


def row_gather_block_scaled(context: OpContext) -> None:
    _optional_scales(context)
    row_gather(context)


def keeps_channels(op: Operator) -> bool:
    """Whether an operator that chooses among its first operand's elements leaves the last axis."""
    old, new = op.inputs[0].sizes, op.outputs[0].sizes
    if not (old and new) or old[-1] != new[-1] or old[-1] == DYNAMIC:
        return False
    last = len(old) - 1
    return op.attributes.get("axis") != last and op.attributes.get("perms", (last,))[-1] == last


# fmt: off
_GATHER_TYPES = ("int|fp8|float i32; bool|int i32 +any +draft; bool|int|i64|fp8|float i64;"
                 "scaled i32|i64 +arm")

ROWS = (
    Op("concat", 55, "*input1:T[+] -> output:T",
       "bool|i8|i32|i64|fp8|float|scaled; i16 +EXT-INT16", concat, [AXIS],
       traits="moves_data sign_blind"),
    Op("pad", 56, "input1:T[+] padding:shape! pad_const:T[1]! -> output:T", MOVABLE, pad,
       traits="moves_data sign_blind"),
    Op("reshape", 57, "input1:T shape:shape! -> output:T", f"{MOVABLE}|scaled", reshape,
       traits="moves_data repeats_input sign_blind"),
    Op("reverse", 58, "input1:T[+] -> output:T", f"{MOVABLE}|scaled", reverse, [AXIS],
       traits="moves_data sign_blind"),
    Op("slice", 59, "input1:T[+] start:shape! size:shape! -> output:T", f"{MOVABLE}|scaled",
       slice_, traits="moves_data sign_blind"),
    Op("tile", 60, "input1:T[+] multiples:shape! -> output:T", f"{MOVABLE}|scaled", tile,
       traits="moves_data repeats_input sign_blind"),
    Op("transpose", 61, "input1:T[+] -> output:T", f"{MOVABLE}|scaled", transpose,
       [Attribute("perms", "[int32]")], traits="moves_data sign_blind"),
    Op("gather", 62, "values:T[N,K,C] indices:X[N,W] -> output:T[N,W,C]", _GATHER_TYPES,
       traits="moves_data sign_blind"),
    Op("scatter", 63, "values_in:T[N,K,C] indices:X[N,W] input:T[N,W,C] -> values_out:T[N,K,C]",
       _GATHER_TYPES, traits="moves_data sign_blind"),
    Op("row_gather", 99, "values:T[N,K,C] indices:X[N,W] row_count:i32[1]! -> output:T[N,ROWS,C]",
       "bool|i8|i32|i64|fp8|float|scaled i32|i64 +any; i16 i32|i64 +EXT-INT16", row_gather,
       since=DRAFT, traits="moves_data sign_blind"),
    Op("identity", 68, "input1:T -> output:T", f"{MOVABLE}|i4|i48|scaled +any", same,
       traits="elementwise moves_data repeats_input sign_blind"),
    Op("reshape_block_scaled", 97, "input:T ?input_scale:S new_value_shape:shape!"
       " -> output:T ?output_scale:S", f"{MOVABLE} -; mxfp|mxint8 fp8ue8m0 +mx",
       reshape_block_scaled, [BLOCK_SIZE], since=DRAFT, traits="moves_data sign_blind"),
    Op("row_gather_block_scaled", 98, "values:T[N,K,C] ?scales:S[N,K,CS] indices:X[N,W]"
       " row_count:i32[1]! -> output:T[N,ROWS,C] ?output_scale:S[N,ROWS,CS]",
       "bool|int|fp8|float - i32|i64 +any; i64 - i64; mxfp|mxint8 fp8ue8m0 i32|i64 +mx",
       row_gather_block_scaled, [BLOCK_SIZE], since=DRAFT, traits="moves_data sign_blind"),
)
# fmt: on
