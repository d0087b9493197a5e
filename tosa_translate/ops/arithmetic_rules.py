"""The rules of the operators that compute, element by element or along an axis."""

from __future__ import annotations

from ..dtypes import I8, I16, I32, I48, MXINT8
from ..errors import Refusal
from ..graph import DYNAMIC, Shape
from .facts import Facts, need, spell
from .layout_rules import axis_of, block_size, check_scales, replaced, scales_shape

TABLE_LENGTH = {I8: 256, I16: 513}


def same(facts: Facts) -> Shape | None:
    return facts.shapes[0]


def broadcast(facts: Facts) -> Shape | None:
    shapes = [s for s, o in zip(facts.shapes, facts.operands, strict=True) if o.sizes is None]
    if shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    ranked = [shape for shape in shapes if shape is not None]
    detail = "the shapes are " + " and ".join(map(spell, shapes))
    need(len(set(map(len, ranked))) == 1, "the inputs must have one rank", detail)
    unknown = [(DYNAMIC,) * len(ranked[0])] * (len(ranked) < len(shapes))
    return _broadcast(ranked + unknown, "along each axis the sizes must be equal or 1", detail)


def _broadcast(shapes: list[Shape], condition: str, detail: str) -> Shape:
    result = []
    for sizes in zip(*shapes, strict=True):
        fixed = set(sizes) - {1, DYNAMIC}
        need(len(fixed) <= 1, condition, detail)
        result.append(fixed.pop() if fixed else min(sizes))
    return tuple(result)


def _doubt(facts: Facts, holds: bool, condition: str) -> None:
    if not holds:
        facts.doubts.append(Refusal(f"the result is unpredictable unless {condition}"))


def multiply(facts: Facts) -> Shape | None:
    if shift := facts.values(2):
        _doubt(facts, 0 <= shift[0] <= 63, "shift is from 0 to 63")
        _doubt(facts, not shift[0] or facts.op.inputs[0].dtype is I32, "shift is 0 or the type i32")
    return broadcast(facts)


def clamp(facts: Facts) -> Shape | None:
    low, high = facts.attributes["min_val"], facts.attributes["max_val"]
    need(low <= high, "min_val must be at most max_val, and neither NaN", f"they are {low}, {high}")
    return facts.shapes[0]


def table(facts: Facts) -> Shape | None:
    length, wanted = facts.sizes["SIZE"], TABLE_LENGTH.get(facts.op.inputs[0].dtype)
    fits = wanted is None or length in (wanted, DYNAMIC)
    need(fits, f"the table must have {wanted} entries", f"it has {length}")
    return facts.shapes[0]


def reduce(facts: Facts) -> Shape | None:
    axis = axis_of(facts, shape := facts.shapes[0])
    return shape and replaced(shape, axis, 1)


def arg_reduce(facts: Facts) -> Shape | None:
    axis = axis_of(facts, shape := facts.shapes[0])
    return shape and replaced(shape, axis)


def fft(facts: Facts) -> None:
    height, width = facts.sizes["H"], facts.sizes["W"]
    powers = all(size == DYNAMIC or size & size - 1 == 0 for size in (height, width))
    need(powers, "height and width must be powers of two", f"they are {height} and {width}")
    facts.demand("MAX_KERNEL", height, width)
    facts.sizes["HALF"] = width if width == DYNAMIC else width // 2 + 1


def _product(facts: Facts, a: Shape | None, b: Shape | None) -> Shape | None:
    """TOSA 1.0 has one batch axis. Arm's tools have any number under the draft, and broadcast."""
    detail = "the shapes are " + " and ".join(map(spell, facts.shapes[:2]))
    need(all(s is None or len(s) >= 2 for s in (a, b)), "A and B must have rank 2 or more", detail)
    if a is None or b is None:
        return None
    need(a[-1] == b[-2] or DYNAMIC in (a[-1], b[-2]), "the summed sizes must be equal", detail)
    rank = max(len(a), len(b))
    batches = [(1,) * (rank - len(shape)) + shape[:-2] for shape in (a, b)]
    batch = _broadcast(batches, "along each batch axis the sizes must be equal or 1", detail)
    if (len(a), len(b)) != (3, 3) or (a[0] != b[0] and DYNAMIC not in (a[0], b[0])):
        facts.draft_feature = "a rank other than 3, or batches that are not equal,"
    return (*batch, a[-2], b[-1])


def matmul(facts: Facts) -> Shape | None:
    return _product(facts, facts.shapes[0], facts.shapes[1])


def matmul_transposed(facts: Facts) -> Shape | None:
    a, b = facts.shapes[:2]
    return _product(facts, a, b and (*b[:-2], *b[:-3:-1]))


def matmul_block_scaled(facts: Facts) -> None:
    check_scales(facts.shapes[0], facts.shapes[1], block_size(facts))
    check_scales(facts.shapes[2], facts.shapes[3], block_size(facts))
    batches, given = facts.sizes["N"], facts.sizes["D"]
    fits = given in (1, batches) or DYNAMIC in (given, batches)
    need(fits, "B must have one batch, or as many as A", f"they have {given} and {batches}")


def cast(facts: Facts) -> Shape | None:
    dtype = facts.op.inputs[0].dtype
    is_integer = dtype.category == "int" and dtype is not MXINT8
    need(is_integer or not facts.attributes["input_unsigned"], "input_unsigned needs an integer")
    return facts.shapes[0]


def cast_from_block_scaled(facts: Facts) -> Shape | None:
    check_scales(facts.shapes[0], facts.shapes[1], block_size(facts))
    return facts.shapes[0]


def cast_to_block_scaled(facts: Facts) -> list[Shape | None]:
    return [facts.shapes[0], scales_shape(facts.shapes[0], block_size(facts))]


def rescale(facts: Facts) -> Shape | None:
    attributes, shape = facts.attributes, facts.shapes[0]
    source, multiplier, _, source_zp, target = (tensor.dtype for tensor in facts.op.inputs)
    scale32, unsigned = (
        attributes["scale32"],
        (attributes["input_unsigned"], attributes["output_unsigned"]),
    )
    need(not (scale32 and source is I48), "an i48 input needs scale32 = false")
    need(scale32 or attributes["rounding_mode"] != "DOUBLE_ROUND", "DOUBLE_ROUND needs scale32")
    need(multiplier is (I32 if scale32 else I16), "multiplier must be i32 with scale32, else i16")
    need(not all(unsigned), "input and output cannot both be unsigned")
    need(
        not any(unsigned) or {source, target} <= {I8, I16}, "unsigned needs i8 or i16 on both sides"
    )
    for index, dtype, is_unsigned in zip((3, 4), (source_zp, target), unsigned, strict=True):
        if dtype is not I8 and (zp := facts.values(index)):
            fits = zp[0] == 0 or (is_unsigned and dtype is I16 and zp[0] == -32768)
            condition = f"{facts.operands[index].name} must be 0 (or 32768 for unsigned i16)"
            need(fits, f"{condition} for any type but i8", f"it is {zp[0]}")
    channels = 1
    if attributes["per_channel"]:
        need(shape != (), "per_channel needs rank 1 or more")
        channels = shape[-1] if shape else DYNAMIC
    fits = facts.sizes["NC"] in (channels, DYNAMIC) or channels == DYNAMIC
    condition = "multiplier and shift must have one value, or with per_channel one for each channel"
    need(fits, condition, f"they have {facts.sizes['NC']}, not {channels}")
    _doubt(facts, min(facts.values(1) or [0]) >= 0, "no multiplier is negative")
    _doubt(facts, all(2 <= n <= 62 for n in facts.values(2) or ()), "each shift is from 2 to 62")
    return shape
