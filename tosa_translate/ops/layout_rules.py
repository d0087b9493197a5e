"""The rules of the operators that move data and leave its values alone."""

from __future__ import annotations

import math

from ..dtypes import BLOCK_LENGTH
from ..graph import DYNAMIC, Shape
from ..limits import MAX_RANK
from .attributes import ENUMERATIONS
from .facts import Facts, merge, need, spell


def axis_of(facts: Facts, shape: Shape | None) -> int:
    axis: int = facts.attributes["axis"]
    fits = axis >= 0 and (shape is None or axis < len(shape))
    need(fits, "axis must be from 0 to below the rank", f"it is {axis}, for {spell(shape)}")
    return axis


def replaced(shape: Shape, axis: int, *sizes: int) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def _length(facts: Facts, index: int) -> int:
    """Of a shape operand."""
    length = facts.op.inputs[index].type.size
    need(0 <= length <= 2 * MAX_RANK, f"a shape operand must be for rank {MAX_RANK} or less")
    return length


def _per_axis(facts: Facts, index: int, each: int = 1) -> Shape:
    """The first operand's shape, given an operand that has `each` values for each axis."""
    shape, length = facts.shapes[0], _length(facts, index)
    shape = (DYNAMIC,) * (length // each) if shape is None else shape
    condition = f"{facts.operands[index].name} must have {each} for each axis"
    need(length == each * len(shape), condition, f"it has {length}, for {spell(shape)}")
    return shape


def _is_scaled(facts: Facts) -> bool:
    return facts.op.inputs[0].dtype.category == "scaled"


def concat(facts: Facts) -> Shape | None:
    need(facts.shapes, "there must be an input")
    facts.demand("MAX_TENSOR_LIST_SIZE", len(facts.shapes))
    common, sizes = None, []
    for shape in facts.shapes:
        axis = axis_of(facts, shape)
        sizes.append(DYNAMIC if shape is None else shape[axis])
        others = shape and replaced(shape, axis, DYNAMIC)
        common = merge(common, others, "the inputs must agree in all but the axis")
    return common and replaced(common, axis, DYNAMIC if DYNAMIC in sizes else sum(sizes))


def pad(facts: Facts) -> Shape:
    shape, padding = _per_axis(facts, 1, each=2), facts.values(1)
    if padding is None:
        return (DYNAMIC,) * len(shape)
    need(min(padding, default=0) >= 0, "padding must not be negative", f"it is {list(padding)}")
    return tuple(
        size if size == DYNAMIC else size + padding[2 * i] + padding[2 * i + 1]
        for i, size in enumerate(shape)
    )


def reshape(facts: Facts) -> Shape:
    old, new = facts.op.inputs[0].type, facts.values(-1)
    if new is None:
        return (DYNAMIC,) * _length(facts, -1)
    # -1 is MLIR's word for "the rest". It can stay only where nobody can know the number yet.
    valid = min(new, default=1) >= 1 or (not old.is_static and min(new) == DYNAMIC and 0 not in new)
    need(valid, "the new sizes must be 1 or more", f"they are {list(new)}")
    if old.is_static:
        detail = f"{spell(old.shape)} does not fill {spell(new)}"
        need(old.size == math.prod(new), "the number of elements must stay the same", detail)
    return new


def reverse(facts: Facts) -> Shape | None:
    axis_of(facts, facts.shapes[0])
    return facts.shapes[0]


def slice_(facts: Facts) -> Shape:
    shape = merge(_per_axis(facts, 1), _per_axis(facts, 2), "start and size must agree") or ()
    starts, sizes = facts.values(1), facts.values(2)
    if starts:
        need(min(starts) >= 0, "start must not be negative", f"it is {list(starts)}")
        whole_blocks = not _is_scaled(facts) or starts[-1] % BLOCK_LENGTH == 0
        need(whole_blocks, "a block-scaled slice must start with a block", f"it has {starts[-1]}")
    if sizes is None:
        return (DYNAMIC,) * len(shape)
    for whole, start, size in zip(shape, starts or [0] * len(shape), sizes, strict=True):
        need(size >= 1 or size == whole == DYNAMIC, "size must be 1 or more", f"it has {size}")
        detail = f"{start} + {size} is past {whole}"
        need(whole == DYNAMIC or start + size <= whole, "the slice must lie in the input", detail)
    return sizes


def tile(facts: Facts) -> Shape:
    shape, multiples = _per_axis(facts, 1), facts.values(1)
    if multiples is None:
        return (DYNAMIC,) * len(shape)
    need(min(multiples, default=1) >= 1, "multiples must be 1 or more", f"it is {list(multiples)}")
    return tuple(n if n == DYNAMIC else n * m for n, m in zip(shape, multiples, strict=True))


def transpose(facts: Facts) -> Shape:
    perms, shape = facts.attributes["perms"], facts.shapes[0]
    shape = (DYNAMIC,) * len(perms) if shape is None else shape
    detail = f"it is {spell(perms).replace('?', '-1')}, for {spell(shape)}"
    need(sorted(perms) == list(range(len(shape))), "perms must name each axis once", detail)
    last_stays = not _is_scaled(facts) or perms[-1:] == (len(shape) - 1,)
    need(last_stays, "the last axis of a block-scaled tensor must stay last", detail)
    return tuple(shape[axis] for axis in perms)


def row_gather(facts: Facts) -> None:
    if count := facts.values(-1):
        need(count[0] >= 1, "row_count must be 1 or more", f"it is {count[0]}")
        if facts.sizes["W"] != DYNAMIC:
            facts.sizes["ROWS"] = facts.sizes["W"] * count[0]


def block_size(facts: Facts, with_scales: bool = True) -> int:
    size = ENUMERATIONS["BlockSize"].choices[facts.attributes["block_size"]].code
    need((size > 1) == with_scales, "block_size must be 32 with scales, and 1 without")
    return size


def scales_shape(values: Shape | None, block: int) -> Shape | None:
    if values is None or values[-1:] == (DYNAMIC,):
        return values
    whole = values and values[-1] % block == 0
    need(whole, "the last size must be a multiple of block_size", f"the shape is {spell(values)}")
    return (*values[:-1], values[-1] // block)


def check_scales(values: Shape | None, scales: Shape | None, block: int) -> None:
    merge(scales, scales_shape(values, block), "there must be one scale for each block")


def _optional_scales(facts: Facts) -> int:
    with_scales = facts.operands[1].arity == "?"
    need(len(facts.results) == 1 + with_scales, "scales must go in and come out, or neither")
    block = block_size(facts, with_scales)
    if with_scales:
        check_scales(facts.shapes[0], facts.shapes[1], block)
    return block


def reshape_block_scaled(facts: Facts) -> list[Shape | None]:
    block, new = _optional_scales(facts), reshape(facts)
    return [new] if block == 1 else [new, scales_shape(new, block)]


def row_gather_block_scaled(facts: Facts) -> None:
    _optional_scales(facts)
    row_gather(facts)
